//! The private session bus. It is frozen with the X server, and every run gets a copy.

use std::ffi::OsString;
use std::path::PathBuf;

use pixelfuzz_instrumentation::process::{self, Life, Pid};

use super::engine::Engine;
use super::world::Unrest;
use crate::sandbox::{HOME, Launch, Sandbox, Streams};
use crate::{Error, Result};

/// The path of the daemon.
pub fn find_bus() -> Result<PathBuf> {
    which::which("dbus-daemon").map_err(|_| {
        Error::new(
            "dbus-daemon, which gives the target a session bus, is not installed or not in PATH",
        )
        .cure("Run: sudo apt install dbus-daemon")
    })
}

/// Files for the home that keep the desktop's own services from starting. They would show windows
/// in the target's place, or keep it waiting.
pub fn blockers() -> impl Iterator<Item = (String, String)> {
    let names = [
        "org.a11y.Bus",
        "org.freedesktop.FileManager1",
        "org.freedesktop.Notifications",
        "org.freedesktop.Tracker3.Miner.Files",
        "org.freedesktop.portal.Desktop",
        "org.freedesktop.portal.Documents",
        "org.freedesktop.secrets",
        "org.gtk.vfs.Daemon",
    ];
    names.into_iter().map(|name| {
        (
            format!(".local/share/dbus-1/services/{name}.service"),
            format!("[D-BUS Service]\nName={name}\nExec=/bin/false\n"),
        )
    })
}

impl Engine {
    /// The services that it starts get the target's environment, since one may be the application.
    pub fn launch_bus(&mut self, path: OsString) -> std::result::Result<Pid, Unrest> {
        // A socket with a path could not be reached through the layers. The network may be shared.
        let nonce = std::time::UNIX_EPOCH
            .elapsed()
            .unwrap_or_default()
            .as_nanos();
        let address = format!("unix:abstract=pixelfuzz-bus-{nonce:x}");
        self.target.set("DBUS_SESSION_BUS_ADDRESS", &address);
        // The daemon goes by the account's home, and not by `HOME`.
        self.target.set(
            "XDG_DATA_HOME",
            Sandbox::own_path(HOME).join(".local/share"),
        );
        let bus = self.sandbox.launch(&Launch {
            command: &[
                path,
                "--session".into(),
                "--nofork".into(),
                "--nosyslog".into(),
                format!("--address={address}").into(),
            ],
            directory: Sandbox::own_path(HOME).as_os_str(),
            environment: &self.target.environment,
            streams: Streams::to(self.world.output.writer()),
            descriptors: &[],
            memory: None,
            is_trusted: false,
        })?;
        self.world.rest(None)?;
        match process::life(bus) {
            Life::Running => Ok(bus),
            _ => Err(Error::new("dbus-daemon has exited").into()),
        }
    }
}
