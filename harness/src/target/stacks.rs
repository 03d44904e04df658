//! Choosing the stack that shows a crash, a hang or a message.

use std::path::{Path, PathBuf};
use std::time::Duration;

use pixelfuzz_instrumentation::Runtime;
use pixelfuzz_instrumentation::coverage::Maps;
use pixelfuzz_instrumentation::process::{self, Pid};
use pixelfuzz_instrumentation::stack::Unwinder;

use super::modules::is_helper_of;
use crate::sandbox::Sandbox;
use crate::{Frame, Message, Outcome, Resource, Settings, Stack};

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

    /// Gives each message the stack on which it was printed.
    pub fn attach(&mut self, messages: &mut [Message], runtime: &Runtime) {
        for message in messages {
            if let (Some(unwinder), Some(fingerprint)) = (&mut self.unwinder, message.fingerprint) {
                message.stack = unwinder
                    .of_message(runtime, fingerprint)
                    .unwrap_or_default();
            }
        }
    }

    /// The signal and the stack of a crash of one of the application's own helpers.
    pub fn of_helper(&mut self, runtime: &Runtime) -> Option<(i32, Stack)> {
        let counts = |program: &Path| is_helper_of(program, &self.files[0]);
        self.unwinder.as_mut()?.of_helper(runtime, counts)
    }

    /// Call it before the run's processes are ended.
    pub fn of(
        &mut self,
        outcome: Outcome,
        application: Pid,
        runtime: &Runtime,
        maps: &Maps,
    ) -> Stack {
        let Some(unwinder) = &mut self.unwinder else {
            return Stack {
                frames: Vec::from_iter(outcome.signal().and_then(|_| self.last_block(maps))),
                ..Stack::default()
            };
        };
        let (thread, looks) = match outcome {
            Outcome::Crash(_) if runtime.fault().is_some() => return unwinder.of_end(runtime),
            Outcome::ErrorExit(_) if runtime.has_exit_sample() => return unwinder.of_end(runtime),
            Outcome::Deadlock => (application, 1),
            Outcome::Busy | Outcome::Slow | Outcome::OutOf(Resource::Memory | Resource::Space) => (
                process::running_thread(application).unwrap_or(application),
                LOOKS,
            ),
            _ => return Stack::default(),
        };
        if !Runtime::is_in(application) {
            return Stack::default();
        }
        let stacks = (0..looks).map_while(|look| {
            if look > 0 && outcome.is_hang() {
                std::thread::sleep(BETWEEN_LOOKS);
            }
            unwinder.of_thread(runtime, application, thread)
        });
        let common = stacks.reduce(|one, other| Stack {
            frames: common_callers(one.frames, &other.frames, Frame::is_with),
            python: common_callers(one.python, &other.python, |one, other| {
                (&one.file, &one.function) == (&other.file, &other.function)
            }),
            is_overflow: false,
        });
        common.unwrap_or_default()
    }
}

/// The outer functions that both are in. A stack that was cut off may have none, and is kept whole.
fn common_callers<T>(mut stack: Vec<T>, other: &[T], is_with: fn(&T, &T) -> bool) -> Vec<T> {
    let pairs = stack.iter().rev().zip(other.iter().rev());
    match pairs.take_while(|(one, other)| is_with(one, other)).count() {
        0 => stack,
        common => stack.split_off(stack.len() - common),
    }
}
