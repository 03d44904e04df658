//! The commands that build a model of a target: `learn`, `sanitizer` and `matrix`.

pub mod learning;
pub mod matrix;
pub mod sanitizers;
