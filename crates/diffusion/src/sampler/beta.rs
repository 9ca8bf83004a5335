//! The beta distribution that crowds steps at both ends of a schedule (Lee et al., 2024).

/// Both of its parameters.
const SHAPE: f64 = 0.6;
/// Each halves the error, so these exhaust an f64.
const ROUNDS: u8 = 53;

/// The value below which this `share` of the distribution lies.
pub(super) fn quantile(share: f64) -> f64 {
    // Exactly, since it decides how the middle timestep rounds.
    if share == 0.5 {
        return share;
    }
    if share > 0.5 {
        return 1.0 - quantile(1.0 - share);
    }
    let wanted = 2.0 * share * integral(0.5);
    let (mut low, mut width) = (0.0, 0.5);
    for _ in 0..ROUNDS {
        width /= 2.0;
        if integral(low + width) <= wanted {
            low += width;
        }
    }
    low
}

/// The incomplete beta function as a power series, for `x` up to a half.
fn integral(x: f64) -> f64 {
    let (mut sum, mut term) = (0.0, x.powf(SHAPE));
    for n in (0..ROUNDS).map(f64::from) {
        sum += term / (SHAPE + n);
        term *= x * (n + 1.0 - SHAPE) / (n + 1.0);
    }
    sum
}
