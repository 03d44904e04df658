//! The memory that every process in the sandbox shares with the supervisor.

use core::ffi::CStr;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicBool, AtomicI32, AtomicU8, AtomicU32, AtomicU64, AtomicUsize};

use crate::direct::Operation;
use crate::heap::Heap;
use crate::lines::Sources;
use crate::{Events, PathText, Sample, Text};

/// The environment variable that holds the System V id of the [`Shared`] segment.
pub const SHARED_VARIABLE: &CStr = c"PIXELFUZZ_SHARED";

/// The environment variable that is `1` for a program with a loop that draws and never waits. It is `0` for
/// the display server, which polls without waiting only while it has requests left.
pub const PACING_VARIABLE: &CStr = c"PIXELFUZZ_PACING";

/// How much of a typed text the runtime looks for.
pub const TYPED_BYTES: usize = 8;

/// As [`Shared::application`]: the process that runs [`Shared::executable`], whose id is not known yet.
pub const ANY_PROCESS: i32 = -1;

/// The shared state. It is all atomics, and zeroed memory is a valid start.
#[repr(C)]
pub struct Shared {
    /// Comes first, and [`Self::rear_guard`] last.
    pub front_guard: Guard,
    /// Whether programs read [`Self::now`] in place of the system's clocks.
    pub virtual_clock: AtomicBool,
    /// The virtual monotonic clock, in nanoseconds.
    pub now: AtomicU64,
    /// The deadlines that threads are waiting for.
    pub timers: [Timer; 512],
    /// How often the supervisor has found everything asleep.
    pub idle_count: AtomicU32,
    /// A futex, 1 while the supervisor wants to hear of the next thread that goes to sleep.
    pub listening: AtomicU32,

    /// The bits of [`frame`](crate::direct::frame) for the work that is to be put off.
    pub held_work: AtomicU8,
    /// The same for the work that has been put off, and is still owed.
    pub owed_work: AtomicU8,

    /// The process whose faults count, or [`ANY_PROCESS`].
    pub application: AtomicI32,
    /// A fatal signal from which the application has not recovered, or 0.
    pub fault: AtomicI32,
    /// The thread that got it, one that exits with an error, or one that has been asked for a sample.
    pub sample: Sample,
    /// Whether an exit with an error is worth a sample. A parser refuses most of its inputs so.
    pub samples_exits: AtomicBool,
    /// Whether such an exit has left its sample.
    pub has_exited: AtomicBool,
    /// The threads that have printed a critical message or a panic.
    pub messages: Events<32>,
    /// The threads that have died of a fault in other processes than the application.
    pub helper_faults: Events<4>,

    /// The application's executable, by which the runtime tells it from wrappers and helpers.
    pub executable: PathText,
    /// Whether the application is to sleep before `main`, so that it can be frozen there.
    pub hold_before_main: AtomicBool,
    /// The process that sleeps before `main`.
    pub held: AtomicI32,
    /// Whether the application is to arm its breakpoints before `main`.
    pub arm_before_main: AtomicBool,
    /// The System V id of the breakpoint table.
    pub breakpoints: AtomicI32,
    /// The coverage of an interpreted program.
    pub sources: Sources,

    /// Whether the application is to become a fork server before `main`.
    pub serve_forks: AtomicBool,
    /// Whether any process may be a guest of QEMU.
    pub has_emulator: AtomicBool,

    /// The fork server, whose children must enter [`Self::directory`] anew.
    pub fork_server: AtomicI32,
    /// The working directory of that server.
    pub directory: PathText,

    /// The abstract socket name at which frozen processes report.
    pub control_address: Text<100>,
    /// Every path given to `inotify_add_watch`, each ended by a zero. `/proc` shows only inodes.
    pub watched_paths: Text<65536>,
    /// The copies that stand for frozen processes in this run.
    pub pid_aliases: [PidAlias; 32],

    /// The number of the application's `Toolkit`.
    pub toolkit: AtomicU8,
    /// The number of a `Question` to the application's main thread, or 0.
    pub question: AtomicU8,
    /// The `Record`s that answer it. A large window takes 50 KiB.
    pub answer: Text<{ 4 << 20 }>,
    /// The direct input that the main loop is to perform.
    pub operation: Operation,

    /// The start and end of each range of code whose string comparisons are noted. The first
    /// that ends at 0 ends the list.
    pub own_code: [[AtomicUsize; 2]; 8],
    /// The start of what was typed last. Comparisons with it are noted whoever makes them.
    pub typed: Text<TYPED_BYTES>,
    /// For each such comparison that failed: three bytes from its caller's address, and then its two
    /// operands. Each of these is ended by a zero.
    pub operands: Text<{ 1 << 14 }>,
    /// How many comparisons each caller has logged, by a hash of the caller's address.
    pub noted: [AtomicU8; 1021],

    /// The System V id of the watch.
    pub watch: AtomicI32,
    /// Whether the next child of the fork server is to arm it.
    pub watch_child: AtomicBool,
    /// The command of each shell that was given a probe's mark, each ended by a zero.
    pub shell_commands: Text<{ 1 << 14 }>,

    /// The blocks that a check for a leak follows.
    pub heap: Heap,

    /// See [`Self::front_guard`].
    pub rear_guard: Guard,
}

/// A page that targets cannot touch. What is shared outlives a run, and so would the damage from a
/// buffer that overflows into it.
#[repr(C, align(4096))]
pub struct Guard([AtomicU8; 4096]);

/// A frozen process and its copy.
#[repr(C)]
pub struct PidAlias {
    /// The id that programs remember.
    pub frozen: AtomicI32,
    /// The id of the copy, which the old id stands for.
    pub copy: AtomicI32,
}

/// One thread's request to be woken at a virtual time.
#[repr(C)]
pub struct Timer {
    /// The thread to wake, or 0 for a free slot.
    pub thread: AtomicI32,
    /// The process of that thread.
    pub process: AtomicI32,
    /// When to wake it, or 0 while the slot is being filled or emptied.
    pub deadline: AtomicU64,
}

impl Timer {
    /// Frees the slot, unless it has passed to another deadline in the meantime.
    pub fn release(&self, deadline: u64) {
        let emptied = self.deadline.compare_exchange(deadline, 0, SeqCst, SeqCst);
        if emptied.is_ok() {
            self.thread.store(0, SeqCst);
        }
    }
}
