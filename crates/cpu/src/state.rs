//! The threads and the scratch memory, which all executables of a device share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use inkwash_linalg::{Buffer, Context};

/// A run locks this throughout.
pub(crate) struct State {
    pub context: Context,
    /// Every intermediate value of the running executable.
    pub arena: Buffer,
    /// The buffers for weights that are merged at each use, by their position in a step.
    pub merging: HashMap<usize, Buffer>,
}

#[derive(Clone)]
pub(crate) struct SharedState(Arc<Mutex<State>>);

impl SharedState {
    pub(crate) fn new(context: Context) -> Self {
        let state = State { context, arena: Buffer::default(), merging: HashMap::new() };
        Self(Arc::new(Mutex::new(state)))
    }

    /// The state is only scratch memory, so it is still usable after a panic in a user's op.
    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
