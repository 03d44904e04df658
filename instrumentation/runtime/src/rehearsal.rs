//! The guest's part in having QEMU translate, before a copy is made, what earlier copies have needed.

use core::ffi::{CStr, c_void};
use core::ptr::null_mut;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicPtr, AtomicU64};

use pixelfuzz_protocol::{EDGES_VARIABLE, Edges};

use crate::emulation::control_signal;
use crate::system::{self, call};

/// These take a second or two, and the supervisor does not wait for ever.
const MOST_BLOCKS: usize = 20_000;

static EDGES: AtomicPtr<Edges> = AtomicPtr::new(null_mut());
/// The block that is being called, or 0.
static CALLED: AtomicU64 = AtomicU64::new(0);

pub fn prepare() {
    // SAFETY: the name ends in a zero, and the result is null or a C string.
    let value = unsafe {
        libc::getenv(EDGES_VARIABLE.as_ptr())
            .as_ref()
            .map(|start| CStr::from_ptr(start))
    };
    let id = value.and_then(|text| text.to_str().ok()?.parse().ok());
    EDGES.store(id.and_then(system::attach).unwrap_or(null_mut()), SeqCst);
}

// SAFETY: it returns at once. As a naked function it has a block of its own, which the plugin hooks.
#[unsafe(naked)]
extern "C" fn question() {
    core::arch::naked_asm!("ret")
}

/// The process must have one thread.
pub fn rehearse() {
    // SAFETY: it is null, or a segment that stays attached and is all atomics.
    let Some(Edges { rehearsal, .. }) = (unsafe { EDGES.load(SeqCst).as_ref() }) else {
        return;
    };
    rehearsal
        .question
        .store(question as *const () as u64, SeqCst);
    // A copy may have had code where this process has none.
    let heard = [control_signal(), libc::SIGSEGV, libc::SIGBUS].map(|signal| 1_u64 << (signal - 1));
    let (mask, mut before) = (!heard.iter().sum::<u64>(), 0_u64);
    // SAFETY: the masks are locals of the stated size. The plugin names only blocks that QEMU has yet
    // to translate, and has a signal come before one runs, whose handler returns from it.
    unsafe {
        call!(
            SYS_rt_sigprocmask,
            libc::SIG_SETMASK,
            &raw const mask,
            &raw mut before,
            8
        );
        for _ in 0..MOST_BLOCKS {
            rehearsal.answer.store(0, SeqCst);
            question();
            let block = rehearsal.answer.load(SeqCst);
            if block == 0 {
                break;
            }
            CALLED.store(block, SeqCst);
            core::mem::transmute::<usize, extern "C" fn()>(block as usize)();
        }
        CALLED.store(0, SeqCst);
        call!(
            SYS_rt_sigprocmask,
            libc::SIG_SETMASK,
            &raw const before,
            0,
            8
        );
    }
}

/// For a signal's handler: makes the block return if the signal has come at its start, and tells whether it has.
pub fn turn_back(context: *mut c_void) -> bool {
    let (pointer, stack) = (libc::REG_RIP as usize, libc::REG_RSP as usize);
    let block = CALLED.load(SeqCst);
    // SAFETY: the kernel passes the context for the time of the handler. At the start of a call, the
    // return address is on top of the stack.
    unsafe {
        let registers = &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs;
        if block == 0 || registers[pointer] as u64 != block {
            return false;
        }
        registers[pointer] = *(registers[stack] as *const i64);
        registers[stack] += 8;
    }
    true
}
