//! The processes below the caller: listing them, and ending them. No other is ever signalled.

use std::fs;

use fnv::FnvHashSet;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Signal, WaitOptions, getpid, pidfd_send_signal};

use crate::process::{Pid, ancestors, numbers_in, open, threads};

/// With more processes than this, some may be multiplying.
const CROWD: usize = 32;

/// Every process below the caller, zombies included, oldest first. The caller must be the first
/// process of its namespace or a subreaper, so that orphans stay below it.
pub fn others() -> Vec<Pid> {
    let own = getpid().as_raw_pid();
    if own == 1 {
        return numbers_in("/proc").split_off(1);
    }
    // Ids wrap around.
    let (mut all, newest) = (descendants(own), newest_id());
    all.sort_unstable_by_key(|process| (*process <= newest, *process));
    all
}

/// Whether an id that a target has named is that of one of [`others`].
pub(crate) fn is_ours(process: Pid) -> bool {
    let own = getpid().as_raw_pid();
    own == 1 || ancestors(process).any(|one| one == own)
}

/// The id that was last given to a process or a thread.
pub fn newest_id() -> Pid {
    in_load(4, ' ')
}

/// How many threads there are, whoever has started them.
pub fn tasks_on_machine() -> u64 {
    in_load(3, '/').unsigned_abs().into()
}

/// The last number in one of the words of `/proc/loadavg`.
fn in_load(word: usize, separator: char) -> i32 {
    let load = fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let number = load
        .split_whitespace()
        .nth(word)
        .and_then(|word| word.rsplit(separator).next()?.parse().ok());
    number.unwrap_or(0)
}

fn descendants(root: Pid) -> Vec<Pid> {
    let children_file =
        |process: Pid, thread: Pid| format!("/proc/{process}/task/{thread}/children");
    // Not every kernel has that file.
    if !fs::exists(children_file(root, root)).unwrap_or(false) {
        let mut all = numbers_in("/proc");
        all.retain(|process| ancestors(*process).any(|one| one == root));
        return all;
    }
    let (mut all, mut next) = (vec![root], 0);
    while let Some(&process) = all.get(next) {
        for thread in threads(process) {
            let list = fs::read_to_string(children_file(process, thread)).unwrap_or_default();
            all.extend(
                list.split_whitespace()
                    .filter_map(|id| id.parse::<Pid>().ok()),
            );
        }
        next += 1;
    }
    all.split_off(1)
}

/// From outside a sandbox: the descendant of `supervisor` that has this id inside.
pub fn find_outside(supervisor: Pid, inside: Pid) -> Option<Pid> {
    descendants(supervisor).into_iter().find(|process| {
        let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
        let ids = status.lines().find_map(|line| line.strip_prefix("NSpid:"));
        ids.and_then(|ids| ids.split_whitespace().take(2).last()?.parse().ok()) == Some(inside)
    })
}

fn send(process: Pid, signal: Signal) {
    // It fails only for a process that has ended already.
    let _ = open(process).map(|handle| pidfd_send_signal(&handle, signal));
}

/// Kills one of [`others`], unless it has ended.
pub fn kill(process: Pid) {
    if is_ours(process) {
        send(process, Signal::KILL);
    }
}

/// Those that are not yet `known`, which they then are.
fn newcomers(known: &mut FnvHashSet<Pid>) -> Option<Vec<Pid>> {
    let mut fresh = others();
    fresh.retain(|process| known.insert(*process));
    (!fresh.is_empty()).then_some(fresh)
}

/// Kills all [`others`] but those `spared`, and returns when they have ended.
pub fn end_all_but(spared: &[Pid]) {
    // Tearing down a large process takes a while. One stuck in the kernel must not stop us for ever.
    const PATIENCE: Timespec = Timespec {
        tv_sec: 5,
        tv_nsec: 0,
    };
    let mut known = spared.iter().copied().collect();
    // A process may fork while we look, so look again until nothing is new.
    while let Some(mut doomed) = newcomers(&mut known) {
        // Each death would make room for another birth, so a crowd is first brought to a halt.
        let mut halted = 0;
        while doomed.len() > CROWD.max(halted) {
            doomed[halted..]
                .iter()
                .for_each(|process| send(*process, Signal::STOP));
            halted = doomed.len();
            doomed.extend(newcomers(&mut known).unwrap_or_default());
        }
        for process in &doomed {
            send(*process, Signal::KILL);
        }
        for handle in doomed.iter().filter_map(|process| open(*process).ok()) {
            let _ = poll(&mut [PollFd::new(&handle, PollFlags::IN)], Some(&PATIENCE));
        }
    }
    // Copies are made without an exit signal, and only this flag waits for such children.
    let any_kind = libc::__WALL.cast_unsigned() | libc::WNOHANG.cast_unsigned();
    while let Ok(Some(_)) = rustix::process::wait(WaitOptions::from_bits_retain(any_kind)) {}
}
