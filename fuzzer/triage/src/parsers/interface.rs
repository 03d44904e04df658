//! The interface that every parser has, and what the parsers of exceptions share.

use pixelfuzz_harness::{Message, RunResult, Topic};

use crate::bug::{Bug, BugClass};
use crate::dedup::key::DedupKey;
use crate::dedup::stack::Call;
use crate::dedup::wording::truncated;
use crate::target::Target;

/// Takes a report and the native stack that came with it. Returns nothing for a report that is
/// another parser's, or that shows no bug.
pub type Parser = fn(Report, &[Call], &mut Target) -> Option<Bug>;

/// What there is to parse.
#[derive(Clone, Copy)]
pub enum Report<'a> {
    /// A run that has ended in a crash or a hang.
    Ending(&'a RunResult),
    /// Lines that the harness has picked out of the target's output.
    Message(&'a Message),
}

impl<'a> Report<'a> {
    pub fn ending(self) -> Option<&'a RunResult> {
        match self {
            Self::Ending(result) => Some(result),
            Self::Message(_) => None,
        }
    }

    /// The text of a message with this topic.
    pub fn text(self, topic: Topic) -> Option<&'a str> {
        match self {
            Self::Message(message) if message.topic == topic => Some(&message.text),
            _ => None,
        }
    }
}

/// An exception that the event loop has printed. `what` is its class and its text, and `line` is
/// the line of the output that names the place of `stack[blamed]`.
pub fn uncaught(what: &str, line: &str, stack: Vec<Call>, blamed: usize, key: DedupKey) -> Bug {
    let (class, line) = (what.split(':').next().unwrap_or_default(), truncated(line));
    let topic = class.rsplit('.').next().map(|name| truncated(name).into());
    Bug {
        message: Some(format!("uncaught {}", truncated(what))),
        dedup_key: DedupKey { topic, ..key },
        log_marker: line.into(),
        legacy_keys: vec![DedupKey::of_topic(line)],
        is_uncaught: true,
        skipped_frames: blamed,
        ..Bug::new(BugClass::Logged, stack)
    }
}
