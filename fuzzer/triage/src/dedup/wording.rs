//! The part of a message that is the same each time.

/// A stable part that is shorter than this would fit too many messages.
const SHORTEST_PATTERN: usize = 12;
/// A shorter part of a literal may be in a message by accident.
const SHORTEST_PART: usize = 3;
const LONGEST_MESSAGE: usize = 500;

/// Cuts a text to the length that a title has room for.
pub fn truncated(text: &str) -> &str {
    text[..text.floor_char_boundary(LONGEST_MESSAGE)].trim()
}

/// Whether a text quotes a check of `GLib`'s that has failed.
pub fn is_failed_check(text: &str) -> bool {
    text.contains(": assertion '") && text.contains("' failed")
}

/// The part of a message that does not vary. A failed check quotes the source, so all of it is
/// stable. In other messages, what varies begins with a quote, a number or a path.
pub fn stable_part(text: &str) -> &str {
    if let Some(end) = text.find("' failed").filter(|_| is_failed_check(text)) {
        return &text[..end + "' failed".len()];
    }
    // A number may come before there is enough to go by, as in "Source ID 171 was not found".
    let spaces = text.match_indices(' ');
    let early = spaces.take_while(|(index, _)| *index < SHORTEST_PATTERN);
    let mut words = early.filter_map(|(index, _)| text[index + 1..].split_once(' '));
    let is_number = |word: &str| word.starts_with(|one: char| one.is_ascii_digit());
    if let Some((_, rest)) =
        words.find(|(word, rest)| is_number(word) && rest.len() >= SHORTEST_PATTERN)
    {
        return stable_part(rest);
    }
    let varies = |&(index, one): &(usize, char)| {
        index >= SHORTEST_PATTERN && (one.is_ascii_digit() || "'\"‘“/".contains(one))
    };
    let end = text.char_indices().find(varies);
    end.map_or(text, |(end, _)| text[..end].trim_end())
}

/// The texts between the conversions of a format string, if `message` was printed with that format.
pub fn fixed_parts<'a>(literal: &'a str, message: &str) -> Option<Vec<&'a str>> {
    let after_conversion = |rest: &'a str| {
        let flags = |one: char| one.is_ascii_digit() || "-+#.*$hlzjt".contains(one);
        let rest = rest.trim_start_matches(flags);
        rest.strip_prefix(|one: char| one.is_ascii_alphabetic())
            .unwrap_or(rest)
    };
    let mut pieces = literal.split('%');
    let first = pieces.next().into_iter();
    let lines = first
        .chain(pieces.map(after_conversion))
        .flat_map(str::lines);
    let mut parts: Vec<_> = lines.map(str::trim).collect();
    parts.retain(|part| part.len() >= SHORTEST_PART);
    (!parts.is_empty() && parts.iter().all(|part| message.contains(part))).then_some(parts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_varies_is_left_out() {
        let check = "gtk_box_pack: assertion 'n >= 0' failed";
        assert_eq!(stable_part(&format!("{check} in GtkBox")), check);
        assert_eq!(
            stable_part("Cannot open the file '/tmp/1'"),
            "Cannot open the file"
        );
        assert_eq!(stable_part("There is no row 17"), "There is no row");
        let early_number = "Source ID 171 was not found when removing it";
        assert_eq!(stable_part(early_number), "was not found when removing it");
    }

    #[test]
    fn a_format_is_known_by_all_its_parts() {
        let format = "page %-3ld of %s is lost\n";
        let parts = |message| fixed_parts(format, message);
        assert_eq!(
            parts("page 7 of a.txt is lost"),
            Some(vec!["page", "is lost"])
        );
        assert_eq!((parts("page 7"), fixed_parts("%s", "a")), (None, None));
    }
}
