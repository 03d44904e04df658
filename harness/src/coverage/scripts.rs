//! V8's block coverage, which Chromium reports when it is asked.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use pixelfuzz_instrumentation::{Language, SourceFile, archive_of};
use serde::Deserialize;
use serde_json::Value;

use super::source::CoverageSource;
use crate::sandbox::paths::{is_on_host, outside_path};

/// What has run of one script since the last report.
#[derive(Deserialize)]
struct Report {
    url: String,
    /// Each comes before those inside it.
    functions: Vec<Function>,
}

#[derive(Deserialize)]
struct Function {
    /// The whole function, and then the blocks whose counts differ from what is around them.
    ranges: Vec<Range>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Range {
    start_offset: u64,
    end_offset: u64,
    count: u64,
}

impl Report {
    fn path(&self) -> Option<PathBuf> {
        let path = self.url.strip_prefix("file://")?.split(['?', '#']).next()?;
        Some(
            (*percent_encoding::percent_decode_str(path)
                .decode_utf8()
                .ok()?)
            .into(),
        )
    }
}

/// The reports that have come in and have not been taken.
#[derive(Default)]
pub struct ScriptReports {
    are_wanted: Cell<bool>,
    waiting: RefCell<Vec<Report>>,
}

/// The name of the installed package that a file is part of.
fn package_of(path: &Path) -> Option<&str> {
    let (_, rest) = path.to_str()?.rsplit_once("/node_modules/")?;
    let mut ends = rest
        .match_indices('/')
        .skip(usize::from(rest.starts_with('@')));
    Some(&rest[..ends.next()?.0])
}

impl ScriptReports {
    pub fn are_wanted(&self) -> bool {
        self.are_wanted.get()
    }

    pub fn set_wanted(&self, are_wanted: bool) {
        self.are_wanted.set(are_wanted);
    }

    /// Takes the result of `Profiler.takePreciseCoverage`.
    pub fn add(&self, mut result: Value) {
        let reports = result
            .get_mut("result")
            .map(|all| serde_json::from_value::<Vec<_>>(all.take()));
        self.waiting
            .borrow_mut()
            .extend(reports.into_iter().flatten().flatten());
    }

    /// Takes the files that the reports are about, and asks for no more.
    pub fn take_files(&self) -> BTreeSet<PathBuf> {
        self.set_wanted(false);
        self.waiting
            .take()
            .iter()
            .filter_map(Report::path)
            .collect()
    }
}

/// Whether `--cover` names an installed package that has one of these files.
pub fn has_package(files: &BTreeSet<PathBuf>, name: &OsString) -> bool {
    files
        .iter()
        .filter_map(|path| package_of(path))
        .any(|package| name == package)
}

/// Those of the files that are the program's own, and have code.
pub fn own_sources(files: &BTreeSet<PathBuf>, cover: &[OsString]) -> Vec<(PathBuf, SourceFile)> {
    let is_own = |path: &&PathBuf| {
        Language::of(path) != Language::Python
            && is_on_host(archive_of(path).unwrap_or(path))
            && package_of(path).is_none_or(|package| cover.iter().any(|name| name == package))
    };
    let read = |path: &PathBuf| Some((path.clone(), SourceFile::read(&outside_path(path))?));
    let all = files.iter().filter(is_own).filter_map(read);
    all.filter(|(_, file)| !file.functions.is_empty()).collect()
}

/// Where a script's functions end, and the position and the entry in the map of each of its blocks.
type Script = (BTreeSet<u64>, Vec<(u64, u32)>);

pub struct ScriptBlocks {
    reports: Rc<ScriptReports>,
    files: HashMap<PathBuf, Vec<Script>>,
    size: usize,
}

impl ScriptBlocks {
    pub fn new(reports: Rc<ScriptReports>, sources: &[(PathBuf, SourceFile)]) -> Self {
        let (mut files, mut entries) = (HashMap::new(), 0..);
        for (path, file) in sources {
            let entries: HashMap<_, _> = file.statements().zip(&mut entries).collect();
            let scripts = file.scripts.iter().map(|script| {
                let blocks = script
                    .blocks
                    .iter()
                    .map(|(position, offset)| (*position, entries[offset]));
                (script.ends.clone(), blocks.collect())
            });
            files.insert(path.clone(), scripts.collect());
        }
        reports.set_wanted(true);
        Self {
            reports,
            files,
            size: entries.start as usize,
        }
    }

    /// The entries of the blocks that have run, each by the innermost range that it is in.
    fn entries(&self, report: &Report) -> Option<impl Iterator<Item = u32>> {
        let wholes = || {
            report
                .functions
                .iter()
                .filter_map(|function| function.ranges.first())
        };
        let fit = |(ends, _): &&Script| {
            wholes()
                .filter(|whole| ends.contains(&whole.end_offset))
                .count()
        };
        let (_, blocks) = self
            .files
            .get(&report.path()?)?
            .iter()
            .max_by_key(fit)
            .filter(|one| fit(one) > 0)?;
        let mut has_run = vec![false; blocks.len()];
        for range in report
            .functions
            .iter()
            .flat_map(|function| &function.ranges)
        {
            let [start, end] = [range.start_offset, range.end_offset]
                .map(|at| blocks.partition_point(|(one, _)| *one < at));
            has_run.get_mut(start..end)?.fill(range.count > 0);
        }
        Some(
            blocks
                .iter()
                .zip(has_run)
                .filter_map(|((_, entry), has_run)| has_run.then_some(*entry)),
        )
    }
}

impl CoverageSource for ScriptBlocks {
    fn size(&self) -> usize {
        self.size
    }

    fn take(&mut self, hits: &mut Vec<(u32, u8)>) {
        let reports = self.reports.waiting.take();
        let entries: BTreeSet<_> = reports
            .iter()
            .filter_map(|report| self.entries(report))
            .flatten()
            .collect();
        hits.extend(entries.into_iter().map(|entry| (entry, 1)));
    }
}
