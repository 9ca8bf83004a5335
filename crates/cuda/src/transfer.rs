//! Moves a run's inputs into the arena and its outputs out of it. A graph's addresses are fixed,
//! and those of values are not.

use inkwash_cuda_sys::{Argument, Buffer, Element};

use crate::error::Result;
use crate::gpu::Gpu;
use crate::kernel::{Kernel, Name};

/// As in `transfer.cu`.
pub(crate) const MAX_MOVES: usize = 64;
const MOVE_WORDS: usize = 6;
const EACH: usize = 8;

pub(crate) fn kernel(real: Element) -> Kernel {
    Kernel::scalar(Name::Transfer, real)
}

/// So many elements, from one buffer to another. At most one of them is not `f32`, and is then in
/// the graph's type.
pub(crate) struct Move {
    pub from: (Buffer, Element),
    pub to: (Buffer, Element),
    pub count: usize,
}

pub(crate) fn transfer(gpu: &mut Gpu, real: Element, moves: &[Move]) -> Result<()> {
    for moves in moves.chunks(MAX_MOVES) {
        let (mut words, mut starts, mut blocks) = (Vec::new(), Vec::new(), 0);
        for Move { from, to, count } in moves {
            for address in [from.0.address(), to.0.address()] {
                words.extend([address as u32, (address >> 32) as u32]);
            }
            let conversion = match (from.1, to.1) {
                (Element::F32, Element::F32) => 0,
                (Element::F32, _) => 1,
                _ => 2,
            };
            words.extend([*count as u32, conversion]);
            starts.push(blocks as u32);
            blocks += count.div_ceil(EACH * kernel(real).threads());
        }
        words.resize(MAX_MOVES * MOVE_WORDS, 0);
        starts.resize(MAX_MOVES, u32::MAX);
        let arguments = vec![Argument::Words([words, starts].concat())];
        gpu.modules.bind(kernel(real), blocks, arguments)?.launch()?;
        gpu.link.activity.add(1, 0);
    }
    Ok(())
}
