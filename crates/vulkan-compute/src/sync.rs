use std::sync::{Mutex, MutexGuard, PoisonError};

/// No user's code runs under our locks, so the data behind a poisoned one is still consistent.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
