//! Harmless texts that show whether what is typed is taken for code.

use serde::{Deserialize, Serialize};

pub use pixelfuzz_instrumentation::watch::{PROBE_MARK, Sink};

/// Nobody writes these tags around a text, so they can only have been typed.
const MARKUP: &str = "<u><s>pixelfuzzprobe</s></u>";
const FORMAT: &str = "%%pixelfuzzprobe%%";
/// No database has this function, so the statement is never run.
const CALL: &str = "pixelfuzzprobe()";

/// A text with [`PROBE_MARK`] in it, as a sink was given it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arrival {
    /// What has taken it.
    pub sink: Sink,
    /// All of that, up to 4 KiB.
    pub statement: String,
    /// Whether a probe in it stands as code.
    pub is_code: bool,
}

/// What to type for a sink, with one probe for each kind of quotes that may be around it.
///
/// Those for a shell make an empty file in the throwaway home. None is a command or a statement by
/// itself, so a field that is meant to take one runs none of them.
pub fn probes_for(sink: Sink) -> Vec<String> {
    let quoted = |code: String| {
        ["'", "\"", ""]
            .map(|quote| format!("{quote}{code}{quote}"))
            .to_vec()
    };
    match sink {
        Sink::Shell => quoted(format!(";>~/{PROBE_MARK};")),
        Sink::Sql => [&quoted(format!("||{CALL}||"))[..2], &[CALL.into()]].concat(),
        Sink::Markup => vec![MARKUP.into()],
        Sink::Format => vec![FORMAT.into()],
    }
}

/// Words that complete "Typed text arrives unescaped in".
pub fn describe(sink: Sink) -> &'static str {
    match sink {
        Sink::Shell => "a shell command",
        Sink::Sql => "an SQL statement",
        Sink::Markup => "markup",
        Sink::Format => "a format string",
    }
}

/// Whether the end of some SQL is outside all quotes and comments. Only some dialects have escapes.
fn ends_in_code(sql: &str, has_escapes: bool) -> bool {
    const PAIRS: [(&str, &str); 6] = [
        ("'", "'"),
        ("\"", "\""),
        ("`", "`"),
        ("[", "]"),
        ("--", "\n"),
        ("/*", "*/"),
    ];
    let (mut rest, mut closing) = (sql, None);
    while let Some(first) = rest.chars().next() {
        let mut taken = first.len_utf8();
        match closing {
            Some(end) if rest.starts_with(end) => (closing, taken) = (None, str::len(end)),
            Some(_) if has_escapes && first == '\\' => taken = rest.ceil_char_boundary(2),
            Some(_) => {}
            None => {
                closing = PAIRS
                    .iter()
                    .find(|(start, _)| rest.starts_with(start))
                    .map(|(_, end)| *end);
            }
        }
        rest = &rest[taken..];
    }
    closing.is_none()
}

impl Arrival {
    /// A shell's probe counts only if it `has_made_file`.
    pub(crate) fn judge(sink: Sink, statement: String, has_made_file: bool) -> Self {
        let before = |probe| {
            statement
                .match_indices(probe)
                .map(|(at, _)| &statement[..at])
        };
        let is_code = match sink {
            Sink::Shell => has_made_file,
            Sink::Sql => before(CALL).any(|sql| {
                !sql.trim().is_empty() && ends_in_code(sql, false) && ends_in_code(sql, true)
            }),
            Sink::Markup => statement.contains(MARKUP),
            Sink::Format => before(FORMAT).any(|format| !format.ends_with('%')),
        };
        Self {
            sink,
            statement,
            is_code,
        }
    }

    /// The start of the statement, which is the same whatever is typed.
    pub fn pattern(&self) -> &str {
        let text = &self.statement;
        let typed = [MARKUP, PROBE_MARK]
            .iter()
            .find_map(|start| text.find(start));
        let varying = text.find(|one: char| one.is_ascii_digit() || "'\";|%".contains(one));
        let end = typed.into_iter().chain(varying).fold(80, usize::min);
        text[..text.floor_char_boundary(end)].trim()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gets_through(sink: Sink, build: impl Fn(&str) -> String) -> bool {
        probes_for(sink)
            .iter()
            .any(|probe| Arrival::judge(sink, build(probe), false).is_code)
    }

    #[test]
    fn only_sql_that_is_not_escaped_counts() {
        let sql = |build: &dyn Fn(&str) -> String| gets_through(Sink::Sql, build);
        assert!(sql(&|text| format!(
            "SELECT 1 /* it's */ WHERE a = '{text}'"
        )));
        assert!(sql(&|text| format!(
            "SELECT 1 WHERE a = \"{}\"",
            text.replace('\'', "''")
        )));
        assert!(sql(&|text| format!("SELECT 1 WHERE a = {text}")));
        assert!(!sql(&|text| format!(
            "SELECT 1 WHERE a = '{}'",
            text.replace('\'', "''")
        )));
        assert!(!sql(&|text| format!(
            "SELECT 1 WHERE a = '{}'",
            text.replace('\'', "\\'")
        )));
        assert!(!sql(&|text| format!(" {text}")), "a console for SQL");
    }

    #[test]
    fn only_markup_and_formats_that_are_not_escaped_count() {
        assert!(gets_through(Sink::Markup, |text| format!("<b>{text}</b>")));
        assert!(!gets_through(Sink::Markup, |text| text.replace('<', "&lt;")));
        assert!(gets_through(Sink::Format, |text| format!("%d {text}")));
        assert!(!gets_through(Sink::Format, |text| text.replace('%', "%%")));
    }
}
