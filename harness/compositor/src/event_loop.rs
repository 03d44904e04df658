//! The compositor's main loop, and what it does for each of the supervisor's requests.

use std::convert::Infallible;
use std::error::Error;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::Arc;

use wayland_server::Display;

use crate::control::{self, Event, Request};
use crate::state::{ClientState, Compositor};

/// An application that sleeps in a handler still gets typed at, and must not lose its connection over that.
const MOST_UNREAD_BYTES: usize = 16 << 20;

/// Serves clients on one socket and the supervisor on another, for a screen of this size.
pub fn run(clients: &Path, control: &Path, size: (i32, i32)) -> Result<Infallible, Box<dyn Error>> {
    crate::xkb::load()?;
    let mut display = Display::new()?;
    let mut handle = display.handle();
    handle.set_default_max_buffer_size(MOST_UNREAD_BYTES);
    let mut compositor = Compositor::new(&handle, size)?;
    let (clients, control) = (UnixListener::bind(clients)?, UnixListener::bind(control)?);
    let (mut supervisor, mut received) = (None::<UnixStream>, Vec::new());
    loop {
        let descriptors = [
            display.backend().poll_fd().as_raw_fd(),
            clients.as_raw_fd(),
            control.as_raw_fd(),
            supervisor.as_ref().map_or(-1, AsRawFd::as_raw_fd),
        ];
        let [has_messages, has_client, has_supervisor, has_requests] =
            wait(descriptors, compositor.frames.time_left());
        if has_client {
            handle.insert_client(clients.accept()?.0, Arc::new(ClientState::default()))?;
        }
        if has_messages {
            display.dispatch_clients(&mut compositor)?;
            compositor.update_focus();
        }
        if let Some(socket) = supervisor.as_mut().filter(|_| has_requests) {
            let mut chunk = [0; 1 << 12];
            match socket.read(&mut chunk) {
                Ok(length @ 1..) => received.extend(&chunk[..length]),
                _ => supervisor = None,
            }
            for request in control::decode(&mut received)? {
                perform(&mut compositor, request)?;
            }
        } else if has_supervisor {
            supervisor = Some(control.accept()?.0);
        }
        compositor.frames.send_if_due();
        display.flush_clients()?;
        if let Some(socket) = &mut supervisor {
            report(&mut compositor, socket)?;
        }
    }
}

/// Waits until a descriptor can be read, or for so many milliseconds. Returns which can be.
#[expect(
    unsafe_code,
    reason = "the virtual clock governs only the C library's poll"
)]
fn wait<const N: usize>(descriptors: [RawFd; N], timeout: Option<i32>) -> [bool; N] {
    let mut polled = descriptors.map(|fd| libc::pollfd {
        fd,
        events: libc::POLLIN,
        revents: 0,
    });
    // SAFETY: the array has that many entries. If a signal ends the call, none is marked.
    unsafe { libc::poll(polled.as_mut_ptr(), N as _, timeout.unwrap_or(-1)) };
    polled.map(|one| one.revents != 0)
}

fn perform(compositor: &mut Compositor, request: Request) -> Result<(), Box<dyn Error>> {
    match request {
        Request::Place(id, x, y) => compositor.shell.place(id, (x, y).into()),
        Request::Activate(id) => compositor.shell.activate(id),
        Request::Close(id) => compositor.shell.close(id),
        Request::Resize(id, width, height) => {
            compositor.shell.resize(id, (width, height).into());
            compositor.need_paint();
        }
        Request::Ping(id) => compositor.shell.ping(id),
        Request::DismissPopups => compositor.shell.dismiss_popups(),
        Request::Copy(types, bytes) => compositor.copy(types, bytes),
        Request::MovePointer(x, y) => compositor.move_pointer((x, y).into()),
        Request::Button(code, is_pressed) => compositor.set_button(code, is_pressed),
        Request::Wheel(right, down) => compositor.turn_wheel(right, down),
        Request::Key(code, is_pressed) => compositor.set_key(code, is_pressed),
        Request::BindKeys(keys) => compositor.bind_keys(keys)?,
        Request::Scale(percent) => {
            compositor.screen.set_scale(percent);
            compositor.need_paint();
        }
        Request::ConnectOutput(true) => {
            compositor.screen.connect::<Compositor>(&compositor.display);
        }
        Request::ConnectOutput(false) => compositor
            .screen
            .disconnect::<Compositor>(&compositor.display),
        Request::HoldFrames(holds) => compositor.frames.hold(holds),
        Request::ReadKeys => compositor.events.push(Event::Keys(crate::keymap::keys()?)),
        Request::ReadPixels(bounds) => {
            let pixels = crate::screenshot::take(&compositor.shell.layers(), bounds);
            compositor.events.push(Event::Pixels(pixels));
        }
    }
    compositor.update_focus();
    Ok(())
}

/// Tells the supervisor what has happened since the last time.
fn report(compositor: &mut Compositor, socket: &mut UnixStream) -> io::Result<()> {
    let windows = compositor.shell.changed_windows(&compositor.display);
    let mut bytes = Vec::new();
    for event in (windows.map(Event::Windows).into_iter()).chain(compositor.events.drain(..)) {
        control::encode(&event, &mut bytes)?;
    }
    // The next round finds out if it has gone.
    let _ = socket.write_all(&bytes);
    Ok(())
}
