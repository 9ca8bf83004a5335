//! Runs work without the GIL, and lets Ctrl-C or a callback's exception stop it.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use inkwash_diffusion::Result;
use pyo3::prelude::*;

use crate::error::exception;

/// Taking the GIL from a busy Python thread costs 5 ms, so signals are looked for no more often.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(100);

/// The link from running work back to Python. Clones are the same watch.
#[derive(Clone, Default)]
pub(crate) struct Watch(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    raised: Option<PyErr>,
    checked: Option<Instant>,
}

impl Watch {
    /// Runs `work` without the GIL. An exception that stopped it is raised in place of its result.
    pub(crate) fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce() -> Result<T> + Send,
    ) -> PyResult<T> {
        let result = py.detach(work);
        let raised = self.state().raised.take();
        raised.map_or_else(|| result.map_err(exception), Err)
    }

    /// Says whether to go on. It is cheap enough to call between any two kernels.
    pub(crate) fn proceed(&self) -> ControlFlow<()> {
        self.poll(|_| Ok(()))
    }

    /// As [`Self::proceed`], and runs `callback` whenever it looks for signals.
    pub(crate) fn poll(
        &self,
        callback: impl FnOnce(Python<'_>) -> PyResult<()>,
    ) -> ControlFlow<()> {
        let is_recent = |state: &State| {
            state.raised.is_none() && state.checked.is_some_and(|at| at.elapsed() < SIGNAL_INTERVAL)
        };
        if is_recent(&self.state()) {
            return ControlFlow::Continue(());
        }
        self.call(callback)
    }

    /// Runs `callback` with the GIL. An exception, from it or from a signal, stops the work.
    pub(crate) fn call(
        &self,
        callback: impl FnOnce(Python<'_>) -> PyResult<()>,
    ) -> ControlFlow<()> {
        if self.state().raised.is_some() {
            return ControlFlow::Break(());
        }
        let called = Python::attach(|py| py.check_signals().and_then(|()| callback(py)));
        let mut state = self.state();
        state.checked = Some(Instant::now());
        let Err(raised) = called else { return ControlFlow::Continue(()) };
        state.raised = Some(raised);
        ControlFlow::Break(())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
