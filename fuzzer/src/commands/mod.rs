//! One file for each subcommand.

pub mod cmin;
pub mod coverage;
pub mod doctor;
pub mod fuzz;
pub mod generate;
pub mod learn;
pub mod manual;
pub mod matrix;
pub mod minimize;
pub mod record;
pub mod replay;
pub mod report;
pub mod sanitizer;
pub mod show;
pub mod solve;
pub mod triage;
