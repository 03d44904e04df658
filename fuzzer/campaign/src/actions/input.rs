//! A test case as `LibAFL` sees it.

use libafl_bolts::HasLen;
use pixelfuzz_harness::case::{Action, TestCase};
use serde::{Deserialize, Serialize};

use pixelfuzz_explore::ScreenId;

/// Why a test case is run, which decides whether it is kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Role {
    /// Kept if it does something new.
    #[default]
    Mutant,
    /// Always kept: in the queue, or as a finding.
    Seed,
    /// One that someone else has kept. It is performed as it is, and kept as far as it does something new.
    Import,
    /// A mutant that may replace a longer entry. Its run ends with its last action.
    Guess,
}

impl Role {
    /// Whether no action of it may be left out for being known to end the run.
    pub fn is_given(self) -> bool {
        matches!(self, Self::Seed | Self::Import)
    }
}

/// What was seen when an action was performed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Note {
    /// The screen after it, if that was read.
    pub screen: Option<ScreenId>,
    /// Whether it begins a move, such as a click, or all that it takes to enter a text.
    pub begins_move: bool,
    /// Whether it changed anything that shows, other than the focus.
    pub had_effect: bool,
    /// In rough milliseconds.
    pub cost: u32,
}

#[derive(Clone, Debug, Default, Hash, Serialize, Deserialize)]
pub struct Input {
    pub case: TestCase,
    /// One for each of the first actions, as far as they are those of a run that has been seen.
    pub notes: Vec<Note>,
    /// How many moves the walker adds on the live screen.
    pub walk: usize,
    pub role: Role,
}

impl Input {
    pub fn new(case: TestCase, role: Role) -> Self {
        Self {
            case,
            role,
            ..Self::default()
        }
    }

    /// A mutant with other actions. It keeps the notes of those that it begins with too.
    pub fn with_actions(&self, actions: Vec<Action>) -> Self {
        let pairs = self.case.actions.iter().zip(&actions).zip(&self.notes);
        let notes = pairs
            .take_while(|((old, new), _)| old == new)
            .map(|(_, note)| *note)
            .collect();

        Self {
            notes,
            ..Self::new(self.case.with_actions(actions), Role::Mutant)
        }
    }

    /// Whether we may change it as it runs. Seeds, imports and raw cases are performed as they are.
    pub fn is_ours(&self) -> bool {
        !self.role.is_given() && self.case.raw.is_none()
    }

    pub fn push(&mut self, action: Action, note: Note) {
        self.case.actions.push(action);
        self.notes.push(note);
    }

    /// What it takes to perform its noted actions.
    pub fn cost(&self) -> u32 {
        self.notes.iter().map(|note| note.cost).sum()
    }

    /// The screen that it ends on.
    pub fn screen(&self) -> Option<ScreenId> {
        self.notes.last()?.screen
    }
}

impl libafl::inputs::Input for Input {}

impl HasLen for Input {
    fn len(&self) -> usize {
        self.case.actions.len()
    }
}
