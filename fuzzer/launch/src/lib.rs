//! From flags to a target that is ready to run test cases.

pub mod afl_compat;
pub mod cases;
pub mod modes;
pub mod options;
pub mod target;
