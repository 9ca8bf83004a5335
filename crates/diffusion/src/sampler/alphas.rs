//! The noise levels that a model was trained on.

use crate::model::config::Config;
use crate::{Result, Sampler};

const ZERO_SNR: &str = "rescale_betas_zero_snr";
/// Models have 1,000, or at most 4,000.
const MOST_TIMESTEPS: usize = 100_000;

/// For each training timestep, the share of a sample's variance that is signal (ᾱ).
#[derive(Clone)]
pub(crate) struct AlphasCumprod(Vec<f32>);

#[derive(Clone, Copy)]
enum Curve {
    Linear,
    ScaledLinear,
    Cosine,
}

impl AlphasCumprod {
    /// `looks_up` is true of a solver that reads alphas by their timestep, and not sigmas.
    pub(crate) fn new(config: &Config, sampler: Sampler, looks_up: bool) -> Result<Self> {
        let len = config.count("num_train_timesteps", 1000, MOST_TIMESTEPS)?;
        let (key, betas) = match config.optional::<Vec<f32>>("trained_betas")? {
            Some(betas) => ("trained_betas", betas),
            None => ("beta_end", betas(config, sampler, len)?),
        };
        if len < 2 || betas.len() != len {
            return Err(config.invalid("num_train_timesteps", "the number of betas, 2 or more"));
        }
        if !betas.iter().all(|&beta| beta > 0.0 && beta < 1.0) {
            return Err(config.invalid(key, "betas between 0 and 1"));
        }
        let alphas = Self::from_betas(&betas);
        if !alphas.0[len - 1].is_normal() {
            return Err(config.invalid(key, "smaller or fewer betas, which leave some signal"));
        }
        match (config.get(ZERO_SNR, false)?, sampler) {
            (false, _) => Ok(alphas),
            (true, Sampler::Pndm) if looks_up => {
                Err(config.unsupported(ZERO_SNR, "choose a sampler other than pndm"))
            }
            (true, _) if looks_up => Ok(alphas.with_zero_terminal_snr()),
            (true, _) => {
                let mut alphas = alphas.with_zero_terminal_snr();
                // These work on sigma, which would be infinite.
                alphas.0[len - 1] = 2f32.powi(-24);
                Ok(alphas)
            }
        }
    }

    fn from_betas(betas: &[f32]) -> Self {
        let running_product = |product: &mut f64, beta: &f32| {
            *product *= f64::from(1.0 - beta);
            Some(*product as f32)
        };
        Self(betas.iter().scan(1.0, running_product).collect())
    }

    /// Zero terminal SNR (Lin et al., 2023): the signal is stretched to end at 0. diffusers goes
    /// back through the betas, and the rounding of that is kept.
    fn with_zero_terminal_snr(self) -> Self {
        let (first, last) = (self.0[0].sqrt(), self.0[self.len() - 1].sqrt());
        let stretched = |alpha: &f32| ((alpha.sqrt() - last) * (first / (first - last))).powi(2);
        let padded: Vec<f32> = [1.0].into_iter().chain(self.0.iter().map(stretched)).collect();
        Self::from_betas(&padded.windows(2).map(|pair| 1.0 - pair[1] / pair[0]).collect::<Vec<_>>())
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn alpha(&self, timestep: usize) -> f32 {
        self.0[timestep.min(self.len() - 1)]
    }

    /// The ratio of noise to signal at each training timestep, rising.
    pub(super) fn sigmas(&self) -> Vec<f32> {
        self.0.iter().map(|alpha| ((1.0 - alpha) / alpha).sqrt()).collect()
    }
}

fn betas(config: &Config, sampler: Sampler, len: usize) -> Result<Vec<f32>> {
    let mut curves = [
        ("linear", Curve::Linear),
        ("scaled_linear", Curve::ScaledLinear),
        ("squaredcos_cap_v2", Curve::Cosine),
    ];
    let mut ends: (f64, f64) = (0.0001, 0.02);
    // The defaults are DDPM's, but for these classes' ends and the first two's curve.
    use Sampler::{Dpm2, Dpm2Ancestral, DpmPlusPlusSde, Heun, Lcm, Tcd};
    if matches!(sampler, Lcm | Tcd | Heun | Dpm2 | Dpm2Ancestral | DpmPlusPlusSde) {
        ends = (0.00085, 0.012);
    }
    if matches!(sampler, Lcm | Tcd) {
        curves.swap(0, 1);
    }
    let (start, end) = (config.get("beta_start", ends.0)?, config.get("beta_end", ends.1)?);
    Ok(match config.one_of("beta_schedule", &curves)? {
        Curve::Linear => torch_linspace(start, end, len).collect(),
        Curve::ScaledLinear => {
            torch_linspace(start.sqrt(), end.sqrt(), len).map(|b| b * b).collect()
        }
        Curve::Cosine => {
            let quarter_turn = std::f64::consts::FRAC_PI_2;
            let alpha = |i| ((i as f64 / len as f64 + 0.008) / 1.008 * quarter_turn).cos().powi(2);
            (0..len).map(|i| (1.0 - alpha(i + 1) / alpha(i)).min(0.999) as f32).collect()
        }
    })
}

/// PyTorch counts each half from its own end.
pub(super) fn torch_linspace(start: f64, end: f64, len: usize) -> impl Iterator<Item = f32> {
    let (start, end) = (start as f32, end as f32);
    let step = (end - start) / (len - 1).max(1) as f32;
    (0..len).map(move |i| match i < len / 2 || len == 1 {
        true => step.mul_add(i as f32, start),
        false => (-step).mul_add((len - 1 - i) as f32, end),
    })
}
