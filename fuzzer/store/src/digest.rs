//! A hash for names and identities that must be the same in every campaign.

use std::hash::{Hash, Hasher};

/// The 64-bit FNV-1a hash of a value.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}
