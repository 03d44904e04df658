//! Reading the application's windows and views.
//!
//! With plain adb a dump takes seconds, so it is made only on demand. With the server, everything is read at
//! the end of each pause. Actions then follow each other at the same pace whether or not anybody looks.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::foreground::Foreground;
use super::link::Link;
use super::log::Log;
use super::windows::Windows;
use super::{controls, dump};
use crate::Result;
use crate::screen::{Hierarchy, Screen};

/// A screen that is older than this is read again.
const FRESH: Duration = Duration::from_millis(250);
/// A dump fails at once between two windows, and with plain adb after 10 s under an endless animation.
const DUMPS: usize = 3;
const LONGEST_READ: Duration = Duration::from_secs(10);
/// A list coasts for no longer after a swipe.
const LONGEST_FLING: Duration = Duration::from_secs(2);

struct Seen {
    time: Instant,
    windows: Windows,
    screen: Screen,
    has_widgets: bool,
}

pub struct ScreenReader<'a> {
    foreground: Foreground<'a>,
    seen: Option<Seen>,
    /// How long it last took to read the windows, and the views through the server.
    times: [Duration; 2],
    /// The hints of the fields that have had the focus, where dumps do not tell them.
    hints: HashSet<String>,
}

impl<'a> ScreenReader<'a> {
    pub fn new(foreground: Foreground<'a>) -> Self {
        Self {
            foreground,
            seen: None,
            times: Default::default(),
            hints: HashSet::new(),
        }
    }

    pub fn foreground(&mut self) -> &mut Foreground<'a> {
        &mut self.foreground
    }

    /// What was read last.
    pub fn last(&self) -> Option<(&Windows, &Screen)> {
        self.seen.as_ref().map(|seen| (&seen.windows, &seen.screen))
    }

    /// Lets time pass, unless the application fails.
    pub fn pause(&mut self, link: &mut Link, span: Duration) -> Result<()> {
        self.seen = None;
        let began = Instant::now();
        let wait_until = |link: &mut Link, time: Duration| {
            link.wait(time.saturating_sub(began.elapsed()), Log::has_failure)
        };
        let [windows_time, views_time] = self.times;
        if !link.has_server() || wait_until(link, span.saturating_sub(windows_time))? {
            return wait_until(link, span).map(drop);
        }
        // The shell and the server work at the same time, and both should end with the pause.
        let question = link.send(self.foreground.app().windows())?;
        // The list of windows comes first. Views that are read after it are not those of an earlier window.
        link.await_first_output(&question)?;
        wait_until(link, span.saturating_sub(views_time))?;
        let dumping = Instant::now();
        let views = if link.log.has_failure() {
            String::new()
        } else {
            controls::dump(link)?
        };
        let views_time = dumping.elapsed();
        let (answer, windows_time) = link.receive(&question)?;
        self.times = [windows_time, views_time];
        if wait_until(link, span)? {
            return Ok(());
        }
        let windows = Windows::parse(&String::from_utf8_lossy(&answer));
        let mut seen = self.bring_to_front(link, Some(windows.clone()))?;
        if seen.windows == windows && dump::fits(&views, &seen.screen) {
            self.add_views(link, &mut seen, &views)?;
        }
        self.seen = Some(seen);
        self.read(link, false, true).map(drop)
    }

    /// Waits until a list has stopped coasting. `uiautomator dump` does that by itself.
    pub fn await_rest(&mut self, link: &mut Link, span: Duration) -> Result<()> {
        let layout = |reader: &Self| -> Vec<_> {
            let widgets = reader.seen.iter().flat_map(|seen| seen.screen.top_layer());
            widgets.map(|one| one.area).collect()
        };
        let (began, mut before) = (Instant::now(), Vec::new());
        while link.has_server() && layout(self) != before && began.elapsed() < LONGEST_FLING {
            before = layout(self);
            self.pause(link, span)?;
        }
        Ok(())
    }

    fn bring_to_front(&mut self, link: &mut Link, known: Option<Windows>) -> Result<Seen> {
        let (windows, screen) = if link.log.has_failure() {
            Default::default()
        } else {
            self.foreground.restore(link, known)?
        };
        Ok(Seen {
            time: Instant::now(),
            windows,
            screen,
            has_widgets: false,
        })
    }

    /// The screen, which is empty if the script `has_ended` or the log shows a failure.
    pub fn read(
        &mut self,
        link: &mut Link,
        has_ended: bool,
        with_widgets: bool,
    ) -> Result<&Screen> {
        let mut seen = match self.seen.take() {
            _ if has_ended || link.log.has_failure() => Seen {
                time: Instant::now(),
                windows: Windows::default(),
                screen: Screen::default(),
                has_widgets: true,
            },
            Some(seen) if seen.time.elapsed() < FRESH => seen,
            _ => self.bring_to_front(link, None)?,
        };
        let with_widgets = with_widgets || link.has_server();
        let (began, mut tries) = (Instant::now(), 0..DUMPS);
        while with_widgets
            && !seen.has_widgets
            && !link.log.has_failure()
            && began.elapsed() < LONGEST_READ
            && let Some(number) = tries.next()
        {
            let (views, before) = (controls::dump(link)?, seen.windows.focus.clone());
            // Another window may come while a dump is made. The server is quicker than a look at the windows.
            if !link.has_server() || number > 0 {
                seen = self.bring_to_front(link, None)?;
            }
            if before == seen.windows.focus {
                self.add_views(link, &mut seen, &views)?;
            }
        }
        if link.log.has_failure() {
            seen = self.bring_to_front(link, None)?;
        }
        (seen.time, seen.has_widgets) = (
            if tries.start > 0 {
                Instant::now()
            } else {
                seen.time
            },
            seen.has_widgets || with_widgets,
        );
        Ok(&self.seen.insert(seen).screen)
    }

    /// Takes a dump only if it is whole, and of the application.
    fn add_views(&mut self, link: &mut Link, seen: &mut Seen, views: &str) -> Result<()> {
        let is_own = |all: &Hierarchy| all.0[0].get("package") == self.foreground.app().package;
        if let Some(mut hierarchy) = dump::parse(views).filter(is_own) {
            if dump::may_show_unknown_hint(&hierarchy) {
                self.hints
                    .extend(dump::hints_in(&link.ask(dump::FOCUSED_HINT)?));
            }
            dump::add_hints(&mut hierarchy, &self.hints);
            dump::add_widgets(&mut seen.screen, hierarchy);
            seen.has_widgets = true;
        }
        Ok(())
    }
}
