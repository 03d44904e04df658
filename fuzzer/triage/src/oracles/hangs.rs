//! A main loop that has stopped answering. Whether it is only slow is for verification to find out.

use pixelfuzz_harness::{Outcome, RunResult};

use crate::bug::Bug;
use crate::parsers::parse_ending;
use crate::target::Target;

pub fn check(result: &RunResult, target: &mut Target) -> Vec<Bug> {
    Vec::from_iter(parse_ending(result, Outcome::is_hang, target))
}
