//! The processes below the caller: listing them, and ending them. No other is ever signalled.

use std::fs;
use std::time::Duration;

use fnv::FnvHashSet;
use rustix::process::{Signal, WaitOptions, getpid, pidfd_send_signal};

use super::procfs::{Pid, ancestors, await_exit, numbers_in, open, status_field, threads};

/// More processes than this may be a fork bomb.
const MANY_PROCESSES: usize = 32;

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
    load().map_or(0, |(_, newest)| newest)
}

/// How many threads there are, whoever has started them.
pub fn tasks_on_machine() -> u64 {
    load().map_or(0, |(tasks, _)| tasks)
}

fn load() -> Option<(u64, Pid)> {
    parse_load(&fs::read("/proc/loadavg").ok()?)
}

/// The number of threads and the newest id, with which the line in `/proc/loadavg` ends.
pub(crate) fn parse_load(load: &[u8]) -> Option<(u64, Pid)> {
    let line = str::from_utf8(load).ok()?.lines().next()?;
    let (tasks, newest) = line.split_once('/')?.1.split_once(' ')?;
    tasks.parse().ok().zip(newest.parse().ok())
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
            all.extend(list.split_whitespace().flat_map(str::parse::<Pid>));
        }
        next += 1;
    }
    all.split_off(1)
}

/// From outside a sandbox: the descendant of `supervisor` that has this id inside.
pub fn find_outside(supervisor: Pid, inside: Pid) -> Option<Pid> {
    descendants(supervisor).into_iter().find(|process| {
        let ids = status_field(format!("/proc/{process}"), "NSpid:");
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

/// Kills some of [`others`], and returns when they have ended.
pub(crate) fn kill_and_wait(processes: &[Pid]) {
    // Tearing down a large process takes a while. One stuck in the kernel must not stop us for ever.
    const TIMEOUT: Duration = Duration::from_secs(5);
    for process in processes {
        send(*process, Signal::KILL);
    }
    for handle in processes.iter().flat_map(|process| open(*process)) {
        let _ = await_exit(&handle, TIMEOUT);
    }
}

/// The processes that are not in `known`, to which they are added.
fn unseen(known: &mut FnvHashSet<Pid>) -> Option<Vec<Pid>> {
    let mut fresh = others();
    fresh.retain(|process| known.insert(*process));
    (!fresh.is_empty()).then_some(fresh)
}

/// Kills all [`others`] but those `spared`, and returns when they have ended.
pub fn end_all_but(spared: &[Pid]) {
    let mut known = spared.iter().copied().collect();
    // A process may fork while we look, so look again until nothing is new.
    while let Some(mut targets) = unseen(&mut known) {
        // In a fork bomb each kill makes room for another fork, so many processes are stopped first.
        let mut stopped = 0;
        while targets.len() > MANY_PROCESSES.max(stopped) {
            for process in &targets[stopped..] {
                send(*process, Signal::STOP);
            }
            stopped = targets.len();
            targets.extend(unseen(&mut known).unwrap_or_default());
        }
        kill_and_wait(&targets);
    }
    // Copies are made without an exit signal, and only this flag waits for such children.
    let any_kind = libc::__WALL.cast_unsigned() | libc::WNOHANG.cast_unsigned();
    while let Ok(Some(_)) = rustix::process::wait(WaitOptions::from_bits_retain(any_kind)) {}
}
