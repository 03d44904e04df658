//! Has a frozen process translate the blocks that its copies run, so that later copies inherit them.
//!
//! A plugin cannot ask for a translation. So the runtime calls each block, and the plugin raises a
//! signal while QEMU translates it, which QEMU delivers before the block's first instruction. Only a
//! block that has never been translated here may be called: any other would run.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use pixelfuzz_protocol::{CONTROL_SIGNAL, DryRun};

const ADDRESS_BITS: u32 = 48;

/// A copy inherits it, as it does QEMU's translations.
struct State {
    translated: BTreeSet<u64>,
    /// The block that the runtime is about to call.
    awaited: Option<u64>,
    /// The last process to have asked: this one if it is frozen, or else the one it is a copy of.
    parent: Option<Parent>,
}

#[derive(Clone, Copy)]
struct Parent {
    process: u32,
    /// The first frozen process also translates for the copies of later ones. Those live too briefly
    /// for that to be worthwhile.
    is_first: bool,
    /// How many entries of the ring it has read.
    read: usize,
}

impl Parent {
    fn mark(self) -> u64 {
        u64::from(self.process) << ADDRESS_BITS
    }
}

/// QEMU translates one block at a time and never while it forks, so the lock is always free.
fn state() -> MutexGuard<'static, State> {
    static STATE: Mutex<State> = Mutex::new(State {
        translated: BTreeSet::new(),
        awaited: None,
        parent: None,
    });
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn note_translation(shared: &DryRun, address: u64) {
    let mut state = state();
    state.translated.insert(address);
    if state.awaited == Some(address) {
        state.awaited = None;
        // SAFETY: QEMU has a handler for every signal that its guest has one for.
        unsafe { libc::raise(CONTROL_SIGNAL) };
    } else if let Some(parent) = state.parent {
        let place = shared.count.fetch_add(1, Relaxed) % shared.translated.len();
        shared.translated[place].store(parent.mark() | address, Relaxed);
    }
}

pub fn choose_next_block(shared: &DryRun) {
    let state = &mut *state();
    let (process, count) = (std::process::id(), shared.count.load(Relaxed));
    let mut parent = match state.parent {
        Some(parent) if parent.process == process => parent,
        earlier => Parent {
            process,
            is_first: earlier.is_none(),
            read: count,
        },
    };
    parent.read = parent
        .read
        .max(count.saturating_sub(shared.translated.len()));
    state.awaited = None;
    while state.awaited.is_none() && parent.read < count {
        let entry = shared.translated[parent.read % shared.translated.len()].load(Relaxed);
        let address = entry & ((1 << ADDRESS_BITS) - 1);
        parent.read += 1;
        let is_wanted = parent.is_first || entry - address == parent.mark();
        // A block that faults is never reported as translated, and must not be tried again.
        state.awaited = Some(address).filter(|_| is_wanted && state.translated.insert(address));
    }
    state.parent = Some(parent);
    shared.next_block.store(state.awaited.unwrap_or(0), Relaxed);
}
