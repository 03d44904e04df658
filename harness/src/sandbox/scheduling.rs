//! Keeping a sandbox on one core.
//!
//! Its processes take turns anyway. On one core they wake each other cheaply, run in a repeatable
//! order, and start as many worker threads on a large machine as on a small one.

use std::os::fd::OwnedFd;

use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

/// Binds this process and its children to a core that no other sandbox has, for as long as the
/// result lives. If all are taken, it shares one.
pub fn reserve_core() -> Option<(usize, OwnedFd)> {
    // Under this policy a thread that is woken waits until the one that woke it sleeps.
    let priority = libc::sched_param { sched_priority: 0 };
    // SAFETY: the kernel only reads the parameter.
    unsafe { libc::sched_setscheduler(0, libc::SCHED_BATCH, &raw const priority) };

    let allowed = sched_getaffinity(None).ok()?;
    let current = sched_getcpu();
    let mut cores = (current..CpuSet::MAX_CPU)
        .chain(0..current)
        .filter(|core| allowed.is_set(*core));
    let claim = cores.find_map(|core| Some((core, claim(&format!("core-{core}"))?)));
    let mut only = CpuSet::new();
    only.set(claim.as_ref().map_or(current, |(core, _)| *core));
    sched_setaffinity(None, &only).ok()?;
    claim
}

/// An abstract socket name is a lock that all users share, and that no crash leaves behind.
pub fn claim(thing: &str) -> Option<OwnedFd> {
    let name = SocketAddrUnix::new_abstract_name(format!("pixelfuzz-{thing}").as_bytes()).ok()?;
    let socket = net::socket_with(
        AddressFamily::UNIX,
        SocketType::STREAM,
        SocketFlags::CLOEXEC,
        None,
    )
    .ok()?;
    net::bind(&socket, &name).ok().map(|()| socket)
}
