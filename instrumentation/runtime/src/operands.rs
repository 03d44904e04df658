//! Reading the operands of an instruction at which a thread has stopped.

use core::mem::offset_of;

use pixelfuzz_protocol::fill;
use pixelfuzz_protocol::watch::{Operand, Word, shape};

use crate::arch::Context;
use crate::memory::Bytes;
use crate::patterns;

/// The start of a `QArrayData` of Qt 5.
#[repr(C)]
struct QtData {
    references: i32,
    size: i32,
    capacity: u32,
    offset: isize,
}

fn evaluate(word: Word, context: &Context) -> u64 {
    let scaled = context.register(word.index).wrapping_mul(word.scale.into());
    let sum = context
        .register(word.base)
        .wrapping_add(scaled)
        .wrapping_add_signed(word.displacement.into());
    let width = word.width.min(8);
    if word.is_loaded != 0 {
        return Bytes::at(sum as usize).number(width.into());
    }
    let mask = u64::MAX.checked_shr(64 - 8 * u32::from(width)).unwrap_or(0);
    sum >> (word.shift % 64) & mask
}

/// The bytes of an operand. For a pattern there are none, since [`read`] looks that up.
pub fn bytes(operand: &Operand, context: &Context) -> impl Iterator<Item = u8> {
    let mut start = evaluate(operand.value, context) as usize;
    let mut length = evaluate(operand.length, context) as usize;
    let kind = operand.shape;
    if kind == shape::QT_5 {
        let field =
            |offset: usize, width| Bytes::at(start.wrapping_add(offset)).number(width) as usize;
        (start, length) = (
            start.wrapping_add(field(offset_of!(QtData, offset), 8)),
            field(offset_of!(QtData, size), 4),
        );
    }
    let mut memory = Bytes::at(start);
    let next = move || match kind {
        shape::BYTES => memory.next(),
        shape::STRING => memory.next().filter(|byte| *byte != 0),
        shape::WIDE | shape::QT_5 => match [memory.next()?, memory.next()?] {
            [0, 0] => None,
            [byte @ ..128, 0] => Some(byte),
            _ => Some(b'?'),
        },
        _ => None,
    };
    core::iter::from_fn(next).take(length)
}

/// Fills the start of `room`, and returns how much of it.
pub fn read(operand: &Operand, context: &Context, room: &mut [u8]) -> usize {
    match operand.shape {
        shape::NUMBER => fill(room, evaluate(operand.value, context).to_ne_bytes()),
        shape::REGEX => match evaluate(operand.value, context) {
            0 => 0,
            compiled => patterns::copy(compiled as usize, room),
        },
        _ => fill(room, bytes(operand, context)),
    }
}
