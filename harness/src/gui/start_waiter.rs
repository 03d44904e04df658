//! Waiting for a new process to come up.

use std::time::{Duration, Instant};

use pixelfuzz_instrumentation::process::{self, Life, Pid};

use super::clock_driver::{BusyLimit, NotIdle};
use super::context::Context;
use super::start_errors::{self, StartError, StartResult};
use crate::display::{DynDesktop, NO_ANSWER};
use crate::{Error, Outcome, Service};

/// The real time that a busy start may take, unless `-t` allows more. A large application with an
/// empty home takes ten seconds on an idle machine.
const BUSY_LIMIT: Duration = Duration::from_mins(1);
/// A first start that has a window by this time, and has never been idle, is drawing without end.
const DRAWING_LIMIT: Duration = Duration::from_secs(15);
/// The real time for which a target may sleep without a window, in calls that the clock cannot end.
const IDLE_LIMIT: Duration = Duration::from_secs(3);
/// The virtual time that it may sleep without a window. D-Bus calls time out after 25 s.
const VIRTUAL_LIMIT: Duration = Duration::from_mins(1);
/// How long no window must open or close for the start to be over.
const QUIET: Duration = Duration::from_secs(3);
const TICK: Duration = Duration::from_millis(50);

/// Its limits are learnt from the first start.
#[derive(Clone, Copy, Default)]
pub struct StartWaiter {
    /// The real time that the first start took.
    pub usual_time: Option<Duration>,
    /// The time from the first start's first window to its last change of windows.
    pub usual_settling: Option<Duration>,
    /// Whether the start is an action of a run, so that it may be where that hangs.
    is_within_run: bool,
}

impl StartWaiter {
    /// Starts the user's command once more on the files that a run has left. Returns the launcher and
    /// the application.
    pub fn relaunch(
        mut self,
        context: &mut Context,
        desktop: &mut DynDesktop,
    ) -> StartResult<(Pid, Pid)> {
        self.is_within_run = true;
        let launcher = context.launch_again(&[])?;
        let (application, _) =
            self.await_windows(context, desktop, launcher, self.usual_settling)?;
        Ok((launcher, application))
    }

    /// Waits for the first window, and then until splash screens have come and gone. On the real
    /// clock that is taken to last `real_span`, if it is given. Returns the application, and how long it
    /// did last.
    pub fn await_windows(
        &self,
        context: &mut Context,
        desktop: &mut DynDesktop,
        launcher: Pid,
        real_span: Option<Duration>,
    ) -> StartResult<(Pid, Duration)> {
        let awaited = "opened a window";
        self.await_start(context, &mut *desktop, launcher, awaited, has_window)?;
        let first_seen = context.clock.now();
        let mut last_change = first_seen;
        loop {
            // Real seconds are dear, so later starts wait only as long as the first one needed.
            let end = match real_span {
                Some(span) if !context.clock.is_virtual() => first_seen + span + TICK,
                _ => (last_change + QUIET).min(first_seen + VIRTUAL_LIMIT),
            };
            if context.clock.now() >= end {
                break;
            }
            let changes = desktop.windows().changes;
            let passed = context.clock.advance(TICK, Some(&mut *desktop));
            passed.map_err(|failure| self.never_idle(context, failure, launcher))?;
            if desktop.windows().changes != changes {
                self.await_start(
                    context,
                    &mut *desktop,
                    launcher,
                    "kept a window open",
                    has_window,
                )?;
                last_change = context.clock.now();
            }
        }
        let first = desktop.windows().active();
        desktop.windows_mut().first = first;
        let owner = first.map_or(Ok(None), |window| desktop.owner(window.id));
        // A program that detaches after connecting has left its connection to a child.
        let running = context.target_processes();
        let owner = owner
            .map_err(Error::from)?
            .filter(|one| running.contains(one));
        let application = owner.or(running.last().copied());
        let application = application.ok_or_else(|| ended_early(context, launcher, awaited))?;
        Ok((application, last_change.saturating_sub(first_seen)))
    }

    /// Lets time pass until `is_ready`. `awaited` completes the words "before it had".
    pub fn await_start(
        &self,
        context: &mut Context,
        desktop: &mut DynDesktop,
        launcher: Pid,
        awaited: &str,
        is_ready: impl Fn(&Context, &DynDesktop) -> bool,
    ) -> StartResult<()> {
        let deadline = Instant::now() + self.time_limit(context);
        context.clock.set_busy_limit(BusyLimit::Until(deadline));
        let (began, mut asleep) = (context.clock.now(), Duration::ZERO);
        let idle_limit = IDLE_LIMIT.max(context.settings.timeout.unwrap_or_default());
        let mut idle = self.await_first_idle(context, desktop);
        loop {
            idle.map_err(|failure| self.never_idle(context, failure, launcher))?;
            if is_ready(context, desktop) {
                return Ok(());
            }
            if context.target_processes().is_empty() {
                return Err(ended_early(context, launcher, awaited));
            }
            if asleep > idle_limit {
                let error = start_errors::stuck(&context.target, awaited);
                return Err(StartError {
                    error: error.with_output(&context.clock.output().peek()),
                    ending: Some((launcher, Outcome::Exit(0))),
                });
            }
            let has_timers = context.runtime().next_sleeper().is_some();
            let clock = &mut context.clock;
            if !clock.is_virtual() {
                asleep += TICK / 2;
            } else if !has_timers || clock.now() > began + VIRTUAL_LIMIT {
                std::thread::sleep(TICK);
                asleep += TICK;
            }
            idle = clock
                .advance(TICK, Some(desktop))
                .and_then(|()| clock.await_idle(Some(desktop)));
        }
    }

    /// Gives up early on a first start that may only need [`Service::Pacing`].
    fn await_first_idle(
        &self,
        context: &mut Context,
        desktop: &mut DynDesktop,
    ) -> std::result::Result<(), NotIdle> {
        let Context {
            settings, clock, ..
        } = context;
        let may_need_pacing = self.usual_time.is_none() && !settings.provides(Service::Pacing);
        if may_need_pacing && settings.timeout.is_none() && settings.slowdown() == 1 {
            let began = Instant::now();
            clock.await_idle_at_most(DRAWING_LIMIT, desktop)?;
            if began.elapsed() >= DRAWING_LIMIT
                && desktop.handle_events()?
                && desktop.windows().active().is_some()
            {
                return Err(NotIdle::Busy);
            }
        }
        clock.await_idle(Some(desktop))
    }

    /// Once it is known what a start takes, one that takes much longer over its document, or
    /// over the files that a run has left, hangs.
    fn time_limit(&self, context: &Context) -> Duration {
        let (settings, slowdown) = (&context.settings, context.settings.slowdown());
        let asked = context.options.hang_timeout.map(|span| span * slowdown);
        match self
            .usual_time
            .filter(|_| settings.opens_document() || self.is_within_run)
        {
            Some(usual) => 2 * usual + asked.unwrap_or(settings.hang_limit()),
            None => (BUSY_LIMIT * slowdown).max(settings.timeout.unwrap_or_default()),
        }
    }

    fn never_idle(&self, context: &mut Context, failure: NotIdle, launcher: Pid) -> StartError {
        let failure = match failure {
            NotIdle::Failed(error) if error.cause.ends_with(NO_ANSWER) => NotIdle::Busy,
            other => other,
        };
        let (limit, output) = (self.time_limit(context), context.clock.output().peek());
        StartError {
            ending: failure.outcome().map(|outcome| (launcher, outcome)),
            error: start_errors::never_idle(failure, limit, &context.target, &output),
        }
    }
}

pub fn has_window(_: &Context, desktop: &DynDesktop) -> bool {
    desktop.windows().active().is_some()
}

fn ended_early(context: &mut Context, launcher: Pid, awaited: &str) -> StartError {
    let outcome = match process::life(launcher) {
        Life::Ended(status) => Some(Outcome::of_status(status)),
        _ => None,
    };
    let error = start_errors::ended_early(&context.settings, &context.target, outcome, awaited);
    StartError {
        error: error.with_output(&context.clock.output().peek()),
        ending: Some((launcher, outcome.unwrap_or(Outcome::Exit(0)))),
    }
}
