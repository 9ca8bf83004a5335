//! Progress bars on standard error.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use inkwash_diffusion::Stage;
use inkwash_diffusion::weights::Download;

use crate::signals::Interrupt;
use crate::terminal::{BARS, inform};

/// A bar that shows only on a terminal, and leaves no trace. It shows no text but our own.
fn bar(template: &str, length: u64) -> ProgressBar {
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::with_draw_target(Some(length), ProgressDrawTarget::hidden());
    BARS.add(bar.with_style(style).with_finish(ProgressFinish::AndClear))
}

/// A callback that shows a bar for each file that is downloading, and says why one waits.
pub(crate) fn downloads(interrupt: Interrupt) -> impl Fn(Download<'_>) -> ControlFlow<()> {
    let shown = Mutex::new(Downloads::default());
    move |download| {
        shown.lock().unwrap_or_else(PoisonError::into_inner).show(download);
        interrupt.flow()
    }
}

#[derive(Default)]
struct Downloads {
    bars: HashMap<String, ProgressBar>,
    /// When each reason for a wait was last said.
    reasons: HashMap<String, Instant>,
}

impl Downloads {
    /// Configs arrive at once, and are not worth a line.
    const LEAST_BYTES: u64 = 4 << 20;
    const REPEAT_AFTER: Duration = Duration::from_secs(60);

    fn show(&mut self, Download { file, done, total, waiting, .. }: Download<'_>) {
        if let Some(reason) = waiting {
            self.reasons.retain(|_, said| said.elapsed() < Self::REPEAT_AFTER);
            self.reasons.entry(reason.into()).or_insert_with(|| {
                inform(reason);
                Instant::now()
            });
        } else if done == total {
            self.bars.remove(file);
        } else if total >= Self::LEAST_BYTES {
            let bar = self.bars.entry(file.into()).or_insert_with(|| {
                inform(format_args!("downloading {file} ({} MB)", total / 1_000_000));
                let bar =
                    bar("{wide_bar} {decimal_bytes}/{decimal_total_bytes}, {eta} left", total);
                bar.set_position(done);
                bar.reset_eta();
                bar
            });
            bar.set_position(done);
        }
    }
}

/// The one bar of a command. It counts the steps of a single job, or else the pictures of all.
pub(crate) struct Progress {
    bar: ProgressBar,
    has_one_job: bool,
    /// All that are to be made. Those that fail or are left alone are taken off.
    pictures: usize,
    /// By the jobs that have ended.
    made: usize,
    /// By the job that is running.
    making: usize,
    first_step: Option<Instant>,
}

impl Progress {
    const LENGTH: u64 = 10_000;

    pub(crate) fn new() -> Self {
        let bar = bar("{msg:9} {wide_bar} {prefix}", Self::LENGTH);
        Self { bar, has_one_job: true, pictures: 0, made: 0, making: 0, first_step: None }
    }

    /// Says how much the whole command has to do.
    pub(crate) fn expect(&mut self, jobs: usize, pictures: usize) {
        (self.has_one_job, self.pictures) = (jobs == 1, pictures);
    }

    pub(super) fn has_one_job(&self) -> bool {
        self.has_one_job
    }

    pub(super) fn start_job(&mut self, pictures: usize) {
        self.making = pictures;
    }

    pub(super) fn end_job(&mut self, expected: usize, made: usize) {
        self.pictures = self.pictures.saturating_sub(expected - made);
        self.made += made;
    }

    pub(crate) fn step(&mut self, done: u64, total: u64) {
        let elapsed = self.first_step.get_or_insert_with(Instant::now).elapsed();
        let of_job = done as f64 / total.max(1) as f64;
        let pictures = self.made as f64 + of_job * self.making as f64;
        let (share, count) = match self.has_one_job {
            true => (of_job, format!("{done}/{total}")),
            false => (
                pictures / self.pictures as f64,
                format!("{}/{} pictures", pictures as u64, self.pictures),
            ),
        };
        // The bar's own estimate says zero until the first step is done, and swells during slow ones.
        let left = Duration::try_from_secs_f64(elapsed.as_secs_f64() * (1.0 - share) / share);
        self.bar.set_prefix(match left.ok().filter(|_| share < 1.0) {
            Some(left) => format!("{count}, {:#} left", HumanDuration(left)),
            None => count,
        });
        self.bar.set_position((share * Self::LENGTH as f64) as u64);
    }

    pub(super) fn loading(&self) {
        self.bar.set_message("loading");
    }

    pub(super) fn busy(&self, stage: Stage) {
        match stage {
            Stage::Encode => self.bar.set_message("encoding"),
            Stage::Steps => self.bar.set_message("sampling"),
            Stage::Decode => self.bar.set_message("decoding"),
            _ => {}
        }
    }
}
