//! Reading and clearing an array of counters in shared memory.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

/// Appends the index and count of each counter that is not zero to `hits`, and clears it.
pub fn take(counters: &[AtomicU8], hits: &mut Vec<(u32, u8)>) {
    let mut take = |offset: usize, length: usize| {
        for (index, cell) in counters.iter().enumerate().skip(offset).take(length) {
            if let (count @ 1.., Ok(index)) = (cell.load(Relaxed), index.try_into()) {
                hits.push((index, count));
                cell.store(0, Relaxed);
            }
        }
    };
    #[expect(unsafe_code)]
    // SAFETY: any bytes are a number, and no other thread of ours touches them.
    let (head, words, tail) = unsafe { counters.align_to::<AtomicU64>() };
    // This runs after every action and nearly all counters are zero, so it tests eight at a time.
    take(0, head.len());
    for (number, word) in words.iter().enumerate() {
        if word.load(Relaxed) != 0 {
            take(head.len() + 8 * number, 8);
        }
    }
    take(counters.len() - tail.len(), tail.len());
}
