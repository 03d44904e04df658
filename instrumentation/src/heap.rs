//! Following the blocks that the application allocates, round by round.

use std::sync::atomic::Ordering::SeqCst;

use pixelfuzz_protocol::Request;
use pixelfuzz_protocol::heap::Block;

use crate::Runtime;
use crate::process::Pid;

impl Runtime {
    /// Marks later blocks with a round, and gives those of some sizes their stacks.
    pub fn begin_round(&self, round: u16, traced_sizes: &[u32]) {
        let heap = &self.shared().heap;
        heap.round.store(round, SeqCst);
        for (index, cell) in heap.traced_sizes.iter().enumerate() {
            cell.store(traced_sizes.get(index).copied().unwrap_or(0), SeqCst);
        }
        for stack in heap.stacks.iter().filter(|_| round == 0) {
            stack.digest.store(0, SeqCst);
        }
    }

    /// The marked blocks of an idle process that have not been freed. The first call starts the marking.
    pub fn live_blocks(&self, process: Pid) -> Option<Vec<Block>> {
        self.request_sample(process, process, Request::Heap)
            .then_some(())?;
        let bytes: Vec<_> = self.shared().answer.bytes().collect();
        let words = bytes.as_chunks().0.iter();
        Some(
            words
                .map(|word| Block::decode(u64::from_ne_bytes(*word)))
                .collect(),
        )
    }

    /// The return addresses in the stack with a number.
    pub(crate) fn backtrace(&self, stack: u16) -> Vec<u64> {
        let stack = self
            .shared()
            .heap
            .stacks
            .get(usize::from(stack).wrapping_sub(1));
        let addresses = stack
            .iter()
            .flat_map(|one| &one.addresses)
            .map(|cell| cell.load(SeqCst));
        addresses.take_while(|address| *address != 0).collect()
    }
}
