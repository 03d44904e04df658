//! The interface of a coverage source, and the map that several of them make up.

use pixelfuzz_instrumentation::process::Pid;

use crate::{Coverage, Result};

/// Runs a command on another device, and returns what it printed.
pub type Shell<'a> = &'a mut dyn FnMut(&str) -> Result<String>;

/// What can be learnt from a target on another device.
pub struct Remote<'a> {
    /// The activity that is in front.
    pub activity: Option<&'a str>,
    /// There is no shell once the application has ended.
    pub shell: Option<Shell<'a>>,
}

/// One kind of coverage of one target.
pub trait CoverageSource {
    /// The number of entries that it takes in the map.
    fn size(&self) -> usize;

    /// Appends what has run since the last call to `hits`, as index and count by ascending index.
    /// Its indices start at 0.
    fn take(&mut self, hits: &mut Vec<(u32, u8)>);

    /// Prepares to record the next process that is launched, from its very start.
    fn arm_next_launch(&mut self) {}

    /// Begins to record a process that has started and is idle.
    fn arm(&self, _process: Pid) -> Result<()> {
        Ok(())
    }

    /// Fetches the hits of a target that shares no memory with us. It comes before each `take`.
    fn poll(&mut self, _remote: &mut Remote) -> Result<()> {
        Ok(())
    }

    /// The System V segment that the copies of a snapshot must go on sharing with us.
    fn segment_id(&self) -> Option<i32> {
        None
    }

    /// The block that ran last, as the number of its file and its offset.
    fn last_block(&self) -> Option<(u8, u64)> {
        None
    }
}

/// The sources in use, in the order of their entries. Its methods are those of [`CoverageSource`].
pub struct CoverageMap<S: ?Sized = dyn CoverageSource>(pub(super) Vec<Box<S>>);

/// A map without shared memory in it, which can move between threads with its device.
pub type RemoteMap = CoverageMap<dyn CoverageSource + Send>;

impl<S: CoverageSource + ?Sized> CoverageMap<S> {
    pub fn empty() -> Self {
        Self(Vec::new())
    }

    pub fn size(&self) -> usize {
        self.0.iter().map(|source| source.size()).sum()
    }

    pub fn take(&mut self) -> Coverage {
        let (mut hits, mut start) = (Vec::with_capacity(256), 0);
        for source in &mut self.0 {
            let known = hits.len();
            source.take(&mut hits);
            for (index, _) in &mut hits[known..] {
                *index += start;
            }
            start += u32::try_from(source.size()).unwrap_or(0);
        }
        Coverage(hits)
    }

    pub fn arm_next_launch(&mut self) {
        self.0.iter_mut().for_each(|one| one.arm_next_launch());
    }

    pub fn arm(&self, process: Pid) -> Result<()> {
        self.0.iter().try_for_each(|source| source.arm(process))
    }

    pub fn poll(&mut self, remote: &mut Remote) -> Result<()> {
        self.0.iter_mut().try_for_each(|source| source.poll(remote))
    }

    pub fn segment_ids(&self) -> impl Iterator<Item = i32> {
        self.0.iter().filter_map(|source| source.segment_id())
    }

    pub fn last_block(&self) -> Option<(u8, u64)> {
        self.0.iter().find_map(|source| source.last_block())
    }
}
