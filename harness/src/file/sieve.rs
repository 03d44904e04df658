//! Running many inputs in one call, since most take less time than a message to the fuzzer.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::FileEngine;
use super::run::PANIC_STATUS;
use crate::target::Output;
use crate::{BatchResult, Coverage, Frame, Message, Outcome, Result, RunResult, Topic};

/// A call returns after this long, so that the campaign can keep its limits and its display.
const LONGEST_CALL: Duration = Duration::from_millis(100);
/// Without coverage, all that tells hangs apart is their stacks, which cost the whole limit each.
const BLIND_HANGS: usize = 8;

/// So many frames of a crash reach past the C library and a sanitizer.
const TELLING_FRAMES: usize = 12;

/// What earlier calls have reported.
#[derive(Default)]
pub struct Seen {
    /// For runs that end well, crash and hang: the buckets of each entry of the map.
    buckets: [Vec<u8>; 3],
    /// The outcome of each crash and its last calls, since all aborts end on one instruction.
    faults: HashSet<(Outcome, Vec<Frame>)>,
    /// The digests of the messages that runs have printed.
    messages: HashSet<u64>,
    /// The places of their panics.
    panics: HashSet<String>,
    hangs: usize,
}

impl Seen {
    /// Tells whether any of it is new. How often a loop has turned makes no new bug.
    fn add(&mut self, outcome: Outcome, coverage: &Coverage) -> bool {
        let kind = usize::from(outcome.is_crash()) + 2 * usize::from(outcome.is_hang());
        let (known, mut is_new) = (&mut self.buckets[kind], false);
        let length = coverage
            .0
            .last()
            .map_or(0, |(index, _)| *index as usize + 1);
        known.resize(length.max(known.len()), 0);
        for (index, bucket) in &coverage.0 {
            let (cell, bits) = (
                &mut known[*index as usize],
                if kind == 0 { *bucket } else { 1 },
            );
            is_new |= *cell & bits != bits;
            *cell |= bits;
        }
        is_new
    }
}

impl FileEngine {
    /// A run that outlasts `quick` is tried again with the whole limit, if it has gone anywhere new.
    pub fn run_batch(
        &mut self,
        inputs: &[impl AsRef<[u8]>],
        quick: Duration,
    ) -> Result<BatchResult> {
        let (began, mut sifted) = (Instant::now(), BatchResult::default());
        for (index, input) in inputs.iter().enumerate() {
            let start = Instant::now();
            if index > 0 && start - began > LONGEST_CALL {
                break;
            }
            sifted.runs += 1;
            if let Some(report) = self.try_one(input.as_ref(), quick.min(self.limit()))? {
                sifted.notable.push((index, start.elapsed(), report));
            }
        }
        self.streams.take_output()?;
        self.tidy().map(|()| sifted)
    }

    fn try_one(&mut self, input: &[u8], limit: Duration) -> Result<Option<RunResult>> {
        let ending = self.execute(input, limit)?;
        let outcome = ending.outcome;
        if outcome.is_hang() {
            self.conclude(ending)?;
            let coverage = self.maps.take();
            self.seen.hangs += 1;
            let is_new = self.seen.add(outcome, &coverage)
                || (self.maps.size() == 0 && self.seen.hangs <= BLIND_HANGS);
            let again = is_new.then(|| self.run(input)).transpose()?;
            // One that is merely slow would slow down all its mutants.
            return Ok(again.filter(|again| again.outcome.is_crash_or_hang()));
        }
        let coverage = self.maps.take().in_buckets();
        let mut is_new = self.seen.add(outcome, &coverage);
        let stack = self.stack_of(ending);
        if outcome.is_crash() {
            let calls = stack.frames.iter().take(TELLING_FRAMES).cloned().collect();
            is_new |= self.seen.faults.insert((outcome, calls));
        }
        let digest = self.runtime.message_digest();
        let mut has_news = digest.is_some_and(|digest| self.seen.messages.insert(digest));
        self.conclude(ending)?;
        // A program without the runtime leaves no sample of its panic.
        if outcome == Outcome::Exit(PANIC_STATUS) {
            let messages = Message::all_in(&self.streams.take_output()?);
            let panic = messages.iter().rfind(|one| one.topic == Topic::Panic);
            let place = panic.and_then(|one| one.text.lines().next()?.rsplit(' ').next());
            has_news |= place.is_some_and(|place| is_new | self.seen.panics.insert(place.into()));
        }
        if !(is_new || has_news) {
            return Ok(None);
        }
        let output = self.streams.take_output()?;
        let report = RunResult {
            coverage,
            last_output: Output::last_lines(output.as_bytes()),
            output,
            stack,
            ..RunResult::of(outcome)
        };
        // What earlier runs have printed could pass for this one's.
        let is_worth_rerun =
            outcome.is_crash() || has_news || !Message::all_in(&report.output).is_empty();
        let again = is_worth_rerun.then(|| self.run(input)).transpose()?;
        let is_alike = |again: &RunResult| again.outcome.is_crash() || !outcome.is_crash();
        Ok(Some(again.filter(is_alike).unwrap_or(report)))
    }
}
