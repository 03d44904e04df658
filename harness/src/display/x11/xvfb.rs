//! Starting Xvfb, and preparing it to be frozen.

use std::ffi::OsString;
use std::path::PathBuf;

use x11rb::connection::Connection as _;
use x11rb::protocol::xproto::{
    ConnectionExt as _, KEY_PRESS_EVENT, KEY_RELEASE_EVENT, MOTION_NOTIFY_EVENT,
};
use x11rb::protocol::xtest::ConnectionExt as _;

use super::address::ADDRESS;
use super::atoms::Atoms;
use super::connection::{self, Connection};
use super::desktop::connector;
use super::error_report::x_error;
use crate::case::Modifier;
use crate::display::keyboard::Keyboard;
use crate::display::server::{Connector, DisplayServer, LOG_DESCRIPTOR, Result};
use crate::display::windows::{DPI, HEIGHT, WIDTH};
use crate::{Error, Outcome, Service, Settings};

pub struct Xvfb;

impl DisplayServer for Xvfb {
    fn find(&self) -> crate::Result<PathBuf> {
        which::which("Xvfb").map_err(|_| {
            Error::new("Xvfb, the X server that targets run on, is not installed or not in PATH")
                .cure("Run: sudo apt install xvfb")
        })
    }

    fn command(&self, program: OsString, settings: &Settings) -> Result<Vec<OsString>> {
        let options: [&str; 5] = [
            &format!("-screen 0 {WIDTH}x{HEIGHT}x24 -dpi {DPI} -nocursor"),
            // No new start when the last client leaves. Only root may ask for no lock file in /tmp,
            // but there is none for a server that reports its number.
            &format!("-noreset -displayfd {LOG_DESCRIPTOR}"),
            // No timers of its own: scheduler, screen saver, key repeat.
            "-dumbSched -s 0 -r",
            // A copy of the server cannot share memory with a copy of its client.
            "-extension MIT-SHM",
            if settings.provides(Service::OpenGl) {
                "+extension GLX"
            } else {
                "-extension GLX"
            },
        ];
        let words = options
            .iter()
            .flat_map(|text| text.split(' '))
            .map(OsString::from);
        let start = [program].into_iter().chain(ADDRESS.server_arguments()?);
        Ok(start.chain(words).collect())
    }

    fn initialize(&self) -> Result<Option<Connector>> {
        let Ok(connection) = connection::connect() else {
            return Ok(None);
        };
        let atoms = Atoms::new(&connection)?.reply()?;
        let keyboard = read_keyboard(&connection)?;
        touch_devices(&connection, &keyboard)?;
        Ok(Some(connector(atoms, keyboard)))
    }

    fn explain_failed_start(&self, cause: &str) -> Error {
        Error::new(format!("Xvfb does not start: {cause}"))
            .cure("Run: sudo apt install --reinstall xvfb xkb-data x11-xkb-utils")
    }

    fn backend_variables(&self, _: &Settings) -> Vec<(&'static str, &'static str)> {
        vec![
            ("XDG_SESSION_TYPE", "x11"),
            ("GDK_BACKEND", "x11"),
            ("QT_QPA_PLATFORM", "xcb"),
            ("SDL_VIDEODRIVER", "x11"),
        ]
    }

    fn address_variables(&self) -> Vec<(&'static str, OsString)> {
        let authority = ADDRESS.authority().map(|path| ("XAUTHORITY", path.into()));
        let display = ("DISPLAY", format!(":{}", ADDRESS.number).into());
        [display].into_iter().chain(authority).collect()
    }

    /// A client may handle an error, so only one that it exits over counts.
    fn protocol_error(&self, outcome: Outcome, output: &str) -> Option<Outcome> {
        let has_exited = matches!(outcome, Outcome::Exit(1..));
        (has_exited && x_error(output).is_some()).then_some(Outcome::XError)
    }
}

fn read_keyboard(connection: &Connection) -> Result<Keyboard> {
    let setup = connection.setup();
    let (first, last) = (setup.min_keycode, setup.max_keycode);
    let mapping = (connection.get_keyboard_mapping(first, last - first + 1)?).reply()?;
    let rows = (mapping.keysyms).chunks(mapping.keysyms_per_keycode.max(1).into());
    let rows: Vec<_> = (first..=last).zip(rows.map(Vec::from)).collect();
    Ok(Keyboard::new(&rows))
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
