//! The stack trace of an exception that a Java program has not caught.

use pixelfuzz_harness::Topic;

use super::interface::{Report, uncaught};
use crate::bug::Bug;
use crate::dedup::key::DedupKey;
use crate::dedup::stack::{Call, starts_with_any};
use crate::target::Target;

/// Prefixes of the classes in Java's own library.
const JAVA_LIBRARY: [&str; 5] = ["java.", "javax.", "jdk.", "sun.", "com.sun."];

/// The outermost call outside Java's library is the handler, so its package is the application's.
pub fn parse(report: Report, _: &[Call], _: &mut Target) -> Option<Bug> {
    let text = report.text(Topic::Java)?;
    let (_, what) = text.lines().next()?.split_once("\" ")?;
    let frames = text.lines().filter(|line| line.starts_with("\tat "));
    let (lines, stack): (Vec<_>, Vec<_>) = frames
        .filter_map(|line| Some((line, parse_call(line)?)))
        .unzip();
    let is_outside = |call: &Call| !starts_with_any(call.name(), &JAVA_LIBRARY);
    let blamed = stack.iter().position(is_outside).unwrap_or(0);
    let package = |call: &Call| {
        let names = call.name().split('.').take(2);
        let names = names.take_while(|name| name.starts_with(char::is_lowercase));
        names.collect::<Vec<_>>().join(".")
    };
    let handler = stack.iter().rfind(|call| is_outside(call)).map(package);
    let is_own = |call: &Call| is_outside(call) && Some(package(call)) == handler;
    let mut key = DedupKey::default();
    key.push_line(stack.get(blamed)?);
    if let Some(own) = stack.iter().position(is_own).filter(|own| *own != blamed) {
        key.push_line(&stack[own]);
    }
    Some(uncaught(what, lines[blamed], stack, blamed, key))
}

/// Parses a line such as `at org.app.Main.save(Main.java:12)`.
pub fn parse_call(line: &str) -> Option<Call> {
    let call = line.trim().strip_prefix("at ")?.strip_suffix(')')?;
    let (function, place) = call.split_once('(')?;
    let (file, line) = place
        .rsplit_once(':')
        .map_or((place, None), |(file, line)| (file, line.parse().ok()));
    Some(Call {
        function: Some(function.into()),
        file: Some(file.into()),
        line,
        module: "java".into(),
        ..Call::default()
    })
}
