//! Explaining why a target does not start.

use std::time::Duration;

use pixelfuzz_instrumentation::process::Pid;

use super::clock_driver::NotIdle;
use crate::program::Emulator;
use crate::services::{ENDED_EARLY, STILL_STARTING, STUCK};
use crate::target::Target;
use crate::{Error, Outcome, Resource, Settings};

/// A start that has failed.
pub struct StartError {
    pub error: Error,
    /// The launcher and how it ended, if the target itself is the cause. With a document, that is
    /// the outcome of a run.
    pub ending: Option<(Pid, Outcome)>,
}

pub type StartResult<T> = Result<T, StartError>;

impl From<Error> for StartError {
    fn from(error: Error) -> Self {
        Self {
            error,
            ending: None,
        }
    }
}

impl From<StartError> for Error {
    fn from(failure: StartError) -> Self {
        failure.error
    }
}

/// For a target that has not become idle within `limit`.
pub fn never_idle(failure: NotIdle, limit: Duration, target: &Target, output: &str) -> Error {
    let (what, cure) = match failure {
        NotIdle::Failed(error) => return error,
        NotIdle::Runaway(resource) => (
            format!("{} as it starts", resource.excess()),
            match resource {
                Resource::Memory => "If it needs that much, give it a limit of its own with -m.",
                _ => "Check that the same command opens a window on a desktop, with an empty home.",
            },
        ),
        NotIdle::Busy => (
            format!("{STILL_STARTING} {} s", limit.as_secs()),
            "The target must open a window and then become idle. If it is only slow, allow more time with -t.",
        ),
    };
    let cause = format!("{} {what}", target.name());
    Error::new(cause).with_output(output).cure(cure)
}

/// For a target that sleeps without having done what is `awaited`.
pub fn stuck(target: &Target, awaited: &str) -> Error {
    Error::new(format!("{} {STUCK} {awaited}", target.name())).cure(
        "The target must open a window by itself: check its arguments.\n\
         A wrapper script must pass its environment on.",
    )
}

/// For a target that has ended without having done what is `awaited`.
pub fn ended_early(
    settings: &Settings,
    target: &Target,
    outcome: Option<Outcome>,
    awaited: &str,
) -> Error {
    let how = match outcome {
        Some(Outcome::Exit(code)) => format!("exited with status {code}"),
        Some(crash) => format!("died of {}", crash.kind().unwrap_or_default()),
        None => "ended".to_owned(),
    };
    let cure = match outcome {
        _ if settings.memory.is_some() => "It may need more memory than -m allows: try -m none.",
        _ if settings.opens_document() => {
            "Give -i a folder whose first file is a document that it opens."
        }
        _ if target.emulator().is_some_and(Emulator::is_foreign) => {
            "Check that --sysroot names a folder with its loader and its libraries."
        }
        Some(Outcome::Exit(0)) => {
            "The target must be a graphical program. If this is a launcher that hands over to systemd or\n\
                 to a running copy, it cannot be followed: give the program that it starts, after `--`."
        }
        _ => {
            "Check that the same command opens a window on a desktop. In the sandbox it has an empty home and\n\
                 no network, and a wrapper script can be followed only if it passes its environment on."
        }
    };
    Error::new(format!("{} {how} {ENDED_EARLY} {awaited}", target.name())).cure(cure)
}
