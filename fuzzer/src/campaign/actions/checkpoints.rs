//! The pool of checkpoints: which to start a run from, where to take one, and which to give up.

use std::collections::HashMap;

use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::{Checkpoint, Device, Result, Run};

use super::{Input, Note};
use crate::explore::digest;

const MOST_CHECKPOINTS: usize = 32;
/// For all together. They share most of their pages, so they take much less.
const MOST_BYTES: u64 = 1 << 30;
/// What it costs to take one, to go on from it and to free it. One is taken once running up to
/// its place has cost this much.
const PRICE: u32 = 12;
/// The counts start afresh at this size.
const MOST_PLACES: usize = 100_000;

/// A place in test cases is known by a digest of the actions before it.
pub struct Checkpoints {
    are_used: bool,
    /// The one used longest ago comes first.
    held: Vec<(u64, Checkpoint)>,
    /// How many runs have passed each place. None where the application could not be frozen.
    passes: HashMap<u64, Option<u32>>,
}

/// How a run gets through the actions that are known.
#[derive(Default)]
struct Route {
    start: Option<Checkpoint>,
    /// How many actions that stands for.
    skipped: usize,
    /// After how many actions to take a new one, and the place that this is.
    stop: Option<(usize, u64)>,
}

/// A run that has got through the known actions of an input.
pub struct Reached<'a> {
    pub run: Box<dyn Run + 'a>,
    pub goes_on: bool,
    /// How many of those a checkpoint stood in for.
    pub skipped: usize,
}

fn begin<'a>(
    device: &'a mut dyn Device,
    input: &Input,
    from: Option<Checkpoint>,
) -> Result<Box<dyn Run + 'a>> {
    match from {
        Some(checkpoint) => device.resume(checkpoint),
        None => device.start_for(&input.case),
    }
}

impl Checkpoints {
    pub fn new(are_used: bool) -> Self {
        Self {
            are_used,
            held: Vec::new(),
            passes: HashMap::new(),
        }
    }

    /// Gets through the known actions, and takes a checkpoint on the way if that is due.
    pub fn reach<'a>(&mut self, device: &'a mut dyn Device, input: &Input) -> Result<Reached<'a>> {
        let known = &input.case.actions[..input.notes.len()];
        let route = if self.are_used {
            self.plan(known, &input.notes)
        } else {
            Route::default()
        };
        let (mut from, mut done) = (route.start, route.skipped);
        if let Some((length, place)) = route.stop {
            let mut run = begin(device, input, from)?;
            for action in &known[done..length] {
                run.step(action)?;
            }
            let taken = run.checkpoint()?;
            self.add(place, taken, device)?;
            if taken.is_some() {
                (from, done) = (taken, length);
            }
        }
        let (mut run, mut goes_on) = (begin(device, input, from)?, true);
        for action in &known[done..] {
            goes_on = run.step(action)?.goes_on;
        }
        Ok(Reached {
            run,
            goes_on,
            skipped: route.skipped,
        })
    }

    pub fn count(&self) -> usize {
        self.held.len()
    }

    /// There is one of the `notes` for each action.
    fn plan(&mut self, actions: &[Action], notes: &[Note]) -> Route {
        let mut place = 0;
        let places = actions.iter().map(|action| {
            place = digest((place, action));
            place
        });
        let places: Vec<_> = places.collect();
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
            cost += notes[index].cost;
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
    fn add(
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
    pub fn forget(&mut self) {
        self.held.clear();
    }
}
