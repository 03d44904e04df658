//! The library that is preloaded into the target and into its display server.
//!
//! | Job | Modules |
//! |---|---|
//! | Starting, and taking requests | `start`, `supervisor`, `process`, `control`, `masks`, `signal_sets` |
//! | The virtual clock and fixed random numbers | `clock`, `sleep`, `waits`, `alarms`, `pacing`, `random` |
//! | Noticing failures, and copying their stacks | `faults`, `reports`, `signal_stacks`, `sample` |
//! | The code and the calls of Python and Java programs | `python`, `java`, `sources` |
//! | Coverage and comparisons | `breakpoints`, `comparisons`, `watch`, `operands`, `patterns`, `forwarding` |
//! | Widgets, direct input and painting | `toolkits` |
//! | Snapshots | `freeze`, `serve`, `identity`, `fork_server` |
//! | Running under QEMU | `emulation`, `dry_run` |
//! | The machine and the C library | `arch`, `system`, `real`, `foreign`, `loader`, `memory`, `thread` |
//!
//! Much of it runs in signal handlers inside other people's programs, so it allocates nothing and
//! takes no locks. Whatever can be worked out from outside is left to the supervisor. Exported
//! functions have the contracts of the C functions that they replace.
#![no_std]
#![allow(unsafe_code, reason = "this crate stands in for the C library")]
#![allow(
    clippy::cast_possible_truncation,
    clippy::cast_possible_wrap,
    clippy::cast_sign_loss,
    clippy::cast_lossless,
    reason = "system calls pass every type in a register"
)]

mod alarms;
mod allocations;
mod arch;
mod breakpoints;
mod clock;
mod comparisons;
mod control;
mod dry_run;
mod emulation;
mod faults;
mod foreign;
mod fork_server;
mod forwarding;
mod freeze;
mod identity;
mod imports;
mod java;
mod loader;
mod masks;
mod memory;
mod operands;
mod pacing;
mod patterns;
mod process;
mod process_copy;
mod python;
mod random;
mod real;
mod reports;
mod sample;
mod serve;
mod signal_sets;
mod signal_stacks;
mod sleep;
mod sources;
mod start;
mod supervisor;
mod system;
mod thread;
mod toolkits;
mod waits;
mod watch;

#[link(name = "c")]
unsafe extern "C" {}

#[cfg(feature = "preload")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // An exit, since a signal would be reported as a crash of the target.
    let message = b"pixelfuzz: internal error in the preloaded runtime\n";
    // SAFETY: the kernel only reads the message.
    unsafe { system::call!(SYS_write, 2, message.as_ptr(), message.len()) };
    system::exit(125)
}
