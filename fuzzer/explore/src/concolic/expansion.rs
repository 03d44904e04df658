//! Solves the branches of one input, and lets the caller perform the runs one at a time.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, JoinHandle};

use pixelfuzz_harness::{Focus, Observation, Result, Site};

use super::branch_history::BranchHistory;
use super::inference::infer;
use super::negate;
use super::symbolic_input::SymbolicInput;
use super::tracer::Tracer;

/// The solver recurses over terms, so it gets as much stack as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// For each branch that was negated, its place in the code and an input that takes the other side.
type Solutions = Vec<(Site, SymbolicInput)>;
type Answer = Option<Vec<Observation>>;

/// Runs an input. If it does anything new, returns inputs for the other side of its open branches.
pub(super) fn expand(
    tracer: &mut dyn Tracer,
    input: &SymbolicInput,
    history: &mut BranchHistory,
) -> Result<Solutions> {
    let seen = tracer.watch(input, &history.focus())?.unwrap_or_default();
    if !history.record_run(&seen) {
        return Ok(Vec::new());
    }
    let path = infer(tracer, input, &seen, history)?;
    negate::open_branches(tracer, &path, history)
}

/// The solving of one input, which its caller can suspend between any two runs.
///
/// Solving may take hundreds of runs, and a campaign must keep searching in between. The algorithm
/// therefore has a thread of its own, which works only while the caller waits in [`Self::request`].
pub struct Expansion {
    requests: Receiver<(SymbolicInput, Focus)>,
    answers: Sender<Answer>,
    thread: JoinHandle<(BranchHistory, Result<Solutions>)>,
}

/// The solver's ends of the two channels.
struct RemoteTracer(Sender<(SymbolicInput, Focus)>, Receiver<Answer>);

impl Tracer for RemoteTracer {
    fn watch(&mut self, input: &SymbolicInput, focus: &Focus) -> Result<Answer> {
        // Sending fails only if the caller is gone, and then receiving fails too.
        let _ = self.0.send((input.clone(), focus.clone()));
        Ok(self.1.recv().ok().flatten())
    }
}

impl Expansion {
    /// Begins to solve an input. [`Self::finish`] gives the history back.
    pub fn start(input: SymbolicInput, mut history: BranchHistory) -> Result<Self> {
        let ((request_sender, requests), (answers, answer_receiver)) = (channel(), channel());
        let mut tracer = RemoteTracer(request_sender, answer_receiver);
        let thread = thread::Builder::new().stack_size(STACK_BYTES);
        let thread = thread.spawn(move || {
            let solutions = expand(&mut tracer, &input, &mut history);
            (history, solutions)
        })?;
        Ok(Self {
            requests,
            answers,
            thread,
        })
    }

    /// Returns the next run that the solver needs, or nothing when it is done.
    pub fn request(&mut self) -> Option<(SymbolicInput, Focus)> {
        self.requests.recv().ok()
    }

    /// Passes on the comparisons of the requested run, or nothing if that run was not performed.
    pub fn answer(&mut self, observations: Answer) {
        let _ = self.answers.send(observations);
    }

    /// Returns the updated history and the solutions.
    pub fn finish(self) -> (BranchHistory, Result<Solutions>) {
        drop(self.answers);
        let joined = self.thread.join();
        joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
