//! The one-dimensional transforms of F(4, 3) and F(6, 3).
//!
//! A filter is evaluated as a polynomial at 0, ±1, ±2, (±½,) and ∞. The interpolation's
//! denominators are kept apart in `SCALES`, because the GEMM can apply them at no cost.

use crate::simd::{Simd, Vector};

/// The most points of any transform. Shorter ones leave the rest of an array alone.
pub(super) const MAX_POINTS: usize = 8;

/// The position of −1 among the points. The transform of repeated pixels is zero there.
pub(super) const MINUS_ONE: usize = 2;

pub(super) type Line<S> = [<S as Simd>::F32; MAX_POINTS];

/// The finite points, in order; ∞ follows the last one in use.
pub(super) const FINITE_POINTS: [f32; 7] = [0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -0.5];

pub(super) trait Transform: Sync {
    /// Output pixels along a tile's side.
    const SIZE: usize;
    /// Input pixels along a tile's side, and points.
    const POINTS: usize = Self::SIZE + 2;
    const SCALES: [f64; MAX_POINTS];

    fn input<S: Simd>(s: S, pixels: Line<S>) -> Line<S>;

    fn output<S: Simd>(s: S, points: Line<S>) -> Line<S>;

    #[inline(always)]
    fn filter<S: Simd>(s: S, [g0, g1, g2]: [S::F32; 3]) -> Line<S> {
        let mut points = [g0; MAX_POINTS];
        [points[1], points[2]] = [g0 + g2 + g1, g0 + g2 - g1];
        [points[3], points[4]] = plus_minus(s, scaled_add(s, 4.0, g2, g0), 2.0, g1);
        [points[5], points[6]] = plus_minus(s, scaled_add(s, 0.25, g2, g0), 0.5, g1);
        points[Self::POINTS - 1] = g2;
        points
    }
}

/// `factor · x + addend`
#[inline(always)]
fn scaled_add<S: Simd>(s: S, factor: f32, x: S::F32, addend: S::F32) -> S::F32 {
    x.mul_add(s.splat(factor), addend)
}

/// `even ± factor · odd`
#[inline(always)]
fn plus_minus<S: Simd>(s: S, even: S::F32, factor: f32, odd: S::F32) -> [S::F32; 2] {
    [scaled_add(s, factor, odd, even), scaled_add(s, -factor, odd, even)]
}

pub(super) struct F4;

impl Transform for F4 {
    const SIZE: usize = 4;
    const SCALES: [f64; MAX_POINTS] =
        [0.25, -1.0 / 6.0, -1.0 / 6.0, 1.0 / 24.0, 1.0 / 24.0, 1.0, 0.0, 0.0];

    #[inline(always)]
    fn input<S: Simd>(s: S, d: Line<S>) -> Line<S> {
        let (even, odd) = (scaled_add(s, -4.0, d[2], d[4]), scaled_add(s, -4.0, d[1], d[3]));
        let [two, minus_two] = plus_minus(s, d[4] - d[2], 2.0, d[3] - d[1]);
        let zero = scaled_add(s, 4.0, d[0] - d[2], d[4] - d[2]);
        let infinity = scaled_add(s, -4.0, d[3] - d[1], d[5] - d[3]);
        [zero, even + odd, even - odd, two, minus_two, infinity, zero, zero]
    }

    #[inline(always)]
    fn output<S: Simd>(s: S, m: Line<S>) -> Line<S> {
        let (even_1, odd_1, even_2, odd_2) = (m[1] + m[2], m[1] - m[2], m[3] + m[4], m[3] - m[4]);
        let mut pixels = m;
        pixels[0] = m[0] + even_1 + even_2;
        pixels[1] = scaled_add(s, 2.0, odd_2, odd_1);
        pixels[2] = scaled_add(s, 4.0, even_2, even_1);
        pixels[3] = scaled_add(s, 8.0, odd_2, odd_1) + m[5];
        pixels
    }
}

pub(super) struct F6;

impl Transform for F6 {
    const SIZE: usize = 6;
    const SCALES: [f64; MAX_POINTS] =
        [1.0, -2.0 / 9.0, -2.0 / 9.0, 1.0 / 90.0, 1.0 / 90.0, 32.0 / 45.0, 32.0 / 45.0, 1.0];

    #[inline(always)]
    fn input<S: Simd>(s: S, d: Line<S>) -> Line<S> {
        let zero = scaled_add(s, 5.25, d[4] - d[2], d[0] - d[6]);
        let infinity = scaled_add(s, 5.25, d[3] - d[5], d[7] - d[1]);
        let (even_1, odd_1) =
            (scaled_add(s, -4.25, d[4], d[2] + d[6]), scaled_add(s, -4.25, d[3], d[1] + d[5]));
        // Written on differences of neighbours, which are exact where a picture is smooth.
        let (even_low, even_high) = (d[2] - d[4], d[6] - d[4]);
        let (odd_low, odd_high) = (d[1] - d[3], d[5] - d[3]);
        let [two, minus_two] = plus_minus(
            s,
            scaled_add(s, 0.25, even_low, even_high),
            2.0,
            scaled_add(s, 0.25, odd_low, odd_high),
        );
        let [half, minus_half] = plus_minus(
            s,
            scaled_add(s, 4.0, even_low, even_high),
            0.5,
            scaled_add(s, 4.0, odd_low, odd_high),
        );
        [zero, even_1 + odd_1, even_1 - odd_1, two, minus_two, half, minus_half, infinity]
    }

    #[inline(always)]
    fn output<S: Simd>(s: S, m: Line<S>) -> Line<S> {
        let even = [m[1] + m[2], m[3] + m[4], m[5] + m[6]];
        let odd = [m[1] - m[2], m[3] - m[4], m[5] - m[6]];
        let mut pixels = m;
        pixels[0] = m[0] + even[0] + even[1] + even[2];
        for (power, pixel) in pixels.iter_mut().enumerate().take(6).skip(1) {
            let ([one, two, half], factor) =
                (if power % 2 == 0 { even } else { odd }, (1 << power) as f32);
            *pixel = scaled_add(s, 1.0 / factor, half, scaled_add(s, factor, two, one));
        }
        pixels[5] = pixels[5] + m[7];
        pixels
    }
}
