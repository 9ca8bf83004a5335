//! Parameters on the device. A patch is written over them in place, so captured graphs stay valid.

use inkwash_cuda_sys::{Argument, Buffer, Element};
use inkwash_ops::Encoding;
use inkwash_ops::cache::{self, Support, Unpacked, WeightCache, WeightKey};

use crate::error::Result;
use crate::kernel::{Kernel, Name};
use crate::program::Weight;
use crate::state::State;

/// One of the parameters that lie in a weight's buffer.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Layout {
    pub weight: Weight,
    part: usize,
}

pub(crate) type Key = WeightKey<Layout>;
/// Every part of a weight is cached as the whole weight's buffer.
pub(crate) type Cache = WeightCache<Layout, Buffer>;

/// What the kernel `unpack` reads, in the order of its `Encoding`.
const NATIVE: [Encoding; 3] = [Encoding::F32, Encoding::F16, Encoding::Bf16];

pub(crate) fn keys(weight: &Weight) -> impl Iterator<Item = Key> {
    weight.names.iter().enumerate().map(|(part, name)| {
        Key::new(name, weight.elements, Layout { weight: weight.clone(), part })
    })
}

impl cache::Layout for Layout {
    /// The libraries need one type for weights and activations, so a weight takes the graph's.
    fn support(&self, stored: Encoding) -> Support {
        use Encoding::{Bf16, F8E4M3, F8E5M2, F16, F32, F64};
        let real = if self.weight.element == Element::F16 { F16 } else { F32 };
        #[deny(clippy::wildcard_enum_match_arm, reason = "a new encoding must be answered here")]
        match stored {
            F64 | F32 | F16 | Bf16 | F8E4M3 | F8E5M2 => Support::Convert(real),
            _ => Support::Refuse,
        }
    }

    /// The first part also counts the buffer's padding.
    fn bytes(&self, elements: usize, _: Encoding) -> u64 {
        let whole = self.weight.bytes();
        let padding =
            if self.part == 0 { whole.next_multiple_of(Buffer::ALIGNMENT) - whole } else { 0 };
        (elements * self.weight.element.bytes() + padding) as u64
    }
}

/// Writes one parameter into its weight's buffer, through the arena if it has to be converted.
pub(crate) fn upload(
    state: &mut State,
    unpacked: &Unpacked<'_, Layout>,
    buffer: &Buffer,
) -> Result<()> {
    let Layout { weight, part } = unpacked.key().layout();
    let bytes = weight.elements * weight.element.bytes();
    let (target, values) = (buffer.slice(part * bytes, bytes)?, unpacked.read_one_of(&NATIVE)?);
    let (file, encoding) = (values.parameter().bytes(), values.parameter().encoding());
    if encoding == unpacked.encoding() && weight.swapped.contains(&1) {
        return Ok(target.write(file)?);
    }
    let (staged, kernel) = (state.arena(file.len())?, Kernel::scalar(Name::Unpack, weight.element));
    staged.write(file)?;
    let encoding = NATIVE.iter().position(|&native| native == encoding).unwrap_or_default();
    let numbers = [weight.elements, weight.swapped[0], weight.swapped[1], encoding];
    let numbers = numbers.map(|number| Argument::Words(vec![number as u32]));
    let arguments = [staged, target].map(Argument::Buffer).into_iter().chain(numbers);
    let blocks = weight.elements.div_ceil(kernel.threads());
    state.gpu.modules.bind(kernel, blocks, arguments.collect())?.launch()
}
