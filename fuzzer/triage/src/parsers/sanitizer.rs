//! The reports of `AddressSanitizer`, `UndefinedBehaviorSanitizer` and `LeakSanitizer`.

use pixelfuzz_harness::Topic;

use super::interface::Report;
use crate::bug::{Bug, BugClass};
use crate::dedup::stack::Call;
use crate::target::Target;

/// A sanitizer's name for these faults says no more than the signal does.
const SIGNALS: [&str; 7] = [
    "SEGV",
    "BUS",
    "FPE",
    "ILL",
    "ABRT",
    "TRAP",
    "stack-overflow",
];

/// Parses one leak. Its size differs from run to run, so only its place counts.
pub fn parse(report: Report, _: &[Call], target: &mut Target) -> Option<Bug> {
    let (text, mut stack) = (report.text(Topic::Leak)?, Vec::new());
    let executable = &target.own.0[0];
    for call in text.lines().filter_map(|line| parse_call(line, executable)) {
        match call.function {
            Some(_) => stack.push(call),
            None => stack.extend_from_slice(target.symbolizer.calls_at(&call.to_address())),
        }
    }
    let first = text.lines().next().unwrap_or_default();
    Some(Bug {
        kind: "leak".into(),
        message: Some(first.trim_end_matches(" allocated from:").into()),
        dedup_key: target.own.key_of_crash(&stack, None),
        ..Bug::new(BugClass::Logged, stack)
    })
}

/// The kind and the message of a crash that a sanitizer has reported in these lines.
pub fn crash_reason(lines: &[&str]) -> Option<(Option<String>, Option<String>)> {
    let after = |mark| (lines.iter().rev()).find_map(|line| Some(line.split_once(mark)?.1));
    // The summary has the kind in one word, where the first line may say "attempting double-free".
    let report =
        after("SUMMARY: AddressSanitizer: ").or_else(|| after("ERROR: AddressSanitizer: "));
    if let Some(kind) = report.and_then(|report| report.split([' ', ':']).next()) {
        let is_access =
            |line: &&&str| line.starts_with("READ of ") || line.starts_with("WRITE of ");
        let access = lines.iter().find(is_access);
        return Some((
            (!SIGNALS.contains(&kind)).then(|| kind.into()),
            access.and_then(|line| line.split(" at 0x").next().map(String::from)),
        ));
    }
    after(": runtime error: ")
        .map(|message| (Some("undefined-behavior".into()), Some(message.into())))
}

/// As in `#1 0x55d0 in save /src/app.c:43:9` and `#2 0x7f10 in g_malloc (/lib/libglib.so+0x5a)`.
/// A line with a source file does not say which module it is in.
fn parse_call(line: &str, executable: &str) -> Option<Call> {
    let line = line.trim().split(" (BuildId: ").next()?;
    let rest = line.strip_prefix('#')?.splitn(3, ' ').nth(2)?;
    let name = |text: &str| Some(text.trim().strip_prefix("in ")?.to_owned());
    if let Some((rest, offset)) = rest
        .strip_suffix(')')
        .and_then(|all| all.rsplit_once("+0x"))
        && let Some((function, module)) = rest.rsplit_once('(')
        && let Ok(offset) = u64::from_str_radix(offset, 16)
    {
        return Some(Call {
            function: name(function),
            module: module.into(),
            offset,
            start: offset,
            ..Call::default()
        });
    }
    let (function, place) = rest.rsplit_once(' ')?;
    let mut parts = place.split(':');
    Some(Call {
        function: name(function),
        file: parts.next().map(String::from),
        line: parts.next().and_then(|line| line.parse().ok()),
        module: executable.into(),
        ..Call::default()
    })
}
