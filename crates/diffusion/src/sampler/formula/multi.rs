//! Methods that reuse the predictions of earlier steps. Each starts at the first order.

use super::step::{Move, Step};
use super::sum::{Sum, clean, sample};
use crate::sampler::pndm::WEIGHTS;

/// Adams and Bashforth's fixed weights, as if the strides were even.
pub(super) fn pndm(step: Step<'_>) -> Move {
    let weights = WEIGHTS[step.done.min(WEIGHTS.len() - 1)].iter().enumerate();
    let parts =
        weights.map(|(ago, &weight)| f64::from(weight) * (step.to - step.from) * step.slope(ago));
    Move::Direct(parts.fold(sample(0), |sum, part| sum + part))
}

/// Integrates the polynomial through the last `order` slopes. It is a polynomial in `axis(level)`:
/// the level itself for LMS, and for DEIS (Zhang and Chen, 2022) its logarithm or its time.
pub(super) fn extrapolated(step: Step<'_>, order: usize, axis: fn(f64) -> f64) -> Move {
    let nodes = Vec::from_iter((0..order.min(step.done + 1)).map(|ago| axis(step.level(ago))));
    let parts = nodes.iter().enumerate().map(|(ago, node)| {
        let others = || nodes.iter().filter(|other| *other != node);
        let basis = |level| others().map(|other| (axis(level) - other) / (node - other)).product();
        integral(basis, step.from, step.to) * step.slope(ago)
    });
    Move::Direct(parts.fold(sample(0), |sum, part| sum + part))
}

/// The time at which a linear schedule of betas reaches a level, if it spans Karras et al.'s.
pub(super) fn diffusion_time(level: f64) -> f64 {
    let exponent = |level: f64| (level * level).ln_1p();
    let (first_time, least, most) = (1e-3, exponent(0.002), exponent(80.0));
    let rise = 2.0 * (least / first_time - most) / (first_time - 1.0);
    let first_beta = most - rise / 2.0;
    ((first_beta * first_beta + 2.0 * rise * exponent(level)).sqrt() - first_beta) / rise
}

/// Simpson's rule, on panels that shrink with the level.
fn integral(f: impl Fn(f64) -> f64, from: f64, to: f64) -> f64 {
    const PANELS: u8 = 32;
    let edge = |i: u8| from * (to / from).powf(f64::from(i) / f64::from(PANELS));
    let panel = |(a, b): (f64, f64)| (b - a) * (f(a) + 4.0 * f(a.midpoint(b)) + f(b)) / 6.0;
    (0..PANELS).map(|i| panel((edge(i), edge(i + 1)))).sum()
}

/// DPM-Solver++(2M) on the logarithm of the level, as k-diffusion has it.
pub(super) fn dpm_plus_plus_2m(step: Step<'_>) -> Move {
    let mut target = clean(0);
    if step.done > 0 {
        let reach = (step.from / step.to).ln() / (step.level(1) / step.from).ln();
        target = target + reach / 2.0 * (clean(0) - clean(1));
    }
    Move::Direct(step.toward(step.to, sample(0), target))
}

/// The refined exponential solver (Zhang et al., 2023), of second order.
pub(super) fn res(step: Step<'_>) -> Move {
    let down = step.overshoot([step.from, step.to]);
    let mut end = step.toward(down, sample(0), clean(0));
    if step.done > 0 {
        let (stride, former) = ((step.from / down).ln(), step.level(1));
        let former_stride = (former / step.overshoot([former, step.from])).ln();
        end = end + (stride + (-stride).exp_m1()) / former_stride * (clean(0) - clean(1));
    }
    Move::Direct(step.renoised(end, down))
}

/// How multistep DPM-Solver++ weighs the change of its predictions.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Correction {
    Midpoint,
    Heun,
    ThirdOrder,
}

/// Multistep DPM-Solver++ for the SDE.
pub(super) fn dpm_plus_plus_sde(step: Step<'_>, correction: Correction) -> Move {
    let Step { from, to, eta, done, .. } = step;
    let log = |level| step.ratio(level).ln();
    let stride = log(from) - log(to);
    // The stride of an earlier step, as a share of this one's.
    let share = |ago: usize| (log(step.level(ago)) - log(step.level(ago - 1))) / stride;
    let change = |ago: usize| (clean(ago - 1) - clean(ago)) / share(ago);
    let decay = stride * (1.0 + eta);
    let removed = -(-decay).exp_m1();
    let of_change = 1.0 - removed / decay;
    let correction = match (done, correction) {
        (0, _) => Sum::default(),
        (_, Correction::Midpoint) => removed / 2.0 * change(1),
        (1, _) | (_, Correction::Heun) => of_change * change(1),
        (_, Correction::ThirdOrder) => {
            let bend = (change(1) - change(2)) / (share(1) + share(2));
            of_change * change(1) + (of_change * (share(1) - 1.0 / decay) + 0.5) * bend
        }
    };
    let kept = (-stride * eta).exp();
    let noise = step.noise(to * (1.0 - kept * kept).sqrt(), to);
    Move::Direct(
        to / from * kept * sample(0) + step.signal(to) * (removed * clean(0) + correction) + noise,
    )
}

/// ER-SDE-Solver-3 (Cui et al., 2023), with the paper's noise scale and its sums of 200 points.
pub(super) fn er_sde(step: Step<'_>) -> Move {
    const POINTS: u8 = 200;
    let scale = |ratio: f64| ratio * (ratio.powf(0.3).exp() + 10.0);
    let ratio = |ago: usize| step.ratio(step.level(ago));
    let (from, to) = (ratio(0), step.ratio(step.to));
    let (kept, width) = (scale(to) / scale(from), (from - to) / f64::from(POINTS));
    // What the clean sample's derivative of an order adds.
    let weight = |order: i32| {
        let points = (0..POINTS).map(|i| to + f64::from(i) * width);
        let sum: f64 = points.map(|at| (at - from).powi(order - 1) / scale(at)).sum();
        (to - from).powi(order) / f64::from(order) + sum * width * scale(to)
    };
    let change = |ago: usize| (clean(ago) - clean(ago + 1)) / (ratio(ago) - ratio(ago + 1));
    let mut end = kept / step.signal(step.from) * sample(0) + (1.0 - kept) * clean(0);
    if step.done > 0 {
        end = end + weight(1) * change(0);
    }
    if step.done > 1 {
        end = end + 2.0 * weight(2) / (from - ratio(2)) * (change(0) - change(1));
    }
    let deviation = (to * to - (from * kept).powi(2)).max(0.0).sqrt();
    Move::Direct(step.signal(step.to) * (end + step.noise(deviation, step.to)))
}
