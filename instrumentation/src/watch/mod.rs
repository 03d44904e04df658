//! Watching a run: what its comparisons compare, or what reaches its sinks.
//!
//! Each of the `sites` gets a breakpoint, whose operands the runtime writes to the `log`. Calls are
//! known by the names of their `functions`, and comparisons by their instructions. A run
//! that is not watched pays nothing.

mod functions;
mod hooks;
mod log;
mod sites;

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::SeqCst;

use object::{Object, ObjectSegment};
use pixelfuzz_protocol::Request;
pub use pixelfuzz_protocol::watch::PROBE_MARK;
use pixelfuzz_protocol::watch::{Trap, WatchHeader};

use crate::observation::Meaning;
pub use crate::observation::{Check, Focus, Notation, Observation, Order, Relation, Sink, Site};
use crate::process::{self, Pid};
use crate::segment::Segment;
use crate::{Runtime, arch, elf, runtime};
use sites::{Watchpoint, Watchpoints};

/// How often one site is logged for one action, when all sites are watched and when only a few are.
/// Each hit costs two signals.
const HITS_AMONG_ALL: u8 = 24;
const HITS_AMONG_FEW: u8 = 255;

/// Whether a program was built with `AFL_LLVM_CMPLOG`.
pub fn is_cmplog_build(path: &Path) -> bool {
    std::fs::read(path)
        .and_then(|bytes| sites::checks(&bytes))
        .is_ok_and(|points| points.cmplog_pointer.is_some())
}

/// What can be watched in one file.
struct WatchableFile {
    points: Watchpoints,
    /// The address of its first page.
    start: u64,
}

impl WatchableFile {
    fn read(path: &Path, wants_sinks: bool) -> Option<Self> {
        let data = elf::open(path)?;
        let file = object::File::parse(&data).ok()?;
        let points = if wants_sinks {
            sites::sinks(&file, &data, path.to_string_lossy().contains("libQt6"))
        } else {
            sites::checks(&std::fs::read(path).ok()?).ok()?
        };
        let start = file.segments().next()?.address() & !(arch::PAGE as u64 - 1);
        Some(Self { points, start })
    }
}

/// Chooses the instructions to watch in a run, and reads what they have logged.
pub struct Watcher {
    locate: fn(&Path) -> PathBuf,
    /// The key is a path, and whether the sinks were wanted and not the comparisons.
    files: HashMap<(PathBuf, bool), Option<WatchableFile>>,
    segment: Option<Segment>,
    /// Each trap of the present watch, with its address in the process.
    traps: Vec<(u64, Site, Watchpoint)>,
}

impl Watcher {
    /// `locate` turns a target's path into one that can be opened here.
    pub fn new(locate: fn(&Path) -> PathBuf) -> Self {
        Self {
            locate,
            files: HashMap::new(),
            segment: None,
            traps: Vec::new(),
        }
    }

    /// Prepares a watch of the checks in some files of a process or of its children. No process that
    /// has had an earlier watch may be alive.
    pub fn choose_checks(
        &mut self,
        runtime: &Runtime,
        process: Pid,
        files: &[PathBuf],
        focus: &Focus,
    ) -> io::Result<()> {
        let (listed, are_wanted, most_hits) = match focus {
            Focus::AllBut(sites) => (sites, false, HITS_AMONG_ALL),
            Focus::Only(sites) => (sites, true, HITS_AMONG_FEW),
        };
        let listed: HashSet<_> = listed.iter().collect();
        let is_wanted = |site| listed.contains(&site) == are_wanted;
        self.choose(runtime, process, files, most_hits, is_wanted)
    }

    /// Prepares a watch of the sinks in all files of a process, under the same condition.
    pub fn choose_sinks(&mut self, runtime: &Runtime, process: Pid) -> io::Result<()> {
        let code = process::code(process);
        let mut files: Vec<_> = code.into_iter().map(|one| one.path).collect();
        files.retain(|path| path.is_absolute());
        files.dedup();
        runtime.shared().shell_commands.set(&[]);
        self.choose(runtime, process, &files, 0, |_| true)
    }

    fn choose(
        &mut self,
        runtime: &Runtime,
        process: Pid,
        files: &[PathBuf],
        most_hits: u8,
        is_wanted: impl Fn(Site) -> bool,
    ) -> io::Result<()> {
        let (mappings, wants_sinks) = (process::mappings(process), most_hits == 0);
        let (mut ranges, mut cmplog_pointer) = ([[0; 2]; 32], 0);
        let mut free = ranges.iter_mut();
        self.traps.clear();
        for (number, path) in files.iter().enumerate() {
            let entry = self.files.entry((path.clone(), wants_sinks));
            let read = || WatchableFile::read(&(self.locate)(path), wants_sinks);
            let known = entry.or_insert_with(read);
            // Reading a stack may have mapped the whole file once more.
            let first_page = mappings
                .windows(2)
                .find(|pair| pair[0].offset == 0 && pair.iter().all(|one| one.path == *path));
            let (Some(known), Some([first_page, _])) = (known, first_page) else {
                continue;
            };
            let base = first_page.range.start.wrapping_sub(known.start);
            let file = number.try_into().unwrap_or(u8::MAX);
            let trap = |point: &Watchpoint| {
                let offset = point.offset;
                let address = base.wrapping_add(offset.into());
                (address, Site { file, offset }, *point)
            };
            let mut traps: Vec<_> = known.points.all.iter().map(trap).collect();
            traps.retain(|(_, site, _)| is_wanted(*site));
            if let (Some(first), Some(last)) = (traps.first(), traps.last())
                && let Some(range) = free.next()
            {
                *range = [first.0, last.0 + 1].map(narrow);
                self.traps.extend(traps);
            }
            if let Some(offset) = known.points.cmplog_pointer {
                cmplog_pointer = base.wrapping_add(offset);
            }
        }
        self.traps.sort_by_key(|(address, ..)| *address);

        let size = size_of::<WatchHeader>() + self.traps.len() * size_of::<Trap>();
        let reusable = self.segment.take().filter(|old| old.bytes().len() >= size);
        let segment = reusable.map_or_else(|| Segment::new(size), Ok)?;
        let segment = self.segment.insert(segment);
        #[expect(unsafe_code)]
        // SAFETY: the segment has room for the header and the traps, and no living process has it.
        unsafe {
            let header = segment.as_ptr::<WatchHeader>().cast_mut();
            ((*header).traps, (*header).ranges) = (self.traps.len(), ranges);
            ((*header).cmplog_pointer, (*header).most_hits) = (narrow(cmplog_pointer), most_hits);
            (*header).log.set(&[]);
            (*header).is_spent.store(true, SeqCst);
            for (index, (address, _, point)) in self.traps.iter().enumerate() {
                header.add(1).cast::<Trap>().add(index).write(Trap {
                    address: narrow(*address),
                    operands: point.operands,
                    original: point.original,
                    hits: AtomicU8::new(0),
                });
            }
        }
        runtime.shared().watch.store(segment.id(), SeqCst);
        Ok(())
    }

    fn header(&self) -> Option<&WatchHeader> {
        let segment = self.segment.as_ref()?;
        #[expect(unsafe_code)]
        // SAFETY: the segment begins with one, in which any bytes are valid, and lives as long as `self`.
        Some(unsafe { &*segment.as_ptr() })
    }

    /// Has an idle process set the traps that are not in place. Returns whether there were any.
    pub fn arm(&self, process: Pid) -> bool {
        self.header()
            .is_some_and(|header| header.is_spent.swap(false, SeqCst))
            && runtime::send(process, process, Request::Watch).is_ok()
    }

    /// Has the next child of the fork server set the traps.
    pub fn arm_child(runtime: &Runtime) {
        runtime.shared().watch_child.store(true, SeqCst);
    }

    fn take<T>(&self, read: impl Fn(Site, &Watchpoint, [&[u8]; 2]) -> Option<T>) -> Vec<T> {
        let Some(header) = self.header() else {
            return Vec::new();
        };
        let log: Vec<_> = header.log.bytes().collect();
        header.log.set(&[]);
        let entry = |(index, operands)| {
            let (_, site, point): &(u64, Site, Watchpoint) = self.traps.get(index)?;
            read(*site, point, operands)
        };
        log::entries(&log).filter_map(entry).collect()
    }

    /// The checks since the last call, which were made after so many actions had begun.
    pub fn take_checks(&self, actions: usize) -> Vec<Observation> {
        self.take(|site, point, operands| {
            Some(Observation {
                site,
                actions,
                check: log::check(point, operands)?,
            })
        })
    }

    /// The statements with a probe's mark in them that sinks have been given since the last call.
    pub fn take_statements(&self, runtime: &Runtime) -> Vec<(Sink, String)> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let mut all = self.take(|_, point, [statement, _]| match point.meaning {
            Meaning::Sink(sink) => Some((sink, text(statement))),
            _ => None,
        });
        let commands = runtime::entries(&runtime.shared().shell_commands);
        runtime.shared().shell_commands.set(&[]);
        all.extend(commands.iter().map(|one| (Sink::Shell, text(one))));
        all
    }
}

fn narrow(address: u64) -> usize {
    address.try_into().unwrap_or(0)
}
