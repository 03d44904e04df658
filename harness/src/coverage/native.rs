//! The sources that cover machine code. The target writes its hits to shared memory.

use std::path::PathBuf;
use std::rc::Rc;

use pixelfuzz_instrumentation::coverage::{Breakpoints, EdgeMap};
use pixelfuzz_instrumentation::process::Pid;
use pixelfuzz_instrumentation::{Runtime, qemu};

use super::source::CoverageSource;
use crate::Result;
use crate::sandbox::paths::outside_path;

/// The edge counters of an AFL++ build or of `afl-qemu-trace`, and how many there are.
pub struct AflEdges(pub Rc<EdgeMap>, pub usize);

impl CoverageSource for AflEdges {
    fn size(&self) -> usize {
        self.1.min(EdgeMap::CAPACITY)
    }

    fn take(&mut self, hits: &mut Vec<(u32, u8)>) {
        self.0.take(self.size(), hits);
    }
}

/// The edge counters of our QEMU plugin.
pub struct QemuEdges(pub Rc<EdgeMap>);

impl CoverageSource for QemuEdges {
    fn size(&self) -> usize {
        qemu::EDGE_COUNT
    }

    fn take(&mut self, hits: &mut Vec<(u32, u8)>) {
        self.0.forget_previous_blocks();
        self.0.take(self.size(), hits);
    }

    fn last_block(&self) -> Option<(u8, u64)> {
        self.0.last_block()
    }
}

/// A breakpoint on each basic block, which the runtime sets and removes.
pub struct BlockBreakpoints(Breakpoints, Rc<Runtime>);

impl BlockBreakpoints {
    pub fn new(files: &[PathBuf], runtime: &Rc<Runtime>) -> Result<Self> {
        let read = |path: &PathBuf| Ok((path.clone(), std::fs::read(outside_path(path))?));
        let modules = files.iter().map(read).collect::<Result<Vec<_>>>()?;
        Ok(Self(Breakpoints::new(runtime, &modules)?, runtime.clone()))
    }
}

impl CoverageSource for BlockBreakpoints {
    fn size(&self) -> usize {
        self.0.count()
    }

    fn take(&mut self, hits: &mut Vec<(u32, u8)>) {
        self.0.take(hits);
    }

    fn arm_next_launch(&mut self) {
        self.0.arm_before_main(&self.1);
    }

    fn arm(&self, process: Pid) -> Result<()> {
        Ok(self.0.arm(process)?)
    }

    fn segment_id(&self) -> Option<i32> {
        Some(self.0.segment_id())
    }
}
