//! The first start, which shows what the application is and how it can be covered.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pixelfuzz_instrumentation::coverage::Breakpoints;
use pixelfuzz_instrumentation::process::{self, Pid};
use pixelfuzz_instrumentation::stack::Unwinder;
use pixelfuzz_instrumentation::widgets::Toolkit;
use pixelfuzz_instrumentation::{Executable, Runtime, strings_in};

use super::engine::Engine;
use crate::sandbox::Sandbox;
use crate::{Clock, Coverage, CoverageMode, Description, Error, Reset, Result};

/// What the first start has shown.
#[derive(Default)]
pub struct Application {
    pub has_runtime: bool,
    /// Whether its coverage comes from AFL++'s instrumentation.
    pub uses_afl: bool,
    /// From its first window to its last change of windows.
    pub unsettled_for: Option<Duration>,
    pub toolkit: Option<Toolkit>,
    /// Its executable, and the libraries that are covered.
    pub own_files: Vec<PathBuf>,
    /// Those of them that have breakpoints.
    pub covered_files: Vec<String>,
    /// Without the runtime there are no stacks.
    pub unwinder: Option<Unwinder>,
}

fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

impl Engine {
    /// Returns nothing for a target that cannot be on the virtual clock.
    pub fn discover(&mut self) -> Result<Option<Description>> {
        let started = self.restart()?;
        let path = process::executable(started.application)?;
        let executable = Executable::inspect(&Sandbox::outside_path(&path))?;
        let has_runtime = Runtime::is_in(started.application);
        if !has_runtime && executable.takes_preload {
            let cause = format!(
                "{} cannot be followed: it starts {} without the library in LD_PRELOAD",
                self.target_name(),
                path.display()
            );
            return Err(Error::new(cause).cure(format!(
                "Give {} itself as the target, after `--`.",
                path.display()
            )));
        }
        if !has_runtime && self.settings.clock == Clock::Virtual {
            return Ok(None);
        }
        self.world.runtime.set_executable(&path);
        let find = |name: &std::ffi::OsString| self.find_library(name, started.application);
        let libraries = self
            .settings
            .cover
            .iter()
            .map(find)
            .collect::<Result<Vec<_>>>()?;
        self.application = Application {
            has_runtime,
            uses_afl: false,
            unsettled_for: Some(started.unsettled_for),
            toolkit: self
                .world
                .runtime
                .find_toolkit(started.application)
                .filter(|_| has_runtime),
            own_files: [std::slice::from_ref(&path), &libraries].concat(),
            covered_files: Vec::new(),
            unwinder: has_runtime.then(|| {
                let root = Sandbox::outside_path("/".as_ref());
                Unwinder::new(root, path.clone(), self.settings.directory.clone().into())
            }),
        };
        if self.application.toolkit.is_none() && !self.avoid.is_empty() {
            let cause = format!(
                "--avoid cannot work, since the widgets of {} have no names that can be read",
                self.target_name()
            );
            return Err(Error::new(cause).cure("Leave it out. It needs GTK or Qt widgets."));
        }
        let merges_frames =
            self.settings.clock == Clock::Virtual && Runtime::merges_frames_of(started.application);
        drop(started);

        let (coverage, coverage_note) = self.choose_coverage(&path, &executable, libraries)?;
        let build_id = executable.build_id;
        self.clear()?;
        let resets = [Reset::Snapshot, Reset::Fork]
            .into_iter()
            .filter(|_| has_runtime);
        Ok(Some(Description {
            executable: path.to_string_lossy().into_owned(),
            build_id,
            coverage,
            coverage_note,
            covered_files: self.application.covered_files.clone(),
            map_size: self.maps.size(),
            clock: self.settings.clock,
            resets: resets.chain([Reset::Restart]).collect(),
            merges_frames,
            takes_documents: false,
            toolkit: self
                .application
                .toolkit
                .map(|toolkit| toolkit.name().to_owned()),
            strings: self.strings(),
            surroundings: Vec::new(),
        }))
    }

    fn strings(&self) -> Vec<String> {
        let read = |path: &PathBuf| std::fs::read(Sandbox::outside_path(path)).ok();
        let files = self.application.own_files.iter().filter_map(read);
        files.flat_map(|file| strings_in(&file)).collect()
    }

    fn choose_coverage(
        &mut self,
        path: &Path,
        executable: &Executable,
        mut modules: Vec<PathBuf>,
    ) -> Result<(CoverageMode, String)> {
        let (name, wish) = (file_name(path), self.settings.coverage);
        if wish == Some(CoverageMode::None) {
            return Ok((CoverageMode::None, "as asked".to_owned()));
        }
        let mut notes = Vec::new();
        if wish == Some(CoverageMode::Afl) || (wish.is_none() && executable.has_afl) {
            let (_, size) = self.start_fork_server().map_err(|error| {
                Error::new(format!("{name} gives no AFL++ coverage: {}", error.cause))
                    .cure("Build it with afl-clang-fast or afl-gcc, or use --coverage breakpoints.")
            })?;
            self.maps.use_afl(size);
            self.application.uses_afl = true;
            notes.push(format!(
                "{name} is an AFL++ build with a map of {size} edges"
            ));
        } else {
            modules.insert(0, path.into());
        }
        if !modules.is_empty() {
            match self.set_breakpoints(&modules) {
                Ok(note) => notes.push(note),
                Err(error) if wish.is_none() && self.settings.cover.is_empty() => {
                    return Ok((CoverageMode::None, error.cause));
                }
                Err(error) => {
                    return Err(error
                        .cure("Build it with afl-clang-fast, or fuzz without coverage with -n."));
                }
            }
        }
        let mode = if self.application.uses_afl {
            CoverageMode::Afl
        } else {
            CoverageMode::Breakpoints
        };
        Ok((mode, notes.join(", plus breakpoints on ")))
    }

    fn set_breakpoints(&mut self, paths: &[PathBuf]) -> Result<String> {
        if !self.application.has_runtime {
            return Err(Error::new(
                "breakpoints need a dynamically linked x86-64 program",
            ));
        }
        let mut modules = Vec::new();
        for path in paths {
            if !modules.iter().any(|(known, _)| known == path) {
                modules.push((path.clone(), std::fs::read(Sandbox::outside_path(path))?));
            }
        }
        let breakpoints = Breakpoints::new(&self.world.runtime, &modules)?;
        let names: Vec<_> = modules.iter().map(|(path, _)| file_name(path)).collect();
        let note = format!("{} blocks in {}", breakpoints.count(), names.join(", "));
        self.maps.use_breakpoints(breakpoints);
        let paths = modules
            .iter()
            .map(|(path, _)| path.to_string_lossy().into());
        self.application.covered_files = paths.collect();
        Ok(note)
    }

    /// A library by its path, which has no links in it, or by the name of one that is loaded.
    fn find_library(&self, wanted: &OsStr, application: Pid) -> Result<PathBuf> {
        let text = wanted.to_string_lossy();
        if text.contains('/') && Sandbox::outside_path(wanted.as_ref()).is_file() {
            return Ok(wanted.into());
        }
        let mappings = process::mappings(application).into_iter();
        let mut loaded: Vec<_> = mappings
            .filter(|one| one.permissions.contains('x'))
            .map(|one| one.path)
            .collect();
        loaded
            .retain(|path| file_name(path).contains(".so") && !path.ends_with(Runtime::FILE_NAME));
        loaded.dedup();
        let is_named = |path: &&PathBuf| {
            let name = file_name(path);
            let rests = [
                name.strip_prefix(&*text),
                name.strip_prefix(&format!("lib{text}")),
            ];
            rests
                .into_iter()
                .flatten()
                .any(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        loaded.iter().find(is_named).cloned().ok_or_else(|| {
            let stem = text.trim_start_matches("lib").split('.').next().unwrap_or_default().to_lowercase();
            let names = loaded.iter().map(|path| file_name(path));
            let similar: Vec<_> = names.filter(|name| name.to_lowercase().contains(&stem)).take(8).collect();
            let hint = if similar.is_empty() { String::new() } else { format!(" Loaded: {}.", similar.join(", ")) };
            Error::new(format!("--cover {text}: {} has loaded no such library", self.target_name()))
                .cure(format!("Give a name that `ldd` shows for it, or the path of a plug-in that it loads later.{hint}"))
        })
    }

    /// Starts the target with all coverage on from the beginning.
    pub fn startup_coverage(&mut self) -> Result<Coverage> {
        let desktop = self.empty_desktop()?;
        if let Some(breakpoints) = self.maps.breakpoints() {
            breakpoints.arm_before_main(&self.world.runtime);
        }
        let launcher = self.launch(&[])?;
        self.await_application(desktop, launcher)?;
        self.clear()?;
        let mut coverage = self.maps.take();
        coverage.add(&self.covered_by_setup);
        Ok(coverage)
    }
}
