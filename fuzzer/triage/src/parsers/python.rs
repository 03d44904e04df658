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
    let is_group = !text.starts_with("Traceback");
    let margin = if is_group { "  | ".len() } else { 0 };
    let lines = (text.lines().skip(1)).map(|line| line.get(margin..).unwrap_or_default());
    let is_frame = |line: &&str| line.starts_with(' ');
    let what = lines.clone().find(|line| !is_frame(line))?;
    let frames: Vec<_> = (lines.take_while(is_frame))
        .filter_map(|line| Some((line, python_call(line)?)))
        .collect();
    let (line, _) = *frames.last()?;
    let stack: Vec<_> = (frames.into_iter().rev())
        .map(|(_, source)| Call::of_script(source))
        .collect();
    let (mut key, mut skipped_frames) = (DedupKey::default(), innermost_own(&stack).unwrap_or(0));
    if what.starts_with("RecursionError") {
        // The limit is reached anywhere in the cycle.
        let repeats = |call: &Call| stack.iter().filter(|other| *other == call).count();
        let cycle = (0..stack.len()).filter(|index| repeats(&stack[*index]) > 2);
        let first = cycle.min_by_key(|index| stack[*index].to_frame().to_string());
        skipped_frames = first.unwrap_or(skipped_frames);
    }
    key.push_python(&stack[skipped_frames..], true);
    Some(uncaught(what, line, stack, skipped_frames, key))
}
