//! Finding basic blocks in a stripped binary.
//!
//! Unwind tables survive stripping, and give the bounds of nearly every function. A breakpoint in
//! the middle of an instruction or in data would change the program, so whatever is in doubt is
//! left out.

use std::io;
use std::ops::Range;

use crate::arch::BlockFinder;
use crate::elf::{self, functions};

/// The start of a basic block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// From the module's load address.
    pub offset: u32,
    pub first_byte: u8,
}

/// The blocks of an ELF file, by ascending offset.
pub fn find(bytes: &[u8]) -> io::Result<Vec<Block>> {
    let (text_address, text) = elf::section(bytes, ".text")?;
    if elf::is_c_library(&elf::parse(bytes)?) {
        return Err(io::Error::other(
            "it is part of the C library, where a breakpoint would kill the target",
        ));
    }
    let mut finder = BlockFinder::new(text);
    for Range { start, end } in functions(bytes)? {
        if let Some(offset) = start.checked_sub(text_address) {
            finder.add_function(offset, end.saturating_sub(start));
        }
    }
    let block = |index: usize| {
        Some(Block {
            offset: text_address.checked_add(index as u64)?.try_into().ok()?,
            first_byte: text[index],
        })
    };
    let blocks: Vec<_> = finder.starts().filter_map(block).collect();
    if blocks.is_empty() {
        return Err(io::Error::other("its unwind tables describe no function"));
    }
    Ok(blocks)
}

#[cfg(test)]
mod tests {
    #[test]
    fn other_files_are_refused() {
        let error = super::find(b"#!/bin/sh\n").unwrap_err();
        assert!(error.to_string().contains("not an x86-64 ELF"));
    }
}
