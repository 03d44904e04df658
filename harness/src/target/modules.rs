//! The target's executable and libraries, and how they are covered.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use pixelfuzz_instrumentation::coverage::{Breakpoints, Maps};
use pixelfuzz_instrumentation::process::{self, Pid};
use pixelfuzz_instrumentation::{Executable, Runtime, strings_in};

use super::Target;
use crate::sandbox::Sandbox;
use crate::{CoverageMode, Description, Error, Result, Settings};

pub struct Modules {
    /// The executable, and then the libraries that are to be covered.
    pub files: Vec<PathBuf>,
    pub executable: Executable,
}

fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn names(paths: &[PathBuf]) -> String {
    paths
        .iter()
        .map(|path| file_name(path))
        .collect::<Vec<_>>()
        .join(", ")
}

impl Modules {
    /// A library can be given by its name only if a `process` has loaded it.
    pub fn find(path: PathBuf, libraries: &[OsString], process: Option<Pid>) -> Result<Self> {
        let executable = Executable::inspect(&Sandbox::outside_path(&path))?;
        let mut files = vec![path];
        for wanted in libraries {
            let library = find_library(wanted, &files[0], process)?;
            if !files.contains(&library) {
                files.push(library);
            }
        }
        Ok(Self { files, executable })
    }

    /// Whether its own AFL++ instrumentation is to be used.
    pub fn wants_afl(&self, settings: &Settings) -> bool {
        settings
            .coverage
            .map_or(self.executable.has_afl, |wish| wish == CoverageMode::Afl)
    }

    pub fn explain_lack_of_afl(&self, error: &Error) -> Error {
        Error::new(format!(
            "{} gives no AFL++ coverage: {}",
            file_name(&self.files[0]),
            error.cause
        ))
        .with_output(&error.output)
        .cure("Build it with afl-clang-fast or afl-gcc, or use --coverage breakpoints.")
    }

    /// Sets the maps up, and returns a description with what is known here. `afl_size` is that of
    /// an AFL++ build's map, and `runtime` is given if the target has it.
    pub fn cover(
        &self,
        settings: &Settings,
        afl_size: Option<usize>,
        runtime: Option<&Runtime>,
        target: &mut Target,
        maps: &mut Maps,
    ) -> Result<Description> {
        let mut description =
            Description::of(self.files[0].to_string_lossy().into_owned(), settings.clock);
        let mut notes = Vec::new();
        let mut with_breakpoints = &self.files[..];
        description.coverage = if let Some(emulator) = &mut target.program.emulator {
            emulator.cover(&self.files, maps);
            notes.push(format!(
                "edges in {}, under {}",
                names(&self.files),
                emulator.name()
            ));
            if emulator.is_foreign() {
                description.emulator = emulator.prefix();
            }
            with_breakpoints = &[];
            CoverageMode::Qemu
        } else if settings.coverage == Some(CoverageMode::None) {
            notes.push("as asked".into());
            with_breakpoints = &[];
            CoverageMode::None
        } else if let Some(size) = afl_size {
            maps.use_afl(size);
            notes.push(format!(
                "{} is an AFL++ build with a map of {size} edges",
                names(&self.files[..1])
            ));
            with_breakpoints = &self.files[1..];
            CoverageMode::Afl
        } else {
            CoverageMode::Breakpoints
        };
        if !with_breakpoints.is_empty() {
            match set_breakpoints(with_breakpoints, runtime, maps) {
                Ok(blocks) => {
                    notes.push(format!("{blocks} blocks in {}", names(with_breakpoints)));
                    description.covered_files = with_breakpoints
                        .iter()
                        .map(|path| path.to_string_lossy().into())
                        .collect();
                }
                Err(error) if settings.coverage.is_none() && settings.cover.is_empty() => {
                    notes.push(error.cause);
                    description.coverage = CoverageMode::None;
                }
                Err(error) => {
                    return Err(error.cure("Build it with afl-clang-fast, or use -Q, or fuzz without coverage with -n."));
                }
            }
        }
        let read = |path: &PathBuf| std::fs::read(Sandbox::outside_path(path)).ok();
        Ok(Description {
            build_id: self.executable.build_id.clone(),
            coverage_note: notes.join(", plus breakpoints on "),
            map_size: maps.size(),
            strings: self
                .files
                .iter()
                .filter_map(read)
                .flat_map(|file| strings_in(&file))
                .collect(),
            ..description
        })
    }
}

fn set_breakpoints(paths: &[PathBuf], runtime: Option<&Runtime>, maps: &mut Maps) -> Result<usize> {
    let runtime = runtime
        .ok_or_else(|| Error::new("breakpoints need a dynamically linked x86-64 program"))?;
    let read = |path: &PathBuf| Ok((path.clone(), std::fs::read(Sandbox::outside_path(path))?));
    let breakpoints = Breakpoints::new(
        runtime,
        &paths.iter().map(read).collect::<Result<Vec<_>>>()?,
    )?;
    let blocks = breakpoints.count();
    maps.use_breakpoints(breakpoints);
    Ok(blocks)
}

/// A library by its path, which has no links in it, or by the name of one that is loaded.
fn find_library(wanted: &OsStr, executable: &Path, process: Option<Pid>) -> Result<PathBuf> {
    let text = wanted.to_string_lossy();
    if text.contains('/') && Sandbox::outside_path(wanted.as_ref()).is_file() {
        return Ok(wanted.into());
    }
    let process = process.ok_or_else(|| {
        Error::new(format!(
            "--cover {text}: the libraries of {} cannot be listed",
            file_name(executable)
        ))
        .cure("Give the library's path.")
    })?;
    let mut loaded: Vec<_> = process::code(process)
        .into_iter()
        .map(|one| one.path)
        .collect();
    loaded.retain(|path| {
        file_name(path).contains(".so") && !file_name(path).starts_with("libpixelfuzz")
    });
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
        Error::new(format!("--cover {text}: {} has loaded no such library", file_name(executable)))
            .cure(format!("Give a name that `ldd` shows for it, or the path of a plug-in that it loads later.{hint}"))
    })
}
