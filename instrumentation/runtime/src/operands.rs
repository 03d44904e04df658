//! Reading the operands of an instruction at which a thread has stopped.

use core::mem::offset_of;

use libc::mcontext_t;
use pixelfuzz_protocol::watch::{Operand, Word, shape};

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

fn register(number: u8, context: &mcontext_t) -> u64 {
    let Some(vector) = number.checked_sub(Word::XMM) else {
        let general = context.gregs.get(usize::from(number).wrapping_sub(1));
        return general.map_or(0, |value| *value as u64);
    };
    // SAFETY: the kernel has saved these too, for the time of the handler.
    let saved = unsafe { context.fpregs.as_ref() };
    let parts = saved.map_or([0; 4], |all| all._xmm[usize::from(vector % 16)].element);
    u64::from(parts[1]) << 32 | u64::from(parts[0])
}

fn evaluate(word: Word, context: &mcontext_t) -> u64 {
    let scaled = register(word.index, context).wrapping_mul(word.scale.into());
    let sum = register(word.base, context)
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
pub fn bytes(operand: &Operand, context: &mcontext_t) -> impl Iterator<Item = u8> {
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
pub fn read(operand: &Operand, context: &mcontext_t, room: &mut [u8]) -> usize {
    match operand.shape {
        shape::NUMBER => fill(room, evaluate(operand.value, context).to_ne_bytes()),
        shape::REGEX => match evaluate(operand.value, context) {
            0 => 0,
            compiled => patterns::copy(compiled as usize, room),
        },
        _ => fill(room, bytes(operand, context)),
    }
}

fn fill(room: &mut [u8], bytes: impl IntoIterator<Item = u8>) -> usize {
    room.iter_mut()
        .zip(bytes)
        .map(|(to, byte)| *to = byte)
        .count()
}
