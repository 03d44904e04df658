//! What `/proc` says about a process.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;
use std::{fs, io};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fd::OwnedFd;
use rustix::process::{PidfdFlags, WaitOptions, pidfd_open};

/// The id of a process or thread inside the sandbox.
pub type Pid = i32;

/// The entries of a folder whose names are numbers, in order.
pub(crate) fn numbers_in(folder: impl AsRef<Path>) -> Vec<i32> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let number = |entry: fs::DirEntry| entry.file_name().to_str()?.parse().ok();
    let mut numbers: Vec<_> = entries.filter_map(number).collect();
    numbers.sort_unstable();
    numbers
}

/// The threads of a process.
pub fn threads(process: Pid) -> Vec<Pid> {
    numbers_in(format!("/proc/{process}/task"))
}

/// How many descriptors a process has open.
pub fn descriptor_count(process: Pid) -> usize {
    numbers_in(format!("/proc/{process}/fd")).len()
}

/// The oldest thread of a process that wants the processor now.
pub fn running_thread(process: Pid) -> Option<Pid> {
    threads(process).into_iter().find(|thread| {
        let stat = fs::read(format!("/proc/{process}/task/{thread}/stat")).unwrap_or_default();
        stat_fields(&stat).next() == Some("R")
    })
}

/// The fields of a `stat` file from the third on. The second is a name that may contain anything.
pub(crate) fn stat_fields(stat: &[u8]) -> impl Iterator<Item = &str> {
    let rest = memchr::memrchr(b')', stat).map_or(&[][..], |end| &stat[end + 1..]);
    str::from_utf8(rest).unwrap_or("").split_ascii_whitespace()
}

/// Whether a process is still there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    /// At least one thread is left.
    Running,
    /// It has ended, and its parent has not collected it.
    Ended(ExitStatus),
    /// It has been collected.
    Gone,
}

/// Looks at a process without collecting it, which works for other processes' children too.
pub fn life(process: Pid) -> Life {
    // This follows every input, and `fs::read` would take six calls for a file of unknown size.
    let mut stat = [0; 2048];
    let file = fs::File::open(format!("/proc/{process}/stat"));
    let Ok(length) = file.and_then(|mut file| io::Read::read(&mut file, &mut stat)) else {
        return Life::Gone;
    };
    // proc(5) numbers them 3 (state), 20 (num_threads) and 52 (exit_code).
    let fields: Vec<_> = stat_fields(&stat[..length]).collect();
    match (fields.first(), fields.get(17), fields.get(49)) {
        (Some(&"Z"), Some(&"1"), Some(code)) => {
            Life::Ended(ExitStatus::from_raw(code.parse().unwrap_or(0)))
        }
        (Some(&"X") | None, ..) => Life::Gone,
        _ => Life::Running,
    }
}

/// The field of its `stat` file that has this number in proc(5).
fn stat_number<T: std::str::FromStr>(process: Pid, number: usize) -> Option<T> {
    let stat = fs::read(format!("/proc/{process}/stat")).ok()?;
    stat_fields(&stat).nth(number - 3)?.parse().ok()
}

/// Whether a signal has stopped it.
pub fn is_stopped(process: Pid) -> bool {
    stat_number(process, 3) == Some('T')
}

/// Whether it has begun a session, as the shell in a terminal has.
pub fn leads_session(process: Pid) -> bool {
    stat_number(process, 6) == Some(process)
}

/// The device number of its controlling terminal, which is 0 for none.
pub fn controlling_terminal(process: Pid) -> Option<u64> {
    stat_number(process, 7)
}

/// The process's parent, its parent's parent, and so on.
pub fn ancestors(process: Pid) -> impl Iterator<Item = Pid> {
    let parent = |child: &Pid| {
        let stat = fs::read(format!("/proc/{child}/stat")).ok()?;
        stat_fields(&stat).nth(1)?.parse().ok().filter(|id| *id > 0)
    };
    std::iter::successors(parent(&process), parent)
}

/// Whether the process is doing nothing but wait for a child, as a wrapper script does.
pub fn awaits_a_child(process: Pid) -> bool {
    let call = fs::read_to_string(format!("/proc/{process}/syscall")).unwrap_or_default();
    let number = call.split(' ').next().and_then(|text| text.parse().ok());
    matches!(number, Some(libc::SYS_wait4 | libc::SYS_waitid))
}

/// The program that a process runs.
pub fn executable(process: Pid) -> io::Result<PathBuf> {
    fs::read_link(format!("/proc/{process}/exe"))
}

/// The bytes of memory that a process has written and that no file holds. It may share them with
/// its copies.
pub fn written_memory(process: Pid) -> u64 {
    in_status(process, "RssAnon:") << 10
}

/// Its [`written_memory`] plus the shared memory that it has touched.
pub fn held_memory(process: Pid) -> u64 {
    written_memory(process) + (in_status(process, "RssShmem:") << 10)
}

/// How often the main thread has gone to sleep.
pub fn sleeps(process: Pid) -> u64 {
    in_status(process, "voluntary_ctxt_switches:")
}

/// The time for which a process's threads have had the processor, to the nanosecond.
#[expect(unsafe_code)]
pub fn processor_time(process: Pid) -> Option<Duration> {
    /// `clock_getcpuclockid` makes its ID the same way, after a system call that only checks it.
    const SCHEDULER_CLOCK: libc::clockid_t = 2;
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the kernel writes only the time.
    let is_read =
        unsafe { libc::clock_gettime(!process << 3 | SCHEDULER_CLOCK, &raw mut time) } == 0;
    Some(Duration::new(
        time.tv_sec.try_into().ok()?,
        time.tv_nsec.try_into().ok()?,
    ))
    .filter(|_| is_read)
}

/// Whether a thread blocks a signal.
pub(crate) fn blocks(process: Pid, thread: Pid, signal: i32) -> bool {
    let digits = status_field(format!("/proc/{process}/task/{thread}"), "SigBlk:");
    let set = digits.and_then(|digits| u64::from_str_radix(digits.trim(), 16).ok());
    set.is_some_and(|set| set >> (signal - 1) & 1 == 1)
}

/// The rest of the line that starts with `key`, in the `status` file of a folder in `/proc`.
pub(super) fn status_field(folder: String, key: &str) -> Option<String> {
    let status = fs::read_to_string(folder + "/status").ok()?;
    let rest = status.lines().find_map(|line| line.strip_prefix(key));
    rest.map(String::from)
}

fn in_status(process: Pid, key: &str) -> u64 {
    let line = status_field(format!("/proc/{process}"), key);
    let number = line.and_then(|line| line.split_whitespace().next()?.parse().ok());
    number.unwrap_or(0)
}

/// The process's name, escaped for use in messages.
pub fn name(process: Pid) -> String {
    let name = fs::read(format!("/proc/{process}/comm")).unwrap_or_default();
    let name = String::from_utf8_lossy(&name);
    name.trim_end().escape_debug().to_string()
}

/// One line of `/proc/PID/maps`.
#[derive(Debug, PartialEq, Eq)]
pub struct Mapping {
    /// The addresses.
    pub range: std::ops::Range<u64>,
    /// As in `rw-s`.
    pub permissions: String,
    /// Where in the file it starts.
    pub offset: u64,
    /// The file's inode, or the id of a System V segment.
    pub inode: u64,
    /// The file, which ends in ` (deleted)` if it has no name.
    pub path: PathBuf,
}

impl Mapping {
    fn parse(line: &[u8]) -> Option<Self> {
        let mut fields = line.splitn(6, |byte| *byte == b' ');
        let mut text = || str::from_utf8(fields.next()?).ok();
        let hex = |text: &str| u64::from_str_radix(text, 16).ok();
        let (start, end) = text()?.split_once('-')?;
        let (permissions, offset, _device, inode) = (text()?, text()?, text()?, text()?);
        Some(Self {
            range: hex(start)?..hex(end)?,
            permissions: permissions.to_owned(),
            offset: hex(offset)?,
            inode: inode.parse().ok()?,
            path: OsStr::from_bytes(fields.next().unwrap_or_default().trim_ascii_start()).into(),
        })
    }
}

/// Whether a process is QEMU, with a guest in it.
pub fn is_emulated(process: Pid) -> bool {
    let path = executable(process).unwrap_or_default();
    path.file_name()
        .is_some_and(|name| name.to_string_lossy().contains("qemu"))
}

/// The parts of a process that may hold code. QEMU maps its guest's code as data.
pub fn code(process: Pid) -> Vec<Mapping> {
    let (mut all, is_emulated) = (mappings(process), is_emulated(process));
    all.retain(|one| {
        one.permissions.contains('x') || (is_emulated && one.permissions.starts_with("r-"))
    });
    all
}

/// The memory map of a process.
pub fn mappings(process: Pid) -> Vec<Mapping> {
    let maps = fs::read(format!("/proc/{process}/maps")).unwrap_or_default();
    let lines = maps.split(|byte| *byte == b'\n');
    lines.filter_map(Mapping::parse).collect()
}

pub(crate) fn open(process: Pid) -> io::Result<OwnedFd> {
    let id = rustix::process::Pid::from_raw(process.max(0)).ok_or(io::ErrorKind::NotFound)?;
    Ok(pidfd_open(id, PidfdFlags::empty())?)
}

/// Waits until the process behind a pidfd has ended, or for `limit`.
pub(crate) fn await_exit(handle: &OwnedFd, limit: Duration) -> io::Result<()> {
    let limit = Timespec::try_from(limit).ok();
    poll(&mut [PollFd::new(handle, PollFlags::IN)], limit.as_ref())?;
    Ok(())
}

/// Waits for a child to end, and collects it. Returns nothing if that takes longer than `limit`.
pub fn await_end(child: Pid, limit: Duration) -> io::Result<Option<ExitStatus>> {
    await_exit(&open(child)?, limit)?;
    let child = rustix::process::Pid::from_raw(child);
    let ended = rustix::process::waitpid(child, WaitOptions::NOHANG)?;
    Ok(ended.map(|(_, status)| ExitStatus::from_raw(status.as_raw())))
}

/// Whether a process has mapped a file whose name begins with one of these.
pub fn has_loaded(process: Pid, names: impl IntoIterator<Item = impl AsRef<[u8]>>) -> bool {
    let mappings = mappings(process);
    let files = || mappings.iter().filter_map(|one| one.path.file_name());
    (names.into_iter())
        .any(|name| files().any(|file| file.as_encoded_bytes().starts_with(name.as_ref())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_pass_for_a_state() {
        let fields: Vec<_> = stat_fields(b"7 (a) R (b) S 1 7").collect();
        assert_eq!(fields, ["S", "1", "7"]);
    }

    #[test]
    fn a_mapped_path_keeps_its_spaces() {
        let line = b"1000-3000 rw-s 00002000 00:01 9      /a b (deleted)";
        let mapping = Mapping::parse(line).unwrap();
        assert_eq!(mapping.range, 0x1000..0x3000);
        assert_eq!((mapping.offset, mapping.inode), (0x2000, 9));
        assert_eq!(mapping.path, Path::new("/a b (deleted)"));
    }
}
