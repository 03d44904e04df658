//! The supervisor's side of the compositor. It places and focuses windows just as it does on X11.

use std::rc::Rc;

use pixelfuzz_compositor::control::{Event, Request, Window};
use pixelfuzz_instrumentation::process::Pid;

use super::connection::Connection;
use crate::case::{Button, Direction, is_picture};
use crate::display::keyboard::{Key, Keyboard};
use crate::display::server::{CompositorControl, Connector, Control, Desktop, Result};
use crate::display::windows::{HEIGHT, OpenWindow, WIDTH, WindowId, Windows, on_screen};
use crate::screen::{Area, Pixel, Role, Widget};

/// Linux's code for the left button. Those of the right and the middle one follow.
const FIRST_BUTTON: u32 = 0x110;
const TEXT_TYPES: [&str; 3] = ["text/plain;charset=utf-8", "UTF8_STRING", "text/plain"];

struct WaylandDesktop {
    connection: Connection,
    state: State,
    has_answered: bool,
    needs_paint: bool,
}

/// What we know of the compositor. It is kept beside a frozen one.
#[derive(Clone)]
struct State {
    keyboard: Keyboard,
    windows: Windows,
    /// The same windows, as they were last reported.
    reported: Vec<Window>,
    pointer: Pixel,
    holds_frames: bool,
}

/// Connects to copies of a compositor that nobody has used.
pub fn connector(keyboard: Keyboard) -> Connector {
    WaylandDesktop::connector(State {
        keyboard,
        windows: Windows::default(),
        reported: Vec::new(),
        pointer: (0, 0),
        holds_frames: false,
    })
}

fn open_window(window: &Window) -> OpenWindow {
    let place = |number: i32| i16::try_from(number).unwrap_or(i16::MAX);
    let size = |number: i32| place(number).unsigned_abs();
    let [x, y, width, height] = window.bounds;
    OpenWindow {
        id: window.id,
        area: Area::new(place(x), place(y), size(width), size(height)),
        parent: window.parent,
        is_modal: window.is_modal,
        shadow: Some((place(window.shadow.0), place(window.shadow.1))),
    }
}

impl WaylandDesktop {
    fn connector(state: State) -> Connector {
        Rc::new(move || {
            Ok(Box::new(Self {
                connection: Connection::open()?,
                state: state.clone(),
                has_answered: false,
                needs_paint: false,
            }))
        })
    }

    /// Takes in the windows that show now. Returns whether that has led to a request.
    fn update(&mut self, all: Vec<Window>) -> Result<bool> {
        let (windows, mut has_acted) = (&mut self.state.windows, false);
        let active = windows.active().map(|one| one.id);
        for old in &self.state.reported {
            if !all.iter().any(|one| one.id == old.id) {
                windows.closed(old.id);
            }
        }
        let (popups, toplevels): (Vec<_>, Vec<_>) = all.iter().partition(|one| one.is_popup);
        windows.popups = popups.into_iter().map(open_window).collect();
        for mut window in toplevels.into_iter().map(open_window) {
            let known = windows.managed.iter().position(|one| one.id == window.id);
            let (x, y) =
                known.map_or_else(|| windows.place_for(window), |_| on_screen(window.area));
            if (x, y) != (window.area.x, window.area.y) {
                (self.connection).send(&Request::Place(window.id, x.into(), y.into()))?;
                (window.area.x, window.area.y, has_acted) = (x, y, true);
            }
            if let Some(index) = known {
                windows.managed[index] = window;
                windows.moved(window.id, window.area);
            } else {
                windows.managed.push(window);
                windows.changes += 1;
            }
        }
        self.state.reported = all;
        if let Some(next) = windows.active().filter(|one| Some(one.id) != active) {
            self.activate(next.id)?;
            has_acted = true;
        }
        Ok(has_acted)
    }
}

impl Desktop for WaylandDesktop {
    fn windows(&self) -> &Windows {
        &self.state.windows
    }

    fn windows_mut(&mut self) -> &mut Windows {
        &mut self.state.windows
    }

    fn flush(&self) -> Result<()> {
        self.connection.flush()
    }

    fn handle_events(&mut self) -> Result<bool> {
        let mut has_acted = false;
        for event in self.connection.events()? {
            match event {
                Event::Windows(all) => has_acted |= self.update(all)?,
                Event::PaintNeeded => (self.needs_paint, self.state.holds_frames) = (true, false),
                Event::Pong => self.has_answered = true,
                Event::Keys(_) | Event::Pixels(_) => {}
            }
        }
        Ok(has_acted)
    }

    fn activate(&self, window: WindowId) -> Result<()> {
        self.connection.send(&Request::Activate(window))
    }

    /// No driver runs on Wayland.
    fn announce_active_window(&self) -> Result<()> {
        Ok(())
    }

    fn close(&self, window: WindowId) -> Result<()> {
        self.connection.send(&Request::Close(window))
    }

    fn resize(&self, window: WindowId, width: u16, height: u16) -> Result<()> {
        let (width, height) = (width.min(WIDTH).into(), height.min(HEIGHT).into());
        self.connection
            .send(&Request::Resize(window, width, height))
    }

    fn owner(&self, window: WindowId) -> Result<Option<Pid>> {
        let mut all = self.state.reported.iter();
        Ok(all.find(|one| one.id == window).map(|one| one.process))
    }

    fn ping(&mut self, window: WindowId) -> Result<bool> {
        self.has_answered = false;
        self.connection.send(&Request::Ping(window)).map(|()| true)
    }

    fn has_answered(&self) -> bool {
        self.has_answered
    }

    fn set_clipboard(&mut self, contents: &[u8]) -> Result<()> {
        let types: &[_] = if is_picture(contents) {
            &["image/png"]
        } else {
            &TEXT_TYPES
        };
        let types = types.iter().map(ToString::to_string).collect();
        self.connection.send(&Request::Copy(types, contents.into()))
    }

    fn pointer(&self) -> Pixel {
        self.state.pointer
    }

    fn move_pointer(&mut self, to: Pixel) -> Result<()> {
        self.state.pointer = to;
        (self.connection).send(&Request::MovePointer(to.0.into(), to.1.into()))
    }

    fn set_pressed(&mut self, control: Control, is_pressed: bool) -> Result<()> {
        self.connection.send(&match control {
            Control::Key(code) => Request::Key(code, is_pressed),
            Control::Button(Button::Left) => Request::Button(FIRST_BUTTON, is_pressed),
            Control::Button(Button::Right) => Request::Button(FIRST_BUTTON + 1, is_pressed),
            Control::Button(Button::Middle) => Request::Button(FIRST_BUTTON + 2, is_pressed),
            Control::Wheel(_) if !is_pressed => return Ok(()),
            Control::Wheel(Direction::Up) => Request::Wheel(0, -1),
            Control::Wheel(Direction::Down) => Request::Wheel(0, 1),
            Control::Wheel(Direction::Left) => Request::Wheel(-1, 0),
            Control::Wheel(Direction::Right) => Request::Wheel(1, 0),
        })
    }

    fn bind_keys(&mut self, keysyms: &[u32]) -> Result<bool> {
        let bound = self.state.keyboard.bind_missing(keysyms);
        if bound.is_empty() {
            return Ok(false);
        }
        self.connection
            .send(&Request::BindKeys(bound))
            .map(|()| true)
    }

    fn key(&self, keysym: u32) -> Option<Key> {
        self.state.keyboard.find(keysym)
    }

    fn pixels(&self, area: Area) -> Result<Option<Vec<u8>>> {
        let bounds = [
            area.x.into(),
            area.y.into(),
            area.width.into(),
            area.height.into(),
        ];
        self.connection.pixels(bounds).map(Some)
    }

    fn child_windows(&self, window: OpenWindow) -> Result<Vec<Widget>> {
        let canvas = |area| Widget::new(Role::Canvas, area);
        Ok(Vec::from_iter(window.visible_area().map(canvas)))
    }

    fn compositor(&mut self) -> Option<&mut dyn CompositorControl> {
        Some(self)
    }

    fn disconnect(self: Box<Self>) -> Connector {
        // If this fails, so does freezing the compositor.
        let _ = self.flush();
        Self::connector(self.state)
    }
}

impl CompositorControl for WaylandDesktop {
    fn hold_frames(&mut self, holds: bool) -> Result<bool> {
        let held = std::mem::replace(&mut self.state.holds_frames, holds);
        if held != holds {
            self.connection.send(&Request::HoldFrames(holds))?;
        }
        Ok(held)
    }

    fn needs_paint(&mut self) -> bool {
        std::mem::take(&mut self.needs_paint)
    }

    fn set_scale(&mut self, percent: u16) -> Result<()> {
        self.connection.send(&Request::Scale(percent))
    }

    fn connect_output(&mut self, is_connected: bool) -> Result<()> {
        self.connection.send(&Request::ConnectOutput(is_connected))
    }

    fn dismiss_popups(&mut self) -> Result<()> {
        self.connection.send(&Request::DismissPopups)
    }
}
