//! Translating in a frozen process what its copies need, so that each copy does not do it anew.
//!
//! A plugin cannot ask for a translation. So the runtime calls each block, and the plugin raises a
//! signal while QEMU translates it, which QEMU delivers before the block's first instruction. Only a
//! block that has never been translated here may be called: any other would run.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use pixelfuzz_protocol::{CONTROL_SIGNAL, Rehearsal};

const ADDRESS_BITS: u32 = 48;

/// A copy inherits it, as it does QEMU's translations.
struct Memory {
    translated: BTreeSet<u64>,
    /// The block that the runtime is about to call.
    awaited: Option<u64>,
    /// The last process to have asked: this one if it is frozen, or else the one it is a copy of.
    parent: Option<Parent>,
}

#[derive(Clone, Copy)]
struct Parent {
    process: u32,
    /// The first has all later ones' needs too. The others live too briefly for that to pay.
    is_first: bool,
    /// How many needs it has seen.
    read: usize,
}

impl Parent {
    fn mark(self) -> u64 {
        u64::from(self.process) << ADDRESS_BITS
    }
}

/// QEMU translates one block at a time and never while it forks, so the lock is always free.
fn memory() -> MutexGuard<'static, Memory> {
    static MEMORY: Mutex<Memory> = Mutex::new(Memory {
        translated: BTreeSet::new(),
        awaited: None,
        parent: None,
    });
    MEMORY.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn note_translation(shared: &Rehearsal, address: u64) {
    let mut memory = memory();
    memory.translated.insert(address);
    if memory
        .awaited
        .take_if(|awaited| *awaited == address)
        .is_some()
    {
        // SAFETY: QEMU has a handler for every signal that its guest has one for.
        unsafe { libc::raise(CONTROL_SIGNAL) };
    } else if let Some(parent) = memory.parent {
        let place = shared.count.fetch_add(1, Relaxed) % shared.needs.len();
        shared.needs[place].store(parent.mark() | address, Relaxed);
    }
}

pub fn answer(shared: &Rehearsal) {
    let (memory, process, count) = (
        &mut *memory(),
        std::process::id(),
        shared.count.load(Relaxed),
    );
    let mut parent = match memory.parent {
        Some(parent) if parent.process == process => parent,
        earlier => Parent {
            process,
            is_first: earlier.is_none(),
            read: count,
        },
    };
    parent.read = parent.read.max(count.saturating_sub(shared.needs.len()));
    memory.awaited = None;
    while memory.awaited.is_none() && parent.read < count {
        let need = shared.needs[parent.read % shared.needs.len()].load(Relaxed);
        let address = need & ((1 << ADDRESS_BITS) - 1);
        parent.read += 1;
        let is_wanted = parent.is_first || need - address == parent.mark();
        // A block that faults is never reported as translated, and must not be tried again.
        memory.awaited = Some(address).filter(|_| is_wanted && memory.translated.insert(address));
    }
    memory.parent = Some(parent);
    shared.answer.store(memory.awaited.unwrap_or(0), Relaxed);
}
