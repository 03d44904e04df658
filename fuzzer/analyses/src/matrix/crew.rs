//! The workers, each with a sandbox of its own, and what they share.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use pixelfuzz_harness::{CommandSandbox, Device, Error, Result, Settings};

use super::cache::Run;
use super::inputs::Content;
use super::space::Configuration;
use super::{Application, Cache, Input, Space, Tool};
use pixelfuzz_console::ProgressBar;
use pixelfuzz_launch::target;
use pixelfuzz_store::digest;
use pixelfuzz_store::lock;

/// So many applications stay frozen for each worker. A reduction goes back and forth between two.
const MOST_DEVICES: usize = 3;

pub enum Subject {
    Tool(Tool),
    Application(Box<Application>),
}

pub struct Lab {
    pub space: Space,
    /// Its command still has `@options` in it.
    pub settings: Settings,
    pub subject: Subject,
    cache: Cache,
    /// Of all that a run depends on, but for its configuration and its input.
    identity: u64,
    pub stop: Arc<AtomicBool>,
    /// Those that the cache has not stood in for.
    pub runs: AtomicUsize,
}

/// A command that sets the variables of some settings.
pub fn with_variables(settings: &Settings, command: Vec<OsString>) -> Vec<OsString> {
    let pairs = settings
        .environment
        .iter()
        .map(|(name, value)| [name, OsStr::new("="), value].into_iter().collect());
    let start = (!settings.environment.is_empty()).then(|| "env".into());
    start.into_iter().chain(pairs).chain(command).collect()
}

impl Lab {
    pub fn new(
        space: Space,
        settings: Settings,
        subject: Subject,
        cache: Cache,
        stop: &Arc<AtomicBool>,
    ) -> Self {
        let (reading, reader) = match &subject {
            Subject::Tool(tool) => (tool.reading.identity(), tool.reading.reader.clone()),
            Subject::Application(application) => (format!("{:?}", application.widgets), None),
        };
        // A tool that has been built anew, or a script of it that has been edited, is another tool.
        let folders: Vec<_> = [".".into()]
            .into_iter()
            .chain(
                std::env::var_os("PATH")
                    .iter()
                    .flat_map(std::env::split_paths),
            )
            .collect();
        let stamp = |word: &OsString| {
            let file = folders.iter().find_map(|folder| {
                folder
                    .join(word)
                    .metadata()
                    .ok()
                    .filter(std::fs::Metadata::is_file)
            })?;
            Some((file.len(), file.modified().ok()))
        };
        let stamps: Vec<_> = settings
            .command
            .iter()
            .chain(reader.iter().flatten())
            .map(stamp)
            .collect();
        // Another option in the space, or another campaign beside it, changes no run.
        let telling = Settings {
            withheld: Vec::new(),
            other_commands: Vec::new(),
            ..settings.clone()
        };
        Self {
            identity: digest((format!("{telling:?}"), reading, stamps)),
            space,
            settings,
            subject,
            cache,
            stop: stop.clone(),
            runs: AtomicUsize::new(0),
        }
    }

    pub fn settings_for(&self, configuration: &Configuration) -> Settings {
        let environment = [
            self.settings.environment.clone(),
            self.space.environment(configuration),
        ]
        .concat();
        Settings {
            command: self.space.command(&self.settings.command, configuration),
            environment,
            ..self.settings.clone()
        }
    }

    /// For an input that has been saved.
    pub fn command_line(&self, configuration: &Configuration, input: &Path) -> String {
        match self.subject {
            Subject::Tool(_) => Tool::command_line(&self.settings_for(configuration), input),
            Subject::Application(_) => {
                Application::command_line(&self.settings_for(configuration), input)
            }
        }
    }

    fn key(&self, configuration: &Configuration, input: &Input, attempt: usize) -> u64 {
        digest((
            self.identity,
            self.space.command(&self.settings.command, configuration),
            self.space.environment(configuration),
            input.digest,
            attempt,
        ))
    }

    /// The first run of an input, if that has been made.
    pub fn known(&self, configuration: &Configuration, input: &Input) -> Option<Arc<Run>> {
        self.cache.get(self.key(configuration, input, 0))
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

#[derive(Default)]
pub struct Worker {
    workshop: Option<CommandSandbox>,
    /// The one used longest ago comes first.
    devices: Vec<(Configuration, Box<dyn Device + Send>)>,
}

impl Worker {
    /// Each `attempt` is a run of its own.
    pub fn run(
        &mut self,
        lab: &Lab,
        configuration: &Configuration,
        input: &Input,
        attempt: usize,
    ) -> Result<Arc<Run>> {
        let key = lab.key(configuration, input, attempt);
        if let Some(run) = lab.cache.get(key) {
            return Ok(run);
        }
        let settings = lab.settings_for(configuration);
        let run = match (&lab.subject, &input.content) {
            (Subject::Tool(tool), _) => {
                let mut workshop = self
                    .workshop
                    .take()
                    .map_or_else(|| CommandSandbox::open(&settings, &lab.stop), Ok)?;
                let run = tool.run(&mut workshop, &settings, input)?;
                self.workshop = Some(workshop);
                run
            }
            (Subject::Application(application), Content::Script(case)) => {
                let held = self
                    .devices
                    .iter()
                    .position(|(known, _)| known == configuration)
                    .map(|index| self.devices.remove(index).1);
                self.devices
                    .drain(..(self.devices.len() + 1).saturating_sub(MOST_DEVICES));
                match held.map_or_else(|| application.open(&settings, case, &lab.stop), Ok) {
                    Ok(mut device) => {
                        let run = application
                            .run(&mut *device, case)
                            .or_else(|_| application.run(&mut *device, case))?;
                        self.devices.push((configuration.clone(), device));
                        run
                    }
                    Err(error) if lab.is_stopped() || application.record.get().is_none() => {
                        return Err(error);
                    }
                    Err(error) => {
                        super::cache::Failure::new("exit", error.cause, &error.output).into()
                    }
                }
            }
            (Subject::Application(_), Content::Files(_)) => Run::default(),
        };
        lab.runs.fetch_add(1, Ordering::Relaxed);
        lab.cache.add(key, run)
    }
}

pub struct Crew(Vec<Worker>);

impl Crew {
    /// Starts the default configuration, so that what is wrong with the command is said once.
    pub fn new(lab: &Lab, size: usize, first: &Input) -> Result<Self> {
        let (mut workers, usual): (Vec<_>, _) = (
            std::iter::repeat_with(Worker::default).take(size).collect(),
            lab.space.default_configuration(),
        );
        match (&lab.subject, &first.content) {
            (Subject::Application(application), Content::Script(case)) => {
                let device = application.open(&lab.settings_for(&usual), case, &lab.stop)?;
                workers[0].devices.push((usual, device));
            }
            _ => {
                workers[0].workshop = Some(target::open_command_sandbox(
                    &lab.settings_for(&usual),
                    &lab.stop,
                )?);
            }
        }
        Ok(Self(workers))
    }

    /// Shares out the tasks. Returns what has come of each, which is nothing for those after an error or an interruption.
    pub fn share<T: Sync, R: Send>(
        &mut self,
        lab: &Lab,
        title: &str,
        tasks: &[T],
        work: impl Fn(&mut Worker, &T) -> Result<R> + Sync,
    ) -> Result<Vec<Option<R>>> {
        let (next, progress_bar, failure) = (
            AtomicUsize::new(0),
            Mutex::new(ProgressBar::spinner("comparing")),
            Mutex::new(None::<Error>),
        );
        let done = Mutex::new(tasks.iter().map(|_| None).collect::<Vec<_>>());
        let serve = |worker: &mut Worker| {
            while lock(&failure).is_none() && !lab.is_stopped() {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(task) = tasks.get(index) else { return };
                lock(&progress_bar).set_status(format_args!(
                    "{title}: {} of {}",
                    index + 1,
                    tasks.len()
                ));
                match work(worker, task) {
                    Ok(result) => lock(&done)[index] = Some(result),
                    Err(error) => _ = lock(&failure).get_or_insert(error),
                }
            }
        };
        std::thread::scope(|scope| {
            for worker in self.0.iter_mut().take(tasks.len()) {
                scope.spawn(|| serve(worker));
            }
        });
        let failure = lock(&failure).take().filter(|_| !lab.is_stopped());
        failure.map_or_else(|| Ok(std::mem::take(&mut *lock(&done))), Err)
    }
}
