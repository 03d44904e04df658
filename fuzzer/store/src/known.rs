//! The file that `--known` names: the ID or the signature of a finding on each line.

use std::path::Path;

use pixelfuzz_harness::case::{decode_text, read_limited};
use pixelfuzz_harness::{Error, Result, printable};

use crate::finding::Finding;

/// The optional first line begins with this, and ends with the version.
pub const HEADER: &str = "pixelfuzz known";

/// The findings that do not fail `--fail-on-finding`, as normalised lines.
#[derive(Default)]
pub struct KnownList(Vec<String>);

/// Case and spacing do not count.
fn normalize(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    words.join(" ").to_lowercase()
}

impl KnownList {
    /// Reads the list from a file.
    pub fn load(path: &Path) -> Result<Self> {
        let parsed = read_limited(path)
            .map_err(|error| error.to_string())
            .and_then(|bytes| Self::parse(&bytes));
        parsed.map_err(|cause| {
            Error::new(format!("--known {}: {cause}", path.display()))
                .cure("Give a text file with the ID or the signature of a finding on each line. It may be empty.")
        })
    }

    /// A list of those findings that are marked as known.
    pub fn of(findings: &[Finding]) -> Self {
        let known = findings.iter().filter(|one| one.known);
        let lines = known.flat_map(|one| [one.id.clone(), normalize(&printable(&one.signature))]);
        Self(lines.collect())
    }

    /// A list with these lines.
    pub fn of_lines(lines: &[String]) -> Self {
        Self(lines.iter().map(|line| normalize(line)).collect())
    }

    /// Parses the bytes of a file. An error is a cause, without the file's name.
    pub fn parse(bytes: &[u8]) -> std::result::Result<Self, String> {
        let text = decode_text(bytes).map_err(|error| format!("line {error}"))?;
        if text.contains('\0') {
            return Err("it is not text".into());
        }
        let lines: Vec<_> = text.lines().map(normalize).collect();
        let mut versions = lines.iter().filter_map(|line| line.strip_prefix(HEADER));
        if versions.any(|rest| rest.split_whitespace().next() != Some("1")) {
            return Err(format!("this version of pixelfuzz reads only `{HEADER} 1`"));
        }
        Ok(Self(lines))
    }

    /// Whether there is nothing to look up.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a line has this ID or signature. A comment may follow it.
    pub fn contains(&self, name: &str) -> bool {
        let name = normalize(&printable(name));
        let mut rests = self.0.iter().filter_map(|line| line.strip_prefix(&name));
        rests.any(|rest| rest.is_empty() || rest.starts_with(" #"))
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
                names.map(|name| known.contains(name)),
                [true, true, false, false]
            );
        }
    }

    #[test]
    fn a_later_version_and_a_binary_file_are_refused() {
        assert!(KnownList::parse(b"pixelfuzz known 2").is_err());
        assert!(KnownList::parse(b"\x7fELF\0").is_err());
    }
}
