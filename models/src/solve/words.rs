//! Word equations, which equate concatenations, by Nielsen's transformation.
//!
//! Where the sides begin differently, an unknown at the front is either empty or begins with what the
//! other side begins with. Each case is put into both sides, and the search goes on breadth first. If it
//! runs out of new equations, there is no solution.

use std::collections::{HashMap, VecDeque};

use crate::ir::facts::literal_text;
use crate::ir::{Node, Operator, Term};

const MOST_STATES: usize = 2000;
const MOST_SOLUTIONS: usize = 24;
/// In symbols, of both sides together.
const LONGEST_EQUATION: usize = 400;
/// To come by an equation again gives another solution, which other constraints may prefer.
const MOST_VISITS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Symbol {
    Letter(char),
    Unknown(usize),
    /// Separates the equations of a system. No unknown can have it.
    Boundary,
}

type Word = Vec<Symbol>;

#[derive(Clone, Default)]
struct State {
    sides: [Word; 2],
    /// What each unknown has become.
    values: Vec<Word>,
}

#[derive(Default)]
pub struct Solutions<'a> {
    /// Each has a text for every piece that is not a literal.
    pub found: Vec<Vec<(&'a Term, String)>>,
    pub is_impossible: bool,
    pub effort: usize,
}

impl State {
    fn with(&self, unknown: usize, value: &[Symbol]) -> Self {
        let put = |word: &Word| {
            let parts = word.iter().map(|symbol| {
                if *symbol == Symbol::Unknown(unknown) {
                    value
                } else {
                    std::slice::from_ref(symbol)
                }
            });
            parts.flatten().copied().collect()
        };
        Self {
            sides: self.sides.each_ref().map(put),
            values: self.values.iter().map(put).collect(),
        }
    }

    /// Takes off what the sides have in common at each end. Returns false if an end cannot match.
    fn simplify(&mut self) -> bool {
        let [left, right] = &mut self.sides;
        let common = left
            .iter()
            .zip(&*right)
            .take_while(|(one, other)| one == other)
            .count();
        left.drain(..common);
        right.drain(..common);
        while !left.is_empty() && left.last() == right.last() {
            left.pop();
            right.pop();
        }
        let is_open = |symbol: Option<&Symbol>| matches!(symbol, Some(Symbol::Unknown(_)));
        left == right
            || ((is_open(left.first()) || is_open(right.first()))
                && (is_open(left.last()) || is_open(right.last())))
    }

    fn cases(&self) -> Vec<Self> {
        let [left, right] = self.sides.each_ref().map(|side| side.first().copied());
        let mut all = Vec::new();
        for (own, other) in [(left, right), (right, left)] {
            if let Some(own @ Symbol::Unknown(unknown)) = own {
                all.push(self.with(unknown, &[]));
                let first = other.filter(|other| *other != Symbol::Boundary);
                all.extend(first.map(|first| self.with(unknown, &[first, own])));
            }
        }
        all
    }
}

/// The system of those conditions that are about texts, and the piece that each unknown stands for.
/// An unknown without a piece is the rest of a text around a prefix, a suffix or a part.
fn system<'a>(conditions: impl Iterator<Item = &'a Term>) -> (State, Vec<Option<&'a Term>>) {
    let (mut state, mut unknowns) = (State::default(), Vec::new());
    let is_text = |term: &Term| literal_text(term).is_some() || term.pieces().len() > 1;
    for condition in conditions {
        let (has_before, has_after) = match condition.node() {
            Node::Call(Operator::Equal, parts) if parts.iter().any(is_text) => (false, false),
            Node::Call(Operator::StartsWith, _) => (false, true),
            Node::Call(Operator::EndsWith, _) => (true, false),
            Node::Call(Operator::Contains, _) => (true, true),
            _ => continue,
        };
        let pieces = |index: usize| condition.parts()[index].pieces().into_iter().map(Some);
        let (before, after) = (has_before.then_some(None), has_after.then_some(None));
        let right = before.into_iter().chain(pieces(1)).chain(after).collect();
        for (side, pieces) in state
            .sides
            .iter_mut()
            .zip::<[Vec<_>; 2]>([pieces(0).collect(), right])
        {
            for piece in pieces {
                if let Some(text) = piece.and_then(literal_text) {
                    side.extend(text.chars().take(LONGEST_EQUATION + 1).map(Symbol::Letter));
                    continue;
                }
                let known = unknowns
                    .iter()
                    .position(|known| piece.is_some() && *known == piece);
                side.push(Symbol::Unknown(known.unwrap_or(unknowns.len())));
                unknowns.extend(known.is_none().then_some(piece));
            }
            side.push(Symbol::Boundary);
        }
    }
    state.values = (0..unknowns.len())
        .map(|index| vec![Symbol::Unknown(index)])
        .collect();
    (state, unknowns)
}

/// Solves the equalities, prefixes, suffixes and parts among some conditions together. It leaves them
/// to the automata if there is no concatenation.
pub fn solve<'a>(conditions: impl Iterator<Item = &'a Term> + Clone) -> Solutions<'a> {
    let mut solutions = Solutions::default();
    if !conditions
        .clone()
        .flat_map(Term::parts)
        .any(|side| side.pieces().len() > 1)
    {
        return solutions;
    }
    let (start, unknowns) = system(conditions);
    let (mut pending, mut visits, mut is_whole) = (VecDeque::from([start]), HashMap::new(), true);
    while let Some(mut state) = pending.pop_front() {
        solutions.effort += 1;
        if solutions.effort > MOST_STATES || solutions.found.len() == MOST_SOLUTIONS {
            is_whole = false;
            break;
        }
        if state.sides.iter().map(Vec::len).sum::<usize>() > LONGEST_EQUATION
            || state
                .values
                .iter()
                .any(|value| value.len() > LONGEST_EQUATION)
        {
            is_whole = false;
            continue;
        }
        if !state.simplify() {
            continue;
        }
        if state.sides[0].is_empty() && state.sides[1].is_empty() {
            let letter = |symbol: &Symbol| match symbol {
                Symbol::Letter(letter) => Some(*letter),
                _ => None,
            };
            let texts = state
                .values
                .iter()
                .map(|value| value.iter().filter_map(letter).collect());
            let named = unknowns
                .iter()
                .zip(texts)
                .filter_map(|(piece, text)| Some(((*piece)?, text)));
            solutions.found.push(named.collect());
        } else {
            let count = visits.entry(state.sides.clone()).or_insert(0);
            *count += 1;
            if *count <= MOST_VISITS {
                pending.extend(state.cases());
            }
        }
    }
    solutions.is_impossible = is_whole && solutions.found.is_empty();
    // A state costs much less than an evaluation of all constraints.
    solutions.effort /= 4;
    solutions
}
