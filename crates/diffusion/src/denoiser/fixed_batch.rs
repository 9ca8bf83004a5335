//! Runs any number of rows through an executable whose batch is fixed.

use inkwash_ops::{Backend, DType, DeviceValue, Executable, Observer, Slot, Tensor};

use super::inputs::{Input, Inputs, Rows};
use super::names::{DOWN_RESIDUAL, RESIDUAL};
use crate::{Error, Result};

/// Splits all inputs into batches together, pads the last batch with zeros, and joins the results.
pub struct FixedBatch<'a> {
    backend: &'a dyn Backend,
    executable: &'a mut dyn Executable,
    batch: usize,
}

impl std::fmt::Debug for FixedBatch<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FixedBatch").field("batch", &self.batch).finish_non_exhaustive()
    }
}

impl<'a> FixedBatch<'a> {
    /// Fails unless all of the executable's inputs and outputs have the same first axis: the batch.
    pub fn new(backend: &'a dyn Backend, executable: &'a mut dyn Executable) -> Result<Self> {
        let graph = executable.graph();
        let rows = |slot: &Slot| slot.ty().shape().first().copied();
        let mut slots = graph.inputs().iter().chain(graph.outputs());
        let batch = slots.clone().find_map(rows).unwrap_or(1);
        if let Some(slot) = slots.find(|slot| rows(slot) != Some(batch)) {
            let reason = format!("{} does not start with the batch, {batch}", slot.ty());
            return Err(inkwash_ops::Error::Graph { node: slot.name().into(), reason }.into());
        }
        Ok(Self { backend, executable, batch })
    }

    /// Each output, with exactly as many rows as the inputs have.
    ///
    /// An input of one row serves every row, and an absent residual is zeros. Any other missing,
    /// unknown or mismatched input is an error that names it, and then nothing is run.
    pub fn run(&mut self, inputs: &Inputs, observer: &mut dyn Observer) -> Result<Vec<Rows>> {
        self.check_names(inputs)?;
        let count = self.count_rows(inputs)?;
        let empty = |slot: &Slot| Rows {
            shape: [&[count], &slot.ty().shape()[1..]].concat(),
            values: Vec::new(),
        };
        let mut outputs: Vec<Rows> = self.executable.graph().outputs().iter().map(empty).collect();
        for start in (0..count).step_by(self.batch) {
            let used = self.batch.min(count - start);
            let slots = self.executable.graph().inputs().iter();
            let chunk =
                slots.map(|slot| self.chunk(slot, inputs.named.get(slot.name()), start, used));
            let chunk = chunk.collect::<Result<Vec<_>>>()?;
            let results = self.executable.queue(&chunk.iter().collect::<Vec<_>>(), observer)?;
            for (output, result) in outputs.iter_mut().zip(results) {
                let result = self.backend.download(&result)?;
                let values = result.as_f32()?;
                output.values.extend(&values[..values.len() / self.batch * used]);
            }
        }
        Ok(outputs)
    }

    fn check_names(&self, inputs: &Inputs) -> Result<()> {
        let declared = || self.executable.graph().inputs().iter().map(Slot::name);
        let residuals = declared()
            .filter(|name| name.starts_with(RESIDUAL) && !name.starts_with(DOWN_RESIDUAL))
            .count();
        if let Some(given) = inputs.listed_residuals.filter(|&given| given != residuals) {
            let problem = format!("has {given} tensors, but the model declares {residuals}");
            return Err(Error::input("residuals", problem));
        }
        if let Some(name) = inputs.named.keys().find(|given| !declared().any(|name| name == *given))
        {
            let known = declared().collect::<Vec<_>>().join(", ");
            return Err(Error::input(name, format!("is not declared; the model takes {known}")));
        }
        match declared()
            .find(|&name| !name.starts_with(RESIDUAL) && !inputs.named.contains_key(name))
        {
            Some(name) => Err(Error::input(name, "is missing")),
            None => Ok(()),
        }
    }

    /// The number of rows, on which all inputs of more or fewer than one must agree.
    fn count_rows(&self, inputs: &Inputs) -> Result<usize> {
        let mut decided: Option<(usize, &str)> = None;
        for slot in self.executable.graph().inputs() {
            let (name, wanted) = (slot.name(), &slot.ty().shape()[1..]);
            let Some(input) = inputs.named.get(name) else { continue };
            let Some((&rows, _)) = input.shape().split_first().filter(|(_, row)| *row == wanted)
            else {
                let problem =
                    format!("has shape {:?}, but each row must be {wanted:?}", input.shape());
                return Err(Error::input(name, problem));
            };
            let dtype =
                if let Input::Device(value) = input { value.ty().dtype() } else { DType::F32 };
            if dtype != slot.ty().dtype() {
                return Err(Error::input(
                    name,
                    format!("is {dtype:?}, but {} is needed", slot.ty()),
                ));
            }
            match decided {
                _ if rows == 1 => {}
                Some((count, first)) if count != rows => {
                    let problem =
                        format!("has {rows} rows, but `{first}` has {count}; give as many, or 1");
                    return Err(Error::input(name, problem));
                }
                _ => _ = decided.get_or_insert((rows, name)),
            }
        }
        Ok(decided.map_or(1, |(count, _)| count))
    }

    /// One batch of an input: `used` rows from `start` on, then zeros.
    fn chunk(
        &self,
        slot: &Slot,
        input: Option<&Input>,
        start: usize,
        used: usize,
    ) -> Result<DeviceValue> {
        let shared = input.is_some_and(|input| input.shape()[0] == 1);
        let source = |i: usize| (i < used).then_some(if shared { 0 } else { start + i });
        let sources: Vec<Option<usize>> = (0..self.batch).map(source).collect();
        if let Some(Input::Device(value)) = input {
            let whole = sources.iter().copied().eq((0..value.shape()[0]).map(Some));
            return Ok(if whole {
                value.clone()
            } else {
                self.backend.select_rows(value, &sources)?
            });
        }
        let mut values = vec![0.0; slot.ty().elements()];
        if let Some(Input::Host(rows)) = input {
            let len = values.len() / self.batch;
            for (target, source) in values.chunks_mut(len).zip(sources.into_iter().flatten()) {
                target.copy_from_slice(&rows.values[source * len..][..len]);
            }
        }
        Ok(self.backend.upload(&Tensor::from_f32(slot.ty().shape(), &values)?)?)
    }
}
