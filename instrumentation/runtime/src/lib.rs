//! The library that is preloaded into the target and into its X server.
//!
//! It gives them a virtual clock (`clock`, `sleep`, `waits`, `alarms`, `pacing`) and fixed random numbers
//! (`random`), notices faults that the program would hide (`faults`, `signal_stacks`) and
//! failures that it reports (`reports`), copies stacks (`sample`, `python`),
//! records blocks (`breakpoints`) and compared strings (`comparisons`), logs chosen instructions
//! (`watch`, `operands`, `patterns`, `memory`, `forwarding`), reads widgets (`widgets`),
//! merges GTK's frames (`frames`), and freezes and copies a process with all its threads (`freeze`,
//! `serve`) or before `main` (`fork_server`). It does all that as a guest of QEMU too (`emulation`, `rehearsal`).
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

#[cfg(not(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")))]
compile_error!("pixelfuzz runs on x86-64 Linux with glibc");

mod alarms;
mod breakpoints;
mod clock;
mod comparisons;
mod control;
mod emulation;
mod faults;
mod fork_server;
mod forwarding;
mod frames;
mod freeze;
mod identity;
mod masks;
mod memory;
mod operands;
mod pacing;
mod patterns;
mod python;
mod random;
mod real;
mod rehearsal;
mod reports;
mod sample;
mod serve;
mod signal_stacks;
mod sleep;
mod start;
mod system;
mod thread;
mod waits;
mod watch;
mod widgets;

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
