//! `pixelfuzz record`: writes down your own use of an application as a script.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::Args;
use pixelfuzz_console::{self as console, count};
use pixelfuzz_harness::case::{Action, TestCase};
use pixelfuzz_harness::mirror::Mirror;
use pixelfuzz_harness::{Error, Outcome, Result};
use pixelfuzz_launch::options::{RunOptions, default_settings};
use pixelfuzz_launch::{interactive, modes, target};
use pixelfuzz_store::user_file;

use crate::Status;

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
    user_file::check_for_case(&arguments.output, None, true)?;
    let settings = arguments
        .run
        .apply_to(default_settings(&arguments.target))?;
    modes::require_local(&settings)?;
    if settings.names_file() {
        let cure = "Write a document's path in its place. \
            A campaign gives the script a document of its own.";
        return Err(Error::new("record has no document to put in place of @@").cure(cure));
    }
    let mirror = Mirror::open("record", "Run this on a desktop with X11 or Xwayland.")?;
    let mut device = target::open(&settings, None, stop)?;
    target::apply_reset_options(&mut *device, arguments.run.reset_options())?;
    let run = device.start()?;
    console::notice("recording; close the window or press Ctrl-C here to end it");

    let save = |actions: &[Action]| {
        let case = TestCase::of_actions(actions.to_vec());
        user_file::write(&arguments.output, case.to_bytes())
    };
    let (actions, result) = interactive::record(run, &mirror, settings.pace, save);
    let name = arguments.output.display();
    if actions.is_empty() {
        console::notice(format_args!(
            "nothing was done, so {name} has not been written"
        ));
    } else {
        save(&actions)?;
        let actions = count(actions.len(), "action", "actions");
        console::notice(format_args!("{name} has {actions}"));
    }
    match result {
        Ok(result) if result.outcome != Outcome::Ok => {
            console::notice(format_args!(
                "the application has ended in {}",
                result.outcome
            ));
        }
        Err(error) if !stop.load(Ordering::Relaxed) => return Err(error),
        _ => {}
    }
    Ok(Status::Success)
}
