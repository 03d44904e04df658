//! A bug as one run has shown it, and whether another run shows the same.

use std::fmt::{self, Display};
use std::hash::Hasher;

use pixelfuzz_harness::case::{Action, Assertion};
use pixelfuzz_harness::probe::Sink;
use pixelfuzz_harness::{LawCheck, Outcome};
use pixelfuzz_store::finding::{CRITICAL_KIND, Severity, Symptom};
use pixelfuzz_store::stack_frame::StackFrame;

use crate::dedup::key::DedupKey;
use crate::dedup::stack::{Call, count_skipped_frames, within_event};

/// Below this many frames there are only the main loop and `main`.
const SHOWN_FRAMES: usize = 12;

/// How a bug shows itself. Not every bug ends the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BugClass {
    /// It has ended the run: a crash, a hang, or a line of the script that has failed.
    Ending(Outcome),
    /// The target has logged a critical message, an exception or a panic, and has gone on.
    Logged,
    /// The target has taken a typed probe for code.
    Injection(Sink),
}

impl BugClass {
    /// `crash`, `hang` or `failed`, which is the `outcome` field of JSON output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ending(outcome) => outcome.name(),
            Self::Logged | Self::Injection(_) => "failed",
        }
    }

    /// The kind of a bug of this class, unless a parser knows a better one.
    pub fn default_kind(self) -> String {
        match self {
            Self::Ending(outcome) => outcome.kind().unwrap_or_default(),
            Self::Logged => CRITICAL_KIND.into(),
            Self::Injection(sink) => format!("{sink:?}-injection").to_lowercase(),
        }
    }

    /// How much such a bug matters.
    pub fn severity(self) -> Severity {
        use Outcome::{Crash, ErrorExit, Exception, ProtocolError, XError};
        match self {
            Self::Ending(Crash(_) | ErrorExit(_) | XError | ProtocolError | Exception)
            | Self::Injection(Sink::Shell | Sink::Sql | Sink::Format) => Severity::High,
            Self::Logged => Severity::Low,
            _ => Severity::Medium,
        }
    }
}

/// One bug that a run has shown. Its `Display` is the title of its finding.
#[derive(Clone, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub struct Bug {
    /// How it shows itself.
    pub class: BugClass,
    /// A word such as `SIGSEGV`, `heap-use-after-free` or `panic`.
    pub kind: String,
    /// The reason that the target gave, or what a script missed.
    pub message: Option<String>,
    /// A text by which `reproduce.sh` can find a logged bug in the target's output.
    pub log_marker: String,
    /// Whether it is an exception or a panic, which no program means to print.
    pub is_uncaught: bool,
    /// Whether it is an error of a page's script.
    pub is_of_page: bool,
    /// Whether it is the crash of a helper process, which the application may outlive.
    pub is_in_helper: bool,
    /// For a message that the target has survived, how many actions had begun when it was printed.
    pub(crate) logged_after: Option<usize>,
    /// For a broken law or property, the lines that have shown it. Other lines might fail in any program.
    pub check: Option<LawCheck>,
    /// Whether it is a critical message that no code of the application's has led to.
    pub(crate) is_from_toolkit: bool,
    pub(crate) stack: Vec<Call>,
    /// How many calls come before the first that is to blame.
    pub(crate) skipped_frames: usize,
    /// Together with `kind`, this is what all runs that show the bug have in common.
    pub(crate) dedup_key: DedupKey,
    /// The other messages that it has caused in the same action.
    pub(crate) consequences: Vec<Self>,
    /// Its keys in version 0.1.0, and its kind there if that was another.
    pub(crate) legacy_keys: Vec<DedupKey>,
    pub(crate) legacy_kind: Option<String>,
    /// Whether it is damage to the heap that was noticed some time after it was done.
    pub(crate) is_heap_corruption: bool,
    /// Whether another run must also give the same message. Any wrong text breaks an invariant,
    /// but a shorter case for a failed script must show the same wrong text.
    pub(crate) compares_message: bool,
}

fn id(kind: &str, key: &DedupKey) -> String {
    let parts: Vec<_> = key.topic.iter().chain(&key.locations).cloned().collect();
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(format!("{kind}\n{}", parts.join("\n")).as_bytes());
    format!("{:016x}", hasher.finish())
}

fn signature(kind: &str, key: &DedupKey) -> String {
    let subject = match (&key.topic, &key.functions[..], &key.locations[..]) {
        (Some(topic), ..) => format!("{kind}: {topic}"),
        (None, [], locations @ [_, ..]) => format!("{kind}: {}", locations.join(", ")),
        _ => kind.into(),
    };
    match &key.functions[..] {
        [] => subject,
        functions => format!("{subject} in {}", functions.join(" < ")),
    }
}

impl Bug {
    /// Cuts the actions of its run off where a message was printed, after which the run went on.
    pub fn drop_later_actions(&self, actions: &mut Vec<Action>) {
        actions.truncate(self.logged_after.unwrap_or(usize::MAX));
    }

    /// A bug of which only the class and the stack are known.
    pub(crate) fn new(class: BugClass, stack: Vec<Call>) -> Self {
        Self {
            class,
            kind: class.default_kind(),
            message: None,
            log_marker: String::new(),
            is_uncaught: false,
            is_of_page: false,
            is_in_helper: false,
            logged_after: None,
            check: None,
            is_from_toolkit: false,
            skipped_frames: count_skipped_frames(&stack),
            stack,
            dedup_key: DedupKey::default(),
            consequences: Vec::new(),
            legacy_keys: Vec::new(),
            legacy_kind: None,
            is_heap_corruption: false,
            compares_message: false,
        }
    }

    /// A hash that is the same for every run that shows this bug, given the same build and symbols.
    pub fn id(&self) -> String {
        id(&self.kind, &self.dedup_key)
    }

    /// A readable name that is coarser than the ID, and the same in later builds that have symbols.
    pub fn signature(&self) -> String {
        signature(&self.kind, &self.dedup_key)
    }

    /// The IDs and signatures that version 0.1.0 gave it.
    pub(crate) fn legacy_names(&self) -> impl Iterator<Item = String> {
        let kind = self.legacy_kind.as_ref().unwrap_or(&self.kind);
        (self.legacy_keys.iter()).flat_map(move |key| [id(kind, key), signature(kind, key)])
    }

    /// The bug itself, and the messages that it has caused.
    pub fn symptoms(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(&self.consequences)
    }

    pub(crate) fn to_symptom(&self) -> Symptom {
        Symptom {
            id: self.id(),
            title: self.to_string(),
            signature: self.signature(),
        }
    }

    /// Whether both belong in one bucket.
    pub fn is_same(&self, other: &Self) -> bool {
        let (key, others) = (&self.dedup_key, &other.dedup_key);
        // Android does not always give the stack.
        let is_unknown = self.outcome() == Some(Outcome::NotResponding)
            && (key.locations.is_empty() || others.locations.is_empty());
        self.kind == other.kind
            && ((key.topic == others.topic && key.locations == others.locations) || is_unknown)
            && (!self.compares_message || self.message == other.message)
    }

    /// Whether a shorter case that shows `other` may still be about this bug. Damage to the heap shows
    /// wherever the heap is next used, and a long loop may be caught in any function that it calls.
    pub(crate) fn may_be(&self, other: &Self) -> bool {
        use Outcome::{Busy, NotResponding, OutOf, Slow};
        let is_within = |one: &Self, other: &Self| {
            within_event(&one.stack)
                .any(|call| other.dedup_key.locations.contains(&call.function_key()))
        };
        let loops = self.kind == other.kind
            && matches!(self.outcome(), Some(Busy | Slow | OutOf(_) | NotResponding));
        self.is_same(other)
            || (self.is_heap_corruption && other.is_heap_corruption)
            || (loops && (is_within(self, other) || is_within(other, self)))
    }

    /// Whether some actions have all the lines of its check in order, with nothing but waits between them.
    pub(crate) fn is_checked_by(&self, actions: &[Action]) -> bool {
        let Some(check) = &self.check else {
            return true;
        };
        let is_start = |line: &Action| matches!(line, Action::Expect(Assertion::Check(..)));
        let mut rest = actions[actions
            .iter()
            .rposition(is_start)
            .map_or(0, |start| start + 1)..]
            .iter();
        check.lines.iter().all(|line| {
            rest.find(|one| *one == line || !matches!(one, Action::Wait(_))) == Some(line)
        })
    }

    /// Whether it is a leak that a sanitizer reports as the program ends.
    pub fn needs_leak_detection(&self) -> bool {
        self.kind == "leak" && self.check.is_none()
    }

    /// How it has ended the run, if it has.
    pub fn outcome(&self) -> Option<Outcome> {
        match self.class {
            BugClass::Ending(outcome) => Some(outcome),
            _ => None,
        }
    }

    /// The signal of a crash.
    pub fn signal(&self) -> Option<i32> {
        self.outcome()?.signal()
    }

    /// Whether it is a hang.
    pub fn is_hang(&self) -> bool {
        self.outcome().is_some_and(Outcome::is_hang)
    }

    /// Whether it is a crash or a hang.
    pub fn is_crash_or_hang(&self) -> bool {
        self.outcome().is_some_and(Outcome::is_crash_or_hang)
    }

    /// Whether the script is at fault, and not the application.
    pub fn is_script_error(&self) -> bool {
        self.outcome().is_some_and(Outcome::is_script_error)
    }

    /// Whether it is a critical message, which fails a replay only on request.
    pub fn is_critical_message(&self) -> bool {
        self.class == BugClass::Logged && !self.is_uncaught
    }

    /// Its class and kind, as in `crash (SIGABRT)`.
    pub fn ending(&self) -> String {
        format!("{} ({})", self.class.name(), self.kind)
    }

    /// Its whole stack, innermost first.
    pub fn frames(&self) -> Vec<StackFrame> {
        self.stack.iter().map(Call::to_frame).collect()
    }

    /// The index of the first frame that is to blame.
    pub fn blamed(&self) -> usize {
        self.skipped_frames
    }

    /// A numbered line for each frame, from the first that is to blame.
    pub fn top_of_stack(&self) -> impl Iterator<Item = String> {
        let calls = self.stack.iter().enumerate().skip(self.skipped_frames);
        (calls.take(SHOWN_FRAMES)).map(|(number, call)| format!("#{number} {}", call.to_frame()))
    }
}

impl Display for Bug {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.ending())?;
        if let Some(call) = self.stack.get(self.skipped_frames) {
            write!(out, " in {}", call.to_frame())?;
        }
        self.message
            .iter()
            .try_for_each(|message| write!(out, ": {message}"))
    }
}
