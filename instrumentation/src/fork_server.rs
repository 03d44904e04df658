//! The fork server that AFL++'s compilers build into a program.
//!
//! Up to version 4.10 the server greets with one word of flags. From 4.20 it sends its version, waits
//! for the complement, and then sends options and the version again.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use crate::Context;
use crate::process::Pid;

const NEW_GREETING: u32 = 0x4146_4c00;
const NEW_ERROR: u32 = 0xeffe_0000;
const NEW_MAP_SIZE: u32 = 0x1;
const NEW_DICTIONARY: u32 = 0x800;

const OLD_ENABLED: u32 = 0x8000_0001;
const OLD_ERROR: u32 = 0xf800_008f;
const OLD_MAP_SIZE: u32 = 0x4000_0000;
const OLD_DICTIONARY: u32 = 0x1000_0000;
/// Some versions set all of these bits to mean none of them.
const OLD_MEANINGLESS: u32 = 0x0f00_0000;

/// The map of a build that does not announce a size, as by `afl-gcc`.
const CLASSIC_MAP_SIZE: usize = 1 << 16;

/// The server only forks and waits, so it answers at once unless it is dead.
const PATIENCE: Duration = Duration::from_secs(10);

/// What the program must inherit in order to become a server.
pub struct ForkServerEnds(UnixStream);

impl ForkServerEnds {
    /// The descriptors, and the numbers at which the server expects them.
    pub fn descriptors(&self) -> [(BorrowedFd<'_>, RawFd); 2] {
        [(self.0.as_fd(), 198), (self.0.as_fd(), 199)]
    }
}

/// Our end of the conversation.
pub struct ForkServer {
    socket: UnixStream,
    has_child: bool,
}

impl ForkServer {
    /// Makes the channel. Start the program with the ends, then drop them.
    pub fn prepare() -> io::Result<(Self, ForkServerEnds)> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(PATIENCE))?;
        Ok((
            Self {
                socket,
                has_child: false,
            },
            ForkServerEnds(theirs),
        ))
    }

    /// Whether the server has begun its greeting.
    pub fn has_greeted(&self) -> bool {
        rustix::io::ioctl_fionread(&self.socket).is_ok_and(|bytes| bytes >= 4)
    }

    /// Completes the greeting, and returns the size of the map.
    pub fn shake_hands(&mut self) -> io::Result<usize> {
        match self.read()? {
            word if word & !0xff == NEW_GREETING => self.shake_new(word),
            word if word & 0xffff_0000 == NEW_ERROR => Err(failure(word & 0xffff)),
            word if word & OLD_ERROR == OLD_ERROR && word & OLD_MEANINGLESS != OLD_MEANINGLESS => {
                Err(failure(word >> 8 & 0xffff))
            }
            word if word & OLD_ENABLED == OLD_ENABLED => self.shake_old(word),
            _ => Ok(CLASSIC_MAP_SIZE),
        }
    }

    fn shake_new(&mut self, greeting: u32) -> io::Result<usize> {
        if greeting != NEW_GREETING + 1 {
            let version = greeting - NEW_GREETING;
            return Err(io::Error::other(format!(
                "its fork server has the unknown version {version}"
            )));
        }
        self.write(!greeting)?;
        let options = self.read()?;
        let mut size = CLASSIC_MAP_SIZE;
        if options & NEW_MAP_SIZE != 0 {
            size = self.read()? as usize;
        }
        if options & NEW_DICTIONARY != 0 {
            self.skip_dictionary()?;
        }
        if self.read()? != greeting {
            return Err(io::Error::other(
                "its fork server sent options that are unknown",
            ));
        }
        Ok(size)
    }

    fn shake_old(&mut self, mut flags: u32) -> io::Result<usize> {
        if flags & OLD_MEANINGLESS == OLD_MEANINGLESS {
            flags &= !OLD_MEANINGLESS;
        }
        // A server that offers a dictionary takes any answer but yes for the first order to fork.
        if flags & OLD_DICTIONARY != 0 {
            self.write(OLD_ENABLED | OLD_DICTIONARY)?;
            self.skip_dictionary()?;
        }
        Ok(match flags & OLD_MAP_SIZE {
            0 => CLASSIC_MAP_SIZE,
            _ => ((flags & 0x00ff_fffe) >> 1) as usize + 1,
        })
    }

    /// Starts a child. The one before it must have ended.
    pub fn fork(&mut self) -> io::Result<Pid> {
        self.status()?;
        self.write(0)?;
        self.has_child = true;
        Ok(self.read()?.cast_signed())
    }

    /// How the child ended, if that has not been asked before. It must have ended.
    pub fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        if !std::mem::take(&mut self.has_child) {
            return Ok(None);
        }
        Ok(Some(ExitStatus::from_raw(self.read()?.cast_signed())))
    }

    fn skip_dictionary(&mut self) -> io::Result<()> {
        let length = self.read()?;
        io::copy(&mut (&self.socket).take(length.into()), &mut io::sink()).map(drop)
    }

    fn read(&mut self) -> io::Result<u32> {
        let mut word = [0; 4];
        self.socket
            .read_exact(&mut word)
            .cannot("hear from AFL++'s fork server")?;
        Ok(u32::from_ne_bytes(word))
    }

    fn write(&mut self, word: u32) -> io::Result<()> {
        self.socket
            .write_all(&word.to_ne_bytes())
            .cannot("reach AFL++'s fork server")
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
mod tests {
    use super::*;

    /// Returns the map size, and the words that the server was sent.
    fn greet(words: &[u32]) -> (io::Result<usize>, Vec<u32>) {
        let (mut server, ForkServerEnds(mut theirs)) = ForkServer::prepare().unwrap();
        for word in words {
            theirs.write_all(&word.to_ne_bytes()).unwrap();
        }
        let size = server.shake_hands();
        drop(server);
        let mut sent = Vec::new();
        theirs.read_to_end(&mut sent).unwrap();
        (
            size,
            sent.as_chunks()
                .0
                .iter()
                .copied()
                .map(u32::from_ne_bytes)
                .collect(),
        )
    }

    #[test]
    fn classic_greeting() {
        let (size, sent) = greet(&[0]);
        assert_eq!((size.unwrap(), sent), (65536, vec![]));
    }

    #[test]
    fn old_greeting_with_a_size() {
        let (size, sent) = greet(&[0xc200_0001 | 3608 << 1]);
        assert_eq!((size.unwrap(), sent), (3609, vec![]));
    }

    #[test]
    fn old_greeting_with_a_dictionary() {
        let (size, sent) = greet(&[0xd200_0001 | 99 << 1, 4, 0x6362_6103]);
        assert_eq!((size.unwrap(), sent), (100, vec![0x9000_0001]));
    }

    #[test]
    fn new_greeting_with_a_dictionary() {
        let (size, sent) = greet(&[0x4146_4c01, 0x801, 3609, 4, 0x6362_6103, 0x4146_4c01]);
        assert_eq!((size.unwrap(), sent), (3609, vec![0xbeb9_b3fe]));
    }

    #[test]
    fn errors_are_explained() {
        for word in [0xf800_018f, 0xeffe_0001] {
            assert!(
                greet(&[word])
                    .0
                    .unwrap_err()
                    .to_string()
                    .contains("larger than")
            );
        }
    }
}
