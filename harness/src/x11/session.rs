//! One run: performing its actions, and noticing its end.

use std::time::{Duration, Instant};

use pixelfuzz_instrumentation::process::{self, Life, Pid};

use super::bounds::Bounds;
use super::desktop::Desktop;
use super::engine::Engine;
use super::gestures::Hands;
use super::picture::Picture;
use super::resets::Origin;
use super::startup::Started;
use super::watching::Watch;
use super::world::{Patience, Unrest, World};
use crate::case::Action;
use crate::screen::Screen;
use crate::{Coverage, Frames, HANG, Mode, Outcome, Report, Result, Screenshot, Step, x_error};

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
        // An application that is about to be closed or left alone has its last chance to paint.
        let is_last_chance = matches!(action, Action::Close | Action::Wait(_));
        if is_last_chance || self.past.actions % ACTIONS_PER_FRAME == ACTIONS_PER_FRAME - 1 {
            self.paint(engine)?;
        } else if self.past.frames == Frames::Merged {
            engine.world.runtime.hold_frames();
        }
        let mut typed = None;
        if let Action::Type(text) = action {
            self.past.typed.clone_from(text);
            engine.world.runtime.set_typed(text);
            typed = Some(text.as_str());
        }
        self.arm_watch(engine, typed)?;
        let was_performed = self.outcome.is_none();
        self.past.actions += usize::from(was_performed);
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

    pub fn report_step(&mut self, engine: &Engine, was_performed: bool) -> Step {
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
    pub fn whole_past(&mut self, engine: &Engine) -> Past {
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

    pub fn finish(mut self, engine: &mut Engine) -> Result<Report> {
        let (observations, arrivals) = self.end_watch(engine);
        self.question_main_loop(engine)?;
        // Whatever a crash handler went on to do, be it an exit, a dialog or a wait, it was a crash.
        let fault = engine.world.runtime.fault().map(Outcome::Crash);
        let outcome = fault.or(self.outcome).unwrap_or(Outcome::Ok);
        let stack = engine.application.stacks.of(
            outcome,
            self.application,
            &engine.world.runtime,
            &engine.maps,
        );
        // The application may outlive its X server by a moment. What it does then is no part of the run.
        let past = self.whole_past(engine);
        let output = engine.world.output.take();
        engine.clear()?;
        Ok(Report {
            outcome: match outcome {
                Outcome::Exit(1..) if x_error(&output).is_some() => Outcome::XError,
                outcome => engine.settings.judge(outcome),
            },
            stack,
            actions: past.actions,
            coverage: past.coverage,
            remarks: past.remarks,
            observations,
            arrivals,
            output,
        })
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
            (Some(span), _) if span > HANG => Patience::Work(span * slowdown, self.application),
            (span, _) => Patience::Span(span.unwrap_or(HANG) * slowdown),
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
