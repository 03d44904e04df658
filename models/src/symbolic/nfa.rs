//! Nondeterministic automata, as a step from patterns, domains and images to deterministic ones.

use std::collections::BTreeSet;

use regex_syntax::hir::{Class, Hir, HirKind, Look};

use super::transducer::copying;
use super::{Chars, State, TooLarge, Transducer};
use crate::ir::pattern::cause_of;

enum Link {
    Reading(Chars),
    Free,
    /// Free at the start of the text, or at its end.
    Anchor(Look),
}

/// It starts in state 0.
pub struct Nfa {
    are_final: Vec<bool>,
    links: Vec<Vec<(Link, usize)>>,
}

impl Transducer {
    /// The deterministic transducer that copies the texts which this one accepts.
    pub(super) fn determinized(&self) -> Result<Self, TooLarge> {
        let mut nfa = Nfa::with_states(self.states.iter().map(State::is_final));
        for (links, state) in nfa.links.iter_mut().zip(&self.states) {
            let edges = state.edges.iter();
            links.extend(edges.map(|edge| (Link::Reading(edge.guard.clone()), edge.to)));
        }
        nfa.determinize()
    }
}

impl Nfa {
    pub fn with_states(are_final: impl Iterator<Item = bool>) -> Self {
        let are_final: Vec<_> = are_final.collect();
        Self {
            links: are_final.iter().map(|_| Vec::new()).collect(),
            are_final,
        }
    }

    /// To a new state, which it returns.
    fn extend(&mut self, from: usize, link: Link) -> Result<usize, TooLarge> {
        let to = self.links.len();
        if to >= TooLarge::STATES {
            return Err(TooLarge);
        }
        self.links[from].push((link, to));
        self.links.push(Vec::new());
        self.are_final.push(false);
        Ok(to)
    }

    fn read(&mut self, from: usize, guard: Chars) -> Result<usize, TooLarge> {
        self.extend(from, Link::Reading(guard))
    }

    pub fn add_path(
        &mut self,
        from: usize,
        mut guards: impl Iterator<Item = Chars>,
        to: usize,
    ) -> Result<(), TooLarge> {
        let last = guards.try_fold(from, |state, guard| self.read(state, guard))?;
        self.links[last].push((Link::Free, to));
        Ok(())
    }

    /// Returns where it ends. No link leads back to `from`, or on from that end.
    fn add_pattern(&mut self, from: usize, pattern: &Hir) -> Result<usize, TooLarge> {
        match pattern.kind() {
            HirKind::Empty => self.extend(from, Link::Free),
            HirKind::Literal(bytes) => String::from_utf8_lossy(&bytes.0)
                .chars()
                .try_fold(from, |state, one| self.read(state, Chars::of(one..=one))),
            HirKind::Class(Class::Unicode(class)) => self.read(from, Chars(class.clone())),
            HirKind::Class(Class::Bytes(class)) => {
                let guard = class.to_unicode_class().map(Chars);
                self.read(from, guard.unwrap_or_default())
            }
            HirKind::Look(look) => self.extend(from, Link::Anchor(*look)),
            HirKind::Capture(group) => self.add_pattern(from, &group.sub),
            HirKind::Concat(parts) => parts
                .iter()
                .try_fold(from, |state, part| self.add_pattern(state, part)),
            HirKind::Alternation(choices) => {
                let ends = choices.iter().map(|choice| self.add_pattern(from, choice));
                let ends = ends.collect::<Result<Vec<_>, _>>()?;
                self.join(&ends)
            }
            HirKind::Repetition(repetition) => {
                let once_more = |state, _| self.add_pattern(state, &repetition.sub);
                let mut ends = vec![(0..repetition.min).try_fold(from, once_more)?];
                if let Some(most) = repetition.max {
                    for _ in repetition.min..most {
                        ends.push(self.add_pattern(ends[ends.len() - 1], &repetition.sub)?);
                    }
                } else {
                    ends[0] = self.extend(ends[0], Link::Free)?;
                    let round = self.add_pattern(ends[0], &repetition.sub)?;
                    self.links[round].push((Link::Free, ends[0]));
                }
                self.join(&ends)
            }
        }
    }

    fn join(&mut self, ends: &[usize]) -> Result<usize, TooLarge> {
        let joined = self.extend(ends[0], Link::Free)?;
        for end in &ends[1..] {
            self.links[*end].push((Link::Free, joined));
        }
        Ok(joined)
    }

    pub fn of_pattern(source: &str, is_whole: bool) -> Result<Self, String> {
        let mut parser = regex_syntax::ParserBuilder::new()
            .dot_matches_new_line(true)
            .build();
        let pattern = parser.parse(source).map_err(cause_of)?;
        let assertions = pattern.properties().look_set();
        if !assertions.remove(Look::Start).remove(Look::End).is_empty() {
            return Err("of its assertions, only ^ and $ for the whole text can be used".into());
        }
        let mut nfa = Self::with_states([false].into_iter());
        let end = nfa
            .add_pattern(0, &pattern)
            .map_err(|TooLarge| "it repeats too much".to_owned())?;
        nfa.are_final[end] = true;
        for state in [0, end].into_iter().filter(|_| !is_whole) {
            nfa.links[state].push((Link::Reading(Chars::all()), state));
        }
        Ok(nfa)
    }

    fn closure(&self, states: &BTreeSet<usize>, is_start: bool, is_end: bool) -> BTreeSet<usize> {
        let (mut all, mut waiting) = (states.clone(), Vec::from_iter(states.clone()));
        while let Some(state) = waiting.pop() {
            let is_open = |link: &Link| match link {
                Link::Reading(_) => false,
                Link::Free => true,
                Link::Anchor(Look::Start) => is_start,
                Link::Anchor(_) => is_end,
            };
            for (link, to) in &self.links[state] {
                if is_open(link) && all.insert(*to) {
                    waiting.push(*to);
                }
            }
        }
        all
    }

    /// The transducer that copies the texts which it accepts.
    pub fn determinize(&self) -> Result<Transducer, TooLarge> {
        let describe = |(states, is_start): &(BTreeSet<usize>, bool)| {
            let at_end = self.closure(states, *is_start, true);
            let is_final = at_end.iter().any(|state| self.are_final[*state]);
            let mut parts = vec![(Chars::all(), BTreeSet::new())];
            let reached = self.closure(states, *is_start, false);
            for (link, to) in reached.iter().flat_map(|state| &self.links[*state]) {
                let Link::Reading(guard) = link else { continue };
                for index in 0..parts.len() {
                    let (part, targets) = &mut parts[index];
                    let common = part.and(guard);
                    if common == *part {
                        targets.insert(*to);
                    } else if !common.is_empty() {
                        *part = part.without(guard);
                        let more = targets.iter().chain([to]).copied().collect();
                        parts.push((common, more));
                    }
                }
            }
            parts.retain(|(_, targets)| !targets.is_empty());
            let edge = |(guard, targets)| copying(guard, (targets, false));
            (
                is_final.then(String::new),
                parts.into_iter().map(edge).collect(),
            )
        };
        Transducer::explore((BTreeSet::from([0]), true), describe)
    }
}
