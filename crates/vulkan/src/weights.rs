//! Parameters on the device. Each is uploaded once, and converted and rearranged there.

use inkwash_ops::cache::{self, Support, Unpacked, WeightCache, WeightKey};
use inkwash_ops::{Encoding, Result};

use crate::call::Id;
use crate::gpu::Gpu;
use crate::scaled;
use crate::storage::{Kind, Storage};
use crate::walk::Walk;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Layout {
    /// `None` if the shader that reads it takes f32, f16 and bf16 alike.
    pub kind: Option<Kind>,
    /// A kernel's outputs, channels and taps, if the last two are to be swapped.
    pub kernel: Option<[usize; 3]>,
    /// Whether it is a [`scaled`] value, whose kind is f16.
    pub is_scaled: bool,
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
            | Encoding::Iq4Xs => Support::Convert(Encoding::F32),
            _ => return Support::Refuse,
        };
        match self.kind {
            None => for_any_kind,
            Some(kind) => Support::Convert(kind.encoding()),
        }
    }

    fn bytes(&self, elements: usize, encoding: Encoding) -> u64 {
        kind_of(encoding).bytes(elements + if self.is_scaled { scaled::HEADER } else { 0 })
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
    let &Layout { kernel, is_scaled, .. } = weight.key().layout();
    let kind = if is_scaled { uploaded.kind } else { kind_of(weight.encoding()) };
    let arranged = match kernel {
        None if kind == uploaded.kind => uploaded,
        None => gpu.converted(&uploaded, kind, &Walk::dense(elements))?,
        Some(kernel) => gpu.converted(&uploaded, kind, &Walk::transposing(kernel))?,
    };
    if is_scaled { scale(gpu, &arranged, elements) } else { Ok(arranged) }
}

fn scale(gpu: &Gpu, source: &Storage, elements: usize) -> Result<Storage> {
    let new = |kind, elements| Storage::new(&gpu.device, kind, elements);
    let target = new(Kind::F16, scaled::HEADER + elements)?;
    let storages = [&target, source, &new(Kind::F32, scaled::MAXIMA)?, &new(Kind::F32, 1)?];
    let calls = scaled::calls(elements, [Id(0), Id(1)], [Id(2), Id(3)]);
    gpu.run_now(|recorder| gpu.record_all(recorder, &calls, |Id(id)| storages[id]))?;
    Ok(target)
}
