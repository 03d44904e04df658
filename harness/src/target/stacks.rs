//! Choosing the stack that shows a crash or a hang.

use std::path::PathBuf;
use std::time::Duration;

use pixelfuzz_instrumentation::Runtime;
use pixelfuzz_instrumentation::coverage::Maps;
use pixelfuzz_instrumentation::process::{self, Pid};
use pixelfuzz_instrumentation::stack::Unwinder;

use crate::sandbox::Sandbox;
use crate::{Frame, Outcome, Resource, Settings};

/// A thread that is busy is looked at this often, to find the function that it never leaves.
const LOOKS: usize = 8;
const BETWEEN_LOOKS: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Stacks {
    /// Without the runtime there are no whole stacks.
    unwinder: Option<Unwinder>,
    files: Vec<PathBuf>,
}

impl Stacks {
    /// `files` are the executable and the covered libraries.
    pub fn new(files: &[PathBuf], has_runtime: bool, settings: &Settings) -> Self {
        let (root, directory) = (
            Sandbox::outside_path("/".as_ref()),
            (&settings.directory).into(),
        );
        Self {
            unwinder: has_runtime.then(|| Unwinder::new(root, files[0].clone(), directory)),
            files: files.to_vec(),
        }
    }

    /// Under QEMU, the covered block that ran last still tells one crash from another.
    fn last_block(&self, maps: &Maps) -> Option<Frame> {
        let (file, offset) = maps.last_block()?;
        let path = self.files.get(usize::from(file))?;
        let offset = pixelfuzz_instrumentation::address_in(&Sandbox::outside_path(path), offset)?;
        Some(Frame {
            module: path.to_string_lossy().into_owned(),
            offset,
            function: offset,
        })
    }

    /// Call it before the run's processes are ended.
    pub fn of(
        &mut self,
        outcome: Outcome,
        application: Pid,
        runtime: &Runtime,
        maps: &Maps,
    ) -> Vec<Frame> {
        let Some(unwinder) = &mut self.unwinder else {
            return Vec::from_iter(outcome.signal().and_then(|_| self.last_block(maps)));
        };
        let (thread, looks) = match outcome {
            Outcome::Crash(_) if runtime.fault().is_some() => return unwinder.of_fault(runtime),
            Outcome::Deadlock => (application, 1),
            Outcome::Busy | Outcome::Slow | Outcome::OutOf(Resource::Memory | Resource::Space) => (
                process::running_thread(application).unwrap_or(application),
                LOOKS,
            ),
            _ => return Vec::new(),
        };
        if !Runtime::is_in(application) {
            return Vec::new();
        }
        let stacks = (0..looks).map_while(|look| {
            if look > 0 && outcome.is_hang() {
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
