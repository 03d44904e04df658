//! How a check depends on variables, from how it has moved with each.

use pixelfuzz_harness::{Check, Observation, Order};
use pixelfuzz_models::ir::{Datum, Operator, Term};

use super::branch_history::Goal;
use super::checks::{self, Hit};
use super::variable::{Kind, Variable};

/// What a check has been when a variable was larger by so much.
#[derive(Clone)]
pub struct Motion {
    pub variable: Variable,
    pub samples: Vec<(i64, Check)>,
}

pub enum Condition {
    /// It holds on the path. Perhaps with a value of its only variable for which it may not.
    Term(Term, Option<Datum>),
    /// A comparison of reals, whose sides are equal if its variable is written as this.
    Real(f64),
    /// It is known only to move with its variable.
    Opaque,
}

pub struct Branch {
    pub observation: Observation,
    pub(super) hit: Hit,
    pub condition: Condition,
    pub variables: Vec<Variable>,
    /// Its other way.
    pub(super) goal: Goal,
}

fn int(number: i64) -> Term {
    Term::literal(Datum::Int(number))
}

fn call(operator: Operator, one: Term, other: Term) -> Option<Term> {
    Term::call(operator, vec![one, other])
}

/// The number nearest to zero that has the same low bits.
fn wrapped(number: i64, bits: u8) -> i64 {
    let spare = 64 - u32::from(bits.clamp(1, 64));
    number << spare >> spare
}

impl Motion {
    fn moves(&self, side: usize, base: [u64; 2]) -> bool {
        self.samples
            .iter()
            .any(|(_, check)| checks::sides(check).is_some_and(|sides| sides[side] != base[side]))
    }

    /// By how much each side grows with each step, if that is the same in all samples.
    fn slopes(&self, base: [u64; 2], bits: u8) -> Option<[i64; 2]> {
        let growth = |check: &Check, side: usize| {
            Some(wrapped(
                checks::sides(check)?[side]
                    .wrapping_sub(base[side])
                    .cast_signed(),
                bits,
            ))
        };
        let (steps, nearest) = self
            .samples
            .iter()
            .min_by_key(|(steps, _)| steps.unsigned_abs())?;
        let slope = |side| {
            let slope = growth(nearest, side)?.checked_div(*steps)?;
            let fits = |(steps, check): &(i64, Check)| {
                growth(check, side) == Some(wrapped(slope.wrapping_mul(*steps), bits))
            };
            self.samples.iter().all(fits).then_some(slope)
        };
        Some([slope(0)?, slope(1)?])
    }
}

/// Makes one number of bytes in a row whose slopes are each 256 times that of their neighbour.
fn join_bytes(mut singles: Vec<(Variable, [i64; 2])>, bits: u8) -> Vec<(Variable, [i64; 2])> {
    let scaled =
        |slopes: [i64; 2], bytes: usize| slopes.map(|slope| wrapped(slope << (8 * bytes), bits));
    singles.sort_by_key(|(byte, _)| (byte.span.piece, byte.span.range.start));
    let mut all: Vec<(Variable, [i64; 2])> = Vec::new();
    for (byte, slopes) in singles {
        let last = all.last_mut().filter(|(last, _)| {
            last.span.piece == byte.span.piece
                && last.span.range.end == byte.span.range.start
                && last.span.range.len() < 8
        });
        match last.map(|(last, lowest)| (last.span.range.len(), last, lowest)) {
            Some((width, last, lowest))
                if last.kind == Kind::LittleEndian && slopes == scaled(*lowest, width) =>
            {
                last.value = Datum::Int(last.number() | byte.number() << (8 * width));
                last.span.range.end += 1;
            }
            Some((width, last, lowest))
                if (width == 1 || last.kind == Kind::BigEndian) && *lowest == scaled(slopes, 1) =>
            {
                (last.kind, last.value, *lowest) = (
                    Kind::BigEndian,
                    Datum::Int(last.number() << 8 | byte.number()),
                    slopes,
                );
                last.span.range.end += 1;
            }
            _ => all.push((byte, slopes)),
        }
    }
    all
}

/// A side of a comparison of integers, as [`checks::integers`] gives it.
fn side_term(check: &Check, side: usize, slopes: &[(Variable, [i64; 2])]) -> Option<Term> {
    let &Check::Integers {
        order,
        bits,
        is_signed,
        sides,
    } = check
    else {
        return None;
    };
    let (mut sum, mut rest) = (None, sides[side].cast_signed());
    for (variable, slope) in slopes
        .iter()
        .map(|(variable, slopes)| (variable, slopes[side]))
        .filter(|(_, slope)| *slope != 0)
    {
        let part = if slope == 1 {
            variable.term()
        } else {
            call(Operator::Multiply, int(slope), variable.term())?
        };
        sum = Some(sum.map_or(Some(part.clone()), |sum| call(Operator::Add, sum, part))?);
        rest = wrapped(
            rest.wrapping_sub(slope.wrapping_mul(variable.number())),
            bits,
        );
    }
    let Some(mut sum) = sum else {
        return Some(int(checks::integers(check)?[side]));
    };
    if rest != 0 {
        sum = call(Operator::Add, sum, int(rest))?;
    }
    let half = 1_i64 << (bits - 1);
    match (bits, is_signed) {
        (64, false) if order != Order::Equal => call(Operator::BitXor, sum, int(i64::MIN)),
        (64, _) => Some(sum),
        (32, true) => Term::call(Operator::Int32, vec![sum]),
        (_, true)
            if order != Order::Equal || checks::integers(check)?.iter().any(|side| *side < 0) =>
        {
            let raised = call(
                Operator::BitAnd,
                call(Operator::Add, sum, int(half))?,
                int(2 * half - 1),
            )?;
            call(Operator::Subtract, raised, int(half))
        }
        _ => call(Operator::BitAnd, sum, int(2 * half - 1)),
    }
}

/// Numbers explain a check best, as their digits are bytes too. Then come bytes, and then lengths.
fn linear(check: &Check, motions: &[&Motion]) -> Option<(Condition, Vec<Variable>)> {
    let &Check::Integers {
        order, bits, sides, ..
    } = check
    else {
        return None;
    };
    let family = |is_member: fn(Kind) -> bool| {
        let members = motions
            .iter()
            .filter(|motion| is_member(motion.variable.kind));
        let slopes: Option<Vec<_>> = members
            .map(|motion| Some((motion.variable.clone(), motion.slopes(sides, bits)?)))
            .collect();
        slopes.filter(|slopes| !slopes.is_empty())
    };
    // A further letter also makes a number none.
    let is_length =
        |(_, slopes): &(Variable, [i64; 2])| slopes.iter().all(|slope| (0..=4).contains(slope));
    let slopes = family(|kind| matches!(kind, Kind::Decimal(_) | Kind::Hexadecimal))
        .or_else(|| family(|kind| kind == Kind::LittleEndian).map(|bytes| join_bytes(bytes, bits)))
        .or_else(|| family(|kind| kind == Kind::Length).filter(|all| all.iter().all(is_length)))?;
    let operator = match order {
        Order::Equal => Operator::Equal,
        Order::Less => Operator::Less,
        Order::AtMost => Operator::AtMost,
    };
    let term = call(
        operator,
        side_term(check, 0, &slopes)?,
        side_term(check, 1, &slopes)?,
    )?;
    let term = if checks::holds(check)? {
        term
    } else {
        term.negated()
    };
    Some((
        Condition::Term(term, None),
        slopes.into_iter().map(|(variable, _)| variable).collect(),
    ))
}

/// The value of a variable at which a comparison of reals that is linear in it is even.
#[expect(clippy::cast_precision_loss, reason = "the target loses the same")]
fn real_root(check: &Check, motion: &Motion) -> Option<f64> {
    /// A `float` has seven digits.
    const TOLERANCE: f64 = 1e-6;
    let (Kind::Decimal(decimals), Check::Reals { sides, .. }) = (motion.variable.kind, check)
    else {
        return None;
    };
    let unit = 10_f64.powi(decimals.try_into().ok()?);
    let (start, is_near) = (
        motion.variable.number() as f64 / unit,
        |one: f64, other: f64, scale: f64| (one - other).abs() <= TOLERANCE * scale.abs(),
    );
    if let Some(own) = sides
        .iter()
        .position(|side| is_near(*side, start, start) && start != 0.0)
    {
        return Some(sides[1 - own]);
    }
    let gap = |check: &Check| {
        checks::sides(check).map(|sides| f64::from_bits(sides[0]) - f64::from_bits(sides[1]))
    };
    let (steps, farthest) = motion
        .samples
        .iter()
        .max_by_key(|(steps, _)| steps.unsigned_abs())?;
    let (base, scale) = (gap(check)?, sides[0].abs().max(sides[1].abs()));
    let slope = (gap(farthest)? - base) / *steps as f64;
    let fits = |(steps, check): &(i64, Check)| {
        gap(check).is_some_and(|gap| is_near(gap, base + slope * *steps as f64, scale))
    };
    Some(start - base / slope / unit)
        .filter(|root| root.is_finite() && motion.samples.iter().all(fits))
}

impl Branch {
    /// Returns nothing for a check of numbers that has not moved.
    pub(super) fn of_numbers(
        observation: &Observation,
        hit: Hit,
        motions: &[Motion],
    ) -> Option<Self> {
        let check = &observation.check;
        let base = checks::sides(check)?;
        let moving: Vec<_> = motions
            .iter()
            .filter(|motion| motion.moves(0, base) || motion.moves(1, base))
            .collect();
        let last = moving
            .iter()
            .rfind(|motion| motion.variable.kind != Kind::Length)
            .or(moving.last())?;
        let (condition, variables) = linear(check, &moving).unwrap_or_else(|| {
            let last = moving
                .iter()
                .rfind(|motion| {
                    matches!(motion.variable.kind, Kind::Decimal(_) | Kind::Hexadecimal)
                })
                .unwrap_or(last);
            (
                real_root(check, last).map_or(Condition::Opaque, Condition::Real),
                vec![last.variable.clone()],
            )
        });
        let other = base[usize::from(moving.iter().any(|motion| motion.moves(0, base)))];
        Some(Self {
            goal: Goal::new(observation, !checks::holds(check)?, other),
            observation: observation.clone(),
            hit,
            condition,
            variables,
        })
    }

    pub fn term(&self) -> Option<&Term> {
        match &self.condition {
            Condition::Term(term, _) => Some(term),
            _ => None,
        }
    }
}
