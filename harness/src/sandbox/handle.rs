//! Entering a sandbox, starting programs in it, and resetting its files.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;

use pixelfuzz_instrumentation::process::Pid;

use super::dependencies::visibility_for;
use super::folder_copy::FolderCopy;
use super::ipc::IpcObjects;
use super::isolation::IsolationLevel;
use super::landlock::Restrictions;
use super::launch::Launch;
use super::layers::Layers;
use super::paths::has_namespaces;
use super::saved_layers::SavedLayers;
use super::scratch::Scratch;
use super::{disk_quota, namespaces, scheduling, view};
use crate::{Result, Settings};

/// What a checkpoint may have written. Dozens are kept.
const MOST_SAVED_BYTES: u64 = 16 << 20;

/// The files as they were at one moment.
#[derive(Clone, Default)]
pub enum Files {
    /// As the sandbox began.
    #[default]
    First,
    Layers(Vec<SavedLayers>),
    FolderCopy(FolderCopy),
}

enum Backend {
    Namespaces {
        layers: Layers,
        /// The targets' mount namespace.
        namespace: OwnedFd,
        lasting_objects: IpcObjects,
    },
    Host {
        scratch: Scratch,
        restrictions: Option<Restrictions>,
    },
}

/// The supervisor's handle on the sandbox that it is in.
pub struct Sandbox {
    backend: Backend,
    /// The core that the sandbox has to itself, and the lock that reserves it.
    core: Option<(usize, OwnedFd)>,
}

impl Sandbox {
    /// Moves into a new sandbox, in a process that has a single thread. The sandbox ends, with all
    /// that is in it, when the other end of `lifeline` is closed.
    ///
    /// `files` are put under `OWN_FILES` or under `HOME`.
    pub fn enter(
        lifeline: BorrowedFd,
        isolation: IsolationLevel,
        settings: &Settings,
        files: &[(PathBuf, Vec<u8>)],
    ) -> Result<Self> {
        let core = scheduling::reserve_core();
        // Ctrl-C is for pixelfuzz to handle, and targets must have no terminal.
        let _ = rustix::process::setsid();
        let visibility = visibility_for(settings);
        let backend = if isolation == IsolationLevel::Namespaces {
            let disk = namespaces::enter(lifeline, settings.network)?;
            let (layers, namespace) = view::build(disk.as_deref(), settings, &visibility, files)
                .map_err(|error| error.downcast().unwrap_or_else(namespaces::explain))?;
            Backend::Namespaces {
                layers,
                namespace,
                lasting_objects: IpcObjects::list(),
            }
        } else {
            let scratch = Scratch::enter(lifeline, settings, files)?;
            let restrictions = (isolation == IsolationLevel::Landlock)
                .then(|| Restrictions::new(settings, &visibility))
                .transpose()?;
            Backend::Host {
                scratch,
                restrictions,
            }
        };
        Ok(Self { backend, core })
    }

    /// The core that it has to itself.
    pub fn core(&self) -> Option<usize> {
        self.core.as_ref().map(|(core, _)| *core)
    }

    /// Starts a program as a child of the supervisor.
    pub fn launch(&self, launch: &Launch) -> io::Result<Pid> {
        match &self.backend {
            Backend::Namespaces { namespace, .. } => {
                launch.spawn(Some(namespace.as_raw_fd()), None)
            }
            Backend::Host { restrictions, .. } => launch.spawn(None, restrictions.as_ref()),
        }
    }

    /// Whether anything may have been written since the last call. It costs one system call.
    pub fn may_have_changed(&mut self) -> bool {
        match &mut self.backend {
            Backend::Namespaces { layers, .. } => layers.may_have_changed(),
            Backend::Host { .. } => true,
        }
    }

    /// Stops targets from changing the folder of X sockets, which no reset would undo.
    pub fn seal_sockets() -> io::Result<()> {
        if has_namespaces() {
            Layers::seal_sockets()
        } else {
            Ok(())
        }
    }

    /// Keeps the state of a snapshot for [`Self::revert`]. The `pinned` files keep their inodes.
    pub fn commit(&mut self, pinned: &[PathBuf]) -> io::Result<Files> {
        match &mut self.backend {
            Backend::Namespaces {
                layers,
                lasting_objects,
                ..
            } => {
                *lasting_objects = IpcObjects::list();
                layers.commit(pinned).map(Files::Layers)
            }
            Backend::Host { scratch, .. } => scratch
                .save(pinned, disk_quota::MOST_BYTES)
                .map(Files::FolderCopy),
        }
    }

    /// Keeps the state of a checkpoint, which comes after a snapshot. The run cannot go on.
    pub fn save(&mut self, pinned: &[PathBuf]) -> io::Result<Files> {
        match &mut self.backend {
            Backend::Namespaces {
                lasting_objects, ..
            } if IpcObjects::list().has_more_than(lasting_objects) => {
                Err(io::Error::other("it has made System V objects"))
            }
            Backend::Namespaces { layers, .. } if layers.written() > MOST_SAVED_BYTES => {
                Err(io::ErrorKind::FileTooLarge.into())
            }
            Backend::Namespaces { layers, .. } => layers.save(pinned).map(Files::Layers),
            Backend::Host { scratch, .. } => scratch
                .save(pinned, MOST_SAVED_BYTES)
                .map(Files::FolderCopy),
        }
    }

    /// Undoes [`Self::commit`] and all that came before it.
    pub fn discard(&mut self) -> io::Result<()> {
        match &mut self.backend {
            Backend::Namespaces {
                layers,
                lasting_objects,
                ..
            } => {
                *lasting_objects = IpcObjects::default();
                layers.discard()
            }
            Backend::Host { scratch, .. } => scratch.revert(None),
        }
    }

    /// Goes back to a state that was kept. The last run's processes must have ended.
    pub fn revert(&mut self, files: &Files) -> io::Result<()> {
        match (&mut self.backend, files) {
            (
                Backend::Namespaces {
                    layers,
                    lasting_objects,
                    ..
                },
                files,
            ) => {
                IpcObjects::list().remove_all_but(lasting_objects);
                layers.revert(if let Files::Layers(saved) = files {
                    saved
                } else {
                    &[]
                })
            }
            (Backend::Host { scratch, .. }, Files::FolderCopy(copied)) => {
                scratch.revert(Some(copied))
            }
            (Backend::Host { scratch, .. }, _) => scratch.revert(None),
        }
    }

    /// Makes new processes get the ids after `last`, so that they are the same in every run.
    pub fn number_processes_after(last: i32) {
        if has_namespaces() {
            // Not every kernel has this file, and little depends on it.
            let _ = std::fs::write("/proc/sys/kernel/ns_last_pid", last.to_string());
        }
    }
}
