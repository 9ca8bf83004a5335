//! Parameters on the device. Each is uploaded once, and converted and rearranged there.

use inkwash_ops::cache::{self, Support, Unpacked, WeightCache, WeightKey};
use inkwash_ops::{Encoding, Result};

use crate::gpu::Gpu;
use crate::storage::{Kind, Storage};
use crate::walk::Walk;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Layout {
    /// `None` if the shader that reads it takes f32, f16 and bf16 alike.
    pub kind: Option<Kind>,
    /// A kernel's outputs, channels and taps, if the last two are to be swapped.
    pub kernel: Option<[usize; 3]>,
}

pub(crate) type Key = WeightKey<Layout>;
pub(crate) type Cache = WeightCache<Layout, Storage>;

/// The encodings that shaders read.
const NATIVE: [Encoding; 3] = [Encoding::F32, Encoding::F16, Encoding::Bf16];

impl cache::Layout for Layout {
    fn support(&self, stored: Encoding) -> Support {
        #[deny(clippy::wildcard_enum_match_arm, reason = "a new encoding must be answered here")]
        let for_any_kind = match stored {
            Encoding::F32 | Encoding::F16 | Encoding::Bf16 => Support::Keep,
            Encoding::F8E4M3 | Encoding::F8E5M2 => Support::Convert(Encoding::F16),
            Encoding::F64 => Support::Convert(Encoding::F32),
            _ => return Support::Refuse,
        };
        match self.kind {
            None => for_any_kind,
            Some(Kind::F16) => Support::Convert(Encoding::F16),
            Some(Kind::Bf16) => Support::Convert(Encoding::Bf16),
            Some(Kind::F32 | Kind::I32) => Support::Convert(Encoding::F32),
        }
    }

    fn bytes(&self, elements: usize, encoding: Encoding) -> u64 {
        kind_of(encoding).bytes(elements)
    }
}

/// The encoding is one of [`NATIVE`].
fn kind_of(encoding: Encoding) -> Kind {
    match encoding {
        Encoding::F16 => Kind::F16,
        Encoding::Bf16 => Kind::Bf16,
        _ => Kind::F32,
    }
}

pub(crate) fn pack(gpu: &Gpu, weight: &Unpacked<'_, Layout>) -> Result<Storage> {
    let (values, elements) = (weight.read_one_of(&NATIVE)?, weight.key().elements());
    let uploaded = Storage::new(&gpu.device, kind_of(values.parameter().encoding()), elements)?;
    uploaded.write(&gpu.device, values.parameter().bytes())?;
    match (kind_of(weight.encoding()), weight.key().layout().kernel) {
        (kind, None) if kind == uploaded.kind => Ok(uploaded),
        (kind, None) => gpu.converted(&uploaded, kind, &Walk::dense(elements)),
        (kind, Some(kernel)) => gpu.converted(&uploaded, kind, &Walk::transposing(kernel)),
    }
}
