//! A place for programs that are clicked at random.
//!
//! The supervisor is the first process of new user, process, mount, IPC and network namespaces
//! (`namespaces`). It builds the targets' view of the files (`view`), in which every change lands in
//! a layer that it can drop (`layers`), and starts them there without capabilities (`launch`). A
//! process outside (`watch`) sees to it that all this ends.
//!
//! Of the user's files, targets see only what `visibility` shows and `host` puts into the view.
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
//!
//! Where namespaces are forbidden, targets stay on the host behind a `fence`. They can then write
//! only in a `scratch` folder, which is put back from `copies`.
#![expect(unsafe_code, reason = "some system calls have no safe wrapper")]

mod copies;
mod dependencies;
mod fence;
mod home;
mod host;
mod inputs;
mod ipc;
mod launch;
mod layers;
mod missing;
mod mounts;
mod namespaces;
mod room;
mod saved;
mod scheduling;
mod scratch;
mod view;
mod visibility;
mod watch;

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use fence::gaps_in_fence;
pub use home::{USER_FOLDERS, home_folders};
pub use launch::{Launch, Streams};
pub use namespaces::CANNOT_SET_UP;
pub use room::Room;
pub use scheduling::claim;
pub use view::{HOME, OWN_FILES, RUNTIME_FOLDER, USER};
pub use visibility::{Rule, Visibility};

use crate::{Result, Settings};
use copies::Copied;
use fence::Fence;
use ipc::IpcObjects;
use layers::Layers;
use saved::Saved;
use scratch::Scratch;

/// Where the supervisor finds the sockets of the private X server.
pub const SOCKETS: &str = "/sockets";

/// Names a folder on disk for what runs write.
const LAYERS_VARIABLE: &str = "PIXELFUZZ_LAYERS";

/// What a checkpoint may have written. Dozens are kept.
const MOST_SAVED_BYTES: u64 = 16 << 20;

/// What keeps targets from the user's files, processes and network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Walls {
    Namespaces,
    Landlock,
    None,
}

/// The files as they were at one moment.
#[derive(Clone, Default)]
pub enum Files {
    /// As the sandbox began.
    #[default]
    First,
    Layers(Vec<Saved>),
    Copied(Copied),
}

enum Ground {
    Apart {
        layers: Layers,
        /// The targets' mount namespace.
        namespace: OwnedFd,
        lasting_objects: IpcObjects,
    },
    Host {
        scratch: Scratch,
        fence: Option<Fence>,
    },
}

/// The supervisor's handle on the sandbox that it is in.
pub struct Sandbox {
    ground: Ground,
    /// The core that it has to itself, and the claim on that.
    core: Option<(usize, OwnedFd)>,
}

impl Sandbox {
    /// Moves into a new sandbox, in a process that has a single thread. The sandbox ends, with all
    /// that is in it, when the other end of `lifeline` is closed.
    ///
    /// `files` are put under [`OWN_FILES`] or under [`HOME`].
    pub fn enter(
        lifeline: BorrowedFd,
        walls: Walls,
        settings: &Settings,
        files: &[(PathBuf, Vec<u8>)],
    ) -> Result<Self> {
        let core = scheduling::take_a_core();
        // Ctrl-C is for pixelfuzz to handle, and targets must have no terminal.
        let _ = rustix::process::setsid();
        let visibility = Visibility::of(settings);
        let ground = if walls == Walls::Namespaces {
            let disk = namespaces::enter(lifeline, settings.network)?;
            let (layers, namespace) = view::build(disk.as_deref(), settings, &visibility, files)
                .map_err(|error| error.downcast().unwrap_or_else(namespaces::explain))?;
            Ground::Apart {
                layers,
                namespace,
                lasting_objects: IpcObjects::list(),
            }
        } else {
            let scratch = Scratch::enter(lifeline, settings, files)?;
            let fence = (walls == Walls::Landlock)
                .then(|| Fence::new(settings, &visibility))
                .transpose()?;
            Ground::Host { scratch, fence }
        };
        Ok(Self { ground, core })
    }

    /// The core that it has to itself.
    pub fn core(&self) -> Option<usize> {
        self.core.as_ref().map(|(core, _)| *core)
    }

    /// Whether it has namespaces of its own.
    pub fn is_apart() -> bool {
        scratch::folder().is_none()
    }

    /// Where the supervisor finds a file that the targets know by an absolute path without links.
    pub fn outside_path(path: &Path) -> PathBuf {
        mounts::under(if Self::is_apart() { view::VIEW } else { "/" }, path)
    }

    /// The path by which targets know [`HOME`], [`OWN_FILES`], [`RUNTIME_FOLDER`] or a file there.
    pub fn own_path(path: impl AsRef<Path>) -> PathBuf {
        mounts::under(scratch::folder().unwrap_or("/".as_ref()), path)
    }

    /// The targets' `TMPDIR`.
    pub fn temporary_folder() -> PathBuf {
        Self::own_path(if Self::is_apart() {
            "/tmp"
        } else {
            scratch::TEMPORARY
        })
    }

    /// Begins to measure what targets write.
    pub fn room() -> Room {
        Room::new(scratch::folder().unwrap_or(layers::FOLDER.as_ref()))
    }

    /// Whether anything may have been written since the last call. It costs one system call.
    pub fn may_have_changed(&mut self) -> bool {
        match &mut self.ground {
            Ground::Apart { layers, .. } => layers.may_have_changed(),
            Ground::Host { .. } => true,
        }
    }

    /// Stops targets from changing the folder of X sockets, which no reset would undo.
    pub fn seal_sockets() -> io::Result<()> {
        if Self::is_apart() {
            Layers::seal_sockets()
        } else {
            Ok(())
        }
    }

    /// Keeps the state of a snapshot for [`Self::revert`]. The `pinned` files keep their inodes.
    pub fn commit(&mut self, pinned: &[PathBuf]) -> io::Result<Files> {
        match &mut self.ground {
            Ground::Apart {
                layers,
                lasting_objects,
                ..
            } => {
                *lasting_objects = IpcObjects::list();
                layers.commit(pinned).map(Files::Layers)
            }
            Ground::Host { scratch, .. } => {
                scratch.save(pinned, room::MOST_BYTES).map(Files::Copied)
            }
        }
    }

    /// Likewise keeps the state of a checkpoint, which comes after a snapshot. The run cannot go on.
    pub fn save(&mut self, pinned: &[PathBuf]) -> io::Result<Files> {
        match &mut self.ground {
            Ground::Apart {
                lasting_objects, ..
            } if IpcObjects::list().has_more_than(lasting_objects) => {
                Err(io::Error::other("it has made System V objects"))
            }
            Ground::Apart { layers, .. } if layers.written() > MOST_SAVED_BYTES => {
                Err(io::ErrorKind::FileTooLarge.into())
            }
            Ground::Apart { layers, .. } => layers.save(pinned).map(Files::Layers),
            Ground::Host { scratch, .. } => {
                scratch.save(pinned, MOST_SAVED_BYTES).map(Files::Copied)
            }
        }
    }

    /// Undoes [`Self::commit`] and all that came before it.
    pub fn discard(&mut self) -> io::Result<()> {
        match &mut self.ground {
            Ground::Apart {
                layers,
                lasting_objects,
                ..
            } => {
                *lasting_objects = IpcObjects::default();
                layers.discard()
            }
            Ground::Host { scratch, .. } => scratch.revert(None),
        }
    }

    /// Goes back to a state that was kept. The last run's processes must have ended.
    pub fn revert(&mut self, files: &Files) -> io::Result<()> {
        match (&mut self.ground, files) {
            (
                Ground::Apart {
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
            (Ground::Host { scratch, .. }, Files::Copied(copied)) => scratch.revert(Some(copied)),
            (Ground::Host { scratch, .. }, _) => scratch.revert(None),
        }
    }

    /// Makes new processes get the ids after `last`, so that they are the same in every run.
    pub fn number_processes_after(last: i32) {
        if Self::is_apart() {
            // Not every kernel has this file, and little depends on it.
            let _ = std::fs::write("/proc/sys/kernel/ns_last_pid", last.to_string());
        }
    }
}
