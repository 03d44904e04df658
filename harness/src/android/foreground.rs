//! Keeping the application in front.
//!
//! No action is sent unless one of its windows has just been seen to have the focus. Any other window
//! gets only the back button, or an answer from `prompts`.

use std::time::{Duration, Instant};

use super::link::Link;
use super::log::Log;
use super::prompts::{self, Prompts};
use super::windows::Windows;
use super::{controls, dump};
use crate::android_app::{AndroidApp, Gesture, Key};
use crate::screen::Screen;
use crate::{Error, Result, Settings};

/// How long a change of windows may take.
const WINDOW_CHANGE: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(30);
/// An application may ask for one permission after another, and a review has a switch for each.
const MOST_PROMPTS: usize = 24;
/// A dump may fail, and the back button would cancel a review.
const PROMPT_DUMPS: usize = 3;
const BACK: Gesture = Gesture::Key(Key::BACK);

pub struct Foreground<'a> {
    app: &'a AndroidApp,
    settings: &'a Settings,
    prompts: Prompts,
    /// Whether the back button has so far closed the soft keyboard.
    hides_keyboard: bool,
    has_left_app: bool,
}

impl<'a> Foreground<'a> {
    pub fn new(app: &'a AndroidApp, settings: &'a Settings) -> Self {
        Self {
            app,
            settings,
            prompts: Prompts::new(
                settings
                    .android
                    .as_ref()
                    .is_some_and(|one| one.allows_permissions),
            ),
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
    /// none if the run is over. `known` are windows that have just been read.
    pub fn restore(
        &mut self,
        link: &mut Link,
        known: Option<Windows>,
    ) -> Result<(Windows, Screen)> {
        let app = self.app;
        let is_settled = |windows: &Windows| match windows.package() {
            Some(package) if package == app.package => windows.screen_of(package).is_some(),
            package => package.is_some(),
        };
        let mut remedies = [
            BACK,
            Gesture::Shell(app.launch(false)),
            BACK,
            BACK,
            Gesture::Shell(app.launch(true)),
        ]
        .into_iter();
        let mut prompts = 0..MOST_PROMPTS;
        let mut windows = match known.filter(is_settled) {
            Some(windows) => windows,
            None => self.await_windows(link, is_settled)?,
        };
        self.has_left_app |= windows.package() != Some(&app.package) || windows.has_keyboard();
        while !link.log.has_failure() {
            if windows.screen_of(&app.package).is_some()
                && windows.has_keyboard()
                && self.hides_keyboard
            {
                controls::perform(link, &BACK)?;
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
            let gesture = answer
                .or_else(|| remedies.next())
                .ok_or_else(|| self.kept_out_error(&windows))?;
            let before = windows.focus;
            controls::perform(link, &gesture)?;
            // A prompt keeps its window for the next question, and a launcher ignores the back button.
            let is_launch = matches!(gesture, Gesture::Shell(_));
            link.wait(self.settings.pace, Log::has_failure)?;
            windows = self.await_windows(link, |now| {
                is_settled(now) && !(is_launch && now.focus == before)
            })?;
        }
        Ok(Default::default())
    }

    /// The answer to a prompt or an error dialog of the system's, if one is in front.
    fn answer_prompt(&mut self, link: &mut Link, windows: &Windows) -> Result<Option<Gesture>> {
        let package = windows.package().unwrap_or_default();
        if !prompts::may_ask(package) || link.log.has_failure() {
            return Ok(None);
        }
        for _ in 0..PROMPT_DUMPS {
            let views = dump::parse(&controls::dump(link)?).unwrap_or_default().0;
            if self.windows(link)?.focus != windows.focus {
                break;
            }
            if views
                .first()
                .is_some_and(|root| root.get("package") == package)
            {
                let activity = windows.activity().unwrap_or_default();
                return Ok(self.prompts.answer(package, activity, &views));
            }
        }
        Ok(None)
    }

    fn kept_out_error(&self, windows: &Windows) -> Error {
        let front = windows
            .package()
            .map(|package| format!(", as {package} stays there"));
        Error::new(format!("{} cannot be brought to the front{}", self.app.package, front.unwrap_or_default()))
            .cure("Unlock the device and keep its screen on, and see that the application starts from its icon.")
    }
}
