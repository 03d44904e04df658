//! The reports of `LeakSanitizer`. The size of a leak differs from run to run, so only its place counts.

use pixelfuzz_harness::{Frame, Outcome};

use super::Bug;
use super::key::OwnCode;
use super::stack::{Call, Symbolizer};

/// One bug for each place in the application. Libraries leak a little in any program, so theirs are
/// one bug together, and only if there is no other.
pub fn read<'a>(
    texts: impl Iterator<Item = &'a str>,
    outcome: Outcome,
    own: &OwnCode,
    symbolizer: &mut Symbolizer,
) -> Vec<Bug> {
    let mut bugs = Vec::new();
    for text in texts {
        let mut stack = Vec::new();
        for call in text.lines().filter_map(|line| call(line, &own.0[0])) {
            let frame = Frame {
                module: call.module.clone(),
                offset: call.offset,
                function: call.offset,
            };
            match call.function {
                Some(_) => stack.push(call),
                None => stack.extend_from_slice(symbolizer.calls_at(&frame)),
            }
        }
        let first = text.lines().next().unwrap_or_default();
        bugs.push(Bug {
            kind: "leak".into(),
            message: Some(first.trim_end_matches(" allocated from:").into()),
            key: own.key_of_crash(&stack, None),
            ..Bug::plain(outcome, stack)
        });
    }
    bugs.sort_by_cached_key(|bug| {
        (
            own.innermost(&bug.stack).is_none(),
            bug.signature(),
            bug.id(),
        )
    });
    bugs.dedup_by(|one, other| one.is(other));
    let of_own = bugs
        .iter()
        .filter(|bug| own.innermost(&bug.stack).is_some())
        .count();
    bugs.truncate(of_own.max(1));
    bugs
}

/// As in `#1 0x55d0 in save /src/app.c:43:9` and `#2 0x7f10 in g_malloc (/lib/libglib.so+0x5a)`.
/// A line with a source file does not say which module it is in.
fn call(line: &str, executable: &str) -> Option<Call> {
    let line = line.trim().split(" (BuildId: ").next()?;
    let rest = line.strip_prefix('#')?.splitn(3, ' ').nth(2)?;
    let in_module = rest.strip_suffix(')').and_then(|rest| {
        let (rest, offset) = rest.rsplit_once("+0x")?;
        Some((
            rest.rsplit_once('(')?,
            u64::from_str_radix(offset, 16).ok()?,
        ))
    });
    let name = |text: &str| Some(text.trim().strip_prefix("in ")?.to_owned());
    if let Some(((function, module), offset)) = in_module {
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
