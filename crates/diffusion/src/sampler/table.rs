//! All the noise levels that a model knows, from which a schedule chooses.

use super::levels::Levels;
use super::mix::Target;
use super::sigmas::timestep_of;

#[derive(Clone)]
pub(super) enum Table {
    Discrete {
        /// One for each training timestep, rising.
        sigmas: Vec<f32>,
        /// Whether the model is told the nearest whole timestep.
        rounds: bool,
        is_sdxl: bool,
    },
    /// `len` even shares of noise up to 1, each moved by the shift.
    Flow {
        len: usize,
        shift: f64,
        /// The timestep of pure noise.
        scale: f32,
    },
}

impl Table {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Discrete { sigmas, .. } => sigmas.len(),
            Self::Flow { len, .. } => *len,
        }
    }

    /// The least and the most.
    pub(super) fn range(&self) -> [f32; 2] {
        [0, self.len() - 1].map(|place| self.sigma(place as f32))
    }

    /// The level at a `place` from 0. Between a UNet's it is interpolated on the logarithm.
    pub(super) fn sigma(&self, place: f32) -> f32 {
        let place = place.clamp(0.0, (self.len() - 1) as f32);
        match self {
            Self::Discrete { sigmas, .. } if place.fract() == 0.0 => sigmas[place as usize],
            Self::Discrete { sigmas, .. } => {
                let [low, high] = [0, 1].map(|up| sigmas[place as usize + up].ln());
                ((1.0 - place.fract()) * low + place.fract() * high).exp()
            }
            Self::Flow { len, shift, .. } => {
                let even = (f64::from(place) + 1.0) / *len as f64;
                (shift * even / (1.0 - even + shift * even)) as f32
            }
        }
    }

    /// What the model is told at a level.
    pub(super) fn timestep(&self, sigma: f32) -> f32 {
        match self {
            Self::Discrete { sigmas, rounds, .. } => {
                let timestep = timestep_of(sigmas, sigma.into()) as f32;
                if *rounds { timestep.round() } else { timestep }
            }
            Self::Flow { scale, .. } => sigma * scale,
        }
    }

    /// The last of `sigmas` is where sampling ends.
    pub(super) fn levels(
        &self,
        sigmas: Vec<f32>,
        target: Target,
        starts_with_signal: bool,
    ) -> Levels {
        let starts = &sigmas[..sigmas.len() - 1];
        let timesteps = starts.iter().map(|&sigma| self.timestep(sigma)).collect();
        Levels { timesteps, sigmas, target, starts_with_signal }
    }
}
