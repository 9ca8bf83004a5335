//! Notes on choices that do not act as they usually do.

use super::flow::Flow;
use super::solver::Solver;
use super::wanted::{Choices, Wanted};
use crate::{Result, Sampler, Schedule};

/// `schedule` is the one that the `solver` has.
pub(super) fn on_levels(
    schedule: Option<Schedule>,
    flow: Option<&Flow>,
    solver: &dyn Solver,
    choices: Choices<'_>,
    wanted: &Wanted<'_>,
) -> Result<Vec<String>> {
    let Wanted { sampler, steps, .. } = *wanted;
    let other_steps = choices.steps.filter(|&asked| asked != steps);
    if choices.sigmas.is_some() {
        let given = [
            other_steps.map(|_| "steps"),
            choices.schedule.map(|_| "schedule"),
            choices.shift.map(|_| "shift"),
        ];
        let note = |name| format!("the setting `{name}` has no effect beside the setting `sigmas`");
        return Ok(given.into_iter().flatten().map(note).collect());
    }
    let mut notes = Vec::new();
    if flow.is_some_and(|flow| flow.sigmas.is_some()) {
        let effects = [
            other_steps.map(|asked| format!("so it runs {steps} steps and not {asked}")),
            choices.shift.map(|_| "which the shift moves".into()),
            wanted.schedule.map(|schedule| format!("which {schedule} moves")),
        ];
        let note = |effect| format!("the model was distilled for {steps} noise levels, {effect}");
        notes.extend(effects.into_iter().flatten().map(note));
    }
    if let Some(flow) = flow.filter(|_| choices.shift.is_some())
        && !flow.heeds_shift(wanted)?
    {
        let why = "the first and the last noise level are fixed, and here they decide all of them";
        notes.push(format!("the shift has no effect: {why}"));
    }
    if let Some(asked) = choices.schedule.filter(|&asked| Some(asked) != schedule) {
        notes.push(match schedule {
            Some(own) => format!("the model's config turns on {own}, which {asked} does not undo"),
            None => format!("{sampler} has its own schedule, so {asked} is unused"),
        });
    }
    let distinct = solver.timesteps().len().div_ceil(solver.calls_per_step());
    if schedule == Some(Schedule::Beta) && distinct < steps {
        notes.push(format!("beta repeats some levels, so only {distinct} of {steps} steps remain"));
    }
    Ok(notes)
}

pub(super) fn on_noise(sampler: Sampler, heeds_ensd: bool, choices: Choices<'_>) -> Vec<String> {
    let unused = [
        choices.eta.filter(|_| sampler.default_eta().is_none()).map(|_| "eta"),
        choices.ensd.filter(|&delta| delta > 0 && !heeds_ensd).map(|_| "ensd"),
    ];
    let note = |name| format!("the setting `{name}` has no effect with {sampler}");
    unused.into_iter().flatten().map(note).collect()
}
