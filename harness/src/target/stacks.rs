//! Choosing the stack that shows a crash, a hang or a message.

use std::path::{Path, PathBuf};
use std::time::Duration;

use pixelfuzz_instrumentation::Runtime;
use pixelfuzz_instrumentation::process::{self, Pid};
use pixelfuzz_instrumentation::stack::Unwinder;
use pixelfuzz_instrumentation::widgets::Toolkit;

use super::modules::is_helper_of;
use crate::sandbox::paths::outside_path;
use crate::{Frame, Message, Outcome, Resource, Settings, Source, Stack};

/// A thread that is busy is sampled this often, to find the function that it never leaves.
const SAMPLES: usize = 8;
const SAMPLE_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Stacks {
    /// Without the runtime there are no whole stacks.
    unwinder: Option<Unwinder>,
    files: Vec<PathBuf>,
}

impl Stacks {
    /// `files` are the executable and the covered libraries.
    pub fn new(files: &[PathBuf], has_runtime: bool, settings: &Settings) -> Self {
        let (root, directory) = (outside_path("/".as_ref()), (&settings.directory).into());
        Self {
            unwinder: has_runtime.then(|| Unwinder::new(root, files[0].clone(), directory)),
            files: files.to_vec(),
        }
    }

    /// Under QEMU, the covered block that ran last still tells one crash from another.
    fn frame_of(&self, (file, offset): (u8, u64)) -> Option<Frame> {
        let path = self.files.get(usize::from(file))?;
        let offset = pixelfuzz_instrumentation::address_in(&outside_path(path), offset)?;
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

    pub fn of_allocation(&mut self, runtime: &Runtime, number: u16) -> Stack {
        let stack = self
            .unwinder
            .as_mut()
            .map(|unwinder| unwinder.of_allocation(runtime, number));
        stack.unwrap_or_default()
    }

    /// The stack that explains an outcome. Call it before the run's processes are ended.
    pub fn of(
        &mut self,
        outcome: Outcome,
        application: Pid,
        runtime: &Runtime,
        last_block: impl FnOnce() -> Option<(u8, u64)>,
    ) -> Stack {
        let Some(unwinder) = &mut self.unwinder else {
            return Stack {
                frames: Vec::from_iter(outcome.signal().and_then(|_| self.frame_of(last_block()?))),
                ..Stack::default()
            };
        };
        let (thread, samples) = match outcome {
            Outcome::Crash(_) if runtime.fault().is_some() => return unwinder.of_end(runtime),
            Outcome::ErrorExit(_) if runtime.has_exit_sample() => return unwinder.of_end(runtime),
            Outcome::Deadlock => (application, 1),
            Outcome::Busy | Outcome::Slow | Outcome::OutOf(Resource::Memory | Resource::Space) => (
                process::running_thread(application).unwrap_or(application),
                SAMPLES,
            ),
            _ => return Stack::default(),
        };
        if !Runtime::is_in(application) {
            return Stack::default();
        }
        let is_java = outcome.is_hang() && runtime.toolkit() == Some(Toolkit::Swing);
        let stacks = (0..samples).map_while(|sample| {
            if sample > 0 && outcome.is_hang() {
                std::thread::sleep(SAMPLE_INTERVAL);
            }
            let java = is_java.then(|| runtime.java_calls(application));
            Some(Stack {
                java: java.unwrap_or_default(),
                ..unwinder.of_thread(runtime, application, thread)?
            })
        });
        let common = stacks.reduce(|one, other| Stack {
            frames: common_callers(one.frames, &other.frames, Frame::is_with),
            script: common_callers(one.script, &other.script, is_same_function),
            java: common_callers(one.java, &other.java, is_same_function),
            is_overflow: false,
        });
        common.unwrap_or_default()
    }
}

fn is_same_function(one: &Source, other: &Source) -> bool {
    (&one.file, &one.function) == (&other.file, &other.function)
}

/// The outer functions that both are in. A stack that was cut off may have none, and is kept whole.
fn common_callers<T>(mut stack: Vec<T>, other: &[T], is_with: fn(&T, &T) -> bool) -> Vec<T> {
    let pairs = stack.iter().rev().zip(other.iter().rev());
    match pairs.take_while(|(one, other)| is_with(one, other)).count() {
        0 => stack,
        common => stack.split_off(stack.len() - common),
    }
}
