//! What a command has done, and how it tells of that.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Instant;

use inkwash_diffusion::jobs::Flags;
use inkwash_diffusion::{DryRun, Error, Report};
use serde_json::{Value, json};

use super::profile;
use crate::failure::{Failure, Result, with_flags};
use crate::terminal::{inform, print, print_json, print_path, say, warn};

/// A batch would repeat a note for each row. So many are remembered, and said only once.
const MOST_NOTES: usize = 1000;

pub(crate) struct Outcome {
    start: Instant,
    json: bool,
    profile: bool,
    /// Of all jobs together. Its lists grow only if they are to be printed.
    report: Report,
    /// Of each of the report's images.
    seeds: Vec<u64>,
    control_maps: Vec<PathBuf>,
    notes: HashSet<String>,
    failures: Vec<Value>,
    pub failed: usize,
    pub made: usize,
    pub skipped: usize,
}

impl Outcome {
    pub(super) fn new(flags: &Flags) -> Self {
        let (report, seeds, control_maps, notes, failures, failed, made, skipped) =
            Default::default();
        let (start, json, profile) = (Instant::now(), flags.json, flags.profile);
        Self {
            start,
            json,
            profile,
            report,
            seeds,
            control_maps,
            notes,
            failures,
            failed,
            made,
            skipped,
        }
    }

    pub(super) fn has_started(&self) -> bool {
        self.report.seed.is_some()
    }

    pub(super) fn add_report(&mut self, report: Report) {
        self.report += report;
        if !self.json && !self.profile {
            (self.report.steps, self.report.step_activity) = Default::default();
        }
    }

    pub(super) fn add_picture(&mut self, path: Option<PathBuf>, seed: Option<u64>) -> Result<()> {
        self.made += 1;
        match path {
            // With `--json`, paths wait for the report.
            Some(path) if self.json => {
                self.report.images.push(path);
                self.seeds.extend(seed);
                Ok(())
            }
            path => path.as_deref().map_or(Ok(()), print_path),
        }
    }

    pub(crate) fn add_grid(&mut self, path: PathBuf) -> Result<()> {
        let path = self.report.grid.insert(path);
        if self.json { Ok(()) } else { print_path(path) }
    }

    pub(super) fn add_control_map(&mut self, path: PathBuf) -> Result<()> {
        if !self.json {
            return print_path(&path);
        }
        self.control_maps.push(path);
        Ok(())
    }

    /// `label` says which job it is about, if there are several.
    pub(crate) fn note(&mut self, label: &str, text: &str) {
        if self.notes.contains(text) {
            return;
        }
        if self.notes.len() < MOST_NOTES {
            self.notes.insert(text.into());
        }
        let colon = if label.is_empty() { "" } else { ": " };
        warn(format_args!("{label}{colon}{}", with_flags(text)));
    }

    /// Tells of one job's failure, so that the rest can go on. One that would end them too is returned.
    pub(crate) fn add_failure(&mut self, label: &str, failure: Failure) -> Result<()> {
        match &failure {
            Failure::Interrupted | Failure::Printing(_) => return Err(failure),
            Failure::Library(error @ (Error::Write { .. } | Error::Unavailable { .. }))
                if error.ends_run() =>
            {
                return Err(failure);
            }
            _ => say(format_args!("error: {label}: {failure}")),
        }
        self.failed += 1;
        self.failures
            .extend(self.json.then(|| json!({"job": label, "error": failure.to_string()})));
        Ok(())
    }

    pub(super) fn add_dry_run(&mut self, label: &str, plan: &DryRun) -> Result<()> {
        plan.notes.iter().for_each(|note| self.note(label, note));
        let DryRun { settings, width, height, steps, device, host_memory, device_memory, .. } =
            plan;
        if self.json {
            return print_json(&json!({
                "job": Some(label).filter(|label| !label.is_empty()),
                "parameters": settings.to_string(), "width": width, "height": height, "steps": steps,
                "device": device, "host_memory": host_memory, "device_memory": device_memory,
            }));
        }
        if !label.is_empty() {
            print(format_args!("{label}:"))?;
        }
        settings.to_string().lines().try_for_each(print)?;
        let mebibytes = |bytes: u64| bytes.div_ceil(1 << 20);
        let own =
            device_memory.map(|bytes| format!(", and {} MiB of the device's", mebibytes(bytes)));
        print(format_args!(
            "{width}×{height} on {device}, with {} MiB of memory{}",
            mebibytes(*host_memory),
            own.unwrap_or_default()
        ))
    }

    /// Reports whatever was done, if the work began, however it ended.
    pub(super) fn finish(mut self) -> Result<()> {
        match self.skipped {
            0 if !self.has_started() && self.failed == 0 => return Ok(()),
            0 => {}
            1 => inform("1 finished picture is left alone"),
            skipped => inform(format_args!("{skipped} finished pictures are left alone")),
        }
        profile::tables(&self.report).lines().for_each(say);
        if !self.json {
            return Ok(());
        }
        if self.report.images.iter().any(|path| path.to_str().is_none()) {
            warn(
                "JSON cannot hold a path that is not UTF-8; for the exact bytes, leave out --json",
            );
        }
        self.report.total = self.start.elapsed();
        let mut json = json!(self.report);
        json["seeds"] = self.seeds.into();
        json["skipped"] = self.skipped.into();
        json["failed"] = self.failures.into();
        if !self.control_maps.is_empty() {
            json["control_maps"] =
                self.control_maps.iter().map(|path| path.to_string_lossy()).collect();
        }
        if self.profile && self.report.profile.is_empty() {
            json["profile"] = json!([]);
        }
        print_json(&json)
    }
}
