//! What all workers share: the target, its space, and the runs that have been made.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use pixelfuzz_harness::{Result, Settings};
use pixelfuzz_store::digest;

use super::application::Application;
use super::cache::{Cache, Measurement};
use super::extraction::Extraction;
use super::inputs::Input;
use super::space::{Configuration, Space};
use super::tool;

/// The kinds of program whose configurations can be compared.
pub enum Target {
    /// A command-line tool, and where its results are.
    Tool(Extraction),
    /// A graphical application.
    Application(Box<Application>),
}

/// A target with its configurations, and the cache of its runs.
pub struct Experiment {
    pub(super) space: Space,
    /// The command still has `@options` in it.
    pub(super) settings: Settings,
    pub(super) target: Target,
    pub(super) stop: Arc<AtomicBool>,
    pub(super) cache: Cache,
    /// A digest of everything that a run depends on, except its configuration and its input.
    identity: u64,
    /// How many runs were not in the cache.
    pub(super) new_runs: AtomicUsize,
}

/// The size and the time of the file that a word of the command names, here or in `PATH`.
fn file_stamp(word: &OsString) -> Option<impl std::hash::Hash> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = [".".into()].into_iter().chain(std::env::split_paths(&path));
    let mut found = folders.filter_map(|folder| folder.join(word).metadata().ok());
    let file = found.find(std::fs::Metadata::is_file)?;
    Some((file.len(), file.modified().ok()))
}

impl Experiment {
    /// Opens the cache in the output `folder`.
    pub fn new(
        space: Space,
        settings: Settings,
        target: Target,
        folder: &Path,
        stop: &Arc<AtomicBool>,
    ) -> Result<Self> {
        let (extraction, reader) = match &target {
            Target::Tool(extraction) => (extraction.identity(), extraction.reader.clone()),
            Target::Application(application) => (format!("{:?}", application.widgets), None),
        };
        // Rebuilding the tool, or editing one of its scripts, must invalidate the cache.
        let words = settings.command.iter().chain(reader.iter().flatten());
        let stamps: Vec<_> = words.map(file_stamp).collect();
        // A new option in the space, or a new campaign nearby, must not.
        let relevant = Settings {
            withheld: Vec::new(),
            other_commands: Vec::new(),
            ..settings.clone()
        };
        let identity = digest((format!("{relevant:?}"), extraction, stamps));
        Ok(Self {
            space,
            settings,
            target,
            stop: stop.clone(),
            cache: Cache::open(folder)?,
            identity,
            new_runs: AtomicUsize::new(0),
        })
    }

    pub(super) fn settings_for(&self, configuration: &Configuration) -> Settings {
        let mut settings = self.settings.clone();
        settings.command = self.space.command(&settings.command, configuration);
        settings
            .environment
            .extend(self.space.environment(configuration));
        settings
    }

    /// A command for the user that repeats a run on a saved input.
    pub(super) fn command_line(&self, configuration: &Configuration, input: &Path) -> String {
        let settings = self.settings_for(configuration);
        match self.target {
            Target::Tool(_) => tool::command_line(&settings, input),
            Target::Application(_) => Application::command_line(&settings, input),
        }
    }

    /// The key of a run in the cache. Each `attempt` is a run of its own.
    pub(super) fn key(&self, configuration: &Configuration, input: &Input, attempt: usize) -> u64 {
        let command = self.space.command(&self.settings.command, configuration);
        let environment = self.space.environment(configuration);
        digest((self.identity, command, environment, input.digest, attempt))
    }

    /// The first run of an input under a configuration, if that has been made.
    pub(super) fn cached(
        &self,
        configuration: &Configuration,
        input: &Input,
    ) -> Option<Arc<Measurement>> {
        self.cache.get(self.key(configuration, input, 0))
    }

    /// Whether the user has asked to stop.
    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}
