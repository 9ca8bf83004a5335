//! The caller's side of `inkwash.ray.batch`: a job file's rows, and their files.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use inkwash_diffusion::jobs::{self, Flags, Job, JobFile};
use inkwash_diffusion::{Error, InputPicture, OutputFile, OutputNames, Settings};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::error::{exception, setting_error, with_keywords};
use crate::keywords::{self, Pairs};

/// A checked job file.
#[pyclass(frozen, module = "inkwash._native")]
pub(crate) struct Batch {
    batch: jobs::Batch,
    /// Each row to run: its index and its number.
    #[pyo3(get)]
    order: Vec<(usize, usize)>,
    #[pyo3(get)]
    pictures: usize,
    /// The number and the error of each row whose pictures are missing.
    #[pyo3(get)]
    lacking: Vec<(usize, String)>,
}

#[pymethods]
impl Batch {
    #[new]
    fn new(path: PathBuf, pairs: Pairs, listener: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (py, defaults) = (listener.py(), keywords::defaults(&pairs, listener)?);
        let checked = py.detach(|| {
            let batch = jobs::Batch::new(defaults, |columns| JobFile::open(path, columns));
            batch.map(jobs::Batch::elsewhere).map(|batch| (batch.plan(), batch))
        });
        let (mut plan, batch) = checked.map_err(exception)?;
        batch.note_on_prompts().map(|text| listener.call_method1("note", (text,))).transpose()?;
        let said =
            |(number, error): (usize, Error)| (number, exception(error).value(py).to_string());
        if let Some((errors, summary)) = plan.take_refusal() {
            let lines =
                errors.into_iter().map(said).map(|(row, why)| format!("\nrow {row}: {why}"));
            return Err(setting_error("jobs", summary + &String::from_iter(lines)));
        }
        Ok(Self {
            order: plan.order.iter().map(|&index| (index, batch.rows()[index].number)).collect(),
            pictures: plan.pictures,
            lacking: plan.lacking.into_iter().map(said).collect(),
            batch,
        })
    }

    /// What the whole batch is to run on.
    #[getter]
    fn device(&self) -> PyResult<String> {
        Ok(self.batch.defaults().flags().map_err(exception)?.device.to_string())
    }

    /// Checks that its files can be written.
    fn row(&self, index: usize) -> PyResult<Row> {
        let (job, names) = self.batch.job(index).map_err(exception)?;
        let names = names.checked(job.flags.grid, &Vec::from_iter(job.inputs()));
        Ok(Row { names: names.map_err(exception)?, job })
    }
}

/// One row's job. Its pictures are counted from 0.
#[pyclass(frozen, module = "inkwash._native")]
pub(crate) struct Row {
    job: Job,
    names: OutputNames,
}

#[pymethods]
impl Row {
    #[getter]
    fn paths(&self) -> Vec<PathBuf> {
        (0..self.job.flags.count()).map(|index| self.names.path(index)).collect()
    }

    /// The pictures that are not to be left alone.
    #[getter]
    fn unfinished(&self) -> Vec<usize> {
        let is_finished =
            |&index: &usize| self.job.flags.skip_existing && self.names.is_finished(index);
        (0..self.job.flags.count()).filter(|index| !is_finished(index)).collect()
    }

    /// The pictures that it reads, spelt as its request spells them.
    #[getter]
    fn inputs(&self) -> Vec<&OsStr> {
        self.job.request.picture_files().map(|(_, path)| path.as_os_str()).collect()
    }

    #[getter]
    fn warnings(&self) -> Vec<String> {
        let on_quality = self.job.note_on_quality(self.names.format());
        self.job.warnings.iter().chain(&on_quality).map(|text| with_keywords(text)).collect()
    }

    /// Where its contact sheet goes, if it has one.
    #[getter]
    fn grid(&self) -> Option<PathBuf> {
        self.job.flags.grid.then(|| self.names.grid())
    }

    /// What a `Worker` needs for `count` of its pictures from the `first`: the request as JSON,
    /// and the other flags.
    fn task(&self, first: usize, count: usize) -> PyResult<(String, Pairs)> {
        let request = self.job.request.without_first(first).count(count);
        let request = serde_json::to_string(&request);
        let names = Flags::ENGINE.iter().chain(&["model-dir", "quality", "grid", "save-control"]);
        let values = |&name: &&str| {
            self.job
                .flags
                .get(name)
                .into_iter()
                .map(|value| (name.into(), value))
                .collect::<Pairs>()
        };
        let format = ("format".into(), self.names.format().extension().into());
        Ok((
            request.map_err(|cause| setting_error("jobs", format!("{cause}; rename it")))?,
            names.flat_map(values).chain([format]).collect(),
        ))
    }

    /// Writes a picture's file, whole or not at all.
    fn save(&self, py: Python<'_>, index: usize, file: &[u8]) -> PyResult<PathBuf> {
        write(py, self.names.path(index), file)
    }

    fn save_control_map(
        &self,
        py: Python<'_>,
        controlnet: usize,
        file: &[u8],
    ) -> PyResult<PathBuf> {
        let (path, inputs) = (self.names.control_map(0, controlnet), self.job.inputs());
        // This checks that it is none of the inputs.
        OutputNames::new(&path, 1, false, &Vec::from_iter(inputs)).map_err(exception)?;
        write(py, path, file)
    }

    /// Writes the sheet of its files. `lossless` has PNGs in place of those that are JPEGs.
    fn save_grid(
        &self,
        py: Python<'_>,
        lossless: HashMap<usize, PyBackedBytes>,
    ) -> PyResult<PathBuf> {
        let save = || {
            let mut sheet = self.names.new_sheet()?;
            for (index, path) in self.paths().iter().enumerate() {
                let picture = lossless.get(&index).map(|file| InputPicture::from_bytes(file));
                let picture = picture.unwrap_or_else(|| InputPicture::open(path))?;
                let settings = Settings::from_png(path)?.map(|settings| settings.to_string());
                sheet.put_input(index, &picture, &settings.unwrap_or_default())?;
            }
            self.names.clone().save_grid(&mut sheet)
        };
        py.detach(save).map_err(exception)
    }
}

fn write(py: Python<'_>, path: PathBuf, file: &[u8]) -> PyResult<PathBuf> {
    std::fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
    let write = || OutputFile::replacing(&path).write(|writer| writer.write_all(file));
    py.detach(write).map_err(exception).map(|()| path)
}
