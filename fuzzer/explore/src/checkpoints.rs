//! Decides which checkpoint a run starts from, where to take a new one, and which to release.
//!
//! A checkpoint is a frozen copy of the application after some prefix of a test case. Starting from
//! it saves running that prefix again. A prefix is identified by a digest of its actions.

use std::collections::HashMap;
use std::hash::Hash;

use pixelfuzz_harness::{Checkpoint, Device, Result};
use pixelfuzz_store::digest;

const MAX_CHECKPOINTS: usize = 32;
/// The limit for all checkpoints together. They share most pages, so they really use much less.
const MAX_BYTES: u64 = 1 << 30;
/// The cost of taking, resuming and freeing a checkpoint. We take one when repeating its prefix has
/// cost this much.
const CHECKPOINT_COST: u32 = 12;
/// The table of prefixes is cleared when it grows beyond this size.
const MAX_PREFIXES: usize = 100_000;

/// The checkpoints that a device holds, and how often each prefix has been run.
#[derive(Default)]
pub struct CheckpointPool {
    is_enabled: bool,
    /// The least recently used checkpoint comes first.
    held: Vec<(u64, Checkpoint)>,
    /// How many runs have passed each prefix, or `None` if no checkpoint can be taken there.
    passes: HashMap<u64, Option<u32>>,
}

/// How a run gets through the actions that are known in advance.
#[derive(Default)]
pub struct Route {
    /// The checkpoint to resume, or `None` to start from the beginning.
    pub start: Option<Checkpoint>,
    /// How many actions the checkpoint has already performed.
    pub skipped: usize,
    /// After how many actions to take a new checkpoint, and the digest of that prefix.
    pub stop: Option<(usize, u64)>,
}

impl CheckpointPool {
    /// Creates an empty pool. A pool that is not enabled plans every run from the beginning.
    pub fn new(is_enabled: bool) -> Self {
        Self {
            is_enabled,
            ..Self::default()
        }
    }

    /// Returns the number of checkpoints held.
    pub fn count(&self) -> usize {
        self.held.len()
    }

    /// Plans a run of these actions, each of which comes with its cost.
    pub fn plan(&mut self, actions: impl Iterator<Item = (impl Hash, u32)>) -> Route {
        if !self.is_enabled {
            return Route::default();
        }
        let mut prefix = 0;
        let prefixes = actions.map(|(action, cost)| {
            prefix = digest((prefix, action));
            (prefix, cost)
        });
        let (prefixes, costs): (Vec<_>, Vec<_>) = prefixes.unzip();
        let find = |prefix: &u64| self.held.iter().position(|(held, _)| held == prefix);
        let mut lengths = (1..=prefixes.len()).rev();
        let deepest = lengths.find_map(|length| Some((length, find(&prefixes[length - 1])?)));
        let skipped = deepest.map_or(0, |(length, _)| length);
        let start = deepest.map(|(_, index)| {
            self.held[index..].rotate_left(1);
            self.held[self.held.len() - 1].1
        });

        if self.passes.len() > MAX_PREFIXES {
            self.passes.clear();
        }
        let (mut cost, mut best) = (0, (CHECKPOINT_COST, None));
        for index in skipped..prefixes.len() {
            cost += costs[index];
            if let Some(passes) = self.passes.entry(prefixes[index]).or_insert(Some(0)) {
                let wasted = passes.saturating_mul(cost);
                *passes += 1;
                if wasted >= best.0 {
                    best = (wasted, Some((index + 1, prefixes[index])));
                }
            }
        }
        Route {
            start,
            skipped,
            stop: best.1,
        }
    }

    /// Stores the checkpoint of a prefix, or records that none can be taken there.
    pub fn add(
        &mut self,
        prefix: u64,
        checkpoint: Option<Checkpoint>,
        device: &mut dyn Device,
    ) -> Result<()> {
        self.passes.insert(prefix, checkpoint.map(|_| 0));
        self.held
            .extend(checkpoint.map(|checkpoint| (prefix, checkpoint)));
        let bytes = |held: &[(u64, Checkpoint)]| held.iter().map(|(_, one)| one.bytes).sum::<u64>();
        while self.held.len() > MAX_CHECKPOINTS
            || (self.held.len() > 1 && bytes(&self.held) > MAX_BYTES)
        {
            device.release(self.held.remove(0).1)?;
        }
        Ok(())
    }

    /// Forgets all checkpoints, after the device has lost them.
    pub fn clear(&mut self) {
        self.held.clear();
    }
}
