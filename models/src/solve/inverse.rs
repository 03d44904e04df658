//! Changing inputs so that a term gets a wanted value, by undoing its operators one after the other.
//!
//! Each step keeps as much as it can of the present values, since other constraints may depend on them.

use std::cell::Cell;
use std::ops::Range;

use crate::ir::facts::Facts;
use crate::ir::pattern::Pattern;
use crate::ir::{Datum, Float, Inputs, Node, Operator, Term, leading_number, strings};

/// No text is made longer than this.
pub const LONGEST: usize = 10_000;
/// Each operator may have several ways back, so their combinations need a bound.
const MOST_STEPS: usize = 1500;
const MOST_BYTES: usize = 20 * LONGEST;
const MOST_RESULTS: usize = 256;

pub struct Inverse<'a> {
    facts: &'a Facts,
    steps: Cell<usize>,
    /// The sizes of the texts that those steps have handled.
    bytes: Cell<usize>,
}

fn size(number: i64) -> Option<usize> {
    usize::try_from(number).ok().filter(|size| *size <= LONGEST)
}

/// A text cut or filled to a length.
fn padded(text: &str, length: usize) -> String {
    let padding = std::iter::repeat(text.chars().last().unwrap_or('a'));
    text.chars().chain(padding).take(length).collect()
}

fn spliced(text: &str, bytes: Range<usize>, new: &str) -> String {
    [&text[..bytes.start], new, &text[bytes.end..]].concat()
}

/// Texts that may become `wanted` when `old` is replaced with `new`. `found` is where `wanted` has `old`.
fn before_replacing(wanted: &str, old: &str, new: &str, found: &[Range<usize>]) -> Vec<String> {
    let mut all = vec![wanted.into()];
    if new.is_empty() {
        // What is removed from the middle of itself leaves itself behind.
        let nest = |text: String, bytes: &Range<usize>| {
            let second = text.ceil_char_boundary(bytes.start + 1);
            spliced(&text, second..second, &wanted[bytes.clone()])
        };
        all.push(found.iter().rev().fold(wanted.into(), nest));
    } else {
        all.extend([wanted.replace(new, old), wanted.replacen(new, old, 1)]);
    }
    all.push(format!("{old}{wanted}"));
    all
}

/// Texts in which a search finds `part` at a position, or nowhere if that is negative.
fn with_part_at(text: &str, part: &str, position: i64) -> Option<Vec<String>> {
    let without = text.replace(part, "");
    if position < 0 {
        return Some(vec![without, String::new()]);
    }
    let start = size(position)?;
    let rest = strings::substring(&without, position, i64::MAX);
    let starts = [
        padded(&without, start),
        "a".repeat(start),
        "b".repeat(start),
    ];
    Some(starts.map(|start| format!("{start}{part}{rest}")).into())
}

/// Values of an operator's first argument, which is now `text`, that may give it a number.
fn texts_for_number(
    operator: Operator,
    text: &str,
    rest: &[Datum],
    wanted: i64,
) -> Option<Vec<String>> {
    Some(match (operator, rest) {
        (Operator::Length, _) => vec![padded(text, size(wanted)?)],
        (Operator::Number, _) => vec![
            format!("{wanted}{}", leading_number(text, 10).1),
            wanted.to_string(),
        ],
        (Operator::Hex, _) => {
            let sign = if wanted < 0 { "-" } else { "" };
            vec![format!(
                "{sign}{:x}{}",
                wanted.unsigned_abs(),
                leading_number(text, 16).1
            )]
        }
        (Operator::CharAt, &[Datum::Int(index)]) => {
            let start = padded(text, size(index)?);
            let Ok(code) = u32::try_from(wanted) else {
                return Some(vec![start]);
            };
            let rest = strings::substring(text, index + 1, i64::MAX);
            vec![format!("{start}{}{rest}", char::from_u32(code)?)]
        }
        (Operator::IndexOf | Operator::LastIndexOf, [Datum::Text(part)]) => {
            with_part_at(text, part, wanted)?
        }
        (Operator::Search, [Datum::Text(source)]) => {
            let pattern = Pattern::of(source).ok()?;
            let without = strings::replace_matches(text, &pattern, "", usize::MAX)?;
            let mut all = with_part_at(&without, &pattern.example(), wanted)?;
            all.extend(size(wanted).map(|start| "-".repeat(start) + &pattern.example()));
            all
        }
        (Operator::Fields, [Datum::Text(separator)]) => {
            let mut fields = strings::fields(text, separator);
            fields.resize(size(wanted)?, "a");
            vec![fields.join(separator)]
        }
        _ => return None,
    })
}

/// Values of an operator's first argument, which is now `text`, that may give it a text.
fn texts_for_text(
    operator: Operator,
    text: &str,
    rest: &[Datum],
    wanted: &str,
) -> Option<Vec<String>> {
    use Datum::{Int, Text};
    Some(match (operator, rest) {
        (Operator::Substring, &[Int(start), Int(end)]) => {
            let head = padded(text, size(start.max(0))?) + wanted;
            let tail = strings::substring(text, end.max(start), i64::MAX);
            // The end may be counted from the end of the text.
            vec![
                format!("{head}{tail}"),
                head.clone(),
                format!("{head}a"),
                format!("{head}aa"),
            ]
        }
        (Operator::Field, [Text(separator), Int(index)]) => {
            let (mut fields, index) = (strings::fields(text, separator), size(*index)?);
            fields.resize(fields.len().max(index + 1), "a");
            fields[index] = wanted;
            vec![fields.join(separator)]
        }
        (Operator::Capture, [Text(source), Int(group)]) => {
            let pattern = Pattern::of(source).ok()?;
            let put = |text: &str| Some(spliced(text, pattern.group(text, *group)?, wanted));
            [put(text), put(&pattern.example()), Some(wanted.into())]
                .into_iter()
                .flatten()
                .collect()
        }
        (Operator::Replace | Operator::ReplaceAll, [Text(old), Text(new)]) => {
            let found = wanted.match_indices(old).filter(|_| !old.is_empty());
            let found: Vec<_> = found.map(|(start, _)| start..start + old.len()).collect();
            before_replacing(wanted, old, new, &found)
        }
        (Operator::ReplaceMatch | Operator::ReplaceMatches, [Text(source), Text(new)]) => {
            let pattern = Pattern::of(source).ok()?;
            let found = pattern.matches(wanted, usize::MAX);
            let found = found
                .iter()
                .filter_map(|one| Some(one.get_match()?.range()));
            let found: Vec<_> = found.filter(|bytes| !bytes.is_empty()).collect();
            let old = pattern
                .group(text, 0)
                .map_or_else(|| pattern.example(), |bytes| text[bytes].into());
            before_replacing(wanted, &old, new, &found)
        }
        (Operator::Lower | Operator::Upper, _) => {
            vec![wanted.into(), wanted.to_uppercase(), wanted.to_lowercase()]
        }
        (Operator::Trim, _) => vec![wanted.into(), format!(" {wanted}")],
        (Operator::UrlEncode, _) => vec![strings::url_decode(wanted)],
        (Operator::UrlDecode, _) => vec![
            strings::url_encode(wanted, "-_.~=&/?#:"),
            strings::url_encode(wanted, ""),
            wanted.into(),
        ],
        (Operator::Base64Encode, _) => vec![strings::base64_decode(wanted)?],
        (Operator::Base64Decode, _) => vec![strings::base64_encode(wanted)?],
        _ => return None,
    })
}

/// Values for one argument, by its index, that may give an operator the wanted result.
fn arguments_for(
    operator: Operator,
    present: &[Datum],
    wanted: &Datum,
) -> Option<Vec<(usize, Datum)>> {
    use Datum::{Int, Text};
    let first = |texts: Vec<String>| {
        let mut all: Vec<_> = texts.into_iter().map(|text| (0, Text(text))).collect();
        all.dedup();
        all
    };
    let both = |one: i64, other: i64| vec![(0, Int(one)), (1, Int(other))];
    Some(match (operator, present, wanted) {
        (Operator::ParseFloat, _, Datum::Float(number)) => first(vec![number.get().to_string()]),
        (_, [Text(text), rest @ ..], Int(wanted)) => {
            first(texts_for_number(operator, text, rest, *wanted)?)
        }
        (_, [Text(text), rest @ ..], Text(wanted)) => {
            let mut all = first(texts_for_text(operator, text, rest, wanted).unwrap_or_default());
            if let (Operator::Replace | Operator::ReplaceAll, [Text(old), _]) = (operator, rest)
                && let Some((before, after)) = text.split_once(old)
                && let Some(new) = wanted
                    .strip_prefix(before)
                    .and_then(|rest| rest.strip_suffix(after))
            {
                all.push((2, Text(new.into())));
            }
            if operator == Operator::Field {
                let index = strings::fields(text, rest[0].text()?)
                    .iter()
                    .position(|field| field == wanted);
                all.extend(index.and_then(|index| Some((2, Int(index.try_into().ok()?)))));
            }
            all
        }
        (Operator::FromCode, _, Text(text)) => {
            vec![(0, Int(u32::from(text.chars().next()?).into()))]
        }
        (Operator::Decimal, [Int(_)], Text(text)) => vec![(0, Int(text.parse().ok()?))],
        (Operator::Decimal, _, Text(text)) => {
            vec![(0, Datum::Float(Float::new(text.parse().ok()?)?))]
        }
        (Operator::Floor | Operator::Truncate, _, Int(_)) => {
            vec![(0, Operator::ToFloat.apply(std::slice::from_ref(wanted))?)]
        }
        (Operator::Add, &[Int(one), Int(other)], &Int(sum)) => {
            both(sum.wrapping_sub(other), sum.wrapping_sub(one))
        }
        (Operator::Subtract, &[Int(one), Int(other)], &Int(gap)) => {
            both(gap.wrapping_add(other), one.wrapping_sub(gap))
        }
        (Operator::BitXor, &[Int(one), Int(other)], &Int(bits)) => both(bits ^ other, bits ^ one),
        (Operator::ShiftRight, [_, count], Int(_)) => vec![(
            0,
            Operator::ShiftLeft.apply(&[wanted.clone(), count.clone()])?,
        )],
        (Operator::ToFloat, _, Datum::Float(number)) => vec![(0, Int(Float::whole(number.get())))],
        (_, [one, other], Datum::Float(_)) => {
            let undone = |inverse: Operator, left: &Datum, right: &Datum| {
                inverse.apply(&[left.clone(), right.clone()])
            };
            let ways = match operator {
                Operator::FloatAdd => {
                    [other, one].map(|known| undone(Operator::FloatSubtract, wanted, known))
                }
                Operator::FloatMultiply => {
                    [other, one].map(|known| undone(Operator::FloatDivide, wanted, known))
                }
                Operator::FloatSubtract => [
                    undone(Operator::FloatAdd, wanted, other),
                    undone(operator, one, wanted),
                ],
                Operator::FloatDivide => [
                    undone(Operator::FloatMultiply, wanted, other),
                    undone(operator, one, wanted),
                ],
                _ => [Some(wanted.clone()), None],
            };
            ways.into_iter()
                .enumerate()
                .filter_map(|(index, way)| Some((index, way?)))
                .collect()
        }
        // Masks, remainders and bounds leave most values as they are.
        (_, _, Int(_)) => (0..present.len())
            .map(|index| (index, wanted.clone()))
            .collect(),
        _ => return None,
    })
}

impl<'a> Inverse<'a> {
    pub fn new(facts: &'a Facts) -> Self {
        Self {
            facts,
            steps: Cell::new(0),
            bytes: Cell::new(0),
        }
    }

    /// What it has cost so far, in evaluations of all constraints.
    pub fn effort(&self) -> usize {
        self.steps.get() / 2 + self.bytes.get() / 40
    }

    /// Counts a step. Returns false if it is one too many.
    fn step(&self, wanted: &str, inputs: &Inputs) -> bool {
        let bytes: usize = inputs.values().filter_map(Datum::text).map(str::len).sum();
        self.steps.update(|steps| steps + 1);
        self.bytes.update(|all| all + bytes + wanted.len());
        self.steps.get() <= MOST_STEPS && self.bytes.get() <= MOST_BYTES
    }

    pub fn first(&self, term: &Term, wanted: &Datum, inputs: &Inputs) -> Option<Inputs> {
        self.assign(term, wanted, inputs).into_iter().next()
    }

    /// Inputs for which a term has the wanted value.
    pub fn assign(&self, term: &Term, wanted: &Datum, inputs: &Inputs) -> Vec<Inputs> {
        if let Node::Input(name) = term.node() {
            let mut changed = inputs.clone();
            let before = changed.insert(name.clone(), wanted.clone());
            return Vec::from_iter(
                before
                    .filter(|old| old.kind() == wanted.kind())
                    .map(|_| changed),
            );
        }
        let is_reached = |inputs: &Inputs| term.evaluate(inputs).as_ref() == Some(wanted);
        let mut all = Vec::new();
        match (term.node(), wanted.text()) {
            (_, text) if !self.step(text.unwrap_or_default(), inputs) => {}
            (Node::Call(Operator::Concat, _), Some(text)) => {
                self.split(&term.pieces(), text, inputs, &mut all);
            }
            _ if is_reached(inputs) => return vec![inputs.clone()],
            (Node::Call(operator, parts), _) => {
                all = self
                    .undo(*operator, parts, wanted, inputs)
                    .unwrap_or_default();
            }
            _ => {}
        }
        all.retain(is_reached);
        all
    }

    fn undo(
        &self,
        operator: Operator,
        parts: &[Term],
        wanted: &Datum,
        inputs: &Inputs,
    ) -> Option<Vec<Inputs>> {
        let present: Vec<_> = parts
            .iter()
            .map(|part| part.evaluate(inputs))
            .collect::<Option<_>>()?;
        let mut all = Vec::new();
        for (index, datum) in arguments_for(operator, &present, wanted)? {
            all.extend(self.assign(&parts[index], &datum, inputs));
        }
        if let (Operator::Substring, Some(text), Some(part)) =
            (operator, present[0].text(), wanted.text())
        {
            // The positions may be inputs too: either they move to the part, or the end follows the new text.
            let length = i64::try_from(part.chars().count()).ok()?;
            let set = |index: usize, position, inputs: &Inputs| {
                self.first(&parts[index], &Datum::Int(position), inputs)
            };
            let (found, start) = (
                strings::position(text, text.find(part)),
                present[1].int()?.max(0),
            );
            let moved = set(1, found, inputs).filter(|_| found >= 0);
            let stretched: Vec<_> = all
                .iter()
                .filter_map(|inputs| set(2, start.checked_add(length)?, inputs))
                .collect();
            all.extend(moved.and_then(|inputs| set(2, found + length, &inputs)));
            all.extend(stretched);
        }
        Some(all)
    }

    /// Adds the ways to share a text out among the pieces of a concatenation.
    fn split(&self, pieces: &[&Term], text: &str, inputs: &Inputs, all: &mut Vec<Inputs>) {
        let [piece, rest @ ..] = pieces else {
            return all.extend(text.is_empty().then(|| inputs.clone()));
        };
        let literal = |piece: &Term| piece.datum().and_then(Datum::text).map(String::from);
        if let Some(own) = literal(piece) {
            if let Some(after) = text.strip_prefix(&own) {
                self.split(rest, after, inputs, all);
            }
            return;
        }
        let (lengths, next) = (
            self.facts.interval(piece),
            rest.first().and_then(|next| literal(next)),
        );
        let ends = text.char_indices().map(|(end, _)| end).chain([text.len()]);
        for (length, end) in (0..).zip(ends) {
            let (own, after) = text.split_at(end);
            let fits = next
                .as_ref()
                .map_or(!rest.is_empty() || after.is_empty(), |next| {
                    after.starts_with(next)
                });
            if !fits || !lengths.has(length) {
                continue;
            }
            if all.len() >= MOST_RESULTS || !self.step(own, inputs) {
                return;
            }
            if let Some(changed) = self.first(piece, &Datum::Text(own.into()), inputs) {
                self.split(rest, after, &changed, all);
            }
        }
    }
}
