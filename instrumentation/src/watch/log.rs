//! Reading the log of a watch.

use pixelfuzz_protocol::watch::shape;

use super::sites::Watchpoint;
use crate::observation::{Check, Meaning, Notation, Order, Relation};

/// The index of each entry's trap, and its operands.
pub fn entries(mut log: &[u8]) -> impl Iterator<Item = (usize, [&[u8]; 2])> {
    std::iter::from_fn(move || {
        let index = u32::from_ne_bytes(log.split_off(..4)?.try_into().ok()?);
        let mut operand = || {
            let length = u16::from_ne_bytes(log.split_off(..2)?.try_into().ok()?);
            log.split_off(..usize::from(length))
        };
        Some((index as usize, [operand()?, operand()?]))
    })
}

/// What the first conversion of a format of `sscanf` reads.
fn scanned(format: &[u8]) -> Option<Notation> {
    let rest = format.trim_ascii_start().strip_prefix(b"%")?;
    let modifiers = b"0123456789hlLjz";
    match rest.iter().find(|byte| !modifiers.contains(byte))? {
        b'd' | b'i' | b'u' => Some(Notation::Decimal),
        b'x' | b'X' => Some(Notation::Hexadecimal),
        b'e' | b'f' | b'g' => Some(Notation::Real),
        _ => None,
    }
}

pub fn check(point: &Watchpoint, [one, other]: [&[u8]; 2]) -> Option<Check> {
    let number = |bytes: &[u8]| bytes.try_into().ok().map(u64::from_ne_bytes);
    let bits = 8 * point.operands[0].value.width;
    let real = |bytes: &[u8]| match bits {
        32 => Some(f32::from_bits(number(bytes)?.try_into().ok()?).into()),
        64 => number(bytes).map(f64::from_bits),
        // CmpLog's hooks also get the bits of half floats.
        _ => None,
    };
    let reading = |notation| Check::Reading {
        notation,
        text: one.into(),
    };
    Some(match point.meaning {
        Meaning::Integers(order, is_signed) => Check::Integers {
            order,
            bits,
            is_signed,
            sides: [number(one)?, number(other)?],
        },
        Meaning::Bits => Check::Integers {
            order: Order::Equal,
            bits,
            is_signed: false,
            sides: [number(one)? & number(other)?, 0],
        },
        Meaning::Reals(order) => Check::Reals {
            order,
            sides: [real(one)?, real(other)?],
        },
        Meaning::Texts(..) if point.operands[1].shape == shape::REGEX => {
            let (flags, pattern) = other.split_first()?;
            let has = |flag| i32::from(*flags) & flag != 0;
            Check::Texts {
                relation: if has(libc::REG_EXTENDED) {
                    Relation::Extended
                } else {
                    Relation::Basic
                },
                ignores_case: has(libc::REG_ICASE),
                sides: [one.into(), pattern.into()],
            }
        }
        Meaning::Texts(relation, ignores_case) => Check::Texts {
            relation,
            ignores_case,
            sides: [one.into(), other.into()],
        },
        Meaning::ParseInteger => reading(match number(other)? {
            0 | 10 => Notation::Decimal,
            16 => Notation::Hexadecimal,
            _ => return None,
        }),
        Meaning::Reading(notation) => reading(notation),
        Meaning::Scan => reading(scanned(other)?),
        Meaning::Hook | Meaning::Sink(_) => return None,
    })
}
