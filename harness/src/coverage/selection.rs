//! Choosing the coverage sources for a target. This is the only place that lists them.

use std::path::PathBuf;
use std::rc::Rc;

use pixelfuzz_instrumentation::coverage::EdgeMap;
use pixelfuzz_instrumentation::{Executable, Runtime, SourceFile, qemu};

use super::activities::Activities;
use super::jacoco::Jacoco;
use super::lines::{self, QmlLines};
use super::native::{AflEdges, BlockBreakpoints, QemuEdges};
use super::scripts::ScriptReports;
use super::source::{CoverageMap, CoverageSource, RemoteMap, Shell};
use crate::program::Emulator;
use crate::sandbox::paths::file_name;
use crate::target::qml::Qml;
use crate::{CoverageMode, Description, Error, Mode, Result, Settings};

/// What the first start has shown of a target on this machine.
pub struct LocalTarget<'a> {
    /// The executable, and then the libraries that are to be covered.
    pub files: &'a [PathBuf],
    /// The program's own files, if the executable is their interpreter.
    pub sources: &'a [(PathBuf, SourceFile)],
    /// Whether it is built on Chromium, and where that reports what its pages have run.
    pub has_pages: bool,
    pub reports: &'a Rc<ScriptReports>,
    /// It is given if the lines of its QML are recorded.
    pub qml: Option<&'a Qml>,
    pub emulator: Option<&'a Emulator>,
    /// The size of the map that an AFL++ build has announced.
    pub afl_size: Option<usize>,
    /// It is given only if the target has loaded it.
    pub runtime: Option<&'a Rc<Runtime>>,
    pub edges: &'a Rc<EdgeMap>,
}

/// Whether an executable's own AFL++ instrumentation is to be used.
pub fn wants_afl(settings: &Settings, executable: &Executable) -> bool {
    let is_afl = |mode| mode == CoverageMode::Afl;
    settings.coverage.map_or(executable.has_afl, is_afl)
}

/// Chooses the sources for a target on this machine, and notes the choice in its description.
pub fn for_local_target(
    settings: &Settings,
    target: &LocalTarget,
    description: &mut Description,
) -> Result<CoverageMap> {
    let (files, edges) = (target.files, target.edges.clone());
    let (mut sources, mut notes) = (Vec::<Box<dyn CoverageSource>>::new(), Vec::new());
    let mut own_lines = None;
    let (mode, with_breakpoints) = if let Some(emulator) = target.emulator {
        sources.push(if emulator.is_afl() {
            Box::new(AflEdges(edges, qemu::EDGE_COUNT))
        } else {
            Box::new(QemuEdges(edges))
        });
        notes.push(format!(
            "edges in {}, under {}",
            names(files),
            emulator.name()
        ));
        (CoverageMode::Qemu, &[][..])
    } else if settings.coverage == Some(CoverageMode::None) {
        notes.push("as asked".into());
        (CoverageMode::None, &[][..])
    } else if let Some(size) = target.afl_size {
        sources.push(Box::new(AflEdges(edges, size)));
        let name = file_name(&files[0]);
        notes.push(format!(
            "{name} is an AFL++ build with a map of {size} edges"
        ));
        (CoverageMode::Afl, &files[1..])
    } else if let Some(runtime) = target.runtime.filter(|_| !target.sources.is_empty()) {
        let (own, note) = lines::for_sources(runtime, target.reports, target.sources)?;
        notes.push(note);
        own_lines = Some(own);
        (CoverageMode::Lines, &files[1..])
    } else {
        (CoverageMode::Breakpoints, files)
    };
    description.coverage = mode;
    if !with_breakpoints.is_empty() {
        let runtime = (target.runtime)
            .ok_or_else(|| Error::new("breakpoints need a dynamically linked x86-64 program"));
        match runtime.and_then(|runtime| BlockBreakpoints::new(with_breakpoints, runtime)) {
            Ok(blocks) => {
                notes.push(format!(
                    "{} blocks in {}",
                    blocks.size(),
                    names(with_breakpoints)
                ));
                let paths = with_breakpoints.iter();
                description.covered_files = paths.map(|one| one.to_string_lossy().into()).collect();
                sources.push(Box::new(blocks));
            }
            Err(error) if settings.coverage.is_none() && settings.cover.is_empty() => {
                notes.push(error.cause);
                description.coverage = CoverageMode::None;
            }
            Err(error) => {
                return Err(error.cure(
                    "Build it with afl-clang-fast, or use -Q, or fuzz without coverage with -n.",
                ));
            }
        }
    }
    if let Some(lines) = own_lines {
        let paths = target
            .sources
            .iter()
            .map(|(path, _)| path.to_string_lossy().into());
        description.covered_files.extend(paths);
        sources.push(lines);
    } else if mode == CoverageMode::Breakpoints
        && settings.coverage != Some(mode)
        && settings.mode != Mode::File
    {
        notes[0].push_str(lines::why_not(&file_name(&files[0]), target.has_pages));
    }
    let mut note = notes.join(", plus breakpoints on ");
    if let Some((runtime, qml)) = target.runtime.zip(target.qml) {
        // There is one table of lines, and its entries must follow those of the covered files.
        if description.coverage == CoverageMode::Breakpoints && !qml.sources.is_empty() {
            let (lines, of_lines) = lines::for_sources(runtime, target.reports, &qml.sources)?;
            let paths = qml
                .sources
                .iter()
                .map(|(path, _)| path.to_string_lossy().into());
            description.covered_files.extend(paths);
            sources.push(lines);
            note = format!("{note}, plus {of_lines}");
        } else {
            note.push_str(", plus the lines of its QML");
        }
        sources.push(Box::new(QmlLines(runtime.clone(), qml.hashed_size)));
        description.has_hashed_lines = true;
    }
    Ok(describe(sources, note, description))
}

/// Does the same for an Android application, which must be running.
pub fn for_android(
    settings: &Settings,
    shell: Shell,
    description: &mut Description,
) -> Result<RemoteMap> {
    let mut sources: Vec<Box<dyn CoverageSource + Send>> = vec![Box::<Activities>::default()];
    let note;
    (description.coverage, note) = match settings.coverage {
        None | Some(CoverageMode::Jacoco) => match Jacoco::connect(&description.executable, shell)?
        {
            Ok(jacoco) => {
                sources.push(Box::new(jacoco));
                let note = "probes from the application's hook, and activities";
                (CoverageMode::Jacoco, note.into())
            }
            Err(fault) if settings.coverage.is_none() => (
                CoverageMode::Activities,
                format!("a hook for JaCoCo {fault}"),
            ),
            Err(fault) => {
                return Err(Error::new(format!("the application's hook for JaCoCo {fault}"))
                    .cure("Build it with JaCoCo and the hook in docs/guides/android.md, or give --coverage activities."));
            }
        },
        Some(CoverageMode::Activities) => (CoverageMode::Activities, "as asked".into()),
        Some(_) => {
            sources.clear();
            (CoverageMode::None, "as asked".into())
        }
    };
    Ok(describe(sources, note, description))
}

fn describe<S: CoverageSource + ?Sized>(
    sources: Vec<Box<S>>,
    note: String,
    description: &mut Description,
) -> CoverageMap<S> {
    let map = CoverageMap(sources);
    (description.coverage_note, description.map_size) = (note, map.size());
    map
}

fn names(paths: &[PathBuf]) -> String {
    if let [first, _, _, _, ..] = paths {
        return format!("{} and {} libraries", file_name(first), paths.len() - 1);
    }
    let names: Vec<_> = paths.iter().map(|path| file_name(path)).collect();
    names.join(", ")
}
