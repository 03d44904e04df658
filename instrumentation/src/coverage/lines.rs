//! The table in which an interpreter records the lines that it runs.

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use pixelfuzz_protocol::lines::{
    CLASS, LOADED, LineTable, MODULE, QML, QML_LIBRARIES, SCRIPT, file_key, line_key,
};

use super::counters;
use crate::process::{self, Pid};
use crate::runtime::entries;
use crate::segment::Segment;
use crate::{Runtime, SourceFile, qt_resources};

/// What an interpreter has run since it started. The paths have no links in them.
#[derive(Debug, Default)]
pub struct ListedSources {
    /// The script that it was given.
    pub script: Option<PathBuf>,
    /// The name of the module that it was given instead.
    pub module: Option<String>,
    /// The files whose code has begun to run.
    pub loaded: Vec<PathBuf>,
    /// The name of each class that Java has loaded, as in `org/example/Main`, and its jar or folder.
    pub classes: Vec<(String, PathBuf)>,
    /// The files of QML in which something has run, as their URLs have them.
    pub qml: BTreeSet<PathBuf>,
}

impl Runtime {
    /// Has interpreters list their files, until [`Self::take_listed_sources`].
    pub fn list_sources(&self) {
        self.shared().sources.lists_files.store(true, SeqCst);
    }

    /// Has later starts record the lines of QML, if a process has its engine. Returns the number of entries.
    pub fn record_qml(&self, process: Pid) -> Option<usize> {
        let has_engine = process::has_loaded(process, QML_LIBRARIES.map(CStr::to_bytes));
        let sources = &self.shared().sources;
        sources.records_qml.store(has_engine, SeqCst);
        self.take_qml_lines(&mut Vec::new());
        has_engine.then_some(sources.qml_hits.len())
    }

    /// Like [`Lines::take`], for QML.
    pub fn take_qml_lines(&self, hits: &mut Vec<(u32, u8)>) {
        counters::take(&self.shared().sources.qml_hits, hits);
    }

    /// Ends the listing. The first script or module that was started counts as the program.
    pub fn take_listed_sources(&self) -> ListedSources {
        let (sources, mut listed) = (&self.shared().sources, ListedSources::default());
        sources.lists_files.store(false, SeqCst);
        for entry in entries(&sources.listed) {
            let is_first = listed.script.is_none() && listed.module.is_none();
            match (entry[0], String::from_utf8(entry[1..].into())) {
                (SCRIPT, Ok(path)) if is_first => listed.script = Some(path.into()),
                (MODULE, Ok(name)) if is_first => listed.module = Some(name),
                (LOADED, Ok(path)) => listed.loaded.push(path.into()),
                (QML, Ok(path)) => _ = listed.qml.insert(path.into()),
                (CLASS, Ok(entry)) => {
                    if let Some((name, url)) = entry.split_once(" file:") {
                        let path = percent_encoding::percent_decode_str(url).decode_utf8_lossy();
                        listed.classes.push((name.into(), (*path).into()));
                    }
                }
                _ => {}
            }
        }
        listed
    }
}

/// The lines of some source files, in shared memory.
pub struct Lines {
    pub(super) segment: Segment,
    /// The hits are the last bytes of the segment.
    pub(super) count: usize,
}

impl Lines {
    /// Each path is as the target sees it. Interpreters that start from now on record their lines.
    pub fn new(runtime: &Runtime, files: &[(PathBuf, SourceFile)]) -> io::Result<Self> {
        let keys = files.iter().flat_map(|(path, file)| {
            let name = qt_resources::split(path).map_or(path.as_path(), |(_, name)| name);
            let key = file_key(name.as_os_str().as_bytes());
            (file.statements()).map(move |offset| line_key(key, file.line_at(offset)))
        });
        let mut keys: Vec<_> = keys.zip(0..).collect();
        keys.sort_unstable();
        let count = keys.len();
        let segment = Segment::new(LineTable::fixed_bytes_for(count) + count)?;

        #[expect(unsafe_code)]
        // SAFETY: the segment was sized for this many lines, and no target has seen it yet.
        let table = unsafe {
            let length = segment.as_ptr::<AtomicUsize>();
            (*length).store(count, Relaxed);
            LineTable::at(length)
        };
        for (position, (key, index)) in keys.into_iter().enumerate() {
            table.keys[position].store(key, Relaxed);
            table.indices[position].store(index, Relaxed);
        }
        let sources = &runtime.shared().sources;
        sources.table.store(segment.id(), SeqCst);
        sources.has_table.store(true, SeqCst);
        Ok(Self { segment, count })
    }

    /// The number of lines.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Appends the lines that have run to `hits`, and forgets them.
    pub fn take(&self, hits: &mut Vec<(u32, u8)>) {
        let bytes = self.segment.bytes();
        counters::take(&bytes[bytes.len() - self.count..], hits);
    }

    /// The id of the shared memory.
    pub fn segment_id(&self) -> i32 {
        self.segment.id()
    }
}
