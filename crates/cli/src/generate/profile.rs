//! The tables of `--profile`.

use std::collections::BTreeMap;

use inkwash_diffusion::ops::Activity;
use inkwash_diffusion::{Report, Stage, Timing};

const STAGES: [Stage; 4] = [Stage::Encode, Stage::Prompt, Stage::Steps, Stage::Decode];
/// A table sums up the rest in one row; `--json` has them all.
const MOST_ROWS: usize = 30;

#[derive(Clone, Copy, Default)]
struct Sum {
    launches: u64,
    seconds: f64,
    flops: f64,
    bytes: f64,
}

impl Sum {
    fn of<'a>(timings: impl IntoIterator<Item = &'a &'a Timing>) -> Self {
        timings.into_iter().fold(Self::default(), |sum, timing| Self {
            launches: sum.launches + timing.launches,
            seconds: sum.seconds + timing.time.as_secs_f64(),
            flops: sum.flops + timing.cost.flops as f64,
            bytes: sum.bytes + timing.cost.bytes as f64,
        })
    }

    fn row(self, name: &str, whole: Self) -> String {
        let Self { launches, seconds, flops, bytes } = self;
        let per_second = |amount: f64| if seconds > 0.0 { amount / seconds } else { 0.0 };
        let (gflops, gbs) = (per_second(flops) / 1e9, per_second(bytes) / 1e9);
        let (ms, share) = (seconds * 1e3, 100.0 * seconds / whole.seconds.max(f64::MIN_POSITIVE));
        format!("{ms:>10.1} {share:>5.1}% {gflops:>8.1} {gbs:>6.1} {launches:>8}  {name}\n")
    }
}

/// For each stage that ran, its time by op and by layer, the slowest first.
pub(crate) fn tables(report: &Report) -> String {
    let (mut text, profile) = (String::new(), &report.profile);
    for stage in STAGES {
        let name = stage.name();
        let timings: Vec<&Timing> = profile.iter().filter(|timing| timing.stage == stage).collect();
        if !timings.is_empty() {
            text += &table(&format!("{name} by op"), &timings, |t| t.op.clone());
            text += &table(&format!("{name} by layer"), &timings, |t| {
                format!("{} ({})", t.layer, t.op)
            });
        }
    }
    if !profile.is_empty() {
        text.extend(activity(&report.step_activity));
    }
    text
}

/// Steps differ under a step cache, or where a ControlNet starts or ends.
fn activity(steps: &[Activity]) -> Option<String> {
    let range = |count: fn(&Activity) -> u64| {
        let (least, most) = (steps.iter().map(count).min()?, steps.iter().map(count).max()?);
        Some(if least == most { most.to_string() } else { format!("{least} to {most}") })
    };
    let (launches, waits) = (range(|step| step.launches)?, range(|step| step.waits)?);
    let noun = if waits == "1" { "wait" } else { "waits" };
    Some(format!("\neach step: {launches} launches and {waits} {noun} for the device\n"))
}

fn table(title: &str, timings: &[&Timing], key: fn(&Timing) -> String) -> String {
    let mut groups: BTreeMap<String, Vec<&Timing>> = BTreeMap::new();
    timings.iter().for_each(|timing| groups.entry(key(timing)).or_default().push(timing));
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by(|a, b| Sum::of(&b.1).seconds.total_cmp(&Sum::of(&a.1).seconds));
    let rest = groups.split_off(groups.len().min(MOST_ROWS));

    let whole = Sum::of(timings);
    let mut text = format!("\n        ms  share  GFLOP/s   GB/s launches  {title}\n");
    text.extend(groups.iter().map(|(name, group)| Sum::of(group).row(name, whole)));
    if !rest.is_empty() {
        let others = Sum::of(rest.iter().flat_map(|(_, group)| group));
        text += &others.row(&format!("{} others", rest.len()), whole);
    }
    text + &whole.row("total", whole)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_counts_of_steps_that_differ_are_ranges() {
        let [full, cached] = [Activity::new(386, 1), Activity::new(52, 2)];
        let line = |steps: &[Activity]| activity(steps).unwrap().trim().to_owned();
        assert_eq!(line(&[full; 2]), "each step: 386 launches and 1 wait for the device");
        let wanted = "each step: 52 to 386 launches and 1 to 2 waits for the device";
        assert_eq!(line(&[full, cached]), wanted);
        assert_eq!(activity(&[]), None);
    }
}
