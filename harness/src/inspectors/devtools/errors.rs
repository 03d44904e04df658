//! Wording a page's uncaught error as `WebKit` prints one, with V8's stack below it.

use std::fmt::Write;

use serde_json::Value;

use crate::target::PAGE_ERROR_MARK;

/// The protocol counts lines and columns from 0.
fn place(location: &Value) -> String {
    let [line, column] = ["lineNumber", "columnNumber"]
        .map(|key| location[key].as_u64().unwrap_or(0).saturating_add(1));
    format!(
        "{}:{line}:{column}",
        location["url"].as_str().unwrap_or_default()
    )
}

/// Takes the protocol's `ExceptionDetails`.
pub fn describe(details: &Value) -> String {
    let thrown = &details["exception"];
    let what =
        (thrown["description"].as_str().or(thrown["value"].as_str())).or(details["text"].as_str());
    let what = what
        .and_then(|text| text.lines().next())
        .unwrap_or_default();
    let what = what
        .trim_start_matches("Uncaught ")
        .trim_start_matches("(in promise) ");
    let mut text = format!("\n{}{PAGE_ERROR_MARK}{what}\n", place(details));
    for frame in details["stackTrace"]["callFrames"]
        .as_array()
        .into_iter()
        .flatten()
    {
        let name = frame["functionName"]
            .as_str()
            .unwrap_or_default()
            .replace(char::is_control, " ");
        // The calls of `page.js` have no file.
        if frame["url"] != "" {
            let _ = writeln!(text, "    at {name} ({})", place(frame));
        }
    }
    text
}
