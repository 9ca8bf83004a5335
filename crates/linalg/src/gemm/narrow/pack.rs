//! Rounds weights to a narrow arithmetic, and lays them out as panels.

use super::layout::{GROUP, Layout, POINTS, Segment};
use super::quantise::{quantise, rotate};
use crate::buffer::Shared;
use crate::context::Work;
use crate::error::{product, require};
use crate::simd::{Arithmetic, Dot, Isa, MAX_LANES, Narrow, Simd, dispatch_narrow, vectorized};
use crate::{Buffer, Context, Encoding, Error, PackedWeights, Result, WeightShape};

/// Values that are asked for at a time, so that they are still in the cache when they are rounded.
const FILL_VALUES: usize = 48 << 10;

/// How [`Context::pack_narrow`] rounds a weight.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rounding {
    /// Each value by itself.
    Direct(Arithmetic),
    /// A 3×3 kernel as the 16 points of Winograd's F(2×2), in 8 bits. That is 4 multiplications in
    /// place of 9, with 1.7 times the error. Its convolution can have no stride and no dilation.
    Winograd,
}

impl Rounding {
    fn narrow(self, isa: Isa) -> Option<Narrow> {
        match self {
            Self::Direct(arithmetic) => Narrow::new(isa, arithmetic),
            Self::Winograd => Narrow::new(isa, Arithmetic::Int8),
        }
    }
}

impl WeightShape {
    /// The bytes that it takes when packed by [`Context::pack_narrow`], if `isa` has the arithmetic.
    pub fn narrow_bytes(&self, isa: Isa, rounding: Rounding) -> Option<usize> {
        Some(Layout::new(*self, rounding.narrow(isa)?, rounding == Rounding::Winograd).bytes())
    }
}

impl Context {
    /// Packs a weight for narrow products, for which its layer's input is rounded too. `fill` and
    /// `memory` are as for [`pack_rows`](Self::pack_rows).
    ///
    /// The weight has one group, or is a linear layer's with two.
    pub fn pack_narrow(
        &mut self,
        shape: WeightShape,
        rounding: Rounding,
        memory: Buffer,
        fill: impl Fn(usize, &mut [f32]) + Sync,
    ) -> Result<PackedWeights> {
        let lacking = Error::Operands("the processor has no instructions for this arithmetic");
        let narrow = rounding.narrow(self.isa).ok_or(lacking)?;
        self.pack_for(shape, narrow, rounding == Rounding::Winograd, memory, &fill)
    }

    pub(super) fn pack_for(
        &mut self,
        shape: WeightShape,
        narrow: Narrow,
        is_winograd: bool,
        mut strips: Buffer,
        fill: &(dyn Fn(usize, &mut [f32]) + Sync),
    ) -> Result<PackedWeights> {
        require(product(&[shape.outputs, shape.depth()]) > 0, "the weight is empty")?;
        let halves = shape.groups == 2 && shape.taps() == 1 && shape.outputs.is_multiple_of(2);
        require(shape.groups == 1 || halves, "narrow weights have no groups but GEGLU's")?;
        require(!is_winograd || shape.kernel == [3, 3], "Winograd's method is for 3×3 kernels")?;
        let layout = Layout::new(shape, narrow, is_winograd);
        strips.reserve(layout.bytes() / size_of::<f32>())?;
        let (panels, length) = (Shared::new(&mut strips), layout.panel_words());
        let packer = Packer { segments: layout.segments(), layout, fill };
        let scratch = packer.scratch_lengths(narrow.lanes()).iter().sum();
        self.team.share(Work::new(packer.layout.panels()), scratch, &|numbers, scratch| {
            for number in numbers {
                // SAFETY: each panel is given out once.
                let panel = unsafe { panels.part(number * length..(number + 1) * length) };
                dispatch_narrow!(narrow, |d| vectorized!(
                    d,
                    packer.panel(d, number, scratch, panel)
                ));
            }
        })?;
        let (isa, narrow) = (self.isa, Some(narrow));
        Ok(PackedWeights { shape, encoding: Encoding::F32, isa, strips, narrow, is_winograd })
    }
}

struct Packer<'a> {
    layout: Layout,
    segments: Vec<Segment>,
    fill: &'a (dyn Fn(usize, &mut [f32]) + Sync),
}

impl Packer<'_> {
    fn rows_in_a_fill(&self) -> usize {
        (FILL_VALUES / self.layout.shape.depth()).clamp(4, MAX_LANES)
    }

    /// A row's words, and a cache line so that rows do not compete for one cache set.
    fn row_words(&self) -> usize {
        self.layout.taps() * self.layout.words() + MAX_LANES
    }

    /// For the rows as they come, for one row by tap and channel, and for a panel's words by row.
    fn scratch_lengths(&self, lanes: usize) -> [usize; 3] {
        let shape = self.layout.shape;
        let planes = (shape.taps() + self.layout.taps()) * shape.inputs.next_multiple_of(GROUP);
        let rows = (self.rows_in_a_fill() * shape.depth()).next_multiple_of(MAX_LANES);
        [rows, planes, lanes * self.row_words()]
    }

    #[inline(always)]
    fn panel<D: Dot>(&self, d: D, number: usize, mut scratch: &mut [f32], panel: &mut [f32]) {
        let (layout, shape, lanes) = (&self.layout, self.layout.shape, D::Simd::LANES);
        let [rows, planes, words] = (self.scratch_lengths(lanes))
            .map(|length| scratch.split_off_mut(..length).expect("the scratch has these lengths"));
        for half in 0..2 {
            let group = if shape.groups == 2 { half } else { 0 };
            let first = number * layout.panel_outputs() + (half - group) * lanes;
            let count = shape.group_outputs().saturating_sub(first).min(lanes);
            let target = &mut panel[half * lanes..];
            for start in (0..count).step_by(self.rows_in_a_fill()) {
                let rows = &mut rows[..self.rows_in_a_fill().min(count - start) * shape.depth()];
                (self.fill)(group * shape.group_outputs() + first + start, rows);
                for (lane, row) in (start..).zip(rows.chunks_exact_mut(shape.depth())) {
                    let planes = self.planes(d, row, planes);
                    self.round_row(
                        d,
                        planes,
                        &mut words[lane * self.row_words()..],
                        &mut target[lane..],
                    );
                }
            }
            words[count * self.row_words()..].fill(0.0);
            self.interleave::<D>(words, target);
        }
    }

    /// A row's rotated values, by tap and padded channel.
    #[inline(always)]
    fn planes<'a, D: Dot>(&self, d: D, row: &'a mut [f32], scratch: &'a mut [f32]) -> &'a [f32] {
        let (inputs, taps) = (self.layout.shape.inputs, self.layout.shape.taps());
        let padded = inputs.next_multiple_of(GROUP);
        if taps == 1 && inputs == padded {
            rotate(d, row);
            return row;
        }
        let (planes, points) = scratch.split_at_mut(taps * padded);
        for (tap, plane) in planes.chunks_exact_mut(padded).enumerate() {
            match taps {
                9 => copy_tap(row, 9, tap, plane),
                _ => copy_tap(row, taps, tap, plane),
            }
            plane[inputs..].fill(0.0);
        }
        rotate(d, planes);
        if !self.layout.is_winograd {
            return planes;
        }
        const FILTER: [[f32; 3]; POINTS] =
            [[1., 0., 0.], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0., 0., 1.]];
        points.fill(0.0);
        for (point, values) in points.chunks_exact_mut(padded).enumerate() {
            for (tap, plane) in planes.chunks_exact(padded).enumerate() {
                let factor = FILTER[point / POINTS][tap / 3] * FILTER[point % POINTS][tap % 3];
                if factor != 0.0 {
                    values.iter_mut().zip(plane).for_each(|(value, tap)| *value += factor * tap);
                }
            }
        }
        points
    }

    /// Writes a row's `words`, and its lane of each segment's header.
    #[inline(always)]
    fn round_row<D: Dot>(&self, d: D, planes: &[f32], words: &mut [f32], lane: &mut [f32]) {
        let (layout, lanes) = (&self.layout, D::Simd::LANES);
        for segment in &self.segments {
            let (start, length) =
                (segment.tap * layout.words() + segment.words.start, segment.words.len());
            let words = &mut words[start..][..length];
            let scale = quantise::<D, false>(
                d,
                &planes[start * D::PER_WORD..][..length * D::PER_WORD],
                words,
            );
            if layout.header_vectors() > 0 {
                let bytes = |word: &f32| word.to_bits().cast_signed();
                let sum = |w: i32| (w << 24 >> 24) + (w << 16 >> 24) + (w << 8 >> 24) + (w >> 24);
                let excess = D::OFFSET * words.iter().map(bytes).map(sum).sum::<i32>();
                lane[segment.place * lanes] = f32::from_bits((-excess).cast_unsigned());
                // Both factors were rotated.
                lane[(segment.place + 2) * lanes] = scale / GROUP as f32;
            }
        }
    }

    /// Writes every other vector of a panel's words, with a lane for each row.
    #[inline(always)]
    fn interleave<D: Dot>(&self, words: &[f32], target: &mut [f32]) {
        let (layout, lanes, stride) = (&self.layout, D::Simd::LANES, self.row_words());
        let words = words[..lanes * stride].as_ptr();
        for segment in &self.segments {
            let first = words.wrapping_add(segment.tap * layout.words());
            let vectors =
                target[(segment.place + layout.header_vectors()) * lanes..].chunks_mut(2 * lanes);
            for (vector, word) in vectors.zip(segment.words.clone()) {
                for (lane, target) in vector[..lanes].iter_mut().enumerate() {
                    // SAFETY: each lane has a row, with the words of every tap.
                    *target = unsafe { *first.add(lane * stride + word) };
                }
            }
        }
    }
}

/// It is vectorised only if `taps` is a constant.
#[inline(always)]
fn copy_tap(row: &[f32], taps: usize, tap: usize, plane: &mut [f32]) {
    plane.iter_mut().zip(row.chunks_exact(taps)).for_each(|(value, taps)| *value = taps[tap]);
}
