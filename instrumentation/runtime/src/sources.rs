//! Telling the supervisor which files an interpreter runs, and joining the table that it makes of them.

use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicPtr, AtomicUsize};

use pixelfuzz_protocol::lines::LineTable;
use pixelfuzz_protocol::{PATH_BYTES, fill};

use crate::supervisor;
use crate::system::{self, call};

static LINE_TABLE: AtomicPtr<AtomicUsize> = AtomicPtr::new(core::ptr::null_mut());

/// Adds an entry of these parts to the list of the program's files, if that is asked for.
pub fn list(kind: u8, parts: &[&[u8]]) {
    let sources = supervisor::shared().map(|shared| &shared.sources);
    if let Some(sources) = sources.filter(|sources| sources.lists_files.load(SeqCst)) {
        let mut entry = [0; PATH_BYTES + 2];
        let bytes = core::iter::once(kind).chain(parts.iter().copied().flatten().copied());
        let length = fill(&mut entry[..=PATH_BYTES], bytes);
        sources.listed.append(&entry[..=length]);
    }
}

/// Attaches a table, of which the program can then only read the first `fixed_bytes`.
pub fn attach<T>(id: i32, fixed_bytes: impl FnOnce(*const T) -> usize) -> Option<*mut T> {
    let start = system::attach::<T>(id)?;
    // SAFETY: nothing writes to these pages.
    unsafe { call!(SYS_mprotect, start, fixed_bytes(start), libc::PROT_READ) };
    Some(start)
}

/// Attaches the table of lines, if the supervisor has made one.
pub fn join_line_table() {
    let sources = supervisor::shared().map(|shared| &shared.sources);
    let sources =
        sources.filter(|sources| sources.has_table.load(SeqCst) && line_table().is_none());
    // SAFETY: the segment begins with the number of lines.
    let fixed =
        |start: *const AtomicUsize| LineTable::fixed_bytes_for(unsafe { &*start }.load(Relaxed));
    if let Some(start) = sources.and_then(|sources| attach(sources.table.load(SeqCst), fixed)) {
        LINE_TABLE.store(start, SeqCst);
    }
}

pub fn line_table() -> Option<LineTable<'static>> {
    let start = LINE_TABLE.load(Relaxed);
    // SAFETY: the supervisor sized the segment, and it is never detached.
    (!start.is_null()).then(|| unsafe { LineTable::at(start) })
}
