//! The string literals that a call is given, read from the instructions before it.
//!
//! They show which function wrote a program's last message: the function that ends it, or a caller of that.

use super::Frame;
use crate::{arch, elf};

/// A longer function is not decoded, nor is a longer text read.
const LONGEST_FUNCTION: u64 = 1 << 20;
const LONGEST_TEXT: u64 = 256;
/// A call's arguments are among the last few addresses that are loaded before it.
const MOST_LITERALS: usize = 6;

/// The literals that are loaded since the last branch before a frame's call, the last first.
pub fn literals(frame: &Frame) -> Option<Vec<String>> {
    let data = elf::open(frame.module.as_ref())?;
    let file = elf::parse(&data).ok()?;
    let read = |address, most| elf::read_at(&file, &data, address, most);
    let length = frame.offset.checked_sub(frame.function)?;
    let length = (length < LONGEST_FUNCTION).then_some(length)?;
    let code = read(frame.function, length)?;
    let text_at = |address: u64| {
        let bytes = read(address, LONGEST_TEXT)?;
        let text = str::from_utf8(bytes.split(|byte| *byte == 0).next()?).ok()?;
        let is_text = |one: char| !one.is_control() || one.is_whitespace();
        (!text.is_empty() && text.chars().all(is_text)).then(|| text.to_owned())
    };
    let addresses = arch::loaded_last(code, frame.function).into_iter().rev();
    Some(addresses.filter_map(text_at).take(MOST_LITERALS).collect())
}
