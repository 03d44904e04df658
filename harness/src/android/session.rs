//! One run on Android: performing its actions, and noticing its end.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::link::Link;
use super::log::{self, Log};
use super::package::AndroidApp;
use super::windows::Windows;
use super::{dump, probes};
use crate::case::Action;
use crate::screen::{Area, Screen, Shortcut};
use crate::{
    Avoid, Checkpoint, Coverage, CoverageMode, Error, Outcome, Result, Run, RunResult, Screenshot,
    Settings, Step,
};

/// What was seen longer ago than this is looked at again.
const FRESH: Duration = Duration::from_millis(250);
/// A dump fails at once between two windows, and after 10 s under an endless animation.
const DUMPS: usize = 3;
const LONGEST_LOOK: Duration = Duration::from_secs(10);
/// What Android may take to write down a crash, and the stacks of an ANR.
const CRASH_REPORT: Duration = Duration::from_secs(2);
const ANR_REPORT: Duration = Duration::from_secs(20);

/// Android finds that an application does not respond only if an event waits for it.
pub const KNOCK: &str = "input keyevent KEYCODE_UNKNOWN";

struct Seen {
    time: Instant,
    windows: Windows,
    screen: Screen,
    has_widgets: bool,
}

pub struct Session<'a> {
    pub link: &'a mut Link,
    pub android_app: &'a AndroidApp,
    pub settings: &'a Settings,
    pub hides_keyboard: bool,
    pub has_left_app: bool,
    pub avoid: Avoid,
    source: CoverageMode,
    seen: Option<Seen>,
    pub first: Option<Area>,
    activity: Option<u32>,
    is_turned: bool,
    /// Its outcome is that of the script, which an end in the log overrules.
    report: RunResult,
}

impl<'a> Session<'a> {
    /// For an application that has just been launched. Also returns what its start has run.
    pub fn begin(
        link: &'a mut Link,
        android_app: &'a AndroidApp,
        settings: &'a Settings,
        source: CoverageMode,
    ) -> Result<(Self, Coverage)> {
        let mut session = Self {
            link,
            android_app,
            settings,
            hides_keyboard: true,
            has_left_app: false,
            avoid: Avoid::new(&[])?,
            source,
            seen: None,
            first: None,
            activity: None,
            is_turned: false,
            report: RunResult::of(Outcome::Ok),
        };
        session.pass(settings.pace)?;
        session.first = session.look(false)?.active().map(|window| window.area);
        let mut startup = session.report_step(false)?.coverage;
        for action in &settings.setup {
            startup.add(&session.step(action)?.coverage);
        }
        if session.is_over() {
            let report = session.conclude()?;
            let cause = format!(
                "{} has ended as it started, in {}",
                android_app.package, report.outcome
            );
            return Err(match report.remarks.last() {
                Some(remark) if !report.outcome.is_crash_or_hang() => {
                    Error::new(format!("the set-up script fails at {remark}")).cure("Try it with `pixelfuzz replay --widgets`.")
                }
                _ => Error::new(cause)
                    .with_output(&report.output.lines().take(12).collect::<Vec<_>>().join("\n"))
                    .cure("If an earlier run has damaged its data, `--reset clear` deletes them before each run."),
            });
        }
        (session.avoid, session.report) =
            (Avoid::new(&settings.avoid)?, RunResult::of(Outcome::Ok));
        Ok((session, startup))
    }

    pub fn is_over(&self) -> bool {
        self.report.outcome != Outcome::Ok || self.link.log.has_trouble()
    }

    fn pass(&mut self, span: Duration) -> Result<()> {
        self.seen = None;
        self.link.wait(span, Log::has_trouble).map(drop)
    }

    pub fn look(&mut self, with_widgets: bool) -> Result<&Screen> {
        let mut seen = match self.seen.take() {
            Some(seen) if seen.time.elapsed() < FRESH && !self.is_over() => seen,
            _ => self.glance()?,
        };
        let (began, mut tries) = (Instant::now(), 0..DUMPS);
        while with_widgets
            && !seen.has_widgets
            && !self.is_over()
            && began.elapsed() < LONGEST_LOOK
            && tries.next().is_some()
        {
            // It takes seconds, in which another window may have come.
            let command = format!("{}; {}", dump::COMMAND, self.android_app.windows());
            let answer = self.link.ask(&command)?;
            let hierarchy = dump::parse(&answer);
            let windows = Windows::parse(answer.rsplit("</hierarchy>").next().unwrap_or_default());
            let before = seen.windows.focus.clone();
            if windows == seen.windows && !self.is_over() {
                seen.time = Instant::now();
            } else {
                seen = self.glance()?;
            }
            if let Some(hierarchy) =
                hierarchy.filter(|all| all.0[0].get("package") == self.android_app.package)
                && before == seen.windows.focus
            {
                dump::furnish(&mut seen.screen, hierarchy);
                seen.has_widgets = true;
            }
        }
        seen.has_widgets |= with_widgets;
        Ok(&self.seen.insert(seen).screen)
    }

    fn glance(&mut self) -> Result<Seen> {
        let (windows, screen) = if self.is_over() {
            Default::default()
        } else {
            self.come_back()?
        };
        Ok(Seen {
            time: Instant::now(),
            windows,
            screen,
            has_widgets: false,
        })
    }

    /// Notes why an action has not done what it says, and how that ends the run.
    pub fn remark(&mut self, action: &Action, remark: &str, outcome: Outcome) {
        if !self.is_over() {
            self.report.remarks.push(format!("`{action}`: {remark}"));
            self.report.outcome = outcome;
        }
    }

    /// Sees to it that the display gets back the user's own settings.
    fn prepare_to_turn(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.is_turned, true) {
            return Ok(());
        }
        let mut will = Vec::new();
        for name in ["user_rotation", "accelerometer_rotation"] {
            let value: u8 = self
                .link
                .ask(&format!("settings get system {name}"))?
                .trim()
                .parse()
                .unwrap_or(0);
            will.push(format!(
                "settings put system {name} {value} >/dev/null 2>&1"
            ));
        }
        self.link.bequeath(will.join("; "))
    }

    fn report_step(&mut self, was_performed: bool) -> Result<Step> {
        self.look(false)?;
        let mut hits = BTreeSet::new();
        let activity = self
            .seen
            .as_ref()
            .and_then(|seen| seen.windows.activity())
            .map(probes::of_activity);
        if self.source != CoverageMode::None
            && std::mem::replace(&mut self.activity, activity) != activity
        {
            hits.extend(activity);
        }
        if self.source == CoverageMode::Jacoco && !self.is_over() {
            let answer = self.link.ask(&probes::command(&self.android_app.package))?;
            hits.extend(probes::of_answer(&answer).unwrap_or_default());
        }
        let coverage = Coverage(hits.into_iter().map(|index| (index, 1)).collect());
        self.report.coverage.add(&coverage);
        Ok(Step {
            was_performed,
            goes_on: !self.is_over(),
            coverage,
            comparisons: Vec::new(),
        })
    }

    fn conclude(mut self) -> Result<RunResult> {
        if !self.link.log.has_trouble()
            && self.windows()?.package() == Some(&self.android_app.package)
        {
            self.link.ask(KNOCK)?;
        }
        self.link.catch_up()?;
        if self.link.log.has_trouble() {
            let patience = if self.link.log.is_frozen() {
                ANR_REPORT
            } else {
                CRASH_REPORT
            };
            self.link.wait(patience, Log::is_concluded)?;
            self.link.catch_up()?;
        }
        if let Some((outcome, output)) = self.link.log.ending() {
            (self.report.outcome, self.report.output) =
                (outcome, output + &self.frozen_thread()?.unwrap_or_default());
            self.link.ask(&self.android_app.stop(false))?;
        }
        self.link.execute_will()?;
        self.link.ask(dump::TIDYING)?;
        Ok(self.report)
    }

    /// A shell may not read `/data/anr`, but a copy goes to the drop box just after the ANR is logged.
    fn frozen_thread(&mut self) -> Result<Option<String>> {
        let began = Instant::now();
        while let Some(process) = self
            .link
            .log
            .frozen_process()
            .filter(|_| began.elapsed() < CRASH_REPORT)
        {
            let command = format!(
                "for kind in data system; do dumpsys dropbox --print ${{kind}}_app_anr; done | grep -A 400 -e '----- pid {process} at'"
            );
            if let Some(thread) = log::main_thread(&self.link.ask(&command)?, process) {
                // Newer releases would keep only six reports in ten minutes.
                self.link.ask("am reset-dropbox-rate-limiter")?;
                return Ok(Some(thread));
            }
            self.link.wait(FRESH, |_| false)?;
        }
        Ok(None)
    }
}

impl Run for Session<'_> {
    fn opening(&mut self) -> Result<Step> {
        self.report_step(false)
    }

    fn step(&mut self, action: &Action) -> Result<Step> {
        action.require_secrets()?;
        let Some(commands) = self.aim(action)? else {
            return self.report_step(false);
        };
        self.report.actions += 1;
        if action
            .parts()
            .iter()
            .any(|part| matches!(part, Action::Rotate(_)))
        {
            self.prepare_to_turn()?;
        }
        match action {
            Action::Expect(_) => return self.report_step(true),
            Action::Wait(milliseconds) => {
                self.pass(Duration::from_millis((*milliseconds).into()))?;
            }
            _ => {
                for (index, command) in commands.iter().enumerate() {
                    // A new line in a text may have opened another application.
                    if index > 0
                        && (self.windows()?.package() != Some(&self.android_app.package)
                            || self.is_over())
                    {
                        self.remark(
                            action,
                            "the application has left the front before its end",
                            Outcome::Ok,
                        );
                        break;
                    }
                    if let Some(complaint) = self
                        .link
                        .ask(command)?
                        .lines()
                        .find(|line| !line.is_empty())
                    {
                        self.remark(action, complaint, Outcome::Ok);
                    }
                }
            }
        }
        self.pass(self.settings.pace)?;
        self.report_step(true)
    }

    fn settle(&mut self) -> Result<Step> {
        if !self.is_over() {
            self.pass(self.settings.settle)?;
        }
        self.report_step(false)
    }

    fn screen(&mut self) -> Result<Screen> {
        self.look(true).cloned()
    }

    fn shortcuts(&mut self) -> Result<Vec<Shortcut>> {
        Ok(Vec::new())
    }

    fn has_left_app(&mut self) -> bool {
        std::mem::take(&mut self.has_left_app)
    }

    fn checkpoint(self: Box<Self>) -> Result<Option<Checkpoint>> {
        self.conclude().map(|_| None)
    }

    fn screenshot(&mut self) -> Result<Screenshot> {
        let output = self.link.fetch("screencap -p 2>/dev/null")?;
        // With several displays, a warning comes first.
        let start = output.windows(4).position(|bytes| bytes == b"\x89PNG");
        // An application may forbid pictures of its windows.
        let size = self
            .seen
            .as_ref()
            .map(|seen| seen.screen.size)
            .unwrap_or_default();
        Ok(start
            .and_then(|start| Screenshot::of_png(&output[start..]))
            .unwrap_or_else(|| Screenshot::black(size)))
    }

    fn process(&mut self) -> Result<i32> {
        Err(
            Error::new("the application runs on the device, where gdb cannot reach it")
                .cure("Attach Android Studio's debugger, and run the finding's reproduce.sh."),
        )
    }

    fn finish(self: Box<Self>) -> Result<RunResult> {
        self.conclude()
    }
}
