//! Methods whose steps need no earlier one.

use super::step::{Move, Step};
use super::sum::{Sum, Term, clean, sample};

/// Where ComfyUI takes the second call of a step that starts from a flow's pure noise.
const NEARLY_PURE: f64 = 0.9999;

/// Euler's method, with as much fresh noise as eta says.
pub(super) fn euler(step: Step<'_>) -> Move {
    let down = step.overshoot([step.from, step.to]);
    Move::Direct(step.renoised(step.toward(down, sample(0), clean(0)), down))
}

/// CFG++ (Chung et al., 2024): the picture is the guided one, and the noise the negative prompt's.
pub(super) fn euler_cfg_plus_plus(step: Step<'_>) -> Move {
    let Step { from, to, .. } = step;
    let fresh = step.fresh_share([from, to].map(|level| step.ratio(level)));
    let noise = (sample(0) - step.signal(from) * Sum::from(Term::Negative)) / from;
    let kept = to * (1.0 - fresh * fresh).sqrt();
    Move::Direct(step.signal(to) * clean(0) + kept * noise + step.noise(to * fresh, to))
}

/// Trajectory consistency sampling (Zheng et al., 2024), which overshoots by a share of the timestep.
pub(super) fn tcd(step: Step<'_>) -> Move {
    let down = match step.levels.timesteps.get(step.index + 1) {
        Some(_) if step.levels.is_flow() => (1.0 - step.eta) * step.to,
        Some(next) if step.eta > 0.0 => {
            step.to.min(step.table.sigma(((1.0 - step.eta) as f32 * next).floor()).into())
        }
        _ => step.to,
    };
    Move::Direct(step.renoised(step.toward(down, sample(0), clean(0)), down))
}

/// Heun's method: the mean of the slopes at both ends.
pub(super) fn heun(step: Step<'_>) -> Move {
    let Step { from, to, .. } = step;
    let slopes = (sample(1) - clean(1)) / from + (sample(0) - clean(0)) / to;
    let onward = sample(1) + (to - from) / 2.0 * slopes;
    Move::Via { level: to, there: step.toward(to, sample(0), clean(0)), onward }
}

/// DPM-Solver-2 (Lu et al., 2022): the slope at the middle, on the logarithm of the level.
pub(super) fn dpm_2(step: Step<'_>) -> Move {
    let down = step.overshoot([step.from, step.to]);
    let level = (step.from * down).sqrt();
    let end = sample(1) + (down - step.from) / level * (sample(0) - clean(0));
    Move::Via {
        level,
        there: step.toward(level, sample(0), clean(0)),
        onward: step.renoised(end, down),
    }
}

/// DPM-Solver++(2S): toward the clean sample that is predicted at the middle.
pub(super) fn dpm_plus_plus_2s(step: Step<'_>) -> Move {
    let down = step.overshoot([step.from, step.to]);
    let level = if step.signal(step.from) == 0.0 { NEARLY_PURE } else { step.halfway(down) };
    let onward = step.renoised(step.toward(down, sample(1), clean(0)), down);
    Move::Via { level, there: step.toward(level, sample(0), clean(0)), onward }
}

/// The same for the SDE. Both parts are ancestral steps from the start, along one Brownian path.
pub(super) fn dpm_plus_plus_sde(step: Step<'_>) -> Move {
    let ancestral = |level: f64, start: Sum| {
        let [from, to] = [step.from, level].map(|level| step.ratio(level));
        let fresh = step.fresh_share([from, to]);
        let kept = to / from * (1.0 - fresh * fresh).sqrt();
        let below = kept / step.signal(step.from) * start + (1.0 - kept) * clean(0);
        step.signal(level) * below + step.noise(level * fresh, level)
    };
    let level = step.halfway(step.to);
    Move::Via { level, there: ancestral(level, sample(0)), onward: ancestral(step.to, sample(1)) }
}
