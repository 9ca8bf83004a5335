//! Passes a job's events to a `Listener` of `inkwash/_listener.py`.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use inkwash_diffusion::weights::Hub;
use inkwash_diffusion::{Event, Result};
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;

use crate::error::with_keywords;
use crate::watch::Watch;

/// Clones are the same, so the hub that a pipeline keeps reaches each later call's listener.
#[derive(Clone, Default)]
pub(crate) struct Listener {
    watch: Watch,
    current: Arc<Mutex<Option<Py<PyAny>>>>,
}

impl Listener {
    /// As [`Watch::run`], with `listener` hearing of the work.
    pub(crate) fn run<T: Send>(
        &self,
        listener: &Bound<'_, PyAny>,
        work: impl FnOnce() -> Result<T> + Send,
    ) -> PyResult<T> {
        *self.current() = Some(listener.clone().unbind());
        let result = self.watch.run(listener.py(), work);
        *self.current() = None;
        result
    }

    /// Passes on notes and progress. Any event is a chance for Ctrl-C.
    pub(crate) fn hear(&self, event: &Event) -> ControlFlow<()> {
        match event {
            Event::Note { text, .. } => self.note(text),
            Event::Step { done, total, .. } | Event::Upscaling { done, total, .. } => {
                self.tell("step", (*done, *total))
            }
            _ => self.watch.proceed(),
        }
    }

    /// Calls `poll`, if there is one, whenever it is time to look for Ctrl-C.
    pub(crate) fn poll(&self, poll: Option<&Py<PyAny>>) -> ControlFlow<()> {
        self.watch.poll(|py| poll.iter().try_for_each(|poll| poll.call0(py).map(drop)))
    }

    pub(crate) fn note(&self, text: &str) -> ControlFlow<()> {
        self.tell("note", (with_keywords(text),))
    }

    /// The environment's hub, whose downloads are shown and can be stopped.
    pub(crate) fn hub(&self) -> Hub {
        let listener = self.clone();
        Hub::from_env().on_progress(move |download| {
            listener
                .tell("download", (download.file, download.done, download.total, download.waiting))
        })
    }

    /// Calls one of the listener's methods.
    pub(crate) fn tell(
        &self,
        method: &str,
        arguments: impl for<'py> PyCallArgs<'py>,
    ) -> ControlFlow<()> {
        self.watch.call(|py| {
            let listener = self.current().as_ref().map(|listener| listener.clone_ref(py));
            listener.map_or(Ok(()), |it| it.call_method1(py, method, arguments).map(drop))
        })
    }

    fn current(&self) -> MutexGuard<'_, Option<Py<PyAny>>> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
