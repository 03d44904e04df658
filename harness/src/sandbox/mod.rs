//! The sandbox that keeps targets away from the user's files, processes and network.
//!
//! The supervisor is the first process of new user, process, mount, IPC and network namespaces
//! (`namespaces`). It builds the targets' view of the files (`view`), in which every change lands in
//! a layer that it can drop (`layers`), and starts them there without capabilities (`launch`). A
//! process outside (`watchdog`) makes sure that all this ends. The rest of the crate uses the
//! sandbox through its `handle` and its `paths`.
//!
//! Of the user's files, targets see only what `visibility` allows and `host_files` puts into the view.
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
//! Where namespaces are forbidden, targets stay on the host and are confined by `landlock`. They can
//! then write only in a `scratch` folder, which is restored from a `folder_copy`.
#![expect(unsafe_code, reason = "some system calls have no safe wrapper")]

mod dependencies;
mod disk_quota;
mod folder_copy;
mod foreign_paths;
mod handle;
mod hidden_files;
mod home;
pub mod home_files;
mod host_files;
pub mod inputs;
mod ipc;
mod isolation;
mod landlock;
mod launch;
mod layers;
mod mounts;
mod namespaces;
pub mod paths;
mod saved_layers;
mod scheduling;
mod scratch;
mod view;
mod visibility;
mod watchdog;

pub use self::landlock::landlock_gaps;
pub use dependencies::visibility_for;
pub use disk_quota::DiskQuota;
pub use foreign_paths::first_foreign_path;
pub use handle::{Files, Sandbox};
pub use hidden_files::{cure_for_hidden_file, explain_failed_start};
pub use home::{USER_FOLDERS, home_folders};
pub use isolation::{CANNOT_SET_UP, IsolationLevel};
pub use launch::{Environment, Launch, Streams};
pub use scheduling::claim;
pub use visibility::Rule;
