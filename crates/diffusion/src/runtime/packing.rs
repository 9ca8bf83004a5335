//! Progress and cancelling while weights are packed.
//!
//! A back end packs under its own locks and takes no observer. So it works on another thread, and
//! this one hears of each weight that it has read and sends the events.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak, mpsc};
use std::{panic, thread};

use inkwash_ops::{self as ops, Parameter, ParameterSource};

use super::monitor::Monitor;
use super::network::Network;
use super::report::Event;
use crate::Result;

/// As much as a main thread has, since a driver may compile its shaders here.
const STACK_BYTES: usize = 8 << 20;

/// A network's weights, as a back end reads them.
pub(super) struct ObservedSource {
    network: Arc<Network>,
    /// It lives only while [`Self::observe`] runs.
    listener: Mutex<Weak<Listener>>,
}

struct Listener {
    packed: mpsc::Sender<()>,
    is_cancelled: AtomicBool,
}

impl ObservedSource {
    pub(super) fn new(network: Arc<Network>) -> Self {
        Self { network, listener: Mutex::default() }
    }

    /// Runs `work`, which packs at most `total` of these weights.
    pub(super) fn observe<T: Send>(
        &self,
        total: usize,
        monitor: &mut Monitor<'_>,
        work: impl FnOnce() -> ops::Result<T> + Send,
    ) -> Result<T> {
        let (packed, receiver) = mpsc::channel();
        let listener = Arc::new(Listener { packed, is_cancelled: false.into() });
        *self.listener.lock().unwrap_or_else(PoisonError::into_inner) = Arc::downgrade(&listener);
        thread::scope(|scope| {
            let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || {
                let _closes_the_channel = listener;
                work()
            });
            let worker = worker
                .map_err(|cause| ops::Error::Device(format!("cannot start a thread: {cause}")))?;
            let total = total as u64;
            let mut tell = |done: u64| monitor.tell(Event::Loading { done, total });
            // A `Break` drops the receiver, which the worker notices at its next weight.
            let told = (1..).zip(receiver).try_for_each(|(done, ())| match done < total {
                true => tell(done),
                false => Ok(()),
            });
            let result = worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
            let value = told.and(result.map_err(Into::into))?;
            tell(total).map(|()| value)
        })
    }

    fn listener(&self) -> Option<Arc<Listener>> {
        self.listener.lock().unwrap_or_else(PoisonError::into_inner).upgrade()
    }
}

impl ParameterSource for ObservedSource {
    fn parameter(&self, name: &str) -> ops::Result<Parameter<'_>> {
        match self.listener() {
            Some(listener) if listener.is_cancelled.load(Ordering::Relaxed) => {
                Err(ops::Error::Cancelled)
            }
            _ => self.network.parameter(name),
        }
    }

    fn release(&self, name: &str) {
        self.network.release(name);
        if let Some(listener) = self.listener().filter(|listener| listener.packed.send(()).is_err())
        {
            listener.is_cancelled.store(true, Ordering::Relaxed);
        }
    }
}
