//! The helper processes in which glycin decodes images for GTK and `GdkPixbuf`.
//!
//! They run under bwrap, with namespaces of their own and an empty environment, so they have no
//! runtime and cannot be frozen. Glycin keeps each for half a minute after its last image, and
//! starts another when it finds one gone. So they can be ended before a freeze.

use std::io;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::family;
use crate::process::{self, Pid};

/// Whether a command line is that of a loader, or of a bwrap that runs one.
fn runs_loader(command_line: &[u8]) -> bool {
    let is_loader = |word: &[u8]| memchr::memmem::find(word, b"/glycin-loaders/").is_some();
    let mut words = command_line.split(|byte| *byte == 0);
    let program = words.next().unwrap_or_default();
    let is_bwrap = program.rsplit(|byte| *byte == b'/').next() == Some(b"bwrap");
    is_loader(program) || (is_bwrap && words.any(is_loader))
}

/// Ends those of these processes that are image loaders, and returns when they have ended.
pub fn end_image_loaders(processes: &[Pid]) -> io::Result<()> {
    // Tearing down a namespace takes milliseconds. The freeze reports a process that is stuck.
    let limit = Timespec::try_from(Duration::from_secs(5)).ok();
    let is_loader = |process: &Pid| {
        std::fs::read(format!("/proc/{process}/cmdline")).is_ok_and(|line| runs_loader(&line))
    };
    let loaders: Vec<_> = processes.iter().copied().filter(is_loader).collect();
    let handles: Vec<_> = loaders.iter().flat_map(|one| process::open(*one)).collect();
    loaders.into_iter().for_each(family::kill);
    for handle in handles {
        poll(&mut [PollFd::new(&handle, PollFlags::IN)], limit.as_ref())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_program_that_only_names_a_loader_is_none() {
        let runs = |line: &str| super::runs_loader(line.replace(' ', "\0").as_bytes());
        let loader = "/usr/libexec/glycin-loaders/2+/glycin-svg --dbus-fd 9";
        assert!(runs(loader) && runs(&format!("/usr/bin/bwrap --unshare-all {loader}")));
        assert!(!runs(&format!("editor {loader}")) && !runs("bwrap --unshare-all viewer"));
    }
}
