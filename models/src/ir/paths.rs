//! Every path through a program.
//!
//! Each is run from the start. It repeats the choices of the path that it has forked from.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::rc::Rc;

use super::run::{Choice, Run};
use super::{Form, Function, Term, Type, Value};

/// What has a name.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    /// Any other variable is an input.
    pub variables: HashMap<String, Value>,
    /// Those that have been defined.
    pub functions: HashMap<String, Rc<Function>>,
}

/// Where an exploration gives up.
#[derive(Clone, Copy)]
pub struct Limits {
    /// How many are run.
    pub paths: usize,
    /// How often one path tests a symbolic condition.
    pub branches: usize,
}

/// How a path ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    /// With the value of its last form.
    Value(Value),
    /// With a mistake of the program's, in words.
    Error(String),
    /// Early, at a limit, in words.
    Bound(String),
}

/// One way through a program.
#[derive(Clone, Debug)]
pub struct Path {
    /// What takes it there, without what the earlier ones have been seen to imply.
    pub constraints: Vec<Term>,
    /// What each condition has come to, be it concrete or symbolic.
    pub turns: Vec<bool>,
    /// Those that it has read. One that it has not used as anything counts as a number.
    pub inputs: BTreeMap<String, Type>,
    /// How it ends.
    pub end: End,
    /// As it is at the end.
    pub environment: Environment,
}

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
                pending.push_back(
                    [
                        &choices[..index],
                        &[Choice {
                            side: !choice.side,
                            ..*choice
                        }],
                    ]
                    .concat(),
                );
            }
        }
        paths.push(path);
    }
    paths.sort_by(|one, other| other.turns.cmp(&one.turns));
    Exploration {
        paths,
        pruned,
        has_more: !pending.is_empty(),
    }
}
