//! Fits a constraint to a numeric comparison, from how its operands changed with each variable.

use pixelfuzz_harness::{Check, Observation, Order};
use pixelfuzz_models::ir::{Datum, Inputs, Operator, Term};

use super::branch_history::Goal;
use super::checks::{self, Hit, wrapped};
use super::symbolic_input::SymbolicInput;
use super::texts;
use super::variable::{Kind, Variable};

/// Samples of one check, each with the amount that was added to the variable for that run.
#[derive(Clone)]
pub struct Dependence {
    pub variable: Variable,
    pub samples: Vec<(i64, Check)>,
}

/// What is known about how a branch depends on its variables.
pub enum Condition {
    /// A constraint that holds on the path, and perhaps a value of its only variable that should
    /// break it.
    Term(Term, Option<Datum>),
    /// A comparison of reals, whose operands are equal when the variable has this value.
    Real(f64),
    /// The check depends on its variable, but not linearly.
    Opaque,
}

/// A check that depends on the input.
pub struct Branch {
    /// The check as the unchanged input made it.
    pub observation: Observation,
    pub(super) hit: Hit,
    /// How the check depends on the variables.
    pub condition: Condition,
    /// The variables that it depends on. There is at least one.
    pub variables: Vec<Variable>,
    /// The outcome that the check did not have.
    pub(super) goal: Goal,
}

/// The branches of one run, in order.
pub struct Path {
    pub(super) input: SymbolicInput,
    /// Checks that do not depend on the input are left out.
    pub branches: Vec<Branch>,
}

pub fn int(number: i64) -> Term {
    Term::literal(Datum::Int(number))
}

pub fn call(operator: Operator, one: Term, other: Term) -> Option<Term> {
    Term::call(operator, vec![one, other])
}

impl Dependence {
    fn changes(&self, side: usize, base: [u64; 2]) -> bool {
        let mut sampled = (self.samples.iter()).filter_map(|(_, check)| checks::sides(check));
        sampled.any(|sides| sides[side] != base[side])
    }

    /// Returns how much each operand grows per unit of the variable, if all samples agree.
    fn slopes(&self, base: [u64; 2], bits: u8) -> Option<[i64; 2]> {
        let growth = |check: &Check, side: usize| {
            let difference = checks::sides(check)?[side].wrapping_sub(base[side]);
            Some(wrapped(difference.cast_signed(), bits))
        };
        let (steps, nearest) =
            (self.samples.iter()).min_by_key(|(steps, _)| steps.unsigned_abs())?;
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

/// Merges adjacent bytes into one number where their slopes differ by a factor of 256.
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
                last.kind = Kind::BigEndian;
                last.value = Datum::Int(last.number() << 8 | byte.number());
                *lowest = slopes;
                last.span.range.end += 1;
            }
            _ => all.push((byte, slopes)),
        }
    }
    all
}

/// Returns one operand as a sum of multiples of variables, given the `value` that it has now.
fn linear_sum(value: u64, bits: u8, slopes: &[(&Variable, i64)]) -> Option<Term> {
    let (mut sum, mut rest) = (None, value.cast_signed());
    for &(variable, slope) in slopes {
        let part = match slope {
            1 => variable.term(),
            _ => call(Operator::Multiply, int(slope), variable.term())?,
        };
        sum = Some(sum.map_or(Some(part.clone()), |sum| call(Operator::Add, sum, part))?);
        let product = slope.wrapping_mul(variable.number());
        rest = wrapped(rest.wrapping_sub(product), bits);
    }
    match rest {
        0 => sum,
        _ => call(Operator::Add, sum?, int(rest)),
    }
}

/// Fits a linear constraint. It tries written numbers first, because their digits also show up as
/// bytes. Then it tries bytes, and then lengths.
fn linear(check: &Check, dependences: &[&Dependence]) -> Option<(Condition, Vec<Variable>)> {
    let &Check::Integers {
        order,
        bits,
        is_signed,
        sides,
    } = check
    else {
        return None;
    };
    let slopes_of = |is_member: fn(Kind) -> bool| {
        let members = (dependences.iter()).filter(|one| is_member(one.variable.kind));
        let slopes = |one: &&Dependence| Some((one.variable.clone(), one.slopes(sides, bits)?));
        let slopes: Option<Vec<_>> = members.map(slopes).collect();
        slopes.filter(|slopes| !slopes.is_empty())
    };
    // Appending a letter can also spoil a number, so only small slopes count as a length.
    let is_length =
        |(_, slopes): &(Variable, [i64; 2])| slopes.iter().all(|slope| (0..=4).contains(slope));
    let slopes = slopes_of(Kind::is_written_number)
        .or_else(|| {
            Some(join_bytes(
                slopes_of(|kind| kind == Kind::LittleEndian)?,
                bits,
            ))
        })
        .or_else(|| {
            slopes_of(|kind| kind == Kind::Length).filter(|all| all.iter().all(is_length))
        })?;
    let operator = match order {
        Order::Equal => Operator::Equal,
        Order::Less => Operator::Less,
        Order::AtMost => Operator::AtMost,
    };
    // Each operand wraps around as `checks::integers` reads it.
    let (values, half) = (checks::integers(check)?, 1_i64 << (bits - 1));
    let side = |side: usize| {
        let own = slopes.iter().map(|(variable, all)| (variable, all[side]));
        let own: Vec<_> = own.filter(|(_, slope)| *slope != 0).collect();
        if own.is_empty() {
            return Some(int(values[side]));
        }
        let sum = linear_sum(sides[side], bits, &own)?;
        match (bits, is_signed) {
            (64, false) if order != Order::Equal => call(Operator::BitXor, sum, int(i64::MIN)),
            (64, _) => Some(sum),
            (32, true) => Term::call(Operator::Int32, vec![sum]),
            (_, true) if order != Order::Equal || values.iter().any(|value| *value < 0) => {
                let raised = call(Operator::Add, sum, int(half))?;
                let masked = call(Operator::BitAnd, raised, int(2 * half - 1))?;
                call(Operator::Subtract, masked, int(half))
            }
            _ => call(Operator::BitAnd, sum, int(2 * half - 1)),
        }
    };
    let mut term = call(operator, side(0)?, side(1)?)?;
    if !checks::holds(check)? {
        term = term.negated();
    }
    let variables = slopes.into_iter().map(|(variable, _)| variable);
    Some((Condition::Term(term, None), variables.collect()))
}

/// Returns the value of the variable that makes two reals equal, if they are linear in it.
#[expect(clippy::cast_precision_loss, reason = "the target loses the same")]
fn real_root(check: &Check, dependence: &Dependence) -> Option<f64> {
    /// A `float` has seven digits.
    const TOLERANCE: f64 = 1e-6;
    let (Kind::Decimal(decimals), Check::Reals { sides, .. }) = (dependence.variable.kind, check)
    else {
        return None;
    };
    let unit = 10_f64.powi(decimals.try_into().ok()?);
    let start = dependence.variable.number() as f64 / unit;
    let is_near = |one: f64, other: f64, scale: f64| (one - other).abs() <= TOLERANCE * scale.abs();
    let is_variable = |side: &f64| is_near(*side, start, start) && start != 0.0;
    if let Some(own) = sides.iter().position(is_variable) {
        return Some(sides[1 - own]);
    }
    let gap = |check: &Check| {
        checks::sides(check).map(|sides| f64::from_bits(sides[0]) - f64::from_bits(sides[1]))
    };
    let samples = dependence.samples.iter();
    let (steps, farthest) = samples.max_by_key(|(steps, _)| steps.unsigned_abs())?;
    let (base, scale) = (gap(check)?, sides[0].abs().max(sides[1].abs()));
    let slope = (gap(farthest)? - base) / *steps as f64;
    let fits = |(steps, check): &(i64, Check)| {
        gap(check).is_some_and(|gap| is_near(gap, base + slope * *steps as f64, scale))
    };
    Some(start - base / slope / unit)
        .filter(|root| root.is_finite() && dependence.samples.iter().all(fits))
}

impl Branch {
    /// Models a numeric comparison. Returns `None` if no variable has changed its operands.
    pub(super) fn of_numbers(
        observation: &Observation,
        hit: Hit,
        dependences: &[Dependence],
    ) -> Option<Self> {
        let check = &observation.check;
        let base = checks::sides(check)?;
        let mut changing = Vec::from_iter(dependences);
        changing.retain(|one| one.changes(0, base) || one.changes(1, base));
        let last_of = |fits: fn(Kind) -> bool| changing.iter().rfind(|one| fits(one.variable.kind));
        let last = last_of(Kind::is_written_number)
            .or(last_of(|kind| kind != Kind::Length))
            .or(changing.last())?;
        let (condition, variables) = linear(check, &changing).unwrap_or_else(|| {
            let condition = real_root(check, last).map_or(Condition::Opaque, Condition::Real);
            (condition, vec![last.variable.clone()])
        });
        let other = base[usize::from(changing.iter().any(|one| one.changes(0, base)))];
        Some(Self {
            goal: Goal::new(observation, !checks::holds(check)?, other),
            observation: observation.clone(),
            hit,
            condition,
            variables,
        })
    }

    /// Models a comparison of texts, or the parsing of a number, if its text comes from the input.
    pub(super) fn of_texts(
        observation: &Observation,
        hit: Hit,
        input: &SymbolicInput,
    ) -> Option<Self> {
        let traced = texts::trace(observation, input)?;
        let (term, variable) = (traced.condition, traced.variable);
        let inputs = Inputs::from([(variable.name(), variable.value.clone())]);
        let truth = term.evaluate(&inputs)? == Datum::Bool(true);
        let condition = match observation.check {
            // A number that could be parsed has no other side worth reaching.
            Check::Reading { .. } if truth => return None,
            _ if truth => Condition::Term(term, None),
            _ => Condition::Term(term.negated(), traced.substitute),
        };
        Some(Self {
            observation: observation.clone(),
            hit,
            condition,
            variables: vec![variable],
            goal: Goal::new(observation, !truth, traced.other),
        })
    }

    /// Returns the constraint that holds on the path, if one was found.
    pub fn term(&self) -> Option<&Term> {
        match &self.condition {
            Condition::Term(term, _) => Some(term),
            _ => None,
        }
    }
}
