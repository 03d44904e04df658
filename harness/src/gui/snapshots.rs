//! The processes and files that outlive a run: the frozen servers, the application that runs start
//! from, and checkpoints. Everything else in the sandbox belongs to the current run.

use std::collections::BTreeMap;
use std::rc::Rc;

use pixelfuzz_instrumentation::process::{self, Pid};
use pixelfuzz_instrumentation::{ForkServer, Runtime, Snapshot};

use super::progress::Progress;
use crate::display::{Connector, Desktop};
use crate::sandbox::{Files, Sandbox};
use crate::{Checkpoint, Error, Result};

/// A run starts a few dozen threads and processes.
const IDS_FOR_A_RUN: Pid = 128;

/// Idle processes that have just been frozen: the servers, and an application.
pub struct Capture {
    pub snapshot: Snapshot,
    /// Which of the processes is the application.
    pub index: usize,
    pub connector: Connector,
    /// What the inspector knew of the application.
    pub inspected: Vec<u8>,
}

/// A [`Capture`] with the rest of the state that its copies need.
pub struct Frozen {
    capture: Capture,
    files: Files,
    owed_work: u8,
    /// The last id that had been given to a process or a thread.
    newest_id: Pid,
    /// A copy can be frozen again while it has no more processes than this.
    most_processes: usize,
}

impl Frozen {
    pub fn inspected(&self) -> &[u8] {
        &self.capture.inspected
    }
}

/// A run that was frozen part way.
#[derive(Clone)]
pub struct SavedRun {
    pub frozen: Rc<Frozen>,
    pub progress: Progress,
    pub output: String,
}

pub struct Snapshots {
    sandbox: Sandbox,
    runtime: Rc<Runtime>,
    servers: Snapshot,
    connector: Connector,
    /// AFL++'s own server, and the files that its children begin with.
    fork_server: Option<(ForkServer, Files)>,
    /// The processes that are kept for the reset: frozen ones, a fork server, and their wrappers.
    lasting: Vec<Pid>,
    checkpoints: BTreeMap<u64, SavedRun>,
    checkpoints_taken: u64,
    /// What this run is a copy of, unless that is only the servers.
    parent: Option<Rc<Frozen>>,
    /// Whether anything has been started since [`Self::end_run`].
    is_in_use: bool,
    /// Whether this run has replaced its application.
    has_new_process: bool,
}

impl Snapshots {
    pub fn new(
        sandbox: Sandbox,
        runtime: Rc<Runtime>,
        servers: Snapshot,
        connector: Connector,
    ) -> Self {
        Self {
            lasting: servers.processes().collect(),
            sandbox,
            runtime,
            servers,
            connector,
            fork_server: None,
            checkpoints: BTreeMap::new(),
            checkpoints_taken: 0,
            parent: None,
            is_in_use: true,
            has_new_process: false,
        }
    }

    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// How many of a run's processes are servers. They are its oldest.
    pub fn server_count(&self) -> usize {
        self.servers.processes().count()
    }

    /// Every process that is no part of a run, in order.
    fn kept_processes(&self) -> Vec<Pid> {
        let frozen = self.checkpoints.values().map(|saved| &saved.frozen);
        let mut all: Vec<_> = frozen
            .flat_map(|one| one.capture.snapshot.processes())
            .collect();
        all.extend(&self.lasting);
        all.sort_unstable();
        all
    }

    /// Ends the run's processes.
    pub fn end_run(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_in_use) {
            process::end_all_but(&self.kept_processes());
            let parent = self.parent.take();
            let snapshot = parent.as_ref().map(|frozen| &frozen.capture.snapshot);
            snapshot.unwrap_or(&self.servers).collect()?;
            self.runtime.clear();
        }
        Ok(())
    }

    /// Ends the run's other processes. What it starts after that is no copy, and cannot be frozen.
    pub fn end_all_but(&mut self, spared: &[Pid]) {
        process::end_all_but(&[&self.kept_processes(), spared].concat());
        self.runtime.clear();
        self.has_new_process = true;
    }

    /// Ends the processes that nothing keeps any more. No run may be going on.
    fn end_released(&mut self) -> Result<()> {
        self.is_in_use = true;
        self.end_run()
    }

    /// Ends the last run, and restores the files for a copy of `parent` or else for a new process.
    /// Returns the processes that are no part of the new run.
    pub fn begin_run(&mut self, parent: Option<&Frozen>) -> Result<Vec<Pid>> {
        self.end_run()?;
        (self.is_in_use, self.has_new_process) = (true, false);
        let of_fork_server = self.fork_server.as_ref().map(|(_, files)| files);
        let files = parent.map(|frozen| &frozen.files).or(of_fork_server);
        self.sandbox.revert(files.unwrap_or(&Files::First))?;
        // The gaps between checkpoints are used again, or the ids would wrap around in the end.
        let kept = self.kept_processes();
        let mut last = self.lasting.iter().max().map_or(1, |last| last + 1);
        for taken in &kept {
            if (last..last + IDS_FOR_A_RUN).contains(taken) {
                last = *taken;
            }
        }
        Sandbox::number_processes_after(last);
        Ok(kept)
    }

    /// Connects to the run's display server as if no window had ever opened on it.
    pub fn connect(&self) -> Result<Box<dyn Desktop>> {
        Ok((self.connector)()?)
    }

    /// Starts copies of the servers alone.
    pub fn copy_servers(&self) -> Result<Box<dyn Desktop>> {
        self.servers.resume(&self.runtime, || self.connect())?.1
    }

    /// Starts copies of frozen processes. Returns the desktop and the application.
    pub fn copy(&mut self, frozen: Rc<Frozen>) -> Result<(Box<dyn Desktop>, Pid)> {
        // The application may still signal a helper that has ended, so no copy may get that one's id.
        if process::newest_id() < frozen.newest_id {
            Sandbox::number_processes_after(frozen.newest_id);
        }
        self.runtime.restore_owed_work(frozen.owed_work);
        // The display server comes first, and must have its window manager before any window appears.
        let Capture {
            snapshot,
            index,
            connector,
            ..
        } = &frozen.capture;
        let (copies, desktop) = snapshot.resume(&self.runtime, || connector())?;
        let application = copies[*index];
        self.parent = Some(frozen);
        Ok((desktop?, application))
    }

    fn frozen(&self, capture: Capture, files: Files, most_processes: usize) -> Rc<Frozen> {
        let (owed_work, newest_id) = (self.runtime.owed_work(), process::newest_id());
        Rc::new(Frozen {
            capture,
            files,
            owed_work,
            newest_id,
            most_processes,
        })
    }

    /// Keeps what later runs start from, and the wrappers that wait for it.
    pub fn keep_origin(
        &mut self,
        capture: Capture,
        wrappers: &[Pid],
        allows_checkpoints: bool,
    ) -> Result<Rc<Frozen>> {
        let files = self.sandbox.commit(capture.snapshot.written_files())?;
        let processes: Vec<_> = capture.snapshot.processes().collect();
        self.lasting.extend(processes.iter().chain(wrappers));
        let most = if allows_checkpoints {
            processes.len()
        } else {
            0
        };
        Ok(self.frozen(capture, files, most))
    }

    /// Keeps AFL++'s fork server, which is the last of these processes.
    pub fn keep_fork_server(&mut self, server: ForkServer, processes: &[Pid]) -> Result<()> {
        self.fork_server = Some((server, self.sandbox.commit(&[])?));
        self.lasting.extend(processes);
        Ok(())
    }

    pub fn fork_server(&mut self) -> Option<&mut ForkServer> {
        self.fork_server.as_mut().map(|(server, _)| server)
    }

    /// Whether a run with so many processes can become a checkpoint. The application could not wait
    /// for the copy of a helper that it has started in this run.
    pub fn can_checkpoint(&self, processes: usize) -> bool {
        let parent = self.parent.as_ref().filter(|_| !self.has_new_process);
        parent.is_some_and(|parent| (1..=parent.most_processes).contains(&processes))
    }

    /// Keeps a checkpoint, and returns its number.
    pub fn keep_checkpoint(
        &mut self,
        capture: Capture,
        progress: Progress,
        output: String,
    ) -> Result<u64> {
        let files = self.sandbox.save(capture.snapshot.written_files())?;
        let most = self.parent.as_ref().map_or(0, |one| one.most_processes);
        let (frozen, number) = (self.frozen(capture, files, most), self.checkpoints_taken);
        self.checkpoints.insert(
            number,
            SavedRun {
                frozen,
                progress,
                output,
            },
        );
        self.checkpoints_taken += 1;
        Ok(number)
    }

    pub fn saved_run(&self, checkpoint: Checkpoint) -> Result<SavedRun> {
        let saved = self.checkpoints.get(&checkpoint.number).cloned();
        saved.ok_or_else(|| Error::new("the checkpoint has been lost"))
    }

    pub fn release(&mut self, checkpoint: Checkpoint) -> Result<()> {
        self.end_run()?;
        self.checkpoints.remove(&checkpoint.number);
        self.end_released()
    }

    /// Ends everything but the frozen servers.
    pub fn release_all(&mut self) -> Result<()> {
        self.end_run()?;
        self.checkpoints.clear();
        self.fork_server = None;
        self.runtime.forget_fork_server();
        self.lasting = self.servers.processes().collect();
        self.end_released()?;
        Ok(self.sandbox.discard()?)
    }
}
