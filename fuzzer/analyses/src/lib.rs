//! The work behind the commands that study a target without fuzzing it.
//!
//! | Module | Command |
//! |---|---|
//! | [`corpus`] | `cmin` |
//! | [`learning`] | `learn` |
//! | [`matrix`] | `matrix` |
//! | [`sanitizers`] | `sanitizer` |
//! | [`solving`] | `solve` |

pub mod corpus;
pub mod learning;
pub mod matrix;
pub mod sanitizers;
pub mod solving;
