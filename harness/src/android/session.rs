//! One run on Android: performing its actions, and noticing its end.

use std::time::{Duration, Instant};

use super::foreground::Foreground;
use super::intents::{Approach, Performer, aimed};
use super::link::Link;
use super::screen_reader::ScreenReader;
use super::{controls, dump, ending, undo};
use crate::android_app::{AndroidApp, Gesture, Key, Unsupported};
use crate::case::{Action, Name, Place};
use crate::coverage::{Remote, RemoteMap};
use crate::screen::{Area, Screen};
use crate::{
    Assertions, Avoid, Coverage, Error, LeadUp, Outcome, Result, Run, RunResult, Screenshot,
    Settings, Step,
};

/// `uiautomator dump` waits until the screen has been still for a second. The server does not, so a widget
/// or a text that a script needs gets that long to come.
const PATIENCE: Duration = Duration::from_secs(1);
/// The display turns some time after its setting has changed, and a tap that is aimed before might hit a bar.
const TURN: Duration = Duration::from_millis(500);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Android finds that an application does not respond only if an event waits for it.
pub const PING: Gesture = Gesture::Key(Key::UNKNOWN);

/// The names at which an action is aimed.
fn names_in(action: &Action) -> impl Iterator<Item = &Name> {
    action.parts().iter().filter_map(|part| match part.place() {
        Some(Place::Widget(name)) => Some(name),
        _ => None,
    })
}

/// Whether a screen has what an action needs.
fn is_ready(screen: &Screen, action: &Action, assertions: &Assertions) -> bool {
    match action {
        Action::Expect(assertion) => assertions.clone().judge_on(assertion, screen).is_none(),
        Action::TryClick(name) | Action::Set(name, _) => screen.obstacle(name).is_none(),
        _ => names_in(action).all(|name| screen.obstacle(name).is_none()),
    }
}

pub struct Session<'a> {
    link: &'a mut Link,
    app: &'a AndroidApp,
    settings: &'a Settings,
    events: &'a [Action],
    coverage: &'a mut RemoteMap,
    reader: ScreenReader<'a>,
    avoid: Avoid,
    /// The window that was active when the run began.
    first: Option<Area>,
    /// How much longer this action may wait for its widgets.
    patience: Duration,
    /// Its outcome is that of the script, which an end in the log overrules.
    result: RunResult,
    assertions: Assertions,
}

impl<'a> Session<'a> {
    /// For an application that has just been launched. Also returns what its start has run.
    pub fn begin(
        link: &'a mut Link,
        app: &'a AndroidApp,
        settings: &'a Settings,
        events: &'a [Action],
        coverage: &'a mut RemoteMap,
    ) -> Result<(Self, Coverage)> {
        coverage.arm_next_launch();
        let mut session = Self {
            link,
            app,
            settings,
            events,
            coverage,
            reader: ScreenReader::new(Foreground::new(app, settings)),
            avoid: Avoid::default(),
            first: None,
            patience: Duration::ZERO,
            result: RunResult::of(Outcome::Ok),
            assertions: Assertions::default(),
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
        self.reader.pause(self.link, span)
    }

    fn read_screen(&mut self, with_widgets: bool) -> Result<&Screen> {
        let has_ended = self.result.outcome != Outcome::Ok;
        self.reader.read(self.link, has_ended, with_widgets)
    }

    fn is_in_front(&mut self) -> Result<bool> {
        self.reader.foreground().is_in_front(self.link)
    }

    /// The gestures for an action, unless it is not to be performed.
    fn resolve(&mut self, action: &Action) -> Result<Option<Vec<Gesture>>> {
        let reads = matches!(
            action,
            Action::Expect(_) | Action::TryClick(_) | Action::Erase
        );
        let screen = if reads || names_in(action).next().is_some() || !self.avoid.is_empty() {
            self.screen_for(action)?
        } else {
            self.read_screen(false)?.clone()
        };
        let explain = |why: String| match screen.hierarchy {
            Some(_) => why,
            None => {
                "uiautomator cannot read the screen, perhaps because it never stops changing".into()
            }
        };
        for name in names_in(action) {
            if let Some(obstacle) = screen.obstacle(name) {
                self.remark(
                    action,
                    &explain(obstacle),
                    screen.find(name).map_or(Outcome::NoWidget, |_| Outcome::Ok),
                );
            }
        }
        if let Action::Expect(assertion) = action
            && let Some((outcome, why)) = self
                .assertions
                .judge_on(assertion, &screen)
                .filter(|_| !self.is_over())
        {
            self.remark(action, &explain(why), outcome);
            return Ok(Some(Vec::new()));
        }
        if self.is_to_be_avoided(action, &screen) {
            self.remark(action, "--avoid leaves it out", Outcome::Ok);
            return Ok(None);
        }
        match (self.app).gestures(action, &screen, self.first, self.link.has_server()) {
            Ok(_) if self.is_over() => {}
            Ok(gestures) => match undo::prepare(self.link, self.app, action)? {
                Some(obstacle) => self.remark(action, obstacle, Outcome::Ok),
                None => return Ok(Some(gestures)),
            },
            Err(cause @ Unsupported::NoEquivalent(_)) => {
                self.remark(action, &cause.to_string(), Outcome::Ok);
            }
            Err(cause @ (Unsupported::Untypable(_) | Unsupported::UntypableSecret)) => {
                self.remark(action, &cause.to_string(), Outcome::Untypable);
            }
        }
        Ok(None)
    }

    fn is_to_be_avoided(&self, action: &Action, screen: &Screen) -> bool {
        match (action, &screen.path(action, self.first)[..]) {
            _ if self.avoid.is_empty() => false,
            (
                Action::Wait(_)
                | Action::Back
                | Action::Close
                | Action::Home
                | Action::Kill
                | Action::Revoke(_)
                | Action::Rotate(_)
                | Action::Expect(_),
                _,
            ) => false,
            _ if screen.hierarchy.is_none() => true,
            // A link may do what any widget does.
            (Action::Burst(_) | Action::OpenLink(_), _) => true,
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

    /// A user who gives the application no time to settle knows that it needs none.
    fn renew_patience(&mut self) {
        self.patience = PATIENCE.min(self.settings.settle);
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
            controls::perform(self.link, &PING)?;
        }
        if let Some(failure) = ending::failure(self.link)? {
            (self.result.outcome, self.result.output) = failure;
            self.link.ask(&self.app.stop(false))?;
        }
        self.link.run_exit_trap()?;
        if !self.link.has_server() {
            self.link.ask(dump::CLEAN_UP)?;
        }
        Ok(self.result)
    }

    fn send(&mut self, action: &Action, gestures: &[Gesture]) -> Result<()> {
        for (index, gesture) in gestures.iter().enumerate() {
            // A new line in a text may have opened another application.
            if index > 0 && (!self.is_in_front()? || self.is_over()) {
                let remark = "the application has left the front before its end";
                self.remark(action, remark, Outcome::Ok);
                break;
            }
            if let Some(complaint) = controls::perform(self.link, gesture)? {
                self.remark(action, &complaint, Outcome::Ok);
            }
        }
        Ok(())
    }
}

impl Performer for Session<'_> {
    fn screen_for(&mut self, action: &Action) -> Result<Screen> {
        while self.link.has_server()
            && !is_ready(&self.read_screen(true)?.clone(), action, &self.assertions)
            && !self.is_over()
            && !self.patience.is_zero()
        {
            let began = Instant::now();
            self.wait(POLL_INTERVAL)?;
            self.patience = self.patience.saturating_sub(began.elapsed());
        }
        self.read_screen(true).cloned()
    }

    fn perform_plainly(&mut self, action: &Action) -> Result<Step> {
        let Some(gestures) = self.resolve(action)? else {
            return self.report_step(false);
        };
        self.result.actions += 1;
        let mut pause = self.settings.pace;
        match action {
            Action::Expect(_) => return self.report_step(true),
            Action::Erase if gestures.is_empty() => return self.report_step(true),
            Action::Wait(milliseconds) => pause += Duration::from_millis((*milliseconds).into()),
            _ => self.send(action, &gestures)?,
        }
        let turns = |part: &Action| matches!(part, Action::Rotate(_));
        if self.link.has_server() && action.parts().iter().any(turns) {
            pause = pause.max(TURN.min(self.patience));
        }
        self.wait(pause)?;
        if matches!(action, Action::Scroll(..)) && !matches!(gestures[..], [Gesture::Slide(..)]) {
            self.reader
                .await_rest(self.link, POLL_INTERVAL.min(pause))?;
        }
        self.report_step(true)
    }
}

impl Run for Session<'_> {
    fn opening(&mut self) -> Result<Step> {
        self.report_step(false)
    }

    fn step(&mut self, action: &Action) -> Result<Step> {
        if !self.is_over() {
            self.assertions.note(action);
            self.result.check.clone_from(&self.assertions.check);
        }
        action.require_secrets()?;
        self.renew_patience();
        if action.names().is_empty() {
            return self.perform_plainly(action);
        }
        let actions = self.result.actions;
        let mut approach = Approach::new(self);
        let (last, mut coverage) = (approach.lead_up_to(action)?, approach.coverage);
        let mut step = match last {
            Some(last) => self.perform_plainly(&last)?,
            None => self.report_step(false)?,
        };
        coverage.add(&step.coverage);
        // A search for a row is nothing by itself, unless the application has failed in it.
        let counts = action.is_intent() || self.link.log.has_failure();
        step.was_performed |= counts && self.result.actions > actions;
        step.coverage = coverage;
        self.result.actions = actions + usize::from(step.was_performed);
        Ok(step)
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
        self.renew_patience();
        let mut approach = Approach::new(self);
        let (last, gestures) = (approach.lead_up_to(action)?, approach.gestures);
        let screen = self.read_screen(true)?;
        let last = last.filter(|last| !screen.lacks_subject(last));
        let last = last.map(|last| {
            if action.is_intent() {
                aimed(&last, screen)
            } else {
                last
            }
        });
        Ok(LeadUp { gestures, last })
    }

    fn events(&self) -> &[Action] {
        self.events
    }

    fn has_left_app(&mut self) -> bool {
        self.reader.foreground().take_has_left_app()
    }

    fn screenshot(&mut self) -> Result<Screenshot> {
        let size = self.reader.last().map(|(_, screen)| screen.size);
        let picture = controls::screenshot(self.link)?;
        Ok(picture.unwrap_or_else(|| Screenshot::black(size.unwrap_or_default())))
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
