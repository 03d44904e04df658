//! Locking the state that workers share.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Ignores poisoning, so that one worker's panic does not end the others.
pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
