//! A kernel of your own in the element-wise frame: Mish, written once for every instruction set
//! and for both `f32` and `f16`.

use inkwash_linalg::elementwise::{Exp, Function, apply};
use inkwash_linalg::simd::{Isa, Simd, Vector};
use inkwash_linalg::{Result, f16};

/// `x · tanh(ln(1 + eˣ))`, which is `x · n / (n + 2)` with `n = eˣ · (eˣ + 2)`.
#[derive(Debug, Clone)]
struct Mish;

impl Function for Mish {
    #[inline(always)]
    fn of<S: Simd>(&self, simd: S, x: S::F32) -> S::F32 {
        // From 20 on the fraction rounds to 1, and further on `n` would overflow.
        let power = Exp.of(simd, x.at_most(simd.splat(20.0)));
        let n = power * (power + simd.splat(2.0));
        x * (n / (n + simd.splat(2.0)))
    }
}

fn main() -> Result<()> {
    let inputs = Vec::from_iter((-500..=500).map(|step| step as f32 / 10.0));
    for isa in Isa::available() {
        let (kernel, mut values) = (Mish.kernel(isa), inputs.clone());
        apply(&kernel, &mut values)?;
        let error = |(x, y): (&f32, &f32)| (x * x.exp().ln_1p().tanh() - y).abs();
        let worst = inputs.iter().zip(&values).map(error).max_by(f32::total_cmp).unwrap_or(0.0);
        assert!(worst < 1e-5);

        let mut halves = [f16::ONE];
        apply(&kernel, &mut halves)?;
        println!("{}: off by {worst:e} at most; in f16, mish(1) = {}", isa.name(), halves[0]);
    }
    Ok(())
}
