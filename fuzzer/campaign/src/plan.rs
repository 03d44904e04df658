//! What a campaign is asked to do, what it starts from, and when it ends.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::ValueEnum;
use pixelfuzz_explore::action_set::ActionSet;
use pixelfuzz_explore::heuristics::Heuristics;
use pixelfuzz_explore::laws::LawChoice;
use pixelfuzz_harness::case::{Action, Document, TestCase};
use pixelfuzz_harness::{Coverage, Settings};
use pixelfuzz_store::input_kind::InputKind;
use pixelfuzz_store::known::KnownList;

use crate::change::Change;
use crate::invariants::Invariant;
use crate::properties::Property;
use crate::stats::Stats;
use crate::stored::Stored;
use crate::sync::Network;

/// How new test cases are made.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Strategy {
    /// Mutate the actions of a queue entry, then add new ones
    Actions,
    /// Mutate the bytes of a queue entry, and hash them to actions
    Bytes,
    /// Perform 20 random actions, or a sample of --action-set, without coverage guidance
    Random,
}

/// What the user asks of the search.
pub struct Options {
    /// The entries of the user's dictionaries that can be typed.
    pub words: Vec<String>,
    /// The entries of those dictionaries that go into files.
    pub tokens: Vec<Vec<u8>>,
    /// The user's own rules for making actions.
    pub action_set: Option<Arc<ActionSet>>,
    /// The greatest length of a document or an input file.
    pub most_bytes: usize,
    /// What must hold at the end of every run.
    pub invariants: Vec<Invariant>,
    /// What must hold from any state that meets a precondition.
    pub properties: Vec<Property>,
    /// What must hold of any application.
    pub laws: Vec<LawChoice>,
    /// The percentage of the time that they get, in place of their budget.
    pub law_share: Option<u8>,
    /// The findings that do not fail the campaign.
    pub known: KnownList,
    /// The parts of the search that are switched on.
    pub heuristics: Heuristics,
    /// How new test cases are made.
    pub strategy: Strategy,
    /// Decides all random choices.
    pub random_seed: u64,
    /// Whether measured times are kept out of all choices, so that the machine's load changes none.
    pub is_repeatable: bool,
    /// When the search ends.
    pub limits: Limits,
    /// How many workers search at once.
    pub workers: usize,
    /// Whether afl-fuzz's secondary instances are to import from this campaign.
    pub is_main: bool,
    /// The other machines of the campaign.
    pub network: Option<Network>,
}

/// When the search ends. In a resumed campaign, each counts from this start.
pub struct Limits {
    /// After so much time.
    pub time: Option<Duration>,
    /// After so much time without a new queue entry.
    pub time_without_find: Option<Duration>,
    /// After so many runs.
    pub runs: Option<u64>,
    /// At the first crash.
    pub until_crash: bool,
}

#[derive(Clone)]
pub struct Seed {
    /// For the `orig:` of its file name.
    pub name: String,
    pub case: TestCase,
}

impl Seed {
    pub fn new(name: impl Into<String>, case: TestCase) -> Self {
        let name = name.into();
        Self { name, case }
    }
}

/// The options, and all else that is settled before the search begins.
pub struct Plan {
    /// Whether the search uses direct input.
    pub is_direct: bool,
    pub options: Options,
    pub settings: Settings,
    pub seeds: Vec<Seed>,
    pub stored: Stored,
    /// What the search aims at. It is empty without `--diff`.
    pub change: Arc<Change>,
    /// The paths of the crashes and hangs that an earlier start has saved.
    pub earlier_failures: Vec<String>,
    /// A document with which the target is known to start.
    pub document: Option<Document>,
    /// What the application runs before any action.
    pub startup: Coverage,
    /// Another build of the program, in which comparisons are watched.
    pub cmplog: Option<PathBuf>,
}

impl Plan {
    /// Whether costs are measured. They are estimated where that must give the same campaign again,
    /// and with real input, whose cost is mostly the toolkit's and so can be told from the screen.
    pub fn measures_costs(&self) -> bool {
        self.is_direct && !self.options.is_repeatable
    }

    pub fn input_kind(&self) -> InputKind {
        InputKind::of(&self.settings)
    }

    /// Whether a test case is bare bytes, as in file mode and for a driver.
    pub fn is_bytes(&self) -> bool {
        self.input_kind().is_bytes()
    }

    /// The action that does within a test case what the time after the last action does.
    pub fn settling(&self) -> Action {
        Action::Wait(self.settings.settle.as_millis().try_into().unwrap_or(0))
    }
}

impl Limits {
    pub(crate) fn runs_left(&self, stats: &Stats) -> u64 {
        let done = stats.runs - stats.earlier.runs;
        self.runs.map_or(u64::MAX, |all| all.saturating_sub(done))
    }

    /// If a limit is reached, returns words that complete "Stopped".
    pub(crate) fn reached(&self, stats: &Stats) -> Option<&'static str> {
        let has_passed = |limit: Option<Duration>, since| {
            limit.is_some_and(|limit| stats.since_start().saturating_sub(since) >= limit)
        };
        if self.until_crash && stats.crashes.count > stats.earlier.crashes {
            Some("at the first crash")
        } else if has_passed(self.time, Duration::ZERO) {
            Some("at the time limit")
        } else if has_passed(self.time_without_find, stats.found_at) {
            Some("for lack of new finds")
        } else {
            (self.runs_left(stats) == 0).then_some("at the limit of runs")
        }
    }
}
