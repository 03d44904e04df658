//! Typed probes that have reached a shell, a database, a format string or markup as code.

use pixelfuzz_harness::RunResult;

use crate::bug::{Bug, BugClass};
use crate::dedup::key::DedupKey;
use crate::dedup::wording::truncated;
use crate::target::Target;

pub fn check(result: &RunResult, _: &mut Target) -> Vec<Bug> {
    let arrivals = result.arrivals.iter().filter(|arrival| arrival.is_code);
    let bugs = arrivals.map(|arrival| Bug {
        message: Some(truncated(&arrival.statement).into()),
        dedup_key: DedupKey::of_topic(arrival.pattern()),
        ..Bug::new(BugClass::Injection(arrival.sink), Vec::new())
    });
    bugs.collect()
}
