//! The commands for a frozen process.
//!
//! One message is a list of steps, with descriptors attached. The process takes the steps in order
//! and answers with one `i32`: the id of whoever took the last step, or a negated `errno`.

/// The most steps in one message.
pub const MAX_STEPS: usize = 2048;
/// The most descriptors in one message, which is the kernel's `SCM_MAX_FD`.
pub const MAX_DESCRIPTORS: usize = 253;
/// The size of an encoded step.
pub const STEP_BYTES: usize = WORDS * 8;

const WORDS: usize = 6;

/// One command. A `source` is an index into the attached descriptors. The other fields are arguments
/// of the system call named, and so are all as wide as a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields are those of the system calls")]
pub enum Step {
    /// Make a copy, which takes the remaining steps and then carries on where the process froze.
    Fork,
    /// `wait4`: collect the copies that have ended.
    Collect,
    /// `sendmsg`: hand a descriptor to the supervisor, ahead of the answer. Docker forbids `pidfd_getfd`.
    SendDescriptor { descriptor: i64 },
    /// `dup3`: put a fresh kernel object in the place of one that is shared with the original.
    Install {
        source: i64,
        descriptor: i64,
        flags: i64,
    },
    /// `epoll_ctl`: add to an epoll set.
    AddToEpoll {
        epoll: i64,
        descriptor: i64,
        events: i64,
        data: i64,
    },
    /// `mmap`: replace a shared mapping with a private one.
    MapPrivate {
        source: i64,
        address: i64,
        length: i64,
        protection: i64,
        offset: i64,
    },
    /// `setsid` and `TIOCSCTTY`: begin a session, whose controlling terminal this is.
    TakeTerminal { descriptor: i64 },
    /// `fchdir`.
    ChangeDirectory { source: i64 },
    /// `fcntl`: take a record lock, which `fork` does not pass on.
    Lock {
        descriptor: i64,
        kind: i64,
        start: i64,
        length: i64,
    },
}

impl Step {
    /// The bytes that stand for this step.
    #[rustfmt::skip]
    pub fn encode(self) -> [u8; STEP_BYTES] {
        let words: [i64; WORDS] = match self {
            Self::Fork => [0; WORDS],
            Self::Collect => [6, 0, 0, 0, 0, 0],
            Self::SendDescriptor { descriptor } => [7, descriptor, 0, 0, 0, 0],
            Self::TakeTerminal { descriptor } => [8, descriptor, 0, 0, 0, 0],
            Self::Install { source, descriptor, flags } => [1, source, descriptor, flags, 0, 0],
            Self::AddToEpoll { epoll, descriptor, events, data } => [2, epoll, descriptor, events, data, 0],
            Self::MapPrivate { source, address, length, protection, offset } => {
                [3, source, address, length, protection, offset]
            }
            Self::ChangeDirectory { source } => [4, source, 0, 0, 0, 0],
            Self::Lock { descriptor, kind, start, length } => [5, descriptor, kind, start, length, 0],
        };
        let mut bytes = [0; STEP_BYTES];
        for (chunk, word) in bytes.as_chunks_mut().0.iter_mut().zip(words) {
            *chunk = word.to_ne_bytes();
        }
        bytes
    }

    /// The reverse of [`Self::encode`].
    #[rustfmt::skip]
    pub fn decode(bytes: &[u8; STEP_BYTES]) -> Option<Self> {
        let mut words = [0; WORDS];
        for (word, chunk) in words.iter_mut().zip(bytes.as_chunks().0) {
            *word = i64::from_ne_bytes(*chunk);
        }
        Some(match words {
            [0, ..] => Self::Fork,
            [1, source, descriptor, flags, ..] => Self::Install { source, descriptor, flags },
            [2, epoll, descriptor, events, data, _] => Self::AddToEpoll { epoll, descriptor, events, data },
            [3, source, address, length, protection, offset] => {
                Self::MapPrivate { source, address, length, protection, offset }
            }
            [4, source, ..] => Self::ChangeDirectory { source },
            [5, descriptor, kind, start, length, _] => Self::Lock { descriptor, kind, start, length },
            [6, ..] => Self::Collect,
            [7, descriptor, ..] => Self::SendDescriptor { descriptor },
            [8, descriptor, ..] => Self::TakeTerminal { descriptor },
            _ => return None,
        })
    }
}
