//! Transcendental functions on vectors. The coefficients are minimax fits; the element-wise
//! kernels' tests state their errors.

use std::f32::consts::{LN_2, LOG2_E};

use crate::simd::private::Bits;
use crate::simd::{Dot, ROUNDER, Simd, Vector, Words};

/// 2ˣ on [−½, ½], to 9e-8.
#[allow(clippy::approx_constant, reason = "the fit is near ln 2, and better than it")]
const EXP2: [f32; 6] = [1.0, 0.693_147, 0.240_222_42, 0.055_507_34, 0.009_671_52, 0.001_326_474_6];

/// Horner's rule; the constant term is first.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(s: S, x: S::F32, coefficients: [f32; N]) -> S::F32 {
    let mut sum = s.splat(coefficients[N - 1]);
    for degree in (0..N - 1).rev() {
        sum = sum.mul_add(x, s.splat(coefficients[degree]));
    }
    sum
}

#[inline(always)]
fn clamp<S: Simd>(s: S, x: S::F32, floor: f32, ceiling: f32) -> S::F32 {
    x.at_least(s.splat(floor)).at_most(s.splat(ceiling))
}

/// 2ˣ for x up to 127; exactly zero from −127 down.
#[inline(always)]
pub(crate) fn exp2<S: Simd>(s: S, x: S::F32) -> S::F32 {
    let x = x.at_least(s.splat(-127.0));
    let rounded = x + s.splat(ROUNDER);
    polynomial(s, x - (rounded - s.splat(ROUNDER)), EXP2) * rounded.low_bits_to_exponent()
}

/// `factor · 2ˣ` for x up to 0, about as exact as one of the numbers in a word of `D`.
#[inline(always)]
pub(crate) fn rough_exp2<D: Dot>(d: D, x: Words<D>, factor: f32) -> Words<D> {
    // Subnormal results are slow.
    let x = x.at_least(d.simd().splat(-100.0));
    let (s, fraction) = (d.simd(), d.fraction(x));
    // Both are exact at 0 and 1. Between, they are within 3e-3 and 2e-4.
    let power = if D::PER_WORD == 4 {
        polynomial(s, fraction, [factor, factor * 0.660_2, factor * 0.339_8])
    } else {
        polynomial(s, fraction, [factor, factor * 0.695_4, factor * 0.226_4, factor * 0.078_2])
    };
    d.times_power(power, x)
}

#[inline(always)]
pub(crate) fn exp<S: Simd>(s: S, x: S::F32) -> S::F32 {
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;
    const EXP: [f32; 6] =
        [1.0, 0.999_999_7, 0.499_991_45, 0.166_676_4, 0.041_898_422, 0.008_290_241];
    let (x, rounder) = (clamp(s, x, -104.0, 89.0), s.splat(ROUNDER));
    let rounded = x.mul_add(s.splat(LOG2_E), rounder);
    let whole = rounded - rounder;
    let rest = whole.mul_add(s.splat(-LN_2_LOW), whole.mul_add(s.splat(-LN_2_HIGH), x));
    // Two factors reach the subnormals and infinity, which one exponent field cannot.
    let half = whole.mul_add(s.splat(0.5), rounder);
    let other_half = rounded - (half - rounder);
    polynomial(s, rest, EXP) * half.low_bits_to_exponent() * other_half.low_bits_to_exponent()
}

/// 1 + e^(−slope · x), for a positive slope.
#[inline(always)]
fn sigmoid_denominator<S: Simd>(s: S, x: S::F32, slope: f32) -> S::F32 {
    if !S::FUSED {
        // The short range reduction below needs an exact product.
        return exp(s, x * s.splat(-slope)) + s.splat(1.0);
    }
    let x = clamp(s, x, -128.0 * LN_2 / slope, 126.0 * LN_2 / slope);
    let factor = s.splat(-slope * LOG2_E);
    let rounded = x.mul_add(factor, s.splat(ROUNDER));
    let rest = x.mul_add(factor, s.splat(ROUNDER) - rounded);
    polynomial(s, rest, EXP2).mul_add(rounded.low_bits_to_exponent(), s.splat(1.0))
}

#[inline(always)]
pub(crate) fn sigmoid<S: Simd>(s: S, x: S::F32) -> S::F32 {
    s.splat(1.0) / sigmoid_denominator(s, x, 1.0)
}

#[inline(always)]
pub(crate) fn silu<S: Simd>(s: S, x: S::F32) -> S::F32 {
    x / sigmoid_denominator(s, x, 1.0)
}

#[inline(always)]
pub(crate) fn gelu_quick<S: Simd>(s: S, x: S::F32) -> S::F32 {
    x / sigmoid_denominator(s, x, 1.702)
}

#[inline(always)]
pub(crate) fn gelu_tanh<S: Simd>(s: S, x: S::F32) -> S::F32 {
    const TWICE_ROOT_OF_2_OVER_PI: f32 = 1.595_769_2;
    let inner = x * (x * x).mul_add(s.splat(0.044_715), s.splat(1.0));
    x / sigmoid_denominator(s, inner, TWICE_ROOT_OF_2_OVER_PI)
}

/// x · Φ(x) = max(x, 0) − |x| · Φ(−|x|), where the tail's logarithm is nearly a polynomial.
#[inline(always)]
pub(crate) fn gelu_erf<S: Simd>(s: S, x: S::F32) -> S::F32 {
    const LOG2_TAIL: [f32; 9] = [
        -1.0,
        -1.151_107_2,
        -0.459_185_03,
        -0.052_582_22,
        0.007_207_493_3,
        -2.602_898_2e-4,
        -1.304_000_3e-4,
        2.676_393_5e-5,
        -1.716_713_4e-6,
    ];
    let size = x.abs().at_most(s.splat(12.0));
    x.at_least(s.splat(0.0)) - size * exp2(s, polynomial(s, size, LOG2_TAIL))
}

#[inline(always)]
pub(crate) fn tanh<S: Simd>(s: S, x: S::F32) -> S::F32 {
    const NUMERATOR: [f32; 5] = [1_293_256.0, 173_005.27, 4_515.126, 26.555_738, 0.017_126_275];
    // A leading 1 turns a multiplication into an addition, for which there are units to spare.
    const DENOMINATOR: [f32; 5] = [1_293_256.0, 604_090.44, 33_444.758, 423.982_76, 1.0];
    let x = clamp(s, x, -9.1, 9.1);
    let square = x * x;
    clamp(s, x * polynomial(s, square, NUMERATOR) / polynomial(s, square, DENOMINATOR), -1.0, 1.0)
}
