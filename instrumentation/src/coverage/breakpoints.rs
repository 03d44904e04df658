//! The table from which the runtime sets breakpoints.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use pixelfuzz_protocol::{BreakpointHeader, BreakpointTable, MAX_MODULES, Request};

use super::{blocks, counters};
use crate::process::Pid;
use crate::segment::Segment;
use crate::{Context, Runtime, elf};

/// The basic blocks of some executables and libraries, in shared memory.
pub struct Breakpoints {
    segment: Segment,
    blocks: usize,
}

impl Breakpoints {
    /// Each module is its path as the target sees it, and its contents.
    pub fn new(runtime: &Runtime, modules: &[(PathBuf, Vec<u8>)]) -> io::Result<Self> {
        if modules.len() > MAX_MODULES {
            let cause = format!("at most {MAX_MODULES} files can be covered");
            return Err(io::Error::other(cause));
        }
        let find = |(path, bytes): &(PathBuf, Vec<u8>)| {
            blocks::find(bytes).cannot(format_args!("find the code in {}", path.display()))
        };
        let found = modules.iter().map(find).collect::<io::Result<Vec<_>>>()?;
        let blocks = found.iter().map(Vec::len).sum();
        let segment = Segment::new(BreakpointTable::bytes_for(blocks))?;

        #[expect(unsafe_code)]
        // SAFETY: the segment was sized for this many blocks, and no target has seen it yet.
        let table = unsafe {
            let header = segment.as_ptr::<BreakpointHeader>();
            (*header).blocks.store(blocks, Relaxed);
            BreakpointTable::at(header)
        };
        let mut next = 0;
        for (((path, _), found), entry) in modules.iter().zip(found).zip(&table.header.modules) {
            entry.path.set(path.as_os_str().as_bytes());
            entry.start.store(next, Relaxed);
            for block in found {
                table.offsets[next].store(block.offset, Relaxed);
                table.originals[next].store(block.first_byte, Relaxed);
                next += 1;
            }
            entry.end.store(next, Relaxed);
        }
        runtime.shared().breakpoints.store(segment.id(), SeqCst);
        Ok(Self { segment, blocks })
    }

    /// Whether functions can be found in a file with these contents.
    pub fn can_cover(file: &[u8]) -> bool {
        elf::functions(file).is_ok_and(|functions| !functions.is_empty())
    }

    /// Makes the next application arm itself before `main`, so that start-up is recorded too.
    pub fn arm_before_main(&self, runtime: &Runtime) {
        runtime.shared().arm_before_main.store(true, SeqCst);
    }

    /// The number of blocks.
    pub fn count(&self) -> usize {
        self.blocks
    }

    /// Arms the breakpoints in an idle process.
    pub fn arm(&self, process: Pid) -> io::Result<()> {
        crate::runtime::send(process, process, Request::Arm)
    }

    /// Appends the blocks that were hit to `hits`, and forgets them.
    pub fn take(&self, hits: &mut Vec<(u32, u8)>) {
        let bytes = self.segment.bytes();
        counters::take(&bytes[bytes.len() - self.blocks..], hits);
    }

    /// The id of the shared memory.
    pub fn segment_id(&self) -> i32 {
        self.segment.id()
    }
}
