//! What a campaign starts from, and when it ends.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use pixelfuzz_harness::case::{Action, Document};
use pixelfuzz_harness::{Coverage, Settings};

use super::invariants::Invariant;
use super::progress::Progress;
use super::{Network, Seed};
use crate::mutators::Strategy;
use pixelfuzz_explore::action_set::ActionSet;
use pixelfuzz_explore::heuristics::Heuristics;
use pixelfuzz_store::input_kind::InputKind;
use pixelfuzz_triage::findings::KnownList;

pub struct Plan {
    pub seeds: Vec<Seed>,
    /// The paths of the crashes and hangs that an earlier start has saved.
    pub earlier_failures: Vec<String>,
    /// One with which the target is known to start.
    pub document: Option<Document>,
    /// What the application runs before any action.
    pub startup: Coverage,
    /// From the user's dictionaries: what can be typed, and all.
    pub words: Vec<String>,
    pub tokens: Vec<Vec<u8>>,
    pub action_set: Option<Arc<ActionSet>>,
    /// Of a document or an input.
    pub most_bytes: usize,
    pub invariants: Vec<Invariant>,
    pub known: KnownList,
    pub heuristics: Heuristics,
    pub settings: Settings,
    /// Another build of the program, in which comparisons are watched.
    pub cmplog: Option<PathBuf>,
    pub strategy: Strategy,
    pub random_seed: u64,
    pub limits: Limits,
    pub workers: usize,
    /// Whether afl-fuzz's secondary instances are to take from this one.
    pub is_main: bool,
    pub network: Option<Network>,
}

/// They count from this start, if the campaign is resumed.
pub struct Limits {
    pub time: Option<Duration>,
    pub time_without_find: Option<Duration>,
    pub runs: Option<u64>,
    pub until_crash: bool,
}

impl Plan {
    pub fn input_kind(&self) -> InputKind {
        InputKind::of(&self.settings)
    }

    /// The action that does in a longer case what the time after the last action does.
    pub(super) fn settling(&self) -> Action {
        Action::Wait(self.settings.settle.as_millis().try_into().unwrap_or(0))
    }
}

impl Limits {
    pub(super) fn runs_left(&self, progress: &Progress) -> u64 {
        self.runs.map_or(u64::MAX, |limit| {
            limit.saturating_sub(progress.runs - progress.earlier.runs)
        })
    }

    /// Words that complete "Stopped", if one is reached.
    pub(super) fn reached(&self, progress: &Progress) -> Option<&'static str> {
        let has_passed = |limit: Option<Duration>, since| {
            limit.is_some_and(|limit| progress.since_start().saturating_sub(since) >= limit)
        };
        let reasons = [
            (
                self.until_crash && progress.crashes.count > progress.earlier.crashes,
                "at the first crash",
            ),
            (has_passed(self.time, Duration::ZERO), "at the time limit"),
            (
                has_passed(self.time_without_find, progress.found_at),
                "for lack of new finds",
            ),
            (self.runs_left(progress) == 0, "at the limit of runs"),
        ];
        reasons
            .into_iter()
            .find(|(holds, _)| *holds)
            .map(|(_, reason)| reason)
    }
}
