//! The `pixelfuzz` binary against real fixtures, on a real Xvfb, in the real sandbox.

mod bad_input;
mod bugs;
mod campaign;
mod commands;
mod coverage;
mod findings;
mod fixtures;
mod input;
mod oracles;
mod outcomes;
mod reducing;
mod report;
mod sandbox;
mod search;
mod snapshot;
mod steering;
mod support;
mod widgets;
