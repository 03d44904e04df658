//! How to run a target.

use std::ffi::OsString;
use std::fmt::{self, Display};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::case::Action;

/// How each run gets a fresh application, fastest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reset {
    /// A copy of the application and its X server, frozen with the first window open.
    Snapshot,
    /// A copy of the application from before `main`.
    Fork,
    /// A new process.
    Restart,
}

/// Which time the target sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Clock {
    /// Time jumps ahead whenever everything is asleep.
    Virtual,
    /// The system's.
    Real,
}

/// Where coverage comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CoverageMode {
    /// Edge counters that one of AFL++'s compilers built in.
    Afl,
    /// A breakpoint on each basic block.
    Breakpoints,
    /// Nowhere.
    None,
}

/// How often the target paints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Frames {
    /// After the last action and now and then, with all that has changed by then.
    Merged,
    /// Whenever it likes.
    All,
}

macro_rules! display_in_lower_case {
    ($($type:ty),*) => {$(
        impl Display for $type {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.pad(&format!("{self:?}").to_lowercase())
            }
        }
    )*};
}
display_in_lower_case!(Reset, Clock, CoverageMode, Frames);

/// Everything about a run but its actions, and what the self-check chooses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    /// The target and its arguments.
    pub command: Vec<OsString>,
    /// Its working directory.
    pub directory: OsString,
    /// The clock. A target that cannot load the runtime gets the real one in any case.
    pub clock: Clock,
    /// The source of coverage, or none to choose by the target.
    pub coverage: Option<CoverageMode>,
    /// Shared libraries that get breakpoints, by name or path.
    pub cover: Vec<OsString>,
    /// The time on the target's clock after each action.
    pub pace: Duration,
    /// The time on the target's clock after the last action.
    pub settle: Duration,
    /// The real time after which a run is a hang.
    pub timeout: Option<Duration>,
    /// The most address space for each of the target's processes, in bytes.
    pub memory: Option<u64>,
    /// Whether the target may use the network.
    pub network: bool,
    /// Actions that are part of the application's start.
    pub setup: Vec<Action>,
    /// Regular expressions for the names of widgets that no action may work.
    pub avoid: Vec<String>,
    /// A folder, by an absolute path without links, whose contents the home begins with.
    pub home: Option<OsString>,
}
