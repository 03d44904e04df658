//! The supervisor's end of the preloaded runtime.
#![expect(unsafe_code)]

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use pixelfuzz_protocol::{
    ANY_PROCESS, CONTROL_SIGNAL, PACING_VARIABLE, Request, SHARED_VARIABLE, Shared, Text,
};
use rustix::fd::OwnedFd;
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use rustix::thread::futex;

use crate::Context;
use crate::process::{self, Pid};
use crate::segment::Segment;

/// A thread that is waiting for a virtual time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sleeper {
    /// When it is to be woken.
    pub deadline: Duration,
    thread: Pid,
    process: Pid,
    slot: usize,
}

/// The memory that is shared with every process that has the runtime.
///
/// A target with a wild pointer can write anything there, so no value read from it is trusted.
pub struct Runtime {
    segment: Segment,
    pub(crate) listener: OwnedFd,
}

fn nanoseconds(time: Duration) -> u64 {
    u64::try_from(time.as_nanos()).unwrap_or(u64::MAX)
}

impl Runtime {
    /// The shared object to preload.
    pub const LIBRARY: &[u8] = include_bytes!(env!("PIXELFUZZ_RUNTIME"));
    /// The name that it must have on disk.
    pub const FILE_NAME: &str = "libpixelfuzz.so";

    /// Creates the shared memory, with the virtual clock on or off.
    pub fn new(virtual_clock: bool) -> io::Result<Self> {
        let (family, kind) = (AddressFamily::UNIX, SocketType::SEQPACKET);
        let listener = net::socket_with(family, kind, SocketFlags::CLOEXEC, None)?;
        // An unnamed address makes the kernel choose a free abstract name.
        net::bind(&listener, &SocketAddrUnix::new_unnamed()).cannot("bind a control socket")?;
        net::listen(&listener, 64)?;
        let address = SocketAddrUnix::try_from(net::getsockname(&listener)?)?;

        let segment = Segment::new(size_of::<Shared>())?;
        let runtime = Self { segment, listener };
        let shared = runtime.shared();
        let name = address.abstract_name().unwrap_or_default();
        shared.control_address.set(name);
        shared.virtual_clock.store(virtual_clock, SeqCst);
        // Programs take a time of zero for "never", and subtract from the time.
        runtime.set_now(Duration::from_secs(1000));
        Ok(runtime)
    }

    pub(crate) fn shared(&self) -> &Shared {
        // SAFETY: the segment has that size and lives as long as `self`. `Shared` is all atomics.
        unsafe { &*self.segment.as_ptr() }
    }

    pub(crate) fn segment_id(&self) -> i32 {
        self.segment.id()
    }

    /// The environment variable by which the runtime finds the supervisor.
    pub fn variable(&self) -> (&'static OsStr, String) {
        let name = OsStr::from_bytes(SHARED_VARIABLE.to_bytes());
        (name, self.segment.id().to_string())
    }

    /// Whether the runtime is loaded in a process.
    pub fn is_in(process: Pid) -> bool {
        process::has_loaded(process, [Self::FILE_NAME])
    }

    /// Forgets all that belonged to the processes of a run, which must have ended.
    pub fn clear(&self) {
        let shared = self.shared();
        for timer in &shared.timers {
            timer.deadline.store(0, SeqCst);
            timer.thread.store(0, SeqCst);
        }
        for alias in &shared.pid_aliases {
            alias.frozen.store(0, SeqCst);
        }
        shared.watched_paths.set(&[]);
        shared.typed.set(&[]);
        shared.sample.modules.set(&[]);
        shared.held_work.store(0, SeqCst);
        shared.owed_work.store(0, SeqCst);
        shared.operation.verb.store(0, SeqCst);
        shared.application.store(0, SeqCst);
        self.clear_fault();
        shared.held.store(0, SeqCst);
        shared.hold_before_main.store(false, SeqCst);
        shared.arm_before_main.store(false, SeqCst);
        shared.serve_forks.store(false, SeqCst);
    }

    /// The time on the virtual clock.
    pub fn now(&self) -> Duration {
        Duration::from_nanos(self.shared().now.load(SeqCst))
    }

    /// Moves the virtual clock, without waking anyone.
    pub fn set_now(&self, time: Duration) {
        self.shared().now.store(nanoseconds(time), SeqCst);
    }

    /// The thread whose deadline comes first. Among equals it is the oldest thread.
    pub fn next_sleeper(&self) -> Option<Sleeper> {
        let timers = self.shared().timers.iter().enumerate();
        let waiting = timers.filter_map(|(slot, timer)| match timer.deadline.load(SeqCst) {
            0 => None,
            deadline => Some(Sleeper {
                deadline: Duration::from_nanos(deadline),
                thread: timer.thread.load(SeqCst),
                process: timer.process.load(SeqCst),
                slot,
            }),
        });
        waiting.min()
    }

    /// Interrupts a sleeper, which then looks at the clock.
    pub fn wake(&self, sleeper: Sleeper) {
        if !process::is_ours(sleeper.process)
            || send(sleeper.process, sleeper.thread, Request::Wake).is_err()
        {
            self.forget(sleeper);
        }
    }

    /// Sends a request that leaves a sample. Returns whether the thread has answered.
    pub(crate) fn request_sample(&self, process: Pid, thread: Pid, request: Request) -> bool {
        /// A thread answers as soon as it is given the processor. One of Python's or QML's first copies its process.
        const MOST_MILLISECONDS: u32 = 1000;
        let is_whole = &self.shared().sample.is_whole;
        is_whole.store(false, SeqCst);
        send(process, thread, request).is_ok()
            && (0..MOST_MILLISECONDS).any(|_| {
                std::thread::sleep(Duration::from_millis(1));
                is_whole.load(SeqCst)
            })
    }

    /// Drops a deadline that is still there after its thread has had its chance to wake.
    pub fn forget(&self, sleeper: Sleeper) {
        self.shared().timers[sleeper.slot].release(nanoseconds(sleeper.deadline));
    }

    /// Asks to be told of the next thread that goes to sleep. Call it before looking at the threads,
    /// and [`Self::await_sleeper`] after.
    pub fn listen(&self) {
        self.shared().listening.store(1, SeqCst);
    }

    /// Returns once a thread has gone to sleep since [`Self::listen`], or after `timeout`. Tells
    /// which it was.
    pub fn await_sleeper(&self, timeout: Duration) -> bool {
        let timeout = futex::Timespec::try_from(timeout).ok();
        let listening = &self.shared().listening;
        futex::wait(listening, futex::Flags::empty(), 1, timeout.as_ref())
            != Err(rustix::io::Errno::TIMEDOUT)
    }

    /// Records that everything has been found asleep.
    pub fn note_idle(&self) {
        self.shared().listening.store(0, SeqCst);
        self.shared().idle_count.fetch_add(1, SeqCst);
    }

    /// The environment variable that makes a loop which draws without ever waiting sleep for a frame.
    pub fn pacing_variable() -> &'static OsStr {
        OsStr::from_bytes(PACING_VARIABLE.to_bytes())
    }

    /// Sets which program is the application, among those that the command may start.
    pub fn set_executable(&self, path: &Path) {
        self.shared().executable.set(path.as_os_str().as_bytes());
    }

    /// Sets the process whose faults count as crashes.
    pub fn set_application(&self, process: Pid) {
        self.shared().application.store(process, SeqCst);
    }

    /// The process that was last given to [`Self::set_application`].
    pub fn application(&self) -> Pid {
        self.shared().application.load(SeqCst)
    }

    /// Makes the faults of the next application count from its start on.
    pub fn expect_application(&self) {
        self.set_application(ANY_PROCESS);
    }

    /// Has each new process check whether it is a guest of QEMU.
    pub fn expect_emulator(&self) {
        self.shared().has_emulator.store(true, SeqCst);
    }

    /// Makes the application a fork server before `main`, until the next [`Self::clear`].
    pub fn serve_forks(&self) {
        self.shared().serve_forks.store(true, SeqCst);
    }

    /// A fatal signal that the application received and has not recovered from.
    pub fn fault(&self) -> Option<i32> {
        Some(self.shared().fault.load(SeqCst)).filter(|signal| (1..32).contains(signal))
    }

    /// Forgets the recorded fault, the exit sample and the messages.
    pub fn clear_fault(&self) {
        self.shared().fault.store(0, SeqCst);
        self.shared().has_exited.store(false, SeqCst);
        self.forget_events();
    }

    /// Drops the samples of messages and of helpers' faults.
    pub fn forget_events(&self) {
        self.shared().messages.clear();
        self.shared().helper_faults.clear();
    }

    /// A digest of the messages that have left samples, if any has.
    pub fn message_digest(&self) -> Option<u64> {
        let places = self.shared().messages.iter().map(|event| {
            // The depth of the stack tells most callers apart, and costs nothing.
            let depth = event.sample.stack.bytes().count() as u64;
            event.cause.load(SeqCst) ^ depth
        });
        places.reduce(|digest, next| digest.rotate_left(7) ^ next)
    }

    /// Has the application leave a sample as it exits with an error.
    pub fn sample_exits(&self) {
        self.shared().samples_exits.store(true, SeqCst);
    }

    /// Whether the application has left such a sample.
    pub fn has_exit_sample(&self) -> bool {
        self.shared().has_exited.load(SeqCst)
    }

    /// Makes the application sleep before `main`, until the next [`Self::clear`].
    pub fn hold_before_main(&self) {
        self.shared().hold_before_main.store(true, SeqCst);
    }

    /// The process that sleeps before `main`.
    pub fn held(&self) -> Option<Pid> {
        Some(self.shared().held.load(SeqCst)).filter(|process| *process > 0)
    }

    /// Makes the children of a fork server enter its working directory anew.
    pub fn follow_fork_server(&self, server: Pid) -> io::Result<()> {
        let directory = std::fs::read_link(format!("/proc/{server}/cwd"))?;
        let terminated = [directory.as_os_str().as_bytes(), b"\0"].concat();
        self.shared().directory.set(&terminated);
        self.shared().fork_server.store(server, SeqCst);
        Ok(())
    }

    /// Undoes [`Self::follow_fork_server`], before another process gets the server's id.
    pub fn forget_fork_server(&self) {
        self.shared().fork_server.store(0, SeqCst);
    }

    pub(crate) fn watched_paths(&self) -> Vec<PathBuf> {
        let paths = entries(&self.shared().watched_paths).into_iter();
        paths.map(|path| OsString::from_vec(path).into()).collect()
    }
}

/// The entries of a list in which each is ended by a zero.
pub(crate) fn entries<const N: usize>(list: &Text<N>) -> Vec<Vec<u8>> {
    let bytes: Vec<_> = list.bytes().collect();
    let all = bytes.split(|byte| *byte == 0).filter(|one| !one.is_empty());
    all.map(<[u8]>::to_vec).collect()
}

/// `siginfo_t` as `sigqueue` fills it in.
#[repr(C)]
struct QueuedSignal {
    number: i32,
    errno: i32,
    code: i32,
    sender: [i32; 3],
    value: usize,
    rest: [u64; 12],
}

/// Sends a request to one thread.
pub(crate) fn send(process: Pid, thread: Pid, request: Request) -> io::Result<()> {
    const { assert!(size_of::<QueuedSignal>() == size_of::<libc::siginfo_t>()) };
    let info = QueuedSignal {
        number: CONTROL_SIGNAL,
        errno: 0,
        code: libc::SI_QUEUE,
        sender: [0; 3],
        value: request.encode(),
        rest: [0; 12],
    };
    let call = libc::SYS_rt_tgsigqueueinfo;
    // SAFETY: the kernel only reads the information, which has the size that it expects.
    match unsafe { libc::syscall(call, process, thread, CONTROL_SIGNAL, &raw const info) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
