//! The critical messages of `GLib` and Qt, and uncaught exceptions, by which a program admits a mistake and goes on.

use super::exceptions::exceptions_in;
use super::messages::logged;

/// The sandbox has no desktop services, which is no fault of the program's.
const OF_THE_SANDBOX: [&str; 5] = ["dbus", "d-bus", "dconf", "atk-bridge", "atspi"];

/// A pattern that is cut shorter than this would fit too many messages.
const SHORTEST_PATTERN: usize = 12;
pub const LONGEST_MESSAGE: usize = 500;

#[derive(Debug, PartialEq, Eq)]
pub struct Critical {
    /// Without the process id and the time.
    pub message: String,
    /// The part of its text that is the same each time. It is in the line just so.
    pub pattern: String,
}

pub fn criticals_in(output: &str) -> impl Iterator<Item = Critical> {
    output.lines().filter_map(read).chain(exceptions_in(output))
}

fn read(line: &str) -> Option<Critical> {
    let (domain, text) = logged(line, "CRITICAL")?;
    let text = text[..text.floor_char_boundary(LONGEST_MESSAGE)].trim();
    let message = format!("{domain}CRITICAL: {text}");
    let lower = message.to_lowercase();
    (!OF_THE_SANDBOX.iter().any(|word| lower.contains(word))).then(|| Critical {
        message,
        pattern: pattern(text).into(),
    })
}

/// A failed check quotes the source. In other messages, what varies begins with a quote, a number or a path.
fn pattern(text: &str) -> &str {
    if let Some(end) = text
        .find("' failed")
        .filter(|_| text.contains(": assertion '"))
    {
        return &text[..end + "' failed".len()];
    }
    // A number may come before there is enough to go by, as in "Source ID 171 was not found".
    let early = text
        .match_indices(' ')
        .take_while(|(index, _)| *index < SHORTEST_PATTERN);
    let mut words = early.filter_map(|(index, _)| text[index + 1..].split_once(' '));
    let is_number = |word: &str| word.starts_with(|one: char| one.is_ascii_digit());
    if let Some((_, rest)) =
        words.find(|(word, rest)| is_number(word) && rest.len() >= SHORTEST_PATTERN)
    {
        return pattern(rest);
    }
    let varies = |&(index, one): &(usize, char)| {
        index >= SHORTEST_PATTERN && (one.is_ascii_digit() || "'\"‘“/".contains(one))
    };
    let end = text.char_indices().find(varies);
    end.map_or(text, |(end, _)| text[..end].trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_varies_is_left_out() {
        let output = "\
(a:7): Gtk-CRITICAL **: 00:00:03.100: gtk_box_pack: assertion 'n >= 0' failed in GtkBox
** (a:7): CRITICAL **: 00:00:03.200: Cannot open the file '/tmp/1'
(a:7): Gtk-WARNING **: 00:00:03.300: only a warning
(a:7): GLib-GIO-CRITICAL **: 00:00:03.400: g_dbus_proxy_new: assertion 'bus' failed
(a:7): GLib-CRITICAL **: 00:00:03.500: Source ID 171 was not found when removing it
Qt-CRITICAL **: There is no row 17";
        let all: Vec<_> = criticals_in(output).collect();
        assert_eq!(
            all.iter().map(|one| &one.pattern).collect::<Vec<_>>(),
            [
                "gtk_box_pack: assertion 'n >= 0' failed",
                "Cannot open the file",
                "was not found when removing it",
                "There is no row"
            ]
        );
        assert_eq!(all[1].message, "CRITICAL: Cannot open the file '/tmp/1'");
    }
}
