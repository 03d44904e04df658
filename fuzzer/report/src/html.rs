//! The parts that pages share. A page in this frame has no script and loads nothing, and maud escapes
//! every text.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::printable;

const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";

/// A whole page with pixelfuzz's style, around a body.
pub fn frame(title: &str, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "pixelfuzz: " (title) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { (body) }
        }
    };
    page.into_string()
}

/// A PNG file embedded in the page, with `words` as its alternative text.
pub fn picture(png: &[u8], words: &str) -> Markup {
    html! { img src={ "data:image/png;base64," (BASE64_STANDARD.encode(png)) } alt=(words); }
}

/// Preformatted text, with its control characters escaped.
pub fn lines(text: &str) -> Markup {
    html! { pre { @for line in text.lines() { (printable(line)) "\n" } } }
}

/// A test case for the page, with no more than the start of a long document.
pub fn abridged(case: &TestCase) -> String {
    const MOST_BYTES: usize = 2048;
    let (mut case, length) = (case.clone(), case.size().1);
    case.document
        .iter_mut()
        .for_each(|document| document.bytes.truncate(MOST_BYTES));
    let text = case.input().map_or_else(
        || case.to_string(),
        |bytes| format!("{}\n", bytes.escape_ascii()),
    );
    match length.saturating_sub(MOST_BYTES) {
        0 => text,
        rest => format!("{text}# {rest} further bytes are not shown.\n"),
    }
}
