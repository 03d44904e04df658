//! Choosing the stack that shows a crash or a hang.

use std::time::Duration;

use pixelfuzz_instrumentation::Runtime;
use pixelfuzz_instrumentation::process::{self, Pid};

use super::engine::Engine;
use crate::{Frame, Outcome};

/// A thread that is busy is looked at this often, to find the function that it never leaves.
const LOOKS: usize = 8;
const BETWEEN_LOOKS: Duration = Duration::from_millis(20);

impl Engine {
    /// Call it before the run's processes are ended.
    pub fn stack_of(&mut self, outcome: Outcome, application: Pid) -> Vec<Frame> {
        let (runtime, unwinder) = (&self.world.runtime, &mut self.application.unwinder);
        let Some(unwinder) = unwinder else {
            return Vec::new();
        };
        let (thread, looks) = match outcome {
            Outcome::Crash(_) if runtime.fault().is_some() => return unwinder.of_fault(runtime),
            Outcome::Deadlock => (application, 1),
            Outcome::Busy | Outcome::Slow | Outcome::OutOfMemory => (
                process::running_thread(application).unwrap_or(application),
                LOOKS,
            ),
            _ => return Vec::new(),
        };
        if !Runtime::is_in(application) {
            return Vec::new();
        }
        let stacks = (0..looks).map_while(|look| {
            if look > 0 && outcome != Outcome::OutOfMemory {
                std::thread::sleep(BETWEEN_LOOKS);
            }
            unwinder.of_thread(runtime, application, thread)
        });
        stacks.reduce(common_callers).unwrap_or_default()
    }
}

/// The outer functions that both are in. A stack that was cut off may have none, and is kept whole.
fn common_callers(mut stack: Vec<Frame>, other: Vec<Frame>) -> Vec<Frame> {
    let pairs = stack.iter().rev().zip(other.into_iter().rev());
    match pairs.take_while(|(one, other)| one.is_with(other)).count() {
        0 => stack,
        common => stack.split_off(stack.len() - common),
    }
}
