//! One life of the application: working on it within the run's limits, and noticing its end.

use std::time::{Duration, Instant};

use pixelfuzz_instrumentation::process::{self, Life, Pid};

use super::clock_driver::{BusyLimit, ClockDriver, NotIdle};
use super::context::{Context, Started};
use super::progress::Progress;
use super::resource_limits::ResourceLimits;
use super::start_waiter::StartWaiter;
use crate::display::{Desktop, DynDesktop};
use crate::{Checkpoint, HANG_TIMEOUT, Outcome, Result, Step};

pub struct Execution<'a> {
    pub context: &'a mut Context,
    pub progress: Progress,
    /// While this is set, a longer wait for the application ends the run as [`Outcome::CutOff`].
    pub cutoff: Option<Duration>,
    started: Started,
    /// It is set once the run is over.
    outcome: Option<Outcome>,
    /// Counts the times that the application was allowed to run.
    epoch: u64,
}

impl<'a> Execution<'a> {
    pub fn new(context: &'a mut Context, started: Started, mut progress: Progress) -> Self {
        let most_memory = || ResourceLimits::most_memory(started.application);
        progress.most_memory.get_or_insert_with(most_memory);
        let runtime = context.runtime();
        runtime.set_application(started.application);
        runtime.set_typed(&progress.typed);
        runtime.take_comparisons();
        runtime.forget_events();
        Self {
            context,
            progress,
            cutoff: None,
            started,
            outcome: None,
            epoch: 0,
        }
    }

    /// Goes on from a checkpoint.
    pub fn resume(context: &'a mut Context, checkpoint: Checkpoint) -> Result<Self> {
        let saved = context.snapshots.saved_run(checkpoint)?;
        let started = context.resume(saved.frozen)?;
        context.clock.output().restore(&saved.output);
        Ok(Self::new(context, started, saved.progress))
    }

    pub fn application(&self) -> Pid {
        self.started.application
    }

    pub fn desktop(&mut self) -> &mut DynDesktop {
        &mut *self.started.desktop
    }

    pub fn outcome(&self) -> Option<Outcome> {
        self.outcome
    }

    pub fn is_over(&self) -> bool {
        self.outcome.is_some()
    }

    /// While this stays the same, so does the screen.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// Ends the run, or corrects how it has ended.
    pub fn end(&mut self, outcome: Outcome) {
        self.outcome = Some(outcome);
    }

    /// Does some work unless the run is over, and notes whether it is over then.
    pub fn attempt(
        &mut self,
        work: impl FnOnce(&mut ClockDriver, &mut DynDesktop) -> std::result::Result<(), NotIdle>,
    ) -> Result<()> {
        if self.is_over() {
            return Ok(());
        }
        self.epoch += 1;
        let (began, application) = (Instant::now(), self.application());
        let Context {
            settings,
            options,
            clock,
            ..
        } = &mut *self.context;
        let (slowdown, time_left) = (settings.slowdown(), self.progress.time_left);
        clock.set_busy_limit(match (self.cutoff.or(options.hang_timeout), time_left) {
            (None, Some(left)) => BusyLimit::Until(began + left),
            (Some(span), _) if span >= HANG_TIMEOUT => {
                BusyLimit::Work(span * slowdown, application)
            }
            (span, _) => BusyLimit::Span(span.unwrap_or(HANG_TIMEOUT) * slowdown),
        });
        if let Some(most) = self.progress.most_memory {
            clock.limits().limit_application(application, most);
        }
        let done = work(clock, &mut *self.started.desktop);
        self.progress.time_left = time_left.map(|left| left.saturating_sub(began.elapsed()));
        self.outcome = match (process::life(application), done) {
            // An application that dies with its display server is not to blame.
            (_, Err(NotIdle::Failed(error))) => return Err(error),
            (Life::Ended(status), _) => Some(Outcome::of_status(status)),
            (Life::Gone, _) => Some(self.outcome_from_parent()?),
            (Life::Running, Err(NotIdle::Busy)) if self.cutoff.is_some() => Some(Outcome::CutOff),
            (Life::Running, done) => done.err().and_then(|failure| failure.outcome()),
        };
        Ok(())
    }

    /// Waits for work that is no action's own, and so is not cut off.
    pub fn await_idle(&mut self) -> Result<()> {
        let cutoff = self.cutoff.take();
        let idle = self.attempt(|clock, desktop| clock.await_idle(Some(desktop)));
        self.cutoff = cutoff;
        idle
    }

    /// Waits for work that changes nothing on the screen.
    pub fn await_answer(&mut self) -> Result<()> {
        self.await_idle()?;
        self.epoch -= u64::from(!self.is_over());
        Ok(())
    }

    /// Replaces the application with a new process, unless the run has ended in anything but a quit.
    pub fn relaunch(&mut self, waiter: StartWaiter) -> Result<()> {
        self.collect_failures();
        let has_quit = self
            .outcome
            .is_none_or(|outcome| matches!(outcome, Outcome::Exit(_)));
        if !has_quit || self.context.runtime().fault().is_some() {
            return Ok(());
        }
        let (context, started) = (&mut *self.context, &mut self.started);
        context.end_target(&mut *started.desktop)?;
        context.instruments.coverage().arm_next_launch();
        context.runtime().expect_application();
        (self.epoch, self.outcome) = (self.epoch + 1, None);
        match waiter.relaunch(context, &mut *started.desktop) {
            Ok(processes) => {
                (started.launcher, started.application) = processes;
                context.runtime().set_application(started.application);
                context.instruments.note_comparisons(started.application);
                self.progress.quit = None;
            }
            Err(failure) => {
                let (launcher, outcome) = failure.ending.ok_or(failure.error)?;
                started.application = context.target_processes().pop().unwrap_or(launcher);
                (started.launcher, self.outcome) = (launcher, Some(outcome));
            }
        }
        Ok(())
    }

    /// How an application ended that a fork server or a wrapper has collected.
    fn outcome_from_parent(&mut self) -> Result<Outcome> {
        let launcher = self.started.launcher;
        let status = match (
            self.context.snapshots.fork_server(),
            process::life(launcher),
        ) {
            (Some(server), Life::Gone) => server.status()?,
            (_, Life::Ended(status)) => Some(status),
            _ => None,
        };
        // A shell reports a child's signal as 128 plus its number. The runtime sees all fatal signals
        // but the one for a stack overflow where no handler can run.
        Ok(match status.map(Outcome::of_status) {
            Some(Outcome::Exit(139)) if launcher != self.application() => {
                Outcome::Crash(libc::SIGSEGV)
            }
            outcome => outcome.unwrap_or(Outcome::Exit(0)),
        })
    }

    /// Takes in the messages that have been printed, and ends the run if a helper has crashed.
    pub fn collect_failures(&mut self) {
        let Context {
            clock, instruments, ..
        } = &mut *self.context;
        self.progress.collect_failures(clock.output(), instruments);
        if let Some((signal, _)) = self.progress.helper_crash {
            self.outcome.get_or_insert(Outcome::Crash(signal));
        }
    }

    /// Fetches the coverage that is not in shared memory.
    pub fn fetch_coverage(&mut self) -> Result<()> {
        if !self.is_over() && self.context.request_coverage() {
            self.await_answer()?;
        }
        Ok(())
    }

    /// Reports what has happened since the last step, and adds it to the run's progress.
    pub fn report_step(&mut self, was_performed: bool) -> Step {
        self.collect_failures();
        let mut coverage = std::mem::take(&mut self.progress.unreported);
        coverage.add(&self.context.instruments.coverage().take());
        self.progress.coverage.add(&coverage);
        Step {
            was_performed,
            goes_on: !self.is_over(),
            coverage,
            comparisons: self.context.runtime().take_comparisons(),
        }
    }

    /// Leaves the application running, and hands its desktop back.
    pub fn detach(mut self) -> (Box<dyn Desktop>, Progress) {
        self.report_step(false);
        (self.started.desktop, self.progress)
    }

    /// Ends the run, and keeps it if it can be frozen.
    pub fn checkpoint(mut self) -> Result<Option<Checkpoint>> {
        let living = self.context.clock.living_processes();
        let can_freeze = self.context.snapshots.can_checkpoint(living.len())
            && !self.is_over()
            && self.context.runtime().fault().is_none();
        let mut checkpoint = None;
        if can_freeze {
            self.report_step(false);
            let bytes = living.into_iter().map(process::written_memory).sum();
            let kept = self.context.freeze(self.started, &[]).and_then(|capture| {
                let output = self.context.clock.output().take();
                self.context
                    .snapshots
                    .keep_checkpoint(capture, self.progress, output)
            });
            checkpoint = kept.ok().map(|number| Checkpoint { number, bytes });
        }
        self.context.snapshots.end_run().map(|()| checkpoint)
    }
}
