//! The pool of checkpoints: which to start a run from, where to take one, and which to give up.

use std::collections::HashMap;
use std::hash::Hash;

use pixelfuzz_harness::{Checkpoint, Device, Result};

use pixelfuzz_store::digest;

const MOST_CHECKPOINTS: usize = 32;
/// For all together. They share most of their pages, so they take much less.
const MOST_BYTES: u64 = 1 << 30;
/// What it costs to take one, to go on from it and to free it. One is taken once running up to
/// its place has cost this much.
const PRICE: u32 = 12;
/// The counts start afresh at this size.
const MOST_PLACES: usize = 100_000;

/// A place in test cases is known by a digest of the actions before it.
pub struct CheckpointPool {
    are_used: bool,
    /// The one used longest ago comes first.
    held: Vec<(u64, Checkpoint)>,
    /// How many runs have passed each place. None where the application could not be frozen.
    passes: HashMap<u64, Option<u32>>,
}

/// How a run gets through the actions that are known.
#[derive(Default)]
pub struct Route {
    pub start: Option<Checkpoint>,
    /// How many actions that stands for.
    pub skipped: usize,
    /// After how many actions to take a new one, and the place that this is.
    pub stop: Option<(usize, u64)>,
}

impl CheckpointPool {
    pub fn new(are_used: bool) -> Self {
        Self {
            are_used,
            held: Vec::new(),
            passes: HashMap::new(),
        }
    }

    pub fn count(&self) -> usize {
        self.held.len()
    }

    /// For a run of these actions, each with its cost.
    pub fn plan(&mut self, actions: impl Iterator<Item = (impl Hash, u32)>) -> Route {
        if !self.are_used {
            return Route::default();
        }
        let mut place = 0;
        let places = actions.map(|(action, cost)| {
            place = digest((place, action));
            (place, cost)
        });
        let (places, costs): (Vec<_>, Vec<_>) = places.unzip();
        let find = |place: &u64| self.held.iter().position(|(held, _)| held == place);
        let deepest = places
            .iter()
            .enumerate()
            .rev()
            .find_map(|(index, place)| Some((index + 1, find(place)?)));
        let skipped = deepest.map_or(0, |(length, _)| length);
        let start = deepest.map(|(_, index)| {
            self.held[index..].rotate_left(1);
            self.held[self.held.len() - 1].1
        });

        if self.passes.len() > MOST_PLACES {
            self.passes.clear();
        }
        let (mut cost, mut best) = (0, (PRICE, None));
        for index in skipped..places.len() {
            cost += costs[index];
            if let Some(passes) = self.passes.entry(places[index]).or_insert(Some(0)) {
                let wasted = passes.saturating_mul(cost);
                *passes += 1;
                if wasted >= best.0 {
                    best = (wasted, Some((index + 1, places[index])));
                }
            }
        }
        Route {
            start,
            skipped,
            stop: best.1,
        }
    }

    /// Takes in the checkpoint of a place, or notes that none can be had there.
    pub fn add(
        &mut self,
        place: u64,
        checkpoint: Option<Checkpoint>,
        device: &mut dyn Device,
    ) -> Result<()> {
        self.passes.insert(place, checkpoint.map(|_| 0));
        self.held
            .extend(checkpoint.map(|checkpoint| (place, checkpoint)));
        let bytes = |held: &[(u64, Checkpoint)]| held.iter().map(|(_, one)| one.bytes).sum::<u64>();
        while self.held.len() > MOST_CHECKPOINTS
            || (self.held.len() > 1 && bytes(&self.held) > MOST_BYTES)
        {
            device.release(self.held.remove(0).1)?;
        }
        Ok(())
    }

    /// For when the device has lost them.
    pub fn clear(&mut self) {
        self.held.clear();
    }
}
