//! One frozen process, and the socket on which it takes commands.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use pixelfuzz_protocol::{CONTROL_SIGNAL, MAX_DESCRIPTORS, MAX_STEPS, Request, Step};
use rustix::net::sockopt::{self, Timeout};
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketFlags,
};

use crate::process::{self, Pid};
use crate::{Context, Runtime, runtime};

/// Freezing and copying take milliseconds. This is for a process that will never answer.
const TIMEOUT: Duration = Duration::from_secs(5);

pub struct Frozen {
    pub process: Pid,
    pub name: String,
    /// The process's own number for its end of the socket.
    pub socket_number: i32,
    socket: OwnedFd,
}

impl Frozen {
    pub fn freeze(runtime: &Runtime, process: Pid) -> io::Result<Self> {
        let name = process::name(process);
        if !Runtime::is_in(process) {
            return Err(io::Error::other(format!("{name} runs without the runtime")));
        }
        if std::fs::read(format!("/proc/{process}/timers")).is_ok_and(|list| !list.is_empty()) {
            let cause = format!("{name} has POSIX timers, which a copy would lose");
            return Err(io::Error::other(cause));
        }
        let mut others = process::threads(process);
        // QEMU has threads of its own, which take no signals and which it starts anew in a copy.
        let is_emulated = crate::qemu::is_emulated(process);
        others.retain(|thread| {
            *thread != process
                && !(is_emulated && process::blocks(process, *thread, CONTROL_SIGNAL))
        });
        for thread in &others {
            runtime::send(process, *thread, Request::Park)?;
        }
        let count = u16::try_from(others.len()).map_err(io::Error::other)?;
        runtime::send(process, process, Request::Freeze(count))?;
        // The copy of a shell is stopped as it reads from its terminal, and would not see the request.
        if let Some(id) =
            rustix::process::Pid::from_raw(process).filter(|_| process::is_stopped(process))
        {
            rustix::process::kill_process(id, rustix::process::Signal::CONT)?;
        }

        sockopt::set_socket_timeout(&runtime.listener, Timeout::Recv, Some(TIMEOUT))?;
        let socket = loop {
            let socket = net::accept_with(&runtime.listener, SocketFlags::CLOEXEC)
                .map_err(|_| io::Error::other(format!("a thread of {name} does not stop")))?;
            let peer = sockopt::socket_peercred(&socket);
            if peer.is_ok_and(|peer| peer.pid.as_raw_pid() == process) {
                break socket;
            }
        };
        sockopt::set_socket_timeout(&socket, Timeout::Recv, Some(TIMEOUT))?;
        let mut frozen = Self {
            process,
            name,
            socket_number: -1,
            socket,
        };
        frozen.socket_number = frozen.answer()?;
        // Under QEMU a thread ends when it is parked, which must be over before the first copy is made.
        let give_up = Instant::now() + TIMEOUT;
        let is_parked = |thread: &Pid| others.contains(thread);
        let lingers = || process::threads(process).iter().any(is_parked);
        while is_emulated && lingers() && Instant::now() < give_up {
            std::thread::sleep(Duration::from_micros(100));
        }
        Ok(frozen)
    }

    /// Sends steps. [`Self::answer`] tells how they went.
    pub fn send(&self, steps: &[Step], sources: &[BorrowedFd]) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
        let mut attachment = SendAncillaryBuffer::new(&mut space);
        let fits = steps.len() <= MAX_STEPS && sources.len() <= MAX_DESCRIPTORS;
        if !fits || !attachment.push(SendAncillaryMessage::ScmRights(sources)) {
            let cause = format!("{} has too many open files", self.name);
            return Err(io::Error::other(cause));
        }
        let bytes: Vec<_> = steps.iter().flat_map(|step| step.encode()).collect();
        let parts = [IoSlice::new(&bytes)];
        net::sendmsg(&self.socket, &parts, &mut attachment, SendFlags::NOSIGNAL)
            .cannot(format_args!("reach the frozen {}", self.name))?;
        Ok(())
    }

    /// Our own descriptor for one of its open files.
    pub fn share(&self, number: i32) -> io::Result<OwnedFd> {
        let descriptor = number.into();
        self.send(&[Step::SendDescriptor { descriptor }], &[])?;
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut attachment = RecvAncillaryBuffer::new(&mut space);
        let (mut buffer, flags) = ([0; 4], RecvFlags::CMSG_CLOEXEC);
        let mut parts = [IoSliceMut::new(&mut buffer)];
        net::recvmsg(&self.socket, &mut parts, &mut attachment, flags)?;
        let Some(RecvAncillaryMessage::ScmRights(mut handles)) = attachment.drain().next() else {
            return Err(io::Error::other("the process did not send the descriptor"));
        };
        self.answer()?;
        handles.next().ok_or(io::ErrorKind::NotFound.into())
    }

    pub fn answer(&self) -> io::Result<i32> {
        let mut word = [0; 4];
        let received = net::recv(&self.socket, &mut word, RecvFlags::empty());
        match (received, i32::from_ne_bytes(word)) {
            (Ok((4, _)), value @ 0..) => Ok(value),
            (Ok((4, _)), errno) => Err(io::Error::from_raw_os_error(errno.saturating_neg())),
            _ => Err(io::Error::other("it does not answer")),
        }
        .cannot(format_args!("copy the frozen {}", self.name))
    }
}
