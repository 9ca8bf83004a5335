use std::sync::{Mutex, MutexGuard, PoisonError};

/// Our tables only gain or lose whole entries, so they are still usable after a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
