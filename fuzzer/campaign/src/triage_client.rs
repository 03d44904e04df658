//! What a campaign does about the bugs that its runs show, and how much time it gives them.
//!
//! Each worker has a client. That of the main worker owns the triage, and all send it what they see.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use pixelfuzz_harness::case::{Action, TestCase};
use pixelfuzz_harness::{Description, Device, Outcome, Result, RunResult};

use crate::campaign::Campaign;
use crate::trace::Trace;
use pixelfuzz_console as console;
use pixelfuzz_store::folder::Place;
use pixelfuzz_store::lock;
use pixelfuzz_triage::{Budget, Bug, Classifier, StepView, Triage};

/// Of each bug, so many cases are kept in `crashes` or `hangs`. Seeds always are.
const MOST_FILES: usize = 3;

/// Triage may take 15% of the main worker's time. It plans for less, since its last step may run over.
const SHARE: f64 = 0.14;
const OVERRUN: Duration = Duration::from_secs(3);
/// What can wait leaves half of that to bugs that are still to be found.
const SPARE_SHARE: f64 = SHARE / 2.0;
/// A campaign without `-V` is taken to last this long at least, or its first finding would wait for minutes.
const SHORTEST_CAMPAIGN: Duration = Duration::from_mins(2);

/// After the search, triage ends within a minute. This leaves room for a last run that hangs.
const OVERTIME: Duration = Duration::from_secs(52);
const SPARE_OVERTIME: Duration = Duration::from_secs(12);

pub struct Sighting {
    bug: Bug,
    /// The case to minimise.
    script: TestCase,
    output: String,
    file: File,
}

/// What a sighting has in `crashes` or `hangs`.
enum File {
    Saved(String),
    /// The case as it ran and the description for its name, in case it is worth saving.
    Offered(TestCase, String),
    None,
}

enum Role<'a> {
    Main {
        triage: Box<Triage<'a>>,
        inbox: Receiver<Sighting>,
        has_resumed: bool,
    },
    Secondary(Box<Classifier>),
}

pub struct TriageClient<'a> {
    campaign: &'a Campaign<'a>,
    seen_bugs: &'a Mutex<Vec<Bug>>,
    role: Role<'a>,
    outbox: Sender<Sighting>,
}

fn is_busy_hang(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::Busy | Outcome::Slow)
}

impl<'a> TriageClient<'a> {
    pub fn main(
        campaign: &'a Campaign<'a>,
        seen_bugs: &'a Mutex<Vec<Bug>>,
        triage: Triage<'a>,
        outbox: Sender<Sighting>,
        inbox: Receiver<Sighting>,
    ) -> Self {
        let role = Role::Main {
            triage: Box::new(triage),
            inbox,
            has_resumed: false,
        };
        Self {
            campaign,
            seen_bugs,
            role,
            outbox,
        }
    }

    pub fn secondary(
        campaign: &'a Campaign<'a>,
        seen_bugs: &'a Mutex<Vec<Bug>>,
        description: &Description,
        outbox: Sender<Sighting>,
    ) -> Self {
        let mut classifier = Classifier::new(description);
        classifier.has_invariants = true;
        Self {
            campaign,
            seen_bugs,
            role: Role::Secondary(Box::new(classifier)),
            outbox,
        }
    }

    fn classifier(&mut self) -> &mut Classifier {
        match &mut self.role {
            Role::Main { triage, .. } => &mut triage.classifier,
            Role::Secondary(classifier) => classifier,
        }
    }

    /// Only the main worker has it.
    fn triage(&mut self) -> Option<&mut Triage<'a>> {
        match &mut self.role {
            Role::Main { triage, .. } => Some(triage),
            Role::Secondary(_) => None,
        }
    }

    /// Whether any worker has seen the target never come to rest.
    pub fn knows_busy_hang(&self) -> bool {
        lock(self.seen_bugs)
            .iter()
            .any(|bug| is_busy_hang(bug.outcome))
    }

    /// Whether a run has ended in a busy hang that no worker has seen.
    pub fn is_new_busy_hang(&mut self, report: &RunResult) -> bool {
        if !is_busy_hang(report.outcome) {
            return false;
        }
        let bug = self.classifier().classify_ending(report);
        bug.is_some_and(|bug| !lock(self.seen_bugs).iter().any(|known| known.is(&bug)))
    }

    /// Tells whether it is the first of its kind.
    fn remember(&self, bug: &Bug) -> bool {
        let bugs = &mut *lock(self.seen_bugs);
        let is_new = bug.outcome.is_crash_or_hang() && !bugs.iter().any(|known| known.is(bug));
        bugs.extend(is_new.then(|| bug.clone()));
        is_new
    }

    /// Passes on the bugs that a run shows. Tells whether one is a crash or a hang that no worker had seen.
    pub fn submit(&mut self, trace: &Trace) -> Result<bool> {
        let report = trace.second_result.as_ref().unwrap_or(&trace.result);
        let (case, origin) = (&trace.performed.case, &trace.performed.origin);
        let (is_seed, mut has_first) = (origin.is_seed(), false);
        // Every worker runs the seeds.
        if is_seed && self.triage().is_none() {
            return Ok(false);
        }
        let mut bugs = self.classifier().classify(report);
        bugs.retain(|bug| !bug.outcome.is_script_error());
        for bug in bugs {
            // The lead may be busy for seconds, and a kill in that time must lose no bug.
            let (is_first, description) = (self.remember(&bug), self.campaign.describe(origin));
            let file = match bug.outcome.is_crash_or_hang() {
                true if is_first || is_seed => File::Saved(self.campaign.save_failure(
                    case,
                    &description,
                    bug.outcome,
                )?),
                true => File::Offered(case.clone(), description),
                false => File::None,
            };
            has_first |= is_first;
            let mut actions = trace.actions();
            if let Some(broken) = trace
                .broken
                .clone()
                .filter(|_| bug.outcome == Outcome::Unmet)
            {
                actions.extend([self.campaign.plan.settling(), Action::Expect(broken)]);
            }
            // If the main worker is gone, the campaign is ending with its error.
            let _ = self.outbox.send(Sighting {
                script: case.with_actions(actions),
                output: report.output.clone(),
                bug,
                file,
            });
        }
        Ok(has_first)
    }

    fn enter(&mut self, device: Option<&mut dyn Device>, sighting: Sighting) -> Result<()> {
        let Role::Main { triage, .. } = &mut self.role else {
            return Ok(());
        };
        let Sighting {
            bug,
            script,
            output,
            file,
        } = sighting;
        let seconds = self.campaign.stats().elapsed().as_secs();
        let (index, is_new_way) = triage.sight(device, &bug, &script, (&output, seconds))?;
        let index = triage.docket.principal(index);
        let group = &mut triage.docket.groups[index];
        let path = match file {
            File::Saved(path) => Some(path),
            File::Offered(case, description) if is_new_way && group.files.len() < MOST_FILES => {
                Some(
                    self.campaign
                        .save_failure(&case, &description, bug.outcome)?,
                )
            }
            _ => None,
        };
        if let Some(path) = path.filter(|path| !group.files.contains(path)) {
            group.files.push(path);
            triage.cabinet.update(group)?;
        }
        if is_new_way {
            self.show_findings();
        }
        Ok(())
    }

    /// Goes on with the findings of a resumed campaign, and with the crashes and hangs that may be in none.
    pub fn resume(&mut self, device: &mut dyn Device) -> Result<()> {
        let campaign = self.campaign;
        let Role::Main {
            triage,
            has_resumed: has_resumed @ false,
            ..
        } = &mut self.role
        else {
            return Ok(());
        };
        *has_resumed = true;
        campaign.stats().findings = triage.findings().into();
        let old = triage.shelf.clone();
        let mut loose = campaign.plan.earlier_failures.clone();
        // An earlier version may have taken the crashes of several bugs for one finding's.
        loose.retain(|path| {
            path.starts_with(Place::Crashes.name())
                || !old.iter().any(|(finding, _)| finding.files.contains(path))
        });
        // A gate must not fail on what has been fixed, so the search's limits do not cut this short.
        let mut reports = Vec::new();
        for (finding, case) in old.iter().take_while(|_| !campaign.is_stopped()) {
            let report = triage.recheck(device, finding, case)?;
            campaign.stats().covered.add(&report.coverage);
            reports.push((report, case));
        }
        // An edit may have turned one bug into another.
        for (report, case) in reports {
            let mut bugs = triage.classifier.classify(&report);
            bugs.retain(|bug| {
                !bug.outcome.is_script_error() && triage.docket.position(bug).is_none()
            });
            for bug in bugs {
                let seconds = campaign.stats().elapsed().as_secs();
                triage.sight(Some(device), &bug, case, (&report.output, seconds))?;
            }
        }
        lock(self.seen_bugs).extend(triage.docket.groups.iter().map(|group| group.bug.clone()));
        for path in loose.into_iter().take_while(|_| !campaign.is_over()) {
            match campaign
                .plan
                .input_kind()
                .read(&campaign.folder.path().join(&path))
            {
                Ok(case) => self.look_into(device, &case, path)?,
                Err(error) => console::warning(error.cause),
            }
        }
        self.show_findings();
        Ok(())
    }

    fn look_into(&mut self, device: &mut dyn Device, case: &TestCase, path: String) -> Result<()> {
        let report = device.run(case)?;
        self.campaign.stats().covered.add(&report.coverage);
        let Some(bug) = self
            .classifier()
            .classify_ending(&report)
            .filter(|bug| bug.outcome.is_crash_or_hang())
        else {
            return Ok(());
        };
        let is_filed = |triage: &mut Triage| {
            let index = triage.docket.position(&bug);
            index.is_some_and(|index| triage.docket.groups[index].files.contains(&path))
        };
        if self.triage().is_some_and(is_filed) {
            return Ok(());
        }
        self.remember(&bug);
        let script = case.with_actions(case.actions.clone());
        self.enter(
            Some(device),
            Sighting {
                bug,
                script,
                output: report.output,
                file: File::Saved(path),
            },
        )
    }

    /// Takes in what the workers have seen. The device shows which of their texts are secret.
    pub fn read_inbox(&mut self, mut device: Option<&mut dyn Device>) -> Result<()> {
        while let Role::Main { inbox, .. } = &self.role
            && let Ok(sighting) = inbox.try_recv()
        {
            self.enter(device.as_mut().map(|device| &mut **device as _), sighting)?;
        }
        Ok(())
    }

    fn show_findings(&self) {
        if let Role::Main { triage, .. } = &self.role {
            self.campaign.stats().findings = triage.findings().into();
        }
    }

    /// Runs a case for a picture of its last screen. Returns that, and the case without its secrets.
    pub fn capture_screen(
        &mut self,
        device: &mut dyn Device,
        case: &TestCase,
    ) -> Result<Option<(TestCase, StepView)>> {
        let captured = self
            .triage()
            .map(|triage| triage.capture_screen(device, case));
        Ok(captured
            .transpose()?
            .and_then(|(case, view)| Some((case, view?))))
    }

    /// Whether triage has made the device fail since this was last asked, which loses its checkpoints.
    pub fn take_device_failure(&mut self) -> bool {
        self.triage()
            .is_some_and(|triage| std::mem::take(&mut triage.has_failed))
    }

    fn work(&mut self, device: &mut dyn Device, budget: Budget) -> Result<bool> {
        let worked = self
            .triage()
            .map_or(Ok(false), |triage| triage.work(device, budget));
        if worked != Ok(false) {
            self.show_findings();
        }
        worked
    }

    /// Takes a step of triage if its share of the time allows one, and tells whether it did.
    pub fn step(&mut self, device: &mut dyn Device) -> Result<bool> {
        if self.triage().is_none() {
            return Ok(false);
        }
        self.read_inbox(Some(device))?;
        let (elapsed, spent) = {
            let stats = self.campaign.stats();
            (stats.since_start(), stats.triage_time)
        };
        let limit = self.campaign.plan.options.limits.time;
        let length = limit.unwrap_or(elapsed.max(SHORTEST_CAMPAIGN));
        let left = limit.map_or(Duration::MAX, |limit| limit.saturating_sub(elapsed));
        let budget = Budget {
            urgent: length
                .mul_f64(SHARE)
                .saturating_sub(spent + OVERRUN)
                .min(left),
            spare: elapsed.mul_f64(SPARE_SHARE).saturating_sub(spent).min(left),
            is_last: false,
        };
        let began = Instant::now();
        let worked = self.work(device, budget);
        self.campaign.stats().triage_time += began.elapsed();
        worked
    }

    /// Does what is pending when the search is over.
    pub fn finish(&mut self, device: &mut dyn Device) -> Result<()> {
        while !self.campaign.is_stopped() && self.campaign.folder.failure().is_none() {
            let spent = self.campaign.stats().overtime();
            let budget = Budget {
                urgent: OVERTIME.saturating_sub(spent),
                spare: SPARE_OVERTIME.saturating_sub(spent),
                is_last: true,
            };
            if !self.work(device, budget)? {
                break;
            }
        }
        Ok(())
    }

    /// Brings each finding's count of sightings up to date.
    pub fn write_counts(&mut self) -> Result<()> {
        self.show_findings();
        self.triage().map_or(Ok(()), |triage| {
            triage
                .docket
                .groups
                .iter()
                .try_for_each(|group| triage.cabinet.update(group))
        })
    }
}
