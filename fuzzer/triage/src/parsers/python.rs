//! The traceback of an exception that a Python program has not caught.

use pixelfuzz_harness::{Topic, python_call};

use super::interface::{Report, uncaught};
use crate::bug::Bug;
use crate::dedup::key::DedupKey;
use crate::dedup::python::innermost_own;
use crate::dedup::stack::Call;
use crate::target::Target;

pub fn parse(report: Report, _: &[Call], _: &mut Target) -> Option<Bug> {
    let text = report.text(Topic::Python)?;
    // An `ExceptionGroup` has a bar before each line, and its members' tracebacks after its own.
    let margin = if text.starts_with("Traceback") {
        0
    } else {
        "  | ".len()
    };
    let lines = text
        .lines()
        .skip(1)
        .map(|line| line.get(margin..).unwrap_or_default());
    let is_frame = |line: &&str| line.starts_with(' ');
    let what = lines.clone().find(|line| !is_frame(line))?;
    let frames: Vec<_> = (lines.take_while(is_frame))
        .filter_map(|line| Some((line, python_call(line)?)))
        .collect();
    let (line, _) = *frames.last()?;
    let stack: Vec<_> = (frames.into_iter().rev())
        .map(|(_, source)| Call::of_python(source))
        .collect();
    let (mut key, mut skipped_frames) = (DedupKey::default(), innermost_own(&stack).unwrap_or(0));
    if what.starts_with("RecursionError") {
        // The limit is reached anywhere in the cycle.
        let repeats = |call: &Call| stack.iter().filter(|other| *other == call).count();
        let cycle = stack
            .iter()
            .enumerate()
            .filter(|(_, call)| repeats(call) > 2);
        skipped_frames = (cycle.min_by_key(|(_, call)| call.to_frame().to_string()))
            .map_or(skipped_frames, |(index, _)| index);
    }
    key.push_python(&stack[skipped_frames..], true);
    Some(uncaught(what, line, stack, skipped_frames, key))
}
