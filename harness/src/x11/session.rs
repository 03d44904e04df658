//! One run: performing its actions, and judging how it ends.

use std::time::{Duration, Instant};

use pixelfuzz_instrumentation::process::{self, Life, Pid};

use super::desktop::Desktop;
use super::engine::Engine;
use super::gestures::Hands;
use super::keyboard::Keyboard;
use super::resets::Origin;
use super::startup::Started;
use super::world::{Patience, Unrest, World};
use crate::case::Action;
use crate::{Frames, Outcome, Report, Result, Screenshot};

/// Without `-t`, an application hangs when it is busy for this long in real time. In any case it
/// hangs when its main loop does not answer for this long on its own clock.
const HANG: Duration = Duration::from_secs(5);
const BETWEEN_KNOCKS: Duration = Duration::from_millis(250);
/// On the virtual clock a main loop also gets this much real time for each knock, in case it waits
/// for something that the clock does not govern.
const REAL_GRACE: Duration = Duration::from_millis(10);

/// With merged frames, a long run still paints this often.
const ACTIONS_PER_FRAME: usize = 32;
/// GTK paints at most 60 times a second.
const NEXT_FRAME: Duration = Duration::from_millis(34);

pub struct Session {
    desktop: Desktop,
    keyboard: Keyboard,
    launcher: Pid,
    application: Pid,
    actions: usize,
    /// Set once the run is over.
    outcome: Option<Outcome>,
}

impl Session {
    pub fn new(engine: &mut Engine, started: Started) -> Result<Self> {
        let Started {
            desktop,
            launcher,
            application,
            ..
        } = started;
        engine.world.runtime.set_application(application);
        engine.world.patience = match engine.settings.timeout {
            Some(timeout) => Patience::Until(Instant::now() + timeout),
            None => Patience::Span(HANG),
        };
        let keyboard = engine.server()?.keyboard.clone();
        Ok(Self {
            desktop,
            keyboard,
            launcher,
            application,
            actions: 0,
            outcome: None,
        })
    }

    pub fn step(&mut self, engine: &mut Engine, action: &Action) -> Result<bool> {
        // An application that is about to be closed or left alone has its last chance to paint.
        if self.actions.is_multiple_of(ACTIONS_PER_FRAME)
            || matches!(action, Action::Close | Action::Wait(_))
        {
            self.paint(engine)?;
        }
        if self.outcome.is_none() {
            self.actions += 1;
            if engine.frames == Frames::Merged {
                engine.world.runtime.hold_frames();
            }
            let (world, pace) = (&mut engine.world, engine.settings.pace);
            let mut hands = Hands {
                world,
                desktop: &mut self.desktop,
                keyboard: &mut self.keyboard,
            };
            let done = hands
                .perform(action)
                .and_then(|()| world.pass(pace, Some(&mut self.desktop)));
            self.judge(engine, done)?;
        }
        Ok(self.outcome.is_none())
    }

    /// Has the application paint what it has put off.
    fn paint(&mut self, engine: &mut Engine) -> Result<()> {
        if engine.world.runtime.release_frames() && self.outcome.is_none() {
            // Its main loop must turn once to notice.
            if let Some(window) = self.desktop.windows.active() {
                self.desktop.knock(window.id)?;
            }
            let world = &mut engine.world;
            let done = world
                .rest(Some(&mut self.desktop))
                .and_then(|()| world.pass(NEXT_FRAME, Some(&mut self.desktop)));
            self.judge(engine, done)?;
        }
        Ok(())
    }

    pub fn settle(&mut self, engine: &mut Engine) -> Result<()> {
        self.paint(engine)?;
        if self.outcome.is_none() {
            let done = engine
                .world
                .pass(engine.settings.settle, Some(&mut self.desktop));
            self.judge(engine, done)?;
        }
        Ok(())
    }

    pub fn screenshot(&mut self, engine: &mut Engine) -> Result<Screenshot> {
        self.paint(engine)?;
        self.desktop.screenshot()
    }

    pub fn finish(mut self, engine: &mut Engine) -> Result<Report> {
        if self.outcome.is_none() {
            let answers = self.answers(&mut engine.world);
            let is_deaf = matches!(answers, Ok(false));
            self.judge(engine, answers.map(drop))?;
            self.outcome = self.outcome.or(is_deaf.then_some(Outcome::Deadlock));
        }
        // Whatever a crash handler went on to do, be it an exit, a dialog or a wait, it was a crash.
        let fault = engine.world.runtime.fault().map(Outcome::Crash);
        let outcome = fault.or(self.outcome).unwrap_or(Outcome::Ok);
        engine.clear()?;
        Ok(Report {
            outcome,
            actions: self.actions,
            coverage: engine.maps.take(),
            output: engine.world.output.take(),
        })
    }

    /// Notes whether the run is over.
    fn judge(&mut self, engine: &mut Engine, done: std::result::Result<(), Unrest>) -> Result<()> {
        self.outcome = match (process::life(self.application), done) {
            // An application that dies with its X server is not to blame.
            (_, Err(Unrest::Failed(error))) => return Err(error),
            (Life::Ended(status), _) => Some(Outcome::of_status(status)),
            (Life::Gone, _) => Some(self.outcome_from_parent(engine)?),
            (Life::Running, Err(Unrest::Busy)) => Some(Outcome::Busy),
            (Life::Running, Ok(())) => None,
        };
        Ok(())
    }

    /// How an application ended that a fork server or a wrapper has collected.
    fn outcome_from_parent(&self, engine: &mut Engine) -> Result<Outcome> {
        let status = match (&mut engine.origin, process::life(self.launcher)) {
            (Origin::ForkServer(server), Life::Gone) => server.status()?,
            (_, Life::Ended(status)) => Some(status),
            _ => None,
        };
        // A shell reports a child's signal as 128 plus its number. The runtime sees all fatal signals
        // but the one for a stack overflow, where no handler can run.
        Ok(match status.map(Outcome::of_status) {
            Some(Outcome::Exit(139)) if self.launcher != self.application => {
                Outcome::Crash(libc::SIGSEGV)
            }
            outcome => outcome.unwrap_or(Outcome::Exit(0)),
        })
    }

    /// A deadlock looks just like rest, until the main loop is asked for something.
    fn answers(&mut self, world: &mut World) -> std::result::Result<bool, Unrest> {
        let give_up = world.now() + HANG;
        while let Some(window) = self.desktop.windows.active() {
            let before = world.census.activity(self.application);
            let will_answer = self.desktop.knock(window.id)?;
            world.rest(Some(&mut self.desktop))?;
            if self.desktop.has_answered
                || (!will_answer && world.census.activity(self.application) != before)
            {
                break;
            }
            if world.now() >= give_up {
                // The window of another program, such as a browser that it started, proves nothing.
                let first = self.desktop.windows.first.unwrap_or(window);
                return Ok(self.desktop.owner(window.id)? != self.desktop.owner(first.id)?);
            }
            std::thread::sleep(REAL_GRACE);
            world.pass(BETWEEN_KNOCKS, Some(&mut self.desktop))?;
            if self.desktop.has_answered {
                break;
            }
        }
        Ok(true)
    }
}
