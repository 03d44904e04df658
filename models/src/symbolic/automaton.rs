//! Deterministic symbolic automata.

use std::ops::RangeInclusive;

use super::nfa::Nfa;
use super::transducer::copying;
use super::{Chars, Edge, State, Term, TooLarge, Transducer};

/// A set of texts. It is kept as the transducer that copies those and rejects all others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Automaton(Transducer);

impl Automaton {
    /// All texts of these characters.
    pub fn over(alphabet: &Chars) -> Self {
        Self(Transducer {
            states: vec![State {
                final_output: Some(String::new()),
                edges: vec![copying(alphabet.clone(), 0)],
            }],
        })
    }

    /// All texts with so many characters. An end of `usize::MAX` is none.
    pub fn of_lengths(lengths: &RangeInclusive<usize>) -> Result<Self, TooLarge> {
        let last = if *lengths.end() == usize::MAX {
            *lengths.start()
        } else {
            lengths.end() + 1
        };
        let edges = |count: usize| vec![copying(Chars::all(), last.min(count + 1))];
        Transducer::explore(0, |count| {
            (lengths.contains(count).then(String::new), edges(*count))
        })
        .map(Self)
    }

    /// One text.
    pub fn of_text(text: &str) -> Result<Self, TooLarge> {
        let next = |at: usize| {
            let one = text[at..].chars().next()?;
            Some(copying(Chars::of(one..=one), at + one.len_utf8()))
        };
        Transducer::explore(0, |at| {
            (
                (*at == text.len()).then(String::new),
                next(*at).into_iter().collect(),
            )
        })
        .map(Self)
    }

    /// The texts that a regular expression matches whole, or else anywhere. An error is a cause in one line.
    pub fn of_pattern(pattern: &str, is_whole: bool) -> Result<Self, String> {
        Nfa::of_pattern(pattern, is_whole)?
            .determinize()
            .map(Self)
            .map_err(|TooLarge| format!("it needs more than {} states", TooLarge::STATES))
    }

    /// The transducer that copies its texts.
    pub fn identity(&self) -> &Transducer {
        &self.0
    }

    /// Whether it has a text.
    pub fn accepts(&self, text: &str) -> bool {
        self.0.run(text).is_some()
    }

    /// All other texts.
    #[must_use]
    pub fn complement(&self) -> Self {
        let (mut states, sink) = (self.0.states.clone(), self.0.states.len());
        states.push(State::default());
        for state in &mut states {
            let rest = Chars::all().without(&state.taken());
            if !rest.is_empty() {
                state.edges.push(copying(rest, sink));
            }
            state.final_output = (!state.is_final()).then(String::new);
        }
        Self(Transducer { states })
    }

    /// The texts in both.
    pub fn and(&self, other: &Self) -> Result<Self, TooLarge> {
        self.0.then(&other.0).map(Self)
    }

    /// One of its shortest texts, if it has any.
    pub fn shortest(&self) -> Option<String> {
        self.0.ending_from(0)
    }
}

impl Transducer {
    /// The same with each character copied, and nothing else written.
    pub(super) fn copying(&self) -> Self {
        let mut states = self.states.clone();
        for state in &mut states {
            state.final_output.iter_mut().for_each(String::clear);
            for edge in &mut state.edges {
                edge.terms = vec![Term::Copy];
            }
        }
        Self { states }
    }

    /// The texts that it accepts.
    pub fn domain(&self) -> Result<Automaton, TooLarge> {
        if self.is_deterministic() {
            return Ok(Automaton(self.copying()));
        }
        self.tidied().determinized().map(Automaton)
    }

    /// The texts whose output is in a language.
    pub fn preimage(&self, language: &Automaton) -> Result<Automaton, TooLarge> {
        self.then(language.identity())?.domain()
    }

    /// All its outputs.
    pub fn image(&self) -> Result<Automaton, TooLarge> {
        // One more state comes after each final output, and is the only final one.
        let end = self.states.len();
        let mut nfa = Nfa::with_states((0..=end).map(|state| state == end));
        for (from, state) in self.states.iter().enumerate() {
            if let Some(ending) = &state.final_output {
                nfa.add_path(from, ending.chars().map(|one| Chars::of(one..=one)), end)?;
            }
            for Edge { guard, terms, to } in &state.edges {
                // Two copies are the same character, which only a path for each can say.
                let singles = guard.iter().map(|one| Chars::of(one..=one));
                let parts: Vec<_> = match terms.iter().filter(|term| **term == Term::Copy).count() {
                    0 | 1 => vec![guard.clone()],
                    _ => singles.take(TooLarge::STATES).collect(),
                };
                for part in parts {
                    let written = |term: &Term| match term {
                        Term::Copy => part.clone(),
                        Term::Constant(one) => Chars::of(*one..=*one),
                    };
                    nfa.add_path(from, terms.iter().map(written), *to)?;
                }
            }
        }
        nfa.determinize().map(Automaton)
    }
}
