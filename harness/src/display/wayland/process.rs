//! Starting the compositor, which is pixelfuzz's own file under another first argument.

use std::ffi::OsString;
use std::path::PathBuf;

use pixelfuzz_compositor::PROTOCOL_ERROR;

use super::connection::{CONTROL_SOCKET, Connection};
use super::desktop::connector;
use crate::display::keyboard::Keyboard;
use crate::display::server::{Connector, DisplayServer, Result};
use crate::display::windows::{HEIGHT, WIDTH};
use crate::sandbox::paths::sockets_for_targets;
use crate::{Error, Outcome, Service, Settings};

/// The first argument of the compositor. Those of its two sockets follow.
const ARGUMENT: &str = "--be-the-compositor";
const CLIENTS_SOCKET: &str = "wayland-0";

pub struct Compositor;

/// Turns this process into the compositor, never to return, if a supervisor has started it for that.
pub fn serve_if_asked() {
    let words: Vec<_> = std::env::args_os().skip(1).take(4).collect();
    if let [first, clients, control] = &words[..]
        && first == ARGUMENT
    {
        let _ = rustix::thread::set_name(c"compositor");
        let size = (WIDTH.into(), HEIGHT.into());
        let Err(error) = pixelfuzz_compositor::run(clients.as_ref(), control.as_ref(), size);
        eprintln!("{error}");
        std::process::exit(1);
    }
}

/// The interface and the message of the first error over which the compositor has dropped a client.
pub fn protocol_error(output: &str) -> Option<&str> {
    (output.lines()).find_map(|line| line.strip_prefix(PROTOCOL_ERROR))
}

impl DisplayServer for Compositor {
    /// This path still works when the installed file has been replaced, and inside the sandbox.
    fn find(&self) -> crate::Result<PathBuf> {
        Ok("/proc/self/exe".into())
    }

    fn command(&self, program: OsString, _: &Settings) -> Result<Vec<OsString>> {
        let sockets = [CLIENTS_SOCKET, CONTROL_SOCKET].map(|name| sockets_for_targets().join(name));
        let words = [program, ARGUMENT.into()].into_iter();
        Ok(words.chain(sockets.map(OsString::from)).collect())
    }

    fn initialize(&self) -> Result<Option<Connector>> {
        let Ok(connection) = Connection::open() else {
            return Ok(None);
        };
        Ok(Some(connector(Keyboard::new(&connection.keys()?))))
    }

    fn explain_failed_start(&self, cause: &str) -> Error {
        Error::new(format!("the Wayland compositor does not start: {cause}"))
            .cure("Run: sudo apt install libxkbcommon0 xkb-data")
    }

    fn backend_variables(&self, settings: &Settings) -> Vec<(&'static str, &'static str)> {
        let mut all = vec![
            ("XDG_SESSION_TYPE", "wayland"),
            ("GDK_BACKEND", "wayland"),
            ("QT_QPA_PLATFORM", "wayland"),
            ("SDL_VIDEODRIVER", "wayland"),
            ("QT_WAYLAND_DISABLE_WINDOWDECORATION", "1"),
            // Qt takes a window for hidden once it has waited 100 ms for a frame.
            ("QT_WAYLAND_FRAME_CALLBACK_TIMEOUT", "3600000"),
        ];
        // Clients load EGL by themselves, and many do so without need. They then find no driver.
        if !settings.provides(Service::OpenGl) {
            all.push(("__EGL_VENDOR_LIBRARY_FILENAMES", "/dev/null"));
        }
        all
    }

    fn address_variables(&self) -> Vec<(&'static str, OsString)> {
        let socket = sockets_for_targets().join(CLIENTS_SOCKET);
        vec![("WAYLAND_DISPLAY", socket.into())]
    }

    /// A client cannot survive an error, and how it ends depends only on its toolkit.
    fn protocol_error(&self, _: Outcome, output: &str) -> Option<Outcome> {
        protocol_error(output).map(|_| Outcome::ProtocolError)
    }
}
