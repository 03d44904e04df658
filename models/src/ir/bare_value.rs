//! Scanning the string values that akvo prints, which have neither quotes nor escapes.

use super::Datum;

/// The types whose values akvo prints as Python does. Each is read as that text.
pub const PRINTED_AS_TEXT: [&str; 6] = ["str", "bytes", "list", "tuple", "dict", "set"];

/// A value that cannot be scanned as words, because its text may have any character in it.
pub struct BareValue<'a> {
    pub text: &'a str,
    /// Only a literal has one.
    pub tag: Option<&'a str>,
    /// In bytes, with the closing parenthesis.
    pub length: usize,
}

/// Reads what follows an opening parenthesis, if that is such a value.
pub fn bare_value(source: &str) -> Option<BareValue<'_>> {
    let body = source.strip_prefix("value ")?;
    let (head, trace) = body.split_once(" trace: ")?;
    let head = head.split(" constraint: ").next()?;
    let (text, kind) = head.rsplit_once(" ::")?;
    // A quote that this does not close means that the marks were inside an ordinary string.
    let is_cut_short = text.starts_with('"') && !trace.contains(text);
    let is_untyped_text = kind == "pure-symbolic"
        && text != "?"
        && !text.starts_with('"')
        && Datum::parse(text).is_none();
    if !(PRINTED_AS_TEXT.contains(&kind) || is_untyped_text)
        || (is_cut_short && text.matches('"').count() == 1)
    {
        return None;
    }
    let tagged = trace.strip_prefix(text);
    let (tag, rest) = match tagged.and_then(|rest| rest.strip_prefix(" tag: ")) {
        Some(rest) => rest.split_once(')').map(|(tag, rest)| (Some(tag), rest))?,
        None => (None, after_closing(trace)?),
    };
    let length = source.len() - rest.len();
    Some(BareValue { text, tag, length })
}

fn after_closing(text: &str) -> Option<&str> {
    let mut open = 1_usize;
    let end = text.find(|one| {
        open = open + usize::from(one == '(') - usize::from(one == ')');
        open == 0
    });
    Some(&text[end? + 1..])
}
