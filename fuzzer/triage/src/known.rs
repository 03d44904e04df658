//! Matching bugs against `--known`, including the lines that version 0.1.0 had users write.

use std::collections::HashSet;

use pixelfuzz_console as console;
use pixelfuzz_harness::printable;
use pixelfuzz_store::finding::{Finding, Status};
use pixelfuzz_store::known::KnownList;

use crate::buckets::Bucket;
use crate::bug::Bug;
use crate::masking::Masker;

pub struct KnownMatcher<'a> {
    list: &'a KnownList,
    /// The warnings that have been printed, so that each is printed once.
    warnings: HashSet<String>,
}

impl<'a> KnownMatcher<'a> {
    pub fn new(list: &'a KnownList) -> Self {
        Self {
            list,
            warnings: HashSet::new(),
        }
    }

    pub fn has_finding(&self, finding: &Finding) -> bool {
        self.list.contains(&finding.id) || self.list.contains(&finding.signature)
    }

    /// A bucket is known only by its own names, and never by those of what has been merged into it.
    pub fn has_bucket(&mut self, bucket: &Bucket, all: &[Bucket], masker: &Masker) -> bool {
        let redactor = || masker.redactor(&bucket.case.actions);
        let signature = || redactor().scrub(&bucket.bug.signature());
        !self.list.is_empty()
            && (self.list.contains(&bucket.bug.id())
                || self.list.contains(&signature())
                || self.has_legacy_name(bucket, all))
    }

    /// A line from version 0.1.0 goes on naming its finding, unless it turns out to stand for several bugs.
    fn has_legacy_name(&mut self, bucket: &Bucket, all: &[Bucket]) -> bool {
        let is_finding = |one: &&Bucket| !one.status.is_dismissed() && one.status != Status::Merged;
        let names = bucket.bug.symptoms().flat_map(Bug::legacy_names);
        let mut listed = names.filter(|name| is_finding(&bucket) && self.list.contains(name));
        listed.any(|name| {
            let had_name = |bug: &Bug| bug.legacy_names().any(|legacy| legacy == name);
            // A message that is only a consequence here gives way to one that is a bug by itself.
            let is_own = had_name(&bucket.bug);
            let fits = |other: &&Bucket| {
                had_name(&other.bug) || (!is_own && other.bug.consequences.iter().any(had_name))
            };
            let is_unique = all.iter().filter(is_finding).filter(fits).count() == 1;
            let (name, signature) = (printable(&name), printable(&bucket.bug.signature()));
            let warning = if is_unique {
                format!("`{name}` is from an earlier version; write `{signature}` in its place")
            } else {
                format!(
                    "`{name}` fits several bugs, and so names none; list each by its own signature"
                )
            };
            if (is_unique || is_own) && self.warnings.insert(warning.clone()) {
                console::warning(format_args!("--known: {warning}"));
            }
            is_unique
        })
    }
}
