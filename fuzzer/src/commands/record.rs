//! `pixelfuzz record`.
//!
//! The person works a mirror of the sandbox's screen. The target gets only the actions that are
//! written down, so what the person sees is what the script does.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use clap::Args;
use pixelfuzz_harness::case::{Action, TestCase};
use pixelfuzz_harness::x11::{Mirror, UserInput};
use pixelfuzz_harness::{Error, Outcome, Result, Run};

use crate::Status;
use crate::transcript::Transcript;
use pixelfuzz_console as console;
use pixelfuzz_console::count;
use pixelfuzz_launch::modes;
use pixelfuzz_launch::options::{RunOptions, default_settings};
use pixelfuzz_launch::target;
use pixelfuzz_store::manifest::ResetOptions;
use pixelfuzz_store::script_file;

/// The target's clock stands still for this long after an input, so that a double click stays one.
const DOUBLE_CLICK: Duration = Duration::from_millis(400);
/// Then it runs in steps of so many milliseconds, and the pace.
const TICK: u32 = 100;
const GLANCE: Duration = Duration::from_millis(10);

#[derive(Args)]
pub struct Arguments {
    /// Where the script goes
    #[arg(short = 'o', value_name = "FILE")]
    output: PathBuf,
    /// GUI mode, which is the default here
    #[arg(short = 'g', hide = true)]
    _gui: bool,
    /// The application and its arguments
    #[arg(last = true, required = true, value_name = "TARGET")]
    target: Vec<OsString>,
    #[command(flatten)]
    run: RunOptions,
}

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    script_file::check(&arguments.output, None, true)?;
    let settings = arguments
        .run
        .apply_to(default_settings(&arguments.target))?;
    modes::require_local(&settings)?;
    if settings.names_file() {
        return Err(Error::new("there is no document for @@ to stand for").cure("Write a document's path in its place. A campaign gives the script a document of its own."));
    }
    let mirror = Mirror::open("record", "Run this on a desktop with X11 or Xwayland.")?;
    let mut device = target::open(&settings, None, stop)?;
    target::apply_reset_options(
        &mut *device,
        arguments.run.reset_options_over(ResetOptions::default()),
    )?;
    let mut run = device.start()?;
    console::notice("recording; close the window or press Ctrl-C here to end it");

    let mut transcript = Transcript::default();
    let followed = follow(
        &mut *run,
        &mirror,
        &mut transcript,
        &arguments.output,
        settings.pace,
    );
    let report = followed.and_then(|()| run.finish());
    transcript.end_pause();
    let (actions, name) = (&transcript.actions, arguments.output.display());
    if actions.is_empty() {
        console::notice(format_args!(
            "nothing was done, so {name} has not been written"
        ));
    } else {
        script_file::save(
            &arguments.output,
            &TestCase::of_actions(actions.clone()).to_bytes(),
        )?;
        console::notice(format_args!(
            "{name} has {}",
            count(actions.len(), "action", "actions")
        ));
    }
    match report {
        Ok(report) if report.outcome != Outcome::Ok => {
            console::notice(format_args!(
                "the application has ended in {}",
                report.outcome
            ));
        }
        Err(error) if !stop.load(Ordering::Relaxed) => return Err(error),
        _ => {}
    }
    Ok(Status::Success)
}

/// Returns once the person has closed the window, or the run is over.
fn follow(
    run: &mut dyn Run,
    mirror: &Mirror,
    transcript: &mut Transcript,
    output: &Path,
    pace: Duration,
) -> Result<()> {
    let tick = Duration::from_millis(TICK.into()) + pace;
    let (mut shown, mut next_tick) = (None, Instant::now());
    loop {
        let inputs = mirror.inputs()?;
        if inputs.is_empty() && Instant::now() < next_tick {
            std::thread::sleep(GLANCE);
            continue;
        }
        if inputs.is_empty() {
            next_tick = Instant::now() + tick;
            let before = run.screen()?;
            let goes_on = run.step(&Action::Wait(TICK))?.goes_on;
            transcript.pause(
                tick.as_millis().try_into().unwrap_or(TICK),
                !goes_on || run.screen()? != before,
            );
            if !goes_on {
                return Ok(());
            }
        }
        for input in inputs {
            if input == UserInput::Close {
                return Ok(());
            }
            for action in transcript.take(input, &run.screen()?) {
                script_file::save(
                    output,
                    &TestCase::of_actions(transcript.actions.clone()).to_bytes(),
                )?;
                if !run.step(&action)?.goes_on {
                    return Ok(());
                }
            }
            next_tick = Instant::now() + DOUBLE_CLICK;
        }
        let screen = run.screenshot()?;
        if shown.as_ref() != Some(&screen) {
            let last = transcript.actions.last();
            let caption = last.map_or_else(|| "recording".into(), Action::to_string);
            mirror.show(shown.insert(screen), &caption)?;
        }
    }
}
