//! The process that outlives a sandbox, to end it and to clear up after it.

use std::io;
use std::os::fd::BorrowedFd;
use std::path::Path;

use pixelfuzz_instrumentation::process::end_all_but;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{self, Pid, PidfdFlags, Signal, WaitOptions};

use super::folder_copy;
use super::paths::has_namespaces;

/// Returns in a child. The calling process, which must have a single thread, waits until `lifeline`
/// is closed or the child ends. Then it ends all below it, removes `folder`, and exits.
pub fn fork(lifeline: BorrowedFd, folder: Option<&Path>) -> io::Result<()> {
    process::set_child_subreaper(Some(process::getpid()))?;
    // SAFETY: the process has a single thread.
    let child = unsafe { libc::fork() };
    if child < 0 {
        return Err(io::Error::last_os_error());
    }
    let Some(child) = Pid::from_raw(child) else {
        process::set_child_subreaper(Some(process::getpid()))?;
        return Ok(process::set_parent_process_death_signal(Some(
            Signal::KILL,
        ))?);
    };
    if let Ok(handle) = process::pidfd_open(child, PidfdFlags::empty()) {
        let mut events = [
            PollFd::new(&lifeline, PollFlags::RDHUP),
            PollFd::new(&handle, PollFlags::IN),
        ];
        while poll(&mut events, None).is_err() {}
    }
    // The kernel ends a namespace's processes with its first one. Without one, they come to us.
    let _ = process::kill_process(child, Signal::KILL);
    let _ = process::waitpid(Some(child), WaitOptions::empty());
    if !has_namespaces() {
        end_all_but(&[]);
    }
    let _ = folder.map(folder_copy::remove);
    std::process::exit(0)
}
