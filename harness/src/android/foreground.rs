//! Keeping the application in front.
//!
//! No action is sent unless one of its windows has just been seen to have the focus. Any other window
//! gets only the back button, or a tap on one of the system's own buttons that are listed here.

use std::time::{Duration, Instant};

use super::dump;
use super::link::Link;
use super::log::Log;
use super::windows::Windows;
use crate::android_app::{AndroidApp, BACK, tap};
use crate::screen::Screen;
use crate::{Error, Result, Settings};

/// How long a change of windows may take.
const WINDOW_CHANGE: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(30);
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

pub struct Foreground<'a> {
    app: &'a AndroidApp,
    settings: &'a Settings,
    /// Whether the back button has so far closed the soft keyboard.
    hides_keyboard: bool,
    has_left_app: bool,
}

impl<'a> Foreground<'a> {
    pub fn new(app: &'a AndroidApp, settings: &'a Settings) -> Self {
        Self {
            app,
            settings,
            hides_keyboard: true,
            has_left_app: false,
        }
    }

    pub fn app(&self) -> &'a AndroidApp {
        self.app
    }

    /// Whether another window has been in front since the last call.
    pub fn take_has_left_app(&mut self) -> bool {
        std::mem::take(&mut self.has_left_app)
    }

    pub fn is_in_front(&self, link: &mut Link) -> Result<bool> {
        Ok(self.windows(link)?.package() == Some(&self.app.package))
    }

    fn windows(&self, link: &mut Link) -> Result<Windows> {
        Ok(Windows::parse(&link.ask(self.app.windows())?))
    }

    /// Polls until the windows are as wanted or the run is over, but not for long.
    fn await_windows(
        &self,
        link: &mut Link,
        are_wanted: impl Fn(&Windows) -> bool,
    ) -> Result<Windows> {
        let began = Instant::now();
        loop {
            let windows = self.windows(link)?;
            if are_wanted(&windows)
                || began.elapsed() > WINDOW_CHANGE
                || link.wait(POLL_INTERVAL, Log::has_failure)?
            {
                return Ok(windows);
            }
        }
    }

    /// Brings the application to the front, without a keyboard over it, and returns its windows. It has
    /// none if the run is over.
    pub fn restore(&mut self, link: &mut Link) -> Result<(Windows, Screen)> {
        let app = self.app;
        let is_settled = |windows: &Windows| match windows.package() {
            Some(package) if package == app.package => windows.screen_of(package).is_some(),
            package => package.is_some(),
        };
        let mut remedies = [
            BACK.into(),
            app.launch(false),
            BACK.into(),
            BACK.into(),
            app.launch(true),
        ]
        .into_iter();
        let (mut windows, mut prompts) = (self.await_windows(link, is_settled)?, 0..MOST_PROMPTS);
        self.has_left_app |= windows.package() != Some(&app.package) || windows.has_keyboard();
        while !link.log.has_failure() {
            if windows.screen_of(&app.package).is_some()
                && windows.has_keyboard()
                && self.hides_keyboard
            {
                link.ask(BACK)?;
                windows = self.await_windows(link, |windows| {
                    !windows.has_keyboard() && is_settled(windows)
                })?;
                // If it stays, the button may have gone to the application.
                self.hides_keyboard = !windows.has_keyboard();
            }
            if let Some(screen) = windows.screen_of(&app.package) {
                return Ok((windows, screen));
            }
            // It may be gone because it has crashed.
            link.catch_up()?;
            let answer = if prompts.next().is_some() {
                self.answer_prompt(link, &windows)?
            } else {
                None
            };
            if link.log.has_failure() {
                break;
            }
            let command = answer
                .or_else(|| remedies.next())
                .ok_or_else(|| self.kept_out_error(&windows))?;
            let before = windows.focus;
            link.ask(&command)?;
            // A prompt keeps its window for the next question, and a launcher ignores the back button.
            let is_launch = command.contains("am start");
            link.wait(self.settings.pace, Log::has_failure)?;
            windows = self.await_windows(link, |now| {
                is_settled(now) && !(is_launch && now.focus == before)
            })?;
        }
        Ok(Default::default())
    }

    /// The tap for a prompt or an error dialog of the system's, if one is in front.
    fn answer_prompt(&self, link: &mut Link, windows: &Windows) -> Result<Option<String>> {
        let package = windows.package().unwrap_or_default();
        let allows = self
            .settings
            .android
            .as_ref()
            .is_some_and(|android| android.allows_permissions);
        let buttons = match PROMPTERS.iter().any(|end| package.ends_with(end)) {
            true if allows => &ALLOWING[..],
            true => &DENYING,
            false if package == "android" && !link.log.has_failure() => &DISMISSING,
            false => return Ok(None),
        };
        let views = dump::parse(&link.ask(dump::COMMAND)?).unwrap_or_default().0;
        let has_id = |id: &&str| {
            views
                .iter()
                .find(|view| view.get("resource-id").rsplit('/').next() == Some(id))
        };
        let is_still_there = self.windows(link)?.focus == windows.focus;
        Ok(buttons
            .iter()
            .find_map(has_id)
            .filter(|_| is_still_there)
            .map(|view| tap(view.widget.spot())))
    }

    fn kept_out_error(&self, windows: &Windows) -> Error {
        let front = windows
            .package()
            .map(|package| format!(", as {package} stays there"));
        Error::new(format!("{} cannot be brought to the front{}", self.app.package, front.unwrap_or_default()))
            .cure("Unlock the device and keep its screen on, and see that the application starts from its icon.")
    }
}
