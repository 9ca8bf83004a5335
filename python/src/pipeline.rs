//! The native half of `inkwash.Pipeline`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, TryLockError};

use inkwash_diffusion::jobs::{Given, Job, WarmPipeline};
use inkwash_diffusion::{Error, Event, Request};
use pyo3::prelude::*;

use crate::error::{exception, exception_for, setting_error};
use crate::keywords::{self, Pairs};
use crate::listener::Listener;
use crate::picture::{Input, Output};

#[pyclass(frozen, module = "inkwash._native")]
#[derive(Default)]
pub(crate) struct Pipeline {
    warm: Mutex<WarmPipeline>,
    listener: Listener,
}

#[pymethods]
impl Pipeline {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// Checks each value, and opens the model if one is named. Gives the device for people.
    fn load(&self, pairs: Pairs, listener: &Bound<'_, PyAny>) -> PyResult<Option<String>> {
        let mut flags = keywords::defaults(&pairs, listener)?.flags().map_err(exception)?;
        if flags.request.get("model").is_empty() {
            return Ok(None);
        }
        flags.precision = flags.request.precision_for(flags.precision);
        let (request, mut warm) = (flags.request.model_only(), self.lock()?);
        let (warm, hub) = (&mut *warm, self.listener.hub());
        let load = || Ok(warm.load(&flags, &request, |it| it.hub(hub)).map(|it| it.device()));
        self.listener.run(listener, load)?.map(Some).map_err(|error| exception_for(&flags, error))
    }

    /// The listener gets each picture. `pictures` has those that are in memory, under the names
    /// that stand for them in the `pairs`. Gives the device for people.
    fn generate(
        &self,
        pairs: Pairs,
        pictures: HashMap<PathBuf, Py<Input>>,
        listener: &Bound<'_, PyAny>,
    ) -> PyResult<String> {
        let defaults = keywords::defaults(&pairs, listener)?;
        let flags = defaults.flags().map_err(exception)?;
        let explained = |error| match error {
            Error::Setting { name, problem, .. } => {
                setting_error(name, defaults.explain(name, problem))
            }
            error => exception_for(&flags, error),
        };
        let mut warm = self.lock()?;
        let warm = &mut *warm;
        let mut generate = || {
            let job = defaults.job(Given::default())?;
            let request = warm.read_pictures(&job.flags, &job.request, |reader, path| {
                let Some(input) = pictures.get(path) else { return reader.open(path) };
                reader.hold(&input.get().picture);
                Ok(input.get().picture.clone())
            })?;
            self.run(warm, &job, &request)
        };
        self.listener.run(listener, || Ok(generate()))?.map_err(explained)
    }

    /// Frees the model and closes the device.
    fn close(&self) -> PyResult<()> {
        *self.lock()? = WarmPipeline::default();
        Ok(())
    }
}

impl Pipeline {
    fn run(&self, warm: &mut WarmPipeline, job: &Job, request: &Request) -> Result<String, Error> {
        let warned = job.warnings.iter().try_for_each(|text| self.listener.note(text));
        warned.continue_value().ok_or(Error::Cancelled)?;
        let pipeline = warm.load(&job.flags, request, |it| it.hub(self.listener.hub()))?;
        pipeline.generate_with(request, |event| match event {
            Event::Picture { picture, .. } => self.listener.tell("picture", (Output(picture),)),
            event => self.listener.hear(&event),
        })?;
        Ok(pipeline.device())
    }

    /// Python makes threads wait their turn, so only a callback can find it taken.
    fn lock(&self) -> PyResult<MutexGuard<'_, WarmPipeline>> {
        self.warm.try_lock().or_else(|error| match error {
            TryLockError::Poisoned(poisoned) => Ok(poisoned.into_inner()),
            TryLockError::WouldBlock => Err(exception(Error::Busy)),
        })
    }
}
