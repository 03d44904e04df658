//! Parsers turn what a target has left behind, its output and its stack, into a [`Bug`] with a key.
//!
//! There is one file for each language or runtime, and [`PARSERS`] lists them. Real reports with
//! the title and the key that each must get are in `tests/data/reports`.

mod android;
mod critical;
mod interface;
mod java;
pub mod native;
mod page;
mod python;
mod qml;
mod rust;
mod sanitizer;

use pixelfuzz_harness::{Message, Outcome, RunResult, Stack};

use crate::bug::Bug;
use crate::target::Target;
use interface::{Parser, Report};

/// The first that returns a bug wins. `native` takes any crash or hang, so it comes last.
const PARSERS: [Parser; 9] = [
    android::parse,
    critical::parse,
    java::parse,
    page::parse,
    python::parse,
    qml::parse,
    rust::parse,
    sanitizer::parse,
    native::parse,
];

/// The crash or hang that has ended a run, if its outcome `is_wanted`.
pub fn parse_ending(
    result: &RunResult,
    is_wanted: fn(Outcome) -> bool,
    target: &mut Target,
) -> Option<Bug> {
    let parse = || parse(Report::Ending(result), &result.stack, target);
    is_wanted(result.outcome).then(parse)?
}

/// The bug that a message reports, if it reports one.
pub fn parse_message(message: &Message, target: &mut Target) -> Option<Bug> {
    parse(Report::Message(message), &message.stack, target)
}

fn parse(report: Report, stack: &Stack, target: &mut Target) -> Option<Bug> {
    let calls = target.symbolizer.calls_of(stack);
    (PARSERS.iter()).find_map(|parser| parser(report, &calls, target))
}
