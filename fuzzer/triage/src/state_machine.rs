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
mod turn;

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use pixelfuzz_console as console;
use pixelfuzz_harness::case::{Action, TestCase};
use pixelfuzz_harness::{Device, InputMode, Outcome, Reset, Result};
use pixelfuzz_store::digest;
use pixelfuzz_store::finding::{Finding, Status};
use pixelfuzz_store::redactor::Redactor;

use self::candidate::{Candidate, HangTimeout, Queues, State};
use self::turn::Turn;
use crate::base::BaseBuild;
use crate::buckets::Buckets;
use crate::bug::Bug;
use crate::classifier::Classifier;
use crate::finding_writer::{Config, FindingWriter};
use crate::launcher::Launcher;
use crate::masking::Masker;
use crate::other_display::DisplayComparison;
use crate::scheduler::{self, Budget, SHORTEST_SLICE, Step};
use crate::step_view::StepView;
use crate::verifier::Verifier;

/// Once a hang is known, a run that is busy for this long in the same place is taken for that hang.
pub const SHORT_HANG_TIMEOUT: Duration = Duration::from_secs(1);

/// A pending bug is tried on the base build once its case is this short, so that new ones get their verdicts first.
const SHORT_CASE: usize = 16;

/// A run that has shown a bug.
pub struct Sighting {
    /// What it has shown.
    pub bug: Bug,
    /// The case to minimise.
    pub case: TestCase,
    /// What the target printed.
    pub output: String,
    /// How far into the campaign it was.
    pub seconds: u64,
    /// Whether each text was seen to go to a field that shows it, which saves a replay to find out.
    pub has_no_secret: bool,
}

impl Sighting {
    /// One of whose texts nothing is known.
    pub fn new(bug: Bug, case: TestCase, output: &str, seconds: u64) -> Self {
        Self {
            bug,
            case,
            output: output.into(),
            seconds,
            has_no_secret: false,
        }
    }
}

/// Takes each bug from its first sighting to a verified finding.
pub struct Triage<'a> {
    classifier: Classifier,
    buckets: Buckets,
    queues: Queues,
    verifier: Verifier<'a>,
    displays: DisplayComparison<'a>,
    base: Option<BaseBuild>,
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
            displays: DisplayComparison::new(launcher.clone(), &config.description),
            verifier: Verifier::new(launcher),
            base: None,
            writer: FindingWriter::new(config, masker),
            earlier,
            dismissed_files: Vec::new(),
            stop,
            has_device_failed: false,
        })
    }

    /// Counts a sighting, and tells whether it has reached its bug in a new way.
    ///
    /// A new bug is written as a pending finding at once, so that a kill cannot lose it. The device
    /// shows which typed texts are secret; without one, all are taken to be.
    pub fn record(&mut self, device: Option<&mut dyn Device>, sighting: &Sighting) -> Result<bool> {
        let Sighting { bug, case, .. } = sighting;
        if let Some(index) = self.buckets.position(bug) {
            let representative = self.buckets.representative(index);
            self.buckets[representative].sightings += u64::from(representative != index);
            let bucket = &mut self.buckets[index];
            bucket.sightings += 1;
            return Ok((self.queues).offer(index, bucket, bug, case, sighting.has_no_secret));
        }
        let case = (self.writer.masker).mask(device, case, sighting.has_no_secret)?;
        let index = (self.buckets).find_or_add(bug, &case, &sighting.output, sighting.seconds);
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
        self.queues.offer(index, bucket, bug, &case, true);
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
            Some(Step {
                bucket: *index,
                needed,
                is_verifying: matches!(state, State::Verifying(_)),
                replays: self.verifier.estimate_verdict(bug, &candidate.best),
            })
        });
        let chosen = scheduler::choose(&self.buckets, steps, budget)
            .and_then(|(index, time)| Some((self.queues.of(index).pop_front()?, time)));
        let Some(((candidate, state), time)) = chosen else {
            return Ok(false);
        };
        let (hang_timeout, is_last) = (self.hang_timeout(&candidate, &state), budget.is_last);
        let (began, index) = (Instant::now(), candidate.bucket);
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
        self.buckets[index].triage_time += began.elapsed();
        let bucket = &self.buckets[index];
        let is_short = bucket.comparison.is_none() && bucket.case.actions.len() <= SHORT_CASE;
        if is_short || bucket.status != Status::Pending {
            self.compare(index)?;
        }
        self.writer.update_known(&mut self.buckets).map(|()| true)
    }

    /// Has each finding say whether it is new since this build.
    pub fn compare_with(&mut self, base: BaseBuild) {
        self.base = Some(base);
    }

    /// Tries on the base build whatever has not been tried there. A finding that fails to is taken to be new.
    pub fn finish_comparing(&mut self) -> Result<()> {
        let stop = self.stop;
        let mut all = (0..self.buckets.len()).take_while(|_| !stop.load(Ordering::Relaxed));
        all.try_for_each(|index| self.compare(index))
    }

    fn compare(&mut self, index: usize) -> Result<()> {
        let bucket = &self.buckets[index];
        let script = digest(&bucket.case);
        let is_due = !bucket.status.is_dismissed()
            && bucket.status != Status::Merged
            && bucket.comparison.is_none_or(|(_, tried)| tried != script);
        let Some(base) = self.base.as_mut().filter(|_| is_due) else {
            return Ok(());
        };
        let input = match bucket.status {
            Status::Pending => self.writer.config.manifest.input_mode(),
            _ => InputMode::PLAIN,
        };
        let shows = base.shows(&bucket.bug, &bucket.case, input);
        let shows = self.warn_on_error(shows, "try a finding on the base build")?;
        self.buckets[index].comparison = shows.map(|shows| (!shows, script));
        self.writer.update(&self.buckets[index])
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
        if bucket.status == Status::Confirmed {
            let (bug, case) = (&bucket.bug, &bucket.case);
            bucket.other_display = self.displays.compare(&mut self.classifier, bug, case);
        }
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

    /// How long the bugs that are not known will still take to get their verdicts, judging by the others.
    pub fn backlog(&self) -> Duration {
        scheduler::backlog(&self.buckets)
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

    /// Like [`Self::redactor`], but it has first searched the user's seeds. Without a device, all that
    /// those type is taken to be secret.
    pub fn full_redactor(
        &mut self,
        device: Option<&mut dyn Device>,
        like: &TestCase,
    ) -> Result<Redactor> {
        self.writer
            .masker
            .mask(device, &like.with_actions(Vec::new()), true)?;
        Ok(self.redactor())
    }

    /// The scripts of the bugs that have reproduced or have waited since before `seconds`, each with a
    /// key that changes with its bug's status. Secrets are in them in plain text.
    pub fn shareable_scripts(&self, seconds: u64) -> impl Iterator<Item = (u64, TestCase)> {
        let shared = self.buckets.iter().filter(move |one| match one.status {
            Status::Pending => one.first_seen_seconds < seconds,
            status => status == Status::Confirmed || one.flakiness.is_some(),
        });
        shared.map(|one| {
            let mut case = one.case.clone();
            for action in case
                .actions
                .iter_mut()
                .filter(|action| action.secrets().next().is_some())
            {
                if let Some(text) = action.typed().map(String::from) {
                    *action.typing_mut() = Action::Type(text);
                }
            }
            (digest((one.bug.id(), one.status == Status::Pending)), case)
        })
    }

    /// Hides the secrets that are known so far in any text from the target.
    pub fn redactor(&self) -> Redactor {
        self.writer.masker.redactor(&[])
    }

    /// Whether triage has made a device fail since this was last asked, which loses its checkpoints.
    pub fn take_device_failure(&mut self) -> bool {
        self.writer.masker.take_device_failure() | std::mem::take(&mut self.has_device_failed)
    }
}
