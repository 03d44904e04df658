//! An installed application, and the commands that concern it as a whole.

use serde::{Deserialize, Serialize};

use super::keys::quoted;

pub const AS_FROM_LAUNCHER: &str =
    "-a android.intent.action.MAIN -c android.intent.category.LAUNCHER";

/// In this time the launcher becomes idle, upon which the activity saves its state and is stopped.
const PAUSE: &str = "sleep 0.5";

/// An application on a device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AndroidApp {
    /// Its name, which needs no quotes in a shell.
    pub package: String,
    /// The activity that its icon starts, as `PACKAGE/CLASS`.
    pub activity: String,
    /// The API level of the device.
    pub api: u32,
}

impl AndroidApp {
    /// The command that does what its icon does. With `anew`, its other activities are closed.
    pub fn launch(&self, anew: bool) -> String {
        // NEW_TASK, with CLEAR_TASK or RESET_TASK_IF_NEEDED.
        let flags = if anew { "0x10008000" } else { "0x10200000" };
        // It may wait for ever if an activity ends as it starts.
        format!(
            "timeout 20 am start -W {AS_FROM_LAUNCHER} -f {flags} -n {}",
            quoted(&self.activity)
        )
    }

    /// The command that sends it to the background, runs the commands in `meanwhile`, and brings it back.
    fn in_background(&self, meanwhile: &str) -> String {
        let launch = self.launch(false);
        format!("input keyevent KEYCODE_HOME; {meanwhile}; {launch} >/dev/null 2>&1")
    }

    pub(super) fn go_home(&self) -> String {
        self.in_background(PAUSE)
    }

    /// `am kill` ends a process only once its activities have saved their state, and never one that
    /// the user would miss.
    pub(super) fn kill(&self) -> String {
        let package = &self.package;
        self.in_background(&format!(
            "for _ in 1 2 3 4 5 6 7 8; do {PAUSE}; am kill {package}; pidof {package} >/dev/null || break; done; \
             pidof {package} >/dev/null && echo 'Android keeps the process, perhaps for a service'"
        ))
    }

    /// Android ends the process a moment after it has lost a permission.
    pub(super) fn revoke(&self, permission: &str) -> String {
        let (package, permission) = (&self.package, quoted(permission));
        self.in_background(&format!(
            "{PAUSE}; pm revoke {package} {permission}; {PAUSE}"
        ))
    }

    /// The command that gives it a permission.
    pub fn grant(&self, permission: &str) -> String {
        format!("pm grant {} {}", self.package, quoted(permission))
    }

    /// No other application can get the link.
    pub(super) fn open_link(&self, link: &str) -> String {
        format!(
            "timeout 20 am start -W -a android.intent.action.VIEW -d {} -p {} 2>&1 | grep -E '^(Error|Security|java)'",
            quoted(link),
            self.package
        )
    }

    /// The command that prints its windows, and which of them has the focus.
    pub fn windows(&self) -> &'static str {
        // From Android 10 on, the focus is in a part of its own. All parts together would have an old one too, from the last ANR.
        if self.api < 29 {
            "dumpsys window windows"
        } else {
            "dumpsys window windows; dumpsys window displays"
        }
    }

    /// The command that ends it, and perhaps deletes its data.
    pub fn stop(&self, clears_data: bool) -> String {
        let verb = if clears_data {
            "pm clear"
        } else {
            "am force-stop"
        };
        format!("{verb} {}", self.package)
    }
}
