//! Kernel objects as they were at the freeze, and how to make each anew.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::event::{EventfdFlags, epoll, eventfd};
use rustix::fs::{FlockOperation, Mode, OFlags, SeekFrom, inotify};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socketpair};
use rustix::pipe::{PipeFlags, fcntl_setpipe_size, pipe_with};
use rustix::time::{Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags};

use super::terminal::Terminal;
use crate::Context;

pub struct Object {
    pub kind: Kind,
    /// The status flags of each side.
    pub flags: Vec<OFlags>,
}

pub enum Kind {
    /// The reading side comes first.
    Pipe {
        capacity: usize,
        unread: Vec<u8>,
    },
    SocketPair {
        kind: SocketType,
        unread: [Vec<Vec<u8>>; 2],
        /// Whether each side is told who has sent a message, as the handlers of crashes ask to be.
        has_credentials: [bool; 2],
    },
    /// The master comes first.
    Terminal(Terminal),
    Counter {
        count: u64,
        is_semaphore: bool,
    },
    /// Its members are added by the copy, since the kernel knows them by their numbers there.
    Epoll,
    Inotify(Vec<Watch>),
    /// Only on the real clock: a virtual timer is a counter.
    Timer(Itimerspec),
    File {
        place: Place,
        offset: u64,
        lock: Option<FlockOperation>,
    },
}

pub struct Watch {
    pub number: i32,
    pub path: PathBuf,
    pub mask: u32,
}

pub enum Place {
    /// A path in the target's view of the files.
    Named(PathBuf),
    /// The frozen process's entry in `/proc`, for a file that has no name.
    Held(PathBuf),
}

/// Opens an absolute path in the target's view of the files.
pub fn open_in(root: &OwnedFd, path: &Path, flags: OFlags) -> io::Result<OwnedFd> {
    let relative = Path::new(".").join(path.strip_prefix("/").unwrap_or(path));
    let flags = flags | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(root, relative, flags, Mode::empty())?)
}

impl Object {
    /// Returns a descriptor for each side.
    pub fn create(&self, root: &OwnedFd) -> io::Result<Vec<OwnedFd>> {
        let sides = match &self.kind {
            Kind::Pipe { capacity, unread } => {
                let (reader, writer) = pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK)?;
                fcntl_setpipe_size(&writer, *capacity)?;
                rustix::io::write(&writer, unread)?;
                vec![reader, writer]
            }
            Kind::SocketPair {
                kind,
                unread,
                has_credentials,
            } => {
                let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
                let sides: [_; 2] = socketpair(AddressFamily::UNIX, *kind, flags, None)?.into();
                for (side, _) in sides.iter().zip(has_credentials).filter(|(_, has)| **has) {
                    rustix::net::sockopt::set_socket_passcred(side, true)?;
                }
                for (messages, sender) in unread.iter().zip(sides.iter().rev()) {
                    for message in messages {
                        rustix::io::write(sender, message)?;
                    }
                }
                sides.into()
            }
            Kind::Counter {
                count,
                is_semaphore,
            } => {
                let mut flags = EventfdFlags::CLOEXEC;
                flags.set(EventfdFlags::SEMAPHORE, *is_semaphore);
                let counter = eventfd(0, flags)?;
                rustix::io::write(&counter, &count.to_ne_bytes())?;
                vec![counter]
            }
            Kind::Terminal(terminal) => terminal.create(root).cannot("open a terminal")?,
            Kind::Epoll => vec![epoll::create(epoll::CreateFlags::CLOEXEC)?],
            Kind::Inotify(watches) => vec![watch_again(root, watches)?],
            Kind::Timer(setting) => {
                let timer =
                    rustix::time::timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC)?;
                rustix::time::timerfd_settime(&timer, TimerfdTimerFlags::empty(), setting)?;
                vec![timer]
            }
            Kind::File {
                place,
                offset,
                lock,
            } => {
                return Ok(vec![reopen(root, place, self.flags[0], *offset, *lock)?]);
            }
        };
        for (side, flags) in sides.iter().zip(&self.flags) {
            rustix::fs::fcntl_setfl(side, *flags)?;
        }
        Ok(sides)
    }
}

fn reopen(
    root: &OwnedFd,
    place: &Place,
    flags: OFlags,
    offset: u64,
    lock: Option<FlockOperation>,
) -> io::Result<OwnedFd> {
    // O_TMPFILE stays among a file's flags, and would ask for another file.
    let flags = flags - OFlags::NOFOLLOW - OFlags::TMPFILE;
    let file = match place {
        Place::Named(path) => {
            open_in(root, path, flags).cannot(format_args!("reopen {}", path.display()))?
        }
        Place::Held(entry) => rustix::fs::open(entry, flags | OFlags::CLOEXEC, Mode::empty())?,
    };
    if offset > 0 {
        rustix::fs::seek(&file, SeekFrom::Start(offset))?;
    }
    if let Some(lock) = lock {
        // On a file that was not renewed, the frozen process still holds the lock.
        let _ = rustix::fs::flock(&file, lock);
    }
    Ok(file)
}

/// The program knows its watches by number, and the kernel hands numbers out in order. So where
/// there was a gap, a throwaway watch uses the number up.
fn watch_again(root: &OwnedFd, watches: &[Watch]) -> io::Result<OwnedFd> {
    let group = inotify::init(inotify::CreateFlags::CLOEXEC | inotify::CreateFlags::NONBLOCK)
        .cannot("create an inotify instance")?;
    let root = PathBuf::from(format!("/proc/self/fd/{}", root.as_raw_fd()));
    let mut last = 0;
    for watch in watches {
        while last + 1 < watch.number {
            last = inotify::add_watch(&group, "/proc/self", inotify::WatchFlags::DELETE_SELF)?;
            inotify::remove_watch(&group, last)?;
        }
        let path = root.join(watch.path.strip_prefix("/").unwrap_or(&watch.path));
        let mask = inotify::WatchFlags::from_bits_retain(watch.mask);
        last = inotify::add_watch(&group, path, mask).unwrap_or(last);
    }
    // Removing a watch leaves an event.
    while rustix::io::read(&group, &mut [0; 4096]).is_ok() {}
    Ok(group)
}
