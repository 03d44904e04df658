//! The private X server. It is started once and frozen empty, and every run gets a copy.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use pixelfuzz_instrumentation::Snapshot;

use pixelfuzz_instrumentation::process::{self, Life};
use x11rb::protocol::xproto::{
    ConnectionExt as _, KEY_PRESS_EVENT, KEY_RELEASE_EVENT, MOTION_NOTIFY_EVENT,
};
use x11rb::protocol::xtest::ConnectionExt as _;

use super::connection::{self, Connection};
use super::desktop::Atoms;
use super::display::DISPLAY;
use super::engine::Engine;
use super::keyboard::Keyboard;
use super::surroundings::{self, DPI, HEIGHT, WIDTH};
use super::world::{Patience, Unrest};
use crate::case::Modifier;
use crate::sandbox::{Launch, Streams};
use crate::{Error, Result, Service};

/// A descriptor of the server.
const REPORTS_TO: i32 = 100;
const START_LIMIT: Duration = Duration::from_secs(20);

/// The path of Xvfb.
pub fn find_server() -> Result<PathBuf> {
    which::which("Xvfb").map_err(|_| {
        Error::new("Xvfb, the X server that targets run on, is not installed or not in PATH")
            .cure("Run: sudo apt install xvfb")
    })
}

pub struct Server {
    pub snapshot: Snapshot,
    pub atoms: Atoms,
    pub keyboard: Keyboard,
}

impl Engine {
    /// Starts the X server, and the bus if there is a path for that.
    pub fn launch_server(&mut self, path: OsString, bus: Option<OsString>) -> Result<Server> {
        self.try_launch_server(path, bus).map_err(|unrest| {
            let cause = match unrest {
                Unrest::Busy | Unrest::Runaway(_) => {
                    format!("it is not ready after {} s", START_LIMIT.as_secs())
                }
                Unrest::Failed(error) => error.cause,
            };
            Error::new(format!("Xvfb does not start: {cause}"))
                .with_output(&self.world.output.take())
                .cure("Run: sudo apt install --reinstall xvfb xkb-data x11-xkb-utils")
        })
    }

    fn try_launch_server(
        &mut self,
        path: OsString,
        bus: Option<OsString>,
    ) -> std::result::Result<Server, Unrest> {
        let options: [&str; 5] = [
            &format!("-screen 0 {WIDTH}x{HEIGHT}x24 -dpi {DPI} -nocursor"),
            // No new start when the last client leaves. Only root may ask for no lock file in /tmp,
            // but there is none for a server that reports its number.
            &format!("-noreset -displayfd {REPORTS_TO}"),
            // No timers of its own: scheduler, screen saver, key repeat.
            "-dumbSched -s 0 -r",
            // A copy of the server cannot share memory with a copy of its client.
            "-extension MIT-SHM",
            if self.settings.provides(Service::OpenGl) {
                "+extension GLX"
            } else {
                "-extension GLX"
            },
        ];
        let words = options
            .iter()
            .flat_map(|text| text.split(' '))
            .map(OsString::from);
        let (name, id) = self.world.runtime.variable();
        let mut environment =
            BTreeMap::from([(name.into(), id.into()), ("LD_BIND_NOW".into(), "1".into())]);
        environment.insert("LD_PRELOAD".into(), surroundings::runtime_path().into());
        environment.extend(std::env::var_os("PATH").map(|path| ("PATH".into(), path)));
        let server = self.sandbox.launch(&Launch {
            command: &std::iter::once(path)
                .chain(DISPLAY.open()?)
                .chain(words)
                .collect::<Vec<_>>(),
            directory: "/".as_ref(),
            environment: &environment,
            streams: Streams::to(self.world.output.writer()),
            descriptors: &[(self.world.output.writer(), REPORTS_TO)],
            memory: None,
            is_trusted: true,
        })?;

        self.world.patience = Patience::Until(Instant::now() + START_LIMIT);
        let connection = loop {
            self.world.rest(None)?;
            if process::life(server) != Life::Running {
                return Err(Error::new("it has exited").into());
            }
            match connection::connect() {
                Ok(connection) => break connection,
                Err(_) => self.world.pass(Duration::from_millis(10), None)?,
            }
        };
        let atoms = Atoms::new(&connection)?.reply()?;
        let keyboard = Keyboard::read(&connection)?;
        touch_devices(&connection, &keyboard)?;
        drop(connection);
        let mut members = vec![server];
        members.extend(bus.map(|path| self.launch_bus(path)).transpose()?);
        self.world.rest(None)?;
        let snapshot = Snapshot::take(&self.world.runtime, &self.maps, &members)?;
        Ok(Server {
            snapshot,
            atoms,
            keyboard,
        })
    }
}

/// The first event from XTEST makes every client read the keyboard and mouse anew. This has it
/// happen before there are any, and parks the pointer where no window will be.
fn touch_devices(connection: &Connection, keyboard: &Keyboard) -> Result<()> {
    let shift = keyboard
        .find(Modifier::Shift.keysym())
        .map_or(0, |key| key.code);
    for (event, detail) in [
        (MOTION_NOTIFY_EVENT, 0),
        (KEY_PRESS_EVENT, shift),
        (KEY_RELEASE_EVENT, shift),
    ] {
        connection.xtest_fake_input(event, detail, x11rb::CURRENT_TIME, x11rb::NONE, 0, 0, 0)?;
    }
    connection.get_input_focus()?.reply()?;
    Ok(())
}
