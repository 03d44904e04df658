//! Finding the number at which the two sides of a comparison meet, by watching them.
//!
//! What is returned is only likely, and is for the caller to try.

use std::collections::HashSet;
use std::ops::RangeInclusive;

/// Gives the sides of the comparison for a number, unless that does not reach it.
pub type Probe<'a> = dyn FnMut(i64) -> Option<(i64, i64)> + 'a;

/// How far the plain neighbours go. They take care of remainders and of steps.
const NEAR: i64 = 16;
/// A probe that fails is tried at so many further numbers.
const RETRIES: i64 = 12;

/// Numbers in a range that may make the sides equal or change their order, the most likely first.
pub fn candidates(start: i64, range: RangeInclusive<i64>, probe: &mut Probe) -> Vec<i64> {
    let start = start.max(*range.start()).min(*range.end());
    let mut roots = linear(start, probe);
    for end in [*range.end(), *range.start()] {
        roots.extend(crossing(start, end, probe));
    }
    if let Some(sides) = probe(start) {
        roots.extend(substitutes(start, sides));
    }
    let neighbours = |root: &i64| [root.wrapping_add(1), root.wrapping_sub(1)];
    let around = roots.iter().flat_map(neighbours);
    let near = (1..=NEAR).flat_map(|step| [start.wrapping_add(step), start.wrapping_sub(step)]);
    let mut all = vec![start];
    if probe(start).is_some_and(|(left, right)| left == right) {
        all.extend(neighbours(&start));
    }
    all.extend(roots.iter().copied().chain(around).chain(near));
    all.extend([*range.start(), *range.end()]);
    let mut seen = HashSet::new();
    all.retain(|number| range.contains(number) && seen.insert(*number));
    all
}

/// For a side that is the number itself, or some of its bits.
fn substitutes(start: i64, (left, right): (i64, i64)) -> [i64; 5] {
    [
        left,
        right,
        start ^ left ^ right,
        start.wrapping_add(right.wrapping_sub(left)),
        start.wrapping_add(left.wrapping_sub(right)),
    ]
}

/// The first number from this one on that gives sides, and by how much they differ.
fn gap_near(from: i64, direction: i64, probe: &mut Probe) -> Option<(i64, i128)> {
    (0..RETRIES).find_map(|step| {
        let number = from.checked_add(direction * step)?;
        probe(number).map(|(left, right)| (number, i128::from(left) - i128::from(right)))
    })
}

/// The roots, if the sides differ by a linear function that wraps around at 64, 32, 16 or 8 bits.
pub fn linear(start: i64, probe: &mut Probe) -> Vec<i64> {
    let Some((first, gap)) = gap_near(start.min(i64::MAX - 2 * RETRIES), 1, probe) else {
        return Vec::new();
    };
    let Some((second, next)) = gap_near(first + 1, 1, probe) else {
        return Vec::new();
    };
    #[expect(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "only the low bits count"
    )]
    let (slope, goal) = ((next - gap) as u64, -gap as u64);
    let solutions = [64, 32, 16, 8].map(|bits| divide(goal, slope, bits));
    let root = |steps: i64| first.wrapping_add(steps.wrapping_mul(second - first));
    solutions
        .into_iter()
        .flatten()
        .flatten()
        .map(root)
        .collect()
}

/// Two of the numbers that give the goal if multiplied by the factor, in so many bits: the nearest to
/// zero, and the nearest on its other side.
fn divide(goal: u64, factor: u64, bits: u32) -> Option<[i64; 2]> {
    let twos = factor.trailing_zeros();
    if twos >= bits || goal.trailing_zeros() < twos {
        return None;
    }
    // An odd number is its own inverse in three bits, and each of Newton's steps doubles those.
    let odd = factor >> twos;
    let inverse = (0..5).fold(odd, |inverse, _| {
        inverse.wrapping_mul(2_u64.wrapping_sub(odd.wrapping_mul(inverse)))
    });
    let spare = 64 - (bits - twos);
    let nearest = ((goal >> twos).wrapping_mul(inverse) << spare).cast_signed() >> spare;
    let period = 1_i64.checked_shl(bits - twos).unwrap_or(0);
    let across_zero = if nearest < 0 {
        period
    } else {
        period.wrapping_neg()
    };
    Some([nearest, nearest.wrapping_add(across_zero)])
}

/// The first number on the way to the end at which the sides change their order, if that is monotonic.
/// It gallops before it bisects, so as to stop short of where the sides would wrap around.
pub fn crossing(start: i64, end: i64, probe: &mut Probe) -> Option<i64> {
    let direction = if end < start { -1 } else { 1 };
    let (mut near, gap) = gap_near(start, direction, probe)?;
    let mut has_crossed = |number| {
        gap_near(number, direction, probe).map(|(_, other)| other.signum() != gap.signum())
    };
    let (mut far, mut stride) = (near, 1_u64);
    while far == near || !has_crossed(far)? {
        if (end < far) != (end < start) || far == end {
            return None;
        }
        let step = stride.min(far.abs_diff(end)).min(1 << 62).cast_signed();
        (near, far, stride) = (far, far + direction * step, stride.saturating_mul(2));
    }
    while near.abs_diff(far) > 1 {
        let middle = near.midpoint(far);
        if has_crossed(middle)? {
            far = middle;
        } else {
            near = middle;
        }
    }
    Some(far)
}
