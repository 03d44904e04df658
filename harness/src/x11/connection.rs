//! The supervisor's connection to the private X server.

use std::io::{self, IoSlice};
use std::os::fd::AsFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use x11rb::errors::{ConnectError, ConnectionError, ReplyError, ReplyOrIdError};
use x11rb::rust_connection::{DefaultStream, PollMode, RustConnection, Stream};
use x11rb::utils::RawFdContainer;

use super::display::DISPLAY;
use crate::{Error, Result};

pub type Connection = RustConnection<ImpatientStream>;

/// The end of the cause when the server is stopped, or a client keeps it busy.
pub const NO_ANSWER: &str = "it does not answer";

pub fn connect() -> Result<Connection> {
    let (socket, protocol, cookie) = DISPLAY.connect()?;
    let (stream, _) = DefaultStream::from_unix_stream(socket)?;
    Ok(RustConnection::connect_to_stream_with_auth_info(
        ImpatientStream(stream),
        0,
        protocol,
        cookie,
    )?)
}

/// A stream that gives up on a server which a target has brought to a standstill.
pub struct ImpatientStream(DefaultStream);

impl Stream for ImpatientStream {
    fn poll(&self, mode: PollMode) -> io::Result<()> {
        const PATIENCE: Timespec = Timespec {
            tv_sec: 10,
            tv_nsec: 0,
        };
        let mut events = PollFlags::empty();
        events.set(PollFlags::IN, mode.readable());
        events.set(PollFlags::OUT, mode.writable());
        match poll(
            &mut [PollFd::from_borrowed_fd(self.0.as_fd(), events)],
            Some(&PATIENCE),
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
        impl From<$type> for Error {
            fn from(error: $type) -> Self {
                Self::new(format!("the X server has failed: {error}"))
            }
        }
    )*};
}
from_x_errors!(ConnectError, ConnectionError, ReplyError, ReplyOrIdError);
