//! Corpus minimisation: choosing few test cases that together reach everything that many do.

use pixelfuzz_console::{self as console, ProgressBar};
use pixelfuzz_explore::StateAbstraction;
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{CoverageMode, Device, Result, RunResult};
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
