//! The work behind `pixelfuzz solve`.
//!
//! `case` infers the constraints that a test case meets in its target, and `branches` prints them.
//! [`program`] reads a program in the IR and prints its paths. The solver is in `pixelfuzz_models`.

mod branches;
mod case;
pub mod program;

pub use branches::{as_json, as_program};
pub use case::constraints_of;
