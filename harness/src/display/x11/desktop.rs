//! The supervisor as window manager.
//!
//! It does not redirect requests, as a usual one would: GTK 4 picks another size when its window is
//! mapped late. It lets each window appear, and then moves and focuses it.

use std::rc::Rc;

use pixelfuzz_instrumentation::process::Pid;
use x11rb::connection::Connection as _;
use x11rb::properties::WmSizeHints;
use x11rb::protocol::Event;
use x11rb::protocol::res::{ClientIdMask, ClientIdSpec, ConnectionExt as _};
use x11rb::protocol::xproto::{
    self, Atom, AtomEnum, ChangeWindowAttributesAux, ClientMessageEvent, ConfigureWindowAux,
    ConnectionExt as _, EventMask, ImageFormat, InputFocus, PropMode, StackMode, Window,
};
use x11rb::protocol::xtest::ConnectionExt as _;
use x11rb::wrapper::ConnectionExt as _;

use super::atoms::Atoms;
use super::child_windows;
use super::clipboard::Clipboard;
use super::connection::{self, Connection, if_still_there};
use crate::case::{Button, Direction};
use crate::display::keyboard::{Key, Keyboard};
use crate::display::server::{Connector, Control, Desktop, Result};
use crate::display::windows::{HEIGHT, OpenWindow, WIDTH, Windows, on_screen};
use crate::screen::{Area, Pixel, Widget};

/// Toolkits map smaller windows for their own purposes.
const SMALLEST: u16 = 12;

/// One run's connection to its X server.
struct X11Desktop {
    connection: Connection,
    root: Window,
    state: State,
    has_answered: bool,
}

/// What we know of the server. It is kept beside a frozen server, whose connections cannot be.
#[derive(Clone)]
struct State {
    atoms: Atoms,
    keyboard: Keyboard,
    windows: Windows,
    pointer: Pixel,
    clipboard: Clipboard,
}

/// Connects to copies of a server that nobody has used.
pub fn connector(atoms: Atoms, keyboard: Keyboard) -> Connector {
    let (windows, pointer) = (Windows::default(), (0, 0));
    X11Desktop::connector(State {
        atoms,
        keyboard,
        windows,
        pointer,
        clipboard: Clipboard::default(),
    })
}

impl X11Desktop {
    fn connector(state: State) -> Connector {
        Rc::new(move || {
            let connection = connection::connect()?;
            let root = connection.setup().roots[0].root;
            // Qt answers a ping to those who listen for the second kind.
            let events = EventMask::SUBSTRUCTURE_NOTIFY | EventMask::STRUCTURE_NOTIFY;
            let events = ChangeWindowAttributesAux::new().event_mask(events);
            connection.change_window_attributes(root, &events)?;
            // A target that grabs the server must not shut us out.
            connection.xtest_grab_control(true)?;
            state.clipboard.offer(&connection, &state.atoms)?;
            connection.flush()?;
            Ok(Box::new(Self {
                connection,
                root,
                state: state.clone(),
                has_answered: false,
            }))
        })
    }

    fn opened(&mut self, id: Window, is_unmanaged: bool) -> Result<()> {
        let Some(geometry) = if_still_there(self.connection.get_geometry(id)?)? else {
            return Ok(());
        };
        let takes_no_input = [
            self.state.atoms._NET_WM_WINDOW_TYPE_DND,
            self.state.atoms._NET_WM_WINDOW_TYPE_NOTIFICATION,
            self.state.atoms._NET_WM_WINDOW_TYPE_SPLASH,
            self.state.atoms._NET_WM_WINDOW_TYPE_TOOLTIP,
        ];
        let kinds = self.property(id, self.state.atoms._NET_WM_WINDOW_TYPE)?;
        if geometry.width.max(geometry.height) < SMALLEST
            || kinds.iter().any(|kind| takes_no_input.contains(kind))
        {
            return Ok(());
        }
        let area = Area::new(geometry.x, geometry.y, geometry.width, geometry.height);
        let parent = self
            .property(id, AtomEnum::WM_TRANSIENT_FOR.into())?
            .first()
            .copied();
        let states = self.property(id, self.state.atoms._NET_WM_STATE)?;
        let is_modal = states.contains(&self.state.atoms._NET_WM_STATE_MODAL);
        let mut window = OpenWindow {
            id,
            area,
            parent,
            is_modal,
            shadow: None,
        };
        if is_unmanaged {
            self.state.windows.popups.push(window);
            return Ok(());
        }
        let (x, y) = self.state.windows.place_for(window);
        window.area = Area { x, y, ..area };
        self.state.windows.managed.push(window);
        self.state.windows.changes += 1;
        self.move_window(id, (x, y))?;
        // GTK 4 takes a window for focused only once its state has been written to.
        let state = self.state.atoms._NET_WM_STATE;
        self.connection
            .change_property32(PropMode::APPEND, id, state, AtomEnum::ATOM, &[])?;
        self.activate(id)
    }

    fn move_window(&self, window: Window, (x, y): Pixel) -> Result<()> {
        let place = ConfigureWindowAux::new().x(i32::from(x)).y(i32::from(y));
        self.connection.configure_window(window, &place)?;
        Ok(())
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

    /// Sends a message of a protocol that the window takes part in, and tells whether it does.
    fn send_protocol(&self, window: Window, protocol: Atom) -> Result<bool> {
        let takes_part = self
            .property(window, self.state.atoms.WM_PROTOCOLS)?
            .contains(&protocol);
        if takes_part {
            let data = [protocol, x11rb::CURRENT_TIME, window, 0, 0];
            let message = ClientMessageEvent::new(32, window, self.state.atoms.WM_PROTOCOLS, data);
            self.connection
                .send_event(false, window, EventMask::NO_EVENT, message)?;
        }
        Ok(takes_part)
    }

    fn fake_input(&self, event: u8, detail: u8) -> Result<()> {
        let ((x, y), now) = (self.state.pointer, x11rb::CURRENT_TIME);
        self.connection
            .xtest_fake_input(event, detail, now, self.root, x, y, 0)?;
        Ok(())
    }
}

impl Desktop for X11Desktop {
    fn windows(&self) -> &Windows {
        &self.state.windows
    }

    fn windows_mut(&mut self) -> &mut Windows {
        &mut self.state.windows
    }

    fn flush(&self) -> Result<()> {
        Ok(self.connection.flush()?)
    }

    fn handle_events(&mut self) -> Result<bool> {
        let mut has_acted = false;
        while !self.state.windows.are_too_many()
            && let Some(event) = self.connection.poll_for_event()?
        {
            match event {
                Event::MapNotify(event) => {
                    self.opened(event.window, event.override_redirect)?;
                    has_acted = true;
                }
                Event::UnmapNotify(event) => {
                    if let (true, Some(next)) = (
                        self.state.windows.closed(event.window),
                        self.state.windows.active(),
                    ) {
                        self.activate(next.id)?;
                        has_acted = true;
                    }
                }
                Event::ConfigureNotify(event) => {
                    let area = Area::new(event.x, event.y, event.width, event.height);
                    self.state.windows.moved(event.window, area);
                    let (x, y) = on_screen(area);
                    let is_managed = |one: &OpenWindow| one.id == event.window;
                    if (x, y) != (area.x, area.y)
                        && self.state.windows.managed.iter().any(is_managed)
                    {
                        self.move_window(event.window, (x, y))?;
                        has_acted = true;
                    }
                }
                Event::SelectionRequest(request) => {
                    self.state
                        .clipboard
                        .answer(&self.connection, &self.state.atoms, &request)?;
                    has_acted = true;
                }
                Event::SelectionClear(_) => {
                    self.state.clipboard = Clipboard::default();
                }
                Event::ClientMessage(event)
                    if event.data.as_data32()[0] == self.state.atoms._NET_WM_PING =>
                {
                    self.has_answered = true;
                }
                _ => {}
            }
        }
        Ok(has_acted)
    }

    fn activate(&self, window: Window) -> Result<()> {
        self.connection.configure_window(
            window,
            &ConfigureWindowAux::new().stack_mode(StackMode::ABOVE),
        )?;
        self.connection
            .set_input_focus(InputFocus::POINTER_ROOT, window, x11rb::CURRENT_TIME)?;
        // Java's windows decline the focus in their hints, and take it themselves when they are asked to.
        if let [flags, 0, ..] = self.property(window, AtomEnum::WM_HINTS.into())?[..]
            && flags & 1 == 1
        {
            self.send_protocol(window, self.state.atoms.WM_TAKE_FOCUS)?;
        }
        Ok(())
    }

    fn announce_active_window(&self) -> Result<()> {
        let (name, active) = (
            self.state.atoms._NET_ACTIVE_WINDOW,
            self.state
                .windows
                .active()
                .map_or(x11rb::NONE, |window| window.id),
        );
        for (property, kind, value) in [
            (self.state.atoms._NET_SUPPORTED, AtomEnum::ATOM, name),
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
        self.flush()
    }

    fn close(&self, window: Window) -> Result<()> {
        if !self.send_protocol(window, self.state.atoms.WM_DELETE_WINDOW)? {
            self.connection.kill_client(window)?;
        }
        Ok(())
    }

    fn resize(&self, window: Window, width: u16, height: u16) -> Result<()> {
        let hints = WmSizeHints::get_normal_hints(&self.connection, window)?.reply();
        let hints = hints.ok().flatten().unwrap_or_default();
        let least = hints.min_size.unwrap_or((1, 1));
        let most = hints.max_size.unwrap_or((i32::MAX, i32::MAX));
        let fit = |wanted: u16, least: i32, most: i32| {
            i32::from(wanted).min(most).max(least).max(1).unsigned_abs()
        };
        let size = ConfigureWindowAux::new()
            .width(fit(width.min(WIDTH), least.0, most.0))
            .height(fit(height.min(HEIGHT), least.1, most.1));
        self.connection.configure_window(window, &size)?;
        Ok(())
    }

    fn owner(&self, window: Window) -> Result<Option<Pid>> {
        let wanted = [ClientIdSpec {
            client: window,
            mask: ClientIdMask::LOCAL_CLIENT_PID,
        }];
        let reply = if_still_there(self.connection.res_query_client_ids(&wanted)?)?;
        Ok(reply.and_then(|reply| Some(reply.ids.first()?.value.first()?.cast_signed())))
    }

    fn ping(&mut self, window: Window) -> Result<bool> {
        self.has_answered = false;
        let will_answer = self.send_protocol(window, self.state.atoms._NET_WM_PING)?;
        if !will_answer {
            let message =
                ClientMessageEvent::new(32, window, self.state.atoms._PIXELFUZZ_KNOCK, [0_u32; 5]);
            self.connection
                .send_event(false, window, EventMask::NO_EVENT, message)?;
        }
        Ok(will_answer)
    }

    fn has_answered(&self) -> bool {
        self.has_answered
    }

    fn set_clipboard(&mut self, contents: &[u8]) -> Result<()> {
        self.state.clipboard = Clipboard::of(contents);
        self.state
            .clipboard
            .offer(&self.connection, &self.state.atoms)
    }

    fn pointer(&self) -> Pixel {
        self.state.pointer
    }

    fn move_pointer(&mut self, to: Pixel) -> Result<()> {
        self.state.pointer = to;
        self.fake_input(xproto::MOTION_NOTIFY_EVENT, 0)
    }

    fn set_pressed(&mut self, control: Control, is_pressed: bool) -> Result<()> {
        let button = match control {
            Control::Key(code) if is_pressed => {
                return self.fake_input(xproto::KEY_PRESS_EVENT, code);
            }
            Control::Key(code) => return self.fake_input(xproto::KEY_RELEASE_EVENT, code),
            Control::Button(Button::Left) => 1,
            Control::Button(Button::Middle) => 2,
            Control::Button(Button::Right) => 3,
            Control::Wheel(Direction::Up) => 4,
            Control::Wheel(Direction::Down) => 5,
            Control::Wheel(Direction::Left) => 6,
            Control::Wheel(Direction::Right) => 7,
        };
        let events = [xproto::BUTTON_RELEASE_EVENT, xproto::BUTTON_PRESS_EVENT];
        self.fake_input(events[usize::from(is_pressed)], button)
    }

    fn bind_keys(&mut self, keysyms: &[u32]) -> Result<bool> {
        let bound = self.state.keyboard.bind_missing(keysyms);
        for &(code, symbol) in &bound {
            // Given once, a capital letter would be paired with its small one.
            (self.connection).change_keyboard_mapping(1, code, 2, &[symbol, symbol])?;
        }
        Ok(!bound.is_empty())
    }

    fn key(&self, keysym: u32) -> Option<Key> {
        self.state.keyboard.find(keysym)
    }

    fn pixels(&self, area: Area) -> Result<Option<Vec<u8>>> {
        let (format, Area { x, y, .. }) = (ImageFormat::Z_PIXMAP, area);
        let image = self.connection.get_image(
            format,
            self.root,
            x,
            y,
            area.width,
            area.height,
            u32::MAX,
        )?;
        Ok(if_still_there(image)?.map(|image| image.data))
    }

    fn child_windows(&self, window: OpenWindow) -> Result<Vec<Widget>> {
        child_windows::leaves(&self.connection, window)
    }

    fn disconnect(self: Box<Self>) -> Connector {
        Self::connector(self.state)
    }
}
