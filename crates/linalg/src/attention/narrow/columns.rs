//! Turns queries or keys into words, with a token in each lane.

use crate::attention::row::{Row, VECTORS, load_row, store_row, update_max};
use crate::gemm::narrow::SMALLEST;
use crate::simd::private::Token;
use crate::simd::{Dot, MAX_LANES, Simd, Vector, Words};
use crate::tile::SHORT_ROWS;

/// The most channels that are rotated together.
const LARGEST_GROUP: usize = 128;

/// Of one head.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub size: usize,
    /// Whole vectors, with room for a tile that overhangs.
    pub padded: usize,
    /// The words of a query or a key.
    pub depth: usize,
    pub per_word: usize,
}

impl Sizes {
    pub(super) fn new<D: Dot>(size: usize) -> Self {
        let padded = (size + SHORT_ROWS).next_multiple_of(MAX_LANES);
        Self { size, padded, depth: size.div_ceil(D::PER_WORD), per_word: D::PER_WORD }
    }
}

/// Words whose numbers are all `number`, fit to be the row of a dot product.
#[inline(always)]
pub(super) fn constant_word<D: Dot>(d: D, number: f32) -> Words<D> {
    d.offset(d.pack([d.simd().splat(number); 4]))
}

/// `columns` has a row for each padded channel, and its first rows become the words. It returns
/// what they are to be multiplied by, and what sums start from that have them as their column.
#[inline(always)]
pub(super) fn quantise_columns<D: Dot>(
    d: D,
    sizes: Sizes,
    columns: &mut [f32],
) -> (Row<D::Simd>, Row<D::Simd>) {
    let (s, width) = (d.simd(), VECTORS * D::Simd::LANES);
    let (start, zero) = (columns[..sizes.padded * width].as_mut_ptr(), s.splat(0.0));
    let row = |channel: usize| start.wrapping_add(channel * width);
    let (mut scale, mut factor, mut excess) =
        ([s.splat(1.0); VECTORS], [s.splat(1.0); VECTORS], [zero; VECTORS]);
    // SAFETY: no row passes the padded size, to which `columns` was just cut.
    unsafe {
        if D::PER_WORD == 4 {
            // A Hadamard rotation, which spreads a trained head's outliers and keeps dot products.
            let group = LARGEST_GROUP.min(1 << sizes.size.trailing_zeros());
            for stage in 0..group.ilog2() {
                for pair in 0..sizes.size / 2 {
                    let low = (pair >> stage << (stage + 1)) + (pair & ((1 << stage) - 1));
                    let (low, high) = (row(low), row(low + (1 << stage)));
                    let (a, b) = (load_row(s, low), load_row(s, high));
                    store_row(s, low, [a[0] + b[0], a[1] + b[1]]);
                    store_row(s, high, [a[0] - b[0], a[1] - b[1]]);
                }
            }
            let mut largest = [s.splat(SMALLEST); VECTORS];
            for channel in 0..sizes.size {
                let [left, right] = load_row(s, row(channel));
                update_max::<D::Simd>(&mut largest, [left.abs(), right.abs()]);
            }
            for half in 0..VECTORS {
                factor[half] = s.splat(127.0) / largest[half];
                scale[half] = largest[half] * s.splat(1.0 / (127.0 * (group as f32).sqrt()));
            }
        }
        for word in 0..sizes.depth {
            let mut words = [zero; VECTORS];
            for (half, packed) in words.iter_mut().enumerate() {
                let mut numbers = [zero; 4];
                for (place, number) in numbers.iter_mut().enumerate().take(D::PER_WORD) {
                    let source = row(word * D::PER_WORD + place).add(half * D::Simd::LANES);
                    *number = s.load(source) * factor[half];
                }
                *packed = d.pack(numbers);
                if D::OFFSET != 0 {
                    let [a, b, c, e] = numbers;
                    let negated = d.pack([zero - a, zero - b, zero - c, zero - e]);
                    excess[half] = d.dot(excess[half], constant_word(d, 0.0), negated);
                }
            }
            store_row(s, row(word), words);
        }
    }
    (scale, excess)
}
