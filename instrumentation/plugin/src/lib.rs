//! A TCG plugin for stock `qemu-user` that counts the edges in some files, and leaves all other
//! code as fast as it was. It also saves copies of a process from translating the same code (`dry_run`).
//!
//! Its settings come from the environment, since it needs one before QEMU passes any arguments.
#![allow(unsafe_code, reason = "this crate speaks QEMU's C interface")]

mod dry_run;
mod files;
mod qemu;

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use pixelfuzz_protocol::{Block, EDGES_VARIABLE, Edges, PLUGIN_LOADS};

static EDGES: AtomicPtr<Edges> = AtomicPtr::new(null_mut());

#[unsafe(no_mangle)]
extern "C" fn qemu_plugin_install(
    id: u64,
    _about_qemu: *const c_void,
    _count: c_int,
    _arguments: *const *const c_char,
) -> c_int {
    let segment = std::env::var(&*EDGES_VARIABLE.to_string_lossy()).ok();
    let Some(segment) = segment.and_then(|text| text.parse().ok()) else {
        std::process::exit(PLUGIN_LOADS);
    };
    // SAFETY: the kernel chooses an unused address.
    let address = unsafe { libc::shmat(segment, std::ptr::null(), 0) };
    if address.addr() == usize::MAX {
        return 1;
    }
    EDGES.store(address.cast(), Relaxed);
    qemu::follow_translations(id);
    0
}

fn edges() -> &'static Edges {
    // SAFETY: callbacks are registered only once the segment is attached, which it then stays. The
    // supervisor has made it large enough, and it is all atomics.
    unsafe { &*EDGES.load(Relaxed) }
}

extern "C" fn on_request(_thread: c_uint, _: u64) {
    dry_run::choose_next_block(&edges().dry_run);
}

fn on_translation(translation: qemu::Translation) {
    let (shared, address) = (&edges().dry_run, translation.guest_address());
    dry_run::note_translation(shared, address);
    if address == shared.request_function.load(Relaxed) {
        translation.on_each_run(on_request, 0);
    }
    if let Some(block) = files::block_at(translation.host_address()) {
        translation.on_each_run(count, block.0);
    }
}

extern "C" fn count(thread: c_uint, block: u64) {
    let edges = edges();
    let previous = &edges.previous[thread as usize % edges.previous.len()];
    let cell = &edges.counts[Block(previous.load(Relaxed)).edge_to(Block(block))];
    cell.store(cell.load(Relaxed).saturating_add(1), Relaxed);
    previous.store(block, Relaxed);
    edges.last.store(block, Relaxed);
}
