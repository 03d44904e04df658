//! Finding basic blocks in a stripped binary.
//!
//! Unwind tables survive stripping, and give the bounds of nearly every function. A breakpoint in
//! the middle of an instruction or in data would change the program, so whatever is in doubt is
//! left out.

use std::io;
use std::ops::Range;

use gimli::{BaseAddresses, CieOrFde, EhFrame, LittleEndian, UnwindSection};
use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic};
use object::{Object, ObjectSection, ObjectSymbol};

/// The start of a basic block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// From the module's load address.
    pub offset: u32,
    pub first_byte: u8,
}

/// The address and the contents of a section.
pub fn section<'a>(bytes: &'a [u8], name: &str) -> io::Result<(u64, &'a [u8])> {
    let file = crate::elf::parse(bytes)?;
    let section = file.section_by_name(name);
    let found = section.and_then(|section| Some((section.address(), section.data().ok()?)));
    found.ok_or_else(|| io::Error::other(format!("it has no {name} section")))
}

/// The addresses of the functions in an ELF file.
pub fn functions(bytes: &[u8]) -> io::Result<Vec<Range<u64>>> {
    let (text_address, _) = section(bytes, ".text")?;
    let (frames_address, frames) = section(bytes, ".eh_frame")?;
    let frames = EhFrame::new(frames, LittleEndian);
    let bases = BaseAddresses::default()
        .set_eh_frame(frames_address)
        .set_text(text_address);
    let (mut entries, mut all) = (frames.entries(&bases), Vec::new());
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(partial) = entry
            && let Ok(function) = partial.parse(EhFrame::cie_from_offset)
        {
            all.push(function.initial_address()..function.end_address());
        }
    }
    Ok(all)
}

/// The instructions of some code at an address, unless it has data in it.
pub fn decode(code: &[u8], address: u64) -> Option<Vec<Instruction>> {
    let decoder = Decoder::with_ip(64, code, address, DecoderOptions::NONE);
    decoder
        .into_iter()
        .map(|one| Some(one).filter(|one| !one.is_invalid()))
        .collect()
}

/// Whether a file is glibc or its loader, which must have no traps. They run with all signals blocked
/// as a thread starts or ends and in `posix_spawn`, and the kernel kills a process that traps then.
pub fn is_c_library<'a>(file: &impl Object<'a>) -> bool {
    file.dynamic_symbols().any(|symbol| {
        symbol.is_definition()
            && matches!(
                symbol.name(),
                Ok("gnu_get_libc_version" | "_dl_debug_state")
            )
    })
}

/// The blocks of an ELF file, by ascending offset.
pub fn find(bytes: &[u8]) -> io::Result<Vec<Block>> {
    let (text_address, text) = section(bytes, ".text")?;
    if is_c_library(&crate::elf::parse(bytes)?) {
        return Err(io::Error::other(
            "it is part of the C library, where a breakpoint would kill the target",
        ));
    }
    let mut marks = Marks::new(text);
    for Range { start, end } in functions(bytes)? {
        if let Some(offset) = start.checked_sub(text_address) {
            marks.function(offset, end.saturating_sub(start));
        }
    }
    let blocks = marks.blocks(text_address);
    if blocks.is_empty() {
        return Err(io::Error::other("its unwind tables describe no function"));
    }
    Ok(blocks)
}

/// What is known of each byte of the code.
struct Marks<'a> {
    code: &'a [u8],
    starts_instruction: Vec<bool>,
    starts_block: Vec<bool>,
}

impl<'a> Marks<'a> {
    fn new(code: &'a [u8]) -> Self {
        Self {
            code,
            starts_instruction: vec![false; code.len()],
            starts_block: vec![false; code.len()],
        }
    }

    fn function(&mut self, start: u64, length: u64) {
        let index = |address: u64| usize::try_from(address).unwrap_or(usize::MAX);
        let Some(code) = self
            .code
            .get(index(start)..index(start.saturating_add(length)))
        else {
            return;
        };
        let Some(instructions) = decode(code, start) else {
            return;
        };
        let (mut at_start, mut in_padding) = (true, false);
        for instruction in instructions {
            let is_trap = instruction.mnemonic() == Mnemonic::Int3;
            self.starts_instruction[index(instruction.ip())] = !is_trap;
            if in_padding && (is_trap || instruction.mnemonic() == Mnemonic::Nop) {
                continue;
            }
            self.starts_block[index(instruction.ip())] |= at_start;
            let flow = instruction.flow_control();
            // What follows a jump is reached from elsewhere, perhaps by a table or an exception.
            in_padding = matches!(
                flow,
                FlowControl::UnconditionalBranch
                    | FlowControl::IndirectBranch
                    | FlowControl::Return
            );
            at_start = in_padding || flow == FlowControl::ConditionalBranch;
            if matches!(
                flow,
                FlowControl::UnconditionalBranch | FlowControl::ConditionalBranch
            ) && let Some(mark) = self
                .starts_block
                .get_mut(index(instruction.near_branch_target()))
            {
                *mark = true;
            }
        }
    }

    fn blocks(&self, address: u64) -> Vec<Block> {
        let block = |index: usize| {
            let offset = u32::try_from(address.checked_add(index as u64)?).ok()?;
            Some(Block {
                offset,
                first_byte: self.code[index],
            })
        };
        let is_start = |index: &usize| self.starts_block[*index] && self.starts_instruction[*index];
        (0..self.code.len())
            .filter(is_start)
            .filter_map(block)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offsets(code: &[u8]) -> Vec<u32> {
        let mut marks = Marks::new(code);
        marks.function(0, code.len() as u64);
        marks.blocks(0).iter().map(|block| block.offset).collect()
    }

    #[test]
    fn both_sides_of_a_branch_are_blocks() {
        // test edi, edi; je +2; inc eax; ret
        assert_eq!(
            offsets(&[0x85, 0xff, 0x74, 0x02, 0xff, 0xc0, 0xc3]),
            [0, 4, 6]
        );
    }

    #[test]
    fn code_after_padding_is_a_block() {
        // jmp rax; nop; nop; ret
        assert_eq!(offsets(&[0xff, 0xe0, 0x90, 0x90, 0xc3]), [0, 4]);
    }

    #[test]
    fn a_jump_over_a_prefix_gets_no_breakpoint() {
        // je +1; lock inc dword [rdi]; ret
        assert_eq!(offsets(&[0x74, 0x01, 0xf0, 0xff, 0x07, 0xc3]), [0, 2]);
    }

    #[test]
    fn a_function_with_data_in_it_is_left_alone() {
        assert_eq!(offsets(&[0xc3, 0x06, 0x07]), [0_u32; 0]);
    }

    #[test]
    fn other_files_are_refused() {
        assert!(
            find(b"#!/bin/sh\n")
                .unwrap_err()
                .to_string()
                .contains("not an x86-64 ELF")
        );
    }
}
