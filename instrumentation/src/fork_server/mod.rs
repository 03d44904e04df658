//! The fork server that AFL++'s compilers build into a program.
//!
//! Up to version 4.10 the server greets with one word of flags. From 4.20 it sends its version, waits
//! for the complement, and then sends options and the version again.

use std::io::{self, BufReader, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, RawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};

use crate::Context;
use crate::process::{self, Pid};
use crate::segment::Segment;

const NEW_GREETING: u32 = 0x4146_4c00;
const NEW_ERROR: u32 = 0xeffe_0000;
const NEW_MAP_SIZE: u32 = 0x1;
const NEW_SHARED_INPUT: u32 = 0x2;
const NEW_DICTIONARY: u32 = 0x800;

const OLD_ENABLED: u32 = 0x8000_0001;
const OLD_ERROR: u32 = 0xf800_008f;
const OLD_MAP_SIZE: u32 = 0x4000_0000;
const OLD_DICTIONARY: u32 = 0x1000_0000;
const OLD_SHARED_INPUT: u32 = 0x0100_0000;
/// Some versions set all of these bits to mean none of them.
const OLD_MEANINGLESS: u32 = 0x0f00_0000;

/// The map of a build that does not announce a size, as by `afl-gcc`.
const CLASSIC_MAP_SIZE: usize = 1 << 16;

/// The server only forks and waits, so it answers at once unless it is dead.
const TIMEOUT: Duration = Duration::from_secs(10);

/// What the program must inherit in order to become a server.
pub struct ForkServerEnds(PipeReader, PipeWriter);

impl ForkServerEnds {
    /// The descriptors, and the numbers at which the server expects them.
    pub fn descriptors(&self) -> [(BorrowedFd<'_>, RawFd); 2] {
        [(self.0.as_fd(), 198), (self.1.as_fd(), 199)]
    }
}

/// What a server reports about its program in the handshake.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Greeting {
    /// The size of its map.
    pub map_size: usize,
    /// Whether it reads the [`SharedInput`] in place of a file.
    pub shares_input: bool,
    /// The constants that its compiler has collected.
    pub tokens: Vec<Vec<u8>>,
}

/// The memory behind `__AFL_FUZZ_TESTCASE_BUF`: a length, and then the bytes.
pub struct SharedInput(Segment);

impl SharedInput {
    /// AFL++'s `MAX_FILE`, for which programs are built.
    pub const CAPACITY: usize = 1 << 20;

    /// Creates an empty input.
    pub fn new() -> io::Result<Self> {
        Segment::new(4 + Self::CAPACITY).map(Self)
    }

    /// The environment variable by which a program finds it.
    pub fn variable(&self) -> (&'static str, String) {
        ("__AFL_SHM_FUZZ_ID", self.0.id().to_string())
    }

    /// Replaces the input. What does not fit is dropped.
    pub fn set(&self, bytes: &[u8]) {
        let length = bytes.len().min(Self::CAPACITY);
        self.0.write(0, &length.to_le_bytes()[..4]);
        self.0.write(4, bytes);
    }
}

/// The supervisor's end of a fork server.
pub struct ForkServer {
    /// Pipes cost much less than a socket, and a persistent run is little else.
    control_pipe: PipeWriter,
    status_pipe: BufReader<PipeReader>,
    has_child: bool,
    /// A persistent child that waits for its next input.
    stopped: Option<Pid>,
    /// Whether that child has been killed, of which the server must be told.
    has_lost_child: bool,
}

impl ForkServer {
    /// Makes the channel. Start the program with the ends, then drop them.
    pub fn prepare() -> io::Result<(Self, ForkServerEnds)> {
        let (their_control, control_pipe) = io::pipe()?;
        let (status_pipe, their_status) = io::pipe()?;
        let server = Self {
            control_pipe,
            status_pipe: BufReader::new(status_pipe),
            has_child: false,
            stopped: None,
            has_lost_child: false,
        };
        Ok((server, ForkServerEnds(their_control, their_status)))
    }

    /// Whether the server has begun its greeting.
    pub fn has_greeted(&self) -> bool {
        rustix::io::ioctl_fionread(self.status_pipe.get_ref()).is_ok_and(|bytes| bytes >= 4)
    }

    /// Completes the greeting.
    pub fn shake_hands(&mut self) -> io::Result<Greeting> {
        let mut greeting = Greeting {
            map_size: CLASSIC_MAP_SIZE,
            ..Greeting::default()
        };
        match self.read()? {
            word if word & !0xff == NEW_GREETING => self.new_handshake(word, &mut greeting),
            word if word & 0xffff_0000 == NEW_ERROR => Err(failure(word & 0xffff)),
            word if word & OLD_ERROR == OLD_ERROR && word & OLD_MEANINGLESS != OLD_MEANINGLESS => {
                Err(failure(word >> 8 & 0xffff))
            }
            word if word & OLD_ENABLED == OLD_ENABLED => self.old_handshake(word, &mut greeting),
            _ => Ok(()),
        }?;
        Ok(greeting)
    }

    fn new_handshake(&mut self, hello: u32, greeting: &mut Greeting) -> io::Result<()> {
        if hello != NEW_GREETING + 1 {
            let version = hello - NEW_GREETING;
            let cause = format!("its fork server has the unknown version {version}");
            return Err(io::Error::other(cause));
        }
        self.write(!hello)?;
        let options = self.read()?;
        if options & NEW_MAP_SIZE != 0 {
            greeting.map_size = self.read()? as usize;
        }
        greeting.shares_input = options & NEW_SHARED_INPUT != 0;
        if options & NEW_DICTIONARY != 0 {
            greeting.tokens = self.read_dictionary()?;
        }
        if self.read()? != hello {
            let cause = "its fork server sent options that are unknown";
            return Err(io::Error::other(cause));
        }
        Ok(())
    }

    fn old_handshake(&mut self, mut flags: u32, greeting: &mut Greeting) -> io::Result<()> {
        if flags & OLD_MEANINGLESS == OLD_MEANINGLESS {
            flags &= !OLD_MEANINGLESS;
        }
        // A server that offers either takes any answer but yes for the first order to fork.
        if let offers @ 1.. = flags & (OLD_DICTIONARY | OLD_SHARED_INPUT) {
            self.write(OLD_ENABLED | offers)?;
        }
        greeting.shares_input = flags & OLD_SHARED_INPUT != 0;
        if flags & OLD_DICTIONARY != 0 {
            greeting.tokens = self.read_dictionary()?;
        }
        if flags & OLD_MAP_SIZE != 0 {
            greeting.map_size = ((flags & 0x00ff_fffe) >> 1) as usize + 1;
        }
        Ok(())
    }

    /// Starts a child, or wakes a persistent one. The one before it must have ended or stopped.
    pub fn fork(&mut self) -> io::Result<Pid> {
        self.status()?;
        let has_lost_child = std::mem::take(&mut self.has_lost_child);
        self.write(has_lost_child.into())?;
        (self.has_child, self.stopped) = (true, None);
        Ok(self.read()?.cast_signed())
    }

    /// How the child ended, if that has not been asked before. It must have ended.
    pub fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        if !std::mem::take(&mut self.has_child) {
            return Ok(None);
        }
        Ok(Some(ExitStatus::from_raw(self.read()?.cast_signed())))
    }

    /// Waits for the child to end or to stop. Returns nothing if that takes longer than `limit`.
    pub fn await_child(&mut self, child: Pid, limit: Duration) -> io::Result<Option<ExitStatus>> {
        let word = self.try_read(limit)?;
        let status = word.map(|word| ExitStatus::from_raw(word.cast_signed()));
        self.has_child = status.is_none();
        let signal = status.and_then(|status| status.stopped_signal());
        self.stopped = signal.map(|_| child);
        Ok(status)
    }

    /// Kills a child that [`Self::await_child`] has waited for in vain.
    pub fn abandon(&mut self, child: Pid) -> io::Result<()> {
        process::kill(child);
        // It may have stopped just in time.
        self.has_lost_child = true;
        self.status().map(drop)
    }

    /// The persistent child that waits for its next input.
    pub fn stopped_child(&self) -> Option<Pid> {
        self.stopped
    }

    /// Makes the next input go to a new child.
    pub fn retire_child(&mut self) {
        if let Some(child) = self.stopped.take() {
            process::kill(child);
            self.has_lost_child = true;
        }
    }

    /// Each token comes after a byte with its length.
    fn read_dictionary(&mut self) -> io::Result<Vec<Vec<u8>>> {
        let (length, mut bytes, mut tokens) = (self.read()?, Vec::new(), Vec::new());
        let mut dictionary = (&mut self.status_pipe).take(length.into());
        dictionary.read_to_end(&mut bytes)?;
        let mut rest = &bytes[..];
        while let Some((length, after)) = rest.split_first()
            && let Some((token, after)) = after.split_at_checked((*length).into())
        {
            tokens.push(token.to_vec());
            rest = after;
        }
        Ok(tokens)
    }

    fn try_read(&mut self, limit: Duration) -> io::Result<Option<u32>> {
        if self.status_pipe.buffer().is_empty() {
            let mut pipe = [PollFd::new(self.status_pipe.get_ref(), PollFlags::IN)];
            let limit = limit.try_into().map_err(io::Error::other)?;
            if rustix::io::retry_on_intr(|| poll(&mut pipe, Some(&limit)))? == 0 {
                return Ok(None);
            }
        }
        let mut word = [0; 4];
        let result = self.status_pipe.read_exact(&mut word);
        result.cannot("hear from the fork server")?;
        Ok(Some(u32::from_ne_bytes(word)))
    }

    fn read(&mut self) -> io::Result<u32> {
        self.try_read(TIMEOUT)?
            .ok_or_else(|| io::Error::other("the fork server does not answer"))
    }

    fn write(&mut self, word: u32) -> io::Result<()> {
        let result = self.control_pipe.write_all(&word.to_ne_bytes());
        result.cannot("reach the fork server")
    }
}

fn failure(code: u32) -> io::Error {
    io::Error::other(match code {
        1 => "its coverage map is larger than 8 MiB; instrument fewer files".to_owned(),
        8 | 16 => "it cannot map its coverage memory; raise -m".to_owned(),
        _ => format!("its fork server reports AFL++ error {code}"),
    })
}

#[cfg(test)]
mod tests;
