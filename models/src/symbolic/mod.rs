//! Automata and transducers over ranges of characters, and learning them from the outside.
//!
//! Each character makes a [`Transducer`] write copies of that character and constants, which may depend on
//! the rest of the text. An [`Automaton`] only accepts or rejects, and may come from a pattern by way of an `nfa`.
//! `equivalence` finds the shortest text on which two differ, and `checks` states properties in those
//! terms. A [`Model`] is either kind as it is stored in a file. Where a model is wrong,
//! `subject_tests` tests the property on the subject instead.
//!
//! The `learner` sorts characters into `classes`, and learns a `bimachine` over one representative of each.
//! L# does so through the `mealy_adapter` until the subject looks ahead, and from then on the
//! `bimachine_learner` does, from the `alignment` of texts with their outputs. `testing` looks for
//! counterexamples, with random texts from `oracles`, the `literals` of the subject's code, and variants of
//! the `keywords` that it has found. `misfit` recognises subjects that no model fits.

mod alignment;
mod automaton;
mod bimachine;
mod bimachine_learner;
mod chars;
mod checks;
mod classes;
mod equivalence;
mod keywords;
mod learner;
mod literals;
mod mealy_adapter;
mod misfit;
mod model;
mod nfa;
mod oracles;
mod subject;
mod subject_tests;
mod testing;
mod transducer;

pub use automaton::Automaton;
pub use chars::Chars;
pub use checks::{Ask, Call, Check, Side, Verdict, Witness};
pub use learner::{Learned, Options};
pub use literals::{literals_in, strings_in};
pub use model::{Model, Testing};
pub use oracles::Strategy;
pub use subject::{End, Progress, Subject};
pub use testing::learn;
pub use transducer::{Edge, State, Term, Transducer};

/// What a text becomes. There is nothing for one that is rejected.
pub type Output = Option<String>;

/// The result of an operation would have too many states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooLarge;

impl TooLarge {
    /// The most that there may be.
    pub const STATES: usize = 50_000;
}
