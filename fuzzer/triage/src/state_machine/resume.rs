//! The findings of a resumed campaign, whose target may have been rebuilt since. Each one either
//! goes on in a bucket, or stays among the earlier findings as fixed or unconfirmed.

use std::sync::atomic::Ordering;

use pixelfuzz_console as console;
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Device, InputMode, Outcome, Result, RunResult, printable};
use pixelfuzz_store::finding::{Finding, Status, Symptom};

use super::Triage;
use crate::bug::Bug;
use crate::finding_writer::Config;
use crate::timing::immediate_steps;
use crate::verifier::shows;

impl Triage<'_> {
    /// Runs the script of each earlier finding, and either goes on with its bug or marks it as fixed.
    /// Returns each script with the result of its run, which may show other bugs.
    pub fn recheck(&mut self, device: &mut dyn Device) -> Result<Vec<(TestCase, RunResult)>> {
        let (earlier, stop, mut runs) = (self.earlier.clone(), self.stop, Vec::new());
        for (finding, case) in earlier.iter().take_while(|_| !stop.load(Ordering::Relaxed)) {
            let result = self.without_shortcuts(device, None, |this, device| {
                this.recheck_one(device, finding, case)
            })?;
            self.writer.update_known(&mut self.buckets)?;
            runs.push((case.clone(), result));
        }
        Ok(runs)
    }

    fn recheck_one(
        &mut self,
        device: &mut dyn Device,
        finding: &Finding,
        case: &TestCase,
    ) -> Result<RunResult> {
        // A long walk seldom goes quite the same way with real input. It gets that once it is short.
        let is_direct = self.writer.config.manifest.input_mode() == InputMode::Direct
            && finding.status == Status::Pending;
        device.set_input(if is_direct {
            InputMode::Direct
        } else {
            InputMode::PLAIN
        });
        let case = &self.writer.masker.mask(Some(device), case, false)?;
        let mut result = device.run(case)?;
        device.set_input(InputMode::PLAIN);
        let mut find = |result: &RunResult| {
            let bug = bug_of(finding, self.classifier.classify(result))?;
            Some((bug, result.output.clone()))
        };
        let mut seen = find(&result);
        if seen.is_none() && is_direct {
            result = device.run(case)?;
            seen = find(&result);
        }
        if seen.is_none() && finding.has_replayed() && !result.outcome.is_script_error() {
            // It may show only in a new process, or on the real clock.
            seen = find(&self.verifier.run_once(case, result.outcome)?);
        }
        let Some((bug, output)) = seen else {
            return self.mark_absent(finding, result.outcome).map(|()| result);
        };
        let (index, is_stale) = self.adopt(finding, case, &bug, &output)?;
        let bucket = &mut self.buckets[index];
        if bucket.status == Status::Pending || finding.is_unfinished() {
            self.queues.offer(index, bucket, &bug, case, true);
        }
        if is_stale {
            let shows = shows(device, &mut self.classifier, &bug, case);
            let immediate = immediate_steps(&case.actions, shows)?;
            self.publish(device, index, &immediate)?;
        }
        self.writer.remove_if_unused(&finding.id, &self.buckets)?;
        Ok(result)
    }

    /// Moves a finding whose script still shows `bug` into that bug's bucket. Returns the bucket, and
    /// whether the finding's instructions are out of date.
    fn adopt(
        &mut self,
        finding: &Finding,
        case: &TestCase,
        bug: &Bug,
        output: &str,
    ) -> Result<(usize, bool)> {
        self.earlier.retain(|(one, _)| one.id != finding.id);
        let (buckets, writer) = (&mut self.buckets, &self.writer);
        let (folder, had_bucket) = (writer.config.folder, buckets.position(bug).is_some());
        let index = buckets.find_or_add(bug, case, output, finding.first_seen_seconds);
        let bucket = &mut buckets[index];
        // Its pictures and scripts may be from another build, other settings or an earlier version.
        let now = writer.describe(bucket);
        let is_stale = finding.id != now.id
            || finding.manifest() != now.manifest()
            || finding.case(folder.path()).is_ok_and(|old| old != *case);
        bucket.inherit(finding, case);
        if finding.status == Status::Unconfirmed && bucket.status == Status::Pending && !had_bucket
        {
            (bucket.status, bucket.replays) = (finding.status, finding.replays);
        }
        if had_bucket && finding.id != bug.id() {
            bucket.merged.push(Symptom {
                id: finding.id.clone(),
                title: finding.title.clone(),
                signature: finding.signature.clone(),
            });
            let merged = Finding {
                status: Status::Merged,
                confirmed: false,
                merged_into: Some(bug.id()),
                ..finding.clone()
            };
            merged.move_to_merged(folder)?;
            return writer.update(bucket).map(|()| (index, false));
        }
        match bucket.status {
            Status::Slow | Status::DirectOnly => {}
            Status::Pending => writer.write(bucket, None)?,
            _ if is_stale => return Ok((index, true)),
            _ => writer.update(bucket)?,
        }
        Ok((index, false))
    }

    /// Updates a finding whose script has ended in `outcome`, without showing its bug.
    fn mark_absent(&mut self, finding: &Finding, outcome: Outcome) -> Result<()> {
        let status = status_when_absent(finding, outcome, &self.writer.config);
        let is_replaced = self.buckets.iter().any(|one| one.bug.id() == finding.id);
        for (old, _) in &mut self.earlier {
            if old.id == finding.id && !is_replaced {
                if status != old.status {
                    (old.status, old.confirmed, old.flakiness) = (status, false, None);
                }
                self.writer.update_earlier(old)?;
            }
        }
        Ok(())
    }
}

/// A finding counts as fixed only if its script has run through and something may have changed.
fn status_when_absent(finding: &Finding, outcome: Outcome, config: &Config) -> Status {
    let is_other_build = finding.build_id != config.description.build_id;
    // The sources of an interpreted program change under the same build.
    let runs_alike = finding.manifest().starts_like(config.manifest);
    let is_unfit = outcome.is_script_error();
    if finding.status == Status::Pending {
        return Status::Unconfirmed;
    } else if !finding.has_replayed() {
        return finding.status;
    } else if !is_unfit && (is_other_build || (runs_alike && finding.confirmed)) {
        return Status::Fixed;
    }
    let cause = if is_unfit {
        "its script no longer fits the application"
    } else {
        "it has not shown, but the build is the same"
    };
    let name = printable(&finding.signature);
    console::warning(format_args!("{name} could not be checked again: {cause}"));
    if is_unfit && runs_alike {
        Status::Unconfirmed
    } else {
        finding.status
    }
}

/// Which of the bugs that a finding's script has shown is the finding's own.
fn bug_of(finding: &Finding, mut bugs: Vec<Bug>) -> Option<Bug> {
    let is_named = |bug: &Bug| {
        let mut names = bug.legacy_names().chain([bug.id(), bug.signature()]);
        names.any(|name| name == finding.id || name == finding.signature)
    };
    // Without symbols, every name changes with the build. A bug that is not confirmed may move.
    let is_similar = |bug: &Bug| {
        bug.is_crash_or_hang()
            && bug.class.name() == finding.outcome
            && (!finding.confirmed || bug.kind == finding.kind)
    };
    let named = bugs.iter().position(|bug| bug.symptoms().any(is_named));
    let index = named.or_else(|| bugs.iter().position(is_similar))?;
    Some(bugs.swap_remove(index))
}
