//! Which files of QML are a program's own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use pixelfuzz_instrumentation::process::{self, Pid};
use pixelfuzz_instrumentation::{SourceFile, qt_resources};

use crate::sandbox::paths::{file_name, outside_path};

/// The search for a program's other files goes no further.
const DEEPEST: usize = 4;
const MOST_ENTRIES: usize = 10_000;

/// What is known of a program that has QML's engine.
pub struct Qml {
    /// The entries for the lines that are in none of the sources.
    pub hashed_size: usize,
    pub sources: Vec<(PathBuf, SourceFile)>,
}

/// Before 6.6, Qt may run code that was compiled ahead of time even under a debugger, and tells no lines of it.
fn compiles_all_anew(process: Pid) -> bool {
    process::code(process).iter().any(|one| {
        let name = file_name(&one.path);
        let minor = name
            .strip_prefix("libQt6Qml.so.6.")
            .and_then(|rest| rest.split('.').next());
        minor.and_then(|minor| minor.parse().ok()) >= Some(6_u32)
    })
}

fn in_resources(binary: &Path, compiles_all: bool) -> Vec<PathBuf> {
    let file = outside_path(binary);
    let is_compiled = || {
        std::fs::read(&file).is_ok_and(|bytes| memchr::memmem::find(&bytes, b"qv4cdata").is_some())
    };
    if !compiles_all && is_compiled() {
        return Vec::new();
    }
    let scripts = qt_resources::scripts_in(&file);
    let names = scripts
        .keys()
        .filter(|name| name.extension().is_some_and(|suffix| suffix == "qml"));
    // Qt's own tools and controls keep theirs there.
    names
        .filter(|name| !name.starts_with("/qt-project.org"))
        .map(|name| qt_resources::module(binary, name))
        .collect()
}

/// The files of QML in a folder and below it.
fn in_folder(folder: &Path) -> Vec<PathBuf> {
    let outside = outside_path(folder);
    let entries = walkdir::WalkDir::new(&outside)
        .max_depth(DEEPEST)
        .sort_by_file_name()
        .into_iter();
    let shown =
        entries.filter_entry(|one| one.depth() == 0 || !file_name(one.path()).starts_with('.'));
    let paths = shown
        .take(MOST_ENTRIES)
        .flatten()
        .map(walkdir::DirEntry::into_path);
    let paths = paths
        .filter(|path| path.extension().is_some_and(|suffix| suffix == "qml") && path.is_file());
    paths
        .filter_map(|path| Some(folder.join(path.strip_prefix(&outside).ok()?)))
        .collect()
}

/// Those among the resources of its `binaries`, and those beside the files that it has `run`.
pub fn own_sources(
    process: Pid,
    binaries: &[PathBuf],
    run: &BTreeSet<PathBuf>,
) -> Vec<(PathBuf, SourceFile)> {
    let compiles_all = compiles_all_anew(process);
    let folders: BTreeSet<_> = run.iter().filter_map(|file| file.parent()).collect();
    let mut modules: BTreeSet<_> = folders.into_iter().flat_map(in_folder).collect();
    modules.extend(
        binaries
            .iter()
            .flat_map(|binary| in_resources(binary, compiles_all)),
    );
    let read =
        |module: PathBuf| SourceFile::read(&outside_path(&module)).map(|file| (module, file));
    modules.into_iter().filter_map(read).collect()
}
