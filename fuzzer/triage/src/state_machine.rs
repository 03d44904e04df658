//! The states that a test case goes through on its way to a finding, and the driver that moves it.
//!
//! ```text
//! record ─> New ─> Minimizing ─> Verifying ─> Reproduced ─────> Done
//!                   ^      │      ^     │ └─> NotReproduced ─> Done
//!                   └──────┘      └─────┴───────────┘
//! ```
//!
//! [`Triage::record`] puts a bug into its bucket, and queues its case as a [`Candidate`].
//! [`Triage::step`] advances one candidate until it has to wait again, so a campaign can go on
//! searching between steps. [`Turn`] has one method for the transitions out of each [`State`].
//! `candidate` defines the states and the queues, and `resume` takes up earlier findings.

mod candidate;
mod resume;

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use pixelfuzz_console as console;
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Clock, Device, InputMode, Outcome, Reset, Result};
use pixelfuzz_store::finding::{Finding, Replays, Status};

use self::candidate::{Candidate, HangTimeout, Progress, Queues, State};
use crate::buckets::Buckets;
use crate::bug::Bug;
use crate::classifier::{Classifier, Tolerance};
use crate::finding_writer::{Config, FindingWriter};
use crate::launcher::Launcher;
use crate::masking::{Masker, reveals};
use crate::minimizer::minimize;
use crate::scheduler::{self, Budget, SHORTEST_SLICE};
use crate::step_view::StepView;
use crate::verifier::{Evidence, Verifier};

/// Once a hang is known, a run that is busy for this long in the same place is taken for that hang.
pub const SHORT_HANG_TIMEOUT: Duration = Duration::from_secs(1);
/// However slow the target is, a time slice has this many runs, or minimising might never advance.
const LEAST_RUNS: usize = 3;

/// How a time slice of minimising has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Slice {
    BugNotShown,
    OutOfTime,
    Finished,
}

/// One step of triage: a candidate, and the device and the time that it has for its transitions.
struct Turn<'t, 'a> {
    triage: &'t mut Triage<'a>,
    device: &'t mut dyn Device,
    candidate: Candidate,
    time: Duration,
    is_last: bool,
}

impl Turn<'_, '_> {
    /// Makes transitions until the candidate is done, or has to wait for another step.
    fn advance(mut self, mut state: State) -> Result<()> {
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
            candidate.best = writer.masker.mask(Some(self.device), &candidate.best)?;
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
        let slice = self.run_slice(&mut progress);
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
        let is_finished = is_absent || candidate.is_minimal || self.is_last;
        if takes_shortcuts && ((may_shrink && !bucket.bug.is_hang()) || (is_direct && is_finished))
        {
            (progress.is_plain, progress.tolerance) = (true, Tolerance::Strict);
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
            return Ok(State::Minimizing(progress));
        }
        let slice = triage.warn_on_error(slice, "minimise a finding")?;
        if slice == Some(Slice::OutOfTime) && !self.is_last {
            return Ok(State::Minimizing(progress));
        }

        let duplicate = triage.buckets.with_same_script(index, &candidate.best);
        let bucket = &mut triage.buckets[index];
        if bucket.status == Status::Confirmed {
            if candidate.best.size() >= bucket.case.size() {
                bucket.is_minimal |= candidate.is_minimal && candidate.best == bucket.case;
                return triage.writer.update(bucket).map(|()| State::Done);
            }
        } else if let Some(duplicate) = duplicate.filter(|_| candidate.is_minimal) {
            return triage.merge(index, duplicate).map(|()| State::Done);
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
        if !(progress.has_shown_bug && is_expensive) {
            let result = self.device.run(best)?;
            if classifier.find(bug, &result, progress.tolerance).is_none() {
                if classifier.find(bug, &result, Tolerance::Loose).is_none() {
                    return Ok(Slice::BugNotShown);
                }
                progress.tolerance = Tolerance::Loose;
                rejected.clear();
            }
        }
        progress.has_shown_bug = true;
        let redactor = self.triage.writer.masker.redactor(&[]);
        let mut test = |device: &mut dyn Device, case: &TestCase| {
            // Naming a widget, or joining two texts, can bring a secret back in plain text.
            let leaks = case.actions.iter().any(|action| reveals(action, &redactor));
            Ok(!leaks && classifier.shows(device, case, bug, progress.tolerance)?)
        };
        let may_overrun = !(self.is_last || is_expensive);
        let mut goes_on =
            |_: &TestCase, runs| began.elapsed() < self.time || (may_overrun && runs < LEAST_RUNS);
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
                    triage.record(Some(device), &seen, case, &output, seconds)?;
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
        let is_better = flakiness.is_none() && case.size() < bucket.case.size();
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

/// Takes each bug from its first sighting to a verified finding.
pub struct Triage<'a> {
    classifier: Classifier,
    buckets: Buckets,
    queues: Queues,
    verifier: Verifier<'a>,
    writer: FindingWriter<'a>,
    /// The findings from before a resume whose bugs have not shown since, each with its script.
    earlier: Vec<(Finding, TestCase)>,
    dismissed_files: Vec<String>,
    stop: &'a AtomicBool,
    has_device_failed: bool,
}

impl<'a> Triage<'a> {
    /// `seeds` are the cases that the user has written, which may hold secrets. `earlier` are the
    /// findings that the folder already has, for [`Self::recheck`]. `stop` is set by Ctrl-C.
    pub fn new(
        config: Config<'a>,
        seeds: Vec<TestCase>,
        earlier: Vec<(Finding, TestCase)>,
        stop: &'a AtomicBool,
    ) -> Result<Self> {
        let launcher = Launcher::new(config.open, config.settings.clone(), &config.description);
        let masker = Masker::new(config.folder, launcher.clone(), &config.description, seeds)?;
        Ok(Self {
            classifier: Classifier::for_campaign(&config.description),
            buckets: Buckets::default(),
            queues: Queues::default(),
            verifier: Verifier::new(launcher),
            writer: FindingWriter::new(config, masker),
            earlier,
            dismissed_files: Vec::new(),
            stop,
            has_device_failed: false,
        })
    }

    /// Counts a run of `case` that has shown `bug` and printed `output`, `seconds` into the campaign.
    /// Tells whether it has reached the bug in a new way.
    ///
    /// A new bug is written as a pending finding at once, so that a kill cannot lose it. The device
    /// shows which typed texts are secret; without one, all are taken to be.
    pub fn record(
        &mut self,
        device: Option<&mut dyn Device>,
        bug: &Bug,
        case: &TestCase,
        output: &str,
        seconds: u64,
    ) -> Result<bool> {
        if let Some(index) = self.buckets.position(bug) {
            let representative = self.buckets.representative(index);
            self.buckets[representative].sightings += u64::from(representative != index);
            let bucket = &mut self.buckets[index];
            bucket.sightings += 1;
            return Ok(self.queues.offer(index, bucket, bug, case));
        }
        let case = self.writer.masker.mask(device, case)?;
        let index = self.buckets.find_or_add(bug, &case, output, seconds);
        // A signature may stand for two bugs, which only their scripts can tell apart.
        let is_same = |(old, _): &mut (Finding, _)| {
            old.id == bug.id() || (!old.has_replayed() && old.signature == bug.signature())
        };
        let earlier = self.earlier.extract_if(.., is_same).next();
        let bucket = &mut self.buckets[index];
        if let Some((finding, case)) = &earlier {
            bucket.inherit(finding, case);
        }
        bucket.sightings += 1;
        self.queues.offer(index, bucket, bug, &case);
        self.writer.update_known(&mut self.buckets)?;
        if self.buckets[index].status == Status::Pending {
            self.writer.write(&mut self.buckets[index], None)?;
        }
        if let Some((finding, _)) = earlier {
            self.writer.remove_if_unused(&finding.id, &self.buckets)?;
        }
        Ok(true)
    }

    /// Takes steps until none fits. Before each, `budget` is given the findings, and may end the work.
    pub fn run(
        &mut self,
        device: &mut dyn Device,
        mut budget: impl FnMut(Vec<Finding>) -> Option<Budget>,
    ) -> Result<()> {
        while let Some(budget) = budget(self.findings())
            && self.step(device, budget)?
        {}
        Ok(())
    }

    /// Advances the most pressing candidate, and tells whether the budget had room for any.
    pub fn step(&mut self, device: &mut dyn Device, budget: Budget) -> Result<bool> {
        let steps = self.queues.0.iter().filter_map(|(index, queue)| {
            let ((candidate, state), bug) = (queue.front()?, &self.buckets[*index].bug);
            let needed = match state {
                State::Verifying(evidence) => {
                    self.verifier.estimate(bug, &candidate.best, evidence)
                }
                _ if candidate.is_expensive(bug) => self.verifier.freeze_timeout(),
                _ => SHORTEST_SLICE,
            };
            Some((*index, needed))
        });
        let chosen = scheduler::choose(&self.buckets, steps, budget)
            .and_then(|(index, time)| Some((self.queues.of(index).pop_front()?, time)));
        let Some(((candidate, state), time)) = chosen else {
            return Ok(false);
        };
        let (hang_timeout, is_last) = (self.hang_timeout(&candidate, &state), budget.is_last);
        self.without_shortcuts(device, hang_timeout, |triage, device| {
            let turn = Turn {
                triage,
                device,
                candidate,
                time,
                is_last,
            };
            turn.advance(state)
        })?;
        self.writer.update_known(&mut self.buckets).map(|()| true)
    }

    fn merge(&mut self, from: usize, into: usize) -> Result<()> {
        self.buckets.merge(from, into);
        let symptom = self.writer.describe(&self.buckets[from]);
        symptom.move_to_merged(self.writer.config.folder)?;
        self.writer.update(&self.buckets[into])
    }

    /// Writes a finding with its steps and pictures. Its verdict is saved even if the replay for those fails.
    fn publish(&mut self, device: &mut dyn Device, index: usize, immediate: &[bool]) -> Result<()> {
        let bucket = &mut self.buckets[index];
        let views = self.writer.view_steps(device, &bucket.case, immediate);
        self.writer.write(bucket, views.as_deref().ok())?;
        self.warn_on_error(views, "take pictures of a finding")
            .map(drop)
    }

    /// The hang timeout for the runs of one step, if it is not the usual one.
    fn hang_timeout(&self, candidate: &Candidate, state: &State) -> Option<Duration> {
        let settings = &self.writer.config.settings;
        let outcome = self.buckets[candidate.bucket].bug.outcome()?;
        match (outcome, candidate.hang_timeout) {
            (Outcome::Busy | Outcome::Deadlock, HangTimeout::Freeze) => {
                (!matches!(state, State::Verifying(_))).then(|| self.verifier.freeze_timeout())
            }
            (Outcome::Busy, HangTimeout::Short) => Some(
                (SHORT_HANG_TIMEOUT * settings.slowdown())
                    .min(settings.timeout.unwrap_or(Duration::MAX)),
            ),
            _ => None,
        }
    }

    /// Does some work without those shortcuts of the search that a script must not depend on: direct
    /// input, merged frames, and what earlier runs have left in the process.
    fn without_shortcuts<T>(
        &mut self,
        device: &mut dyn Device,
        hang_timeout: Option<Duration>,
        work: impl FnOnce(&mut Self, &mut dyn Device) -> Result<T>,
    ) -> Result<T> {
        let manifest = self.writer.config.manifest;
        let keeps_process = manifest.reset == Reset::Back;
        device.set_hang_timeout(hang_timeout);
        device.set_input(InputMode::PLAIN);
        if keeps_process {
            device.set_reset(Reset::Restart)?;
        }
        let done = work(self, device);
        device.set_hang_timeout(None);
        device.set_input(manifest.input_mode());
        if keeps_process {
            device.set_reset(Reset::Back)?;
        }
        done
    }

    /// A failure of a device is only a warning, unless Ctrl-C has caused it.
    fn warn_on_error<T>(&mut self, result: Result<T>, work: &str) -> Result<Option<T>> {
        match result {
            Err(error) if !self.stop.load(Ordering::Relaxed) => {
                console::warning(format_args!("cannot {work}: {}", error.cause));
                self.has_device_failed = true;
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    /// The classifier for this campaign's runs, whose symbols are already loaded.
    pub fn classifier(&mut self) -> &mut Classifier {
        &mut self.classifier
    }

    /// The bug of each bucket.
    pub fn bugs(&self) -> impl Iterator<Item = &Bug> {
        self.buckets.iter().map(|bucket| &bucket.bug)
    }

    /// All findings, the earlier ones included, in the order of their rank.
    pub fn findings(&self) -> Vec<Finding> {
        let unmerged = (self.buckets.iter()).filter(|one| one.status != Status::Merged);
        let mut all: Vec<_> = unmerged.map(|one| self.writer.describe(one)).collect();
        let ids: HashSet<_> = all.iter().map(|one| one.id.clone()).collect();
        let earlier = self.earlier.iter().map(|(finding, _)| finding);
        all.extend(earlier.filter(|old| !ids.contains(&old.id)).cloned());
        all.sort_by_key(Finding::rank);
        all
    }

    /// The files in `crashes` and `hangs` that a bug's finding lists.
    pub fn files_of(&self, bug: &Bug) -> &[String] {
        let index = self.buckets.position(bug);
        index.map_or(&[], |index| {
            &self.buckets[self.buckets.representative(index)].files
        })
    }

    /// Adds one of those files to the finding of a bug that has been recorded.
    pub fn add_file(&mut self, bug: &Bug, file: String) -> Result<()> {
        let Some(index) = self.buckets.position(bug) else {
            return Ok(());
        };
        let index = self.buckets.representative(index);
        self.buckets[index].add_files(&[file]);
        self.writer.update(&self.buckets[index])
    }

    /// The files in `crashes` and `hangs` that have turned out to need direct input, since the last call.
    pub fn take_dismissed_files(&mut self) -> Vec<String> {
        std::mem::take(&mut self.dismissed_files)
    }

    /// Rewrites every `finding.json`, since a sighting by itself does not.
    pub fn save_counts(&self) -> Result<()> {
        (self.buckets.iter()).try_for_each(|one| self.writer.update(one))
    }

    /// Returns a case with its secrets masked, and the screen that it ends on with a redacted picture.
    pub fn capture_screen(
        &mut self,
        device: &mut dyn Device,
        case: &TestCase,
    ) -> Result<(TestCase, Option<StepView>)> {
        self.writer.masker.capture_screen(device, case)
    }

    /// Whether triage has made a device fail since this was last asked, which loses its checkpoints.
    pub fn take_device_failure(&mut self) -> bool {
        self.writer.masker.take_device_failure() | std::mem::take(&mut self.has_device_failed)
    }
}
