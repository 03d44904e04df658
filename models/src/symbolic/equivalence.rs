//! The shortest text on which two transducers differ.
//!
//! One may write earlier what the other writes later, so a search through pairs of states carries the
//! *lag* between their outputs. Whatever text follows, it makes up for one lag at most. So two lags for
//! each pair are enough, and for the same reason two characters of each pair of guards are.

use std::collections::{HashMap, VecDeque};

use super::{Chars, Edge, TooLarge, Transducer};

/// What each has written beyond the other. There is none once they contradict each other.
type Lag = Option<[Vec<char>; 2]>;

fn lag_after(lag: &Lag, edges: [Option<&Edge>; 2], read: char) -> Lag {
    let mut sides = lag.clone()?;
    for (side, edge) in sides.iter_mut().zip(edges) {
        side.extend(edge?.terms.iter().map(|term| term.of(read)));
    }
    let common = sides[0].len().min(sides[1].len());
    (sides[0][..common] == sides[1][..common]).then(|| sides.map(|mut side| side.split_off(common)))
}

impl Transducer {
    /// Each edge of a state, and then the characters without one. No state stands for one that rejects all.
    fn choices(&self, state: Option<usize>) -> Vec<(Chars, Option<&Edge>)> {
        let Some(state) = state.map(|state| &self.states[state]) else {
            return vec![(Chars::all(), None)];
        };
        let edges = state.edges.iter();
        let taken = edges.map(|edge| (edge.guard.clone(), Some(edge)));
        let rest = Chars::all().without(&state.taken());
        taken.chain([(rest, None)]).collect()
    }

    /// A shortest text that only one of them accepts, or that they make different outputs of.
    pub fn difference(&self, other: &Self) -> Result<Option<String>, TooLarge> {
        let even = Some([Vec::new(), Vec::new()]);
        let mut waiting = VecDeque::from([((Some(0), Some(0)), even.clone(), String::new())]);
        let mut seen = HashMap::from([((Some(0), Some(0)), vec![even.clone()])]);
        while let Some(((own, others), lag, text)) = waiting.pop_front() {
            let accepts = |one: &Self, state: Option<usize>| {
                state.is_some_and(|state| one.states[state].is_final)
            };
            match (accepts(self, own), accepts(other, others)) {
                (false, false) => {}
                (true, true) if lag == even => {}
                _ => return Ok(Some(text)),
            }
            let second_choices = other.choices(others);
            for (guard, first) in self.choices(own) {
                for (other_guard, second) in &second_choices {
                    let pair = (first.map(|edge| edge.to), second.map(|edge| edge.to));
                    for read in guard.and(other_guard).examples() {
                        let lag = lag_after(&lag, [first, *second], read);
                        let known = seen.entry(pair).or_default();
                        if known.len() < 2 && !known.contains(&lag) {
                            known.push(lag.clone());
                            waiting.push_back((pair, lag, format!("{text}{read}")));
                        }
                    }
                }
            }
            if seen.len() > 10 * TooLarge::STATES {
                return Err(TooLarge);
            }
        }
        Ok(None)
    }
}
