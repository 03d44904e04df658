//! Letting in the peers that prove the key, whatever else connects.
//!
//! One thread serves all handshakes and waits for none. Until it has proved the key, a connection
//! gets no thread, and no memory beyond its first message. Their number is bounded, and a new one
//! displaces an old one, so idle connections cannot use up the places.

use std::collections::{HashMap, HashSet};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, TcpListener};
use std::thread;
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::broker::{BrokerHandle, POLL_INTERVAL};
use super::handshake::{Progress, Responder, TIME_LIMIT};
use super::key::Key;
use super::relay;
use pixelfuzz_console as console;

/// Far below the usual limit of 1,024 descriptors, which the campaign needs too.
const MOST_PENDING: usize = 128;
/// Few enough that those of one round cannot displace each other before they have been read.
const ACCEPTS_PER_ROUND: usize = MOST_PENDING / 8;
/// The kernel's queue takes up a burst of connections, in which a peer's would otherwise be dropped.
const BACKLOG: i32 = 4096;
/// For each cause. Strangers must not be able to fill the log.
const MOST_WARNINGS: usize = 16;
const LONGEST_ROUND: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 200_000_000,
};

struct Pending {
    responder: Responder,
    address: IpAddr,
    since: Instant,
}

struct Listener {
    socket: TcpListener,
    key: Key,
    handle: BrokerHandle,
    /// The oldest comes first.
    pending: Vec<Pending>,
    warned_of: HashMap<ErrorKind, HashSet<IpAddr>>,
}

pub fn start(socket: TcpListener, key: Key, handle: BrokerHandle) -> io::Result<()> {
    socket.set_nonblocking(true)?;
    rustix::net::listen(&socket, BACKLOG)?;
    console::notice(format_args!(
        "listening on {} for peers that have the key",
        socket.local_addr()?
    ));
    let mut listener = Listener {
        socket,
        key,
        handle,
        pending: Vec::new(),
        warned_of: HashMap::new(),
    };
    thread::spawn(move || {
        while !listener.handle.is_closed() {
            listener.serve_pending();
            listener.accept();
        }
    });
    Ok(())
}

/// Which connection gives way, given the address of each and whether its first message was right:
/// the oldest from the address that has most, and if possible one that has shown nothing yet.
fn displaced(all: &[(IpAddr, bool)]) -> Option<usize> {
    let mut counts = HashMap::<_, usize>::new();
    for (address, _) in all {
        *counts.entry(address).or_default() += 1;
    }
    (0..all.len())
        .rev()
        .max_by_key(|index| (counts[&all[*index].0], !all[*index].1))
}

impl Listener {
    /// Waits until any socket has news, and goes on with the handshakes that have.
    fn serve_pending(&mut self) {
        let sockets = self.pending.iter().map(|one| &one.responder.socket);
        let mut polled: Vec<_> = sockets
            .map(|socket| PollFd::new(socket, PollFlags::IN))
            .chain([PollFd::new(&self.socket, PollFlags::IN)])
            .collect();
        // After a signal, no socket is marked as ready, and the next round tries again.
        let _ = poll(&mut polled, Some(&LONGEST_ROUND));
        let ready: Vec<_> = polled.iter().map(|one| !one.revents().is_empty()).collect();
        for (one, is_ready) in std::mem::take(&mut self.pending).into_iter().zip(ready) {
            if is_ready {
                self.advance(one);
            } else {
                self.pending.push(one);
            }
        }
        self.pending.retain(|one| one.since.elapsed() < TIME_LIMIT);
    }

    fn accept(&mut self) {
        for _ in 0..ACCEPTS_PER_ROUND {
            let (socket, from) = match self.socket.accept() {
                Ok(accepted) => accepted,
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                // A lack of descriptors would otherwise make this thread spin.
                Err(_) => return thread::sleep(POLL_INTERVAL),
            };
            if self.pending.len() == MOST_PENDING {
                let describe = |one: &Pending| (one.address, one.responder.is_answered());
                let all: Vec<_> = self.pending.iter().map(describe).collect();
                self.pending.remove(displaced(&all).unwrap_or(0));
            }
            self.pending
                .extend(Responder::new(socket).map(|responder| Pending {
                    responder,
                    address: from.ip(),
                    since: Instant::now(),
                }));
        }
    }

    fn advance(&mut self, one: Pending) {
        match one.responder.advance(&self.key) {
            Ok(Progress::Waiting(responder)) => self.pending.push(Pending { responder, ..one }),
            Ok(Progress::Proven(channel)) => {
                let handle = self.handle.clone();
                // If there is no thread to be had, or the link breaks, the peer connects again.
                let _ = thread::Builder::new().spawn(move || relay::run(channel, &handle));
            }
            Err(error) => self.warn(one.address, &error),
        }
    }

    fn warn(&mut self, address: IpAddr, error: &io::Error) {
        if let kind @ (ErrorKind::PermissionDenied | ErrorKind::InvalidData) = error.kind()
            && let known = self.warned_of.entry(kind).or_default()
            && known.len() < MOST_WARNINGS
            && known.insert(address)
        {
            console::warning(format_args!(
                "a connection from {address} is refused: {error}"
            ));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_displaces_its_own_connections() {
        let [peer, flood] = [1, 2].map(|last| IpAddr::from([10, 0, 0, last]));
        assert_eq!(
            displaced(&[(peer, false), (flood, false), (flood, false)]),
            Some(1)
        );
        assert_eq!(
            displaced(&[(flood, true), (flood, false), (flood, false)]),
            Some(1)
        );
        // These have sent a recording.
        assert_eq!(
            displaced(&[(peer, false), (flood, true), (flood, true)]),
            Some(1)
        );
    }
}
