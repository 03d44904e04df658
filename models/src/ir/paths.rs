//! Every path through a program.
//!
//! Each is run from the start. It repeats the choices of the path that it has forked from.

use std::collections::VecDeque;

use super::Form;
use super::run::{End, Environment, Limits, Path, Run};

/// The paths through a program.
pub struct Exploration {
    /// In the order of their turns, true before false.
    pub paths: Vec<Path>,
    /// How many sides of symbolic conditions have been seen to be impossible.
    pub pruned: usize,
    /// Whether there are more paths than the limit.
    pub has_more: bool,
}

/// Executes forms one after the other. A concrete condition takes one path, and a symbolic one forks.
pub fn explore(forms: &[Form], environment: &Environment, limits: Limits) -> Exploration {
    let (mut pending, mut paths, mut pruned) = (VecDeque::from([Vec::new()]), Vec::new(), 0);
    while paths.len() < limits.paths
        && let Some(choices) = pending.pop_front()
    {
        let repeated = choices.len();
        let (path, choices) = Run::follow(forms, environment, limits, choices);
        for (index, choice) in choices.iter().enumerate().skip(repeated) {
            pruned += usize::from(choice.is_forced);
            // One more than can be run is enough to tell that there are more.
            if !choice.is_forced && paths.len() + pending.len() < limits.paths {
                let mut other = choices[..=index].to_vec();
                other[index].side = !choice.side;
                pending.push_back(other);
            }
        }
        paths.push(path);
    }
    paths.retain(|path| path.end != End::Excluded);
    paths.sort_by(|one, other| other.turns.cmp(&one.turns));
    Exploration {
        paths,
        pruned,
        has_more: !pending.is_empty(),
    }
}
