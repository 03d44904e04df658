//! Waiting for a target to come up, and explaining why it does not.

use std::time::{Duration, Instant};

use pixelfuzz_instrumentation::process::{self, Life, Pid};

use super::connection::NO_ANSWER;
use super::desktop::Desktop;
use super::engine::Engine;
use super::world::{Patience, Unrest};
use crate::services::{ENDED_EARLY, STILL_STARTING};
use crate::target::Emulator;
use crate::{Clock, Error, Outcome, Resource, Result, Service};

/// The real time that a busy start may take, unless `-t` allows more. A large application with an
/// empty home takes ten seconds on an idle machine.
const BUSY_LIMIT: Duration = Duration::from_mins(1);
/// A first start that has a window by this time, and has never rested, is drawing without end.
const DRAWING_LIMIT: Duration = Duration::from_secs(15);
/// The real time for which a target may sleep without a window, in calls that the clock cannot end.
const IDLE_LIMIT: Duration = Duration::from_secs(3);
/// The virtual time that it may sleep without a window. D-Bus calls time out after 25 s.
const VIRTUAL_LIMIT: Duration = Duration::from_mins(1);
/// How long no window must open or close for the start to be over.
const QUIET: Duration = Duration::from_secs(3);
const TICK: Duration = Duration::from_millis(50);

/// A target whose first window is open.
pub struct Started {
    pub desktop: Desktop,
    /// The process that the command became, or that a fork server made.
    pub launcher: Pid,
    /// The process behind the window.
    pub application: Pid,
    /// From its first window to its last change of windows.
    pub unsettled_for: Duration,
}

impl Engine {
    /// Once it is known what a start takes, one that takes much longer over its document hangs.
    fn start_limit(&self) -> Duration {
        match self
            .application
            .start_time
            .filter(|_| self.settings.opens_document())
        {
            Some(usual) => {
                2 * usual
                    + self.patience.map_or(self.settings.hang_limit(), |span| {
                        span * self.settings.slowdown()
                    })
            }
            None => (BUSY_LIMIT * self.settings.slowdown())
                .max(self.settings.timeout.unwrap_or_default()),
        }
    }

    fn explain_restless_start(&mut self, unrest: Unrest, launcher: Pid) -> Error {
        let unrest = match unrest {
            Unrest::Failed(error) if error.cause.ends_with(NO_ANSWER) => Unrest::Busy,
            other => other,
        };
        self.failed_start = match unrest {
            Unrest::Busy => Some((launcher, Outcome::Busy)),
            Unrest::Runaway(resource) => Some((launcher, Outcome::OutOf(resource))),
            Unrest::Failed(_) => None,
        };
        self.explain_unrest(unrest, self.start_limit())
    }

    /// Gives up early on a first start that may only need [`Service::Pacing`].
    fn first_rest(&mut self, desktop: &mut Desktop) -> std::result::Result<(), Unrest> {
        let may_need_pacing =
            self.application.start_time.is_none() && !self.settings.provides(Service::Pacing);
        if may_need_pacing && self.settings.timeout.is_none() && self.settings.slowdown() == 1 {
            let began = Instant::now();
            self.world.rest_at_most(DRAWING_LIMIT, desktop)?;
            if began.elapsed() >= DRAWING_LIMIT
                && desktop.manage()?
                && desktop.windows.active().is_some()
            {
                return Err(Unrest::Busy);
            }
        }
        self.world.rest(Some(desktop))
    }

    /// Lets time pass until `is_ready`. `awaited` completes the words "before it ...".
    pub fn await_start(
        &mut self,
        desktop: &mut Desktop,
        launcher: Pid,
        awaited: &str,
        is_ready: impl Fn(&Self, &Desktop) -> bool,
    ) -> Result<()> {
        let limit = self.start_limit();
        self.world.patience = Patience::Until(Instant::now() + limit);
        let began = self.world.now();
        let mut asleep = Duration::ZERO;
        let idle_limit = IDLE_LIMIT.max(self.settings.timeout.unwrap_or_default());
        let mut rested = self.first_rest(desktop);
        loop {
            rested.map_err(|unrest| self.explain_restless_start(unrest, launcher))?;
            if is_ready(self, desktop) {
                return Ok(());
            }
            if self.running_processes().is_empty() {
                return Err(self.explain_end(launcher, awaited));
            }
            if asleep > idle_limit {
                self.failed_start = Some((launcher, Outcome::Exit(0)));
                let cause = format!("{} is running but has not {awaited}", self.target.name());
                return Err(Error::new(cause).with_output(&self.world.output.peek()).cure(
                    "The target must open an X11 window by itself: check its arguments.\n\
                     A wrapper script must pass its environment on, and a program for Wayland alone cannot be driven.",
                ));
            }
            let has_timers = self.world.runtime.next_sleeper().is_some();
            if self.world.clock == Clock::Real {
                asleep += TICK / 2;
            } else if !has_timers || self.world.now() > began + VIRTUAL_LIMIT {
                std::thread::sleep(TICK);
                asleep += TICK;
            }
            rested = self
                .world
                .pass(TICK, Some(desktop))
                .and_then(|()| self.world.rest(Some(desktop)));
        }
    }

    /// Waits for the application, and takes it through the set-up script.
    pub fn await_application(&mut self, desktop: Desktop, launcher: Pid) -> Result<Started> {
        let started = self.await_windows(desktop, launcher, self.application.unsettled_for)?;
        if self.settings.setup.is_empty() {
            return Ok(started);
        }
        let unsettled_for = started.unsettled_for;
        let desktop = self.set_up(started)?;
        let started = self.await_windows(desktop, launcher, Some(self.settings.settle))?;
        Ok(Started {
            unsettled_for,
            ..started
        })
    }

    /// Waits for the first window, and then until splash screens have come and gone. On the real
    /// clock that is taken to last `real_span`, if it is given.
    fn await_windows(
        &mut self,
        mut desktop: Desktop,
        launcher: Pid,
        real_span: Option<Duration>,
    ) -> Result<Started> {
        let has_window = |_: &Self, desktop: &Desktop| desktop.windows.active().is_some();
        let awaited = "opened a window";
        self.await_start(&mut desktop, launcher, awaited, has_window)?;
        let first_seen = self.world.now();
        let mut last_change = first_seen;
        loop {
            // Real seconds are dear, so later starts wait only as long as the first one needed.
            let end = match (self.world.clock, real_span) {
                (Clock::Real, Some(span)) => first_seen + span + TICK,
                _ => (last_change + QUIET).min(first_seen + VIRTUAL_LIMIT),
            };
            if self.world.now() >= end {
                break;
            }
            let changes = desktop.windows.changes;
            let passed = self.world.pass(TICK, Some(&mut desktop));
            passed.map_err(|unrest| self.explain_restless_start(unrest, launcher))?;
            if desktop.windows.changes != changes {
                self.await_start(&mut desktop, launcher, "kept a window open", has_window)?;
                last_change = self.world.now();
            }
        }
        desktop.windows.first = desktop.windows.active();
        let owner = desktop
            .windows
            .first
            .map_or(Ok(None), |window| desktop.owner(window.id))?;
        // A program that detaches after connecting has left its connection to a child.
        let running = self.running_processes();
        let application = owner
            .filter(|owner| running.contains(owner))
            .or(running.last().copied());
        let application = application.ok_or_else(|| self.explain_end(launcher, awaited))?;
        let unsettled_for = last_change.saturating_sub(first_seen);
        Ok(Started {
            desktop,
            launcher,
            application,
            unsettled_for,
        })
    }

    /// The target's processes. The run's X server and its bus are the oldest of all, and are left out.
    pub fn running_processes(&self) -> Vec<Pid> {
        let servers = self
            .server()
            .map_or(0, |server| server.snapshot.processes().count());
        self.world
            .census
            .living_processes()
            .into_iter()
            .skip(servers)
            .collect()
    }

    pub fn explain_unrest(&mut self, unrest: Unrest, limit: Duration) -> Error {
        match unrest {
            Unrest::Failed(error) => error,
            Unrest::Runaway(resource) => Error::new(format!(
                "{} {} as it starts",
                self.target.name(),
                resource.excess()
            ))
            .with_output(&self.world.output.peek())
            .cure(match resource {
                Resource::Memory => "If it needs that much, give it a limit of its own with -m.",
                _ => "Check that the same command opens a window on a desktop, with an empty home.",
            }),
            Unrest::Busy => {
                let cause = format!(
                    "{} {STILL_STARTING} {} s",
                    self.target.name(),
                    limit.as_secs()
                );
                Error::new(cause)
                    .with_output(&self.world.output.peek())
                    .cure("The target must open a window and then rest. If it is only slow, allow more time with -t.")
            }
        }
    }

    fn explain_end(&mut self, launcher: Pid, awaited: &str) -> Error {
        let outcome = match process::life(launcher) {
            Life::Ended(status) => Some(Outcome::of_status(status)),
            _ => None,
        };
        self.failed_start = Some((launcher, outcome.unwrap_or(Outcome::Exit(0))));
        let how = match outcome {
            Some(Outcome::Exit(code)) => format!("exited with status {code}"),
            Some(crash) => format!("died of {}", crash.kind().unwrap_or_default()),
            None => "ended".to_owned(),
        };
        let cure = match outcome {
            _ if self.settings.memory.is_some() => {
                "It may need more memory than -m allows: try -m none."
            }
            _ if self.settings.opens_document() => {
                "Give -i a folder whose first file is a document that it opens."
            }
            _ if self
                .target
                .program
                .emulator
                .as_ref()
                .is_some_and(Emulator::is_foreign) =>
            {
                "Check that --sysroot names a folder with its loader and its libraries."
            }
            Some(Outcome::Exit(0)) => {
                "The target must be a graphical program. If this is a launcher that hands over to systemd or\n\
                 to a running copy, it cannot be followed: give the program that it starts, after `--`."
            }
            _ => {
                "Check that the same command opens a window on a desktop. In the sandbox it has an empty home and\n\
                 no network, and a wrapper script can be followed only if it passes its environment on."
            }
        };
        let cause = format!("{} {how} {ENDED_EARLY} {awaited}", self.target.name());
        Error::new(cause)
            .with_output(&self.world.output.peek())
            .cure(cure)
    }
}
