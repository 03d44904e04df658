//! Which code the entries of a map of breakpoints and lines stand for.

use std::io;
use std::ops::Range;

use super::blocks;
use crate::{Context, SourceFile, elf};

/// A function, or a part of one that the compiler has moved away.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// Its addresses in its file.
    pub addresses: Range<u64>,
    /// Each block's entry in the map, and its addresses.
    pub blocks: Vec<(usize, Range<u64>)>,
}

/// The functions of each file, for a map that covers these files in this order.
pub fn functions_of(paths: &[String]) -> io::Result<Vec<Vec<Function>>> {
    let (mut all, mut first) = (Vec::new(), 0);
    for path in paths {
        if let Some(file) = SourceFile::read(path.as_ref()) {
            let mut block = |offset: &u64| {
                first += 1;
                (first - 1, *offset..offset + 1)
            };
            let functions = file.functions.into_iter().map(|one| Function {
                blocks: one.statements.iter().map(&mut block).collect(),
                addresses: one.offsets,
            });
            all.push(functions.collect());
            continue;
        }
        let bytes = std::fs::read(path).cannot(format_args!("read {path}"))?;
        let found = blocks::find(&bytes)?;
        let starts: Vec<u64> = found.iter().map(|block| block.offset.into()).collect();
        let function = |addresses: Range<u64>| {
            let index_of = |address: u64| starts.partition_point(|start| *start < address);
            let block = |index: usize| {
                let next = starts.get(index + 1).copied().unwrap_or(u64::MAX);
                (first + index, starts[index]..next.min(addresses.end))
            };
            let indices = index_of(addresses.start)..index_of(addresses.end);
            let blocks: Vec<_> = indices.map(block).collect();
            (!blocks.is_empty()).then_some(Function { addresses, blocks })
        };
        let ranges = elf::functions(&bytes)?;
        all.push(ranges.into_iter().filter_map(function).collect());
        first += starts.len();
    }
    Ok(all)
}
