//! One run: performing its actions, and noticing its end.

use std::time::{Duration, Instant};

use pixelfuzz_instrumentation::process::{self, Life, Pid};

use super::bounds::Bounds;
use super::desktop::Desktop;
use super::engine::Engine;
use super::failures::Failures;
use super::gestures::Hands;
use super::picture::Picture;
use super::quitting::{Asked, QuitRequest};
use super::resets::Origin;
use super::startup::Started;
use super::watching::Watch;
use super::world::{Patience, Unrest, World};
use crate::case::Action;
use crate::screen::Screen;
use crate::{
    Coverage, Frames, HANG_TIMEOUT, Mode, Outcome, Result, RunResult, Screenshot, Step, Topic,
    x_error,
};

/// With merged frames, a long run still paints this often.
const ACTIONS_PER_FRAME: usize = 32;
/// GTK paints at most 60 times a second, so the last frame may have to wait this long.
const NEXT_FRAME: Duration = Duration::from_millis(34);

/// What a run has done so far. A checkpoint keeps it.
#[derive(Clone)]
pub struct Past {
    frames: Frames,
    pub actions: usize,
    /// What is left of `-t`. It runs only during calls, since the caller may have been suspended.
    time_left: Option<Duration>,
    /// The memory that the application may have. The first session of a run sets it.
    most_memory: Option<u64>,
    pub coverage: Coverage,
    pub remarks: Vec<String>,
    /// How many `expect` lines were checked.
    pub checks: usize,
    pub failures: Failures,
    quit: Option<QuitRequest>,
    /// What was typed last.
    typed: String,
    /// The topmost window when it was last looked at, if it has no tree of widgets.
    pub picture: Option<Picture>,
}

impl Past {
    pub fn none(frames: Frames, time_left: Option<Duration>) -> Self {
        Self {
            frames,
            actions: 0,
            time_left,
            most_memory: None,
            coverage: Coverage::default(),
            remarks: Vec::new(),
            checks: 0,
            failures: Failures::default(),
            quit: None,
            typed: String::new(),
            picture: None,
        }
    }
}

pub struct Session {
    pub desktop: Desktop,
    launcher: Pid,
    pub application: Pid,
    pub past: Past,
    /// What shows, if that has been read since anything happened.
    pub screen: Option<Screen>,
    /// What has run since the last step was reported.
    pub unreported: Coverage,
    /// Set once the run is over.
    pub outcome: Option<Outcome>,
    pub watch: Option<Watch>,
}

impl Session {
    pub fn new(engine: &Engine, started: Started, mut past: Past) -> Self {
        past.most_memory
            .get_or_insert_with(|| Bounds::most_memory(started.application));
        let runtime = &engine.world.runtime;
        runtime.set_application(started.application);
        runtime.set_typed(&past.typed);
        runtime.take_comparisons();
        runtime.forget_events();
        Self {
            desktop: started.desktop,
            launcher: started.launcher,
            application: started.application,
            past,
            screen: None,
            unreported: Coverage::default(),
            outcome: None,
            watch: None,
        }
    }

    pub fn step(&mut self, engine: &mut Engine, action: &Action) -> Result<Step> {
        action.require_secrets()?;
        if let Action::Expect(expectation) = action {
            let was_checked = self.check(engine, expectation)?;
            return Ok(self.report_step(engine, was_checked));
        }
        if let Action::TryClick(name) = action {
            let decided = self.screen(engine)?.click_or_back(name);
            return self.step(engine, &decided);
        }
        let paths = action
            .parts()
            .iter()
            .map(|part| self.aim(engine, part, action.parts().len() > 1));
        let Some(paths) = paths.collect::<Result<Option<Vec<_>>>>()? else {
            return Ok(self.report_step(engine, false));
        };
        let spots: Vec<_> = paths.iter().map(|[_, end]| *end).collect();
        let nameless = engine.application.toolkit.is_none().then(Screen::default);
        let view = (
            &self.desktop.windows,
            self.screen.as_ref().or(nameless.as_ref()),
        );
        let now = engine.world.now();
        let quit = QuitRequest::after(self.past.quit, action, &spots, view, now);
        // An application that is about to be closed or left alone has its last chance to paint.
        let is_last_chance = matches!(action, Action::Close | Action::Wait(_));
        if is_last_chance || self.past.actions % ACTIONS_PER_FRAME == ACTIONS_PER_FRAME - 1 {
            self.paint(engine)?;
        } else if self.past.frames == Frames::Merged {
            engine.world.runtime.hold_frames();
        }
        let typed = action.typed();
        if let Some(text) = typed {
            text.clone_into(&mut self.past.typed);
            engine.world.runtime.set_typed(text);
        }
        self.arm_watch(engine, typed)?;
        let was_performed = self.outcome.is_none();
        if was_performed {
            self.collect(engine);
            self.past.actions += 1;
            self.past.quit = quit;
        }
        // A crash handler may keep the application alive for further actions.
        if was_performed && engine.world.runtime.fault().is_none() {
            self.past.failures.drop_repeats();
            engine.world.output.mark();
        }
        let (pace, hurries) = (engine.settings.pace, self.past.frames == Frames::Merged);
        self.attempt(engine, |Self { desktop, .. }, world| {
            Hands {
                world,
                desktop,
                hurries,
            }
            .perform(action, &paths, pace)
        })?;
        Ok(self.report_step(engine, was_performed))
    }

    /// Takes in the messages that have been printed, and ends the run if a helper has crashed.
    pub fn collect(&mut self, engine: &mut Engine) {
        self.past.failures.collect(engine, self.past.actions);
        if let Some((signal, _)) = self.past.failures.helper_crash {
            self.outcome.get_or_insert(Outcome::Crash(signal));
        }
    }

    pub fn report_step(&mut self, engine: &mut Engine, was_performed: bool) -> Step {
        self.collect(engine);
        let mut coverage = std::mem::take(&mut self.unreported);
        coverage.add(&engine.maps.take());
        self.past.coverage.add(&coverage);
        Step {
            was_performed,
            goes_on: self.outcome.is_none(),
            coverage,
            comparisons: engine.world.runtime.take_comparisons(),
        }
    }

    /// All that the run has done, with nothing left in the maps.
    pub fn whole_past(&mut self, engine: &mut Engine) -> Past {
        self.report_step(engine, false);
        self.past.clone()
    }

    /// Has the application paint what it has put off. No time passes, so that timers fire just when
    /// they do with all frames. Returns whether it owed a frame.
    fn paint(&mut self, engine: &mut Engine) -> Result<bool> {
        if !engine.world.runtime.release_frames() {
            return Ok(false);
        }
        self.attempt(engine, |Self { desktop, .. }, world| {
            // Its main loop must turn once to notice.
            if let Some(window) = desktop.windows.active() {
                desktop.knock(window.id)?;
            }
            world.rest(Some(desktop))
        })?;
        Ok(true)
    }

    pub fn settle(&mut self, engine: &mut Engine) -> Result<Step> {
        if let Mode::Driver(driver) = engine.settings.mode.clone() {
            self.drive(engine, &driver)?;
        }
        let least = if self.paint(engine)? {
            NEXT_FRAME
        } else {
            Duration::ZERO
        };
        let span = engine.settings.settle.max(least);
        self.attempt(engine, |session, world| {
            world.pass(span, Some(&mut session.desktop))
        })?;
        Ok(self.report_step(engine, false))
    }

    pub fn screenshot(&mut self, engine: &mut Engine) -> Result<Screenshot> {
        self.paint(engine)?;
        self.desktop.screenshot()
    }

    pub fn finish(mut self, engine: &mut Engine) -> Result<RunResult> {
        let (observations, arrivals) = self.end_watch(engine);
        self.question_main_loop(engine)?;
        let output = engine.world.output.peek();
        // The application may outlive its X server by a moment. What it does then is no part of the run.
        let past = self.whole_past(engine);
        let last_output = engine.world.output.last_output();
        // Whatever a crash handler went on to do, be it an exit, a dialog or a wait, it was a crash.
        let fault = engine.world.runtime.fault().map(Outcome::Crash);
        // A helper's crash comes before what the application makes of it.
        let helper_crash = past
            .failures
            .helper_crash
            .clone()
            .filter(|_| fault.is_none());
        let ending = self.outcome.unwrap_or(Outcome::Ok);
        let outcome = match (fault, &helper_crash) {
            (Some(crash), _) => crash,
            (None, Some((signal, _))) => Outcome::Crash(*signal),
            (None, None) if matches!(ending, Outcome::Exit(1..)) && x_error(&output).is_some() => {
                Outcome::XError
            }
            (None, None) => self.judge_exit(engine, engine.settings.judge(ending), &last_output),
        };
        let is_in_helper = helper_crash.is_some();
        let stack = helper_crash.map_or_else(
            || {
                let runtime = &engine.world.runtime;
                (engine.application.stacks).of(outcome, self.application, runtime, &engine.maps)
            },
            |(_, stack)| stack,
        );
        engine.world.output.take();
        engine.clear()?;
        Ok(RunResult {
            outcome,
            may_have_quit: matches!(outcome, Outcome::ErrorExit(_))
                && past.quit.is_some_and(|quit| quit.asked == Asked::Perhaps),
            stack,
            is_in_helper,
            actions: past.actions,
            coverage: past.coverage,
            remarks: past.remarks,
            checks: past.checks,
            messages: past.failures.messages,
            observations,
            arrivals,
            output,
            last_output,
        })
    }

    /// Tells an exit over an error from a quit, or from the refusal of a document.
    fn judge_exit(&self, engine: &Engine, outcome: Outcome, last_output: &str) -> Outcome {
        let Outcome::Exit(code @ 1..) = outcome else {
            return outcome;
        };
        let (past, settings) = (&self.past, &engine.settings);
        let has_failed = (past.failures.messages.iter())
            .any(|one| one.action == past.actions && one.topic != Topic::Critical);
        // A program that quits does not complain, though its toolkit may.
        let is_silent = last_output.lines().all(|line| line.contains(" **: "));
        let is_excused = match (&settings.mode, past.quit.map(|quit| quit.asked)) {
            _ if Outcome::is_status_of_quit(code) => true,
            (Mode::Driver(_), _) | (_, Some(Asked::Unknown)) => is_silent,
            _ if past.actions == 0 => settings.opens_document(),
            (_, asked) => asked == Some(Asked::Yes),
        };
        if has_failed || !is_excused {
            Outcome::ErrorExit(code)
        } else {
            outcome
        }
    }

    /// Does some work unless the run is over, and notes whether it is over then.
    pub fn attempt(
        &mut self,
        engine: &mut Engine,
        work: impl FnOnce(&mut Self, &mut World) -> std::result::Result<(), Unrest>,
    ) -> Result<()> {
        if self.outcome.is_some() {
            return Ok(());
        }
        self.screen = None;
        let (began, slowdown) = (Instant::now(), engine.settings.slowdown());
        engine.world.patience = match (engine.patience, self.past.time_left) {
            (None, Some(left)) => Patience::Until(began + left),
            (Some(span), _) if span > HANG_TIMEOUT => {
                Patience::Work(span * slowdown, self.application)
            }
            (span, _) => Patience::Span(span.unwrap_or(HANG_TIMEOUT) * slowdown),
        };
        engine.world.bounds.application =
            self.past.most_memory.map(|most| (self.application, most));
        let done = work(self, &mut engine.world);
        self.past.time_left = self
            .past
            .time_left
            .map(|left| left.saturating_sub(began.elapsed()));
        self.outcome = match (process::life(self.application), done) {
            // An application that dies with its X server is not to blame.
            (_, Err(Unrest::Failed(error))) => return Err(error),
            (Life::Ended(status), _) => Some(Outcome::of_status(status)),
            (Life::Gone, _) => Some(self.outcome_from_parent(engine)?),
            (Life::Running, Err(Unrest::Busy)) => Some(Outcome::Busy),
            (Life::Running, Err(Unrest::Runaway(resource))) => Some(Outcome::OutOf(resource)),
            (Life::Running, Ok(())) => None,
        };
        Ok(())
    }

    /// How an application ended that a fork server or a wrapper has collected.
    fn outcome_from_parent(&self, engine: &mut Engine) -> Result<Outcome> {
        let status = match (&mut engine.origin, process::life(self.launcher)) {
            (Origin::ForkServer(server, _), Life::Gone) => server.status()?,
            (_, Life::Ended(status)) => Some(status),
            _ => None,
        };
        // A shell reports a child's signal as 128 plus its number. The runtime sees all fatal signals
        // but the one for a stack overflow where no handler can run.
        Ok(match status.map(Outcome::of_status) {
            Some(Outcome::Exit(139)) if self.launcher != self.application => {
                Outcome::Crash(libc::SIGSEGV)
            }
            outcome => outcome.unwrap_or(Outcome::Exit(0)),
        })
    }
}
