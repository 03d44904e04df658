//! A test case as `LibAFL` sees it.

use std::ops::RangeBounds;
use std::vec::{Drain, Splice};

use libafl::inputs::{HasMutatorBytes, ResizableMutator};
use libafl_bolts::HasLen;
use pixelfuzz_explore::{ScreenId, may_draw};
use pixelfuzz_harness::case::{Action, TestCase};
use pixelfuzz_store::corpus::Origin;
use serde::{Deserialize, Serialize};

use crate::time_limit::TimeLimit;

/// What was seen when an action was performed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ActionInfo {
    /// The screen after it, if that was read.
    pub screen: Option<ScreenId>,
    /// Whether it begins a move, such as a click, or all that it takes to enter a text.
    pub begins_move: bool,
    /// Whether it changed anything that shows, other than the focus.
    pub had_effect: bool,
    /// Whether it has typed while a field that hides its text may have been showing.
    pub may_be_secret: bool,
    /// An estimate of its time, in milliseconds.
    pub cost: u32,
}

/// The input of every mode. In file mode and for a driver, its case is a document without actions.
#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub struct Input {
    pub case: TestCase,
    pub origin: Origin,
    /// One for each of the first actions, as far as an earlier run has performed the same ones.
    pub known: Vec<ActionInfo>,
    /// How many moves the walker adds on the live screen.
    pub walk: usize,
    /// Set for a trial of the trimmer, whose run ends with its last action.
    pub is_trial: bool,
    /// Whether it gets real input and all frames in a campaign with direct input.
    pub is_real: bool,
    /// Whether it is from an earlier campaign, whose build may have had other names.
    pub is_stored: bool,
    /// The least time that its actions get.
    pub time_limit: TimeLimit,
}

impl Input {
    pub fn new(case: TestCase, origin: Origin) -> Self {
        Self {
            is_real: case.raw.is_some(),
            case,
            origin,
            known: Vec::new(),
            walk: 0,
            is_trial: false,
            is_stored: false,
            time_limit: TimeLimit::Adaptive,
        }
    }

    /// An input for another case. The actions that both begin with stay known.
    pub fn with_case(&self, case: TestCase) -> Self {
        let pairs = self.case.actions.iter().zip(&case.actions).zip(&self.known);
        let shared = pairs.take_while(|((old, new), _)| old == new);
        Self {
            known: shared.map(|(_, info)| *info).collect(),
            ..Self::new(case, self.origin.clone())
        }
    }

    pub fn with_actions(&self, actions: Vec<Action>) -> Self {
        self.with_case(self.case.with_actions(actions))
    }

    /// Marks it as derived from the queue's file with the id `parent`.
    pub fn derived_from(self, parent: usize, operation: &'static str) -> Self {
        let operation = operation.into();
        let origin = Origin::Mutant { parent, operation };
        Self { origin, ..self }
    }

    /// Whether it is a seed or an import, of which no action may be left out for ending the run.
    pub fn is_given(&self) -> bool {
        !matches!(self.origin, Origin::Mutant { .. })
    }

    /// Whether we may change it as it runs. Seeds, imports and raw cases are performed as they are.
    pub fn is_adaptable(&self) -> bool {
        !self.is_given() && self.case.raw.is_none()
    }

    pub fn push(&mut self, action: Action, info: ActionInfo) {
        self.case.actions.push(action);
        self.known.push(info);
    }

    /// What it takes to perform its known actions.
    pub fn cost(&self) -> u32 {
        self.known.iter().map(|info| info.cost).sum()
    }

    /// Whether it has probably left something in the application's document: by drawing, by opening a
    /// file, or by pasting from outside.
    pub fn holds_content(&self) -> bool {
        let adds = |one: &Action| {
            may_draw(one) || matches!(one, Action::PickFile(..)) || one.contents().is_some()
        };
        let kept = self.case.actions.iter().rev();
        kept.take_while(|one| **one != Action::Restart).any(adds)
    }

    /// The screen that its known actions end on.
    pub fn screen(&self) -> Option<ScreenId> {
        self.known.last()?.screen
    }

    /// The bytes of its document, which is what `LibAFL`'s own mutators work on.
    pub fn bytes_mut(&mut self) -> &mut Vec<u8> {
        &mut self.case.document.get_or_insert_default().bytes
    }
}

impl libafl::inputs::Input for Input {}

impl HasLen for Input {
    fn len(&self) -> usize {
        self.mutator_bytes().len()
    }
}

impl HasMutatorBytes for Input {
    fn mutator_bytes(&self) -> &[u8] {
        self.case.document.as_ref().map_or(&[], |one| &one.bytes)
    }

    fn mutator_bytes_mut(&mut self) -> &mut [u8] {
        self.bytes_mut()
    }
}

impl ResizableMutator<u8> for Input {
    fn resize(&mut self, length: usize, value: u8) {
        self.bytes_mut().resize(length, value);
    }

    fn extend<'a, I: IntoIterator<Item = &'a u8>>(&mut self, bytes: I) {
        Extend::extend(self.bytes_mut(), bytes);
    }

    fn splice<R, I>(&mut self, range: R, bytes: I) -> Splice<'_, I::IntoIter>
    where
        R: RangeBounds<usize>,
        I: IntoIterator<Item = u8>,
    {
        self.bytes_mut().splice(range, bytes)
    }

    fn drain<R: RangeBounds<usize>>(&mut self, range: R) -> Drain<'_, u8> {
        self.bytes_mut().drain(range)
    }
}
