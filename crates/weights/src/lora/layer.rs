//! What an adapter does to one layer, checked for consistency but not yet against a model.

use std::collections::BTreeMap;

use crate::Tensors;
use crate::lora_keys::{Role, Side, Slot};

/// Far above any rank that is trained.
const MAX_RANK: usize = 8192;

/// A matrix that is stored in full or as factors. The strings are tensors' names.
#[derive(Debug)]
pub(super) struct Matrix {
    /// Rows, and all the other axes together.
    pub(super) shape: [usize; 2],
    pub(super) form: Form,
}

#[derive(Debug)]
pub(super) enum Form {
    Full(String),
    Factored {
        up: String,
        /// LoHa and LoKr store `up` with the rank first when there is a core.
        up_transposed: bool,
        core: Option<String>,
        down: String,
        rank: usize,
    },
}

/// What is added to a weight.
#[derive(Debug)]
pub(super) enum Delta {
    Sum(Matrix),
    Hadamard([Matrix; 2]),
    Kronecker([Matrix; 2]),
}

/// The norms that DoRA gives to a weight's outputs, or to its inputs.
#[derive(Debug)]
pub(super) struct Magnitudes {
    pub(super) name: String,
    pub(super) of_inputs: bool,
    pub(super) count: usize,
    /// Whether a scale blends the weight with the whole DoRA's, as the web UI and ComfyUI do with
    /// LyCORIS's files. peft scales only what is added before the norms.
    pub(super) blends: bool,
}

/// A change to one parameter.
#[derive(Debug)]
pub(super) struct Change {
    pub(super) delta: Delta,
    /// Alpha over rank.
    pub(super) factor: f32,
    pub(super) magnitudes: Option<Magnitudes>,
}

impl Matrix {
    fn rank(&self) -> Option<usize> {
        if let Form::Factored { rank, .. } = self.form { Some(rank) } else { None }
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        let names = match &self.form {
            Form::Full(name) => [Some(name), None, None],
            Form::Factored { up, core, down, .. } => [Some(up), core.as_ref(), Some(down)],
        };
        names.into_iter().flatten()
    }
}

impl Delta {
    pub(super) fn shape(&self) -> [usize; 2] {
        match self {
            Self::Sum(matrix) | Self::Hadamard([matrix, _]) => matrix.shape,
            Self::Kronecker([a, b]) => {
                [0, 1].map(|axis| a.shape[axis].saturating_mul(b.shape[axis]))
            }
        }
    }

    fn matrices(&self) -> &[Matrix] {
        match self {
            Self::Sum(matrix) => std::slice::from_ref(matrix),
            Self::Hadamard(pair) | Self::Kronecker(pair) => pair,
        }
    }

    pub(super) fn rank(&self) -> Option<usize> {
        self.matrices().iter().find_map(Matrix::rank)
    }
}

impl Change {
    /// The tensors that it reads.
    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        let matrices = self.delta.matrices().iter().flat_map(Matrix::names);
        matrices.chain(self.magnitudes.as_ref().map(|magnitudes| &magnitudes.name))
    }

    pub(super) fn blends(&self) -> bool {
        self.magnitudes.as_ref().is_some_and(|magnitudes| magnitudes.blends)
    }

    pub(super) fn method(&self) -> &'static str {
        match &self.delta {
            _ if self.magnitudes.is_some() => "DoRA",
            Delta::Sum(Matrix { form: Form::Full(_), .. }) => "difference",
            Delta::Sum(_) => "LoRA",
            Delta::Hadamard(_) => "LoHa",
            Delta::Kronecker(_) => "LoKr",
        }
    }
}

/// A layer's tensors that have not been given a use yet.
pub(super) struct Roles<'a> {
    pub(super) tensors: &'a Tensors,
    pub(super) names: BTreeMap<Role, String>,
    /// See [`Magnitudes::blends`].
    pub(super) may_blend: bool,
}

type Problem = &'static str;

impl Roles<'_> {
    /// The changes to the layer's `weight` and `bias`. Without an alpha, `config_factor` is asked,
    /// with the rank if there is one.
    pub(super) fn into_changes(
        mut self,
        config_factor: impl Fn(Option<usize>) -> Option<f32>,
    ) -> Result<Vec<(&'static str, Change)>, Problem> {
        let delta = self.delta()?;
        let alpha = self.names.remove(&Role::Alpha).map(|name| {
            self.tensors.scalar(&name).filter(|a| a.is_finite()).ok_or("its alpha is not a number")
        });
        let factor = match (alpha.transpose()?, delta.as_ref().and_then(Delta::rank)) {
            (Some(alpha), Some(rank)) => alpha / rank as f32,
            (Some(_), None) => 1.0,
            (None, rank) => config_factor(rank).unwrap_or(1.0),
        };
        let mut changes = Vec::new();
        if let Some(delta) = delta {
            let magnitudes = self.magnitudes(delta.shape()[0])?;
            changes.push(("weight", Change { delta, factor, magnitudes }));
        }
        for (role, factor) in [(Role::UpBias, factor), (Role::Bias, 1.0)] {
            if let Some(name) = self.names.remove(&role) {
                let delta =
                    Delta::Sum(Matrix { shape: self.shape(&name)?, form: Form::Full(name) });
                changes.push(("bias", Change { delta, factor, magnitudes: None }));
            }
        }
        match (changes.is_empty(), self.names.is_empty()) {
            (true, _) => Err("its factors are missing"),
            (_, false) => Err("it mixes the tensors of several methods"),
            _ => Ok(changes),
        }
    }

    fn delta(&mut self) -> Result<Option<Delta>, Problem> {
        if let Some(matrix) = self.matrix(Slot::Sum)? {
            return Ok(Some(Delta::Sum(matrix)));
        }
        match self.pair(Slot::Hadamard)? {
            Some([a, b]) if a.shape != b.shape => Err("its two products differ in shape"),
            Some(pair) => Ok(Some(Delta::Hadamard(pair))),
            None => Ok(self.pair(Slot::Kronecker)?.map(Delta::Kronecker)),
        }
    }

    fn pair(&mut self, slot: fn(u8) -> Slot) -> Result<Option<[Matrix; 2]>, Problem> {
        match (self.matrix(slot(0))?, self.matrix(slot(1))?) {
            (Some(first), Some(second)) => Ok(Some([first, second])),
            (None, None) => Ok(None),
            _ => Err("one of its two matrices is missing"),
        }
    }

    fn matrix(&mut self, slot: Slot) -> Result<Option<Matrix>, Problem> {
        let sides = [Side::Full, Side::Up, Side::Core, Side::Down];
        let (up, core, down) = match sides.map(|side| self.names.remove(&Role::Factor(slot, side)))
        {
            [None, None, None, None] => return Ok(None),
            [Some(name), None, None, None] => {
                return Ok(Some(Matrix { shape: self.shape(&name)?, form: Form::Full(name) }));
            }
            [None, Some(up), core, Some(down)] => (up, core, down),
            _ => return Err("its up and down factors are not a pair"),
        };
        let up_transposed = core.is_some() && slot != Slot::Sum;
        let ([mut rows, mut inner], [rank, mut columns]) = (self.shape(&up)?, self.shape(&down)?);
        if up_transposed {
            (rows, inner) = (inner, rows);
        }
        if inner.max(rank) > MAX_RANK {
            return Err("its rank is over the limit of 8192");
        }
        let mut fits = inner == rank;
        if let Some(core) = &core {
            let [outer, rest] = self.shape(core)?;
            fits = outer == inner && self.tensors.axis(core, 1) == Some(rank);
            columns = columns.saturating_mul(rest / rank);
        }
        let form = Form::Factored { up, up_transposed, core, down, rank };
        fits.then_some(Some(Matrix { shape: [rows, columns], form }))
            .ok_or("its factors differ in rank")
    }

    fn magnitudes(&mut self, rows: usize) -> Result<Option<Magnitudes>, Problem> {
        let shaped = self.names.remove(&Role::ShapedMagnitudes).map(|name| (name, true));
        let plain = || self.names.remove(&Role::Magnitudes).map(|name| (name, false));
        let Some((name, shaped)) = shaped.or_else(plain) else { return Ok(None) };
        let [first, rest] = self.shape(&name)?;
        let of_inputs = shaped && first == 1 && (rows > 1 || rest > 1);
        let count = first.saturating_mul(rest);
        if !of_inputs && count != rows {
            return Err("its magnitudes are not one for each output");
        }
        Ok(Some(Magnitudes { name, of_inputs, count, blends: shaped && self.may_blend }))
    }

    fn shape(&self, name: &str) -> Result<[usize; 2], Problem> {
        let shape = self.tensors.shape(name).filter(|shape| !shape.contains(&0));
        shape.map(as_matrix).ok_or("one of its tensors is empty")
    }
}

/// The first axis, and all the others together.
pub(super) fn as_matrix(shape: &[usize]) -> [usize; 2] {
    let (rows, rest) = shape.split_first().unwrap_or((&1, &[]));
    [*rows, rest.iter().fold(1, |count, &length| count.saturating_mul(length))]
}
