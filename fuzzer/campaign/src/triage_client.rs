//! What a campaign does about the bugs that its runs show, and how much time it gives them.
//!
//! Each worker has a client. That of the main worker owns the triage, and all send it what they see.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use pixelfuzz_console as console;
use pixelfuzz_harness::case::{Action, TestCase};
use pixelfuzz_harness::{Device, Outcome, Result, RunResult};
use pixelfuzz_store::folder::Place;
use pixelfuzz_store::{digest, lock};
use pixelfuzz_triage::{Budget, Bug, Classifier, Sighting, Triage};

use crate::campaign::Campaign;
use crate::trace::Trace;

/// Up to this many cases of each bug are kept in `crashes` or `hangs`. Seeds are always kept.
const MOST_FILES: usize = 3;

/// The part of the main worker's time that triage may always take. It leaves some of that unplanned,
/// since its last step may overrun.
const SHARE: f64 = 0.14;
const OVERRUN: Duration = Duration::from_secs(3);
/// A bug without a verdict is of no use yet, so these may also take half of the time after this. The
/// search finds most in its first seconds, and what it finds in those fits into the overtime.
const HEAD_START: Duration = Duration::from_secs(30);
/// Work that can wait gets half of the share, which leaves the rest for bugs that are still to be found.
const SPARE_SHARE: f64 = SHARE / 2.0;
/// A campaign without `-V` is taken to last this long at least, or its first finding would wait for minutes.
const SHORTEST_CAMPAIGN: Duration = Duration::from_mins(2);

/// After the search, triage ends within a minute. This leaves room for a last run that hangs.
const OVERTIME: Duration = Duration::from_secs(52);
const SPARE_OVERTIME: Duration = Duration::from_secs(12);

/// A bug that a worker has seen, on its way to the main worker.
struct BugMessage {
    sighting: Sighting,
    file: File,
}

/// The bug's file in `crashes` or `hangs`.
enum File {
    Saved(String),
    /// The case as it ran and the description for its name, in case it is worth saving.
    Offered(TestCase, String, Outcome),
    None,
}

/// What the clients of all workers share.
#[derive(Default)]
pub struct SharedBugs {
    /// The distinct crashes and hangs so far.
    seen: Mutex<Vec<Bug>>,
    inbox: Mutex<VecDeque<BugMessage>>,
}

enum Role<'a> {
    Main(Box<Triage<'a>>),
    Secondary(Box<Classifier>),
}

pub struct TriageClient<'a> {
    campaign: &'a Campaign<'a>,
    bugs: &'a SharedBugs,
    role: Role<'a>,
}

fn is_busy_hang(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::Busy | Outcome::Slow)
}

impl<'a> TriageClient<'a> {
    /// Only the main worker is given the `triage`.
    pub fn new(campaign: &'a Campaign, bugs: &'a SharedBugs, triage: Option<Triage<'a>>) -> Self {
        let role = match triage {
            Some(triage) => Role::Main(Box::new(triage)),
            None => Role::Secondary(Box::new(Classifier::for_campaign(&campaign.description))),
        };
        Self {
            campaign,
            bugs,
            role,
        }
    }

    fn classifier(&mut self) -> &mut Classifier {
        match &mut self.role {
            Role::Main(triage) => triage.classifier(),
            Role::Secondary(classifier) => classifier,
        }
    }

    /// Only the main worker has it.
    pub fn triage(&mut self) -> Option<&mut Triage<'a>> {
        match &mut self.role {
            Role::Main(triage) => Some(triage),
            Role::Secondary(_) => None,
        }
    }

    /// Whether any worker has seen the target never come to rest.
    pub fn knows_busy_hang(&self) -> bool {
        let seen = lock(&self.bugs.seen);
        seen.iter().filter_map(Bug::outcome).any(is_busy_hang)
    }

    /// A digest of the busy hang in which a run has ended, unless a worker has seen that.
    pub fn new_busy_hang(&mut self, result: &RunResult) -> Option<u64> {
        let bug =
            is_busy_hang(result.outcome).then(|| self.classifier().classify_ending(result))??;
        let is_new = !lock(&self.bugs.seen).iter().any(|one| one.is_same(&bug));
        is_new.then(|| digest(bug.id()))
    }

    /// Tells whether this is a crash or a hang that no worker had seen.
    fn remember(&self, bug: &Bug) -> bool {
        let bugs = &mut *lock(&self.bugs.seen);
        let is_new = bug.is_crash_or_hang() && !bugs.iter().any(|known| known.is_same(bug));
        bugs.extend(is_new.then(|| bug.clone()));
        is_new
    }

    /// Passes on the bugs that a run shows. Tells whether one is a crash or a hang that no worker had seen.
    pub fn submit(&mut self, trace: &Trace) -> Result<bool> {
        let result = trace.second_result.as_ref().unwrap_or(&trace.result);
        let (case, origin) = (&trace.performed.case, &trace.performed.origin);
        let (is_seed, mut has_first) = (origin.is_seed(), false);
        // Every worker runs the seeds.
        if is_seed && self.triage().is_none() {
            return Ok(false);
        }
        let mut bugs = self.classifier().classify(result);
        bugs.retain(|bug| !bug.is_script_error());
        for bug in bugs {
            // The main worker may be busy for seconds, and a kill in that time must lose no bug.
            let (is_first, description) = (self.remember(&bug), self.campaign.describe(origin));
            let file = match bug.outcome().filter(|one| one.is_crash_or_hang()) {
                Some(outcome) if is_first || is_seed => {
                    File::Saved(self.campaign.save_failure(case, &description, outcome)?)
                }
                Some(outcome) => File::Offered(case.clone(), description, outcome),
                None => File::None,
            };
            has_first |= is_first;
            let mut actions = trace.actions();
            bug.drop_later_actions(&mut actions);
            if let (Some(broken), Some(Outcome::Unmet)) = (trace.broken.clone(), bug.outcome()) {
                actions.extend([self.campaign.plan.settling(), Action::Expect(broken)]);
            }
            let sighting = Sighting {
                has_no_secret: trace.has_no_secret(),
                ..self.sighting(bug, case.with_actions(actions), result)
            };
            lock(&self.bugs.inbox).push_back(BugMessage { sighting, file });
        }
        Ok(has_first)
    }

    fn sighting(&self, bug: Bug, case: TestCase, result: &RunResult) -> Sighting {
        let seconds = self.campaign.stats().elapsed().as_secs();
        Sighting::new(bug, case, &result.output, seconds)
    }

    /// Hands a bug to triage, and saves its case if the finding could use another.
    fn record(&mut self, device: Option<&mut dyn Device>, message: BugMessage) -> Result<()> {
        let Role::Main(triage) = &mut self.role else {
            return Ok(());
        };
        let bug = &message.sighting.bug;
        let is_new_way = triage.record(device, &message.sighting)?;
        let files = triage.files_of(bug);
        let path = match message.file {
            File::Saved(path) => Some(path),
            File::Offered(case, description, outcome) if is_new_way && files.len() < MOST_FILES => {
                Some(self.campaign.save_failure(&case, &description, outcome)?)
            }
            _ => None,
        };
        if let Some(path) = path.filter(|path| !files.contains(path)) {
            triage.add_file(bug, path)?;
        }
        if is_new_way {
            self.show_findings();
        }
        Ok(())
    }

    /// Goes on with the findings of a resumed campaign, and with the crashes and hangs that may be in none.
    pub fn resume(&mut self, device: &mut dyn Device) -> Result<()> {
        let campaign = self.campaign;
        let Role::Main(triage) = &mut self.role else {
            return Ok(());
        };
        let (earlier, mut paths) = (triage.findings(), campaign.plan.earlier_failures.clone());
        // An earlier version may have put the crashes of several bugs into one finding, so all are run again.
        paths.retain(|path| {
            path.starts_with(Place::Crashes.name())
                || !earlier.iter().any(|finding| finding.files.contains(path))
        });
        campaign.stats().findings = earlier.into();
        // CI must not fail on what has been fixed, so the search's limits do not cut this short.
        for (case, result) in triage.recheck(device)? {
            campaign.stats().covered.add(&result.coverage);
            // An edit may have turned one bug into another.
            for bug in triage.classifier().classify(&result) {
                if !bug.is_script_error() && !triage.bugs().any(|known| known.is_same(&bug)) {
                    let seconds = campaign.stats().elapsed().as_secs();
                    let sighting = Sighting::new(bug, case.clone(), &result.output, seconds);
                    triage.record(Some(device), &sighting)?;
                }
            }
        }
        lock(&self.bugs.seen).extend(triage.bugs().cloned());
        let (kind, folder) = (campaign.plan.input_kind(), campaign.folder.path());
        for path in paths.into_iter().take_while(|_| !campaign.is_over()) {
            match kind.read(&folder.join(&path)) {
                Ok(case) => self.rerun_saved(device, &case, path)?,
                Err(error) => console::warning(error.cause),
            }
        }
        self.show_findings();
        Ok(())
    }

    /// Runs a case from `crashes` or `hangs`, and records its bug unless that bug's finding lists the file.
    fn rerun_saved(
        &mut self,
        device: &mut dyn Device,
        case: &TestCase,
        path: String,
    ) -> Result<()> {
        let result = device.run(case)?;
        self.campaign.stats().covered.add(&result.coverage);
        let bug = self.classifier().classify_ending(&result);
        let (Some(bug), Some(triage)) = (bug.filter(Bug::is_crash_or_hang), self.triage()) else {
            return Ok(());
        };
        if triage.files_of(&bug).contains(&path) {
            return Ok(());
        }
        self.remember(&bug);
        let message = BugMessage {
            sighting: self.sighting(bug, case.with_actions(case.actions.clone()), &result),
            file: File::Saved(path),
        };
        self.record(Some(device), message)
    }

    /// Takes in what the workers have seen. The device shows which of their texts are secret.
    pub fn read_inbox(&mut self, mut device: Option<&mut dyn Device>) -> Result<()> {
        let next = || lock(&self.bugs.inbox).pop_front();
        while self.triage().is_some()
            && let Some(message) = next()
        {
            self.record(device.as_mut().map(|device| &mut **device as _), message)?;
        }
        Ok(())
    }

    fn show_findings(&self) {
        if let Role::Main(triage) = &self.role {
            self.campaign.stats().findings = triage.findings().into();
        }
    }

    /// Takes a step of triage if its share of the time allows one, and tells whether it did.
    pub fn step(&mut self, device: &mut dyn Device) -> Result<bool> {
        self.read_inbox(Some(device))?;
        let Role::Main(triage) = &mut self.role else {
            return Ok(false);
        };
        let elapsed = self.campaign.stats().since_start();
        let spent = self.campaign.stats().triage_time;
        let limit = self.campaign.plan.options.limits.time;
        let length = limit.unwrap_or(elapsed.max(SHORTEST_CAMPAIGN));
        let left = limit.map_or(Duration::MAX, |limit| limit.saturating_sub(elapsed));
        let urgent = length.mul_f64(SHARE).saturating_sub(spent + OVERRUN);
        let catching_up = (elapsed.saturating_sub(HEAD_START) / 2).saturating_sub(spent);
        // A further bug would only be left without a verdict too, so the search waits.
        let is_behind =
            elapsed > HEAD_START && triage.backlog() > left.saturating_add(OVERTIME / 2);
        let budget = Budget {
            urgent: if is_behind {
                left
            } else {
                urgent.max(catching_up).min(left)
            },
            spare: elapsed.mul_f64(SPARE_SHARE).saturating_sub(spent).min(left),
            is_last: false,
        };
        let began = Instant::now();
        let worked = triage.step(device, budget);
        if worked != Ok(false) {
            self.show_findings();
        }
        self.campaign.stats().triage_time += began.elapsed();
        self.move_dismissed_files().and(worked)
    }

    /// `crashes` and `hangs` must hold nothing that `replay` cannot show.
    fn move_dismissed_files(&mut self) -> Result<()> {
        let files = self.triage().map(Triage::take_dismissed_files);
        for file in files.unwrap_or_default() {
            self.campaign.folder.move_to_direct_only(&file)?;
            let stats = &mut *self.campaign.stats();
            let is_crash = file.starts_with(Place::Crashes.name());
            let saved = if is_crash {
                &mut stats.crashes
            } else {
                &mut stats.hangs
            };
            saved.count = saved.count.saturating_sub(1);
        }
        Ok(())
    }

    /// Does what is pending when the search is over.
    pub fn finish(&mut self, device: &mut dyn Device) -> Result<()> {
        let campaign = self.campaign;
        let budget = |findings: Vec<_>| {
            campaign.stats().findings = findings.into();
            let spent = campaign.stats().overtime();
            let goes_on = !campaign.is_stopped() && campaign.folder.failure().is_none();
            goes_on.then_some(Budget {
                urgent: OVERTIME.saturating_sub(spent),
                spare: SPARE_OVERTIME.saturating_sub(spent),
                is_last: true,
            })
        };
        let done = (self.triage()).map_or(Ok(()), |triage| {
            triage
                .run(device, budget)
                .and_then(|()| triage.finish_comparing())
        });
        self.move_dismissed_files().and(done)
    }

    /// Brings each finding's count of sightings up to date.
    pub fn write_counts(&mut self) -> Result<()> {
        self.show_findings();
        self.triage().map_or(Ok(()), |triage| triage.save_counts())
    }
}
