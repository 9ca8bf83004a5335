//! Rounds weights to a narrow arithmetic, and lays them out as panels.

use super::layout::{GROUP, Layout, Segment};
use super::quantise::quantise;
use crate::buffer::Shared;
use crate::context::Work;
use crate::error::{product, require};
use crate::simd::{Arithmetic, Dot, Isa, Narrow, Simd, dispatch_narrow, vectorized};
use crate::{Buffer, Context, Encoding, Error, PackedWeights, Result, WeightShape};

impl WeightShape {
    /// The bytes that it takes when packed by [`Context::pack_narrow`], if `isa` has `arithmetic`.
    pub fn narrow_bytes(&self, isa: Isa, arithmetic: Arithmetic) -> Option<usize> {
        Narrow::new(isa, arithmetic).map(|narrow| Layout::new(*self, narrow).bytes())
    }
}

impl Context {
    /// Packs a weight for products in `arithmetic`, to which its layer's input is rounded too.
    /// `fill` writes the row-major weight from the row of that number on, a few rows at a time.
    ///
    /// The weight has one group, or is a linear layer's with two.
    pub fn pack_narrow(
        &mut self,
        shape: WeightShape,
        arithmetic: Arithmetic,
        fill: impl Fn(usize, &mut [f32]) + Sync,
    ) -> Result<PackedWeights> {
        let lacking = Error::Operands("the processor has no instructions for this arithmetic");
        self.pack_for(shape, Narrow::new(self.isa, arithmetic).ok_or(lacking)?, &fill)
    }

    pub(super) fn pack_for(
        &mut self,
        shape: WeightShape,
        narrow: Narrow,
        fill: &(dyn Fn(usize, &mut [f32]) + Sync),
    ) -> Result<PackedWeights> {
        require(product(&[shape.outputs, shape.depth()]) > 0, "the weight is empty")?;
        let halves = shape.groups == 2 && shape.taps() == 1 && shape.outputs.is_multiple_of(2);
        require(shape.groups == 1 || halves, "narrow weights have no groups but GEGLU's")?;
        let layout = Layout::new(shape, narrow);
        let mut strips = Buffer::zeroed(layout.bytes() / size_of::<f32>())?;
        let (panels, segments) = (Shared::new(&mut strips), layout.segments());
        let (length, lanes) = (layout.panel_words(), narrow.lanes());
        let scratch = lanes * shape.depth() + (lanes + 1) * layout.runs.size;
        self.team.share(Work::new(layout.panels()), scratch, &|numbers, scratch| {
            let (rows, scratch) = scratch.split_at_mut(lanes * shape.depth());
            for (number, half) in numbers.flat_map(|number| [(number, 0), (number, 1)]) {
                let group = if halves { half } else { 0 };
                let first = number * layout.panel_outputs() + (half - group) * lanes;
                let count = shape.group_outputs().saturating_sub(first).min(lanes);
                if count == 0 {
                    continue;
                }
                let rows = &mut rows[..count * shape.depth()];
                fill(group * shape.group_outputs() + first, rows);
                // SAFETY: each panel is given out once.
                let panel = unsafe { panels.part(number * length..(number + 1) * length) };
                for segment in &segments {
                    let target = &mut panel[(segment.place + half) * lanes..];
                    dispatch_narrow!(narrow, |d| vectorized!(
                        d,
                        pack_segment(d, &layout, segment, rows, scratch, target)
                    ));
                }
            }
        })?;
        let narrow = Some(narrow);
        Ok(PackedWeights { shape, encoding: Encoding::F32, isa: self.isa, strips, narrow })
    }
}

/// Writes every other vector of a segment, with a lane for each of `rows`.
#[inline(always)]
fn pack_segment<D: Dot>(
    d: D,
    layout: &Layout,
    segment: &Segment,
    rows: &[f32],
    scratch: &mut [f32],
    target: &mut [f32],
) {
    let (shape, lanes, count) = (layout.shape, D::Simd::LANES, segment.words.len());
    let channels = layout.runs.get(segment.run);
    let real = channels.end.min(shape.inputs) - channels.start;
    let (values, all_words) = scratch.split_at_mut(channels.len());
    let all_words = &mut all_words[..rows.len() / shape.depth() * count];
    let each_row = rows.chunks_exact(shape.depth()).zip(all_words.chunks_exact_mut(count));
    for (lane, (row, words)) in each_row.enumerate() {
        let row = &row[channels.start * shape.taps() + segment.tap..];
        match shape.taps() {
            1 => values[..real].copy_from_slice(&row[..real]),
            taps => {
                values[..real].iter_mut().zip(row.iter().step_by(taps)).for_each(|(a, b)| *a = *b)
            }
        }
        values[real..].fill(0.0);
        let scale = quantise::<D, false>(d, values, words);
        if layout.header_vectors() > 0 {
            let bytes = |word: &f32| word.to_bits().cast_signed();
            let sum = |w: i32| (w << 24 >> 24) + (w << 16 >> 24) + (w << 8 >> 24) + (w >> 24);
            let excess = D::OFFSET * words.iter().map(bytes).map(sum).sum::<i32>();
            target[lane] = f32::from_bits((-excess).cast_unsigned());
            // Both factors were rotated.
            target[2 * lanes + lane] = scale / GROUP as f32;
        }
    }
    let vectors = target[layout.header_vectors() * lanes..].chunks_mut(2 * lanes);
    for (index, vector) in vectors.take(count).enumerate() {
        for (word, row) in vector.iter_mut().zip(all_words.chunks_exact(count)) {
            *word = row[index];
        }
    }
}
