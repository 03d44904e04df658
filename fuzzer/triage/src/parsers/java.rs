//! The stack trace of an exception that a Java program has not caught, and the stack of its thread that hangs.

use pixelfuzz_harness::{RunResult, Source, Topic, java_call};

use super::interface::{Report, uncaught};
use crate::bug::{Bug, BugClass};
use crate::dedup::key::DedupKey;
use crate::dedup::stack::{Call, starts_with_any};
use crate::target::Target;

/// Prefixes of the classes in Java's own library.
const JAVA_LIBRARY: [&str; 5] = ["java.", "javax.", "jdk.", "sun.", "com.sun."];

pub fn parse(report: Report, _: &[Call], _: &mut Target) -> Option<Bug> {
    report
        .ending()
        .map_or_else(|| exception(report.text(Topic::Java)?), hang)
}

fn is_outside_library(call: &Call) -> bool {
    !starts_with_any(call.name(), &JAVA_LIBRARY)
}

/// The outermost call outside Java's library is the handler, so its package is the application's.
fn innermost_own(stack: &[Call]) -> Option<usize> {
    let package = |call: &Call| {
        let names = call.name().split('.').take(2);
        let names = names.take_while(|name| name.starts_with(char::is_lowercase));
        names.collect::<Vec<_>>().join(".")
    };
    let handler = package(stack.iter().rfind(|call| is_outside_library(call))?);
    stack
        .iter()
        .position(|call| is_outside_library(call) && package(call) == handler)
}

fn exception(text: &str) -> Option<Bug> {
    let (_, what) = text.lines().next()?.split_once("\" ")?;
    let frames = text.lines().filter(|line| line.starts_with("\tat "));
    let (lines, stack): (Vec<_>, Vec<_>) = frames
        .filter_map(|line| Some((line, parse_call(line)?)))
        .unzip();
    let blamed = stack.iter().position(is_outside_library).unwrap_or(0);
    let mut key = DedupKey::default();
    key.push_line(stack.get(blamed)?);
    if let Some(own) = innermost_own(&stack).filter(|own| *own != blamed) {
        key.push_line(&stack[own]);
    }
    Some(uncaught(what, lines[blamed], stack, blamed, key))
}

fn hang(result: &RunResult) -> Option<Bug> {
    let stack: Vec<_> = result.stack.java.iter().cloned().map(to_call).collect();
    let blamed = innermost_own(&stack).unwrap_or(0);
    Some(Bug {
        dedup_key: DedupKey::of_function(Some(stack.get(blamed)?)),
        skipped_frames: blamed,
        ..Bug::new(BugClass::Ending(result.outcome), stack)
    })
}

/// Parses a line such as `at org.app.Main.save(Main.java:12)`.
pub fn parse_call(line: &str) -> Option<Call> {
    java_call(line.trim().strip_prefix("at ")?).map(to_call)
}

fn to_call(source: Source) -> Call {
    Call {
        function: source.function,
        file: source.file,
        line: source.line,
        module: "java".into(),
        ..Call::default()
    }
}
