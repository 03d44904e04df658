//! A place for programs that are clicked at random.
//!
//! The supervisor is the first process of new user, process, mount, IPC and network namespaces
//! (`namespaces`). It builds the targets' view of the files (`view`), in which every change lands in
//! a layer that it can drop (`layers`), and starts them there without capabilities (`launch`).
//!
//! The supervisor's own root is a small tmpfs, which the targets cannot see:
//!
//! | Folder | Holds |
//! |---|---|
//! | `/host` | the user's files |
//! | `/view` | the targets' root |
//! | `/lowers`, `/layers` | the unchanging and the changing parts of each overlay |
//! | `/streams`, `/log` | in file mode, the target's input and output |
//! | `/sockets` | the targets' `/tmp/.X11-unix` |
#![expect(unsafe_code, reason = "some system calls have no safe wrapper")]

mod home;
mod inputs;
mod ipc;
mod launch;
mod layers;
mod mounts;
mod namespaces;
mod saved;
mod scheduling;
mod view;

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

pub use launch::{Launch, Streams};
pub use layers::Files;
pub use view::{HOME, OWN_FILES, RUNTIME_FOLDER, USER};

use crate::{Result, Settings};
use ipc::IpcObjects;
use layers::Layers;

/// Where the supervisor finds the sockets of the private X server.
pub const SOCKETS: &str = "/sockets";

/// The supervisor's handle on the sandbox that it is in.
pub struct Sandbox {
    layers: Layers,
    /// The targets' mount namespace.
    namespace: OwnedFd,
    lasting_objects: IpcObjects,
    /// The core that it has to itself, and the claim on that.
    core: Option<(usize, OwnedFd)>,
}

impl Sandbox {
    /// Moves into a new sandbox, in a process that has a single thread. The sandbox ends, with all
    /// that is in it, when the other end of `lifeline` is closed.
    ///
    /// `files` are put into the view, either under [`OWN_FILES`] or under [`HOME`].
    pub fn enter(
        lifeline: BorrowedFd,
        settings: &Settings,
        files: &[(PathBuf, Vec<u8>)],
    ) -> Result<Self> {
        let core = scheduling::take_a_core();
        let disk = namespaces::enter(lifeline, settings.network)?;
        let (layers, namespace) = view::build(disk.as_deref(), settings, files)
            .map_err(|error| error.downcast().unwrap_or_else(namespaces::explain))?;
        Ok(Self {
            layers,
            namespace,
            lasting_objects: IpcObjects::list(),
            core,
        })
    }

    /// The core that it has to itself.
    pub fn core(&self) -> Option<usize> {
        self.core.as_ref().map(|(core, _)| *core)
    }

    /// Whether anything may have been written since the last call. It costs one system call.
    pub fn may_have_changed(&mut self) -> bool {
        self.layers.may_have_changed()
    }

    /// Where the supervisor finds a file that the targets know by an absolute path without links.
    pub fn outside_path(path: &Path) -> PathBuf {
        mounts::under(view::VIEW, path)
    }

    /// Stops targets from changing the folder of X sockets, which no reset would undo.
    pub fn seal_sockets() -> io::Result<()> {
        Layers::seal_sockets()
    }

    /// Keeps the state of a snapshot for [`Self::revert`]. The `pinned` files keep their inodes.
    pub fn commit(&mut self, pinned: &[PathBuf]) -> io::Result<Files> {
        self.lasting_objects = IpcObjects::list();
        self.layers.commit(pinned)
    }

    /// Likewise keeps the state of a checkpoint, which comes after a snapshot. The run cannot go on.
    pub fn save(&mut self, pinned: &[PathBuf]) -> io::Result<Files> {
        if IpcObjects::list().has_more_than(&self.lasting_objects) {
            return Err(io::Error::other("it has made System V objects"));
        }
        self.layers.save(pinned)
    }

    /// Undoes [`Self::commit`] and all that came before it.
    pub fn discard(&mut self) -> io::Result<()> {
        self.lasting_objects = IpcObjects::default();
        self.layers.discard()
    }

    /// Goes back to a state that was kept. The last run's processes must have ended.
    pub fn revert(&mut self, files: &Files) -> io::Result<()> {
        IpcObjects::list().remove_all_but(&self.lasting_objects);
        self.layers.revert(files)
    }

    /// Makes new processes get the ids after `last`, so that they are the same in every run.
    pub fn number_processes_after(last: i32) {
        // Not every kernel has this file, and little depends on it.
        let _ = std::fs::write("/proc/sys/kernel/ns_last_pid", last.to_string());
    }
}
