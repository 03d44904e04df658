//! Work on a whole corpus: running it quickly, and choosing few test cases that reach all that it does.

use pixelfuzz_console::{self as console, ProgressBar};
use pixelfuzz_explore::StateAbstraction;
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Checkpoint, Coverage, CoverageMode, Device, Result, Run, RunResult};
use pixelfuzz_launch::cases::LoadedCase;
use pixelfuzz_models::cover;
use pixelfuzz_triage::Classifier;
use pixelfuzz_triage::replay::{Event, Finish, replay};

/// A reason to keep a case.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Feature {
    /// An entry of the coverage map. In file mode, each bucket of hit counts is its own feature.
    Code(u32, u8),
    Screen(u16),
    Bug(String),
}

/// Runs the test cases and returns the indices of those to keep. With `keeps_bugs` that is one for
/// each crash and hang. Otherwise crashes and hangs are left out, and the rest keep the coverage.
pub fn minimize(
    device: &mut dyn Device,
    cases: &[LoadedCase],
    keeps_bugs: bool,
) -> Result<Vec<usize>> {
    if device.description().coverage == CoverageMode::None && !keeps_bugs {
        console::warning("without coverage, only screens tell test cases apart");
    }
    let mut classifier = Classifier::new(device.description());
    let mut abstraction = StateAbstraction::default();
    let (mut all, mut left_out) = (Vec::new(), 0);
    let progress = ProgressBar::new("replaying", cases.len());
    for LoadedCase { case, .. } in cases {
        let (result, mut features) = run_with_screens(device, case, &mut abstraction)?;
        if result.outcome.is_crash_or_hang() != keeps_bugs {
            left_out += 1;
            features.clear();
        } else if keeps_bugs {
            let bug = classifier.classify_ending(&result);
            features = Vec::from_iter(bug.map(|bug| Feature::Bug(bug.id())));
        } else {
            let counts_matter = case.input().is_some();
            let buckets = result.coverage.in_buckets().0.into_iter();
            features.extend(buckets.map(|(index, bucket)| {
                Feature::Code(index, if counts_matter { bucket } else { 0 })
            }));
        }
        all.push(features);
        progress.advance();
    }
    if left_out > 0 {
        let which = if keeps_bugs {
            "neither crash nor hang"
        } else {
            "crash or hang; -C keeps those"
        };
        console::notice(format_args!("left out {left_out} that {which}"));
    }
    Ok(cover::choose(&all))
}

fn run_with_screens(
    device: &mut dyn Device,
    case: &TestCase,
    abstraction: &mut StateAbstraction,
) -> Result<(RunResult, Vec<Feature>)> {
    let mut features = Vec::new();
    let result = replay(device, case, Finish::Settled, |run, event| {
        if let Event::After(_, true) = event {
            let screen = run.screen()?;
            if let Some(id) = abstraction.identify(&screen) {
                features.extend(abstraction.features(&screen, id));
            }
        }
        Ok(())
    })?;
    features.sort_unstable();
    features.dedup();
    Ok((result, features.into_iter().map(Feature::Screen).collect()))
}

/// Runs each case, and hands its coverage to `each`. In a queue most cases begin as others do, so with
/// `uses_checkpoints` the actions that one shares with the next are performed only once.
pub fn run_all(
    device: &mut dyn Device,
    mut cases: Vec<&TestCase>,
    uses_checkpoints: bool,
    each: &mut dyn FnMut(Coverage),
) -> Result<()> {
    /// A checkpoint costs about as much as this many actions.
    const WORTH_A_CHECKPOINT: usize = 3;
    /// Each holds memory.
    const MOST_CHECKPOINTS: usize = 8;
    cases.sort_by_cached_key(|case| case.to_bytes());
    // Those on the way of the present case, each with the number of actions before it.
    let mut saved: Vec<(usize, Checkpoint)> = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        let next = cases
            .get(index + 1)
            .filter(|next| uses_checkpoints && next.document == case.document);
        let pairs = next
            .into_iter()
            .flat_map(|next| case.actions.iter().zip(&next.actions));
        let shared = pairs.take_while(|(one, other)| one == other).count();
        let done = saved.last().map_or(0, |(length, _)| *length);
        if shared >= done + WORTH_A_CHECKPOINT {
            let mut run = begin(device, case, &saved)?;
            for action in &case.actions[done..shared] {
                run.step(action)?;
            }
            saved.extend(run.checkpoint()?.map(|checkpoint| (shared, checkpoint)));
        }
        if saved.len() > MOST_CHECKPOINTS {
            // The last has just taken over from the one before it.
            device.release(saved.remove(MOST_CHECKPOINTS - 1).1)?;
        }
        let result = match saved.last() {
            Some((done, _)) => {
                begin(device, case, &saved)?.perform(&case.actions[*done..], false)?
            }
            None => device.run(case)?,
        };
        each(result.coverage);
        while let Some((_, checkpoint)) = saved.pop_if(|(length, _)| *length > shared) {
            device.release(checkpoint)?;
        }
    }
    Ok(())
}

fn begin<'a>(
    device: &'a mut dyn Device,
    case: &TestCase,
    saved: &[(usize, Checkpoint)],
) -> Result<Box<dyn Run + 'a>> {
    match saved.last() {
        Some((_, checkpoint)) => device.resume(*checkpoint),
        None => device.start_for(case),
    }
}
