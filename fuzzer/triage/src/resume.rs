//! The findings of a resumed campaign, whose target may have been rebuilt since. Each one either
//! goes on in a bucket, or stays here as fixed or unconfirmed.

use pixelfuzz_console as console;
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Outcome, Result, printable};
use pixelfuzz_store::finding::{Finding, Status, Symptom};

use crate::buckets::{Bucket, Buckets};
use crate::bug::Bug;
use crate::finding_writer::FindingWriter;

/// The earlier findings whose bugs have not shown since, each with its script.
#[derive(Clone, Default)]
pub struct EarlierFindings(Vec<(Finding, TestCase)>);

impl EarlierFindings {
    pub fn new(findings: Vec<(Finding, TestCase)>) -> Self {
        Self(findings)
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Finding, TestCase)> {
        self.0.iter()
    }

    /// Takes out the finding of a bug that a run of the search has shown.
    pub fn take(&mut self, bug: &Bug) -> Option<(Finding, TestCase)> {
        // A signature may stand for two bugs, which only their scripts can tell apart.
        let index = self.0.iter().position(|(old, _)| {
            old.id == bug.id() || (!old.has_replayed() && old.signature == bug.signature())
        })?;
        Some(self.0.remove(index))
    }

    /// Moves a finding whose script still shows `bug` into that bug's bucket. Returns the bucket, and
    /// whether the finding's instructions are out of date.
    pub fn adopt(
        &mut self,
        (finding, case): (&Finding, &TestCase),
        (bug, output): (&Bug, &str),
        buckets: &mut Buckets,
        writer: &FindingWriter,
    ) -> Result<(usize, bool)> {
        self.0.retain(|(one, _)| one.id != finding.id);
        let (folder, had_bucket) = (writer.config().folder, buckets.position(bug).is_some());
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
            let Finding {
                id,
                title,
                signature,
                ..
            } = finding.clone();
            bucket.merged.push(Symptom {
                id,
                title,
                signature,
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
            Status::Slow => {}
            Status::Pending => writer.write(bucket, None)?,
            _ if is_stale => return Ok((index, true)),
            _ => writer.update(bucket)?,
        }
        Ok((index, false))
    }

    /// Updates a finding whose script has ended in `outcome`, without showing its bug.
    pub fn mark_absent(
        &mut self,
        finding: &Finding,
        outcome: Outcome,
        buckets: &[Bucket],
        writer: &FindingWriter,
    ) -> Result<()> {
        let status = status_when_absent(finding, outcome, writer);
        let is_replaced = buckets.iter().any(|one| one.bug.id() == finding.id);
        for (old, _) in self
            .0
            .iter_mut()
            .filter(|(one, _)| one.id == finding.id && !is_replaced)
        {
            if status != old.status {
                (old.status, old.confirmed, old.flakiness) = (status, false, None);
            }
            writer.update_earlier(old)?;
        }
        Ok(())
    }
}

/// A finding counts as fixed only if its script has run through and something may have changed.
fn status_when_absent(finding: &Finding, outcome: Outcome, writer: &FindingWriter) -> Status {
    let is_other_build = finding.build_id != writer.config().description.build_id;
    // The sources of an interpreted program change under the same build.
    let runs_alike = finding.manifest().starts_like(writer.config().manifest);
    match finding.status {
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
    }
}

/// Which of the bugs that a finding's script has shown is the finding's own.
pub fn bug_of(finding: &Finding, mut bugs: Vec<Bug>) -> Option<Bug> {
    let is_named = |bug: &Bug| {
        let mut names = [bug.id(), bug.signature()]
            .into_iter()
            .chain(bug.legacy_names());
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
