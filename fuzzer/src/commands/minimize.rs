//! `pixelfuzz minimize`.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use clap::{Args, value_parser};
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Device, Error, Outcome, Reset, Result};

use crate::Status;
use pixelfuzz_console as console;
use pixelfuzz_console::{ProgressBar, count};
use pixelfuzz_launch::cases::TargetOptions;
use pixelfuzz_launch::target;
use pixelfuzz_store::input_kind::size_in_words;
use pixelfuzz_store::manifest::ResetOptions;
use pixelfuzz_store::script_file;
use pixelfuzz_triage as triage;
use pixelfuzz_triage::{Bug, Classifier, Minimizer};

/// A bug that does not always show gets this many chances.
const ATTEMPTS: usize = 3;

#[derive(Args)]
pub struct Arguments {
    /// A script or raw file that crashes, hangs or fails
    #[arg(required_unless_present = "gui")]
    file: Option<PathBuf>,
    /// Where the short test case goes [default: standard output]
    #[arg(short = 'o', value_name = "FILE")]
    output: Option<PathBuf>,
    /// Stop after this long, with the shortest so far
    #[arg(short = 'V', value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    seconds: Option<u32>,
    #[command(flatten)]
    options: TargetOptions,
}

/// A case, and what it shows.
struct Showing {
    case: TestCase,
    bug: Bug,
}

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    let began = Instant::now();
    let file = arguments
        .file
        .as_ref()
        .or(arguments.options.case_after_gui_flag());
    let file =
        file.ok_or_else(|| Error::new("no test case was given").cure("Name one before `--`."))?;
    let loaded = arguments.options.read(file.clone())?;
    let is_script = loaded.case.input().is_none();
    match &arguments.output {
        Some(output) => script_file::check(output, Some(file), is_script)?,
        None if !is_script && std::io::stdout().is_terminal() => {
            return Err(
                Error::new("the result is raw bytes, which do not belong on a terminal")
                    .cure("Add -o FILE."),
            );
        }
        None => {}
    }
    let (mut device, reset_options) = arguments.options.open(&loaded, stop)?;
    let mut classifier = Classifier::new(device.description());
    let restart = Some(Reset::Restart);
    target::apply_reset_options(
        &mut *device,
        ResetOptions {
            reset: restart,
            frames: reset_options.frames.filter(|_| loaded.manifest.is_none()),
        },
    )?;
    let original = reproduce(&mut *device, &mut classifier, &loaded.case)?.ok_or_else(|| {
        let name = file.display();
        Error::new(format!("{name} neither crashes, hangs nor fails, in {ATTEMPTS} runs"))
            .cure("Give the target and the flags with which it was found, and try those with `pixelfuzz replay`.")
    })?;
    if let Some(message) = original
        .bug
        .message
        .as_ref()
        .filter(|_| original.bug.outcome.is_script_error())
    {
        return Err(Error::new(format!(
            "{} does not fit this target: {message}",
            file.display()
        ))
        .cure("See the widgets that are there with `pixelfuzz replay --widgets`."));
    }
    console::notice(format_args!("the bug to keep: {}", original.bug));

    let (progress_bar, mut is_late) = (ProgressBar::spinner("minimising"), false);
    let limit = arguments
        .seconds
        .map(|seconds| Duration::from_secs(seconds.into()));
    let mut watcher = |best: &TestCase, runs: usize| {
        progress_bar.set_status(format_args!(
            "{} left after {}",
            size_in_words(best),
            count(runs, "run", "runs")
        ));
        is_late = limit.is_some_and(|limit| began.elapsed() >= limit);
        if is_late {
            Err(Error::new("the time is up"))
        } else {
            Ok(())
        }
    };
    let mut best = original.case.clone();
    let result = shorten(
        &mut *device,
        reset_options,
        &mut classifier,
        &original,
        &mut best,
        &mut watcher,
    );
    drop(progress_bar);

    let kept = match (&best.document, best.input()) {
        (None, _) => best.actions.len().to_string(),
        (_, Some(bytes)) => bytes.len().to_string(),
        _ => size_in_words(&best),
    };
    let lengths = format!("{kept} of {}", size_in_words(&loaded.case));
    let bytes = best.to_bytes_with(original.bug.is_critical_message());
    match &arguments.output {
        Some(path) => script_file::save(path, &bytes)?,
        None => _ = console::raw_result(&bytes)?,
    }
    match result {
        Ok(Some(bug)) => console::notice(format_args!("kept {lengths}, for: {bug}")),
        Ok(None) => console::warning(format_args!(
            "kept {lengths}, but the bug has not shown again in a new process"
        )),
        Err(error) => {
            console::notice(format_args!(
                "kept {lengths} so far; minimize the result to go on"
            ));
            if !is_late {
                return Err(error);
            }
        }
    }
    Ok(Status::Success)
}

/// Leaves out the actions that did not run.
fn reproduce(
    device: &mut dyn Device,
    classifier: &mut Classifier,
    case: &TestCase,
) -> Result<Option<Showing>> {
    let mut lesser = None;
    for _ in 0..ATTEMPTS {
        let report = device.run(case)?;
        if let Some(bug) = classifier.classify(&report).into_iter().next() {
            // One that is avoided is not counted among those that ran, but has a remark.
            let ran = report.actions + report.remarks.len();
            let case = case.with_actions(case.actions.iter().take(ran).cloned().collect());
            // A critical message may be the foreboding of a crash that does not always follow.
            if bug.outcome != Outcome::Critical {
                return Ok(Some(Showing { case, bug }));
            }
            lesser = Some(Showing { case, bug });
        }
    }
    Ok(lesser)
}

/// Takes the fastest reset whose result holds in a new process too, which needs no self-check.
/// Returns what `best` shows there.
fn shorten(
    device: &mut dyn Device,
    reset_options: ResetOptions,
    classifier: &mut Classifier,
    original: &Showing,
    best: &mut TestCase,
    watcher: &mut dyn FnMut(&TestCase, usize) -> Result<()>,
) -> Result<Option<Bug>> {
    let mut resets = device.description().resets.clone();
    if let Some(wish) = reset_options.reset {
        resets.retain(|reset| [wish, Reset::Restart].contains(reset));
    }
    for reset in resets {
        let is_usable = device.set_reset(reset).is_ok()
            && (reset == Reset::Restart
                || shows(device, classifier, original, &original.case)?.is_some());
        if !is_usable {
            continue;
        }
        let mut test = |device: &mut dyn Device, case: &TestCase| {
            triage::shows(device, classifier, &original.bug, case)
        };
        let mut minimizer = Minimizer::new(device, &mut test, &original.case, watcher);
        let result = minimizer.run();
        *best = minimizer.best;
        result?;
        device.set_reset(Reset::Restart)?;
        if let Some(bug) = shows(device, classifier, original, best)? {
            return Ok(Some(bug));
        }
    }
    Ok(None)
}

fn shows(
    device: &mut dyn Device,
    classifier: &mut Classifier,
    original: &Showing,
    case: &TestCase,
) -> Result<Option<Bug>> {
    for _ in 0..ATTEMPTS {
        let report = device.run(case)?;
        if let Some(bug) = classifier.find(&original.bug, &report) {
            return Ok(Some(bug));
        }
    }
    Ok(None)
}
