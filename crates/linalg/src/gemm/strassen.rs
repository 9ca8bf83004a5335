//! One level of Strassen's method, for large linear layers: seven half-size products for eight.
//!
//! The halves are a picture's even and odd pixels, the two halves of the input channels, and two
//! neighbouring panels; none depends on how the work is shared out. Sums of quarters are formed
//! while a block is gathered and a panel widened, and a product goes to both of its results from
//! registers, so the method takes no pass over memory of its own.

use std::ops::Range;

use super::panel::{BLOCK_VALUES, PANEL_DEPTH, PIXELS_AHEAD, Panel, TASK_CHANNELS, finish};
use super::sweep::{Partial, Sweep, Target};
use crate::context::{Pieces, Work};
use crate::simd::{MAX_LANES, Simd, Vector, vectorized};
use crate::tile::SHORT_ROWS;
use crate::weights::for_encoding;
use crate::window::Window;
use crate::{Context, Result};

/// Below these the sums cost more than the saved product.
const FEWEST_PIXELS: usize = 256;
const FEWEST_INPUTS: usize = 320;
const FEWEST_OUTPUTS: usize = 512;

/// The most pixels in a task, which bounds its partial sums, and the fewest that pay for widening.
const TASK_PIXELS: [usize; 2] = [384, 96];

/// Pairs of panels over which a task spreads the cost of gathering, if the threads have enough.
const TASK_PAIRS: usize = 6;

/// The half of a matrix's rows, and the half of its columns.
type Quarter = [usize; 2];

/// A quarter, and perhaps another with a sign.
#[derive(Clone, Copy)]
struct Signed(Quarter, Option<(f32, Quarter)>);

struct Product {
    input: Signed,
    weights: Signed,
    results: Signed,
}

/// Ordered so that the first three touch each result for the first time, and each of the last four
/// finishes the result that it names first.
const PRODUCTS: [Product; 7] = {
    const fn product(input: Signed, weights: Signed, results: Signed) -> Product {
        Product { input, weights, results }
    }
    const fn only(quarter: Quarter) -> Signed {
        Signed(quarter, None)
    }
    const fn plus(first: Quarter, second: Quarter) -> Signed {
        Signed(first, Some((1.0, second)))
    }
    const fn minus(first: Quarter, second: Quarter) -> Signed {
        Signed(first, Some((-1.0, second)))
    }
    let (nw, ne, sw, se) = ([0, 0], [0, 1], [1, 0], [1, 1]);
    [
        product(plus(nw, se), plus(nw, se), plus(nw, se)),
        product(plus(sw, se), only(nw), minus(sw, se)),
        product(plus(nw, ne), only(se), minus(ne, nw)),
        product(only(nw), minus(ne, se), plus(ne, se)),
        product(only(se), minus(sw, nw), plus(sw, nw)),
        product(minus(ne, se), plus(sw, se), only(nw)),
        product(minus(sw, nw), plus(nw, ne), only(se)),
    ]
};
const OPENING_PRODUCTS: usize = 3;

pub(super) struct Strassen<'a> {
    window: &'a Window<'a>,
    pairs: &'a [[Panel<'a>; 2]],
    /// One picture's, so that no picture's rounding or NaN reaches another.
    pixels: Pieces,
    /// Half of the input channels.
    channels: Pieces,
}

impl<'a> Strassen<'a> {
    /// The method for a GEMM of one group, if it suits.
    pub(super) fn new<S: Simd>(
        window: &'a Window<'a>,
        panels: &'a [Panel<'a>],
        threads: usize,
    ) -> Option<Self> {
        let (inputs, pixels) = (window.input.channels, window.pixels_per_picture());
        let (pairs, odd) = panels.as_chunks();
        let large = pixels >= FEWEST_PIXELS
            && inputs >= FEWEST_INPUTS
            && 2 * S::LANES * panels.len() >= FEWEST_OUTPUTS;
        let halves = inputs.is_multiple_of(2 * MAX_LANES)
            && odd.is_empty()
            && pairs.iter().all(|[a, b]| std::ptr::eq(a.sink, b.sink));
        (window.is_pointwise() && large && halves).then(|| {
            let channels = Pieces::new(inputs / 2, PANEL_DEPTH, MAX_LANES);
            let [most, fewest] = TASK_PIXELS;
            let share = window.input.pixels() * pairs.len() / (TASK_PAIRS * 2 * threads);
            let most = share.clamp(fewest, most).min(2 * BLOCK_VALUES / channels.size);
            Self { window, pairs, pixels: Pieces::new(pixels, most, 2 * S::TILE_ROWS), channels }
        })
    }

    pub(super) fn run<S: Simd>(&self, s: S, context: &mut Context) -> Result<()> {
        let blocks = self.window.input.pictures * self.pixels.count();
        let least = (blocks * self.pairs.len() / (8 * context.team.size())).clamp(1, TASK_PAIRS);
        let most = TASK_CHANNELS / (4 * S::LANES);
        let work = Work::grid(blocks, self.pairs.len()).at_least(least).at_most(most);
        let rows = self.pixels.size / 2 + SHORT_ROWS;
        let scratch = (2 * S::LANES + 1 + rows) * self.channels.size + 2 * rows * TASK_CHANNELS;
        context.team.share(work, scratch, &|units, scratch| self.task(s, units, scratch))
    }

    fn task<S: Simd>(&self, s: S, units: Range<usize>, scratch: &mut [f32]) {
        let (block, first_pair) = (units.start / self.pairs.len(), units.start % self.pairs.len());
        let pairs = &self.pairs[first_pair..][..units.len()];
        let pixels_per_picture = self.window.pixels_per_picture();
        let (picture, within) =
            (block / self.pixels.count(), self.pixels.get(block % self.pixels.count()));
        let start = picture * pixels_per_picture + within.start;
        let (pixels, rows) = (start..start + within.len(), within.len().div_ceil(2));

        let (stride, width) = (self.channels.size, 2 * S::LANES);
        let (weights, scratch) = scratch.split_at_mut(width * stride);
        let (spare, scratch) = scratch.split_at_mut(stride);
        let (block, partial_sums) = scratch.split_at_mut((rows + SHORT_ROWS) * stride);
        block[rows * stride..].fill(0.0);
        let partial_sums = partial_sums.as_mut_ptr();
        for piece in 0..self.channels.count() {
            let channels = self.channels.get(piece);
            for (number, product) in PRODUCTS.iter().enumerate() {
                let spare = &mut spare[..channels.len()];
                vectorized!(
                    s,
                    self.gather(s, product.input, &pixels, channels.start, spare, block)
                );
                let opens = number < OPENING_PRODUCTS;
                let finishes = !opens && piece + 1 == self.channels.count();
                for (index, pair) in pairs.iter().enumerate() {
                    let strips = self.strips(product.weights, pair, channels.start);
                    vectorized!(s, widen(s, pair[0], strips, channels.len(), weights));
                    let (next, next_sign) = match (pairs.get(index + 1), PRODUCTS.get(number + 1)) {
                        (Some(pair), _) => self.strips(product.weights, pair, channels.start),
                        (_, Some(next)) => self.strips(next.weights, &pairs[0], channels.start),
                        _ => self.strips(PRODUCTS[0].weights, &pairs[0], channels.end),
                    };
                    let partial = |[half, panel]: Quarter, fresh| {
                        let offset = (4 * index + 2 * half + panel) * (rows + SHORT_ROWS) * width;
                        Partial { start: partial_sums.wrapping_add(offset), fresh }
                    };
                    let Signed([half, panel], other) = product.results;
                    let sweep = Sweep {
                        block: block.as_ptr(),
                        stride,
                        rows,
                        depth: channels.len(),
                        weights: weights.as_ptr(),
                        sums: partial([half, panel], piece == 0 && opens),
                        also: other
                            .map(|(sign, other)| (partial(other, piece + number == 0), sign)),
                        target: finishes.then(|| Target {
                            panel: pair[panel],
                            pixels: pixels.start + half..pixels.end,
                            step: 2,
                            pixels_per_picture,
                            outputs: pair[panel].outputs::<S>(0),
                        }),
                        next: (
                            &next[..if next_sign.is_some() { 4 } else { 2 }],
                            channels.len() * S::LANES * pair[0].sink.weights.encoding.bytes(),
                        ),
                    };
                    // SAFETY: `run` sized the scratch for these pointers, the block and the panel
                    // were just filled, and this task alone has these pixels and panels.
                    unsafe { sweep.run(s) };
                }
            }
        }
        // SAFETY: this task alone has these pixels and panels.
        unsafe { finish::<S>(pairs.as_flattened(), 0, pixels) };
    }

    fn first_channel(&self, half: usize, channel: usize) -> usize {
        half * self.window.input.channels / 2 + channel
    }

    /// Gives each pair of pixels a row of `block`, of as many channels as `spare` has.
    #[inline(always)]
    fn gather<S: Simd>(
        &self,
        s: S,
        Signed(first, second): Signed,
        pixels: &Range<usize>,
        channel: usize,
        spare: &mut [f32],
        block: &mut [f32],
    ) {
        let (input, picture) = (self.window.input, pixels.start / self.window.pixels_per_picture());
        for (even, row) in pixels.clone().step_by(2).zip(block.chunks_exact_mut(self.channels.size))
        {
            let row = &mut row[..spare.len()];
            let quarters =
                [Some((first, &mut *row)), second.map(|(_, other)| (other, &mut *spare))];
            for ([half, side], target) in quarters.into_iter().flatten() {
                let (pixel, channel) = (even + half, self.first_channel(side, channel));
                if pixel < pixels.end {
                    input.prefetch(pixel + 2 * PIXELS_AHEAD, channel..channel + target.len());
                    input.read(s, picture, pixel, channel, target);
                } else {
                    target.fill(0.0);
                }
            }
            if let Some((sign, _)) = second {
                row.iter_mut().zip(&*spare).for_each(|(value, other)| *value += sign * other);
            }
        }
    }

    /// The two strips of each quarter, and the second quarter's sign if there is one.
    #[inline(always)]
    fn strips(&self, quarters: Signed, pair: &[Panel<'_>; 2], channel: usize) -> Strips {
        let of = |[half, panel]: Quarter| pair[panel].strips(0, self.first_channel(half, channel));
        let Signed(first, second) = quarters;
        let ([a, b], [c, d]) = (of(first), of(second.map_or(first, |second| second.1)));
        ([a, b, c, d], second.map(|second| second.0))
    }
}

type Strips = ([*const u8; 4], Option<f32>);

/// Writes `depth` channels of a quarter, or of a sum of two, as `f32`.
#[inline(always)]
fn widen<S: Simd>(
    s: S,
    panel: Panel<'_>,
    (strips, sign): Strips,
    depth: usize,
    target: &mut [f32],
) {
    let target = target[..depth * 2 * S::LANES].as_mut_ptr();
    for_encoding!(panel.sink.weights.encoding, |encoding| {
        for channel in 0..depth {
            for half in 0..2 {
                // SAFETY: each strip has `depth` channels from its address on, and `target` was
                // just cut to as many pairs of vectors.
                unsafe {
                    let mut vector = encoding.load(s, strips[half], channel);
                    if let Some(sign) = sign {
                        let other = encoding.load(s, strips[2 + half], channel);
                        vector = other.mul_add(s.splat(sign), vector);
                    }
                    s.store(target.add((2 * channel + half) * S::LANES), vector);
                }
            }
        }
    });
}
