//! The file of known findings: an ID or a signature on each line.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Mutex;

use pixelfuzz_harness::case::read_limited;
use pixelfuzz_harness::{Error, Result, printable};

use super::{Finding, Status};
use crate::{Bug, Group};
use pixelfuzz_console as console;
use pixelfuzz_store::lock;
use pixelfuzz_store::secrets::Secrets;

const HEADER: &str = "pixelfuzz known";

#[derive(Default)]
pub struct KnownList {
    lines: Vec<String>,
    warnings: Mutex<HashSet<String>>,
}

/// In lower case, and with single spaces.
fn plain(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    words.join(" ").to_lowercase()
}

impl KnownList {
    pub fn load(path: &Path) -> Result<Self> {
        let parsed = read_limited(path)
            .map_err(|error| error.to_string())
            .and_then(|bytes| Self::parse(&bytes));
        parsed.map_err(|cause| {
            Error::new(format!("--known {}: {cause}", path.display()))
                .cure("Give a text file with the ID or the signature of a finding on each line. It may be empty.")
        })
    }

    /// Those of these findings that are marked as known.
    pub fn of(findings: &[Finding]) -> Self {
        let known = findings.iter().filter(|one| one.known);
        Self {
            lines: known
                .flat_map(|one| [one.id.clone(), plain(&printable(&one.signature))])
                .collect(),
            ..Self::default()
        }
    }

    pub fn parse(bytes: &[u8]) -> std::result::Result<Self, String> {
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        if text.contains('\0') {
            return Err("it is not text".into());
        }
        let lines: Vec<_> = text.split(['\n', '\r']).map(plain).collect();
        let mut versions = lines.iter().filter_map(|line| line.strip_prefix(HEADER));
        if versions.any(|rest| rest.split_whitespace().next() != Some("1")) {
            return Err(format!("this version of pixelfuzz reads only `{HEADER} 1`"));
        }
        Ok(Self {
            lines,
            ..Self::default()
        })
    }

    fn names(&self, name: &str) -> bool {
        let name = plain(&printable(name));
        let mut rests = self
            .lines
            .iter()
            .filter_map(|line| line.strip_prefix(&name));
        rests.any(|rest| rest.is_empty() || rest.starts_with(" #"))
    }

    pub fn has(&self, finding: &Finding) -> bool {
        self.names(&finding.id) || self.names(&finding.signature)
    }

    /// Tells for each group whether it is known. What has been merged into it does not make it so.
    pub fn among(&self, groups: &[Group], secrets: &Secrets) -> Vec<bool> {
        let is_known = |group: &Group| {
            let (bug, redactor) = (&group.bug, secrets.redactor(&group.case.actions));
            self.names(&bug.id())
                || self.names(&redactor.scrub(&bug.signature()))
                || self.has_former_name(group, groups)
        };
        (groups
            .iter()
            .map(|group| !self.lines.is_empty() && is_known(group)))
        .collect()
    }

    /// A line from version 0.1.0 goes on naming its finding, unless it turns out to have stood for several.
    fn has_former_name(&self, group: &Group, groups: &[Group]) -> bool {
        let is_finding = |one: &&Group| !matches!(one.status, Status::Slow | Status::Merged);
        let had = |bug: &Bug, name: &String| bug.former_names().any(|former| former == *name);
        let lines = group.bug.symptoms().flat_map(Bug::former_names);
        lines.filter(|name| is_finding(&group) && self.names(name)).any(|name| {
            // A message that only follows another gives way to one that stands alone.
            let leads = had(&group.bug, &name);
            let is_rival = |other: &&Group| {
                had(&other.bug, &name) || (!leads && other.bug.followers.iter().any(|bug| had(bug, &name)))
            };
            let is_alone = groups.iter().filter(is_finding).filter(is_rival).count() == 1;
            let (name, signature) = (printable(&name), printable(&group.bug.signature()));
            match (is_alone, leads) {
                (true, _) => self.warn(format!("`{name}` is from an earlier version; write `{signature}` in its place")),
                (false, true) => self.warn(format!("`{name}` fits several bugs, and so names none; list each by its own signature")),
                (false, false) => {}
            }
            is_alone
        })
    }

    fn warn(&self, text: String) {
        let warnings = &mut *lock(&self.warnings);
        if !warnings.contains(&text) {
            console::warning(format_args!("--known: {text}"));
            warnings.insert(text);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_names_one_finding_however_it_is_saved() {
        let text = "\u{feff}pixelfuzz known 1\r\n# SIGBUS in load\r\n\r\n  SIGSEGV\tin  save # since May\r\n00FF00FF00FF00FF";
        let utf_16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), &utf_16] {
            let known = KnownList::parse(bytes).unwrap();
            let names = [
                "SIGSEGV in save",
                "00ff00ff00ff00ff",
                "SIGSEGV",
                "SIGBUS in load",
            ];
            assert_eq!(
                names.map(|name| known.names(name)),
                [true, true, false, false]
            );
        }
    }

    #[test]
    fn a_later_version_and_a_binary_file_are_refused() {
        assert!(
            KnownList::parse(b"pixelfuzz known 2").is_err()
                && KnownList::parse(b"\x7fELF\0").is_err()
        );
    }
}
