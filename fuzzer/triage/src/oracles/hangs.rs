//! A main loop that has stopped answering. Whether it is only slow is for verification to find out.

use pixelfuzz_harness::RunResult;

use crate::bug::Bug;
use crate::parsers::parse_ending;
use crate::target::Target;

pub fn check(result: &RunResult, target: &mut Target) -> Vec<Bug> {
    let hang = result
        .outcome
        .is_hang()
        .then(|| parse_ending(result, target));
    Vec::from_iter(hang.flatten())
}
