//! How a run ended, as a device sees it. Which bug that is, if any, is for triage to say.

use std::fmt::{self, Display};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use serde::{Deserialize, Serialize};

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Outcome {
    /// The application is still running, and answers.
    Ok,
    /// It quit, with this exit code.
    Exit(i32),
    /// It got this fatal signal and did not recover.
    Crash(i32),
    /// It has exited with an error that no quit has asked for, after a panic, or with the status that
    /// the user counts as a crash.
    ErrorExit(i32),
    /// It has exited over an error from the X server.
    XError,
    /// The Wayland compositor has disconnected it over a request that the protocol forbids.
    ProtocolError,
    /// Android has ended it over an exception that it did not catch.
    Exception,
    /// Android has found that it does not respond.
    NotResponding,
    /// It has taken more of this than a run may.
    OutOf(Resource),
    /// It never came to rest, or ran out of time, and its main loop does not answer.
    Busy,
    /// It never came to rest, but its main loop answers.
    Slow,
    /// It is asleep, and its main loop does not answer.
    Deadlock,
    /// It was stopped while it was busy, too early to tell a hang from slow work.
    CutOff,
    /// The script cannot go on: a widget that it names is not there, or could not be looked for.
    NoWidget,
    /// The script cannot go on: the device cannot type its text.
    Untypable,
    /// An `expect` line does not hold, or the application has quit before it.
    Unmet,
    /// The script says nothing of this state: an `assume` line does not hold.
    Unassumed,
}

/// What a run can take too much of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "see `excess`")]
pub enum Resource {
    Memory,
    Processes,
    Space,
    Windows,
}

impl Resource {
    /// Words that complete "It".
    pub fn excess(self) -> &'static str {
        match self {
            Self::Memory => "takes more than 1 GiB of new memory",
            Self::Processes => "has more than 256 processes",
            Self::Space => "writes more than 1 GiB of files",
            Self::Windows => "has more than 1000 windows open",
        }
    }
}

impl Outcome {
    /// What an exit status means.
    pub fn of_status(status: ExitStatus) -> Self {
        match status.signal() {
            Some(signal) if Self::is_status_of_quit(128 + signal) => Self::Exit(128 + signal),
            Some(signal) => Self::Crash(signal),
            None => Self::Exit(status.code().unwrap_or(0)),
        }
    }

    /// Whether a shell would give this status for a signal that asks a program to quit. Some programs
    /// quit by sending one to themselves.
    pub(crate) fn is_status_of_quit(code: i32) -> bool {
        matches!(code - 128, libc::SIGTERM | libc::SIGINT | libc::SIGHUP)
    }

    /// `ok`, `exit`, `crash`, `hang` or `failed`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Exit(_) => "exit",
            Self::Crash(_)
            | Self::ErrorExit(_)
            | Self::XError
            | Self::ProtocolError
            | Self::Exception
            | Self::OutOf(_) => "crash",
            Self::Busy | Self::Slow | Self::Deadlock | Self::NotResponding => "hang",
            Self::CutOff | Self::NoWidget | Self::Untypable | Self::Unmet | Self::Unassumed => {
                "failed"
            }
        }
    }

    /// Which crash, hang or failure it is.
    pub fn kind(self) -> Option<String> {
        match self {
            Self::Ok | Self::Exit(_) => None,
            Self::Crash(signal) => Some(signal_name(signal)),
            Self::ErrorExit(code) => Some(format!("exit-{code}")),
            Self::XError => Some("x-error".into()),
            Self::ProtocolError => Some("protocol-error".into()),
            Self::OutOf(resource) => Some(format!("out-of-{resource:?}").to_lowercase()),
            Self::Exception => Some("exception".into()),
            Self::NotResponding => Some("anr".into()),
            Self::Untypable => Some("untypable".into()),
            Self::Busy => Some("busy".into()),
            Self::Slow => Some("slow".into()),
            Self::Deadlock => Some("deadlock".into()),
            Self::CutOff => Some("cut-off".into()),
            Self::NoWidget => Some("no-widget".into()),
            Self::Unmet => Some("expect".into()),
            Self::Unassumed => Some("assume".into()),
        }
    }

    /// The status of an exit, with an error or without.
    pub fn exit_code(self) -> Option<i32> {
        match self {
            Self::Exit(code) | Self::ErrorExit(code) => Some(code),
            _ => None,
        }
    }

    /// The signal of a crash.
    pub fn signal(self) -> Option<i32> {
        match self {
            Self::Crash(signal) => Some(signal),
            _ => None,
        }
    }

    /// Whether its name is `crash`.
    pub fn is_crash(self) -> bool {
        self.name() == "crash"
    }

    /// Whether its name is `hang`.
    pub fn is_hang(self) -> bool {
        self.name() == "hang"
    }

    /// Whether the script is at fault, and not the application.
    pub fn is_script_error(self) -> bool {
        matches!(self, Self::NoWidget | Self::Untypable | Self::Unassumed)
    }

    /// Whether it is a crash or a hang.
    pub fn is_crash_or_hang(self) -> bool {
        self.is_crash() || self.is_hang()
    }
}

impl Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self, self.kind()) {
            (Self::Exit(code), _) => write!(out, "exit (status {code})"),
            (_, Some(kind)) => write!(out, "{} ({kind})", self.name()),
            (_, None) => out.write_str(self.name()),
        }
    }
}

fn signal_name(signal: i32) -> String {
    let name = match signal {
        libc::SIGQUIT => "SIGQUIT",
        libc::SIGILL => "SIGILL",
        libc::SIGTRAP => "SIGTRAP",
        libc::SIGABRT => "SIGABRT",
        libc::SIGBUS => "SIGBUS",
        libc::SIGFPE => "SIGFPE",
        libc::SIGKILL => "SIGKILL",
        libc::SIGUSR1 => "SIGUSR1",
        libc::SIGSEGV => "SIGSEGV",
        libc::SIGUSR2 => "SIGUSR2",
        libc::SIGPIPE => "SIGPIPE",
        libc::SIGALRM => "SIGALRM",
        libc::SIGXCPU => "SIGXCPU",
        libc::SIGXFSZ => "SIGXFSZ",
        libc::SIGSYS => "SIGSYS",
        _ => return format!("signal {signal}"),
    };
    name.to_owned()
}
