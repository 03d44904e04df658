//! Running many inputs in one call, since most take less time than a message to the fuzzer.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::executor::{Executor, PANIC_STATUS};
use crate::target::Output;
use crate::{BatchResult, Coverage, Frame, Message, Outcome, Result, RunResult, Topic};

/// A call returns after this long, so that the campaign can keep its limits and its display.
const LONGEST_CALL: Duration = Duration::from_millis(100);
/// Without coverage, all that tells hangs apart is their stacks, which cost the whole limit each.
const HANGS_WITHOUT_COVERAGE: usize = 8;

/// So many frames of a crash reach past the C library and a sanitizer.
const DISTINCTIVE_FRAMES: usize = 12;

/// Runs batches, and remembers what they have reported so that only new things are reported again.
#[derive(Default)]
pub struct Batches {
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

impl Batches {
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

    /// A run that outlasts `quick` is tried again with the whole limit, if it has gone anywhere new.
    pub fn run_batch(
        &mut self,
        executor: &mut Executor,
        inputs: &[impl AsRef<[u8]>],
        quick: Duration,
    ) -> Result<BatchResult> {
        let (began, mut result) = (Instant::now(), BatchResult::default());
        for (index, input) in inputs.iter().enumerate() {
            let start = Instant::now();
            if index > 0 && start - began > LONGEST_CALL {
                break;
            }
            result.runs += 1;
            if let Some(report) =
                self.try_one(executor, input.as_ref(), quick.min(executor.limit()))?
            {
                result.notable.push((index, start.elapsed(), report));
            }
        }
        executor.take_output()?;
        executor.clean_up().map(|()| result)
    }

    fn try_one(
        &mut self,
        executor: &mut Executor,
        input: &[u8],
        limit: Duration,
    ) -> Result<Option<RunResult>> {
        let ending = executor.execute(input, limit)?;
        let outcome = ending.outcome;
        if outcome.is_hang() {
            executor.end_run(ending)?;
            let coverage = executor.instruments().coverage().take();
            self.hangs += 1;
            let is_new = self.add(outcome, &coverage)
                || (executor.instruments().coverage().size() == 0
                    && self.hangs <= HANGS_WITHOUT_COVERAGE);
            let again = is_new.then(|| executor.run(input)).transpose()?;
            // One that is merely slow would slow down all its mutants.
            return Ok(again.filter(|again| again.outcome.is_crash_or_hang()));
        }
        let coverage = executor.instruments().coverage().take().in_buckets();
        let mut is_new = self.add(outcome, &coverage);
        let stack = executor.stack_of(ending);
        if outcome.is_crash() {
            let calls = stack
                .frames
                .iter()
                .take(DISTINCTIVE_FRAMES)
                .cloned()
                .collect();
            is_new |= self.faults.insert((outcome, calls));
        }
        let digest = executor.instruments().runtime().message_digest();
        let mut has_new_message = digest.is_some_and(|digest| self.messages.insert(digest));
        executor.end_run(ending)?;
        // A program without the runtime leaves no sample of its panic.
        if outcome == Outcome::Exit(PANIC_STATUS) {
            let messages = Message::all_in(&executor.take_output()?);
            let panic = messages.iter().rfind(|one| one.topic == Topic::Panic);
            let place = panic.and_then(|one| one.text.lines().next()?.rsplit(' ').next());
            has_new_message |= place.is_some_and(|place| is_new | self.panics.insert(place.into()));
        }
        if !(is_new || has_new_message) {
            return Ok(None);
        }
        let output = executor.take_output()?;
        let report = RunResult {
            coverage,
            last_output: Output::last_lines(output.as_bytes()),
            output,
            stack,
            ..RunResult::of(outcome)
        };
        // What earlier runs have printed could pass for this one's.
        let is_worth_rerun =
            outcome.is_crash() || has_new_message || !Message::all_in(&report.output).is_empty();
        let again = is_worth_rerun.then(|| executor.run(input)).transpose()?;
        let is_alike = |again: &RunResult| again.outcome.is_crash() || !outcome.is_crash();
        Ok(Some(again.filter(is_alike).unwrap_or(report)))
    }
}
