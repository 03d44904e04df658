//! `pixelfuzz minimize`: shortens one test case for as long as it shows the same bug.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use clap::{Args, value_parser};
use pixelfuzz_console::{self as console, ProgressBar, count};
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Device, Error, InputMode, Reset, Result};
use pixelfuzz_launch::cases::TargetOptions;
use pixelfuzz_launch::target;
use pixelfuzz_store::input_kind::size_in_words;
use pixelfuzz_store::manifest::ResetOptions;
use pixelfuzz_store::user_file;
use pixelfuzz_triage::{Reduced, Reduction};

use crate::Status;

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

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    let began = Instant::now();
    let after_flag = arguments.options.case_after_gui_flag();
    let file = arguments.file.as_ref().or(after_flag);
    let file =
        file.ok_or_else(|| Error::new("no test case was given").cure("Name one before `--`."))?;
    let loaded = arguments.options.read(file.clone())?;
    let is_script = loaded.case.input().is_none();
    match &arguments.output {
        Some(output) => user_file::check_for_case(output, Some(file), is_script)?,
        None if !is_script && std::io::stdout().is_terminal() => {
            return Err(
                Error::new("the result is raw bytes, which do not belong on a terminal")
                    .cure("Add -o FILE."),
            );
        }
        None => {}
    }
    let (mut device, reset_options) = arguments.options.open(&loaded, None, stop)?;
    // A campaign may have merged frames, but a script must not depend on that.
    let frames = reset_options.frames.filter(|_| loaded.manifest.is_none());
    let plain = ResetOptions {
        reset: Some(Reset::Restart),
        frames,
        is_direct: None,
    };
    let (_, input) = target::apply_reset_options(&mut *device, plain)?;
    let tries_direct = reset_options.is_direct != Some(false)
        && device.description().capabilities.takes_direct_input;
    let inputs = [tries_direct.then_some(InputMode::Direct), Some(input)];
    let inputs: Vec<_> = inputs.into_iter().flatten().collect();
    let mut reduction = start(&mut *device, &loaded.case, file)?;
    console::notice(format_args!("the bug to keep: {}", reduction.bug()));

    let progress_bar = ProgressBar::spinner("minimising");
    let limit = arguments
        .seconds
        .map(|seconds| Duration::from_secs(seconds.into()));
    let ending = reduction.run(
        &mut *device,
        reset_options.reset,
        &inputs,
        &mut |best, runs| {
            let (size, runs) = (size_in_words(best), count(runs, "run", "runs"));
            progress_bar.set_status(format_args!("{size} left after {runs}"));
            limit.is_none_or(|limit| began.elapsed() < limit)
        },
    );
    drop(progress_bar);

    let best = reduction.best();
    let bytes = best.to_bytes_with(reduction.bug().is_critical_message());
    match &arguments.output {
        Some(path) => user_file::write(path, &bytes)?,
        None => _ = console::raw_result(&bytes)?,
    }
    let size = match (&best.document, best.input()) {
        (None, _) => best.actions.len().to_string(),
        (_, Some(bytes)) => bytes.len().to_string(),
        _ => size_in_words(best),
    };
    let kept = format!("kept {size} of {}", size_in_words(&loaded.case));
    match &ending {
        Ok(Reduced::Verified(bug)) => console::notice(format_args!("{kept}, for: {bug}")),
        Ok(Reduced::Unverified) => console::warning(format_args!(
            "{kept}, but the bug has not shown again in a new process"
        )),
        Ok(Reduced::Stopped) | Err(_) => {
            console::notice(format_args!("{kept} so far; minimize the result to go on"));
        }
    }
    ending.map(|_| Status::Success)
}

/// Fails unless the case shows a bug of the application.
fn start(device: &mut dyn Device, case: &TestCase, file: &Path) -> Result<Reduction> {
    let (name, _progress) = (file.display(), ProgressBar::spinner("reproducing the bug"));
    let reduction = Reduction::start(device, case)?.ok_or_else(|| {
        Error::new(format!("{name} neither crashes, hangs nor fails, in {} runs", Reduction::ATTEMPTS))
            .cure("Give the target and the flags with which it was found, and try those with `pixelfuzz replay`.")
    })?;
    match &reduction.bug().message {
        Some(message) if reduction.bug().is_script_error() => Err(Error::new(format!(
            "{name} does not fit this target: {message}"
        ))
        .cure("See the widgets that are there with `pixelfuzz replay --widgets`.")),
        _ => Ok(reduction),
    }
}
