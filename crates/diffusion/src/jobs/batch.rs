//! A job file's rows as jobs with their files' names, all checked before any runs.

use std::ffi::OsStr;
use std::path::Path;

use super::{BatchCheck, Columns, Defaults, Flags, Given, Job, JobFile, LoadOrder, Row};
use crate::{AdapterSnapshot, ContactSheet, Error, OutputNames, OutputPattern, Result};

/// A wrong column makes a mistake in every row.
const MOST_MISTAKES_KEPT: usize = 20;

/// What `inkwash batch` makes of a job file. Its rows share an [`AdapterSnapshot`].
#[derive(Debug)]
pub struct Batch {
    defaults: Defaults,
    pattern: OutputPattern,
    file: JobFile,
    has_weights: bool,
    snapshot: AdapterSnapshot,
}

/// What [`Batch::plan`] leaves. Jobs are made again when their turn comes, so that memory stays flat.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct BatchPlan {
    /// The indices of the rows to run, in [the best order](LoadOrder).
    pub order: Vec<usize>,
    /// Of those rows together, finished or not.
    pub pictures: usize,
    /// The files that the rows read and write.
    pub files: BatchCheck,
    /// How many rows have a wrong setting.
    wrong_rows: usize,
    /// The first few of those, each by its [number](Row::number).
    mistakes: Vec<(usize, Error)>,
    /// The rows whose files are missing, which are left out.
    pub lacking: Vec<(usize, Error)>,
}

impl Batch {
    /// The `output` of the `defaults` is the folder or the pattern of names. `read` gets the columns
    /// that a row may have.
    pub fn new(defaults: Defaults, read: impl FnOnce(&Columns) -> Result<JobFile>) -> Result<Self> {
        let flags = defaults.flags()?;
        if !flags.vary.is_empty() {
            return Err(Error::setting("vary", "a batch has no axes; give each combination a row"));
        }
        let output = flags.output.filter(|output| output.as_os_str() != "-").ok_or_else(|| {
            Error::setting("output", "a batch needs a folder for its pictures; give one")
        })?;
        let file = read(&Given::columns(Flags::WHOLE_RUN))?;
        let (pattern, snapshot) = (OutputPattern::new(output)?, AdapterSnapshot::new());
        Ok(Self { defaults, pattern, file, has_weights: true, snapshot })
    }

    /// For rows that run on other machines: the plan does not look for their weights on this one.
    #[must_use]
    pub fn elsewhere(self) -> Self {
        Self { has_weights: false, ..self }
    }

    /// What its rows share.
    pub fn defaults(&self) -> &Defaults {
        &self.defaults
    }

    /// In the file's order.
    pub fn rows(&self) -> &[Row] {
        self.file.rows()
    }

    /// Of the row with this index among the [`rows`](Self::rows). Each call draws its random seeds anew.
    pub fn job(&self, index: usize) -> Result<(Job, OutputNames)> {
        let missing = || Error::input("index", "is past the last row");
        let values = &self.rows().get(index).ok_or_else(missing)?.values;
        let mut job = self.defaults.job(Given::of(values))?;
        job.request = job.request.with_snapshot(&self.snapshot);
        let own_name = values.get("output").filter(|name| !name.is_empty()).map(Path::new);
        let pattern = job.flags.encoded(self.pattern.clone()).for_row(index + 1, own_name)?;
        job.check_resumable(&pattern)?;
        if job.flags.grid {
            ContactSheet::check_count(job.flags.count())?;
        }
        let names = pattern.names(job.flags.count(), |index| job.request.name_fields(index))?;
        Ok((job, names))
    }

    /// Checks every row, and loads no model.
    pub fn plan(&self) -> BatchPlan {
        let (mut plan, mut order) = (BatchPlan::default(), LoadOrder::default());
        for (index, row) in self.rows().iter().enumerate() {
            match self.check_row(index, &mut plan.files) {
                Ok(job) => {
                    order.add(index, &job.request, job.flags.pipeline_key());
                    plan.pictures += job.flags.count();
                }
                Err(Error::Setting { name, problem }) => {
                    plan.wrong_rows += 1;
                    if plan.mistakes.len() < MOST_MISTAKES_KEPT {
                        let problem = self.defaults.explain(name, problem);
                        plan.mistakes.push((row.number, Error::setting(name, problem)));
                    }
                }
                Err(error) => plan.lacking.push((row.number, error)),
            }
        }
        BatchPlan { order: order.finish(), ..plan }
    }

    /// A warning if only some rows have a prompt. An empty one is valid, but more often it is a
    /// cell that was forgotten.
    pub fn note_on_prompts(&self) -> Option<String> {
        const SOURCES: [&str; 2] = ["prompt", "from"];
        let flags = self.defaults.flags().ok()?;
        let has_none = |row: &&Row| {
            SOURCES.iter().all(|name| row.values.get(name).is_none_or(OsStr::is_empty))
        };
        let first = self.rows().iter().find(has_none)?;
        let count = self.rows().iter().filter(has_none).count();
        let others = if count > 1 { format!(", nor have {} more", count - 1) } else { "".into() };
        (SOURCES.iter().all(|name| flags.get(name).is_empty()) && count < self.rows().len())
            .then(|| format!("row {} has no prompt{others}", first.number))
    }

    fn check_row(&self, index: usize, files: &mut BatchCheck) -> Result<Job> {
        let (job, names) = self.job(index)?;
        let (flags, count) = (&job.flags, job.flags.count());
        let outputs =
            (0..count).map(|index| names.path(index)).chain(flags.grid.then(|| names.grid()));
        files.claim(self.rows()[index].number, job.inputs(), outputs)?;
        let is_finished = flags.skip_existing && (0..count).all(|index| names.is_finished(index));
        match self.has_weights {
            _ if is_finished => {}
            true => BatchCheck::find_files(&job.request, &flags.model_dir)?,
            false => BatchCheck::find_pictures(&job.request)?,
        }
        Ok(job)
    }
}

impl BatchPlan {
    /// If any row has a wrong setting, nothing should be made. This then gives the first few errors,
    /// each with its row's [number](Row::number), and a line that sums them up.
    pub fn take_refusal(&mut self) -> Option<(Vec<(usize, Error)>, String)> {
        let wrong = self.wrong_rows + self.lacking.len();
        let total = wrong + self.order.len();
        (self.wrong_rows > 0).then(|| {
            let lacking = self.lacking.drain(..).take(MOST_MISTAKES_KEPT);
            let errors = self.mistakes.drain(..).chain(lacking).collect();
            (errors, format!("{wrong} of {total} rows need mending, so nothing was made"))
        })
    }
}
