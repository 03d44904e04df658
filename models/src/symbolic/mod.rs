//! Automata and transducers over ranges of characters, and learning them from the outside.
//!
//! A [`Transducer`] is deterministic, and each character makes it write copies of that character and
//! constants. An [`Automaton`] is one that only accepts or rejects, and may come from a pattern by way of an `nfa`.
//! `equivalence` finds the shortest text on which two differ, and `checks` states properties in those
//! terms. A [`Model`] is either kind in the `dialect` of its files. Where one is wrong, a `trial`
//! runs the property on the subject instead.
//!
//! The `learner` sorts characters into `classes`, has L# learn a Mealy machine over one `letter` of
//! each, and looks for mistakes with `sweeps` and `oracles`.

mod automaton;
mod chars;
mod checks;
mod classes;
mod dialect;
mod equivalence;
mod learner;
mod letters;
mod nfa;
mod oracles;
mod sweeps;
mod transducer;
mod trial;

pub use automaton::Automaton;
pub use chars::Chars;
pub use checks::{Call, Check, Side, Verdict, Witness};
pub use dialect::{Model, Testing};
pub use learner::{End, Learned, Options, Progress, Subject, learn};
pub use oracles::Strategy;
pub use transducer::{Edge, State, Term, Transducer};
pub use trial::Ask;

/// What a text becomes. There is nothing for one that is rejected.
pub type Output = Option<String>;

/// The result of an operation would have too many states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooLarge;

impl TooLarge {
    /// The most that there may be.
    pub const STATES: usize = 50_000;
}
