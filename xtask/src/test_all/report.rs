//! The closing table.

use std::time::Duration;

use super::step::Checked;
use crate::error::Problem;

pub(super) enum Outcome {
    Ran(Checked),
    /// This kind of run does not hold the step, for this reason.
    LeftOut(&'static str),
}

pub(super) struct Row {
    pub(super) step: &'static str,
    pub(super) outcome: Outcome,
    /// Whether a skip is a failure.
    pub(super) required: bool,
    pub(super) took: Duration,
}

const RESULTS: [&str; 4] = ["passed", "FAILED", "skipped", "left out"];

impl Row {
    pub(super) fn failed(&self) -> bool {
        self.result() == "FAILED"
    }

    /// One of [`RESULTS`].
    pub(super) fn result(&self) -> &'static str {
        match self.outcome {
            Outcome::Ran(Ok(_)) => "passed",
            Outcome::Ran(Err(Problem::Missing(_))) if !self.required => "skipped",
            Outcome::Ran(Err(_)) => "FAILED",
            Outcome::LeftOut(_) => "left out",
        }
    }

    fn cells(&self) -> [String; 4] {
        let note = match &self.outcome {
            Outcome::Ran(Err(Problem::Missing(note))) if self.required => {
                format!("required, so it may not skip: {note}")
            }
            Outcome::Ran(Ok(note) | Err(Problem::Missing(note) | Problem::Failed(note))) => {
                note.clone()
            }
            Outcome::LeftOut(reason) => reason.to_string(),
        };
        [self.step.into(), self.result().into(), seconds(self.took), note]
    }
}

fn seconds(time: Duration) -> String {
    format!("{:.0} s", time.as_secs_f64())
}

pub(super) fn table(rows: &[Row]) -> String {
    let head = ["step", "result", "time", "note"].map(String::from);
    let width = rows.iter().map(|row| row.step.len()).fold(head[0].len(), usize::max);
    let line = |[step, result, time, note]: [String; 4]| {
        let start = format!("{step:width$}  {result:8}  {time:>6}  ");
        let note = note.replace('\n', &format!("\n{}", " ".repeat(start.len())));
        format!("{start}{note}").trim_end().to_owned()
    };
    [head].into_iter().chain(rows.iter().map(Row::cells)).map(line).collect::<Vec<_>>().join("\n")
}

pub(super) fn totals(rows: &[Row], took: Duration) -> String {
    let count = |result: &str| rows.iter().filter(|row| row.result() == result).count();
    let counts = RESULTS.map(|result| format!("{} {}", count(result), result.to_lowercase()));
    format!("Of the steps, {}, in {}.", counts.join(", "), seconds(took))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_skip_is_shown_and_fails_only_where_required() {
        let row = |step, outcome, required| Row { step, outcome, required, took: Duration::ZERO };
        let missing = |note: &str| Outcome::Ran(Err(Problem::Missing(note.into())));
        let rows = [
            row("docs", Outcome::Ran(Ok(String::new())), true),
            row("clippy", missing("absent"), false),
            row("tests", missing("a\nb"), true),
            row("layers", Outcome::Ran(Err(Problem::Failed("cycle".into()))), false),
            row("neon", Outcome::LeftOut("slow"), true),
        ];
        assert_eq!(rows.each_ref().map(Row::failed), [false, false, true, true, false]);
        let expected = [
            "step    result      time  note",
            "docs    passed       0 s",
            "clippy  skipped      0 s  absent",
            "tests   FAILED       0 s  required, so it may not skip: a",
            "                          b",
            "layers  FAILED       0 s  cycle",
            "neon    left out     0 s  slow",
        ];
        assert_eq!(table(&rows), expected.join("\n"));
        let expected = "Of the steps, 1 passed, 2 failed, 1 skipped, 1 left out, in 0 s.";
        assert_eq!(totals(&rows, Duration::ZERO), expected);
    }
}
