//! The `pixelfuzz` binary against real fixtures, on a real Xvfb, in the real sandbox.

mod afl_habits;
mod bad_input;
mod bugs;
mod campaign;
mod commands;
mod coverage;
mod documents;
mod driver;
mod file_mode;
mod findings;
mod fixtures;
mod input;
mod oracles;
mod outcomes;
mod qemu;
mod reducing;
mod report;
mod resuming;
mod sandbox;
mod search;
mod sharing;
mod snapshot;
mod steering;
mod support;
mod widgets;
