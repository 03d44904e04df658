//! The activities of an Android application as coverage.

use std::hash::Hasher;

use super::source::{CoverageSource, Remote};
use crate::Result;

/// The number of activities is not known, so each is hashed to one of this many entries.
const ENTRIES: u16 = 1 << 12;

/// Counts an activity each time it comes to the front.
#[derive(Default)]
pub struct Activities {
    in_front: Option<u32>,
    hit: Option<u32>,
}

impl CoverageSource for Activities {
    fn size(&self) -> usize {
        ENTRIES.into()
    }

    fn take(&mut self, hits: &mut Vec<(u32, u8)>) {
        hits.extend(self.hit.take().map(|index| (index, 1)));
    }

    fn arm_next_launch(&mut self) {
        *self = Self::default();
    }

    fn poll(&mut self, remote: &mut Remote) -> Result<()> {
        let index = remote.activity.map(|name| {
            let mut hasher = fnv::FnvHasher::default();
            hasher.write(name.as_bytes());
            u32::try_from(hasher.finish() % u64::from(ENTRIES)).unwrap_or(0)
        });
        self.hit = index.filter(|_| self.in_front != index);
        self.in_front = index;
        Ok(())
    }
}
