//! Abstract interpretation: the shapes that constraints leave to terms.
//!
//! A shape goes up a term from its parts, and what is assumed of a term goes down to them. Shapes only
//! ever include too much, so constraints that leave a term none cannot all hold.

use std::collections::HashMap;

use super::pattern::Pattern;
use super::shape::{Characters, Interval, Shape, characters_of};
use super::{Datum, Float, Node, Operator, Term};

/// What a later constraint tells may narrow an earlier one.
const PASSES: usize = 3;

#[derive(Clone, Default)]
pub struct Facts(HashMap<Term, Shape>);

pub fn literal_text(term: &Term) -> Option<&str> {
    term.datum()?.text()
}

/// The character of a literal that is one of ASCII, which is all that a shape can say that a text lacks.
fn only_character(term: &Term) -> Characters {
    let text = literal_text(term).filter(|text| text.len() == 1 && *text != "\x7f");
    text.map_or(0, characters_of)
}

/// Returns nothing where it wraps around, or is not known.
fn arithmetic(operator: Operator, one: Interval, other: Interval) -> Option<Interval> {
    let corners = |combine: fn(i128, i128) -> i128| {
        let pairs = [
            (one.0, other.0),
            (one.0, other.1),
            (one.1, other.0),
            (one.1, other.1),
        ];
        Interval::around(pairs.map(|(one, other)| combine(one, other)))
    };
    let result = match operator {
        Operator::Add => one.plus(other),
        Operator::Subtract => one.minus(other),
        Operator::Multiply => corners(|one, other| one * other),
        Operator::Divide if !other.has(0) => corners(|one, other| one / other),
        Operator::Min => Interval(one.0.min(other.0), one.1.min(other.1)),
        Operator::Max => Interval(one.0.max(other.0), one.1.max(other.1)),
        Operator::Remainder => {
            let most = (other.0.abs().max(other.1.abs()) - 1).max(0);
            Interval(one.0.clamp(-most, 0), one.1.clamp(0, most))
        }
        Operator::BitAnd => {
            let positive = [one, other].into_iter().filter(|side| side.0 >= 0);
            Interval(0, positive.map(|side| side.1).min()?)
        }
        _ => return None,
    };
    result.is_within(Interval::ALL).then_some(result)
}

/// For the operators on floats that are monotonic in each argument. Returns nothing where one may overflow.
fn float_arithmetic(operator: Operator, one: Interval, other: Interval) -> Option<Interval> {
    use Operator::{FloatAdd, FloatDivide, FloatMultiply, FloatSubtract, Floor, ToFloat, Truncate};
    let float = |rank| Datum::Float(Float::ranked(rank));
    let corner = |left: i128, right: i128| {
        let result = match operator {
            ToFloat => operator.apply(&[Datum::Int(left.try_into().ok()?)])?,
            Floor | Truncate => operator.apply(&[float(left)])?,
            FloatDivide if other.has(0) => return None,
            FloatAdd | FloatSubtract | FloatMultiply | FloatDivide => {
                operator.apply(&[float(left), float(right)])?
            }
            _ => return None,
        };
        Some(Shape::of(&result).interval.0)
    };
    Some(Interval::around([
        corner(one.0, other.0)?,
        corner(one.0, other.1)?,
        corner(one.1, other.0)?,
        corner(one.1, other.1)?,
    ]))
}

impl Facts {
    /// Returns nothing if the constraints cannot all hold.
    pub fn of(constraints: &[Term]) -> Option<Self> {
        let mut facts = Self::default();
        for _ in 0..PASSES {
            let before = facts.0.clone();
            for constraint in constraints {
                facts.narrow(constraint, Interval::only(1).into())?;
            }
            if before == facts.0 {
                break;
            }
        }
        Some(facts)
    }

    pub fn shape(&self, term: &Term) -> Option<Shape> {
        let own = match term.node() {
            Node::Literal(datum) => Shape::of(datum),
            Node::Input(_) => Interval::ALL.into(),
            Node::Call(operator, parts) => {
                let one = self.shape(&parts[0])?;
                let other = parts.get(1).map_or(Some(one), |part| self.shape(part))?;
                match (operator, &parts[..]) {
                    (Operator::ReplaceAll, [_, old, new]) => Shape {
                        may: one.may & !only_character(old) | self.shape(new)?.may,
                        ..Interval::LENGTHS.into()
                    },
                    _ => upward(*operator, one, other),
                }
            }
        };
        self.0.get(term).map_or(Some(own), |known| own.meet(*known))
    }

    /// The values that a number may have, or the lengths that a text may.
    pub fn interval(&self, term: &Term) -> Interval {
        self.shape(term).map_or(Interval::ALL, |one| one.interval)
    }

    /// Takes in that a term has a shape. Returns nothing if it cannot.
    fn narrow(&mut self, term: &Term, shape: Shape) -> Option<()> {
        let shape = self.shape(term)?.meet(shape)?;
        self.0.insert(term.clone(), shape);
        let Node::Call(operator, parts) = term.node() else {
            return Some(());
        };
        let (first, last) = (&parts[0], parts.last()?);
        let (one, other) = (self.shape(first)?, self.shape(last)?);
        let (for_first, for_last) = match shape.interval.single() {
            Some(truth) if operator.gives() == super::Type::Bool => {
                downward_of_truth(*operator, truth == 1, [one, other], last)
            }
            _ => downward(*operator, shape, one.interval, other.interval),
        };
        for_first.map_or(Some(()), |shape| self.narrow(first, shape))?;
        for_last.map_or(Some(()), |shape| self.narrow(last, shape))
    }
}

fn upward(operator: Operator, one: Shape, other: Shape) -> Shape {
    let (left, right) = (one.interval, other.interval);
    let truth = |may_hold: bool, may_fail: bool| Interval((!may_fail).into(), may_hold.into());
    let truths = |side: Interval| side.meet(Interval::TRUTHS);
    let words = Interval(i32::MIN.into(), i32::MAX.into());
    match operator {
        Operator::Less => truth(left.0 < right.1, left.1 >= right.0),
        Operator::AtMost => truth(left.0 <= right.1, left.1 > right.0),
        Operator::Greater => return upward(Operator::Less, other, one),
        Operator::AtLeast => return upward(Operator::AtMost, other, one),
        Operator::Equal => truth(one.meet(other).is_some(), true),
        Operator::Unequal => truth(true, one.meet(other).is_some()),
        Operator::Not => Interval::only(1).minus(truths(left)),
        Operator::And => truth(left.has(1) && right.has(1), left.has(0) || right.has(0)),
        Operator::Or => truth(left.has(1) || right.has(1), left.has(0) && right.has(0)),
        Operator::StartsWith | Operator::EndsWith | Operator::Contains => {
            truth(one.meet(other.extended()).is_some(), true)
        }
        Operator::Matches | Operator::SortsBefore => Interval::TRUTHS,
        Operator::IndexOf | Operator::LastIndexOf | Operator::Search => Interval(-1, left.1),
        Operator::Fields => Interval((right.0 > 0).into(), Interval::ALL.1),
        Operator::FromCode => Interval::only(1),
        Operator::Substring | Operator::Capture | Operator::Field | Operator::Trim => {
            return one.shortened();
        }
        Operator::Lower | Operator::Upper => {
            let lacked = if operator == Operator::Lower {
                'A'..='Z'
            } else {
                'a'..='z'
            };
            let may = !characters_of(&lacked.collect::<String>());
            return Shape {
                may,
                ..Interval::LENGTHS.into()
            };
        }
        Operator::Int32 if left.is_within(words) => left,
        Operator::Int32 => words,
        Operator::Length => left.meet(Interval::LENGTHS),
        Operator::CharAt => {
            let highest = if one.may >> 127 == 1 {
                u32::from(char::MAX).into()
            } else {
                127 - i128::from(one.may.leading_zeros())
            };
            let is_inside = right.0 >= 0 && right.1 < left.0;
            let lowest = one.may.trailing_zeros().into();
            Interval(if is_inside { lowest } else { -1 }, highest)
        }
        Operator::Number | Operator::Hex if one.may & characters_of("-") == 0 => Interval::LENGTHS,
        Operator::Concat => {
            let [left, right] = [left, right].map(|side| side.meet(Interval::LENGTHS));
            return Shape {
                interval: left.plus(right).meet(Interval::LENGTHS),
                may: one.may | other.may,
                must: one.must | other.must,
            };
        }
        _ => arithmetic(operator, left, right)
            .or_else(|| float_arithmetic(operator, left, right))
            .unwrap_or(Interval::ALL),
    }
    .into()
}

/// For the first and the last argument.
type Shapes = (Option<Shape>, Option<Shape>);

fn both(first: impl Into<Shape>, last: impl Into<Shape>) -> Shapes {
    (Some(first.into()), Some(last.into()))
}

fn downward(operator: Operator, result: Shape, one: Interval, other: Interval) -> Shapes {
    let (is_exact, range) = (arithmetic(operator, one, other).is_some(), result.interval);
    match operator {
        Operator::Add if is_exact => both(range.minus(other), range.minus(one)),
        Operator::Subtract if is_exact => both(range.plus(other), one.minus(range)),
        Operator::Length => (Some(range.into()), None),
        Operator::Concat => both(result.shortened(), result.shortened()),
        Operator::CharAt if range.0 >= 0 => both(
            Interval(other.0.max(0) + 1, Interval::ALL.1),
            Interval(0, one.1 - 1),
        ),
        _ => (None, None),
    }
}

fn downward_of_truth(
    operator: Operator,
    holds: bool,
    [one, other]: [Shape; 2],
    last: &Term,
) -> Shapes {
    let (left, right, Interval(lowest, most)) = (one.interval, other.interval, Interval::ALL);
    let (at_most, at_least) = (|end| Interval(lowest, end), |start| Interval(start, most));
    let below = |gap: i128| both(at_most(right.1 - gap), at_least(left.0 + gap));
    let above = |gap: i128| both(at_least(right.0 + gap), at_most(left.1 - gap));
    match (operator, holds) {
        (Operator::Less, true) | (Operator::AtLeast, false) => below(1),
        (Operator::AtMost, true) | (Operator::Greater, false) => below(0),
        (Operator::Greater, true) | (Operator::AtMost, false) => above(1),
        (Operator::AtLeast, true) | (Operator::Less, false) => above(0),
        (Operator::Equal, true) | (Operator::Unequal, false) => both(other, one),
        (Operator::Equal | Operator::Unequal, _) => match last.node() {
            Node::Literal(Datum::Int(number)) => {
                (Some(left.without((*number).into()).into()), None)
            }
            _ => (None, None),
        },
        (Operator::Not, _) => (Some(Interval::only(!holds).into()), None),
        (Operator::And, true) | (Operator::Or, false) => {
            both(Interval::only(holds), Interval::only(holds))
        }
        // If one side cannot decide it, the other must.
        (Operator::And | Operator::Or, _) => {
            let decided = |opposite: Interval| {
                (!opposite.has(holds.into())).then(|| Interval::only(holds).into())
            };
            (decided(right), decided(left))
        }
        (Operator::StartsWith | Operator::EndsWith | Operator::Contains, true) => {
            both(other.extended(), one.shortened())
        }
        (Operator::Contains, false) => {
            let may = !only_character(last);
            (
                Some(Shape {
                    may,
                    ..Interval::ALL.into()
                }),
                None,
            )
        }
        (Operator::Matches, true) => {
            let pattern = literal_text(last).and_then(|source| Pattern::of(source).ok());
            (pattern.map(|one| Shape::of_matches(&one.tree)), None)
        }
        _ => (None, None),
    }
}
