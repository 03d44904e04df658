//! What went wrong in a run, and whether another run shows the same.

use std::fmt::{self, Display};
use std::hash::Hasher;

use pixelfuzz_harness::Outcome;

use super::key::Key;
use super::stack::{Call, count_innocent};

/// Below these are only the main loop and `main`.
const SHOWN_CALLS: usize = 12;

#[derive(Clone, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub struct Bug {
    pub outcome: Outcome,
    /// The outcome's, a sanitizer's, or `panic`.
    pub kind: String,
    /// The reason that the target gave, or what a script missed.
    pub message: Option<String>,
    pub stack: Vec<Call>,
    /// How many calls come before the first that is to blame.
    pub innocent: usize,
    /// With `kind`, what all runs that show this bug have in common.
    pub(super) key: Key,
    /// A text by which it can be told in the output, unless it ends the run.
    pub logged: String,
    /// The messages that it has caused in the same action.
    pub followers: Vec<Self>,
    /// Whether it is an exception or a panic, which no program means to print.
    pub is_uncaught: bool,
    /// Whether it is the crash of a helper process, which the application may outlive.
    pub is_in_helper: bool,
    /// Its keys in version 0.1.0, and its kind there if that was another.
    pub(super) former_keys: Vec<Key>,
    pub(super) former_kind: Option<String>,
    /// Whether it is damage to the heap that was noticed some time after it was done.
    pub(super) is_damaged_heap: bool,
    /// Whether its message counts too. Any wrong text breaks an invariant, but a shorter case for a
    /// failed script must give the same one.
    pub(super) is_exact: bool,
}

fn id(kind: &str, key: &Key) -> String {
    let parts: Vec<_> = key.topic.iter().chain(&key.marks).cloned().collect();
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(format!("{kind}\n{}", parts.join("\n")).as_bytes());
    format!("{:016x}", hasher.finish())
}

fn signature(kind: &str, key: &Key) -> String {
    let subject = match (&key.topic, &key.functions[..], &key.marks[..]) {
        (Some(topic), ..) => format!("{kind}: {topic}"),
        (None, [], marks @ [_, ..]) => format!("{kind}: {}", marks.join(", ")),
        _ => kind.into(),
    };
    match &key.functions[..] {
        [] => subject,
        functions => format!("{subject} in {}", functions.join(" < ")),
    }
}

impl Bug {
    /// One of which only the outcome and the stack are known.
    pub(super) fn plain(outcome: Outcome, stack: Vec<Call>) -> Self {
        Self {
            outcome,
            kind: outcome.kind().unwrap_or_default(),
            message: None,
            innocent: count_innocent(&stack),
            stack,
            key: Key::default(),
            logged: String::new(),
            followers: Vec::new(),
            is_uncaught: false,
            is_in_helper: false,
            former_keys: Vec::new(),
            former_kind: None,
            is_damaged_heap: false,
            is_exact: false,
        }
    }

    /// The same for every run that shows this bug, given the same build and symbols.
    pub fn id(&self) -> String {
        id(&self.kind, &self.key)
    }

    /// Coarser than the ID, and the same in later builds that have symbols.
    pub fn signature(&self) -> String {
        signature(&self.kind, &self.key)
    }

    /// The IDs and signatures that version 0.1.0 gave it.
    pub fn former_names(&self) -> impl Iterator<Item = String> {
        let kind = self.former_kind.as_ref().unwrap_or(&self.kind);
        (self.former_keys.iter()).flat_map(move |key| [id(kind, key), signature(kind, key)])
    }

    /// Itself and its followers.
    pub fn symptoms(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(&self.followers)
    }

    pub fn is(&self, other: &Self) -> bool {
        let (key, others) = (&self.key, &other.key);
        // Android does not always give the stack.
        let is_unknown = self.outcome == Outcome::NotResponding
            && (key.marks.is_empty() || others.marks.is_empty());
        self.kind == other.kind
            && ((key.topic == others.topic && key.marks == others.marks) || is_unknown)
            && (!self.is_exact || self.message == other.message)
    }

    /// Whether a shorter case that shows `other` may still be about this bug. Damage to the heap shows
    /// wherever that is next used, and a long loop may be caught in any of the functions that it calls.
    pub fn may_be(&self, other: &Self) -> bool {
        let is_within = |one: &Self, other: &Self| {
            let mut calls = one.stack.iter().take_while(|call| !call.is_event_loop());
            calls.any(|call| other.key.marks.contains(&call.routine()))
        };
        let loops = self.kind == other.kind
            && matches!(
                self.outcome,
                Outcome::Busy | Outcome::Slow | Outcome::OutOf(_) | Outcome::NotResponding
            );
        self.is(other)
            || (self.is_damaged_heap && other.is_damaged_heap)
            || (loops && (is_within(self, other) || is_within(other, self)))
    }

    /// Whether it is a critical message, which fails a replay only on request.
    pub fn is_critical_message(&self) -> bool {
        self.outcome == Outcome::Critical && !self.is_uncaught
    }

    /// As in `crash (SIGABRT)`.
    pub fn ending(&self) -> String {
        format!("{} ({})", self.outcome.name(), self.kind)
    }

    /// A line for each call, from the first that is to blame.
    pub fn top_of_stack(&self) -> impl Iterator<Item = String> {
        let calls = self.stack.iter().enumerate().skip(self.innocent);
        calls
            .take(SHOWN_CALLS)
            .map(|(number, call)| format!("#{number} {call}"))
    }
}

impl Display for Bug {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.ending())?;
        if let Some(call) = self.stack.get(self.innocent) {
            write!(out, " in {call}")?;
        }
        self.message
            .iter()
            .try_for_each(|message| write!(out, ": {message}"))
    }
}
