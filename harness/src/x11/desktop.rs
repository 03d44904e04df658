//! The supervisor as window manager.
//!
//! It does not redirect requests, as a usual one would: GTK 4 picks another size when its window is
//! mapped late. It lets each window appear, and then moves and focuses it.

use pixelfuzz_instrumentation::process::Pid;
use x11rb::connection::Connection as _;
use x11rb::cookie::Cookie;
use x11rb::errors::ReplyError;
use x11rb::properties::WmSizeHints;
use x11rb::protocol::Event;
use x11rb::protocol::res::{ClientIdMask, ClientIdSpec, ConnectionExt as _};
use x11rb::protocol::xproto::{
    Atom, AtomEnum, ChangeWindowAttributesAux, ClientMessageEvent, ConfigureWindowAux,
    ConnectionExt as _, EventMask, ImageFormat, InputFocus, PropMode, StackMode, Window,
};
use x11rb::protocol::xtest::ConnectionExt as _;
use x11rb::wrapper::ConnectionExt as _;
use x11rb::x11_utils::TryParse;

use super::connection::{self, Connection};
use super::keyboard::Keyboard;
use super::surroundings::{HEIGHT, WIDTH};
use super::windows::{Open, Windows};
use crate::screen::Area;
use crate::{Result, Screenshot};

x11rb::atom_manager! {
    /// The same in every copy of the server.
    pub Atoms: AtomsCookie {
        WM_DELETE_WINDOW,
        WM_PROTOCOLS,
        _NET_ACTIVE_WINDOW,
        _NET_SUPPORTED,
        _NET_WM_PING,
        _NET_WM_STATE,
        _NET_WM_STATE_MODAL,
        _NET_WM_WINDOW_TYPE,
        _NET_WM_WINDOW_TYPE_DND,
        _NET_WM_WINDOW_TYPE_NOTIFICATION,
        _NET_WM_WINDOW_TYPE_SPLASH,
        _NET_WM_WINDOW_TYPE_TOOLTIP,
        _PIXELFUZZ_KNOCK,
    }
}

/// Toolkits map smaller windows for their own purposes.
const SMALLEST: u16 = 12;

/// One run's connection to its X server.
pub struct Desktop {
    pub connection: Connection,
    pub root: Window,
    pub windows: Windows,
    pub pointer: (i16, i16),
    pub keyboard: Keyboard,
    /// Whether a window has answered since the last [`Self::knock`].
    pub has_answered: bool,
    atoms: Atoms,
}

/// What is kept of a [`Desktop`] beside a frozen server, whose connections cannot be.
#[derive(Clone)]
pub struct Seat {
    windows: Windows,
    pointer: (i16, i16),
    keyboard: Keyboard,
}

impl Seat {
    /// At a server that nobody has used.
    pub fn new(keyboard: Keyboard) -> Self {
        Self {
            windows: Windows::default(),
            pointer: (0, 0),
            keyboard,
        }
    }
}

/// The reply, or none if the window has gone in the meantime.
pub fn if_still_there<T: TryParse>(cookie: Cookie<Connection, T>) -> Result<Option<T>> {
    match cookie.reply() {
        Err(ReplyError::X11Error(_)) => Ok(None),
        reply => Ok(Some(reply?)),
    }
}

impl Desktop {
    /// Connects to a server that is as `seat` says.
    pub fn connect(atoms: Atoms, seat: Seat) -> Result<Self> {
        let connection = connection::connect()?;
        let root = connection.setup().roots[0].root;
        // Qt answers a ping to those who listen for the second kind.
        let events = EventMask::SUBSTRUCTURE_NOTIFY | EventMask::STRUCTURE_NOTIFY;
        let events = ChangeWindowAttributesAux::new().event_mask(events);
        connection.change_window_attributes(root, &events)?;
        // A target that grabs the server must not shut us out.
        connection.xtest_grab_control(true)?;
        Ok(Self {
            connection,
            root,
            windows: seat.windows,
            pointer: seat.pointer,
            keyboard: seat.keyboard,
            has_answered: false,
            atoms,
        })
    }

    pub fn disconnect(self) -> Seat {
        Seat {
            windows: self.windows,
            pointer: self.pointer,
            keyboard: self.keyboard,
        }
    }

    pub fn flush(&self) -> Result<()> {
        Ok(self.connection.flush()?)
    }

    /// Handles the events that have come. Returns whether that may have woken anyone.
    pub fn manage(&mut self) -> Result<bool> {
        let mut has_acted = false;
        while !self.windows.are_too_many()
            && let Some(event) = self.connection.poll_for_event()?
        {
            match event {
                Event::MapNotify(event) => {
                    self.opened(event.window, event.override_redirect)?;
                    has_acted = true;
                }
                Event::UnmapNotify(event) => {
                    if let (true, Some(next)) =
                        (self.windows.closed(event.window), self.windows.active())
                    {
                        self.activate(next.id)?;
                        has_acted = true;
                    }
                }
                Event::ConfigureNotify(event) => {
                    let area = Area {
                        x: event.x,
                        y: event.y,
                        width: event.width,
                        height: event.height,
                    };
                    self.windows.moved(event.window, area);
                }
                Event::ClientMessage(event)
                    if event.data.as_data32()[0] == self.atoms._NET_WM_PING =>
                {
                    self.has_answered = true;
                }
                _ => {}
            }
        }
        Ok(has_acted)
    }

    fn opened(&mut self, id: Window, is_unmanaged: bool) -> Result<()> {
        let Some(geometry) = if_still_there(self.connection.get_geometry(id)?)? else {
            return Ok(());
        };
        let takes_no_input = [
            self.atoms._NET_WM_WINDOW_TYPE_DND,
            self.atoms._NET_WM_WINDOW_TYPE_NOTIFICATION,
            self.atoms._NET_WM_WINDOW_TYPE_SPLASH,
            self.atoms._NET_WM_WINDOW_TYPE_TOOLTIP,
        ];
        let kinds = self.property(id, self.atoms._NET_WM_WINDOW_TYPE)?;
        if geometry.width.max(geometry.height) < SMALLEST
            || kinds.iter().any(|kind| takes_no_input.contains(kind))
        {
            return Ok(());
        }
        let area = Area {
            x: geometry.x,
            y: geometry.y,
            width: geometry.width,
            height: geometry.height,
        };
        let parent = self
            .property(id, AtomEnum::WM_TRANSIENT_FOR.into())?
            .first()
            .copied();
        let states = self.property(id, self.atoms._NET_WM_STATE)?;
        let is_modal = states.contains(&self.atoms._NET_WM_STATE_MODAL);
        let mut window = Open {
            id,
            area,
            parent,
            is_modal,
        };
        if is_unmanaged {
            self.windows.popups.push(window);
            return Ok(());
        }
        let (x, y) = self.windows.place_for(window);
        window.area = Area { x, y, ..area };
        self.windows.managed.push(window);
        self.windows.changes += 1;
        self.connection.configure_window(
            id,
            &ConfigureWindowAux::new().x(i32::from(x)).y(i32::from(y)),
        )?;
        // GTK 4 takes a window for focused only once its state has been written to.
        let state = self.atoms._NET_WM_STATE;
        self.connection
            .change_property32(PropMode::APPEND, id, state, AtomEnum::ATOM, &[])?;
        self.activate(id)
    }

    fn property(&self, window: Window, name: Atom) -> Result<Vec<u32>> {
        let reply = if_still_there(self.connection.get_property(
            false,
            window,
            name,
            AtomEnum::ANY,
            0,
            32,
        )?)?;
        Ok(reply
            .and_then(|reply| Some(reply.value32()?.collect()))
            .unwrap_or_default())
    }

    /// Raises a window and gives it the keyboard.
    pub fn activate(&self, window: Window) -> Result<()> {
        self.connection.configure_window(
            window,
            &ConfigureWindowAux::new().stack_mode(StackMode::ABOVE),
        )?;
        self.connection
            .set_input_focus(InputFocus::POINTER_ROOT, window, x11rb::CURRENT_TIME)?;
        Ok(())
    }

    /// Tells other clients, such as xdotool, which window is active.
    pub fn announce_active_window(&self) -> Result<()> {
        let (name, active) = (
            self.atoms._NET_ACTIVE_WINDOW,
            self.windows
                .active()
                .map_or(x11rb::NONE, |window| window.id),
        );
        for (property, kind, value) in [
            (self.atoms._NET_SUPPORTED, AtomEnum::ATOM, name),
            (name, AtomEnum::WINDOW, active),
        ] {
            self.connection.change_property32(
                PropMode::REPLACE,
                self.root,
                property,
                kind,
                &[value],
            )?;
        }
        Ok(())
    }

    /// Sends a message of a protocol that the window takes part in, and tells whether it does.
    fn send_protocol(&self, window: Window, protocol: Atom) -> Result<bool> {
        let takes_part = self
            .property(window, self.atoms.WM_PROTOCOLS)?
            .contains(&protocol);
        if takes_part {
            let data = [protocol, x11rb::CURRENT_TIME, window, 0, 0];
            let message = ClientMessageEvent::new(32, window, self.atoms.WM_PROTOCOLS, data);
            self.connection
                .send_event(false, window, EventMask::NO_EVENT, message)?;
        }
        Ok(takes_part)
    }

    /// Does what the close button of a title bar does.
    pub fn close(&self, window: Window) -> Result<()> {
        if !self.send_protocol(window, self.atoms.WM_DELETE_WINDOW)? {
            self.connection.kill_client(window)?;
        }
        Ok(())
    }

    /// Sends something that a living main loop reads. Returns whether the window will answer too.
    pub fn knock(&mut self, window: Window) -> Result<bool> {
        self.has_answered = false;
        let will_answer = self.send_protocol(window, self.atoms._NET_WM_PING)?;
        if !will_answer {
            let message =
                ClientMessageEvent::new(32, window, self.atoms._PIXELFUZZ_KNOCK, [0_u32; 5]);
            self.connection
                .send_event(false, window, EventMask::NO_EVENT, message)?;
        }
        Ok(will_answer)
    }

    /// Resizes within the window's own limits, which a user could not exceed either.
    pub fn resize(&self, window: Window, width: u16, height: u16) -> Result<()> {
        let hints = WmSizeHints::get_normal_hints(&self.connection, window)?.reply();
        let hints = hints.ok().flatten().unwrap_or_default();
        let least = hints.min_size.unwrap_or((1, 1));
        let most = hints.max_size.unwrap_or((i32::MAX, i32::MAX));
        let fit = |wish: u16, least: i32, most: i32| {
            i32::from(wish).min(most).max(least).max(1).unsigned_abs()
        };
        let size = ConfigureWindowAux::new()
            .width(fit(width.min(WIDTH), least.0, most.0))
            .height(fit(height.min(HEIGHT), least.1, most.1));
        self.connection.configure_window(window, &size)?;
        Ok(())
    }

    /// The process that connected to the server and made this window.
    pub fn owner(&self, window: Window) -> Result<Option<Pid>> {
        let wanted = [ClientIdSpec {
            client: window,
            mask: ClientIdMask::LOCAL_CLIENT_PID,
        }];
        let reply = if_still_there(self.connection.res_query_client_ids(&wanted)?)?;
        Ok(reply.and_then(|reply| Some(reply.ids.first()?.value.first()?.cast_signed())))
    }

    pub fn screenshot(&self) -> Result<Screenshot> {
        let image = self.connection.get_image(
            ImageFormat::Z_PIXMAP,
            self.root,
            0,
            0,
            WIDTH,
            HEIGHT,
            u32::MAX,
        )?;
        Ok(Screenshot {
            width: WIDTH,
            height: HEIGHT,
            bytes: image.reply()?.data,
            pointer: self.pointer,
        })
    }
}
