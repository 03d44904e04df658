//! The supervisor's connection to the private X server.

use std::io::{self, IoSlice};
use std::os::fd::AsFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use x11rb::cookie::Cookie;
use x11rb::errors::{ConnectError, ConnectionError, ReplyError, ReplyOrIdError};
use x11rb::rust_connection::{DefaultStream, PollMode, RustConnection, Stream};
use x11rb::utils::RawFdContainer;
use x11rb::x11_utils::TryParse;

use super::address::ADDRESS;
use crate::Error;
use crate::display::server::{DisplayError, NO_ANSWER, Result};

pub type Connection = RustConnection<TimeoutStream>;

pub fn connect() -> Result<Connection> {
    let (socket, protocol, cookie) = ADDRESS.connect()?;
    let (stream, _) = DefaultStream::from_unix_stream(socket)?;
    Ok(RustConnection::connect_to_stream_with_auth_info(
        TimeoutStream(stream),
        0,
        protocol,
        cookie,
    )?)
}

/// The reply, or none if the window has gone in the meantime.
pub fn if_still_there<T: TryParse>(cookie: Cookie<Connection, T>) -> Result<Option<T>> {
    match cookie.reply() {
        Err(ReplyError::X11Error(_)) => Ok(None),
        reply => Ok(Some(reply?)),
    }
}

/// A stream that gives up on a server which a target has brought to a standstill.
pub struct TimeoutStream(DefaultStream);

impl Stream for TimeoutStream {
    fn poll(&self, mode: PollMode) -> io::Result<()> {
        const TIMEOUT: Timespec = Timespec {
            tv_sec: 10,
            tv_nsec: 0,
        };
        let mut events = PollFlags::empty();
        events.set(PollFlags::IN, mode.readable());
        events.set(PollFlags::OUT, mode.writable());
        match poll(
            &mut [PollFd::from_borrowed_fd(self.0.as_fd(), events)],
            Some(&TIMEOUT),
        )? {
            0 => Err(io::Error::new(io::ErrorKind::TimedOut, NO_ANSWER)),
            _ => Ok(()),
        }
    }

    fn read(&self, buffer: &mut [u8], descriptors: &mut Vec<RawFdContainer>) -> io::Result<usize> {
        self.0.read(buffer, descriptors)
    }

    fn write(&self, buffer: &[u8], descriptors: &mut Vec<RawFdContainer>) -> io::Result<usize> {
        self.0.write(buffer, descriptors)
    }

    fn write_vectored(
        &self,
        buffers: &[IoSlice],
        descriptors: &mut Vec<RawFdContainer>,
    ) -> io::Result<usize> {
        self.0.write_vectored(buffers, descriptors)
    }
}

macro_rules! from_x_errors {
    ($($type:ty),*) => {$(
        impl From<$type> for DisplayError {
            fn from(error: $type) -> Self {
                Error::new(format!("the X server has failed: {error}")).into()
            }
        }
    )*};
}
from_x_errors!(ConnectError, ConnectionError, ReplyError, ReplyOrIdError);
