//! Lists the kernel objects behind the descriptors of frozen processes, and plans how each copy
//! gets new ones.
//!
//! What leads out of the snapshot stays shared: devices, listening sockets, and pipes or connections
//! whose other end is elsewhere, such as standard output.

use std::collections::HashMap;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use libc::{F_RDLCK, F_WRLCK};
use pixelfuzz_protocol::Step;
use rustix::fs::{FileType, FlockOperation, OFlags};
use rustix::net::{self, RecvFlags, SocketAddrUnix};

use super::descriptor::{Descriptor, field, is_nameless};
use super::frozen::Frozen;
use super::objects::{Kind, Object, Place, Watch, open_in};
use super::terminal::{Terminal, master_number, slave_number};
use crate::process::{self, Pid};

/// One end of a kernel object, such as the reading end of a pipe.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct End {
    pub object: usize,
    pub side: usize,
}

/// The steps that make a copy of one frozen process, and the objects that go with them.
pub struct Plan {
    pub steps: Vec<Step>,
    pub sources: Vec<End>,
}

impl Plan {
    fn attach(&mut self, end: End) -> i64 {
        let known = self.sources.iter().position(|source| *source == end);
        let index = known.unwrap_or_else(|| {
            self.sources.push(end);
            self.sources.len() - 1
        });
        i64::try_from(index).unwrap_or(i64::MAX)
    }
}

#[derive(Default)]
pub struct Inventory {
    pub objects: Vec<Object>,
    /// One for each member.
    pub plans: Vec<Plan>,
    /// Files with a name that are open for writing.
    pub written_files: Vec<PathBuf>,
    /// Entries in `/proc` for files without a name.
    pub nameless_files: Vec<PathBuf>,
}

impl Inventory {
    pub fn of(members: &[Frozen], root: &OwnedFd, watched: &[PathBuf]) -> io::Result<Self> {
        let mut all = Vec::new();
        for (index, member) in members.iter().enumerate() {
            all.extend(Descriptor::all_of(index, member)?);
        }
        let mut inventory = Self::default();
        let mut ends = vec![None; all.len()];
        inventory.pair_pipes(&all, &mut ends)?;
        inventory.pair_sockets(&all, &mut ends)?;
        inventory.pair_terminals(&all, members, &mut ends)?;
        for (index, descriptor) in all.iter().enumerate() {
            if ends[index].is_some() {
                continue;
            }
            let process = members[descriptor.member].process;
            let is_twin = |other| descriptor.is_duplicate_of(other);
            if let Some(twin) = all[..index].iter().position(is_twin) {
                ends[index] = ends[twin];
            } else if let Some(kind) = inventory.kind_of(descriptor, process, root, watched)? {
                ends[index] = Some(inventory.add(kind, vec![descriptor.flags]));
            }
        }
        for (index, member) in members.iter().enumerate() {
            let plan = inventory.plan(index, member, &all, &ends)?;
            inventory.plans.push(plan);
        }
        Ok(inventory)
    }

    fn add(&mut self, kind: Kind, flags: Vec<OFlags>) -> End {
        self.objects.push(Object { kind, flags });
        let object = self.objects.len() - 1;
        End { object, side: 0 }
    }

    fn pair_pipes(&mut self, all: &[Descriptor], ends: &mut [Option<End>]) -> io::Result<()> {
        for (index, reader) in all.iter().enumerate() {
            let is_pipe = reader.target.to_string_lossy().starts_with("pipe:");
            if !is_pipe || reader.can_write() || ends[index].is_some() {
                continue;
            }
            let same_pipe = |other: &Descriptor| other.target == reader.target;
            let Some(writer) = all.iter().find(|one| same_pipe(one) && one.can_write()) else {
                continue;
            };
            let waiting = rustix::io::ioctl_fionread(&reader.handle)?;
            let mut unread = vec![0; usize::try_from(waiting).unwrap_or(0)];
            if waiting > 0 {
                rustix::io::read(&reader.handle, &mut unread)?;
            }
            let capacity = rustix::pipe::fcntl_getpipe_size(&reader.handle)?;
            let flags = vec![reader.flags, writer.flags];
            let pipe = self.add(Kind::Pipe { capacity, unread }, flags);
            for (other, end) in all.iter().zip(&mut *ends) {
                if same_pipe(other) {
                    let side = other.can_write().into();
                    *end = Some(End { side, ..pipe });
                }
            }
        }
        Ok(())
    }

    /// Only a name tells which two sockets are connected. One side of every connection has none, or
    /// one of its own, and it can still be given one now.
    fn pair_sockets(&mut self, all: &[Descriptor], ends: &mut [Option<End>]) -> io::Result<()> {
        let is_socket = |one: &Descriptor| FileType::from_raw_mode(one.stat.st_mode).is_socket();
        let peer_name =
            |one: &Descriptor| SocketAddrUnix::try_from(net::getpeername(&one.handle).ok()??).ok();
        let own_name =
            |one: &Descriptor| SocketAddrUnix::try_from(net::getsockname(&one.handle).ok()?).ok();
        let is_connected = |one: &Descriptor| is_socket(one) && peer_name(one).is_some();
        let sockets = || all.iter().enumerate().filter(|(_, one)| is_connected(one));
        for (_, socket) in sockets() {
            // This fails for one that has a name already.
            let _ = net::bind(&socket.handle, &SocketAddrUnix::new_unnamed());
        }
        for (index, one) in sockets() {
            let is_peer = |(_, other): &(usize, &Descriptor)| {
                peer_name(other) == own_name(one) && own_name(other) == peer_name(one)
            };
            let Some((_, other)) = sockets().find(is_peer).filter(|_| ends[index].is_none()) else {
                continue;
            };
            let kind = net::sockopt::socket_type(&one.handle)?;
            let unread = [drain(&one.handle), drain(&other.handle)];
            let flags = vec![one.flags, other.flags];
            let has_credentials =
                [one, other].map(|side| net::sockopt::socket_passcred(&side.handle) == Ok(true));
            let pair = self.add(
                Kind::SocketPair {
                    kind,
                    unread,
                    has_credentials,
                },
                flags,
            );
            for (holder, end) in all.iter().zip(&mut *ends) {
                let is_held = |side: &&Descriptor| side.target == holder.target;
                if let Some(side) = [one, other].iter().position(is_held) {
                    *end = Some(End { side, ..pair });
                }
            }
        }
        Ok(())
    }

    fn pair_terminals(
        &mut self,
        all: &[Descriptor],
        members: &[Frozen],
        ends: &mut [Option<End>],
    ) -> io::Result<()> {
        for (index, master) in all.iter().enumerate() {
            let Some(number) = master_number(master).filter(|_| ends[index].is_none()) else {
                continue;
            };
            let is_slave =
                |one: &Descriptor| slave_number(one, members[one.member].process) == Some(number);
            let Some(slave) = all.iter().find(|one| is_slave(one)) else {
                continue;
            };
            let kind = Kind::Terminal(Terminal::save(&master.handle)?);
            let terminal = self.add(kind, vec![master.flags, slave.flags]);
            for (one, end) in all.iter().zip(&mut *ends) {
                if is_slave(one) || master_number(one) == Some(number) {
                    let side = is_slave(one).into();
                    *end = Some(End { side, ..terminal });
                }
            }
        }
        Ok(())
    }

    fn kind_of(
        &mut self,
        one: &Descriptor,
        process: Pid,
        root: &OwnedFd,
        watched: &[PathBuf],
    ) -> io::Result<Option<Kind>> {
        let file_type = FileType::from_raw_mode(one.stat.st_mode);
        Ok(match one.target.to_str() {
            Some("anon_inode:[eventfd]") => Some(Kind::Counter {
                count: one.field("eventfd-count:", 16).unwrap_or(0),
                is_semaphore: one.field("eventfd-semaphore:", 10) == Some(1),
            }),
            Some("anon_inode:[eventpoll]") => Some(Kind::Epoll),
            Some("anon_inode:[timerfd]") => {
                Some(Kind::Timer(rustix::time::timerfd_gettime(&one.handle)?))
            }
            Some("anon_inode:inotify") => Some(Kind::Inotify(watches(one, root, watched))),
            _ if one.target.is_absolute() && (file_type.is_file() || file_type.is_dir()) => {
                Some(self.file(one, process))
            }
            _ => None,
        })
    }

    fn file(&mut self, one: &Descriptor, process: Pid) -> Kind {
        let place = if is_nameless(&one.target) {
            self.nameless_files
                .extend(one.can_write().then(|| one.entry.clone()));
            Place::Held(one.entry.clone())
        } else if let Some(rest) = within_a_process(&one.target) {
            // It was opened as /proc/self, perhaps by a process that has ended by the next run.
            Place::Named(Path::new("/proc").join(process.to_string()).join(rest))
        } else {
            if one.can_write() && !self.written_files.contains(&one.target) {
                self.written_files.push(one.target.clone());
            }
            Place::Named(one.target.clone())
        };
        let flock = one.lines("lock:").find(|line| line.contains("FLOCK"));
        let lock = flock.map(|line| {
            if line.contains("WRITE") {
                FlockOperation::NonBlockingLockExclusive
            } else {
                FlockOperation::NonBlockingLockShared
            }
        });
        Kind::File {
            place,
            offset: one.field("pos:", 10).unwrap_or(0),
            lock,
        }
    }

    fn plan(
        &mut self,
        index: usize,
        member: &Frozen,
        all: &[Descriptor],
        ends: &[Option<End>],
    ) -> io::Result<Plan> {
        let mut plan = Plan {
            steps: vec![Step::Fork],
            sources: Vec::new(),
        };
        let is_own = |one: &Descriptor| one.member == index;
        let own = || all.iter().enumerate().filter(|(_, one)| is_own(one));
        for (position, one) in own() {
            if let Some(end) = ends[position] {
                let source = plan.attach(end);
                let flags = one.closes_on_exec().then_some(libc::O_CLOEXEC);
                plan.steps.push(Step::Install {
                    source,
                    descriptor: one.number.into(),
                    flags: flags.unwrap_or(0).into(),
                });
            }
        }
        // These must come after, to name the new objects.
        let is_renewed_slave = |(position, one): &(usize, &Descriptor)| {
            ends[*position].is_some() && slave_number(one, member.process).is_some()
        };
        if let Some((_, slave)) = own().find(is_renewed_slave)
            && process::leads_session(member.process)
        {
            let descriptor = slave.number.into();
            plan.steps.push(Step::TakeTerminal { descriptor });
        }
        for (position, one) in own() {
            plan.steps
                .extend(one.lines("lock:").filter_map(|line| record_lock(one, line)));
            if ends[..position].contains(&ends[position]) {
                continue;
            }
            let is_open =
                |number: &u64| own().any(|(_, other)| u64::try_from(other.number) == Ok(*number));
            plan.steps.extend(one.lines("tfd:").filter_map(|line| {
                Some(Step::AddToEpoll {
                    epoll: one.number.into(),
                    descriptor: field(line, "tfd:", 10).filter(is_open)?.cast_signed(),
                    events: field(line, "events:", 16)?.cast_signed(),
                    data: field(line, "data:", 16)?.cast_signed(),
                })
            }));
        }
        let directory = std::fs::read_link(format!("/proc/{}/cwd", member.process))?;
        if !is_nameless(&directory) {
            let kind = Kind::File {
                place: Place::Named(directory),
                offset: 0,
                lock: None,
            };
            let source = plan.attach(self.add(kind, vec![OFlags::PATH]));
            plan.steps.push(Step::ChangeDirectory { source });
        }
        Ok(plan)
    }
}

/// What follows `/proc/PID` in a path.
fn within_a_process(path: &Path) -> Option<&Path> {
    let mut parts = path.strip_prefix("/proc").ok()?.iter();
    parts.next()?.to_str()?.parse::<Pid>().ok()?;
    Some(parts.as_path())
}

/// Takes what is waiting in a socket, which the frozen process will never read.
fn drain(socket: &OwnedFd) -> Vec<Vec<u8>> {
    let mut buffer = vec![0; 1 << 18];
    let next = || match net::recv(socket, &mut buffer[..], RecvFlags::DONTWAIT) {
        Ok((length @ 1.., _)) => Some(buffer[..length].to_vec()),
        _ => None,
    };
    std::iter::from_fn(next).collect()
}

fn watches(group: &Descriptor, root: &OwnedFd, watched: &[PathBuf]) -> Vec<Watch> {
    let identify = |path: &PathBuf| {
        let stat = rustix::fs::fstat(open_in(root, path, OFlags::PATH).ok()?).ok()?;
        Some((stat.st_ino, path.clone()))
    };
    let paths: HashMap<_, _> = watched.iter().filter_map(identify).collect();
    let watch = |line| {
        Some(Watch {
            number: field(line, "wd:", 16)?.try_into().ok()?,
            path: paths.get(&field(line, "ino:", 16)?)?.clone(),
            mask: field(line, "mask:", 16)?.try_into().ok()?,
        })
    };
    let mut found: Vec<_> = group.lines("inotify ").filter_map(watch).collect();
    found.sort_by_key(|watch| watch.number);
    found
}

/// Reads a line such as `lock: 1: POSIX ADVISORY WRITE 7 00:1f:12 0 EOF`.
fn record_lock(file: &Descriptor, line: &str) -> Option<Step> {
    let words: Vec<_> = line.split_whitespace().collect();
    let [_, _, "POSIX" | "OFDLCK", _, kind, _, _, start, end] = words[..] else {
        return None;
    };
    let (start, end) = (start.parse().ok()?, end.parse::<i64>());
    Some(Step::Lock {
        descriptor: file.number.into(),
        kind: i64::from(if kind == "WRITE" { F_WRLCK } else { F_RDLCK }),
        start,
        length: end.map_or(0, |end| i64::saturating_add(end - start, 1)),
    })
}
