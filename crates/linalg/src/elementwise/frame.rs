//! Runs a kernel on any slice, and makes a kernel from a function on vectors.

use std::fmt::Debug;

use half::f16;

use crate::Result;
use crate::error::require;
use crate::simd::{Isa, Simd, dispatch, vectorized};

/// The largest block and alignment, in elements, that a kernel may declare.
const MAX_BLOCK: usize = 128;

/// Vectors in a block: enough independent work to hide each instruction's latency.
const BLOCK_VECTORS: usize = 4;

/// A function of each element that is only given whole, aligned blocks.
pub trait Kernel<T>: Debug + dyn_clone::DynClone + Send + Sync {
    /// The elements in a block, from 1 to 128.
    fn block_length(&self) -> usize;

    /// The alignment of a block in bytes: a power of two that divides the block's size.
    fn alignment(&self) -> usize;

    /// Maps one or more blocks in place.
    fn run(&self, blocks: &mut [T]);
}

dyn_clone::clone_trait_object!(<T> Kernel<T>);

/// Maps any slice in place. Fails only if the kernel's declaration is out of range.
pub fn apply<T: Copy + Default>(
    kernel: &(impl Kernel<T> + ?Sized),
    values: &mut [T],
) -> Result<()> {
    let (block, alignment) = declaration(kernel)?;
    let head = values.as_ptr().align_offset(alignment).min(values.len());
    let (head, rest) = values.split_at_mut(head);
    let (body, tail) = rest.split_at_mut(rest.len() / block * block);
    if !body.is_empty() {
        kernel.run(body);
    }
    for edge in head.chunks_mut(block).chain(tail.chunks_mut(block)) {
        let mut scratch = [T::default(); 2 * MAX_BLOCK];
        let start = scratch.as_ptr().align_offset(alignment);
        require(start <= MAX_BLOCK, "elements of this size cannot be aligned")?;
        let scratch = &mut scratch[start..start + block];
        scratch[..edge.len()].copy_from_slice(edge);
        kernel.run(scratch);
        edge.copy_from_slice(&scratch[..edge.len()]);
    }
    Ok(())
}

/// The kernel's block length and alignment, checked.
pub(crate) fn declaration<T>(kernel: &(impl Kernel<T> + ?Sized)) -> Result<(usize, usize)> {
    let (block, alignment) = (kernel.block_length(), kernel.alignment());
    require((1..=MAX_BLOCK).contains(&block), "a kernel's block must have 1 to 128 elements")?;
    require(
        alignment.is_power_of_two() && (block * size_of::<T>()).is_multiple_of(alignment),
        "a kernel's alignment must be a power of two that divides its block's size",
    )?;
    Ok((block, alignment))
}

/// A function on vectors. `f16` values are widened for it and rounded after it.
pub trait Function: Debug + Clone + Send + Sync {
    /// The function's value in each lane. Mark it `#[inline(always)]`.
    fn of<S: Simd>(&self, simd: S, x: S::F32) -> S::F32;

    /// This function as a kernel for an instruction set.
    fn kernel(self, isa: Isa) -> VectorKernel<Self> {
        VectorKernel { function: self, isa }
    }
}

/// A [`Function`] on one instruction set.
#[derive(Debug, Clone)]
pub struct VectorKernel<F> {
    function: F,
    isa: Isa,
}

macro_rules! vector_kernel {
    ($element:ty, $load:ident, $store:ident) => {
        impl<F: Function> Kernel<$element> for VectorKernel<F> {
            fn block_length(&self) -> usize {
                BLOCK_VECTORS * self.isa.lanes()
            }

            fn alignment(&self) -> usize {
                self.isa.lanes() * size_of::<$element>()
            }

            fn run(&self, blocks: &mut [$element]) {
                #[inline(always)]
                fn map<S: Simd>(s: S, function: impl Function, blocks: &mut [$element]) {
                    for block in blocks.chunks_exact_mut(BLOCK_VECTORS * S::LANES) {
                        let mut results = [s.splat(0.0); BLOCK_VECTORS];
                        for (result, lanes) in results.iter_mut().zip(block.chunks_exact(S::LANES))
                        {
                            // SAFETY: `lanes` is one vector long.
                            *result = function.of(s, unsafe { s.$load(lanes.as_ptr()) });
                        }
                        for (result, lanes) in results.iter().zip(block.chunks_exact_mut(S::LANES))
                        {
                            // SAFETY: `lanes` is one vector long.
                            unsafe { s.$store(lanes.as_mut_ptr(), *result) };
                        }
                    }
                }
                fn run<S: Simd>(s: S, function: &impl Function, blocks: &mut [$element]) {
                    // The clone tells the compiler that stores cannot change the function's fields.
                    vectorized!(s, map(s, function.clone(), blocks));
                }
                dispatch!(self.isa, |s| run(s, &self.function, blocks))
            }
        }
    };
}

vector_kernel!(f32, load, store);
vector_kernel!(f16, load_f16, store_f16);
