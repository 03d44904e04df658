//! Rest and time in the sandbox.

use std::io;
use std::time::{Duration, Instant};

use pixelfuzz_instrumentation::process::{self, Pid};
use pixelfuzz_instrumentation::{IdleDetector, Runtime};

use super::bounds::Bounds;
use super::desktop::Desktop;
use crate::target::Output;
use crate::{Clock, Error, Resource};

/// Why the sandbox did not come to rest.
pub enum Unrest {
    /// Something is still running when the time is up.
    Busy,
    /// The run has passed its [`Bounds`].
    Runaway(Resource),
    /// The X server, or the supervisor's own work, has failed.
    Failed(Error),
}

impl<E: Into<Error>> From<E> for Unrest {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// How long something may run.
#[derive(Clone, Copy)]
pub enum Patience {
    /// Without a rest.
    Span(Duration),
    /// The same for a process's own work. It gets up to twice as long if others take the processor.
    Work(Duration, Pid),
    /// In all.
    Until(Instant),
}

/// The sandbox's processes as a whole.
pub struct World {
    pub runtime: Runtime,
    pub census: IdleDetector,
    pub output: Output,
    pub clock: Clock,
    pub patience: Patience,
    pub bounds: Bounds,
    created: Instant,
}

/// A thread tells us when it goes to sleep in a call that the runtime wraps. This bounds how long it
/// takes to notice any other.
const FIRST_NAP: Duration = Duration::from_micros(400);
const LONGEST_NAP: Duration = Duration::from_millis(1);

/// How often windows are looked after while real time passes.
const REAL_TICK: Duration = Duration::from_millis(5);

impl World {
    pub fn new(clock: Clock) -> io::Result<Self> {
        Ok(Self {
            runtime: Runtime::new(clock == Clock::Virtual)?,
            census: IdleDetector::new()?,
            output: Output::new()?,
            clock,
            patience: Patience::Span(Duration::ZERO),
            bounds: Bounds::new(true),
            created: Instant::now(),
        })
    }

    /// The time on the target's clock, from some fixed start.
    pub fn now(&self) -> Duration {
        match self.clock {
            Clock::Virtual => self.runtime.now(),
            Clock::Real => self.created.elapsed(),
        }
    }

    /// Waits until all is asleep and the window manager has nothing left to do.
    pub fn rest(&mut self, mut desktop: Option<&mut Desktop>) -> Result<(), Unrest> {
        let began = Instant::now();
        match self.patience {
            Patience::Span(span) => self.rest_until(began + span, desktop),
            Patience::Until(deadline) => self.rest_until(deadline, desktop),
            Patience::Work(span, worker) => {
                let before = process::processor_time(worker);
                match self.rest_until(began + span, desktop.as_deref_mut()) {
                    Err(Unrest::Busy) => {
                        let used = process::processor_time(worker).saturating_sub(before);
                        let stretch = span.div_duration_f64(used.max(span / 2));
                        self.rest_until(began + span.mul_f64(stretch), desktop)
                    }
                    rested => rested,
                }
            }
        }
    }

    fn rest_until(
        &mut self,
        deadline: Instant,
        mut desktop: Option<&mut Desktop>,
    ) -> Result<(), Unrest> {
        loop {
            if desktop
                .as_ref()
                .is_some_and(|desktop| desktop.windows.are_too_many())
            {
                return Err(Unrest::Runaway(Resource::Windows));
            }
            desktop.as_deref().map_or(Ok(()), Desktop::flush)?;
            self.await_idle(deadline)?;
            if !desktop.as_deref_mut().map_or(Ok(false), Desktop::manage)? {
                return Ok(());
            }
        }
    }

    fn await_idle(&mut self, deadline: Instant) -> Result<(), Unrest> {
        let began = self.runtime.now();
        let mut nap = FIRST_NAP;
        while Instant::now() < deadline {
            self.check_bounds()?;
            self.runtime.listen();
            if self.census.is_idle() {
                if self.output.drain() {
                    continue;
                }
                self.runtime.note_idle();
                return Ok(());
            }
            if self.runtime.await_sleeper(nap) {
                nap = FIRST_NAP;
                continue;
            }
            nap = LONGEST_NAP.min(nap * 2);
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
        Err(Unrest::Busy)
    }

    pub fn check_bounds(&mut self) -> Result<(), Unrest> {
        self.bounds
            .check(&self.census)
            .map_or(Ok(()), |resource| Err(Unrest::Runaway(resource)))
    }

    /// Waits for rest, but for no longer than `span` of real time.
    pub fn rest_at_most(&mut self, span: Duration, desktop: &mut Desktop) -> Result<(), Unrest> {
        match self.rest_until(Instant::now() + span, Some(desktop)) {
            Err(Unrest::Busy) => Ok(()),
            rested => rested,
        }
    }

    /// Lets `span` pass on the target's clock, from rest to rest.
    pub fn pass(
        &mut self,
        span: Duration,
        mut desktop: Option<&mut Desktop>,
    ) -> Result<(), Unrest> {
        let time = self.now() + span;
        if self.clock == Clock::Real {
            while let Some(left) = time.checked_sub(self.now()) {
                std::thread::sleep(left.min(REAL_TICK));
                self.rest(desktop.as_deref_mut())?;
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
            let tick = u64::try_from(tick).map_or(time, Duration::from_millis);
            self.runtime.set_now(self.now().max(tick.min(time)));
            self.runtime.wake(sleeper);
            self.rest(desktop.as_deref_mut())?;
            self.runtime.forget(sleeper);
        }
        self.runtime.set_now(self.now().max(time));
        Ok(())
    }
}
