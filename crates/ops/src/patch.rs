//! Changes to parameters, such as a LoRA makes. The source is never written to.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use crate::{Encoding, Error, Parameter, ParameterSource, Result};

/// Adds `up · down` to `sum`, given `(sum, up, down, rank)`. All are row-major: `up` has `rank`
/// columns, and `down` has `rank` rows. It runs on the calling thread.
pub type Multiply<'a> = dyn Fn(&mut [f32], &[f32], &[f32], usize) + Send + Sync + 'a;

/// Changes whole rows of a parameter in place, given the number of the first. A row is a position
/// on the first axis, and its result does not depend on which others come with it.
pub type PatchRows<'a> = Box<dyn Fn(usize, &mut [f32]) + Sync + 'a>;

/// A change to one parameter.
pub trait Patch: Send + Sync {
    /// Gets ready to change the values of `base`, with `multiply` for its GEMMs.
    fn prepare<'a>(
        &'a self,
        base: Parameter<'a>,
        multiply: &'a Multiply<'a>,
    ) -> Result<PatchRows<'a>>;

    /// If all that it does is add a product `up · down`, the rows of `down`. A device can then keep
    /// the [factors](Self::factors) beside a quantised weight, which merging would widen.
    fn rank(&self) -> Option<usize> {
        None
    }

    /// `up` and `down`, both row-major, of a patch that has a [rank](Self::rank).
    fn factors(&self, _base: Parameter<'_>) -> Result<[Vec<f32>; 2]> {
        Err(Error::Tensor("this patch is not a product of two factors".into()))
    }

    /// The bytes that it reads each time that it is applied.
    fn bytes(&self) -> u64;

    /// A hint that it was applied, so those bytes need not stay resident.
    fn release(&self) {}
}

/// At most one [`Patch`] for each parameter. The default changes nothing.
#[derive(Clone, Default)]
pub struct Patches {
    by_name: HashMap<String, Arc<dyn Patch>>,
    spare_memory: Option<u64>,
    multiply: Option<Arc<Multiply<'static>>>,
}

impl Patches {
    /// Adds or replaces the patch of a parameter.
    pub fn insert(&mut self, name: &str, patch: Arc<dyn Patch>) {
        self.by_name.insert(name.into(), patch);
    }

    /// Limits the bytes that a store spends on keeping merged parameters wider than they are
    /// stored. Past that it merges at every run, with the same results. The default is no limit.
    #[must_use]
    pub fn with_spare_memory(self, bytes: u64) -> Self {
        Self { spare_memory: Some(bytes), ..self }
    }

    /// Gives [`read`](Self::read) a faster GEMM than its own plain one.
    #[must_use]
    pub fn with_multiply(self, multiply: Arc<Multiply<'static>>) -> Self {
        Self { multiply: Some(multiply), ..self }
    }

    /// See [`with_spare_memory`](Self::with_spare_memory).
    pub fn spare_memory(&self) -> u64 {
        self.spare_memory.unwrap_or(u64::MAX)
    }

    pub(crate) fn multiply(&self) -> &Multiply<'static> {
        self.multiply.as_deref().unwrap_or(&plain_multiply)
    }

    /// The patch of a parameter, if it has one.
    pub fn get(&self, name: &str) -> Option<&Arc<dyn Patch>> {
        self.by_name.get(name)
    }

    /// The names of the parameters that have a patch, in no order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    /// Whether a parameter that was packed under `former` must be packed again.
    pub fn differs(&self, former: &Self, name: &str) -> bool {
        match (self.get(name), former.get(name)) {
            (Some(new), Some(old)) => !Arc::ptr_eq(new, old),
            (new, old) => new.is_some() != old.is_some(),
        }
    }

    /// A parameter with its scale and its patch applied, as `F32` and on all cores; or as stored,
    /// if it has neither. The result has no scale, rotation or swap.
    pub fn read<'a>(&self, source: &'a dyn ParameterSource, name: &str) -> Result<Patched<'a>> {
        self.apply(name, source.parameter(name)?, false)
    }

    /// [`read`](Self::read), which with `must_decode` always gives `F32`.
    pub(crate) fn apply<'a>(
        &self,
        name: &str,
        base: Parameter<'a>,
        must_decode: bool,
    ) -> Result<Patched<'a>> {
        let Some(patch) = self.get(name) else {
            let copy = match must_decode || base.is_transformed() {
                true => Some((Encoding::F32, merge(base, &|_, _| ()))),
                false => base.reordered_bytes().map(|bytes| (base.encoding(), bytes)),
            };
            return Ok(Patched { base, copy });
        };
        let merged = merge(base, &patch.prepare(base, self.multiply())?);
        patch.release();
        Ok(Patched { base, copy: Some((Encoding::F32, merged)) })
    }
}

impl fmt::Debug for Patches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Patches({} parameters)", self.by_name.len())
    }
}

/// What [`Patches::read`] gives.
#[derive(Debug)]
pub struct Patched<'a> {
    base: Parameter<'a>,
    copy: Option<(Encoding, Vec<u8>)>,
}

impl Patched<'_> {
    /// The values to pack.
    pub fn parameter(&self) -> Parameter<'_> {
        self.copy.as_ref().map_or(self.base, |(encoding, bytes)| self.base.over(*encoding, bytes))
    }
}

fn merge(base: Parameter<'_>, patch: &(dyn Fn(usize, &mut [f32]) + Sync)) -> Vec<u8> {
    /// Enough to reuse a patch's factors, and few enough to stay in the cache.
    const ROWS: usize = 48;
    let row_bytes = base.row_length() * size_of::<f32>();
    let mut merged = vec![0; base.rows() * row_bytes];
    let blocks = merged.chunks_mut((ROWS * row_bytes).max(1)).enumerate();
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(blocks.len());
    let blocks = Mutex::new(blocks);
    let next = || blocks.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = || {
        let mut values = Vec::new();
        while let Some((index, bytes)) = next() {
            let elements = bytes.as_chunks_mut().0;
            values.resize(elements.len(), 0.0);
            base.read_rows(index * ROWS, &mut values);
            patch(index * ROWS, &mut values);
            elements.iter_mut().zip(&values).for_each(|(to, value)| *to = value.to_le_bytes());
        }
    };
    std::thread::scope(|scope| {
        // If a thread cannot start, the others do its work.
        (1..threads).for_each(|_| _ = std::thread::Builder::new().spawn_scoped(scope, work));
        work();
    });
    merged
}

/// The meaning of a [`Multiply`], in loops that the compiler vectorises.
fn plain_multiply(sum: &mut [f32], up: &[f32], down: &[f32], rank: usize) {
    let Some(columns) = down.len().checked_div(rank).filter(|&columns| columns > 0) else { return };
    for (sum, up) in sum.chunks_mut(columns).zip(up.chunks(rank)) {
        for (factor, down) in up.iter().zip(down.chunks(columns)) {
            sum.iter_mut().zip(down).for_each(|(sum, down)| *sum += factor * down);
        }
    }
}
