//! The end of what the sandbox's programs print.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::fs::OFlags;
use rustix::pipe::{PipeFlags, pipe_with};

/// Enough for a sanitizer's report.
const KEPT_BYTES: usize = 32 << 10;

/// A pipe, and the last bytes that came through it.
pub struct Output {
    reader: OwnedFd,
    writer: OwnedFd,
    tail: Vec<u8>,
}

impl Output {
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = pipe_with(PipeFlags::CLOEXEC)?;
        rustix::fs::fcntl_setfl(&reader, OFlags::NONBLOCK)?;
        Ok(Self {
            reader,
            writer,
            tail: Vec::new(),
        })
    }

    pub fn writer(&self) -> BorrowedFd<'_> {
        self.writer.as_fd()
    }

    /// Empties the pipe, and tells whether it held anything. A program may be asleep only because
    /// the pipe was full.
    pub fn drain(&mut self) -> bool {
        self.tail.reserve(64 << 10);
        let read = rustix::io::read(&self.reader, rustix::buffer::spare_capacity(&mut self.tail));
        self.tail
            .drain(..self.tail.len().saturating_sub(KEPT_BYTES));
        read.is_ok_and(|bytes| bytes > 0)
    }

    /// Makes `text` what has been printed so far.
    pub fn restore(&mut self, text: &str) {
        self.tail = text.into();
    }

    /// Returns what has been printed since the last call.
    pub fn take(&mut self) -> String {
        self.drain();
        let text = String::from_utf8_lossy(&self.tail).into_owned();
        self.tail.clear();
        text
    }
}
