//! Waiting until the sandbox's processes are idle, and advancing the target's clock.
//!
//! On the virtual clock, time stands still while anything runs, and jumps from one timer to the next.

use std::io;
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::time::{Duration, Instant};

use pixelfuzz_instrumentation::direct::frame::{LAYOUT, PAINT};
use pixelfuzz_instrumentation::process::{self, Pid};
use pixelfuzz_instrumentation::{IdleDetector, Runtime};

use super::resource_limits::ResourceLimits;
use crate::display::{CompositorControl, Desktop, DynDesktop};
use crate::inspectors::Inspector;
use crate::target::Output;
use crate::{Clock, Error, Outcome, Resource};

/// Why the sandbox did not become idle.
pub enum NotIdle {
    /// Something is still running when the time is up.
    Busy,
    /// The run has passed its [`ResourceLimits`].
    Runaway(Resource),
    /// The display server, or the supervisor's own work, has failed.
    Failed(Error),
}

impl NotIdle {
    /// How this ends a run, unless it is a failure of ours.
    pub fn outcome(&self) -> Option<Outcome> {
        match self {
            Self::Busy => Some(Outcome::Busy),
            Self::Runaway(resource) => Some(Outcome::OutOf(*resource)),
            Self::Failed(_) => None,
        }
    }
}

impl<E: Into<Error>> From<E> for NotIdle {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// How long something may run.
#[derive(Clone, Copy)]
pub enum BusyLimit {
    /// This long for each wait.
    Span(Duration),
    /// This long for a process's own work. It gets up to twice as long if others take the processor.
    Work(Duration, Pid),
    /// Until this moment, however many waits there are.
    Until(Instant),
}

pub struct ClockDriver {
    runtime: Rc<Runtime>,
    idle_detector: IdleDetector,
    output: Output,
    /// The application may wait for it as it does for the window manager.
    pub inspector: Option<Box<dyn Inspector>>,
    clock: Clock,
    busy_limit: BusyLimit,
    limits: ResourceLimits,
    created: Instant,
}

/// A thread tells us when it goes to sleep in a call that the runtime wraps. This bounds how long it
/// takes to notice any other.
const FIRST_POLL: Duration = Duration::from_micros(400);
const LONGEST_POLL: Duration = Duration::from_millis(1);

/// How often windows are managed while real time passes.
const REAL_TICK: Duration = Duration::from_millis(5);

/// A timer that is this far ahead most likely asks for the next frame.
const FRAME_GAPS: RangeInclusive<Duration> = Duration::from_millis(8)..=Duration::from_millis(20);
const LONG_FRAME: Duration = Duration::from_millis(100);

impl ClockDriver {
    pub fn new(clock: Clock, runtime: Rc<Runtime>) -> io::Result<Self> {
        Ok(Self {
            runtime,
            idle_detector: IdleDetector::new()?,
            output: Output::new()?,
            inspector: None,
            clock,
            busy_limit: BusyLimit::Span(Duration::ZERO),
            limits: ResourceLimits::new(true),
            created: Instant::now(),
        })
    }

    /// Prepares for a run, of which the `kept` processes are no part.
    pub fn begin_run(&mut self, kept: &[Pid], ignores_memory: bool) {
        self.limits = ResourceLimits::new(ignores_memory);
        self.idle_detector.ignore(kept);
        self.output.take();
    }

    pub fn set_busy_limit(&mut self, limit: BusyLimit) {
        self.busy_limit = limit;
    }

    pub fn limits(&mut self) -> &mut ResourceLimits {
        &mut self.limits
    }

    /// What the sandbox's programs print. It is drained while we wait, since a full pipe stops them.
    pub fn output(&mut self) -> &mut Output {
        &mut self.output
    }

    /// The run's processes, the oldest first.
    pub fn living_processes(&self) -> Vec<Pid> {
        self.idle_detector.living_processes()
    }

    /// A value that changes whenever a process has run.
    pub fn activity(&self, process: Pid) -> impl PartialEq + use<> {
        self.idle_detector.activity(process)
    }

    pub fn is_virtual(&self) -> bool {
        self.clock == Clock::Virtual
    }

    /// The time on the target's clock, from some fixed start.
    pub fn now(&self) -> Duration {
        match self.clock {
            Clock::Virtual => self.runtime.now(),
            Clock::Real => self.created.elapsed(),
        }
    }

    /// Waits until all is asleep and the window manager has nothing left to do.
    pub fn await_idle(&mut self, mut desktop: Option<&mut DynDesktop>) -> Result<(), NotIdle> {
        let began = Instant::now();
        match self.busy_limit {
            BusyLimit::Span(span) => self.await_idle_until(began + span, desktop),
            BusyLimit::Until(deadline) => self.await_idle_until(deadline, desktop),
            BusyLimit::Work(span, worker) => {
                let work = || process::processor_time(worker).unwrap_or_default();
                let before = work();
                match self.await_idle_until(began + span, desktop.as_deref_mut()) {
                    Err(NotIdle::Busy) => {
                        let used = work().saturating_sub(before);
                        let stretch = span.div_duration_f64(used.max(span / 2));
                        self.await_idle_until(began + span.mul_f64(stretch), desktop)
                    }
                    idle => idle,
                }
            }
        }
    }

    fn await_idle_until(
        &mut self,
        deadline: Instant,
        mut desktop: Option<&mut DynDesktop>,
    ) -> Result<(), NotIdle> {
        loop {
            if desktop
                .as_ref()
                .is_some_and(|desktop| desktop.windows().are_too_many())
            {
                return Err(NotIdle::Runaway(Resource::Windows));
            }
            desktop.as_deref().map_or(Ok(()), Desktop::flush)?;
            self.serve_inspector();
            self.await_sleep(deadline)?;
            let has_woken = desktop
                .as_deref_mut()
                .map_or(Ok(false), Desktop::handle_events)?;
            let compositor = desktop.as_deref_mut().and_then(Desktop::compositor);
            let paints =
                compositor.is_some_and(CompositorControl::needs_paint) && self.release_frames();
            if !self.serve_inspector() && !has_woken && !paints {
                return Ok(());
            }
        }
    }

    /// Has the application do the layout and painting that it has put off. Returns whether there was any.
    fn release_frames(&self) -> bool {
        let is_owed = self.runtime.release(LAYOUT | PAINT);
        if is_owed {
            Runtime::wake_main_loop(self.runtime.application());
        }
        is_owed
    }

    /// Returns whether that may have woken anyone.
    fn serve_inspector(&mut self) -> bool {
        (self.inspector.as_mut()).is_some_and(|inspector| inspector.exchange(&mut self.output))
    }

    fn await_sleep(&mut self, deadline: Instant) -> Result<(), NotIdle> {
        let began = self.runtime.now();
        let mut interval = FIRST_POLL;
        while Instant::now() < deadline {
            self.check_limits()?;
            self.runtime.listen();
            if self.idle_detector.is_idle() {
                if self.output.drain() {
                    continue;
                }
                self.runtime.note_idle();
                return Ok(());
            }
            if self.runtime.await_sleeper(interval) {
                interval = FIRST_POLL;
                continue;
            }
            interval = LONGEST_POLL.min(interval * 2);
            // A thread that spins on the clock moves it, perhaps to wait for another thread's timer.
            let now = self.runtime.now();
            if let Some(due) = self
                .runtime
                .next_sleeper()
                .filter(|next| now != began && next.deadline <= now)
            {
                self.runtime.wake(due);
            }
        }
        Err(NotIdle::Busy)
    }

    pub fn check_limits(&mut self) -> Result<(), NotIdle> {
        self.limits
            .check(&self.idle_detector)
            .map_or(Ok(()), |resource| Err(NotIdle::Runaway(resource)))
    }

    /// Waits for idleness, but for no longer than `span` of real time.
    pub fn await_idle_at_most(
        &mut self,
        span: Duration,
        desktop: &mut DynDesktop,
    ) -> Result<(), NotIdle> {
        match self.await_idle_until(Instant::now() + span, Some(desktop)) {
            Err(NotIdle::Busy) => Ok(()),
            idle => idle,
        }
    }

    /// Lets `span` pass on the target's clock, and waits for idleness after each timer.
    pub fn advance(
        &mut self,
        span: Duration,
        mut desktop: Option<&mut DynDesktop>,
    ) -> Result<(), NotIdle> {
        let time = self.now() + span;
        if self.clock == Clock::Real {
            while let Some(left) = time.checked_sub(self.now()) {
                std::thread::sleep(left.min(REAL_TICK));
                self.await_idle(desktop.as_deref_mut())?;
            }
            return Ok(());
        }
        while let Some(sleeper) = self
            .runtime
            .next_sleeper()
            .filter(|next| next.deadline <= time)
        {
            // Whole milliseconds bound the number of wakings for a loop of tiny sleeps.
            let tick = (sleeper.deadline + Duration::from_nanos(999_999)).as_millis();
            let mut tick = u64::try_from(tick).map_or(time, Duration::from_millis);
            // Nobody sees an animation while frames are put off, so it gets few and long steps.
            let is_frame = FRAME_GAPS.contains(&tick.saturating_sub(self.now()));
            if is_frame && self.runtime.is_held(LAYOUT) {
                tick = self.now() + LONG_FRAME.max(span / 4);
            }
            self.runtime.set_now(self.now().max(tick.min(time)));
            self.runtime.wake(sleeper);
            self.await_idle(desktop.as_deref_mut())?;
            self.runtime.forget(sleeper);
        }
        self.runtime.set_now(self.now().max(time));
        Ok(())
    }
}
