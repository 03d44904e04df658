//! A device with its checkpoints, from which runs get through their known actions quickly.

use pixelfuzz_explore::checkpoints::CheckpointPool;
use pixelfuzz_explore::heuristics::{Heuristic, Heuristics};
use pixelfuzz_harness::{Checkpoint, Device, Result, Run};

use crate::input::Input;

pub struct Target {
    pub device: Box<dyn Device>,
    pub checkpoints: CheckpointPool,
}

/// A run that has got through the known actions of an input.
pub struct Started<'a> {
    pub run: Box<dyn Run + 'a>,
    /// Whether the application can take another action.
    pub is_alive: bool,
    /// How many of the known actions a checkpoint stood in for.
    pub skipped: usize,
}

impl Target {
    pub fn new(device: Box<dyn Device>, heuristics: Heuristics) -> Self {
        let checkpoints = CheckpointPool::new(heuristics.has(Heuristic::Checkpoints));
        Self {
            device,
            checkpoints,
        }
    }

    /// Performs the known actions of an input, and takes a checkpoint on the way if one is due.
    pub fn start(&mut self, input: &Input) -> Result<Started<'_>> {
        let known = &input.case.actions[..input.known.len()];
        let costs = input.known.iter().map(|info| info.cost);
        let route = self.checkpoints.plan(known.iter().zip(costs));
        let (mut from, mut done) = (route.start, route.skipped);
        if let Some((length, place)) = route.stop {
            let mut run = self.begin(input, from)?;
            for action in &known[done..length] {
                run.step(action)?;
            }
            let taken = run.checkpoint()?;
            self.checkpoints.add(place, taken, &mut *self.device)?;
            if taken.is_some() {
                (from, done) = (taken, length);
            }
        }
        let (mut run, mut is_alive) = (self.begin(input, from)?, true);
        for action in &known[done..] {
            is_alive = run.step(action)?.goes_on;
        }
        Ok(Started {
            run,
            is_alive,
            skipped: route.skipped,
        })
    }

    fn begin(&mut self, input: &Input, from: Option<Checkpoint>) -> Result<Box<dyn Run + '_>> {
        match from {
            Some(checkpoint) => self.device.resume(checkpoint),
            None => self.device.start_for(&input.case),
        }
    }
}
