//! Schedules as ComfyUI and the web UI define them, on any model's table.
//!
//! They are computed in f32, as those tools do: a Brownian path is so rough that a level's last
//! bits show in its noise.

use super::alphas::torch_linspace;
use super::beta;
use super::setup::too_many_steps;
use super::spacing::{Spacing, linspace};
use super::table::Table;
use super::wanted::Wanted;
use crate::{Convention, Result, Schedule};

/// Align Your Steps' levels for ten steps, for Stable Diffusion 1.5 and then for SDXL.
const ALIGNED: [[f64; 11]; 2] = [
    [
        14.6146412, 6.4745761, 3.8636746, 2.6946152, 1.8841921, 1.3943805, 0.9642584, 0.6523686,
        0.3977456, 0.1515233, 0.0291672,
    ],
    [
        14.6146412, 6.3184485, 3.768179, 2.1811481, 1.3405245, 0.8620721, 0.5550693, 0.3798541,
        0.2332364, 0.1114188, 0.0291672,
    ],
];
/// The same as the paper prints them, which the web UI has.
const ALIGNED_IN_PRINT: [[f64; 11]; 2] = [
    [14.615, 6.475, 3.861, 2.697, 1.886, 1.396, 0.963, 0.652, 0.399, 0.152, 0.029],
    [14.615, 6.315, 3.771, 2.181, 1.342, 0.862, 0.555, 0.380, 0.234, 0.113, 0.029],
];
/// The timesteps of the first list. A flow model takes these, since it has no levels of the paper's.
const ALIGNED_TIMESTEPS: [f64; 11] =
    [999.0, 850.0, 736.0, 645.0, 545.0, 455.0, 343.0, 233.0, 124.0, 24.0, 0.0];

/// The level before each step, and then the one where sampling ends.
pub(super) fn sigmas(table: &Table, schedule: Schedule, wanted: &Wanted<'_>) -> Result<Vec<f32>> {
    if wanted.steps > table.len() {
        return Err(too_many_steps());
    }
    let steps = wanted.steps + usize::from(wanted.drops_last_level());
    let [least, most] = table.range().map(f64::from);
    let mut sigmas = match (schedule, wanted.rules) {
        // The web UI's alone ends above 0.
        (Schedule::KlOptimal, Convention::WebUi) => kl_optimal(least, most, steps + 1),
        _ => [starts(table, schedule, wanted.rules, steps), vec![0.0]].concat(),
    };
    sigmas[0] = sigmas[0].min(if matches!(table, Table::Flow { .. }) { 1.0 } else { f32::MAX });
    if wanted.drops_last_level() && sigmas.len() > 2 {
        sigmas.remove(sigmas.len() - 2);
    }
    Ok(sigmas)
}

fn starts(table: &Table, schedule: Schedule, rules: Convention, steps: usize) -> Vec<f32> {
    let (len, [least, most]) = (table.len(), table.range().map(f64::from));
    let top = (len - 1) as f64;
    // ComfyUI takes a flow's least level for a place, and so shifts it twice.
    let bottom = if matches!(table, Table::Flow { .. }) { least * len as f64 - 1.0 } else { 0.0 };
    let places: Vec<f64> = match (schedule, rules) {
        (Schedule::Karras, _) => return karras(least, most, steps),
        (Schedule::Exponential, _) => {
            return torch_linspace(most.ln(), least.ln(), steps).map(f32::exp).collect();
        }
        (Schedule::KlOptimal, _) => return kl_optimal(least, most, steps),
        (Schedule::Beta, Convention::WebUi) => {
            let level = |share| (most - beta::quantile(share) * (most - least)) as f32;
            return linspace(1.0, steps).map(level).collect();
        }
        (Schedule::AlignYourSteps, _) => return aligned(table, rules, steps),
        (Schedule::Beta, _) => {
            let place = |i| (beta::quantile(1.0 - i as f64 / steps as f64) * top).round_ties_even();
            let mut places = Vec::from_iter((0..steps).map(place));
            places.dedup();
            places
        }
        (Schedule::Simple, _) => {
            (0..steps).map(|i| top - (i as f64 * (len as f64 / steps as f64)).floor()).collect()
        }
        (Schedule::Normal, _) => torch_linspace(top, bottom, steps).map(f64::from).collect(),
        (Schedule::SgmUniform, _) => {
            torch_linspace(top, bottom, steps + 1).take(steps).map(f64::from).collect()
        }
        (Schedule::Linspace, _) => torch_linspace(top, 0.0, steps).map(f64::from).collect(),
        (Schedule::Trailing, _) => {
            Spacing::Trailing.timesteps(len, steps).into_iter().take(steps).collect()
        }
        (Schedule::Leading, Convention::Diffusers) => {
            Spacing::Leading { offset: 0 }.timesteps(len, steps)
        }
        // Their strides go on to the top, which can take more steps than were asked for.
        (Schedule::Leading, _) => {
            (1..len).step_by((len / steps).max(1)).rev().map(|place| place as f64).collect()
        }
    };
    places.into_iter().map(|place| table.sigma(place as f32)).collect()
}

fn karras(least: f64, most: f64, steps: usize) -> Vec<f32> {
    const RHO: i32 = 7;
    let [first, last] = [most, least].map(|sigma| sigma.powf(1.0 / f64::from(RHO)));
    let root = |share: f32| first as f32 + share * (last - first) as f32;
    torch_linspace(0.0, 1.0, steps).map(|share| f64::from(root(share)).powi(RHO) as f32).collect()
}

fn kl_optimal(least: f64, most: f64, count: usize) -> Vec<f32> {
    let angle = |share: f32| share * least.atan() as f32 + (1.0 - share) * most.atan() as f32;
    (0..count).map(|i| angle(i as f32 / (count - 1).max(1) as f32).tan()).collect()
}

fn aligned(table: &Table, rules: Convention, steps: usize) -> Vec<f32> {
    // ComfyUI takes the last level for the end, where the web UI steps on from it.
    let is_web_ui = rules == Convention::WebUi;
    let places = linspace(10.0, steps + usize::from(!is_web_ui)).take(steps);
    let along = |values: [f64; 11], place: f64| {
        let below = (place as usize).min(9);
        values[below] + (values[below + 1] - values[below]) * (place - below as f64)
    };
    let level = |place| match *table {
        Table::Discrete { is_sdxl, .. } => {
            let levels = if is_web_ui { ALIGNED_IN_PRINT } else { ALIGNED };
            along(levels[usize::from(is_sdxl)].map(f64::ln), place).exp() as f32
        }
        Table::Flow { len, .. } => table
            .sigma(((along(ALIGNED_TIMESTEPS, place) + 1.0) / 1000.0 * len as f64 - 1.0) as f32),
    };
    places.map(level).collect()
}
