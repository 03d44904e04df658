//! Starting a program in the view.

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use pixelfuzz_instrumentation::process::Pid;
use rustix::process::{Resource, Rlimit, setrlimit};

use super::{HOME, Sandbox};

/// A program and all that it is given.
pub struct Launch<'a> {
    /// The program and its arguments.
    pub command: &'a [OsString],
    /// Its working directory. If the view does not have it, the home takes its place.
    pub directory: &'a OsStr,
    pub environment: &'a BTreeMap<OsString, OsString>,
    pub streams: Streams<'a>,
    /// Further descriptors, and their numbers in the program.
    pub descriptors: &'a [(BorrowedFd<'a>, RawFd)],
    /// The most address space, in bytes.
    pub memory: Option<u64>,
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

impl Sandbox {
    /// Starts a program as a child of the supervisor.
    pub fn launch(&self, launch: &Launch) -> io::Result<Pid> {
        let (program, arguments) = launch
            .command
            .split_first()
            .ok_or(io::ErrorKind::NotFound)?;
        let mut command = Command::new(program);
        command.args(arguments).env_clear().envs(launch.environment);
        let Streams {
            input,
            output,
            errors,
        } = launch.streams;
        let input = input.map(|file| file.try_clone_to_owned()).transpose()?;
        command
            .stdin(input.map_or_else(Stdio::null, Stdio::from))
            .stdout(output.try_clone_to_owned()?)
            .stderr(errors.try_clone_to_owned()?);

        let namespace = self.namespace.as_raw_fd();
        let directory = CString::new(launch.directory.as_bytes())?;
        let descriptors: Vec<_> = launch
            .descriptors
            .iter()
            .map(|(one, number)| (one.as_raw_fd(), *number))
            .collect();
        let memory = launch.memory;
        let confine = move || {
            // SAFETY: none of these calls takes a pointer, and the descriptors outlive `spawn`.
            let failed = unsafe {
                // The same addresses in every run give pointer-keyed tables the same order.
                libc::personality(libc::ADDR_NO_RANDOMIZE.cast_unsigned().into());
                libc::setns(namespace, libc::CLONE_NEWNS) != 0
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
            rustix::process::chdir(&directory).or_else(|_| rustix::process::chdir(HOME))?;
            rustix::process::setsid()?;
            rustix::thread::set_no_new_privs(true)?;
            let limit = |value| Rlimit {
                current: Some(value),
                maximum: Some(value),
            };
            // Only a limit of 1 stops the kernel from piping a core to a crash reporter.
            let _ = setrlimit(Resource::Core, limit(1));
            memory.map_or(Ok(()), |bytes| Ok(setrlimit(Resource::As, limit(bytes))?))
        };
        // SAFETY: the supervisor has a single thread, so the child may do anything before `exec`.
        let child = unsafe { command.pre_exec(confine) }.spawn()?;
        Ok(child.id().cast_signed())
    }
}
