//! The string literals that a call is given, read from the instructions before it.
//!
//! They show who has worded a program's last message: the function that ends it, or a caller of that.

use std::fs::File;

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSegment, ReadCache, ReadRef};

use super::Frame;

/// A longer function is not decoded, nor is a longer text read.
const LONGEST_FUNCTION: u64 = 1 << 20;
const LONGEST_TEXT: u64 = 256;
/// A call's arguments are among the last few addresses that are loaded before it.
const MOST_LITERALS: usize = 6;

/// Those that are loaded since the last branch before a frame's call, the last first.
pub fn literals(frame: &Frame) -> Option<Vec<String>> {
    let path = std::path::Path::new(&frame.module);
    let bytes = ReadCache::new(path.is_file().then(|| File::open(path))?.ok()?);
    let file = ElfFile64::<Endianness, _>::parse(&bytes).ok()?;
    let read = |address: u64, most: u64| {
        file.segments().find_map(|segment| {
            let (start, size) = segment.file_range();
            let within = address.checked_sub(segment.address())?;
            let left = size.checked_sub(within).filter(|left| *left > 0)?;
            bytes
                .read_bytes_at(start.checked_add(within)?, most.min(left))
                .ok()
        })
    };
    let length = frame.offset.checked_sub(frame.function)?;
    let code = read(
        frame.function,
        (length < LONGEST_FUNCTION).then_some(length)?,
    )?;
    let text_at = |address: u64| {
        let text = read(address, LONGEST_TEXT)?
            .split(|byte| *byte == 0)
            .next()?;
        let text = str::from_utf8(text).ok()?;
        let is_text = |one: char| !one.is_control() || one.is_whitespace();
        (!text.is_empty() && text.chars().all(is_text)).then(|| text.to_owned())
    };
    let addresses = loaded_last(code, frame.function).into_iter().rev();
    Some(addresses.filter_map(text_at).take(MOST_LITERALS).collect())
}

/// The constant addresses that some code loads after its last branch.
fn loaded_last(code: &[u8], start: u64) -> Vec<u64> {
    let mut addresses = Vec::new();
    for instruction in Decoder::with_ip(64, code, start, DecoderOptions::NONE) {
        match instruction.flow_control() {
            FlowControl::Next => addresses.extend(address_in(&instruction)),
            // A text may pass through a translation, or become a string object. The code ends
            // inside the frame's own call, which is therefore invalid.
            FlowControl::Call | FlowControl::IndirectCall | FlowControl::Exception => {}
            _ => addresses.clear(),
        }
    }
    addresses
}

fn address_in(instruction: &Instruction) -> Option<u64> {
    match instruction.mnemonic() {
        Mnemonic::Lea if instruction.is_ip_rel_memory_operand() => {
            Some(instruction.ip_rel_memory_address())
        }
        // Only a program at a fixed address has these, and small numbers would land in its header.
        Mnemonic::Mov
            if matches!(
                instruction.op1_kind(),
                OpKind::Immediate32 | OpKind::Immediate32to64 | OpKind::Immediate64
            ) =>
        {
            Some(instruction.immediate(1)).filter(|address| *address >= 0x40_0000)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_is_loaded_before_a_branch_is_no_argument() {
        // lea rsi, [rip+0x10]; jne +0; lea rdi, [rip+0x20]; mov edx, 0x401000; and most of a call
        let code = b"\x48\x8d\x35\x10\0\0\0\x75\0\x48\x8d\x3d\x20\0\0\0\xba\0\x10\x40\0\xe8\0\0\0";
        assert_eq!(super::loaded_last(code, 0x1000), [0x1030, 0x40_1000]);
    }
}
