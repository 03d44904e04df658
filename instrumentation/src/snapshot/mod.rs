//! Freezing a group of processes, and making copies of the whole group.
//!
//! `fork` copies a process's memory, but leaves its kernel objects shared with the original. So at
//! the freeze the supervisor lists them (`inventory`), and for each run it builds new ones in the
//! same state (`objects`), which each copy puts in the place of the old. Shared memory gets the
//! same care (`memory`).

mod descriptor;
mod frozen;
mod image_loaders;
mod inventory;
mod memory;
mod objects;
mod terminal;

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use pixelfuzz_protocol::Step;
use rustix::fs::{Mode, OFlags};

use crate::process::Pid;
use crate::{Context, Runtime};
use frozen::Frozen;
pub use image_loaders::end_image_loaders;
use inventory::Inventory;
use memory::Contents;

/// Frozen processes. They end when it is dropped.
pub struct Snapshot {
    members: Vec<Frozen>,
    inventory: Inventory,
    contents: Vec<Contents>,
    /// The root of the files as the processes see them.
    root: OwnedFd,
    time: Duration,
    /// Every id by which a member is known, and its index. A member that is a copy itself also
    /// stands for the processes that it was copied from.
    names: Vec<(Pid, usize)>,
    watched_paths: Vec<u8>,
}

impl Snapshot {
    /// Freezes processes that are idle. After a failure they are of no further use.
    /// Their copies go on sharing the System V `segments` with the supervisor.
    pub fn take(runtime: &Runtime, segments: &[i32], processes: &[Pid]) -> io::Result<Self> {
        let first = processes.first().ok_or(io::ErrorKind::NotFound)?;
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let root = rustix::fs::open(format!("/proc/{first}/root"), flags, Mode::empty())?;
        let freeze = |process: &Pid| Frozen::freeze(runtime, *process);
        let members: Vec<_> = processes.iter().map(freeze).collect::<io::Result<_>>()?;
        let mut inventory = Inventory::of(&members, &root, &runtime.watched_paths())?;
        let ours: Vec<_> = [segments, &[runtime.segment_id()]].concat();
        let contents = memory::isolate(&members, &root, &ours, &mut inventory)?;
        let pid_aliases = runtime.shared().pid_aliases.iter();
        let names = pid_aliases
            .map(|one| (one.frozen.load(SeqCst), one.copy.load(SeqCst)))
            .filter(|(name, _)| *name != 0)
            .chain(processes.iter().map(|process| (*process, *process)))
            .filter_map(|(name, process)| {
                Some((name, processes.iter().position(|one| *one == process)?))
            });
        Ok(Self {
            names: names.collect(),
            watched_paths: runtime.shared().watched_paths.bytes().collect(),
            members,
            inventory,
            contents,
            root,
            time: runtime.now(),
        })
    }

    /// The frozen processes.
    pub fn processes(&self) -> impl Iterator<Item = Pid> {
        self.members.iter().map(|member| member.process)
    }

    /// Files that the processes may go on writing through old descriptors or mappings. Before each
    /// [`Self::resume`], these must have their contents back, in the same inode.
    pub fn written_files(&self) -> &[PathBuf] {
        &self.inventory.written_files
    }

    /// Sets the clock back and starts a copy of each process. Returns their ids, in the order of
    /// [`Self::processes`], and the result of `after_first`, which is called before any but the first
    /// runs. Earlier copies must have ended.
    pub fn resume<T>(
        &self,
        runtime: &Runtime,
        after_first: impl FnOnce() -> T,
    ) -> io::Result<(Vec<Pid>, T)> {
        runtime.set_now(self.time);
        runtime.shared().watched_paths.set(&self.watched_paths);
        for contents in &self.contents {
            contents.restore().cannot("restore shared memory")?;
        }
        let create = |object: &objects::Object| object.create(&self.root);
        let objects = self.inventory.objects.iter().map(create);
        let objects = objects.collect::<io::Result<Vec<_>>>()?;

        let copy = |(member, plan): (&Frozen, &inventory::Plan)| {
            let ends = plan.sources.iter();
            let sources = ends.map(|end| objects[end.object][end.side].as_fd());
            member.send(&plan.steps, &sources.collect::<Vec<_>>())?;
            member.answer()
        };
        // One after the other, so that ids are handed out in the same order in every run.
        let mut copying = self.members.iter().zip(&self.inventory.plans).map(copy);
        let first = copying.next();
        let result = after_first();
        let copies: Vec<_> = first
            .into_iter()
            .chain(copying)
            .collect::<io::Result<_>>()?;
        let pid_aliases = &runtime.shared().pid_aliases;
        for ((name, member), alias) in self.names.iter().zip(pid_aliases) {
            alias.copy.store(copies[*member], SeqCst);
            alias.frozen.store(*name, SeqCst);
        }
        Ok((copies, result))
    }

    /// Collects the copies that have ended. Until then it can be read how they did.
    pub fn collect(&self) -> io::Result<()> {
        self.members.iter().try_for_each(|member| {
            member.send(&[Step::Collect], &[])?;
            member.answer().map(drop)
        })
    }
}
