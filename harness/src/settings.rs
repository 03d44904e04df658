//! How to run a target.

use std::ffi::OsString;
use std::fmt::{self, Display};
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::case::Action;
use crate::{Capabilities, Outcome, Service, Services};

/// Without `-t`, an application hangs when it is busy for this long in real time. It also hangs
/// when its main loop does not answer for this long on its own clock, or for `-t` if that is longer.
pub const HANG_TIMEOUT: Duration = Duration::from_secs(5);

/// What a test case is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    /// Actions, and a document if the command has `@@` in it.
    #[default]
    Gui,
    /// Bytes on standard input, or in the file that `@@` stands for.
    File,
    /// Bytes, by which a program of the user's works the GUI.
    Driver(Driver),
}

/// A program that works the GUI.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Driver {
    /// An absolute path.
    pub program: OsString,
    /// The absolute path at which it finds its input.
    pub input: OsString,
}

impl Driver {
    /// The name of the file with its input.
    pub const INPUT_NAME: &str = ".cur_input";
    /// The environment variable with that file's path.
    pub const INPUT_VARIABLE: &str = "PIXELFUZZ_INPUT";

    /// The command that starts it.
    pub fn command(&self) -> Vec<OsString> {
        let is_python = Path::new(&self.program)
            .extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("py"));
        is_python
            .then(|| "python3".into())
            .into_iter()
            .chain([self.program.clone()])
            .collect()
    }
}

/// What is particular to a target on Android.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Android {
    /// The serials of the devices, one for each worker. The first is the one to use.
    pub serials: Vec<String>,
    /// Whether the user has asked for the application's data to be cleared before each run.
    pub clears_data: bool,
    /// Whether a prompt for a permission is answered with yes.
    pub allows_permissions: bool,
    /// Which server the device is worked through.
    pub server: AndroidServer,
}

/// Where the `u2.jar` of uiautomator2 comes from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum AndroidServer {
    /// The Python package is not installed, so plain adb does the work.
    #[default]
    Missing,
    /// From the Python package. Plain adb does the work if it fails to start.
    Installed(OsString),
    /// From the user's flag.
    Given(OsString),
    /// The user has asked for plain adb.
    Off,
}

/// How each run gets a fresh application.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reset {
    /// A copy of the application and its display server, frozen with the first window open.
    Snapshot,
    /// A copy of the application from before `main`.
    Fork,
    /// A new process.
    Restart,
    /// On Android, the first screen anew in the same process.
    Back,
    /// On Android, a new process without the application's data.
    Clear,
}

/// Which time the target sees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Clock {
    /// Time jumps ahead whenever everything is asleep.
    #[default]
    Virtual,
    /// The system's.
    Real,
}

/// The protocol between a target and its display server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DisplayKind {
    /// Xvfb serves it.
    #[default]
    X11,
    /// pixelfuzz's own compositor serves it.
    Wayland,
}

impl DisplayKind {
    /// Its name in a sentence.
    pub fn title(self) -> &'static str {
        ["X11", "Wayland"][self as usize]
    }

    /// The one that it is not.
    #[must_use]
    pub fn other(self) -> Self {
        [Self::Wayland, Self::X11][self as usize]
    }
}

/// Where coverage comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CoverageMode {
    /// Edge counters that one of AFL++'s compilers built in.
    Afl,
    /// A breakpoint on each basic block.
    Breakpoints,
    /// The lines of a program in Python, Java or JavaScript. If that is asked for, any other program gets breakpoints.
    Lines,
    /// Edge counters of an emulator that the target runs in.
    Qemu,
    /// The probes that `JaCoCo` has built into an Android application, and its activities.
    Jacoco,
    /// The activities of an Android application.
    Activities,
    /// Nowhere.
    None,
}

/// How often the target paints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Frames {
    /// After the last action and now and then, with all that has changed by then.
    Merged,
    /// Whenever it likes.
    #[default]
    All,
}

/// How actions reach the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum InputMode {
    /// As events from the display server.
    Real(Frames),
    /// As calls of the toolkit where those do the same, with layout and painting put off.
    Direct,
}

impl InputMode {
    /// What a user would get. Every finding must show this way.
    pub const PLAIN: Self = Self::Real(Frames::All);
}

impl Default for InputMode {
    fn default() -> Self {
        Self::PLAIN
    }
}

impl Display for InputMode {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(match self {
            Self::Real(_) => "real",
            Self::Direct => "direct",
        })
    }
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
display_in_lower_case!(Reset, Clock, CoverageMode, DisplayKind, Frames);

/// Everything about a run but its actions, and what the self-check chooses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    /// What a test case is.
    pub mode: Mode,
    /// The target and its arguments.
    pub command: Vec<OsString>,
    /// Its working directory.
    pub directory: OsString,
    /// The clock. A target that cannot load the runtime gets the real one in any case.
    pub clock: Clock,
    /// The kind of display, or none to take Wayland only for a target that opens no window on X11.
    pub display: Option<DisplayKind>,
    /// The source of coverage, or none to choose by the target.
    pub coverage: Option<CoverageMode>,
    /// Shared libraries that are covered too, by name or path.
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
    /// Whether it runs without a sandbox.
    pub is_unconfined: bool,
    /// What it is provided with, or none to choose by how it starts.
    pub services: Option<Services>,
    /// Actions that are part of the application's start.
    pub setup: Vec<Action>,
    /// Regular expressions for the names of widgets that no action may work.
    pub avoid: Vec<String>,
    /// A folder, by an absolute path without links, whose contents the home begins with.
    pub home: Option<OsString>,
    /// Files and folders of the user's that the target sees, by absolute paths.
    pub exposed: Vec<OsString>,
    /// Files and folders that may have secrets in them. They seem empty, even in the working directory.
    pub withheld: Vec<OsString>,
    /// Further commands that run in the same sandbox, which must show their programs and files too.
    pub other_commands: Vec<Vec<OsString>>,
    /// Variables for the target alone.
    pub environment: Vec<(OsString, OsString)>,
    /// Where QEMU looks first for the target's loader and libraries.
    pub sysroot: Option<OsString>,
    /// The ending of the file that `@@` stands for in file mode.
    pub extension: Option<String>,
    /// An exit status that counts as a crash.
    pub crash_code: Option<i32>,
    /// Set if the command is the name of a package on an Android device.
    pub android: Option<Android>,
}

impl Settings {
    /// The most that a device can do with these settings, before it has seen the target.
    pub fn capabilities(&self) -> Capabilities {
        match (&self.android, &self.mode) {
            (Some(android), _) => Capabilities::android(!matches!(
                android.server,
                AndroidServer::Missing | AndroidServer::Off
            )),
            (None, Mode::File) => Capabilities::FILE,
            (None, _) => Capabilities::DESKTOP,
        }
    }

    /// The settings of one worker, counted from 0.
    #[must_use]
    pub fn for_worker(&self, number: usize) -> Self {
        let mut own = self.clone();
        if let Some(Android { serials, .. }) = &mut own.android {
            *serials = serials.get(number).cloned().into_iter().collect();
        }
        own
    }

    /// Whether a service is among those that have been chosen.
    pub fn provides(&self, service: Service) -> bool {
        let brings = |one: &Service| {
            *one == service || (*one, service) == (Service::Accessibility, Service::Bus)
        };
        self.services.iter().flatten().any(brings)
    }

    /// Whether an argument has `@@` in it.
    pub fn names_file(&self) -> bool {
        self.command
            .iter()
            .skip(1)
            .any(|word| word.to_string_lossy().contains("@@"))
    }

    /// Whether a graphical application starts with a file from the test case.
    pub fn opens_document(&self) -> bool {
        self.mode != Mode::File && self.names_file()
    }

    /// By how much limits in real time are stretched. Emulated code takes about that much longer,
    /// once it is translated.
    pub fn slowdown(&self) -> u32 {
        if self.coverage == Some(CoverageMode::Qemu) {
            5
        } else {
            1
        }
    }

    /// The real time after which a target that stays busy counts as hanging.
    pub fn hang_limit(&self) -> Duration {
        // File mode has the same default as afl-fuzz.
        let usual = if self.mode == Mode::File {
            Duration::from_secs(1)
        } else {
            HANG_TIMEOUT
        };
        self.timeout.unwrap_or(usual * self.slowdown())
    }

    /// What an outcome is to the user.
    pub fn judge(&self, outcome: Outcome) -> Outcome {
        match outcome {
            Outcome::Exit(code) if self.crash_code == Some(code) => Outcome::ErrorExit(code),
            _ => outcome,
        }
    }
}

/// Serde's own form of a path must be UTF-8.
pub(crate) mod any_path {
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
        path.as_os_str().serialize(out)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(source: D) -> Result<PathBuf, D::Error> {
        OsString::deserialize(source).map(PathBuf::from)
    }
}
