//! Reading the operands of an instruction at which a thread has stopped.

use libc::mcontext_t;
use pixelfuzz_protocol::watch::{Operand, Word, shape};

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

/// # Safety
/// What the word loads must be readable, unless that is at the address 0 or near it.
unsafe fn evaluate(word: Word, context: &mcontext_t) -> u64 {
    let scaled = register(word.index, context).wrapping_mul(word.scale.into());
    let sum = register(word.base, context)
        .wrapping_add(scaled)
        .wrapping_add_signed(word.displacement.into());
    let byte = |at: u64| match word.is_loaded {
        0 => (sum >> (word.shift % 64)).to_le_bytes()[at as usize],
        _ if sum < 4096 => 0,
        // SAFETY: the caller vouches for it.
        _ => unsafe { ((sum + at) as *const u8).read_volatile() },
    };
    (0..word.width.min(8).into()).fold(0, |value, at| value | u64::from(byte(at)) << (8 * at))
}

/// Fills the start of `room`, and returns how much of it.
///
/// # Safety
/// The operand must be what its shape says, or a null pointer.
pub unsafe fn read(operand: &Operand, context: &mcontext_t, room: &mut [u8]) -> usize {
    // SAFETY: the caller vouches for all that is read, which ends where the text does.
    unsafe {
        let (value, length) = (
            evaluate(operand.value, context),
            evaluate(operand.length, context) as usize,
        );
        let narrow = (0..length).map(|at| (value as *const u8).add(at).read_volatile());
        let wide = |start: *const u16, length: usize| {
            let units = (0..length).map(move |at| start.add(at).read_volatile());
            units
                .take_while(|unit| *unit != 0)
                .map(|unit| if unit < 128 { unit as u8 } else { b'?' })
        };
        match operand.shape {
            shape::NUMBER => fill(room, value.to_ne_bytes()),
            _ if value == 0 => 0,
            shape::STRING => fill(room, narrow.take_while(|byte| *byte != 0)),
            shape::BYTES => fill(room, narrow),
            shape::WIDE => fill(room, wide(value as *const u16, length)),
            shape::QT_5 => {
                let data = value as *const QtData;
                fill(
                    room,
                    wide(
                        data.byte_offset((*data).offset).cast(),
                        (*data).size as usize,
                    ),
                )
            }
            _ => patterns::copy(value as usize, room),
        }
    }
}

fn fill(room: &mut [u8], bytes: impl IntoIterator<Item = u8>) -> usize {
    room.iter_mut()
        .zip(bytes)
        .map(|(to, byte)| *to = byte)
        .count()
}
