//! Telling a leak from the blocks and descriptors that each round of a cycle has left.
//!
//! A leak leaves something in every round, and keeps it. A cache that is filled once or drops its
//! oldest entries does not, and an array that grows counts only for the round in which it last did.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use pixelfuzz_instrumentation::Block;

/// Most cycles are seen to be harmless after this many rounds. The others get their stacks from then on.
pub const FIRST_ROUNDS: u16 = 4;
pub const ALL_ROUNDS: u16 = 14;
/// Toolkits themselves lose a few kilobytes with each dialog.
const LEAST_BYTES: u64 = 16 << 10;
/// An interpreter's pools may grow by up to this much a round for a while, so less takes more rounds to tell.
const POOL_BYTES: u64 = 64 << 10;
pub const ROUNDS_FOR_POOLS: u16 = 60;
const TRACED_SIZES: usize = 4;

/// The bytes that the most frugal of some rounds has left.
fn steady_bytes<'a>(
    blocks: impl IntoIterator<Item = &'a Block>,
    rounds: RangeInclusive<u16>,
) -> u64 {
    let mut sums: BTreeMap<_, u64> = rounds.map(|round| (round, 0)).collect();
    for block in blocks {
        sums.entry(block.round)
            .and_modify(|sum| *sum += u64::from(block.size));
    }
    sums.into_values().min().unwrap_or(0)
}

/// The keys of the groups that leave something in each round, those with most bytes first.
fn steady_groups<K: Ord>(
    blocks: &[Block],
    rounds: &RangeInclusive<u16>,
    key: impl Fn(&Block) -> K,
) -> Vec<K> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for block in blocks {
        groups.entry(key(block)).or_default().push(block);
    }
    let weighed = groups
        .into_iter()
        .map(|(key, all)| (Reverse(steady_bytes(all, rounds.clone())), key));
    let mut weighed: Vec<_> = weighed.filter(|(Reverse(bytes), _)| *bytes > 0).collect();
    weighed.sort_unstable();
    weighed.into_iter().map(|(_, key)| key).collect()
}

/// The bytes that each round has leaked, if that is much. What the last one has left may still be in use.
pub fn bytes_per_round(blocks: &[Block], rounds: u16) -> Option<u64> {
    Some(steady_bytes(blocks, 1..=rounds - 1)).filter(|bytes| *bytes >= LEAST_BYTES)
}

/// Whether what all rounds have left may only be a pool that is still filling.
pub fn may_be_pool(blocks: &[Block]) -> bool {
    bytes_per_round(blocks, ALL_ROUNDS).is_some_and(|bytes| bytes <= POOL_BYTES)
}

/// The sizes of the blocks whose stacks are worth having, after the first rounds.
pub fn sizes_to_trace(blocks: &[Block]) -> Vec<u32> {
    let mut sizes = steady_groups(blocks, &(1..=FIRST_ROUNDS - 1), |block| block.size);
    sizes.truncate(TRACED_SIZES);
    sizes
}

/// The number of the stack that has leaked most, after all rounds.
pub fn worst_stack(blocks: &[Block]) -> Option<u16> {
    let stacks = steady_groups(blocks, &(FIRST_ROUNDS + 1..=ALL_ROUNDS - 1), |block| {
        block.stack
    });
    stacks.into_iter().find(|stack| *stack != 0)
}

/// The descriptors that each round has leaked, given their number before the first and after each.
pub fn descriptors_per_round(counts: &[usize]) -> Option<usize> {
    let growths = counts
        .windows(2)
        .map(|pair| pair[1].saturating_sub(pair[0]));
    growths.min().filter(|growth| *growth > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blocks(rounds: RangeInclusive<u16>, size: u32, stack: u16) -> Vec<Block> {
        rounds.map(|round| Block { size, round, stack }).collect()
    }

    #[test]
    fn only_what_each_round_leaves_is_a_leak() {
        let caches = [
            blocks(1..=1, 1 << 24, 1),
            blocks(7..=ALL_ROUNDS, 1 << 20, 2),
            blocks(1..=ALL_ROUNDS, 99, 3),
        ]
        .concat();
        assert_eq!(bytes_per_round(&caches, ALL_ROUNDS), None);
        let all = [caches, blocks(1..=ALL_ROUNDS, 20_000, 4)].concat();
        assert_eq!(bytes_per_round(&all, ALL_ROUNDS), Some(20_099));
        assert_eq!(
            (sizes_to_trace(&all), worst_stack(&all)),
            (vec![20_000, 99], Some(4))
        );
        assert!(may_be_pool(&all) && !may_be_pool(&blocks(1..=ALL_ROUNDS, 1 << 17, 1)));
        assert_eq!(bytes_per_round(&all, ROUNDS_FOR_POOLS), None);
        assert_eq!(descriptors_per_round(&[5, 7, 8, 8]), None);
        assert_eq!(descriptors_per_round(&[5, 7, 8, 9]), Some(1));
    }
}
