//! The guest's half of a dry run under QEMU. Before it forks a copy, a frozen process calls each block
//! that earlier copies had to translate. QEMU translates it, and a signal returns from it before it runs.

use core::ptr::null_mut;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicPtr, AtomicU64};

use pixelfuzz_protocol::{EDGES_VARIABLE, Edges};

use crate::arch::Context;
use crate::arch::trampolines::empty_function as request_block;
use crate::emulation::control_signal;
use crate::system;

/// This many blocks take a second or two, and the supervisor does not wait for ever.
const MOST_BLOCKS: usize = 20_000;

static EDGES: AtomicPtr<Edges> = AtomicPtr::new(null_mut());
/// The block that is being called, or 0.
static CALLED: AtomicU64 = AtomicU64::new(0);

pub fn prepare() {
    let id = system::variable(EDGES_VARIABLE).and_then(|text| text.parse().ok());
    EDGES.store(id.and_then(system::attach).unwrap_or(null_mut()), SeqCst);
}

/// Translates what earlier copies needed. The process must have only one thread.
pub fn run() {
    // SAFETY: it is null, or a segment that stays attached and is all atomics.
    let Some(Edges { dry_run, .. }) = (unsafe { EDGES.load(SeqCst).as_ref() }) else {
        return;
    };
    let request_address = request_block as *const () as u64;
    dry_run.request_function.store(request_address, SeqCst);
    // A copy may have had code where this process has none.
    let open = [control_signal(), libc::SIGSEGV, libc::SIGBUS].map(|signal| 1_u64 << (signal - 1));
    let before = system::change_mask(libc::SIG_SETMASK, !open.iter().sum::<u64>());
    for _ in 0..MOST_BLOCKS {
        dry_run.next_block.store(0, SeqCst);
        request_block();
        let block = dry_run.next_block.load(SeqCst);
        if block == 0 {
            break;
        }
        CALLED.store(block, SeqCst);
        // SAFETY: the plugin names only blocks that QEMU has yet to translate, and raises a signal
        // before one runs. The handler then returns from it.
        unsafe { core::mem::transmute::<usize, extern "C" fn()>(block as usize)() };
    }
    CALLED.store(0, SeqCst);
    system::change_mask(libc::SIG_SETMASK, before);
}

/// If a signal has arrived at the start of the block that is being called, makes the block return.
pub fn skip_block(context: &mut Context) -> bool {
    let block = CALLED.load(SeqCst);
    let is_at_block = block != 0 && context.instruction_pointer() as u64 == block;
    if is_at_block {
        // SAFETY: `run` has just called the block.
        unsafe { context.return_to_caller() };
    }
    is_at_block
}
