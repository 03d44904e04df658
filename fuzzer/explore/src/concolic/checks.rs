//! Evaluates the checks that a run has recorded, and matches them up between runs.

use std::collections::HashMap;

use pixelfuzz_harness::{Check, Observation, Order, Site};

use super::texts;

/// Sign-extends the low `bits` of a number.
pub fn wrapped(number: i64, bits: u8) -> i64 {
    let spare = 64 - u32::from(bits.clamp(1, 64));
    number << spare >> spare
}

/// Returns the operands of an integer comparison as signed numbers that compare the same way.
pub fn integers(check: &Check) -> Option<[i64; 2]> {
    let &Check::Integers {
        order,
        bits,
        is_signed,
        sides,
    } = check
    else {
        return None;
    };
    Some(sides.map(u64::cast_signed).map(|side| match bits {
        _ if is_signed => wrapped(side, bits),
        64.. if order != Order::Equal => side ^ i64::MIN,
        _ => side,
    }))
}

/// Returns the bits of the operands of a comparison of integers or reals.
pub fn sides(check: &Check) -> Option<[u64; 2]> {
    match check {
        Check::Integers { sides, .. } => Some(*sides),
        Check::Reals { sides, .. } => Some(sides.map(f64::to_bits)),
        _ => None,
    }
}

/// Returns the outcome of a check, if it can be determined.
pub fn holds(check: &Check) -> Option<bool> {
    let (order, found) = match check {
        Check::Integers { order, .. } => {
            (order, integers(check).map(|[one, other]| one.cmp(&other))?)
        }
        Check::Reals { order, sides } => (order, sides[0].partial_cmp(&sides[1])?),
        Check::Texts {
            relation,
            ignores_case,
            sides,
        } => return texts::holds(*relation, *ignores_case, sides),
        Check::Reading { notation, text } => return texts::is_number(*notation, text),
    };
    Some(match order {
        Order::Equal => found.is_eq(),
        Order::Less => found.is_lt(),
        Order::AtMost => found.is_le(),
    })
}

/// Whether an operand looks like a pointer. Pointers change with a text's length, but cannot be
/// controlled through it.
pub fn has_address(check: &Check) -> bool {
    let is_address = |side: &u64| (0x5500_0000_0000..0x8000_0000_0000).contains(side);
    matches!(check, Check::Integers { sides, .. } if sides.iter().any(is_address))
}

/// Identifies a check across runs: its site, its action, and how many checks had both before it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Hit(pub Site, pub usize, pub usize);

pub fn hits(run: &[Observation]) -> impl Iterator<Item = (Hit, &Check)> {
    let mut counts = HashMap::new();
    run.iter().map(move |one| {
        let count = counts.entry((one.site, one.actions)).or_insert(0);
        *count += 1;
        (Hit(one.site, one.actions, *count - 1), &one.check)
    })
}
