//! The uncaught errors of a page's scripts, in Chromium and in `WebKitGTK`.

use pixelfuzz_harness::{PAGE_ERROR_MARK, Topic};
use pixelfuzz_store::stack_frame::file_name;

use super::interface::{Report, uncaught};
use crate::bug::Bug;
use crate::dedup::key::DedupKey;
use crate::dedup::stack::Call;
use crate::target::Target;

/// Reads `file:///a/app.js:12:5`. The column stands for the offset.
fn call_at(function: Option<&str>, place: &str) -> Option<Call> {
    let mut parts = place.rsplitn(3, ':');
    let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok());
    let url = parts.next()?.split(['?', '#']).next()?;
    let file = url
        .strip_prefix("file://")
        .filter(|path| !path.ends_with('/'))
        .unwrap_or(url);
    // A page that its program has made from a text has no file.
    let file = if file_name(file).is_empty() || file.starts_with("data:") {
        "page"
    } else {
        file
    };
    Some(Call {
        function: function.filter(|name| !name.is_empty()).map(String::from),
        file: Some(file.into()),
        line,
        module: file.into(),
        offset: column,
        ..Call::default()
    })
}

pub fn parse(report: Report, _: &[Call], _: &mut Target) -> Option<Bug> {
    let mut lines = report.text(Topic::Page)?.lines();
    let (place, what) = lines.next()?.split_once(PAGE_ERROR_MARK)?;
    let frame = |line: &str| {
        let (function, place) = line
            .strip_prefix("    at ")?
            .strip_suffix(')')?
            .split_once(" (")?;
        call_at(Some(function), place)
    };
    let mut stack: Vec<_> = lines.filter_map(frame).collect();
    if stack.is_empty() {
        stack.extend(call_at(None, place));
    }
    let blamed = (stack
        .iter()
        .position(|call| !call.module.contains("/node_modules/")))
    .unwrap_or(0);
    let mut key = DedupKey::default();
    if let Some(call) = stack.get(blamed) {
        // A minified script is all one line, and most functions have no name.
        let (file, place) = (file_name(&call.module), call.to_frame().place());
        key.locations.push(format!("{place}:{}", call.offset));
        key.functions.push(
            call.function
                .as_ref()
                .map_or(format!("{place}:{}", call.offset), |name| {
                    format!("{name} ({file})")
                }),
        );
    }
    Some(Bug {
        is_of_page: true,
        legacy_keys: Vec::new(),
        ..uncaught(
            what.trim_start_matches("Unhandled Promise Rejection: "),
            what,
            stack,
            blamed,
            key,
        )
    })
}
