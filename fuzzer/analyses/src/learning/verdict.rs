//! The outputs of the state machine: how a word went, and which screen it led to.

use pixelfuzz_models::mealy::{Answer, ViewId};

use super::screens::ScreenTable;

/// The first part of an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Ok,
    NotFound,
    Crash,
    Exit,
    Hang,
}

impl Verdict {
    /// Each verdict with our name for it and fsm-learner's. Journals store the index, so the order
    /// must never change.
    pub const ALL: [(Self, &str, &str); 5] = [
        (Self::Ok, "ok", "0-OK"),
        (Self::NotFound, "not found", "1-NOTFOUND"),
        (Self::Crash, "crash", "2-ERROR"),
        (Self::Exit, "exit", "0-OK"),
        (Self::Hang, "hang", "2-ERROR"),
    ];

    /// The verdict in an output of ours or of fsm-learner's. Any other output counts as `ok`.
    pub fn of(output: &str) -> Self {
        let word = output.split(": ").next().unwrap_or(output);
        let found = Self::ALL
            .into_iter()
            .find(|(_, own, plain)| word == *own || word == *plain);
        found.map_or(Self::Ok, |(verdict, ..)| verdict)
    }

    pub fn with_view(self, view: ViewId) -> Answer {
        let output = self as usize;
        Answer { output, view }
    }

    pub fn plain(self) -> &'static str {
        Self::ALL[self as usize].2
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Crash | Self::Hang)
    }
}

/// Writes an answer as in `ok: Preferences #3fa2c1d4`, or if `is_plain` as fsm-learner would.
pub fn output_of(answer: Answer, table: &ScreenTable, is_plain: bool) -> String {
    let (_, verdict, plain) = Verdict::ALL[answer.output];
    match table.name(answer.view) {
        _ if is_plain => plain.into(),
        Some(name) => format!("{verdict}: {name}"),
        None => verdict.into(),
    }
}
