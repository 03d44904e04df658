//! The equivalence oracles: words to make random texts that a model may be wrong on.

use std::ops::RangeInclusive;

use fastrand::Rng;

use super::keywords::cuts;
use super::{Chars, Transducer};

const LONGEST_TEXT: usize = 16;
const LONGEST_TAIL: usize = 6;
const MOST_FRAGMENTS: usize = 5;

/// One way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// Any text.
    Random,
    /// A random way through the model, and then any text.
    Prefix,
    /// The way to each state in turn, and then any text.
    State,
    /// The way through each transition in turn.
    Transition,
    /// The way through each range of each guard in turn, at one of its ends.
    Predicate,
    /// The way to each state, and then a character that a state before it has a transition for.
    History,
}

impl Strategy {
    /// Each, with its name.
    pub const ALL: [(Self, &str); 6] = [
        (Self::Random, "random"),
        (Self::Prefix, "prefix"),
        (Self::State, "state"),
        (Self::Transition, "transition"),
        (Self::Predicate, "predicate"),
        (Self::History, "history"),
    ];
}

pub struct Generator<'a> {
    transducer: &'a Transducer,
    random: &'a mut Rng,
    /// Parts of the alphabet, each of which is as likely as the whole.
    kinds: Vec<Chars>,
    /// For each strategy that takes turns: words to states, each with characters to go on with.
    goals: [Vec<(String, Chars)>; 6],
    turns: [usize; 6],
    endings: Vec<Option<String>>,
    /// The beginnings and ends of keywords, of which some texts are put together.
    fragments: Vec<&'a str>,
    keywords: &'a [String],
}

impl<'a> Generator<'a> {
    pub fn new(
        transducer: &'a Transducer,
        alphabet: &Chars,
        keywords: &'a [String],
        random: &'a mut Rng,
    ) -> Self {
        let signs = Chars::from_iter([' '..='/', ':'..='@', '['..='`', '{'..='~']);
        let kinds = [
            Chars::all(),
            Chars::of('\0'..='\u{ff}'),
            signs,
            Chars::of('a'..='z'),
            Chars::of('0'..='9'),
        ];
        let (mut goals, words) = (<[Vec<_>; 6]>::default(), transducer.words_from(0));
        for (state, way) in &words {
            goals[Strategy::State as usize].push((way.clone(), alphabet.clone()));
            let edges = &transducer.states[*state].edges;
            for edge in edges {
                goals[Strategy::Transition as usize].push((way.clone(), edge.guard.clone()));
                for (first, last) in edge.guard.ranges().map(RangeInclusive::into_inner) {
                    let ends = Chars::from_iter([first..=first, last..=last]);
                    goals[Strategy::Predicate as usize].push((way.clone(), ends));
                }
                let further = format!("{way}{}", edge.guard.pick(random));
                // Many transitions would make too many pairs.
                for sibling in random.choose_multiple(edges.iter(), LONGEST_TEXT) {
                    let goal = (further.clone(), sibling.guard.clone());
                    goals[Strategy::History as usize].push(goal);
                }
            }
        }
        for some in &mut goals {
            random.shuffle(some);
        }
        let kinds = kinds.iter().map(|kind| kind.and(alphabet));
        let states = 0..transducer.states.len();
        Self {
            kinds: kinds.filter(|kind| !kind.is_empty()).collect(),
            endings: states.map(|state| transducer.ending_from(state)).collect(),
            fragments: (keywords.iter().flat_map(|word| cuts(word)))
                .flat_map(<[_; 2]>::from)
                .collect(),
            keywords,
            transducer,
            random,
            goals,
            turns: [0; 6],
        }
    }

    /// Of any kind, or of any guard, however few characters that has.
    fn character(&mut self) -> char {
        let state = &self.transducer.states[self.random.usize(..self.transducer.states.len())];
        let edge = self.random.choice(&state.edges);
        let guard = edge.filter(|_| self.random.bool()).map(|edge| &edge.guard);
        let chars = guard.or_else(|| self.random.choice(&self.kinds));
        chars.map_or('\0', |chars| chars.pick(self.random))
    }

    /// Half of them have only a few different characters, which is how pairs and runs come about.
    fn any_text(&mut self, longest: usize) -> String {
        if !self.fragments.is_empty() && longest > 1 && self.random.bool() {
            return self.spliced_text();
        }
        let length = self.random.usize(..=longest);
        let size = if self.random.bool() {
            self.random.usize(1..=4)
        } else {
            longest
        };
        let few: Vec<_> = (0..size).map(|_| self.character()).collect();
        let characters = (0..length).filter_map(|_| self.random.choice(&few));
        characters.collect()
    }

    /// Fragments of keywords, with a few characters among them.
    fn spliced_text(&mut self) -> String {
        let mut text = String::new();
        for _ in 0..self.random.usize(1..=MOST_FRAGMENTS) {
            if self.random.usize(..4) == 0 {
                text.push(self.character());
            } else {
                text.extend(self.random.choice(&self.fragments).copied());
            }
        }
        text
    }

    /// It keeps to states from which a text can still be accepted.
    fn walk(&mut self) -> String {
        let mut state = 0;
        let length = self.random.usize(..=LONGEST_TEXT);
        let step = |_| {
            let mut edges = Vec::from_iter(&self.transducer.states[state].edges);
            edges.retain(|edge| self.endings[edge.to].is_some());
            let edge = self.random.choice(edges)?;
            state = edge.to;
            Some(edge.guard.pick(self.random))
        };
        (0..length).map_while(step).collect()
    }

    /// What would have a text accepted, but for the characters that leave it no chance.
    fn ending_for(&mut self, text: &str) -> &str {
        let step = |state: usize, one| {
            let edges = self.transducer.states[state].edges_for(one);
            let mut live = edges.filter(|edge| self.endings[edge.to].is_some());
            let first = live.next();
            let chosen = live.find(|_| self.random.bool()).or(first);
            chosen.map_or(state, |edge| edge.to)
        };
        let last = text.chars().fold(0, step);
        self.endings[last].as_deref().unwrap_or_default()
    }

    pub fn text(&mut self, strategy: Strategy) -> String {
        let mut text = match (strategy, &self.goals[strategy as usize][..]) {
            (Strategy::Prefix, _) => self.walk(),
            // One in a hundred is long, for a limit on the length.
            (_, []) if self.random.usize(..100) == 0 => return self.any_text(20 * LONGEST_TEXT),
            (_, []) => return self.any_text(LONGEST_TEXT),
            (_, goals) => {
                self.turns[strategy as usize] += 1;
                let (way, next) = &goals[self.turns[strategy as usize] % goals.len()];
                format!("{way}{}", next.pick(self.random))
            }
        };
        let longest = if self.random.bool() { 1 } else { LONGEST_TAIL };
        text += &self.any_text(longest);
        if self.random.bool() {
            text = format!("{text}{}", self.ending_for(&text));
        }
        // A subject that makes several passes joins what stands on both sides of a keyword.
        while !self.keywords.is_empty() && self.random.bool() {
            let place = text.floor_char_boundary(self.random.usize(..=text.len()));
            text.insert_str(
                place,
                &self.keywords[self.random.usize(..self.keywords.len())],
            );
        }
        text
    }
}
