//! Tracks whether this thread is capturing a graph, and what that graph uses.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, PoisonError};

use crate::Result;
use crate::error::require;

/// Locked during a capture, because any call that waits for the whole device would invalidate it.
pub(super) static CAPTURING: Mutex<()> = Mutex::new(());

thread_local! {
    pub(super) static CAPTURE: RefCell<Option<Capture>> = const { RefCell::new(None) };
}

#[derive(Default)]
pub(super) struct Capture {
    pub used: Vec<Arc<dyn Send + Sync>>,
    pub postponed: Vec<Box<dyn FnOnce()>>,
}

pub(super) fn is_capturing() -> bool {
    // Another thread-local's destructor may free a buffer after ours is gone.
    CAPTURE.try_with(|capture| capture.borrow().is_some()).unwrap_or(false)
}

pub(crate) fn refuse_in_capture(what: &str) -> Result<()> {
    require(!is_capturing(), || format!("{what} cannot be part of a graph"))
}

/// Makes the graph that this thread is capturing, if any, keep `resource` alive.
pub(crate) fn keep_with_graph<T: Send + Sync + 'static>(resource: &Arc<T>) {
    if is_capturing() {
        CAPTURE.with_borrow_mut(|all| all.iter_mut().for_each(|c| c.used.push(resource.clone())));
    }
}

/// Runs `free` while no graph is being captured: now, or after this thread's capture.
pub(crate) fn outside_capture(free: impl FnOnce() + 'static) {
    if is_capturing() {
        CAPTURE.with_borrow_mut(|all| all.as_mut().map(|c| c.postponed.push(Box::new(free))));
    } else {
        let _alone = CAPTURING.lock().unwrap_or_else(PoisonError::into_inner);
        free();
    }
}
