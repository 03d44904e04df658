//! An installed application, and the commands that concern it as a whole.

use serde::{Deserialize, Serialize};

use super::gestures::{Gestures, Unsupported};
use super::keys::quoted;
use crate::case::Action;
use crate::screen::{Area, Screen};

pub const AS_FROM_LAUNCHER: &str =
    "-a android.intent.action.MAIN -c android.intent.category.LAUNCHER";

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
    /// The lines for the device's shell that perform an action on a screen. No touch is outside its
    /// windows. `first` is the window that was active when the run began.
    pub fn commands(
        &self,
        action: &Action,
        screen: &Screen,
        first: Option<Area>,
    ) -> Result<Vec<String>, Unsupported> {
        let (api, relaunch) = (self.api, self.launch(false));
        Gestures {
            api,
            relaunch,
            screen,
            first,
        }
        .commands(action)
    }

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
