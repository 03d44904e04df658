//! Staying inside the application.
//!
//! No action is sent unless one of its windows has just been seen to have the focus. Any other window
//! gets only the back button, or a tap on one of the system's own buttons that are listed here.

use std::time::{Duration, Instant};

use super::dump;
use super::gestures::{BACK, tap};
use super::log::Log;
use super::session::Session;
use super::windows::Windows;
use crate::screen::Screen;
use crate::{Error, Result};

/// How long a change of windows may take.
const PATIENCE: Duration = Duration::from_secs(2);
const GLANCE: Duration = Duration::from_millis(30);
/// An application may ask for one permission after another.
const MOST_PROMPTS: usize = 12;

/// The ends of the names of packages that ask for permissions.
const PROMPTERS: [&str; 2] = [".permissioncontroller", ".packageinstaller"];
const ALLOWING: [&str; 4] = [
    "permission_allow_button",
    "permission_allow_foreground_only_button",
    "permission_allow_all_button",
    "permission_allow_one_time_button",
];
const DENYING: [&str; 3] = [
    "permission_deny_button",
    "permission_deny_and_dont_ask_again_button",
    "permission_no_upgrade_button",
];
/// In the dialogs for a crash and an ANR. Waiting leaves another application alive.
const DISMISSING: [&str; 2] = ["aerr_wait", "aerr_close"];

impl Session<'_> {
    pub(super) fn windows(&mut self) -> Result<Windows> {
        Ok(Windows::parse(&self.link.ask(self.android_app.windows())?))
    }

    /// Looks until the windows are as wanted or the run is over, but not for long.
    fn windows_once(&mut self, are_wanted: impl Fn(&Windows) -> bool) -> Result<Windows> {
        let began = Instant::now();
        loop {
            let windows = self.windows()?;
            if are_wanted(&windows)
                || began.elapsed() > PATIENCE
                || self.link.wait(GLANCE, Log::has_trouble)?
            {
                return Ok(windows);
            }
        }
    }

    /// Brings the application to the front, without a keyboard over it, and returns its windows. It has
    /// none if the run is over.
    pub(super) fn come_back(&mut self) -> Result<(Windows, Screen)> {
        let android_app = self.android_app;
        let is_at_rest = |windows: &Windows| match windows.package() {
            Some(package) if package == android_app.package => windows.screen_of(package).is_some(),
            package => package.is_some(),
        };
        let mut ways = [
            BACK.into(),
            android_app.launch(false),
            BACK.into(),
            BACK.into(),
            android_app.launch(true),
        ]
        .into_iter();
        let (mut windows, mut prompts) = (self.windows_once(is_at_rest)?, 0..MOST_PROMPTS);
        self.has_left_app |=
            windows.package() != Some(&android_app.package) || windows.has_keyboard();
        while !self.is_over() {
            if windows.screen_of(&android_app.package).is_some()
                && windows.has_keyboard()
                && self.hides_keyboard
            {
                self.link.ask(BACK)?;
                windows =
                    self.windows_once(|windows| !windows.has_keyboard() && is_at_rest(windows))?;
                // If it stays, the button may have gone to the application.
                self.hides_keyboard = !windows.has_keyboard();
            }
            if let Some(screen) = windows.screen_of(&android_app.package) {
                return Ok((windows, screen));
            }
            // It may be gone because it has crashed.
            self.link.catch_up()?;
            let answer = if prompts.next().is_some() {
                self.answer(&windows)?
            } else {
                None
            };
            if self.is_over() {
                break;
            }
            let command = answer
                .or_else(|| ways.next())
                .ok_or_else(|| self.is_kept_out(&windows))?;
            let before = windows.focus;
            self.link.ask(&command)?;
            // A prompt keeps its window for the next question, and a launcher ignores the back button.
            let is_launch = command.contains("am start");
            self.link.wait(self.settings.pace, Log::has_trouble)?;
            windows =
                self.windows_once(|now| is_at_rest(now) && !(is_launch && now.focus == before))?;
        }
        Ok(Default::default())
    }

    /// The tap for a prompt or an error dialog of the system's, if one is in front.
    fn answer(&mut self, windows: &Windows) -> Result<Option<String>> {
        let package = windows.package().unwrap_or_default();
        let allows = self
            .settings
            .android
            .as_ref()
            .is_some_and(|android| android.allows_permissions);
        let buttons = match PROMPTERS.iter().any(|end| package.ends_with(end)) {
            true if allows => &ALLOWING[..],
            true => &DENYING,
            false if package == "android" && !self.is_over() => &DISMISSING,
            false => return Ok(None),
        };
        let views = dump::parse(&self.link.ask(dump::COMMAND)?)
            .unwrap_or_default()
            .0;
        let has_id = |id: &&str| {
            views
                .iter()
                .find(|view| view.get("resource-id").rsplit('/').next() == Some(id))
        };
        let is_still_there = self.windows()?.focus == windows.focus;
        Ok(buttons
            .iter()
            .find_map(has_id)
            .filter(|_| is_still_there)
            .map(|view| tap(view.widget.spot())))
    }

    fn is_kept_out(&self, windows: &Windows) -> Error {
        let front = windows
            .package()
            .map(|package| format!(", as {package} stays there"));
        Error::new(format!("{} cannot be brought to the front{}", self.android_app.package, front.unwrap_or_default()))
            .cure("Unlock the device and keep its screen on, and see that the application starts from its icon.")
    }
}
