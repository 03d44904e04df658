//! From command-line flags to a target that is ready to run test cases.
//!
//! [`options`] turns flags into settings, [`cases`] loads test cases with the settings that their
//! campaign recorded, and [`target`] starts the target and chooses its reset. [`interactive`] has
//! the runs that a person watches, debugs or records. [`diff`] reads the change that a campaign aims at,
//! and [`debuginfod`] downloads symbols.

pub mod afl_compat;
pub mod base;
pub mod cases;
pub mod debuginfod;
pub mod diff;
pub mod interactive;
pub mod modes;
pub mod options;
pub mod target;
