//! Going on with the findings of an earlier campaign, whose target may have been rebuilt since.

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Device, Outcome, Result, RunResult, printable};

use super::{Bug, Triage};
use crate::findings::{Finding, Status, Symptom};
use pixelfuzz_console as console;

/// Whether a bug has the ID or the signature of a finding, in this version or in the one that filed that.
fn is_named(finding: &Finding, bug: &Bug) -> bool {
    let mut names = [bug.id(), bug.signature()]
        .into_iter()
        .chain(bug.former_names());
    names.any(|name| name == finding.id || name == finding.signature)
}

impl Triage<'_> {
    /// Runs a finding's script, and goes on with its bug or marks it as fixed. Returns the run's report.
    pub fn recheck(
        &mut self,
        device: &mut dyn Device,
        finding: &Finding,
        case: &TestCase,
    ) -> Result<RunResult> {
        self.with_plain_runs(device, None, |triage, device| {
            let case = &triage.conceal(Some(device), case)?;
            let report = device.run(case)?;
            let mut shown = triage
                .bug_of(finding, &report)
                .map(|bug| (bug, report.output.clone()));
            if shown.is_none() && finding.has_replayed() && !report.outcome.is_script_error() {
                // It may show only in a new process, or on the real clock.
                let again = triage.witness.run_once(case, report.outcome)?;
                shown = triage
                    .bug_of(finding, &again)
                    .map(|bug| (bug, again.output));
            }
            match shown {
                Some((bug, output)) => triage.go_on_with(device, finding, case, &bug, &output)?,
                None => triage.give_up(finding, report.outcome)?,
            }
            triage.mark_known().map(|()| report)
        })
    }

    fn is_other_build(&self, finding: &Finding) -> bool {
        finding.build_id != self.cabinet.description.build_id
    }

    fn bug_of(&mut self, finding: &Finding, report: &RunResult) -> Option<Bug> {
        let mut all = self.classifier.classify(report);
        let named = all
            .iter()
            .position(|bug| bug.symptoms().any(|one| is_named(finding, one)));
        // Without symbols, every name changes with the build. A bug that is not confirmed may move.
        let is_alike = |bug: &Bug| {
            bug.outcome.is_crash_or_hang()
                && bug.outcome.name() == finding.outcome
                && (!finding.confirmed || bug.kind == finding.kind)
        };
        let index = named.or_else(|| all.iter().position(is_alike))?;
        Some(all.swap_remove(index))
    }

    fn go_on_with(
        &mut self,
        device: &mut dyn Device,
        finding: &Finding,
        case: &TestCase,
        bug: &Bug,
        output: &str,
    ) -> Result<()> {
        self.shelf.retain(|(one, _)| one.id != finding.id);
        let is_second = self.docket.position(bug).is_some();
        let index = self
            .docket
            .open(bug, case, output, finding.first_seen_seconds);
        // Its pictures and scripts are from another build, other settings or an earlier version.
        let now = self.cabinet.describe(&self.docket.groups[index]);
        let is_stale = finding.id != now.id || finding.manifest() != now.manifest();
        let group = &mut self.docket.groups[index];
        group.inherit(finding, case.clone());
        if finding.status == Status::Unconfirmed && group.status == Status::Pending && !is_second {
            (group.status, group.replays) = (finding.status, finding.replays);
        }
        if group.status == Status::Pending || finding.is_unfinished() {
            group.sight(bug, case);
            group.sightings -= 1;
        }
        if is_second && finding.id != bug.id() {
            group.merged.push(Symptom::of_finding(finding));
            let mut merged = finding.clone();
            (merged.status, merged.confirmed, merged.merged_into) =
                (Status::Merged, false, Some(bug.id()));
            self.cabinet.set_aside(&merged)?;
            return self.cabinet.update(group);
        }
        match group.status {
            Status::Slow => {}
            Status::Pending => self.cabinet.file(group, None)?,
            _ if is_stale
                || finding
                    .case(self.cabinet.folder.path())
                    .is_ok_and(|old| old != *case) =>
            {
                let hurried = self.hurried(device, bug, case)?;
                self.publish(device, index, &hurried)?;
            }
            _ => self.cabinet.update(group)?,
        }
        self.remove_old(&finding.id)
    }

    /// Removes a folder whose finding now has another ID, or has turned out to be slow work.
    pub(super) fn remove_old(&self, id: &str) -> Result<()> {
        let mut groups = self.docket.groups.iter();
        if groups.any(|group| group.bug.id() == id && group.status != Status::Slow) {
            return Ok(());
        }
        self.cabinet.remove(id)
    }

    /// For a finding whose script has ended in `outcome`, without its bug.
    fn give_up(&mut self, finding: &Finding, outcome: Outcome) -> Result<()> {
        let is_other_build = self.is_other_build(finding);
        // The sources of an interpreted program change under the same build.
        let runs_alike = finding.manifest().starts_like(self.cabinet.record);
        let status = match finding.status {
            Status::Pending => Status::Unconfirmed,
            _ if !finding.has_replayed() => finding.status,
            _ if !outcome.is_script_error()
                && (is_other_build || (runs_alike && finding.confirmed)) =>
            {
                Status::Fixed
            }
            _ => {
                let cause = if outcome.is_script_error() {
                    "its script no longer fits the application"
                } else {
                    "it has not shown, but the build is the same"
                };
                console::warning(format_args!(
                    "{} could not be checked again: {cause}",
                    printable(&finding.signature)
                ));
                if outcome.is_script_error() && runs_alike {
                    Status::Unconfirmed
                } else {
                    finding.status
                }
            }
        };
        let is_replaced = self
            .docket
            .groups
            .iter()
            .any(|group| group.bug.id() == finding.id);
        for (shelved, _) in self
            .shelf
            .iter_mut()
            .filter(|(one, _)| one.id == finding.id && !is_replaced)
        {
            if status != shelved.status {
                (shelved.status, shelved.confirmed, shelved.rests_on) = (status, false, None);
            }
            shelved.known = self.cabinet.known.has(shelved);
            self.cabinet.rewrite(shelved)?;
        }
        Ok(())
    }

    /// The earlier finding of a bug that a run of the search has shown.
    pub(super) fn take_from_shelf(&mut self, bug: &Bug) -> Option<(Finding, TestCase)> {
        // A signature may stand for two bugs, which only their scripts can tell apart.
        let is_it = |old: &Finding| {
            old.id == bug.id() || (!old.has_replayed() && old.signature == bug.signature())
        };
        let place = self.shelf.iter().position(|(old, _)| is_it(old))?;
        Some(self.shelf.remove(place))
    }
}
