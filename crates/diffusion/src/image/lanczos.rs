//! Scaling with a Lanczos filter, one axis after the other, as Pillow does. Sizes are `[width, height]`.

use std::ops::Range;

use super::InputPicture;
use super::rect::Rect;

/// The number type in which a picture is scaled.
pub(super) trait Level: Copy {
    type Weight: Copy;

    fn weight(exact: f64) -> Self::Weight;

    /// The weighted sum of pixels, kept within the range of levels.
    fn mix<const N: usize>(pixels: impl Iterator<Item = (Self::Weight, [Self; N])>) -> [Self; N];

    /// The order of the axes shows in the result, since levels are rounded and clamped in between.
    fn goes_down_first(_own: [usize; 2], _scaled: [usize; 2]) -> bool {
        false
    }
}

impl Level for f32 {
    type Weight = f32;

    fn weight(exact: f64) -> f32 {
        exact as f32
    }

    fn mix<const N: usize>(pixels: impl Iterator<Item = (f32, [f32; N])>) -> [f32; N] {
        let mut sums = [0.0; N];
        for (weight, pixel) in pixels {
            sums.iter_mut().zip(pixel).for_each(|(sum, level)| *sum += weight * level);
        }
        sums.map(|level| level.clamp(0.0, 1.0))
    }
}

/// Of the fixed-point weights that Pillow has for 8-bit pictures.
const FRACTION_BITS: u32 = 22;

impl Level for u8 {
    type Weight = i64;

    fn weight(exact: f64) -> i64 {
        (exact * f64::from(1 << FRACTION_BITS)).round() as i64
    }

    fn mix<const N: usize>(pixels: impl Iterator<Item = (i64, [u8; N])>) -> [u8; N] {
        let mut sums = [1 << (FRACTION_BITS - 1); N];
        for (weight, pixel) in pixels {
            sums.iter_mut().zip(pixel).for_each(|(sum, level)| *sum += weight * i64::from(level));
        }
        sums.map(|sum: i64| (sum >> FRACTION_BITS).clamp(0, 255) as u8)
    }

    /// Pillow 13 does where the picture loses more than twice as many rows as columns.
    fn goes_down_first(own: [usize; 2], scaled: [usize; 2]) -> bool {
        let [columns, rows] = [0, 1].map(|axis| own[axis] as i64 - scaled[axis] as i64);
        rows > (2 * columns).max(0)
    }
}

/// The middle `kept` of `picture` when it is `scaled`. `read` picks the levels from red, green,
/// blue and alpha.
pub(super) fn scale<L: Level, const N: usize>(
    picture: &InputPicture,
    [scaled, kept]: [[usize; 2]; 2],
    read: impl Fn([f32; 4]) -> [L; N],
) -> Vec<[L; N]> {
    let start = [0, 1].map(|axis| (scaled[axis] - kept[axis]) / 2);
    scale_part(picture, scaled, Rect::of_size(kept).moved(start), read)
}

/// As [`scale`], for any `part` of the scaled picture. No other pixels are read than those it needs.
pub(super) fn scale_part<L: Level, const N: usize>(
    picture: &InputPicture,
    scaled: [usize; 2],
    part: Rect,
    read: impl Fn([f32; 4]) -> [L; N],
) -> Vec<[L; N]> {
    let own = picture.size();
    let [columns, rows] = [0, 1].map(|i| taps::<L>(own[i], scaled[i], part.start[i]..part.end[i]));
    let (Some(left), Some(right)) = (columns.first(), columns.last()) else { return Vec::new() };
    let (left, right) = (left.first, right.end());
    let across =
        |row: Vec<[L; N]>| Vec::from_iter(columns.iter().map(|taps| taps.apply(|x| row[x - left])));
    let is_down_first = L::goes_down_first(own, scaled);
    // The source rows from `top` on, which the next scaled row reads.
    let (mut window, mut top) = (Vec::<Vec<[L; N]>>::new(), 0);
    let mut pixels = Vec::with_capacity(columns.len() * rows.len());
    for taps in &rows {
        window.drain(..window.len().min(taps.first - top));
        top = taps.first;
        for y in top + window.len()..taps.end() {
            let row = picture.span(y * own[0] + left..y * own[0] + right);
            let row = row.into_iter().map(&read).collect();
            window.push(if is_down_first { row } else { across(row) });
        }
        let row = (0..window[0].len()).map(|x| taps.apply(|y| window[y - top][x])).collect();
        pixels.extend(if is_down_first { across(row) } else { row });
    }
    pixels
}

/// The source pixels that make one scaled pixel, along one axis.
struct Taps<L: Level> {
    first: usize,
    weights: Vec<L::Weight>,
}

impl<L: Level> Taps<L> {
    fn end(&self) -> usize {
        self.first + self.weights.len()
    }

    fn apply<const N: usize>(&self, source: impl Fn(usize) -> [L; N]) -> [L; N] {
        L::mix(self.weights.iter().copied().zip((self.first..).map(source)))
    }
}

/// For the `kept` pixels of a side that is scaled from `own` to `scaled`.
fn taps<L: Level>(own: usize, scaled: usize, kept: Range<usize>) -> Vec<Taps<L>> {
    const LOBES: f64 = 3.0;
    let sinc = |x: f64| match x * std::f64::consts::PI {
        0.0 => 1.0,
        angle => angle.sin() / angle,
    };
    let stride = own as f64 / scaled as f64;
    let stretch = stride.max(1.0);
    let at = |i: usize| {
        if own == scaled {
            return Taps { first: i, weights: vec![L::weight(1.0)] };
        }
        let centre = (i as f64 + 0.5) * stride;
        let [first, end] = [-LOBES, LOBES].map(|reach| (centre + reach * stretch + 0.5) as usize);
        let offsets = (first..end.min(own)).map(|j| (j as f64 + 0.5 - centre) / stretch);
        let weights: Vec<f64> = offsets.map(|x| sinc(x) * sinc(x / LOBES)).collect();
        let total: f64 = weights.iter().sum();
        Taps { first, weights: weights.iter().map(|weight| L::weight(weight / total)).collect() }
    };
    kept.map(at).collect()
}
