//! Picking the reports of failures out of what a target prints, as it is printed.
//!
//! Only the end of the output is kept, and a talkative program would push them out of that.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use pixelfuzz_instrumentation::stack::{CRITICAL_MARK, PANIC_MARK, fingerprint};
use serde::{Deserialize, Serialize};

use crate::{Source, Stack};

/// A longer line is cut short.
const LONGEST_LINE: usize = 2048;
/// A longer report loses the lines after its first [`FIRST_LINES`], since Python prints the calls that matter last.
const MOST_LINES: usize = 400;
const FIRST_LINES: usize = 200;
/// The distinct reports of one action may take this much memory, which only a flood reaches.
const MOST_BYTES: usize = 4 << 20;

/// It stands between the place and the text of a page's uncaught error.
pub const PAGE_ERROR_MARK: &str = ": CONSOLE JS ERROR ";

/// What a message reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Topic {
    /// A failed check or the like, in a line from `GLib` or Qt.
    Critical,
    /// A panic of Rust's, with its place and the line after it.
    Panic,
    /// An uncaught exception of Python's, with its traceback.
    Python,
    /// An uncaught exception of Java's, with its stack.
    Java,
    /// An exception, a failed binding or a binding loop, in a line from the engine of QML.
    Qml,
    /// An uncaught error of a page's scripts, with its stack if that is known.
    Page,
    /// One place whose memory `LeakSanitizer` has found to be lost, with its stack.
    Leak,
}

/// The lines in which a target reports one failure.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Message {
    /// What it reports.
    pub topic: Topic,
    /// Its lines.
    pub text: String,
    /// How many actions had begun when it was printed.
    pub action: usize,
    /// Where a critical message or a panic was printed, if that is known.
    pub stack: Stack,
    /// The hash of its first line, by which the stack that the runtime has recorded is matched to it.
    pub(crate) fingerprint: Option<u64>,
}

impl Message {
    /// The messages in a whole text.
    pub fn all_in(output: &str) -> Vec<Self> {
        let mut reader = MessageReader::default();
        reader.feed(output.as_bytes());
        reader.take()
    }
}

/// Splits a stream of output into messages.
#[derive(Default)]
pub struct MessageReader {
    line: Vec<u8>,
    /// The message whose end has not come yet, and its lines.
    open: Option<(Message, Vec<String>)>,
    done: Vec<Message>,
    bytes: usize,
    /// Hashes of the finished messages, by which repeats are dropped.
    seen: HashSet<u64>,
    hasher: RandomState,
}

/// Splits a line such as `qrc:/Main.qml:8:5: TypeError: ...` into its place and its text.
pub fn qml_error(line: &str) -> Option<(Source, &str)> {
    let start = ["file://", "qrc:/"].iter().find_map(|one| line.find(one))?;
    // Only the name of a logging category may come before it, and not that of `console.log`.
    let is_of_engine = start == 0 || (line.starts_with("qt.") && line[..start].ends_with(": "));
    let (place, what) = line[start..].split_once(": ").filter(|_| is_of_engine)?;
    let file = place.trim_end_matches(|one: char| one == ':' || one.is_ascii_digit());
    let number = place[file.len()..].split(':').nth(1)?.parse().ok()?;
    let is_exception = (what.split_once(": "))
        .is_some_and(|(class, _)| class.ends_with("Error") && !class.contains(' '));
    let is_failure = is_exception
        || what.contains("Binding loop detected")
        || what.starts_with("Unable to assign ");
    let source = Source {
        function: None,
        file: Some(file.trim_start_matches("file://").into()),
        line: Some(number),
    };
    is_failure.then_some((source, what))
}

fn topic_of(line: &str) -> Option<Topic> {
    let line = line.trim_start_matches([' ', '+']);
    Some(match line {
        _ if line.contains(PAGE_ERROR_MARK) => Topic::Page,
        _ if line.contains(CRITICAL_MARK) => Topic::Critical,
        _ if line.starts_with("thread '") && line.contains(PANIC_MARK) => Topic::Panic,
        "Traceback (most recent call last):"
        | "Exception Group Traceback (most recent call last):" => Topic::Python,
        _ if line.starts_with("Exception in thread \"") => Topic::Java,
        _ if line.starts_with("Direct leak of ") => Topic::Leak,
        _ if qml_error(line).is_some() => Topic::Qml,
        _ => return None,
    })
}

impl MessageReader {
    pub fn feed(&mut self, bytes: &[u8]) {
        for part in bytes.split_inclusive(|byte| *byte == b'\n') {
            let space = LONGEST_LINE.saturating_sub(self.line.len());
            self.line.extend(&part[..space.min(part.len())]);
            if part.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        let bytes = std::mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&bytes);
        let line = line.trim_end();
        if !self.continue_open(line)
            && let Some(topic) = topic_of(line)
        {
            let message = Message {
                topic,
                text: String::new(),
                action: 0,
                stack: Stack::default(),
                fingerprint: fingerprint(&bytes),
            };
            self.open = Some((message, vec![line.into()]));
        }
        // The exception before was caught, and the one that follows has the handler's calls.
        let is_chained = line.starts_with("During handling of the above exception")
            || line.starts_with("The above exception was the direct cause");
        if is_chained {
            self.done.pop_if(|last| last.topic == Topic::Python);
        }
    }

    /// Tells whether the line is part of the open message.
    fn continue_open(&mut self, line: &str) -> bool {
        let Some((message, lines)) = &mut self.open else {
            return false;
        };
        let is_indented = line.starts_with([' ', '\t']);
        let (belongs, goes_on) = match message.topic {
            Topic::Critical | Topic::Qml => (false, false),
            Topic::Panic => (lines[0].ends_with(':'), false),
            Topic::Python => (topic_of(line).is_none(), is_indented),
            // The exception's text may have several lines, which come before its calls.
            Topic::Java if !lines[lines.len() - 1].starts_with("\tat ") && lines.len() < 10 => {
                (topic_of(line).is_none(), true)
            }
            Topic::Java | Topic::Page | Topic::Leak => (is_indented, true),
        };
        if belongs {
            if lines.len() == MOST_LINES {
                lines.remove(FIRST_LINES);
            }
            lines.push(line.into());
        }
        if !(belongs && goes_on) {
            self.close();
        }
        belongs
    }

    fn close(&mut self) {
        let Some((mut message, lines)) = self.open.take() else {
            return;
        };
        message.text = lines.join("\n");
        // Digits in a critical message are times and counts, which do not make it another message. In a
        // traceback they are line numbers, which do.
        let is_significant = |one: &char| message.topic != Topic::Critical || !one.is_ascii_digit();
        let significant: String = message.text.chars().filter(is_significant).collect();
        if self.bytes < MOST_BYTES && self.seen.insert(self.hasher.hash_one(significant)) {
            self.bytes += message.text.len();
            self.done.push(message);
        }
    }

    /// Returns each distinct message since the last call. The target must be at rest, or one may be cut in two.
    pub fn take(&mut self) -> Vec<Message> {
        if !self.line.is_empty() {
            self.end_line();
        }
        self.close();
        self.seen.clear();
        self.bytes = 0;
        std::mem::take(&mut self.done)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_may_come_in_pieces_and_before_a_flood() {
        let mut reader = MessageReader::default();
        for time in ["1.100", "1.250"] {
            reader.feed(b"\n(a:7): Gtk-CRIT");
            reader.feed(format!("ICAL **: {time}: f: assertion 'x' failed\n").as_bytes());
        }
        reader.feed(&b"noise\n".repeat(100_000));
        reader.feed(&vec![b'x'; 1 << 20]);
        let texts: Vec<_> = reader.take().into_iter().map(|one| one.text).collect();
        assert_eq!(
            texts,
            ["(a:7): Gtk-CRITICAL **: 1.100: f: assertion 'x' failed"]
        );
    }

    #[test]
    fn only_failures_of_qml_are_messages() {
        let place = |line| qml_error(line).map(|(one, _)| (one.file.unwrap(), one.line.unwrap()));
        let looping = r#"qrc:/a 1.qml:12:5: QML Text: Binding loop detected for property "x""#;
        assert_eq!(place(looping), Some(("qrc:/a 1.qml".into(), 12)));
        assert_eq!(
            place("file:///w/a.js:8: Error: no"),
            Some(("/w/a.js".into(), 8))
        );
        for line in [
            "qml: file:///w/a.qml:8: TypeError: logged by the program",
            "file:///w/a.qml:3:1: QML Image: Cannot open: file:///w/a.png",
            "file:///w/a.qml: Error: no line",
        ] {
            assert_eq!(place(line), None, "{line}");
        }
    }

    #[test]
    fn of_a_chain_of_exceptions_only_the_last_is_uncaught() {
        let traceback = |name| {
            format!("Traceback (most recent call last):\n  File \"a.py\", line 1, in f\n{name}")
        };
        let output = format!(
            "{}\n\nDuring handling of the above exception, another exception occurred:\n\n{}\n{}\n",
            traceback("KeyError"),
            traceback("OSError"),
            traceback("EOFError"),
        );
        let texts: Vec<_> = (Message::all_in(&output).into_iter())
            .map(|one| one.text)
            .collect();
        assert_eq!(texts, ["OSError", "EOFError"].map(traceback));
    }
}
