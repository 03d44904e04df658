//! Reading the application's windows and views. A dump takes seconds, so it is made only on demand.

use std::time::{Duration, Instant};

use super::dump;
use super::foreground::Foreground;
use super::link::Link;
use super::windows::Windows;
use crate::Result;
use crate::screen::Screen;

/// A screen that is older than this is read again.
const FRESH: Duration = Duration::from_millis(250);
/// A dump fails at once between two windows, and after 10 s under an endless animation.
const DUMPS: usize = 3;
const LONGEST_READ: Duration = Duration::from_secs(10);

struct Seen {
    time: Instant,
    windows: Windows,
    screen: Screen,
    has_widgets: bool,
}

pub struct ScreenReader<'a> {
    foreground: Foreground<'a>,
    seen: Option<Seen>,
}

impl<'a> ScreenReader<'a> {
    pub fn new(foreground: Foreground<'a>) -> Self {
        Self {
            foreground,
            seen: None,
        }
    }

    pub fn foreground(&mut self) -> &mut Foreground<'a> {
        &mut self.foreground
    }

    /// What was read last, unless it has been forgotten.
    pub fn last(&self) -> Option<(&Windows, &Screen)> {
        self.seen.as_ref().map(|seen| (&seen.windows, &seen.screen))
    }

    pub fn forget(&mut self) {
        self.seen = None;
    }

    /// The screen, which is empty if the script `has_ended` or the log shows a failure.
    pub fn read(
        &mut self,
        link: &mut Link,
        has_ended: bool,
        with_widgets: bool,
    ) -> Result<&Screen> {
        let is_over = |link: &Link| has_ended || link.log.has_failure();
        let app = self.foreground.app();
        let mut read_windows = |link: &mut Link| {
            let (windows, screen) = if is_over(link) {
                Default::default()
            } else {
                self.foreground.restore(link)?
            };
            Result::Ok(Seen {
                time: Instant::now(),
                windows,
                screen,
                has_widgets: false,
            })
        };
        let mut seen = match self.seen.take() {
            Some(seen) if seen.time.elapsed() < FRESH && !is_over(link) => seen,
            _ => read_windows(link)?,
        };
        let (began, mut tries) = (Instant::now(), 0..DUMPS);
        while with_widgets
            && !seen.has_widgets
            && !is_over(link)
            && began.elapsed() < LONGEST_READ
            && tries.next().is_some()
        {
            // Another window may come while the dump is made.
            let answer = link.ask(&format!("{}; {}", dump::COMMAND, app.windows()))?;
            let windows = Windows::parse(answer.rsplit("</hierarchy>").next().unwrap_or_default());
            let before = seen.windows.focus.clone();
            if windows == seen.windows && !is_over(link) {
                seen.time = Instant::now();
            } else {
                seen = read_windows(link)?;
            }
            if let Some(hierarchy) = dump::parse(&answer)
                && hierarchy.0[0].get("package") == app.package
                && before == seen.windows.focus
            {
                dump::add_widgets(&mut seen.screen, hierarchy);
                seen.has_widgets = true;
            }
        }
        seen.has_widgets |= with_widgets;
        Ok(&self.seen.insert(seen).screen)
    }
}
