//! Locks that outlast a panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic costs one request, so a poisoned lock stays in use.
pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
