//! The functions that a compiler has inlined, which have lines but may have no code of their own.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use pixelfuzz_harness::{Frame, Function, Symbols};

use crate::reach::FunctionCount;

/// The first address in a range that was compiled from a place.
fn address_of(
    place: &(String, u32),
    module: &str,
    mut range: Range<u64>,
    symbols: &mut Symbols,
) -> u64 {
    while range.end - range.start > 1 {
        let middle = range.start.midpoint(range.end);
        if symbols.lines(module, range.start..middle).contains(place) {
            range.end = middle;
        } else {
            range.start = middle;
        }
    }
    range.start
}

/// Finds the inlined functions of a module. `counts` has, for each entry of the map, how many test cases ran it.
pub fn inlined_functions(
    module: &str,
    functions: &[Function],
    counts: &[usize],
    symbols: &mut Symbols,
) -> Vec<FunctionCount> {
    // By name and file: how often it was seen there, its first line and its count.
    let mut found = BTreeMap::<String, BTreeMap<String, (usize, u32, usize)>>::new();
    // A line may be inlined thousands of times, and most of those have nothing new to tell.
    let mut seen = HashSet::new();
    for function in functions {
        for (index, block) in &function.blocks {
            let count = counts.get(*index).copied().unwrap_or(0);
            for place in symbols.lines(module, block.clone()) {
                if !seen.insert((place.clone(), count)) {
                    continue;
                }
                let frame = Frame {
                    module: module.into(),
                    offset: address_of(&place, module, block.clone(), symbols),
                    function: function.addresses.start,
                };
                if let [innermost, _, ..] = &symbols.sources(&frame)[..]
                    && let Some(name) = innermost.function.clone()
                {
                    let (file, line) = place;
                    let files = found.entry(name).or_default();
                    let known = files.entry(file).or_insert((0, line, 0));
                    *known = (known.0 + 1, known.1.min(line), known.2.max(count));
                }
            }
        }
    }
    // At the ends of an inlined copy, a compiler may give it a line of its caller.
    let in_its_own_file = |(name, files): (_, BTreeMap<_, (usize, _, _)>)| {
        let (file, (_, line, count)) = files.into_iter().max_by_key(|(_, one)| one.0)?;
        Some((name, file, line, count))
    };
    found.into_iter().filter_map(in_its_own_file).collect()
}
