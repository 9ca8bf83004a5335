//! Packs parameters into the forms in which steps read them.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use half::f16;
use inkwash_linalg::simd::{Arithmetic, Isa};
use inkwash_linalg::{self as linalg, Buffer, Context, PackedWeights, Rounding, WeightShape};
use inkwash_ops::cache::{self, Support, Unpacked, WeightCache};
use inkwash_ops::{Encoding, Parameter, ParameterSource, Parameters, Result};

use crate::error::kernel_error;
use crate::program::Form;

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Layout {
    pub form: Form,
    pub isa: Isa,
    /// How the weights of a GEMM are rounded, whatever their encoding.
    pub rounding: Option<Rounding>,
}

/// All layouts of a store have one instruction set.
impl Hash for Layout {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.form.hash(hasher);
    }
}

impl cache::Layout for Layout {
    const USES_HOST_MEMORY: bool = true;

    fn support(&self, stored: Encoding) -> Support {
        #[deny(clippy::wildcard_enum_match_arm, reason = "a new encoding must be answered here")]
        match self.form {
            Form::Plain => Support::Convert(Encoding::F32),
            Form::Table => Support::ReadFromSource,
            Form::Packed(_) if self.rounding.is_some() => Support::Keep,
            Form::Packed(_) => match stored {
                Encoding::F32 | Encoding::F16 | Encoding::Bf16 => Support::Keep,
                Encoding::F8E4M3 | Encoding::F8E5M2 => Support::Convert(Encoding::F16),
                Encoding::F64 => Support::Convert(Encoding::F32),
                Encoding::I8
                | Encoding::Q4_0
                | Encoding::Q4_1
                | Encoding::Q5_0
                | Encoding::Q5_1
                | Encoding::Q8_0
                | Encoding::Q2K
                | Encoding::Q3K
                | Encoding::Q4K
                | Encoding::Q5K
                | Encoding::Q6K
                | Encoding::Iq4Nl
                | Encoding::Iq4Xs => Support::DecodeAtEachUse,
                _ => Support::Refuse,
            },
        }
    }

    /// A quantised weight is packed at each use, unless packing it once takes no more memory.
    fn support_for(&self, stored: Parameter<'_>) -> Support {
        let encoding = stored.encoding();
        let is_scaled = stored.is_transformed() && encoding.block_bytes() == 1;
        let is_narrow = encoding.block_bytes() < encoding.block_elements();
        let would_grow = match self.rounding {
            Some(Rounding::Direct(Arithmetic::Int8)) => is_narrow,
            Some(_) => is_scaled || encoding.is_quantised(),
            None => is_scaled,
        };
        match self.form {
            Form::Packed(_) if would_grow => Support::DecodeAtEachUse,
            _ => self.support(encoding),
        }
    }

    fn bytes(&self, elements: usize, encoding: Encoding) -> u64 {
        match self.form {
            Form::Packed(shape) => {
                let narrow =
                    self.rounding.and_then(|rounding| shape.narrow_bytes(self.isa, rounding));
                narrow.unwrap_or_else(|| shape.packed_bytes(self.isa, gemm_encoding(encoding)))
                    as u64
            }
            Form::Plain | Form::Table => (elements * size_of::<f32>()) as u64,
        }
    }
}

pub(crate) enum Prepared {
    Plain(Vec<f32>),
    Packed(Arc<PackedWeights>),
    /// A table with its patch merged in.
    Table(Parameters),
}

pub(crate) type Cache = WeightCache<Layout, Prepared>;

/// A store's cache, which its executables share. Lock it before the device's state.
///
/// The cache refuses a weight that a panic left half changed, so a poisoned lock is still usable.
#[derive(Clone)]
pub(crate) struct SharedCache(Arc<RwLock<Cache>>);

impl SharedCache {
    pub(crate) fn new(source: Arc<dyn ParameterSource>) -> Self {
        Self(Arc::new(RwLock::new(Cache::new(source))))
    }

    pub(crate) fn read(&self) -> RwLockReadGuard<'_, Cache> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn write(&self) -> RwLockWriteGuard<'_, Cache> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) fn prepare(context: &mut Context, weight: &Unpacked<'_, Layout>) -> Result<Prepared> {
    Ok(match weight.key().layout().form {
        Form::Plain => Prepared::Plain(weight.read()?.parameter().to_f32()),
        Form::Packed(shape) => {
            Prepared::Packed(Arc::new(pack(context, weight, shape, Buffer::default())?))
        }
        Form::Table => {
            let mut table = Parameters::new();
            table.insert_encoded(weight.key().name(), weight.read()?.parameter());
            Prepared::Table(table)
        }
    })
}

/// Packs the weights of a GEMM. A patched or a quantised weight reuses `memory`.
pub(crate) fn pack(
    context: &mut Context,
    weight: &Unpacked<'_, Layout>,
    shape: WeightShape,
    memory: Buffer,
) -> Result<PackedWeights> {
    if let Some(rounding) = weight.key().layout().rounding {
        return pack_narrow(context, weight, shape, rounding, memory);
    }
    let (stored, encoding) = (weight.stored(), weight.encoding());
    let packed = match weight.patch() {
        // A graph that reshapes the weight has other rows than the patch.
        Some(patch) if stored.rows() == shape.outputs => {
            let multiply = multiply(context.isa());
            let patch = patch.prepare(stored, &multiply)?;
            context.pack_rows(shape, memory, |first, values: &mut [f32]| {
                stored.read_rows(first, values);
                patch(first, values);
            })
        }
        None if stored.rows() == shape.outputs
            && (stored.is_transformed() || stored.encoding().is_quantised()) =>
        {
            context.pack_rows(shape, memory, |first, values| stored.read_rows(first, values))
        }
        None if encoding == Encoding::F16 && stored.encoding() != encoding => {
            let halves = stored.to_f32().into_iter().map(|v| f16::from_f32(v).to_le_bytes());
            context.pack(shape, linalg::Encoding::F16, Vec::from_iter(halves).as_flattened())
        }
        _ => {
            let values = weight.read_one_of(&[encoding])?;
            context.pack(shape, gemm_encoding(encoding), values.parameter().bytes())
        }
    };
    packed.map_err(kernel_error)
}

/// A patch is merged before the rounding, so that none of it is lost to the file's own.
fn pack_narrow(
    context: &mut Context,
    weight: &Unpacked<'_, Layout>,
    shape: WeightShape,
    rounding: Rounding,
    memory: Buffer,
) -> Result<PackedWeights> {
    let (stored, multiply) = (weight.stored(), multiply(context.isa()));
    // A graph that reshapes the weight has other rows than the parameter.
    let packed = if stored.rows() == shape.outputs {
        let patch = weight.patch().map(|patch| patch.prepare(stored, &multiply)).transpose()?;
        context.pack_narrow(shape, rounding, memory, |first, values| {
            stored.read_rows(first, values);
            patch.iter().for_each(|patch| patch(first, values));
        })
    } else {
        let all = weight.read()?.parameter().to_f32();
        context.pack_narrow(shape, rounding, memory, |first, values| {
            values.copy_from_slice(&all[first * (all.len() / shape.outputs)..][..values.len()]);
        })
    };
    packed.map_err(kernel_error)
}

/// `support` chooses among these three.
fn gemm_encoding(encoding: Encoding) -> linalg::Encoding {
    match encoding {
        Encoding::F16 => linalg::Encoding::F16,
        Encoding::Bf16 => linalg::Encoding::Bf16,
        _ => linalg::Encoding::F32,
    }
}

/// Factors that do not fit the sum are a bug in a patch, which no file can cause.
pub(crate) fn multiply(isa: Isa) -> impl Fn(&mut [f32], &[f32], &[f32], usize) + Send + Sync {
    move |sum, up, down, rank| {
        isa.add_product(sum, up, down, rank).expect("a patch's factors fit its parameter");
    }
}
