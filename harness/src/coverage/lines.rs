//! The lines of a program that an interpreter or a virtual machine runs, as coverage.

use std::path::PathBuf;
use std::rc::Rc;

use pixelfuzz_instrumentation::coverage::Lines;
use pixelfuzz_instrumentation::{Language, Package, Runtime, SourceFile};

use super::scripts::{ScriptBlocks, ScriptReports};
use super::source::CoverageSource;
use crate::Result;
use crate::sandbox::paths::{file_name, outside_path};

/// The source for a program's own files, which are in one language, and what the user is told of it.
pub fn for_sources(
    runtime: &Runtime,
    reports: &Rc<ScriptReports>,
    sources: &[(PathBuf, SourceFile)],
) -> Result<(Box<dyn CoverageSource>, String)> {
    let (source, unit, files): (Box<dyn CoverageSource>, _, _) = match sources[0].1.language {
        Language::Python => (Box::new(Lines::new(runtime, sources)?), "", "Python files"),
        Language::Qml => (
            Box::new(Lines::new(runtime, sources)?),
            " lines",
            "files of QML",
        ),
        Language::JavaScript | Language::Html => (
            Box::new(ScriptBlocks::new(reports.clone(), sources)),
            " statements and branches",
            "files of JavaScript",
        ),
        Language::Java => {
            let packages = sources
                .iter()
                .filter_map(|(module, _)| Package::read(&outside_path(module)));
            let probes = Lines::of_classes(runtime, &packages.collect::<Vec<_>>())?;
            (Box::new(probes), " lines and branches", "Java packages")
        }
    };
    let place = match sources {
        [(only, _)] => file_name(only).trim_end_matches('!').into(),
        all => format!("{} {files}", all.len()),
    };
    let note = format!("{}{unit} in {place}", source.size());
    Ok((source, note))
}

/// What to add to the note on an interpreter whose program has not been found.
pub fn why_not(executable: &str, has_pages: bool) -> &'static str {
    match executable {
        _ if has_pages => {
            "; a page's own lines need its scripts to be loaded from files at the start"
        }
        "java" => "; the program's own lines need its classes in a plain jar or in a folder",
        _ if executable.starts_with("python") => {
            "; the program's own lines need Python 3.9 or later, and its source files"
        }
        _ => "",
    }
}

impl CoverageSource for Lines {
    fn size(&self) -> usize {
        self.count()
    }

    fn take(&mut self, hits: &mut Vec<(u32, u8)>) {
        Lines::take(self, hits);
    }

    fn segment_id(&self) -> Option<i32> {
        Some(Lines::segment_id(self))
    }
}

/// The hashed lines of the QML that has no known source, and the number of their entries.
pub struct QmlLines(pub Rc<Runtime>, pub usize);

impl CoverageSource for QmlLines {
    fn size(&self) -> usize {
        self.1
    }

    fn take(&mut self, hits: &mut Vec<(u32, u8)>) {
        self.0.take_qml_lines(hits);
    }
}
