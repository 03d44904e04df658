//! One run on Android: performing its actions, and noticing its end.

use std::time::{Duration, Instant};

use super::dump;
use super::foreground::Foreground;
use super::link::Link;
use super::log::{self, Log};
use super::screen_reader::ScreenReader;
use crate::android_app::{AndroidApp, Unsupported};
use crate::case::{Action, Name, Place};
use crate::coverage::{Remote, RemoteMap};
use crate::screen::{Area, Screen, Widget};
use crate::{
    Avoid, Coverage, Error, LeadUp, Outcome, Result, Run, RunResult, Screenshot, Settings, Step,
};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// What Android may take to write down a crash, and the stacks of an ANR.
const CRASH_REPORT: Duration = Duration::from_secs(2);
const ANR_REPORT: Duration = Duration::from_secs(20);

/// Android finds that an application does not respond only if an event waits for it.
pub const PING: &str = "input keyevent KEYCODE_UNKNOWN";

pub struct Session<'a> {
    link: &'a mut Link,
    app: &'a AndroidApp,
    settings: &'a Settings,
    coverage: &'a mut RemoteMap,
    reader: ScreenReader<'a>,
    avoid: Avoid,
    /// The window that was active when the run began.
    first: Option<Area>,
    is_turned: bool,
    /// Its outcome is that of the script, which an end in the log overrules.
    result: RunResult,
}

impl<'a> Session<'a> {
    /// For an application that has just been launched. Also returns what its start has run.
    pub fn begin(
        link: &'a mut Link,
        app: &'a AndroidApp,
        settings: &'a Settings,
        coverage: &'a mut RemoteMap,
    ) -> Result<(Self, Coverage)> {
        coverage.arm_next_launch();
        let mut session = Self {
            link,
            app,
            settings,
            coverage,
            reader: ScreenReader::new(Foreground::new(app, settings)),
            avoid: Avoid::default(),
            first: None,
            is_turned: false,
            result: RunResult::of(Outcome::Ok),
        };
        session.wait(settings.pace)?;
        session.first = session
            .read_screen(false)?
            .active()
            .map(|window| window.area);
        let mut startup = session.report_step(false)?.coverage;
        for action in &settings.setup {
            startup.add(&session.step(action)?.coverage);
        }
        if session.is_over() {
            let result = session.conclude()?;
            let cause = format!(
                "{} has ended as it started, in {}",
                app.package, result.outcome
            );
            return Err(match result.remarks.last() {
                Some(remark) if !result.outcome.is_crash_or_hang() => {
                    Error::new(format!("the set-up script fails at {remark}")).cure("Try it with `pixelfuzz replay --widgets`.")
                }
                _ => Error::new(cause)
                    .with_output(&result.output.lines().take(12).collect::<Vec<_>>().join("\n"))
                    .cure("If an earlier run has damaged its data, `--reset clear` deletes them before each run."),
            });
        }
        (session.avoid, session.result) =
            (Avoid::new(&settings.avoid)?, RunResult::of(Outcome::Ok));
        Ok((session, startup))
    }

    fn is_over(&self) -> bool {
        self.result.outcome != Outcome::Ok || self.link.log.has_failure()
    }

    fn wait(&mut self, span: Duration) -> Result<()> {
        self.reader.forget();
        self.link.wait(span, Log::has_failure).map(drop)
    }

    fn read_screen(&mut self, with_widgets: bool) -> Result<&Screen> {
        let has_ended = self.result.outcome != Outcome::Ok;
        self.reader.read(self.link, has_ended, with_widgets)
    }

    fn is_in_front(&mut self) -> Result<bool> {
        self.reader.foreground().is_in_front(self.link)
    }

    /// The commands for an action, unless it is not to be performed.
    fn resolve(&mut self, action: &Action) -> Result<Option<Vec<String>>> {
        let names = action.parts().iter().filter_map(|part| match part.place() {
            Some(Place::Widget(name)) => Some(name),
            _ => None,
        });
        let reads = matches!(
            action,
            Action::Expect(_) | Action::TryClick(_) | Action::Erase
        );
        let with_widgets = reads || names.clone().next().is_some() || !self.avoid.is_empty();
        let screen = self.read_screen(with_widgets)?.clone();
        let explain = |why: String| match screen.hierarchy {
            Some(_) => why,
            None => {
                "uiautomator cannot read the screen, perhaps because it never stops changing".into()
            }
        };
        for name in names {
            if let Some(obstacle) = screen.obstacle(name) {
                self.remark(
                    action,
                    &explain(obstacle),
                    screen.find(name).map_or(Outcome::NoWidget, |_| Outcome::Ok),
                );
            }
        }
        if let Action::Expect(expectation) = action
            && let Some((outcome, why)) = screen.failure_of(expectation).filter(|_| !self.is_over())
        {
            self.remark(action, &explain(why), outcome);
            return Ok(Some(Vec::new()));
        }
        if self.is_to_be_avoided(action, &screen) {
            self.remark(action, "--avoid leaves it out", Outcome::Ok);
            return Ok(None);
        }
        match self.app.commands(action, &screen, self.first) {
            Ok(commands) if !self.is_over() => return Ok(Some(commands)),
            Ok(_) => {}
            Err(cause @ Unsupported::NoEquivalent(_)) => {
                self.remark(action, &cause.to_string(), Outcome::Ok);
            }
            Err(cause @ Unsupported::Untypable(_)) => {
                self.remark(action, &cause.to_string(), Outcome::Untypable);
            }
        }
        Ok(None)
    }

    /// On a phone, an intent is a tap on each of its names. Also returns what has run.
    fn lead_up_to(&mut self, action: &Action) -> Result<(LeadUp, Coverage)> {
        let tap = |name: &Name| Action::click(Place::Widget(name.clone()));
        let mut steps: Vec<_> = match action {
            Action::Set(name, typing) => vec![tap(name), Action::Erase, (**typing).clone()],
            Action::Menu(_) | Action::Choose(..) => action.names().into_iter().map(tap).collect(),
            _ => vec![action.clone()],
        };
        let (mut lead_up, mut coverage) = (LeadUp::default(), Coverage::default());
        let last = steps.pop();
        for step in &steps {
            lead_up.gestures.push(self.aimed(step)?);
            let step = self.step(step)?;
            coverage.add(&step.coverage);
            if !(step.was_performed && step.goes_on) {
                return Ok((lead_up, coverage));
            }
        }
        let last = last.map(|last| {
            if steps.is_empty() {
                Ok(last)
            } else {
                self.aimed(&last)
            }
        });
        lead_up.last = last.transpose()?;
        Ok((lead_up, coverage))
    }

    /// The same action at the pixel of its widget, if that shows.
    fn aimed(&mut self, action: &Action) -> Result<Action> {
        let spot = self.read_screen(true)?.subject(action).map(Widget::spot);
        Ok(spot.map_or_else(|| action.clone(), |spot| action.at(Place::on_screen(spot))))
    }

    fn is_to_be_avoided(&self, action: &Action, screen: &Screen) -> bool {
        match (action, &screen.path(action, self.first)[..]) {
            _ if self.avoid.is_empty() => false,
            (
                Action::Wait(_)
                | Action::Back
                | Action::Close
                | Action::Home
                | Action::Rotate(_)
                | Action::Expect(_),
                _,
            ) => false,
            _ if screen.hierarchy.is_none() => true,
            (Action::Burst(_), _) => true,
            (Action::Key(_) | Action::Type(_) | Action::TypeSecret(_), _) => {
                self.avoid.forbids_keys(screen, &[], action)
            }
            (_, path @ &[start, ..]) => {
                self.avoid
                    .forbids_pointing(screen, action, [start, path[path.len() - 1]])
            }
            (_, []) => false,
        }
    }

    /// Notes why an action has not done what it says, and how that ends the run.
    fn remark(&mut self, action: &Action, remark: &str, outcome: Outcome) {
        if !self.is_over() {
            self.result.remarks.push(format!("`{action}`: {remark}"));
            self.result.outcome = outcome;
        }
    }

    /// Sees to it that the display gets back the user's own settings.
    fn prepare_to_turn(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.is_turned, true) {
            return Ok(());
        }
        let mut restore = Vec::new();
        for name in ["user_rotation", "accelerometer_rotation"] {
            let value: u8 = self
                .link
                .ask(&format!("settings get system {name}"))?
                .trim()
                .parse()
                .unwrap_or(0);
            restore.push(format!(
                "settings put system {name} {value} >/dev/null 2>&1"
            ));
        }
        self.link.set_exit_trap(restore.join("; "))
    }

    fn report_step(&mut self, was_performed: bool) -> Result<Step> {
        self.read_screen(false)?;
        let is_running = !self.is_over();
        let mut shell = |command: &str| self.link.ask(command);
        self.coverage.poll(&mut Remote {
            activity: self
                .reader
                .last()
                .and_then(|(windows, _)| windows.activity()),
            shell: is_running.then_some(&mut shell),
        })?;
        let coverage = self.coverage.take();
        self.result.coverage.add(&coverage);
        Ok(Step {
            was_performed,
            goes_on: !self.is_over(),
            coverage,
            comparisons: Vec::new(),
        })
    }

    fn conclude(mut self) -> Result<RunResult> {
        if !self.link.log.has_failure() && self.is_in_front()? {
            self.link.ask(PING)?;
        }
        self.link.catch_up()?;
        if self.link.log.has_failure() {
            let timeout = if self.link.log.is_frozen() {
                ANR_REPORT
            } else {
                CRASH_REPORT
            };
            self.link.wait(timeout, Log::is_concluded)?;
            self.link.catch_up()?;
        }
        if let Some((outcome, output)) = self.link.log.ending() {
            (self.result.outcome, self.result.output) =
                (outcome, output + &self.frozen_thread()?.unwrap_or_default());
            self.link.ask(&self.app.stop(false))?;
        }
        self.link.run_exit_trap()?;
        self.link.ask(dump::CLEAN_UP)?;
        Ok(self.result)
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
            self.link.wait(POLL_INTERVAL, |_| false)?;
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
        if action.is_intent() && !action.names().is_empty() {
            let actions = self.result.actions;
            let (lead_up, mut coverage) = self.lead_up_to(action)?;
            let mut step = match &lead_up.last {
                Some(last) => self.step(last)?,
                None => self.report_step(false)?,
            };
            coverage.add(&step.coverage);
            (step.coverage, step.was_performed) = (coverage, self.result.actions > actions);
            self.result.actions = actions + usize::from(step.was_performed);
            return Ok(step);
        }
        let Some(commands) = self.resolve(action)? else {
            return self.report_step(false);
        };
        self.result.actions += 1;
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
                self.wait(Duration::from_millis((*milliseconds).into()))?;
            }
            _ => {
                for (index, command) in commands.iter().enumerate() {
                    // A new line in a text may have opened another application.
                    if index > 0 && (!self.is_in_front()? || self.is_over()) {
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
        self.wait(self.settings.pace)?;
        self.report_step(true)
    }

    fn settle(&mut self) -> Result<Step> {
        if !self.is_over() {
            self.wait(self.settings.settle)?;
        }
        self.report_step(false)
    }

    fn screen(&mut self) -> Result<Screen> {
        self.read_screen(true).cloned()
    }

    fn lead_up(&mut self, action: &Action) -> Result<LeadUp> {
        Ok(self.lead_up_to(action)?.0)
    }

    fn has_left_app(&mut self) -> bool {
        self.reader.foreground().take_has_left_app()
    }

    fn screenshot(&mut self) -> Result<Screenshot> {
        let output = self.link.fetch("screencap -p 2>/dev/null")?;
        // With several displays, a warning comes first.
        let start = output.windows(4).position(|bytes| bytes == b"\x89PNG");
        // An application may forbid pictures of its windows.
        let size = self
            .reader
            .last()
            .map(|(_, screen)| screen.size)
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
