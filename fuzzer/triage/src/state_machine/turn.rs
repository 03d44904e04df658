//! The transitions out of each [`State`].

use std::time::{Duration, Instant};

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Clock, Device, InputMode, Outcome, Result};
use pixelfuzz_store::finding::{Finding, Replays, Status};

use super::candidate::{Candidate, HangTimeout, Progress, State};
use super::{Sighting, Triage};
use crate::bug::Bug;
use crate::classifier::Tolerance;
use crate::masking::reveals;
use crate::minimizer::minimize;
use crate::pruner::{Pruning, prune};
use crate::scheduler::SHORTEST_SLICE;
use crate::timing;
use crate::verifier::Evidence;

/// However slow the target is, a time slice has this many runs, or minimising might never advance.
const LEAST_RUNS: usize = 3;

/// A bug that has taken this long gets its verdict with the case that pruning has left. Minimising goes on
/// afterwards, in the time to spare.
const PATIENCE: Duration = Duration::from_secs(10);

/// How a time slice of minimising has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Slice {
    BugNotShown,
    OutOfTime,
    Finished,
}

/// One step of triage: a candidate, and the device and the time that it has for its transitions.
pub struct Turn<'t, 'a> {
    pub triage: &'t mut Triage<'a>,
    pub device: &'t mut dyn Device,
    pub candidate: Candidate,
    pub time: Duration,
    pub is_last: bool,
}

impl Turn<'_, '_> {
    /// Makes transitions until the candidate is done, or has to wait for another step.
    pub fn advance(mut self, mut state: State) -> Result<()> {
        loop {
            let was_new = matches!(state, State::New);
            state = match state {
                State::New => self.mask()?,
                State::Minimizing(progress) => self.minimize(progress)?,
                State::Verifying(evidence) => self.verify(evidence)?,
                State::Reproduced(replays, seen, output) => self.confirm(replays, *seen, output)?,
                State::NotReproduced(evidence) => self.reject(&evidence)?,
                State::Done => return Ok(()),
            };
            if matches!(state, State::Minimizing(_) | State::Verifying(_)) && !was_new {
                let queue = self.triage.queues.of(self.candidate.bucket);
                queue.push_front((self.candidate, state));
                return Ok(());
            }
        }
    }

    /// Leaves [`State::New`].
    fn mask(&mut self) -> Result<State> {
        let (writer, candidate) = (&mut self.triage.writer, &mut self.candidate);
        self.device.set_input(writer.config.manifest.input_mode());
        if candidate.best != self.triage.buckets[candidate.bucket].case {
            candidate.best =
                writer
                    .masker
                    .mask(Some(self.device), &candidate.best, candidate.has_no_secret)?;
            candidate.original.clone_from(&candidate.best);
        }
        Ok(State::Minimizing(Progress::default()))
    }

    /// Leaves [`State::Minimizing`], or stays in it for another time slice.
    fn minimize(&mut self, mut progress: Progress) -> Result<State> {
        let input = self.triage.writer.config.manifest.input_mode();
        let is_direct = input == InputMode::Direct;
        let takes_shortcuts = input != InputMode::PLAIN && !progress.is_plain;
        if takes_shortcuts {
            self.device.set_input(input);
        }
        let bucket = &self.triage.buckets[self.candidate.bucket];
        // The verdict on a hang costs too much to be given twice.
        self.candidate.is_hurried |= bucket.status == Status::Pending
            && !self.is_last
            && bucket.triage_time > PATIENCE
            && !bucket.bug.is_hang()
            && progress.pruning.is_done(&self.candidate.best);
        if self.candidate.is_hurried {
            self.time = self.time.min(SHORTEST_SLICE);
        }
        let is_last = self.is_last || self.candidate.is_hurried;
        let slice = self.run_slice(&mut progress);
        progress.is_paused = slice == Ok(Slice::OutOfTime);
        let (triage, candidate) = (&mut *self.triage, &mut self.candidate);
        let (index, is_absent) = (candidate.bucket, slice == Ok(Slice::BugNotShown));
        // The hang has come to an end, like the earlier cases of this slow work.
        if is_absent && candidate.hang_timeout == HangTimeout::Freeze {
            return Ok(State::Done);
        }
        let bucket = &mut triage.buckets[index];
        if bucket.status == Status::Pending && candidate.best.size() < bucket.case.size() {
            bucket.case.clone_from(&candidate.best);
            triage.writer.write(bucket, None)?;
        }
        candidate.is_minimal = slice == Ok(Slice::Finished);
        // A crash in drawing needs many more actions with merged frames, if it shows there at all.
        let may_shrink = is_absent || (candidate.is_minimal && candidate.best.actions.len() > 1);
        let is_finished = is_absent || candidate.is_minimal || is_last;
        if takes_shortcuts && ((may_shrink && !bucket.bug.is_hang()) || (is_direct && is_finished))
        {
            (progress.is_plain, progress.tolerance) = (true, Tolerance::Strict);
            (progress.is_paused, progress.pruning) = (false, Pruning::default());
            progress.rejected.clear();
            return Ok(State::Minimizing(progress));
        }
        let is_busy = bucket.bug.outcome() == Some(Outcome::Busy);
        if is_absent && is_busy && candidate.hang_timeout == HangTimeout::Short {
            candidate.hang_timeout = HangTimeout::Usual;
            return Ok(State::Minimizing(progress));
        }
        if is_absent && is_direct && progress.has_shown_bug {
            if candidate.best == candidate.original {
                return self.dismiss_as_direct_only();
            }
            // A step that direct input could do without may be one that a user needs.
            candidate.best.clone_from(&candidate.original);
            progress.pruning = Pruning::default();
            return Ok(State::Minimizing(progress));
        }
        let slice = triage.warn_on_error(slice, "minimise a finding")?;
        if slice == Some(Slice::OutOfTime) && !is_last {
            return Ok(State::Minimizing(progress));
        }

        let duplicate = triage.buckets.with_same_script(index, &candidate.best);
        let bucket = &mut triage.buckets[index];
        let is_confirmed = bucket.status == Status::Confirmed;
        let is_first_minimum =
            !is_confirmed || (!bucket.is_minimal && candidate.original == bucket.case);
        if let Some(duplicate) = duplicate.filter(|_| candidate.is_minimal && is_first_minimum) {
            return triage.merge(index, duplicate).map(|()| State::Done);
        }
        if is_confirmed && !candidate.improves(bucket) {
            bucket.is_minimal |= candidate.is_minimal && candidate.best == bucket.case;
            return triage.writer.update(bucket).map(|()| State::Done);
        }
        self.first_evidence().map(State::Verifying)
    }

    /// Drops a candidate that real input does not show. Its bug is no finding, unless another case confirms it.
    fn dismiss_as_direct_only(&mut self) -> Result<State> {
        let (triage, index) = (&mut *self.triage, self.candidate.bucket);
        let bucket = &mut triage.buckets[index];
        let is_open = matches!(bucket.status, Status::Pending | Status::DirectOnly);
        if is_open && triage.queues.of(index).is_empty() {
            bucket.status = Status::DirectOnly;
            triage.dismissed_files.append(&mut bucket.files);
            Finding::remove(triage.writer.config.folder, &bucket.bug.id())?;
        }
        Ok(State::Done)
    }

    /// Checks that the candidate shows its bug, and shortens it for the time of this turn.
    fn run_slice(&mut self, progress: &mut Progress) -> Result<Slice> {
        let (classifier, began) = (&mut self.triage.classifier, Instant::now());
        let bug = &self.triage.buckets[self.candidate.bucket].bug;
        let is_expensive = self.candidate.is_expensive(bug);
        let (best, rejected) = (&mut self.candidate.best, &mut progress.rejected);
        let may_overrun = !(self.is_last || is_expensive);
        let mut goes_on =
            |_: &TestCase, runs| began.elapsed() < self.time || (may_overrun && runs < LEAST_RUNS);
        let mut shows = |result: &_| classifier.find(bug, result, progress.tolerance);
        if !prune(
            self.device,
            best,
            &mut progress.pruning,
            &mut shows,
            &mut goes_on,
        )? {
            return Ok(Slice::OutOfTime);
        }
        if !(progress.has_shown_bug && (is_expensive || progress.is_paused)) {
            let result = self.device.run(best)?;
            if classifier.find(bug, &result, progress.tolerance).is_none() {
                // The search reads the screen after each action, which on a slow device is a long pause.
                let slow = best.with_actions(timing::slowed(&best.actions));
                let may_need_pauses =
                    !self.device.description().capabilities.is_local && slow != *best;
                if classifier.find(bug, &result, Tolerance::Loose).is_some() {
                    progress.tolerance = Tolerance::Loose;
                    rejected.clear();
                } else if may_need_pauses
                    && !progress.has_shown_bug
                    && classifier.shows(self.device, &slow, bug, progress.tolerance)?
                {
                    *best = slow;
                } else {
                    return Ok(Slice::BugNotShown);
                }
            }
        }
        progress.has_shown_bug = true;
        let redactor = self.triage.writer.masker.redactor(&[]);
        let mut test = |device: &mut dyn Device, case: &TestCase| {
            // Naming a widget, or joining two texts, can bring a secret back in plain text.
            let leaks = case.actions.iter().any(|action| reveals(action, &redactor));
            Ok(!leaks && classifier.shows(device, case, bug, progress.tolerance)?)
        };
        if minimize(self.device, best, rejected, &mut test, &mut goes_on)? {
            return Ok(Slice::Finished);
        }
        Ok(Slice::OutOfTime)
    }

    /// Notes whether a hang is already known to be a freeze, which saves its replays a long wait.
    fn first_evidence(&mut self) -> Result<Evidence> {
        let (triage, case) = (&mut *self.triage, &self.candidate.best);
        let bug = &triage.buckets[self.candidate.bucket].bug;
        let mut is_frozen = self.candidate.is_expensive(bug);
        // On the virtual clock it costs nothing to wait for a main loop that sleeps.
        let is_virtual = self.device.description().clock == Clock::Virtual;
        if is_virtual && bug.outcome() == Some(Outcome::Deadlock) {
            let timeout = triage.verifier.freeze_timeout();
            self.device.set_hang_timeout(Some(timeout));
            let lasts = (triage.classifier).shows(self.device, case, bug, Tolerance::Strict);
            is_frozen = triage.warn_on_error(lasts, "replay a finding")? == Some(true);
        }
        Ok(Evidence {
            is_frozen,
            ..Evidence::default()
        })
    }

    /// Leaves [`State::Verifying`], or stays in it for another replay.
    fn verify(&mut self, mut evidence: Evidence) -> Result<State> {
        let (triage, case) = (&mut *self.triage, &self.candidate.best);
        let (verifier, classifier) = (&mut triage.verifier, &mut triage.classifier);
        let bug = &triage.buckets[self.candidate.bucket].bug;
        let replayed = verifier.verify(classifier, bug, case, &mut evidence);
        let verdict = evidence.verdict(bug);
        triage.warn_on_error(replayed, "replay a finding on the real clock")?;
        Ok(match (verdict, evidence.seen.take()) {
            (None, seen) => State::Verifying(Evidence { seen, ..evidence }),
            (Some(true), Some((seen, output))) => State::Reproduced(evidence.replays, seen, output),
            _ => State::NotReproduced(evidence),
        })
    }

    /// Leaves [`State::Reproduced`]. The bug that new processes have `seen` decides which bucket gets the script.
    fn confirm(&mut self, replays: Replays, seen: Bug, output: String) -> Result<State> {
        let (triage, device) = (&mut *self.triage, &mut *self.device);
        let (mut index, case) = (self.candidate.bucket, &self.candidate.best);
        // Ctrl-C may end these runs, so they come before any folder is moved.
        let (bug, classifier) = (&triage.buckets[index].bug, &mut triage.classifier);
        let varied = triage.verifier.vary(device, classifier, bug, case);
        let varied = triage.warn_on_error(varied, "vary a finding's replays")?;
        let (immediate, flakiness) = varied.unwrap_or_default();

        let bucket = &triage.buckets[index];
        if !bucket.bug.is_same(&seen) {
            let seconds = bucket.first_seen_seconds;
            if bucket.status == Status::Confirmed {
                if triage.buckets.position(&seen).is_none() {
                    let sighting = Sighting::new(seen, case.clone(), &output, seconds);
                    triage.record(Some(device), &sighting)?;
                }
                return self.keep_script(index);
            }
            let other = triage.buckets.find_or_add(&seen, case, &output, seconds);
            if let Some(duplicate) = triage.buckets.with_same_script(other, case) {
                return triage.merge(index, duplicate).map(|()| State::Done);
            }
            triage.buckets.unmerge(other);
            triage.merge(index, other)?;
            index = other;
        }

        let bucket = &mut triage.buckets[index];
        let is_better = flakiness.is_none() && self.candidate.improves(bucket);
        if bucket.status == Status::Confirmed && !is_better {
            return self.keep_script(index);
        }
        if bucket.bug.id() == seen.id() {
            bucket.bug = seen;
        }
        bucket.status = flakiness.map_or(Status::Confirmed, |_| Status::Unconfirmed);
        (bucket.replays, bucket.flakiness, bucket.output) = (replays, flakiness, output);
        (bucket.case, bucket.is_minimal) = (case.clone(), self.candidate.is_minimal);
        if flakiness.is_none() && case.actions.len() < 2 {
            triage.queues.of(index).clear();
        }
        if self.candidate.is_hurried && !self.candidate.is_minimal {
            let again = Candidate::new(index, case, self.candidate.hang_timeout);
            triage.queues.of(index).push_front(again);
        }
        let representative = triage.buckets.representative(index);
        triage.buckets.unmerge(index);
        triage.writer.update(&triage.buckets[representative])?;
        triage.publish(device, index, &immediate)?;
        Ok(State::Done)
    }

    /// Leaves [`State::NotReproduced`].
    fn reject(&mut self, evidence: &Evidence) -> Result<State> {
        let (index, candidate) = (self.candidate.bucket, &mut self.candidate);
        let bucket = &mut self.triage.buckets[index];
        match bucket.status {
            Status::Confirmed => return self.keep_script(index),
            Status::Merged => {}
            _ if evidence.has_recovered => self.mark_slow()?,
            Status::Slow => {}
            // The shorter case may depend on the virtual clock's exact timing.
            _ if candidate.best != candidate.original => {
                candidate.best.clone_from(&candidate.original);
                return Ok(State::Verifying(Evidence::default()));
            }
            _ if bucket.flakiness.is_some() => {}
            _ => {
                (bucket.status, bucket.replays) = (Status::Unconfirmed, evidence.replays);
                self.triage.publish(self.device, index, &[])?;
            }
        }
        Ok(State::Done)
    }

    /// A hang that ends is slow work, however many slow actions a longer case piles up. But an action
    /// that never returns may have been shortened into one that does, so those cases start again.
    fn mark_slow(&mut self) -> Result<()> {
        let (candidate, config) = (&self.candidate, &self.triage.writer.config);
        let bucket = &mut self.triage.buckets[candidate.bucket];
        bucket.status = Status::Slow;
        if bucket.bug.outcome() == Some(Outcome::Busy) && config.settings.timeout.is_none() {
            let restart =
                |one: &Candidate| Candidate::new(one.bucket, &one.original, HangTimeout::Freeze);
            let queue = self.triage.queues.of(candidate.bucket);
            *queue = queue.iter().map(|(one, _)| restart(one)).collect();
            let is_shorter = candidate.best.to_bytes().len() < candidate.original.to_bytes().len();
            if is_shorter && candidate.hang_timeout != HangTimeout::Freeze {
                queue.push_front(restart(candidate));
            }
        }
        Finding::remove(config.folder, &bucket.bug.id())
    }

    /// Drops the candidate in favour of a bucket's script. If it came from that script, the script is minimal.
    fn keep_script(&mut self, index: usize) -> Result<State> {
        let bucket = &mut self.triage.buckets[index];
        bucket.is_minimal |= self.candidate.is_minimal && self.candidate.original == bucket.case;
        self.triage.writer.update(bucket).map(|()| State::Done)
    }
}
