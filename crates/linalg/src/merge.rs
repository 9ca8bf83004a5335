//! Merges low-rank terms into weights on their way to being packed.

use crate::buffer::Shared;
use crate::context::Work;
use crate::error::{product, require};
use crate::simd::{Isa, MAX_LANES, Simd, dispatch, load_first, store_first, vectorized};
use crate::tile::{self, Rows, SHORT_ROWS, for_tiles};
use crate::{Buffer, Context, Encoding, PackedWeights, Result, WeightShape};

/// Rows that are made at a time: whole strips and whole tiles on every instruction set.
const BLOCK_ROWS: usize = 48;

/// The most steps of rank in one panel.
const PANEL_DEPTH: usize = 128;

impl Isa {
    /// Adds `up · down` to `sum`, on the calling thread. All are row-major: `up` has `rank`
    /// columns, and `down` has `rank` rows. A row's result does not depend on the others.
    #[doc(alias = "gemm")]
    pub fn add_product(self, sum: &mut [f32], up: &[f32], down: &[f32], rank: usize) -> Result<()> {
        let whole = |values: &[f32]| !values.is_empty() && values.len().is_multiple_of(rank);
        require(whole(up) && whole(down), "the factors must have whole rows")?;
        let (rows, columns) = (up.len() / rank, down.len() / rank);
        require(sum.len() == product(&[rows, columns]), "the sum has the wrong length")?;
        let mut padded = Vec::with_capacity(up.len() + SHORT_ROWS * rank);
        padded.extend_from_slice(up);
        padded.resize(up.len() + SHORT_ROWS * rank, 0.0);
        // SAFETY: the lengths were just checked.
        dispatch!(self, |s| unsafe { add_gemm(s, sum, &padded, down, [rows, rank, columns]) });
        Ok(())
    }
}

/// # Safety
/// The slices must have these dimensions, and `up` [`SHORT_ROWS`] more rows.
unsafe fn add_gemm<S: Simd>(
    s: S,
    sum: &mut [f32],
    up: &[f32],
    down: &[f32],
    [rows, rank, columns]: [usize; 3],
) {
    let mut panel = [0.0; PANEL_DEPTH * 2 * MAX_LANES];
    let (panel, sum) = (panel.as_mut_ptr(), sum.as_mut_ptr());
    vectorized!(s, {
        for start in (0..rank).step_by(PANEL_DEPTH) {
            let depth = PANEL_DEPTH.min(rank - start);
            for column in (0..columns).step_by(2 * S::LANES) {
                let vectors = [column, columns.min(column + S::LANES)];
                for step in 0..depth {
                    for (index, at) in vectors.into_iter().enumerate() {
                        // SAFETY: the load ends with `down`'s row, and the panel holds each step.
                        unsafe {
                            let from = down.as_ptr().add((start + step) * columns + at);
                            let to = panel.add((2 * step + index) * S::LANES);
                            s.store(to, load_first(s, from, columns - at));
                        }
                    }
                }
                for_tiles!(S, rows, |first, R| {
                    // SAFETY: a tile ends within `up`'s padding, and only real rows are stored.
                    unsafe {
                        let factors = up.as_ptr().add(first * rank + start);
                        let factors = Rows { start: factors, stride: rank, step: 1 };
                        let tile = tile::multiply::<S, R, 2>(s, factors, panel, depth, None);
                        for (row, terms) in tile.into_iter().enumerate() {
                            if first + row < rows {
                                for (at, term) in vectors.into_iter().zip(terms) {
                                    let (to, left) =
                                        (sum.add((first + row) * columns + at), columns - at);
                                    store_first(s, to, left, load_first(s, to, left) + term);
                                }
                            }
                        }
                    }
                });
            }
        }
    });
}

impl Context {
    /// Packs an `f32` weight that is made a few rows at a time, while they are in the cache.
    /// `fill` gets the number of a row, and writes that row and some that follow it.
    ///
    /// `memory` is used if it is large enough: see [`PackedWeights::into_memory`].
    pub fn pack_rows(
        &mut self,
        shape: WeightShape,
        mut memory: Buffer,
        fill: impl Fn(usize, &mut [f32]) + Sync,
    ) -> Result<PackedWeights> {
        let (depth, lanes) = (shape.depth(), self.isa.lanes());
        require(depth > 0 && shape.outputs > 0, "the weight is empty")?;
        require(shape.outputs.is_multiple_of(shape.groups), "the groups must divide the outputs")?;
        memory.reserve(shape.packed_bytes(self.isa, Encoding::F32) / size_of::<f32>())?;
        let (outputs, padded) = (shape.group_outputs(), shape.group_strips(self.isa) * lanes);
        let (packed, blocks) = (Shared::new(&mut memory), padded.div_ceil(BLOCK_ROWS));
        let transpose = match lanes {
            4 => transpose::<4>,
            8 => transpose::<8>,
            _ => transpose::<16>,
        };
        let scratch = BLOCK_ROWS.min(padded) * depth;
        self.team.share(Work::new(shape.groups * blocks), scratch, &|range, scratch| {
            for block in range {
                let (group, first) = (block / blocks, block % blocks * BLOCK_ROWS);
                let rows = &mut scratch[..BLOCK_ROWS.min(padded - first) * depth];
                let (real, padding) =
                    rows.split_at_mut(BLOCK_ROWS.min(outputs.saturating_sub(first)) * depth);
                if !real.is_empty() {
                    fill(group * outputs + first, real);
                }
                padding.fill(0.0);
                let start = (group * padded + first) * depth;
                // SAFETY: each block is given out once.
                let strips = unsafe { packed.part(start..start + rows.len()) };
                let length = lanes * depth;
                rows.chunks(length).zip(strips.chunks_mut(length)).for_each(transpose);
            }
        })?;
        Ok(PackedWeights {
            shape,
            encoding: Encoding::F32,
            isa: self.isa,
            strips: memory,
            narrow: None,
            is_winograd: false,
        })
    }
}

impl PackedWeights {
    /// Gives up its memory, for [`Context::pack_rows`] to use again.
    pub fn into_memory(self) -> Buffer {
        self.strips
    }
}

/// Turns `LANES` rows into a strip.
fn transpose<const LANES: usize>((rows, strip): (&[f32], &mut [f32])) {
    let vectors = strip.as_chunks_mut::<LANES>().0;
    let depth = vectors.len();
    let rows: [_; LANES] = std::array::from_fn(|lane| &rows[lane * depth..][..depth]);
    for (step, vector) in vectors.iter_mut().enumerate() {
        for lane in 0..LANES {
            vector[lane] = rows[lane][step];
        }
    }
}
