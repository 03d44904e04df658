//! The layout of the table of source lines, a shared segment of its own.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicI32, AtomicU8, AtomicU32, AtomicU64, AtomicUsize};

use crate::Text;
use crate::arch::PAGE;

/// What the supervisor asks of an interpreter, and what it learns of the program's files.
#[repr(C)]
pub struct Sources {
    /// Whether to fill [`Self::listed`], as in the first start.
    pub lists_files: AtomicBool,
    /// Entries that begin with [`SCRIPT`], [`MODULE`], [`LOADED`], [`CLASS`] or [`QML`], each ended by a zero.
    pub listed: Text<{ 1 << 20 }>,
    /// Whether there is a [`LineTable`] to record in.
    pub has_table: AtomicBool,
    /// Its System V id.
    pub table: AtomicI32,
    /// Whether there is a [`ClassTable`](crate::classes::ClassTable) to take Java's classes from.
    pub has_classes: AtomicBool,
    /// Its System V id.
    pub classes: AtomicI32,
    /// Whether QML's engines are to fill [`Self::qml_hits`].
    pub records_qml: AtomicBool,
    /// 1 for each line that has run, by a hash, of the QML that is not in the table.
    pub qml_hits: [AtomicU8; 1 << 15],
}

/// The libraries that have QML's engine.
pub const QML_LIBRARIES: [&core::ffi::CStr; 2] = [c"libQt5Qml.so.5", c"libQt6Qml.so.6"];
/// Parts of the paths of the controls that Qt and its add-ons install.
pub const INSTALLED_QML: [&str; 3] = ["/qt5/qml/", "/qt6/qml/", "qrc:/qt-project.org/"];

/// The path of the script that the interpreter was given.
pub const SCRIPT: u8 = b's';
/// The name of the module that the interpreter was given.
pub const MODULE: u8 = b'm';
/// The path of a file whose code has begun to run.
pub const LOADED: u8 = b'l';
/// The name of a Java class that is being loaded, a space, and the URL of its jar or folder.
pub const CLASS: u8 = b'c';
/// The path of a file of QML in which something has run.
pub const QML: u8 = b'q';

/// The path in a URL such as `file:///a/b.qml` or `qrc:/a/b.qml`, with one slash at its start.
pub fn qml_path(url: &[u8]) -> &[u8] {
    let mut path = url
        .strip_prefix(b"file:")
        .or(url.strip_prefix(b"qrc:"))
        .unwrap_or(url);
    while let [b'/', rest @ ..] = path
        && rest.starts_with(b"/")
    {
        path = rest;
    }
    path
}

/// The number of a line takes the lowest bits of a key, and the hash of its file the others.
const LINE_BITS: u32 = 22;

/// The key of a file's line 0, which is never 0. The path has no links in it.
pub fn file_key(path: &[u8]) -> u64 {
    (crate::digest(path) | 1) << LINE_BITS
}

/// The key of a line in the file with that key.
pub fn line_key(file: u64, line: u32) -> u64 {
    file | u64::from(line.min((1 << LINE_BITS) - 1))
}

/// A view of the whole segment, which begins with the length of each array.
#[derive(Clone, Copy)]
pub struct LineTable<'a> {
    /// The key of each line on which a statement begins, ascending.
    pub keys: &'a [AtomicU64],
    /// For each key, its index in [`Self::hits`].
    pub indices: &'a [AtomicU32],
    /// 1 for each line that ran.
    pub hits: &'a [AtomicU8],
}

impl LineTable<'_> {
    /// The whole pages before the hits, which targets may only read.
    pub const fn fixed_bytes_for(lines: usize) -> usize {
        (size_of::<usize>() + lines * (size_of::<u64>() + size_of::<u32>())).next_multiple_of(PAGE)
    }

    /// Views the segment that starts at `length`.
    ///
    /// # Safety
    /// That many hits must follow the fixed bytes, mapped for as long as the view lives.
    #[expect(unsafe_code)]
    pub unsafe fn at(length: *const AtomicUsize) -> Self {
        use core::slice::from_raw_parts;
        // SAFETY: the caller vouches for the size. Each array is aligned by what comes before it, and
        // atomics may be shared with other processes.
        unsafe {
            let (lines, keys) = ((*length).load(Relaxed), length.add(1).cast::<AtomicU64>());
            Self {
                keys: from_raw_parts(keys, lines),
                indices: from_raw_parts(keys.add(lines).cast(), lines),
                hits: from_raw_parts(length.byte_add(Self::fixed_bytes_for(lines)).cast(), lines),
            }
        }
    }

    /// The position of the last statement that begins on or before a line of its file.
    fn position(&self, key: u64) -> Option<usize> {
        let after = self.keys.partition_point(|one| one.load(Relaxed) <= key);
        let is_in_file = |at: &usize| (self.keys[*at].load(Relaxed) ^ key) >> LINE_BITS == 0;
        after.checked_sub(1).filter(is_in_file)
    }

    /// Whether the file with this key is covered.
    pub fn has_file(&self, file: u64) -> bool {
        self.position(line_key(file, u32::MAX)).is_some()
    }

    /// Records that a line has run. One that continues a statement counts for that.
    pub fn hit(&self, key: u64) {
        let index = self.position(key).map(|at| self.indices[at].load(Relaxed));
        if let Some(hit) = index.and_then(|index| self.hits.get(index as usize)) {
            hit.store(1, Relaxed);
        }
    }
}
