//! Starting the run of an input from a checkpoint.

use pixelfuzz_harness::{Checkpoint, Device, Result, Run};

use super::Input;
use pixelfuzz_explore::checkpoints::Checkpoints;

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

/// Gets through the known actions, and takes a checkpoint on the way if that is due.
pub fn reach<'a>(
    checkpoints: &mut Checkpoints,
    device: &'a mut dyn Device,
    input: &Input,
) -> Result<Reached<'a>> {
    let known = &input.case.actions[..input.notes.len()];
    let route = checkpoints.plan(known.iter().zip(input.notes.iter().map(|note| note.cost)));
    let (mut from, mut done) = (route.start, route.skipped);
    if let Some((length, place)) = route.stop {
        let mut run = begin(device, input, from)?;
        for action in &known[done..length] {
            run.step(action)?;
        }
        let taken = run.checkpoint()?;
        checkpoints.add(place, taken, device)?;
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
