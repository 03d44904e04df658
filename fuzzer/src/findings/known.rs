//! The file of known findings: an ID or a signature on each line.

use std::path::Path;

use pixelfuzz_harness::case::read_limited;
use pixelfuzz_harness::{Error, Result, printable};

use super::Finding;
use crate::triage::Group;

const HEADER: &str = "pixelfuzz known";

#[derive(Default)]
pub struct Known {
    lines: Vec<String>,
}

/// In lower case, and with single spaces.
fn plain(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    words.join(" ").to_lowercase()
}

impl Known {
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
            lines: known.map(|one| one.id.clone()).collect(),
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
        Ok(Self { lines })
    }

    fn names(&self, name: &str) -> bool {
        let name = plain(&printable(name));
        let mut rests = self
            .lines
            .iter()
            .filter_map(|line| line.strip_prefix(&name));
        rests.any(|rest| rest.is_empty() || rest.starts_with(" #"))
    }

    pub fn has(&self, group: &Group) -> bool {
        let mut bugs = [&group.bug].into_iter().chain(&group.aliases);
        !self.lines.is_empty()
            && bugs.any(|bug| self.names(&bug.id()) || self.names(&bug.signature()))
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
            let known = Known::parse(bytes).unwrap();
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
        assert!(Known::parse(b"pixelfuzz known 2").is_err() && Known::parse(b"\x7fELF\0").is_err());
    }
}
