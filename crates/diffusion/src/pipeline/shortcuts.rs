//! Settles the step cache of a pass, and tells what the setting `fast` has chosen.

use crate::family::Architecture;
use crate::sampler::Sampling;
use crate::{Precision, Request, Sampler};

/// Models are distilled for up to so many steps. Each one then changes too much to be left out.
const FEW_STEPS: usize = 8;

/// The threshold of the step cache. A note says why it is off, where it was asked for.
pub(super) fn step_cache(
    architecture: &Architecture,
    request: &Request,
    sampling: &mut Sampling,
) -> Option<f32> {
    let backbone = &architecture.backbone;
    let default = request.fast.then(|| backbone.default_step_cache());
    let threshold = request.step_cache.or(default).filter(|&threshold| threshold > 0.0)?;
    let (steps, sampler) = (sampling.steps, sampling.sampler);
    let is_distilled = architecture.defaults.steps.is_some_and(|own| own <= FEW_STEPS);
    let why = if matches!(sampler, Sampler::Lcm | Sampler::Tcd)
        || backbone.is_flow_map()
        || is_distilled && (steps <= FEW_STEPS || request.step_cache.is_none())
    {
        "for a few-step model, which needs all of every step".into()
    } else if request.step_cache.is_some() {
        return Some(threshold);
    } else if steps <= FEW_STEPS {
        // A UNet's config does not say whether it is distilled.
        format!("at {FEW_STEPS} steps or fewer, unless the setting `step-cache` is given")
    } else {
        return Some(threshold);
    };
    sampling.notes.push(format!("the step cache is off {why}"));
    None
}

pub(super) fn note_on_fast(precision: Precision, step_cache: Option<f32>) -> String {
    let cache = step_cache.map_or("no step cache".into(), |at| format!("a step cache of {at}"));
    format!("with the setting `fast` this runs in {precision}, with {cache}")
}
