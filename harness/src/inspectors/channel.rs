//! A stream of bytes in both directions, which never blocks.

use std::io;
use std::os::fd::OwnedFd;

use rustix::buffer::spare_capacity;
use rustix::fs::{OFlags, fcntl_setfl};

/// What a target sends beyond this without ending a message is dropped.
const MOST_BYTES: usize = 256 << 20;

pub struct Channel {
    reader: OwnedFd,
    writer: OwnedFd,
    /// What has come in, and has not been taken.
    pub incoming: Vec<u8>,
    /// What the next exchange is to send.
    pub outgoing: Vec<u8>,
}

impl Channel {
    pub fn new(reader: OwnedFd, writer: OwnedFd) -> io::Result<Self> {
        fcntl_setfl(&reader, OFlags::NONBLOCK)?;
        fcntl_setfl(&writer, OFlags::NONBLOCK)?;
        Ok(Self {
            reader,
            writer,
            incoming: Vec::new(),
            outgoing: Vec::new(),
        })
    }

    /// Returns whether anything has come in.
    pub fn receive(&mut self) -> bool {
        if self.incoming.len() > MOST_BYTES {
            self.incoming.clear();
        }
        self.incoming.reserve(256 << 10);
        rustix::io::read(&self.reader, spare_capacity(&mut self.incoming))
            .is_ok_and(|bytes| bytes > 0)
    }

    /// Returns whether anything has gone out.
    pub fn send(&mut self) -> bool {
        let sent =
            (!self.outgoing.is_empty()).then(|| rustix::io::write(&self.writer, &self.outgoing));
        let sent = sent.and_then(Result::ok).unwrap_or(0);
        self.outgoing.drain(..sent);
        sent > 0
    }

    /// Drops all that is on its way to us.
    pub fn discard_incoming(&mut self) {
        while self.receive() {}
        self.incoming.clear();
    }
}
