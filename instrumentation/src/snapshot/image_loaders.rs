//! The helper processes in which glycin decodes images for GTK and `GdkPixbuf`.
//!
//! They run under bwrap, with namespaces of their own and an empty environment, so they have no
//! runtime and cannot be frozen. Glycin keeps each for half a minute after its last image, and
//! starts another when it finds one gone. So they can be ended before a freeze.

use crate::process::{self, Pid};

/// Whether a command line is that of a loader, or of a bwrap that runs one.
fn runs_loader(command_line: &[u8]) -> bool {
    let is_loader = |word: &[u8]| memchr::memmem::find(word, b"/glycin-loaders/").is_some();
    let mut words = command_line.split(|byte| *byte == 0);
    let program = words.next().unwrap_or_default();
    let is_bwrap = program.rsplit(|byte| *byte == b'/').next() == Some(b"bwrap");
    is_loader(program) || (is_bwrap && words.any(is_loader))
}

/// Ends the image loaders among these processes of the run, and returns when they have ended.
pub fn end_image_loaders(processes: &[Pid]) -> std::io::Result<()> {
    let is_loader = |process: &Pid| {
        std::fs::read(format!("/proc/{process}/cmdline")).is_ok_and(|line| runs_loader(&line))
    };
    let loaders: Vec<_> = processes.iter().copied().filter(is_loader).collect();
    process::kill_and_wait(&loaders);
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
