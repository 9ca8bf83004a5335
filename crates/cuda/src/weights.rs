//! Parameters that lie on the device in the graph's type. A patch is written over them in place, so
//! captured graphs stay valid.

use inkwash_cuda_sys::{Argument, Buffer};
use inkwash_ops::Encoding;
use inkwash_ops::cache::{self, Support, Unpacked, WeightCache, WeightKey};

use crate::error::Result;
use crate::kernel::{Kernel, Name};
use crate::precision::encoding_of;
use crate::program::{UNPACKED, Weight, unpack_code};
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

/// How many of a weight's elements are converted at once, so that an embedding table does not need
/// gigabytes of the arena. A filter is cut between its outputs.
pub(crate) fn staged_elements(weight: &Weight) -> usize {
    const PIECE: usize = 4 << 20;
    PIECE.next_multiple_of(weight.swapped[0] * weight.swapped[1]).min(weight.elements)
}

pub(crate) fn keys(weight: &Weight) -> impl Iterator<Item = Key> {
    weight.names.iter().enumerate().map(|(part, name)| {
        Key::new(name, weight.elements, Layout { weight: weight.clone(), part })
    })
}

impl cache::Layout for Layout {
    /// The libraries need one type for weights and activations, so a weight takes the graph's.
    fn support(&self, stored: Encoding) -> Support {
        use Encoding::{Bf16, F8E4M3, F8E5M2, F16, F32, F64};
        let real = encoding_of(self.weight.element);
        #[deny(clippy::wildcard_enum_match_arm, reason = "a new encoding must be answered here")]
        match stored {
            F64 | F32 | F16 | Bf16 | F8E4M3 | F8E5M2 => Support::Convert(real),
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
            | Encoding::Iq4Xs => Support::Convert(real),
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
    let (target, values) = (buffer.slice(part * bytes, bytes)?, unpacked.read_one_of(&UNPACKED)?);
    let (file, encoding) = (values.parameter().bytes(), values.parameter().encoding());
    if encoding == unpacked.encoding() && weight.swapped.contains(&1) {
        return Ok(target.write(file)?);
    }
    let (kernel, piece) = (Kernel::scalar(Name::Unpack, weight.element), staged_elements(weight));
    for (index, file) in file.chunks(piece * encoding.block_bytes()).enumerate() {
        let (staged, count) = (state.arena(file.len())?, file.len() / encoding.block_bytes());
        staged.write(file)?;
        let [start, bytes] = [index * piece, count].map(|count| count * weight.element.bytes());
        let numbers = [count, weight.swapped[0], weight.swapped[1], unpack_code(encoding)];
        let numbers = numbers.map(|number| Argument::Words(vec![number as u32]));
        let buffers = [staged, target.slice(start, bytes)?].map(Argument::Buffer);
        let arguments = buffers.into_iter().chain(numbers).collect();
        state.gpu.modules.bind(kernel, count.div_ceil(kernel.threads()), arguments)?.launch()?;
    }
    Ok(())
}
