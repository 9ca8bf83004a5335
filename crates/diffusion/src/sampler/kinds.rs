//! What sets the samplers apart, besides their steps.

use crate::Sampler::{self, *};
use crate::request::choice::plain;

impl Sampler {
    /// How much fresh noise a step adds by default, if the setting `eta` can change that.
    pub(crate) fn default_eta(self) -> Option<f32> {
        match self {
            EulerAncestral | Dpm2Ancestral | DpmPlusPlus2SAncestral => Some(1.0),
            DpmPlusPlusSde | DpmPlusPlus2MSde | DpmPlusPlus2MSdeHeun | DpmPlusPlus3MSde => {
                Some(1.0)
            }
            Tcd => Some(0.3),
            Ddim | ResMultistep | EulerCfgPlusPlus => Some(0.0),
            Ddpm | Pndm | Euler | Heun | DpmPlusPlus2M | UniPc | Lcm | Dpm2 | Lms | Deis
            | ErSde => None,
        }
    }

    /// Whether its steps draw noise, with this `eta` or else its own.
    pub(crate) fn adds_noise(self, eta: Option<f32>) -> bool {
        match self.default_eta() {
            Some(own) => eta.unwrap_or(own) > 0.0,
            None => matches!(self, Ddpm | Lcm | ErSde),
        }
    }

    /// The one most like another tool's sampler or scheduler class, which we lack.
    pub(crate) fn nearest(name: &str) -> Self {
        // The first that fits counts. CFG++ leads, since its guidance has another scale.
        const HINTS: [(&str, Sampler); 20] = [
            ("cfgpp", EulerCfgPlusPlus),
            ("lcm", Lcm),
            ("consistency", Lcm),
            ("unipc", UniPc),
            ("resmultistep", ResMultistep),
            ("3msde", DpmPlusPlus3MSde),
            ("2msde", DpmPlusPlus2MSde),
            ("sde", DpmPlusPlusSde),
            ("seeds", DpmPlusPlusSde),
            ("sasolver", DpmPlusPlus2MSde),
            ("ancestral", EulerAncestral),
            ("eulera", EulerAncestral),
            ("heun", Heun),
            ("restart", Heun),
            ("pndm", Pndm),
            ("lms", Lms),
            ("deis", Deis),
            ("ddim", Ddim),
            ("ddpm", Ddim),
            ("dpm", DpmPlusPlus2M),
        ];
        let name = plain(name);
        HINTS.into_iter().find(|(hint, _)| name.contains(hint)).map_or(Euler, |(_, near)| near)
    }
}
