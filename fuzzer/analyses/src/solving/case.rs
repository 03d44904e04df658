//! Inferring the constraints that a test case meets, by watching the comparisons of its target.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use pixelfuzz_console::{self as console, ProgressBar, count};
use pixelfuzz_explore::concolic::{
    self, Branch, BranchHistory, SymbolicInput, Tracer, finish_watched,
};
use pixelfuzz_harness::case::{Action, TestCase};
use pixelfuzz_harness::{Check, Description, Device, Error, Focus, Observation, Result};
use pixelfuzz_launch::cases::{LoadedCase, TargetOptions};
use pixelfuzz_launch::target;

/// Inference takes about this many runs, which decides whether a self-check pays.
const EXPECTED_RUNS: usize = 30;
/// Comparisons in timers that fire this soon after the last action count too.
const LAST_WAIT_MS: u32 = 1000;

struct WatchedCase<'a> {
    device: &'a mut dyn Device,
    case: TestCase,
    runs: usize,
    progress: ProgressBar,
}

impl Tracer for WatchedCase<'_> {
    fn watch(&mut self, input: &SymbolicInput, focus: &Focus) -> Result<Option<Vec<Observation>>> {
        let case = input.put_into(&self.case);
        let first = input.first_action().unwrap_or(0);
        let mut run = self.device.start_for(&case)?;
        for action in &case.actions[..first] {
            run.step(action)?;
        }
        let result = finish_watched(run, &case.actions[first..], focus)?;
        if self.runs == 0 && result.outcome.is_script_error() {
            let remarks = result.remarks.join("; ");
            console::warning(format_args!("the script ends early: {remarks}"));
        }
        self.runs += 1;
        self.progress.set_status(count(self.runs, "run", "runs"));
        Ok(Some(result.observations))
    }
}

/// Starts the target, and runs the test case with one part of its input changed at a time. Returns the
/// distinct branches that depend on the input, in the order in which they ran, and the target's
/// description, which names their places.
pub fn constraints_of(
    loaded: &LoadedCase,
    options: &TargetOptions,
    stop: &Arc<AtomicBool>,
) -> Result<(Vec<Branch>, Description)> {
    let name = loaded.file.display();
    let mut case = loaded.case.clone();
    let input = case.input().map_or_else(
        || SymbolicInput::typed_in(&case.actions, 0),
        |_| SymbolicInput::of_file(case.to_bytes()),
    );
    if input.pieces.is_empty() {
        return Err(Error::new(format!(
            "{name} types nothing, so nothing in it can be varied"
        ))
        .cure("Give a script with a `type` line, or add --file-mode for a program's input."));
    }
    case.actions
        .extend(input.is_typed().then_some(Action::Wait(LAST_WAIT_MS)));
    let (mut device, reset_options) = options.open(loaded, None, stop)?;
    let description = device.description().clone();
    let capabilities = description.capabilities;
    if !capabilities.can_watch || capabilities.has_screen != input.is_typed() {
        let cure = "Use a dynamically linked x86-64 program, without -Q, a driver or --android.";
        return Err(Error::new("the comparisons of this target cannot be watched").cure(cure));
    }
    target::choose_reset_for(EXPECTED_RUNS, &mut *device, reset_options, stop)?;

    let mut watched = WatchedCase {
        device: &mut *device,
        case,
        runs: 0,
        progress: ProgressBar::spinner("watching comparisons"),
    };
    let seen = watched
        .watch(&input, &Focus::AllBut(Vec::new()))?
        .unwrap_or_default();
    let path = concolic::infer(&mut watched, &input, &seen, &BranchHistory::default())?;
    let mut branches: Vec<Branch> = Vec::new();
    for branch in path.branches {
        let is_same = |other: &Branch| {
            other.term() == branch.term()
                && (branch.term().is_some() || other.observation.site == branch.observation.site)
        };
        // Parsing a text as a number is observed too, but is not a branch.
        if !matches!(branch.observation.check, Check::Reading { .. })
            && !branches.iter().any(is_same)
        {
            branches.push(branch);
        }
    }
    console::notice(format_args!(
        "{} among {}, in {}",
        count(branches.len(), "constraint", "constraints"),
        count(seen.len(), "comparison", "comparisons"),
        count(watched.runs, "run", "runs")
    ));
    Ok((branches, description))
}
