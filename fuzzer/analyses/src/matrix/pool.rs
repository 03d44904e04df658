//! The workers that make runs in parallel, each in a sandbox of its own.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use pixelfuzz_console::ProgressBar;
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{CommandSandbox, Device, Result};
use pixelfuzz_launch::target;
use pixelfuzz_store::lock;

use super::application::Application;
use super::cache::{Failure, Measurement};
use super::experiment::{Experiment, Target};
use super::inputs::{Content, Input};
use super::space::Configuration;
use super::tool;

/// Each worker keeps this many applications open, since a reduction alternates between two.
const MOST_DEVICES: usize = 3;

pub struct Worker<'a> {
    pub experiment: &'a Experiment,
    sandbox: Option<CommandSandbox>,
    /// The least recently used comes first.
    devices: Vec<(Configuration, Box<dyn Device + Send>)>,
}

impl Worker<'_> {
    /// Makes a run, unless the cache has it.
    pub fn run(
        &mut self,
        configuration: &Configuration,
        input: &Input,
        attempt: usize,
    ) -> Result<Arc<Measurement>> {
        let experiment = self.experiment;
        let key = experiment.key(configuration, input, attempt);
        if let Some(known) = experiment.cache.get(key) {
            return Ok(known);
        }
        let measurement = match (&experiment.target, &input.content) {
            (Target::Tool(extraction), _) => {
                let settings = experiment.settings_for(configuration);
                let open = || CommandSandbox::open(&settings, &experiment.stop);
                let mut sandbox = self.sandbox.take().map_or_else(open, Ok)?;
                let measurement = tool::run(extraction, &mut sandbox, &settings, input)?;
                self.sandbox = Some(sandbox);
                measurement
            }
            (Target::Application(application), Content::Script(case)) => {
                self.run_script(application, configuration, case)?
            }
            (Target::Application(_), Content::Files(_)) => Measurement::default(),
        };
        experiment.new_runs.fetch_add(1, Ordering::Relaxed);
        experiment.cache.add(key, measurement)
    }

    fn run_script(
        &mut self,
        application: &Application,
        configuration: &Configuration,
        case: &TestCase,
    ) -> Result<Measurement> {
        let (experiment, devices) = (self.experiment, &mut self.devices);
        let index = devices.iter().position(|(own, _)| own == configuration);
        let held = index.map(|index| devices.remove(index).1);
        devices.drain(..(devices.len() + 1).saturating_sub(MOST_DEVICES));
        let settings = experiment.settings_for(configuration);
        match held.map_or_else(|| application.open(&settings, case, &experiment.stop), Ok) {
            Ok(mut device) => {
                let mut run = || application.run(&mut *device, case);
                let measurement = run().or_else(|_| run())?;
                devices.push((configuration.clone(), device));
                Ok(measurement)
            }
            Err(error) if experiment.is_stopped() => Err(error),
            // The default configuration has started, so this one is at fault.
            Err(error) => Ok(Failure::new("exit", error.cause, &error.output).into()),
        }
    }
}

/// The workers that have no task left, and so can help with those of others.
pub struct IdleWorkers<'w, 'a>(Mutex<Vec<&'w mut Worker<'a>>>);

impl<'a> IdleWorkers<'_, 'a> {
    pub fn count(&self) -> usize {
        lock(&self.0).len()
    }

    /// Makes the first of some runs on `own`, and at the same time as many of the others as there
    /// are idle workers. Their results are then in the cache.
    pub fn run_together(
        &self,
        own: &mut Worker<'a>,
        runs: &[(&Configuration, Arc<Input>)],
    ) -> Result<()> {
        let Some(((configuration, input), others)) = runs.split_first() else {
            return Ok(());
        };
        std::thread::scope(|scope| {
            let help = |(configuration, input): &(&Configuration, Arc<Input>)| {
                let worker = lock(&self.0).pop();
                if let Some(worker) = worker {
                    // If this run is needed after all, it is made again and its error is reported.
                    let _ = worker.run(configuration, input, 0);
                    lock(&self.0).push(worker);
                }
            };
            for run in others {
                scope.spawn(move || help(run));
            }
            own.run(configuration, input, 0).map(drop)
        })
    }
}

/// A fixed number of workers, which keep their sandboxes between tasks.
pub struct WorkerPool<'a>(Vec<Worker<'a>>);

impl<'a> WorkerPool<'a> {
    /// Starts the default configuration at once, so that any problem with the command is reported
    /// only once.
    pub fn new(experiment: &'a Experiment, size: usize, first: &Input) -> Result<Self> {
        let worker = |_| Worker {
            experiment,
            sandbox: None,
            devices: Vec::new(),
        };
        let mut workers: Vec<_> = (0..size).map(worker).collect();
        let default = experiment.space.default_configuration();
        let (settings, stop) = (experiment.settings_for(&default), &experiment.stop);
        match (&experiment.target, &first.content) {
            (Target::Application(application), Content::Script(case)) => {
                let device = application.open(&settings, case, stop)?;
                workers[0].devices.push((default, device));
            }
            _ => workers[0].sandbox = Some(target::open_command_sandbox(&settings, stop)?),
        }
        Ok(Self(workers))
    }

    /// Does `work` on each task in parallel. Tasks that an interruption has cut off give `None`.
    pub(super) fn map<T: Sync, R: Send>(
        &mut self,
        title: &str,
        tasks: &[T],
        work: impl Fn(&mut Worker, &T) -> Result<R> + Sync,
    ) -> Result<Vec<Option<R>>> {
        self.map_with_help(title, tasks, |worker, _, task| work(worker, task))
    }

    /// Like [`Self::map`], for work that can use more than one worker.
    pub(super) fn map_with_help<T: Sync, R: Send>(
        &mut self,
        title: &str,
        tasks: &[T],
        work: impl Fn(&mut Worker<'a>, &IdleWorkers<'_, 'a>, &T) -> Result<R> + Sync,
    ) -> Result<Vec<Option<R>>> {
        let experiment = self.0[0].experiment;
        let (next, failure) = (AtomicUsize::new(0), OnceLock::new());
        let done = Mutex::new(tasks.iter().map(|_| None).collect::<Vec<_>>());
        let progress = ProgressBar::new(title, tasks.len());
        let busy = tasks.len().min(self.0.len());
        let (busy, spare) = self.0.split_at_mut(busy);
        let idle = &IdleWorkers(Mutex::new(spare.iter_mut().collect()));
        let serve = &|worker: &mut Worker<'a>| {
            while failure.get().is_none() && !experiment.is_stopped() {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(task) = tasks.get(index) else { return };
                match work(worker, idle, task) {
                    Ok(result) => lock(&done)[index] = Some(result),
                    Err(error) => _ = failure.set(error),
                }
                progress.advance();
            }
        };
        std::thread::scope(|scope| {
            for worker in busy {
                scope.spawn(move || {
                    serve(worker);
                    lock(&idle.0).push(worker);
                });
            }
        });
        let failure = failure.into_inner().filter(|_| !experiment.is_stopped());
        failure.map_or_else(|| Ok(std::mem::take(&mut *lock(&done))), Err)
    }
}
