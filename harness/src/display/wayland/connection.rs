//! The supervisor's connection to the compositor.

use std::cell::RefCell;
use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use pixelfuzz_compositor::control::{self, Bounds, Event, Keys, Request};
use rustix::io::Errno;
use rustix::net::RecvFlags;

use crate::Error;
use crate::display::server::{DisplayError, NO_ANSWER, Result};
use crate::sandbox::paths::sockets_for_supervisor;

pub const CONTROL_SOCKET: &str = "control";

/// After this long we give up on a compositor that a target has brought to a standstill.
const TIMEOUT: Duration = Duration::from_secs(10);
const CHUNK: usize = 1 << 16;

pub struct Connection {
    socket: UnixStream,
    unsent: RefCell<Vec<u8>>,
    received: RefCell<Vec<u8>>,
    /// Those that have come before an answer.
    events: RefCell<Vec<Event>>,
}

#[expect(clippy::needless_pass_by_value, reason = "it is given to `map_err`")]
fn failure(error: io::Error) -> DisplayError {
    let cause = match error.kind() {
        io::ErrorKind::WouldBlock => NO_ANSWER.into(),
        _ => error.to_string(),
    };
    Error::new(format!("the Wayland compositor has failed: {cause}")).into()
}

impl Connection {
    pub fn open() -> io::Result<Self> {
        let socket = UnixStream::connect(sockets_for_supervisor().join(CONTROL_SOCKET))?;
        socket.set_read_timeout(Some(TIMEOUT))?;
        socket.set_write_timeout(Some(TIMEOUT))?;
        Ok(Self {
            socket,
            unsent: RefCell::default(),
            received: RefCell::default(),
            events: RefCell::default(),
        })
    }

    /// Keeps a request for the next [`Self::flush`].
    pub fn send(&self, request: &Request) -> Result<()> {
        Ok(control::encode(request, &mut self.unsent.borrow_mut())?)
    }

    pub fn flush(&self) -> Result<()> {
        (&self.socket)
            .write_all(&self.unsent.take())
            .map_err(failure)
    }

    /// Reads once, and decodes what is complete then.
    fn receive(&self, flags: RecvFlags) -> io::Result<()> {
        let mut received = self.received.borrow_mut();
        received.reserve(CHUNK);
        let room = rustix::buffer::spare_capacity(&mut *received);
        match rustix::net::recv(&self.socket, room, flags) {
            Ok((0, _)) => return Err(io::Error::other("it has exited")),
            Err(Errno::INTR) => {}
            result => _ = result?,
        }
        (self.events.borrow_mut()).extend(control::decode(&mut received)?);
        Ok(())
    }

    /// Takes the events that have arrived.
    pub fn events(&self) -> Result<Vec<Event>> {
        loop {
            match self.receive(RecvFlags::DONTWAIT) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                result => result.map_err(failure)?,
            }
        }
        Ok(self.events.take())
    }

    /// Sends a request, and waits for the event of which `answer` makes something.
    fn ask<T>(&self, request: &Request, answer: impl Fn(&mut Event) -> Option<T>) -> Result<T> {
        self.send(request)?;
        self.flush()?;
        loop {
            self.receive(RecvFlags::empty()).map_err(failure)?;
            let mut events = self.events.borrow_mut();
            let mut numbered = events.iter_mut().enumerate();
            if let Some((index, found)) =
                numbered.find_map(|(index, one)| Some((index, answer(one)?)))
            {
                events.remove(index);
                return Ok(found);
            }
        }
    }

    pub fn keys(&self) -> Result<Keys> {
        self.ask(&Request::ReadKeys, |event| match event {
            Event::Keys(keys) => Some(std::mem::take(keys)),
            _ => None,
        })
    }

    pub fn pixels(&self, bounds: Bounds) -> Result<Vec<u8>> {
        self.ask(&Request::ReadPixels(bounds), |event| match event {
            Event::Pixels(bytes) => Some(std::mem::take(bytes)),
            _ => None,
        })
    }
}
