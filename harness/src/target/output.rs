//! What the sandbox's programs print: its end, and the messages in all of it.

use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::LazyLock;

use rustix::fs::OFlags;
use rustix::pipe::{PipeFlags, pipe_with};

use super::messages::{Message, MessageReader};

/// Whether the user wants to see what targets print.
pub fn shows_output() -> bool {
    static SHOWS: LazyLock<bool> = LazyLock::new(|| {
        std::env::var_os("AFL_DEBUG_CHILD").is_some_and(|value| !value.is_empty() && value != "0")
    });
    *SHOWS
}

/// A pipe, and the last bytes that came through it.
pub struct Output {
    reader: OwnedFd,
    writer: OwnedFd,
    tail: Vec<u8>,
    /// How many of the last bytes have come since [`Self::mark`].
    recent: usize,
    messages: MessageReader,
    is_muted: bool,
}

impl Output {
    /// Enough for a sanitizer's report.
    pub const KEPT_BYTES: usize = 32 << 10;

    /// Passes output on to the user, if they have asked for it.
    pub fn show(bytes: &[u8]) {
        if shows_output() {
            for line in String::from_utf8_lossy(bytes).lines() {
                let _ = writeln!(io::stderr(), "{}", crate::printable(line));
            }
        }
    }

    pub fn new() -> io::Result<Self> {
        let (reader, writer) = pipe_with(PipeFlags::CLOEXEC)?;
        rustix::fs::fcntl_setfl(&reader, OFlags::NONBLOCK)?;
        Ok(Self {
            reader,
            writer,
            tail: Vec::new(),
            recent: 0,
            messages: MessageReader::default(),
            is_muted: false,
        })
    }

    pub fn writer(&self) -> BorrowedFd<'_> {
        self.writer.as_fd()
    }

    pub fn reader(&self) -> BorrowedFd<'_> {
        self.reader.as_fd()
    }

    /// Empties the pipe, and tells whether it held anything. A program may be asleep only because
    /// the pipe was full.
    pub fn drain(&mut self) -> bool {
        self.tail.reserve(64 << 10);
        let read = rustix::io::read(&self.reader, rustix::buffer::spare_capacity(&mut self.tail));
        self.take_in(read.unwrap_or(0));
        read.is_ok_and(|bytes| bytes > 0)
    }

    /// Adds what the target has reported by other means.
    pub fn add(&mut self, text: &str) {
        self.tail.extend(text.bytes());
        self.take_in(text.len());
    }

    fn take_in(&mut self, new_bytes: usize) {
        let known = self.tail.len() - new_bytes;
        Self::show(&self.tail[known..]);
        if self.is_muted {
            self.tail.truncate(known);
        }
        self.messages.feed(&self.tail[known..]);
        self.recent += self.tail.len() - known;
        self.tail
            .drain(..self.tail.len().saturating_sub(Self::KEPT_BYTES));
    }

    /// Says whether what comes from now on is dropped.
    pub fn set_muted(&mut self, is_muted: bool) {
        self.is_muted = is_muted;
    }

    /// Makes `text` what has been printed so far.
    pub fn restore(&mut self, text: &str) {
        self.tail = text.into();
        self.recent = text.len();
    }

    /// Notes that an action begins.
    pub fn mark(&mut self) {
        self.recent = 0;
    }

    /// The last lines since [`Self::mark`].
    pub fn last_output(&self) -> String {
        Self::last_lines(&self.tail[self.tail.len().saturating_sub(self.recent)..])
    }

    /// A program that gives up says why in its last few lines.
    pub fn last_lines(bytes: &[u8]) -> String {
        let text = String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(2048)..]);
        let lines: Vec<_> = (text.lines().map(str::trim))
            .filter(|line| !line.is_empty())
            .collect();
        lines[lines.len().saturating_sub(3)..].join("\n")
    }

    /// Returns the messages since the last call.
    pub fn take_messages(&mut self) -> Vec<Message> {
        self.messages.take()
    }

    /// Returns what has been printed since the last call, and drops its messages.
    pub fn take(&mut self) -> String {
        let text = self.peek();
        self.tail.clear();
        self.messages.take();
        text
    }

    /// Returns what has been printed, and leaves it there.
    pub fn peek(&mut self) -> String {
        self.drain();
        String::from_utf8_lossy(&self.tail).into_owned()
    }
}
