//! Finds inputs that take the other side of a comparison, without symbolic execution of the target.
//!
//! A [`SymbolicInput`] is a test case's typed texts or its file, and a [`Variable`] is a number or
//! text within it. A *check* is a comparison, or the parsing of a number, at some *site* in the
//! target's code. Solving one input, an [`Expansion`], has three steps.
//!
//! First, `inference` changes one variable at a time, and a [`Tracer`] shows which operands change
//! with it. Then `model` and `texts` turn each such check into a [`Branch`] with a constraint.
//! Finally, `negate` solves for the other side of each branch. [`BranchHistory`] knows which
//! branches are still worth trying, and [`TaskQueue`] limits the time that a campaign spends here.

mod branch_history;
mod checks;
mod expansion;
mod inference;
mod model;
mod negate;
mod symbolic_input;
mod task_queue;
#[cfg(test)]
mod tests;
mod texts;
mod tracer;
mod variable;

pub use branch_history::BranchHistory;
pub use expansion::Expansion;
pub use inference::infer;
pub use model::{Branch, Condition};
pub use symbolic_input::SymbolicInput;
pub use task_queue::{Priority, TaskQueue};
pub use tracer::{Tracer, finish_watched};
pub use variable::{Kind, Variable};
