//! Values with one row for each sample.

use std::collections::{BTreeMap, HashMap};

use inkwash_ops::{Backend, DeviceValue, Graph, Tensor};

use super::names::residual_name;
use crate::{Error, Result};

/// Row-major values on the host, whose first axis counts the rows. There may be no rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Rows {
    pub(super) shape: Vec<usize>,
    pub(super) values: Vec<f32>,
}

impl Rows {
    /// Fails unless `shape` has an axis and `values` fill it.
    pub fn new(shape: impl Into<Vec<usize>>, values: Vec<f32>) -> Result<Self> {
        let shape: Vec<usize> = shape.into();
        let len = shape.iter().try_fold(1, |len: usize, &axis| len.checked_mul(axis));
        if shape.is_empty() || len != Some(values.len()) {
            let problem = format!("has {} numbers, which do not fill {shape:?}", values.len());
            return Err(Error::input("values", problem));
        }
        Ok(Self { shape, values })
    }

    /// The rows of all `parts`, which must agree in the shape of a row.
    fn stack<'a>(parts: impl Iterator<Item = &'a Self> + Clone) -> Result<Option<Self>> {
        let Some(first) = parts.clone().next() else { return Ok(None) };
        let shape = [&[parts.clone().map(|part| part.shape[0]).sum()], &first.shape[1..]].concat();
        Self::new(shape, parts.flat_map(|part| &part.values).copied().collect()).map(Some)
    }

    pub(crate) fn to_tensor(&self) -> Result<Tensor> {
        Ok(Tensor::from_f32(&self.shape, &self.values)?)
    }

    /// The number of rows, then the shape of one.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// All rows, one after another.
    pub fn values(&self) -> &[f32] {
        &self.values
    }
}

/// What [`Pipeline::encode_text`](crate::Pipeline::encode_text) gives: a row for each prompt.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TextEncoding {
    /// For [`CONTEXT`](super::CONTEXT). Its second axis is the number of tokens.
    pub context: Rows,
    /// For SDXL's [`POOLED`](super::POOLED).
    pub pooled: Option<Rows>,
}

impl TextEncoding {
    /// Joins the encodings of prompts that have as many tokens.
    pub(crate) fn stack(prompts: &[Self]) -> Result<Self> {
        let context = Rows::stack(prompts.iter().map(|prompt| &prompt.context))?;
        Ok(Self {
            context: context.ok_or_else(|| Error::input("prompts", "is empty"))?,
            pooled: Rows::stack(prompts.iter().flat_map(|prompt| &prompt.pooled))?,
        })
    }
}

#[derive(Clone, Debug)]
pub(super) enum Input {
    Host(Rows),
    Device(DeviceValue),
}

impl Input {
    pub(super) fn shape(&self) -> &[usize] {
        match self {
            Self::Host(rows) => rows.shape(),
            Self::Device(value) => value.shape(),
        }
    }
}

/// An executable's inputs, by name. Giving a name again replaces its value.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Inputs {
    pub(super) named: BTreeMap<String, Input>,
    /// How many residuals were given as one list.
    pub(super) listed_residuals: Option<usize>,
}

impl Inputs {
    /// No inputs yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an input from the host.
    pub fn with(mut self, name: &str, rows: Rows) -> Self {
        self.named.insert(name.into(), Input::Host(rows));
        self
    }

    /// Adds an input that is on the device. It is not copied if its rows are exactly one batch.
    pub fn with_device_value(mut self, name: &str, value: DeviceValue) -> Self {
        self.named.insert(name.into(), Input::Device(value));
        self
    }

    /// Adds all residuals: the skip connections' in order, then the middle block's.
    /// To give only some, add them one by one under their [`residual_name`].
    pub fn with_residuals(mut self, residuals: Vec<Rows>) -> Self {
        self.listed_residuals = Some(residuals.len()).filter(|&count| count > 0);
        let numbered = residuals.into_iter().enumerate();
        numbered.fold(self, |inputs, (i, rows)| inputs.with(&residual_name(i), rows))
    }

    /// Takes out those that `graph` reads.
    pub(crate) fn take_for(&mut self, graph: &Graph) -> Self {
        let named = graph.inputs().iter().filter_map(|slot| self.named.remove_entry(slot.name()));
        Self { named: named.collect(), listed_residuals: None }
    }

    /// All of them on the device, embedded, and with the rows that they have.
    pub(crate) fn upload(
        mut self,
        backend: &dyn Backend,
        embedders: &[Embedder],
    ) -> Result<HashMap<String, DeviceValue>> {
        embedders.iter().for_each(|embedder| self.embed(embedder));
        let upload = |(name, input)| match input {
            Input::Host(rows) => Ok((name, backend.upload(&rows.to_tensor()?)?)),
            Input::Device(value) => Ok((name, value)),
        };
        self.named.into_iter().map(upload).collect()
    }

    /// Embeds an input, if it was given as plain numbers.
    pub(super) fn embed(&mut self, Embedder { name, row, width, embed }: &Embedder) {
        if let Some(Input::Host(rows)) = self.named.get_mut(*name)
            && rows.shape[1..] == **row
        {
            rows.values = rows.values.iter().flat_map(|&value| embed(value)).collect();
            rows.shape = vec![rows.shape[0], row.iter().product::<usize>() * width];
        }
    }
}

/// Turns the numbers of an input, such as the timestep, into the embeddings that a graph takes.
pub(crate) struct Embedder {
    name: &'static str,
    row: &'static [usize],
    width: usize,
    embed: Box<dyn Fn(f32) -> Vec<f32> + Send + Sync>,
}

impl Embedder {
    /// For the input `name`, whose rows of plain numbers have the shape `row`. `embed` turns each
    /// number into `width` values.
    pub(crate) fn new(
        name: &'static str,
        row: &'static [usize],
        width: usize,
        embed: impl Fn(f32) -> Vec<f32> + Send + Sync + 'static,
    ) -> Self {
        Self { name, row, width, embed: Box::new(embed) }
    }
}
