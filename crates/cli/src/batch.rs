//! `inkwash batch`: checks every row of a job file, and then runs them.

use std::ffi::OsStr;
use std::io;
use std::path::Path;

use inkwash_diffusion::jobs::{BatchCheck, JobFile, LoadOrder, Row};
use inkwash_diffusion::{InputPicture, OutputNames, OutputPattern};

use crate::failure::{Failure, Result};
use crate::generate::flags::WHOLE_RUN;
use crate::generate::given::Given;
use crate::generate::job::{Defaults, Job, STANDARD, random_seeds};
use crate::generate::runner::Runner;
use crate::generate::target::{Files, Target, require_room_on_a_sheet};
use crate::terminal::{self, say, warn};

/// A wrong column makes a mistake in every row.
const MOST_MISTAKES_SHOWN: usize = 20;

pub(crate) fn run(path: &Path, typed: Given) -> Result<()> {
    let defaults = Defaults::new(typed)?;
    let flags = defaults.flags()?;
    terminal::set_quiet(flags.quiet);
    if !flags.vary.is_empty() {
        return Err(Failure::flag("vary", "a batch has no axes; give each combination a row"));
    }
    let Some(output) = flags.output.as_deref().filter(|output| *output != STANDARD) else {
        return Err(Failure::flag("output", "a batch needs a folder for its pictures; give one"));
    };
    let columns = Given::columns(&WHOLE_RUN);
    let file = match path == STANDARD {
        true => JobFile::from_reader(io::stdin(), "standard input", &columns)?,
        false => JobFile::open(path, &columns)?,
    };
    let batch = Batch { defaults, pattern: OutputPattern::new(output)?, rows: file.rows() };
    let plan = batch.check()?;
    let inputs =
        Vec::from_iter(flags.preview.as_deref().filter(|preview| plan.files.is_used(preview)));
    let mut runner = Runner::new(&flags, &inputs)?;
    batch.run(&mut runner, plan).and(runner.finish())
}

struct Batch<'a> {
    defaults: Defaults,
    pattern: OutputPattern,
    rows: &'a [Row],
}

/// What the check leaves. Jobs are made again when their turn comes, so that memory stays flat.
#[derive(Default)]
struct Plan {
    order: LoadOrder,
    files: BatchCheck,
    pictures: usize,
    /// The rows whose files are missing, which are left out.
    lacking: Vec<(usize, Failure)>,
}

impl Batch<'_> {
    /// Of the row with this index among the rows.
    fn job(&self, index: usize) -> Result<(Job, OutputNames)> {
        let values = &self.rows[index].values;
        let job = self.defaults.job(Given::of(values), random_seeds())?;
        let own_name = values.get("output").filter(|name| !name.is_empty()).map(Path::new);
        let pattern = job.encoded(self.pattern.clone()).for_row(index + 1, own_name)?;
        job.check_resumable(&pattern)?;
        if job.flags.grid {
            require_room_on_a_sheet(job.flags.count())?;
        }
        let names = pattern.names(job.flags.count(), |index| job.request.name_fields(index))?;
        Ok((job, names))
    }

    /// A mistake in any row's settings is an error.
    fn check(&self) -> Result<Plan> {
        let (mut plan, mut mistakes) = (Plan::default(), 0);
        self.warn_of_rows_with_no_prompt()?;
        for (index, row) in self.rows.iter().enumerate() {
            match self.check_row(index, &mut plan).map_err(|failure| self.defaults.explain(failure))
            {
                Ok(()) => {}
                Err(failure @ (Failure::Flag { .. } | Failure::Usage(_))) => {
                    mistakes += 1;
                    if mistakes <= MOST_MISTAKES_SHOWN {
                        say(format_args!("error: row {}: {failure}", row.number));
                    }
                }
                Err(failure) => plan.lacking.push((row.number, failure)),
            }
        }
        if mistakes == 0 {
            return Ok(plan);
        }
        for (number, failure) in plan.lacking.iter().take(MOST_MISTAKES_SHOWN) {
            say(format_args!("error: row {number}: {failure}"));
        }
        let (wrong, total) = (mistakes + plan.lacking.len(), self.rows.len());
        Err(Failure::Usage(format!("{wrong} of {total} rows need mending, so nothing was made")))
    }

    /// An empty prompt is valid, but more often it is a cell that was forgotten.
    fn warn_of_rows_with_no_prompt(&self) -> Result<()> {
        let flags = self.defaults.flags()?;
        let has_none = |row: &&Row| {
            ["prompt", "from"].iter().all(|name| row.values.get(name).is_none_or(OsStr::is_empty))
        };
        let count = self.rows.iter().filter(has_none).count();
        if let Some(first) = self.rows.iter().find(has_none)
            && (flags.settings.request.get("prompt").is_empty()
                && flags.from.is_none()
                && count < self.rows.len())
        {
            let others =
                if count > 1 { format!(", nor have {} more", count - 1) } else { "".into() };
            warn(format_args!("row {} has no prompt{others}", first.number));
        }
        Ok(())
    }

    fn check_row(&self, index: usize, plan: &mut Plan) -> Result<()> {
        let (job, names) = self.job(index)?;
        let (flags, count) = (&job.flags, job.flags.count());
        let outputs =
            (0..count).map(|index| names.path(index)).chain(flags.grid.then(|| names.grid()));
        plan.files.claim(self.rows[index].number, job.inputs(), outputs)?;
        if !(flags.skip_existing && (0..count).all(|index| names.is_finished(index))) {
            plan.files.find_files(&job.request, &flags.model_dir)?;
        }
        plan.order.add(index, &job.request, job.engine());
        plan.pictures += count;
        Ok(())
    }

    fn run(&self, runner: &mut Runner, plan: Plan) -> Result<()> {
        let Plan { order, files, pictures, lacking } = plan;
        drop(files);
        for (number, failure) in lacking {
            runner.outcome.add_failure(&format!("row {number}"), failure)?;
        }
        let order = order.finish();
        runner.progress.expect(order.len(), pictures);
        for index in order {
            let label = format!("row {}", self.rows[index].number);
            if let Err(failure) = self.run_row(runner, index, &label) {
                runner.outcome.add_failure(&label, self.defaults.explain(failure))?;
            }
        }
        match runner.outcome.failed {
            0 => Ok(()),
            failed => Err(Failure::Jobs { failed, total: self.rows.len(), noun: "rows" }),
        }
    }

    fn run_row(&self, runner: &mut Runner, index: usize, label: &str) -> Result<()> {
        let (job, names) = self.job(index)?;
        let (flags, made) = (&job.flags, runner.outcome.made);
        let mut files = Files::named(names, flags, flags.grid, &Vec::from_iter(job.inputs()))?;
        let mut sheet = files.sheet(flags.grid, flags.count())?;
        let target = Target { files: &mut files, sheet: sheet.as_mut(), variation: None, flags };
        runner.run(&job, label, &|path| InputPicture::open(path), target)?;
        runner.save_grid(&mut files, sheet, runner.outcome.made > made)
    }
}
