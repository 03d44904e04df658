//! What the private session bus needs: its daemon, and files that limit its services.

use std::path::PathBuf;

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
