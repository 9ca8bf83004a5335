//! Progress bars on standard error.

use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use inkwash_diffusion::Stage;
use inkwash_diffusion::weights::Download;

use crate::signals::Interrupt;
use crate::terminal::say;

/// A bar that shows only on a terminal, and leaves no trace. It shows no text but our own.
fn bar(template: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr_with_hz(5));
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}

/// A callback that shows each file's download in turn.
pub(crate) fn downloads(interrupt: Interrupt) -> impl Fn(Download<'_>) -> ControlFlow<()> {
    /// Configs arrive at once, and are not worth a line.
    const LEAST_BYTES: u64 = 4 << 20;
    let current = Mutex::new(None::<(String, ProgressBar)>);
    move |download| {
        let mut current = current.lock().unwrap_or_else(PoisonError::into_inner);
        current.take_if(|(file, _)| file != download.file);
        if download.total >= LEAST_BYTES {
            let (_, bar) = current.get_or_insert_with(|| {
                say(format_args!(
                    "downloading {} ({} MB)",
                    download.file,
                    download.total / 1_000_000
                ));
                let bar = bar("{wide_bar} {decimal_bytes}/{decimal_total_bytes}, {eta} left");
                bar.set_length(download.total);
                bar.set_position(download.done);
                bar.reset_eta();
                (download.file.into(), bar)
            });
            bar.set_position(download.done);
            if download.done == download.total {
                bar.finish_and_clear();
            }
        }
        interrupt.flow()
    }
}

/// The bar of a request's steps.
pub(crate) struct Steps(ProgressBar);

impl Steps {
    pub(crate) fn new() -> Self {
        Self(bar("{msg:9} {wide_bar} {pos}/{len}{prefix}"))
    }

    pub(crate) fn step(&self, done: u64, total: u64) {
        if done == 0 {
            self.0.set_length(total);
            self.0.reset_elapsed();
        }
        // The bar's own estimate says zero until the first step is done, and swells during slow ones.
        let left = self.0.elapsed().as_secs_f64() * (total - done) as f64 / done as f64;
        let left = Duration::try_from_secs_f64(left).ok().filter(|_| done < total);
        self.0.set_prefix(
            left.map_or(String::new(), |left| format!(", {:#} left", HumanDuration(left))),
        );
        self.0.set_position(done);
    }

    pub(crate) fn loading(&self) {
        self.0.set_message("loading");
    }

    pub(crate) fn busy(&self, stage: Stage) {
        match stage {
            Stage::Encode => self.0.set_message("encoding"),
            Stage::Steps => self.0.set_message("sampling"),
            Stage::Decode => self.0.set_message("decoding"),
            _ => {}
        }
    }

    /// Runs `write` with the bar out of the way.
    pub(crate) fn aside<T>(&self, write: impl FnOnce() -> T) -> T {
        self.0.suspend(write)
    }
}
