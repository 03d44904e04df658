//! Finding a text that has some patterns in it and lacks others.
//!
//! Equality, prefixes, suffixes and parts are patterns too. The automata of all are walked together,
//! breadth first, so the shortest texts come first.

use std::cell::Cell;
use std::collections::{HashSet, VecDeque};

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::{Anchored, MatchKind, util::start};

use super::Goal;
use super::inverse::LONGEST;
use crate::ir::facts::{Facts, literal_text};
use crate::ir::pattern::Pattern;
use crate::ir::shape::Interval;
use crate::ir::{Datum, Inputs, Node, Operator, Term};

const MOST_STATES: usize = 20_000;
const MOST_TEXTS: usize = 8;

/// An automaton's state, or `None` once it has matched, which nothing later can undo.
type State = Option<LazyStateID>;

/// The texts with which one goal is met.
struct Language {
    automaton: DFA,
    cache: Cache,
    /// What stands before and after the subject, in the text that the pattern is looked for in.
    around: (String, String),
    is_wanted: bool,
}

fn is_made_of(term: &Term, subject: &Term) -> bool {
    term == subject || term.pieces().contains(&subject)
}

/// The text before a subject in a concatenation, and the text after it without the subject.
fn around(whole: &Term, subject: &Term, inputs: &Inputs) -> Option<(String, String)> {
    let pieces = if whole == subject {
        vec![whole]
    } else {
        whole.pieces()
    };
    let (before, after) = pieces.split_at(pieces.iter().position(|piece| *piece == subject)?);
    let text = |pieces: &[&Term]| -> Option<String> {
        let others = pieces.iter().filter(|piece| **piece != subject);
        others
            .map(|piece| piece.evaluate(inputs)?.text().map(String::from))
            .collect()
    };
    text(before).zip(text(after))
}

impl Language {
    fn of(goal: Goal, subject: &Term, inputs: &Inputs) -> Option<Self> {
        let Node::Call(operator, parts) = goal.condition.node() else {
            return None;
        };
        let is_equality = matches!(operator, Operator::Equal | Operator::Unequal);
        let (own, other) = match &parts[..] {
            [own, other] if is_made_of(own, subject) => (own, other),
            [other, own] if is_equality && is_made_of(own, subject) => (own, other),
            _ => return None,
        };
        let other = other.evaluate(inputs)?;
        let exact = regex_syntax::escape(other.text()?);
        let source = match operator {
            Operator::Equal | Operator::Unequal => format!("^{exact}$"),
            Operator::StartsWith => format!("^{exact}"),
            Operator::EndsWith => format!("{exact}$"),
            Operator::Contains => exact,
            Operator::Matches => other.text()?.into(),
            _ => return None,
        };
        // To clear the cache would spoil the states that are held, so a full one is an error.
        let options = DFA::config()
            .match_kind(MatchKind::All)
            .minimum_cache_clear_count(Some(0))
            .unicode_word_boundary(true);
        let automaton = DFA::builder()
            .configure(options)
            .build_from_nfa(Pattern::of(&source).ok()?.automaton().clone())
            .ok()?;
        Some(Self {
            cache: automaton.create_cache(),
            automaton,
            around: around(own, subject, inputs)?,
            is_wanted: goal.truth != (*operator == Operator::Unequal),
        })
    }

    fn start(&mut self) -> Option<State> {
        let options = start::Config::new().anchored(Anchored::No);
        let state = self.automaton.start_state(&mut self.cache, &options).ok()?;
        self.advance(Some(state), &self.around.0.clone())
    }

    /// Returns nothing if the goal can no longer be met.
    fn advance(&mut self, mut state: State, text: &str) -> Option<State> {
        for byte in text.bytes() {
            let Some(now) = state else { break };
            state = Some(self.automaton.next_state(&mut self.cache, now, byte).ok()?)
                .filter(|next| !next.is_match());
            if state.is_some_and(|next| next.is_quit()) {
                return None;
            }
        }
        let is_lost = state.map_or(!self.is_wanted, |state| state.is_dead() && self.is_wanted);
        (!is_lost).then_some(state)
    }

    fn accepts(&mut self, state: State) -> bool {
        let Some(state) = self.advance(state, &self.around.1.clone()) else {
            return false;
        };
        let Some(state) = state else {
            return self.is_wanted;
        };
        let end = self.automaton.next_eoi_state(&mut self.cache, state);
        end.is_ok_and(|end| end.is_match() == self.is_wanted)
    }
}

/// Those that are easy to read and to type come first.
fn alphabet(goals: &[Goal], languages: &[Language]) -> Vec<String> {
    let terms = goals.iter().flat_map(|goal| goal.condition.descendants());
    let literals = terms.filter_map(literal_text).flat_map(str::chars);
    let plain = ('a'..='z').chain('1'..='9').chain('!'..='~');
    let all = plain.chain([' ', '\n', '\t', 'é']).chain(literals);
    let mut seen = HashSet::new();
    // Of those that no automaton tells apart, one is enough.
    let classes = |one: &String| -> Vec<_> {
        let tables = languages.iter().map(|one| one.automaton.byte_classes());
        let classes = tables.flat_map(|table| one.bytes().map(|byte| table.get(byte)));
        classes.collect()
    };
    let distinct = all
        .map(String::from)
        .filter(|one| seen.insert(classes(one)));
    distinct.collect()
}

fn walk(
    languages: &mut [Language],
    alphabet: &[String],
    lengths: Interval,
    effort: &Cell<usize>,
) -> Option<Vec<String>> {
    let start: Option<Vec<_>> = languages.iter_mut().map(Language::start).collect();
    let mut pending = VecDeque::from([(start?, String::new(), 0)]);
    let (mut seen, mut found) = (HashSet::new(), Vec::new());
    while found.len() < MOST_TEXTS
        && seen.len() < MOST_STATES
        && let Some((states, text, length)) = pending.pop_front()
    {
        let mut pairs = languages.iter_mut().zip(&states);
        if length >= lengths.0 && pairs.all(|(language, state)| language.accepts(*state)) {
            found.push(text.clone());
        }
        for letter in alphabet.iter().filter(|_| length < lengths.1) {
            let pairs = languages.iter_mut().zip(&states);
            let next = pairs.map(|(language, state)| language.advance(*state, letter));
            let next: Option<Vec<_>> = next.collect();
            // A few lengths past the least count as new, for those that another constraint rules out.
            let length_class = (length + 1).min(lengths.0 + MOST_TEXTS as i128);
            if let Some(next) = next.filter(|next| seen.insert((next.clone(), length_class))) {
                pending.push_back((next, format!("{text}{letter}"), length + 1));
            }
        }
    }
    effort.update(|effort| effort + 10 + seen.len() / 8);
    Some(found)
}

/// Values for a subject, which is an input or a text made of inputs, that may meet a goal and keep the others.
pub fn candidates(
    subject: &Term,
    goals: &[Goal],
    goal: Goal,
    inputs: &Inputs,
    facts: &Facts,
    effort: &Cell<usize>,
) -> Vec<String> {
    let known = facts.interval(subject);
    let lengths = known.meet(Interval(0, LONGEST as i128));
    let present = subject.evaluate(inputs);
    let present = present.as_ref().and_then(Datum::text).unwrap_or_default();
    let mut found = Vec::new();
    let is_walked = subject.parts().is_empty() || Language::of(goal, subject, inputs).is_some();
    for goals in [goals, &[goal]].into_iter().filter(|_| is_walked) {
        let language = |goal: &Goal| Language::of(*goal, subject, inputs);
        let mut languages: Vec<_> = goals.iter().filter_map(language).collect();
        let alphabet = alphabet(goals, &languages);
        for lengths in [lengths, Interval::only(present.chars().count() as u64)] {
            found.extend(walk(&mut languages, &alphabet, lengths, effort).unwrap_or_default());
        }
    }
    // These keep a number at its start, and serve where the input is what is looked for.
    let sides = goal.condition.parts().iter();
    for side in sides.filter_map(|side| side.evaluate(inputs)?.text().map(String::from)) {
        let (after, before) = (format!("{present}{side}"), format!("{side}{present}"));
        let grown = [after, before, format!("{side}a"), side];
        found.extend(grown.into_iter().filter(|text| text.len() <= LONGEST));
    }
    found.push(String::new());
    found
}
