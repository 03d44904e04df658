//! The shortest text on which two transducers differ.
//!
//! One may write earlier what the other writes later, so a search through pairs of states carries the
//! *lag* between their outputs. Whatever text follows, it makes up for one lag at most. So two lags for
//! each pair are enough, and for the same reason two characters of each pair of guards are.
//!
//! That holds for any two paths, so it holds for transducers that look ahead too. But one of their paths may
//! end while another goes on, so the texts that they accept are compared apart.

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

/// Whether two final outputs make up for a lag.
fn ends_even(lag: &Lag, endings: [&str; 2]) -> bool {
    lag.as_ref().is_some_and(|sides| {
        let whole = |side: usize| sides[side].iter().copied().chain(endings[side].chars());
        whole(0).eq(whole(1))
    })
}

/// What counts as a difference between two paths.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Compared {
    Outputs,
    /// Only for deterministic transducers.
    OutputsAndAcceptance,
}

impl Transducer {
    /// Each edge of a state, and then the characters without one. No state stands for one that rejects all.
    fn choices(&self, state: Option<usize>, compared: Compared) -> Vec<(Chars, Option<&Edge>)> {
        let Some(state) = state.map(|state| &self.states[state]) else {
            return vec![(Chars::all(), None)];
        };
        let edges = state.edges.iter();
        let taken = edges.map(|edge| (edge.guard.clone(), Some(edge)));
        let rest = (compared == Compared::OutputsAndAcceptance)
            .then(|| (Chars::all().without(&state.taken()), None));
        taken.chain(rest).collect()
    }

    fn final_output(&self, state: Option<usize>) -> Option<&str> {
        self.states[state?].final_output.as_deref()
    }

    /// A shortest text that only one of them accepts, or that they make different outputs of.
    pub fn difference(&self, other: &Self) -> Result<Option<String>, TooLarge> {
        if self.is_deterministic() && other.is_deterministic() {
            return self.search(other, Compared::OutputsAndAcceptance);
        }
        let (own, other) = (self.tidied(), other.tidied());
        let in_outputs = own.search(&other, Compared::Outputs)?;
        let in_domains =
            (own.determinized()?).search(&other.determinized()?, Compared::OutputsAndAcceptance)?;
        let both = in_outputs.into_iter().chain(in_domains);
        Ok(both.min_by_key(|text| text.chars().count()))
    }

    /// A shortest text that two of its paths make different outputs of. A model must have none.
    pub fn ambiguity(&self) -> Result<Option<String>, TooLarge> {
        self.search(self, Compared::Outputs)
    }

    fn search(&self, other: &Self, compared: Compared) -> Result<Option<String>, TooLarge> {
        let even = Some([Vec::new(), Vec::new()]);
        let mut waiting = VecDeque::from([((Some(0), Some(0)), even.clone(), String::new())]);
        let mut seen = HashMap::from([((Some(0), Some(0)), vec![even])]);
        while let Some(((own, others), lag, text)) = waiting.pop_front() {
            let differs = match (self.final_output(own), other.final_output(others)) {
                (Some(first), Some(second)) => !ends_even(&lag, [first, second]),
                (None, None) => false,
                _ => compared == Compared::OutputsAndAcceptance,
            };
            if differs {
                return Ok(Some(text));
            }
            let second_choices = other.choices(others, compared);
            for (guard, first) in self.choices(own, compared) {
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
