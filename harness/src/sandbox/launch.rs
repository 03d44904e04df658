//! Starting a program in the view.

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use pixelfuzz_instrumentation::process::{self, Pid};
use rustix::process::{Resource, Rlimit, setrlimit};

use super::landlock::Restrictions;
use super::paths::{HOME, own_path};

/// The limit for the whole sandbox, with all its checkpoints.
const MOST_THREADS: u64 = 4096;

/// A program's environment variables.
pub type Environment = BTreeMap<OsString, OsString>;

/// A program and all that it is given.
pub struct Launch<'a> {
    /// The program and its arguments.
    pub command: &'a [OsString],
    /// Its working directory. If the view does not have it, the home takes its place.
    pub directory: &'a OsStr,
    pub environment: &'a Environment,
    pub streams: Streams<'a>,
    /// Further descriptors, and their numbers in the program.
    pub descriptors: &'a [(BorrowedFd<'a>, RawFd)],
    /// The most address space, in bytes.
    pub memory: Option<u64>,
    /// Whether it runs without Landlock. The X server must write its keyboard map on the host.
    pub is_trusted: bool,
}

/// A program's standard input, output and error.
#[derive(Clone, Copy)]
pub struct Streams<'a> {
    pub input: Option<BorrowedFd<'a>>,
    pub output: BorrowedFd<'a>,
    pub errors: BorrowedFd<'a>,
}

impl<'a> Streams<'a> {
    /// No input, and all else to one place.
    pub fn to(output: BorrowedFd<'a>) -> Self {
        Self {
            input: None,
            output,
            errors: output,
        }
    }
}

impl<'a> Launch<'a> {
    /// An untrusted program, with no further descriptors and no limit on its memory.
    pub fn new(
        command: &'a [OsString],
        directory: &'a OsStr,
        environment: &'a Environment,
        streams: Streams<'a>,
    ) -> Self {
        Self {
            command,
            directory,
            environment,
            streams,
            descriptors: &[],
            memory: None,
            is_trusted: false,
        }
    }

    /// Starts the program in a mount namespace, or under Landlock's restrictions.
    pub(super) fn spawn(
        &self,
        namespace: Option<RawFd>,
        restrictions: Option<&Restrictions>,
    ) -> io::Result<Pid> {
        let (program, arguments) = self.command.split_first().ok_or(io::ErrorKind::NotFound)?;
        let mut command = Command::new(program);
        command.args(arguments).env_clear().envs(self.environment);
        let Streams {
            input,
            output,
            errors,
        } = self.streams;
        let input = input.map(|file| file.try_clone_to_owned()).transpose()?;
        command
            .stdin(input.map_or_else(Stdio::null, Stdio::from))
            .stdout(output.try_clone_to_owned()?)
            .stderr(errors.try_clone_to_owned()?);

        let restrictions = restrictions.filter(|_| !self.is_trusted);
        let mut restrictions = restrictions.map(Restrictions::try_clone).transpose()?;
        let directory = CString::new(self.directory.as_bytes())?;
        let descriptors: Vec<_> = self
            .descriptors
            .iter()
            .map(|(one, number)| (one.as_raw_fd(), *number))
            .collect();
        let (memory, home) = (self.memory, own_path(HOME));
        let confine = move || {
            // SAFETY: none of these calls takes a pointer, and the descriptors outlive `spawn`.
            let failed = unsafe {
                // The same addresses in every run give pointer-keyed tables the same order.
                libc::personality(libc::ADDR_NO_RANDOMIZE.cast_unsigned().into());
                namespace.is_some_and(|namespace| libc::setns(namespace, libc::CLONE_NEWNS) != 0)
                    || libc::syscall(
                        libc::SYS_close_range,
                        3,
                        u32::MAX,
                        libc::CLOSE_RANGE_CLOEXEC,
                    ) != 0
                    || descriptors
                        .iter()
                        .any(|(from, to)| libc::dup2(*from, *to) < 0)
            };
            if failed {
                return Err(io::Error::last_os_error());
            }
            rustix::process::chdir(&directory).or_else(|_| rustix::process::chdir(&home))?;
            rustix::process::setsid()?;
            rustix::thread::set_no_new_privs(true)?;
            set_limits(memory)?;
            restrictions.take().map_or(Ok(()), Restrictions::apply)
        };
        // SAFETY: the supervisor has a single thread, so the child may do anything before `exec`.
        let child = unsafe { command.pre_exec(confine) }.spawn()?;
        Ok(child.id().cast_signed())
    }
}

fn set_limits(memory: Option<u64>) -> io::Result<()> {
    let limit = |value| Rlimit {
        current: Some(value),
        maximum: Some(value),
    };
    // Only a limit of 1 stops the kernel from piping a core to a crash reporter.
    let _ = setrlimit(Resource::Core, limit(1));
    // It may count the user's other threads too. This fails where their limit is lower.
    let _ = setrlimit(
        Resource::Nproc,
        limit(process::tasks_on_machine() + MOST_THREADS),
    );
    // If memory runs out, the kernel is to end a target and nothing of the user's.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    memory.map_or(Ok(()), |bytes| Ok(setrlimit(Resource::As, limit(bytes))?))
}
