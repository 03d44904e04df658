//! Mealy machines, and learning one from a system with L#.
//!
//! All that an [`Oracle`] has answered is in a `tree`, which is also the cache of its `queries`. The
//! `learner` folds that tree into a [`Machine`], and asks what `separation` says tells most. `testing`
//! then looks for a word on which the system differs. A [`Labelled`] machine is one with texts, as in a file.
//!
//! L# is by Vaandrager, Garhewal, Rot and Wißmann, "A New Approach for Active Automata Learning Based
//! on Apartness" (2022). Here a system may also show something of its state, its *view*, and take
//! only some inputs there. Both save most queries on an interface.

mod label;
mod labelled;
mod learner;
mod machine;
mod queries;
mod separation;
mod testing;
mod tree;

pub use labelled::{Labelled, Table};
pub use learner::{Hypothesis, Learner};
pub use machine::Machine;
pub use testing::Effort;
pub use tree::Tree;

/// The index of a word in an alphabet.
pub type Input = usize;

/// Identifies what a system shows of its state, as the output of a Moore machine does. States with
/// different views are different.
pub type ViewId = usize;

/// What an input has led to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Answer {
    /// Any number that is equal for equal outputs.
    pub output: usize,
    /// What shows afterwards.
    pub view: ViewId,
}

/// How far learning has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// How many states are known to differ.
    pub states: usize,
    /// How many queries the cache could not answer.
    pub queries: usize,
    /// The random walks that the latest hypothesis has passed.
    pub walks: usize,
    /// It has passed the Wp-method for systems that have up to so many more states.
    pub extra_states: Option<usize>,
}

/// The system to learn.
pub trait Oracle {
    /// Why it cannot go on.
    type Error;

    /// The size of the alphabet, which may grow.
    fn inputs(&self) -> usize;

    /// Whether an input can be given where this shows. That may become true, but never false.
    fn takes(&self, _: ViewId, _: Input) -> bool {
        true
    }

    /// Is asked before each query, and may put an end to learning.
    fn proceed(&mut self, _: &Progress) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Goes back to the start, or to where the first inputs of `way` lead. Returns how many
    /// those are, and what shows.
    fn reset(&mut self, way: &[Input]) -> Result<(usize, ViewId), Self::Error>;

    /// Gives it one more input.
    fn step(&mut self, input: Input) -> Result<Answer, Self::Error>;
}

/// Two runs of one word that end differently, and do so again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Disagreement {
    /// It is empty if they differ from the start.
    pub word: Vec<Input>,
    /// What both have answered to all inputs but the last.
    pub common: Vec<Answer>,
    /// What the earlier and the later have answered to that.
    pub last: [Answer; 2],
}

/// Why learning has ended early.
#[derive(Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Halt<E> {
    Oracle(E),
    Disagreement(Disagreement),
}

impl<E> From<E> for Halt<E> {
    fn from(error: E) -> Self {
        Self::Oracle(error)
    }
}
