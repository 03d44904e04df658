//! The lines that `--diff` names: those of a patch, or those that differ from a Git revision.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

use diffy::Line;
use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use pixelfuzz_harness::case::{decode_lossy, read_limited};
use pixelfuzz_harness::{Error, Result};

/// What a patch does to one file. The numbers are those of the file after it.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct ChangedLines {
    /// The lines that it adds or replaces.
    pub added: BTreeSet<u32>,
    /// The lines before which it only deletes.
    pub after_deletion: BTreeSet<u32>,
}

/// The changed files that still exist, by their paths.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Diff(pub BTreeMap<String, ChangedLines>);

impl Diff {
    /// Reads the file of that name, or else asks Git.
    pub fn load(value: &OsStr) -> Result<Self> {
        let path = Path::new(value);
        let refusal = |cause: String| Error::new(format!("--diff {}: {cause}", path.display()));
        let bytes = if path.exists() && !path.is_dir() {
            read_limited(path).map_err(|error| refusal(error.to_string()))?
        } else {
            from_git(value).map_err(|cause| {
                refusal(format!("there is no such file, and {cause}")).cure(
                    "Give a patch, or a revision that has been fetched. A shallow clone needs `git fetch origin BRANCH` first.",
                )
            })?
        };
        // The lines of a patch are in the encodings of its files, and only their numbers matter.
        let (text, _) = decode_lossy(&bytes);
        Self::parse(&text)
            .map_err(|cause| refusal(cause).cure("Give the output of `git diff` or `diff -ru`."))
    }

    /// Parses a unified diff. An error is a cause.
    pub fn parse(text: &str) -> std::result::Result<Self, String> {
        let mut diff = Self::default();
        if text.trim().is_empty() {
            return Ok(diff);
        }
        let is_git = text.starts_with("diff --git ") || text.contains("\ndiff --git ");
        let options = if is_git {
            ParseOptions::gitdiff()
        } else {
            ParseOptions::unidiff()
        };
        let text = format!("{}\n", text.strip_suffix('\n').unwrap_or(text));
        for file in PatchSet::parse(&text, options) {
            let file = file.map_err(|error| error.to_string())?;
            let path = match file.operation() {
                FileOperation::Delete(_) => continue,
                FileOperation::Create(path) | FileOperation::Modify { modified: path, .. } => {
                    path.strip_prefix("b/").unwrap_or(path)
                }
                FileOperation::Rename { to, .. } | FileOperation::Copy { to, .. } => to,
            };
            for hunk in file
                .patch()
                .as_text()
                .iter()
                .flat_map(|patch| patch.hunks())
            {
                let (changed, range) = (diff.0.entry(path.into()).or_default(), hunk.new_range());
                // An empty range names the line before it.
                let start = range.start().saturating_add(range.is_empty().into());
                let mut number = u32::try_from(start).unwrap_or(u32::MAX);
                for line in hunk.lines() {
                    match line {
                        Line::Delete(_) => _ = changed.after_deletion.insert(number),
                        Line::Insert(_) => {
                            changed.after_deletion.remove(&number);
                            changed.added.insert(number);
                        }
                        Line::Context(_) => {}
                    }
                    number = number.saturating_add(u32::from(!matches!(line, Line::Delete(_))));
                }
            }
        }
        Ok(diff)
    }
}

/// What the working tree has changed since it branched off a revision. A shallow clone cannot tell where
/// that was, and is compared with the revision itself. An error is a cause.
fn from_git(revision: &OsStr) -> std::result::Result<Vec<u8>, String> {
    let run = |flags: &[&str]| {
        let mut git = Command::new("git");
        git.args([
            "diff",
            "--no-color",
            "--no-ext-diff",
            "--no-textconv",
            "--no-relative",
            "-U0",
        ])
        .args(["--src-prefix=a/", "--dst-prefix=b/"])
        .args(flags)
        .args(["--end-of-options".as_ref(), revision, "--".as_ref()]);
        let output = git.stdin(Stdio::null()).output();
        let output = output.map_err(|error| format!("git cannot be run: {error}"))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        let complaint = format!("git says: {}", complaint.lines().next().unwrap_or_default());
        output
            .status
            .success()
            .then_some(output.stdout)
            .ok_or(complaint)
    };
    run(&["--merge-base"]).or_else(|_| run(&[]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str) -> Vec<(String, Vec<u32>, Vec<u32>)> {
        let all = Diff::parse(text).unwrap().0.into_iter();
        all.map(|(path, one)| {
            (
                path,
                Vec::from_iter(one.added),
                Vec::from_iter(one.after_deletion),
            )
        })
        .collect()
    }

    #[test]
    fn a_mail_from_git_and_a_plain_diff_give_their_lines() {
        let mail = "Subject: x\n---\n a.c | 2\n\ndiff --git a/a.c b/a.c\n--- a/a.c\n+++ b/a.c\n@@ -3 +3,2 @@ f\n-x\n+y\n+--- z\n\
            @@ -9,2 +9,0 @@\n-p\n-q\ndiff --git a/i.png b/i.png\nBinary files a/i.png and b/i.png differ\n\
            diff --git a/o.c b/o.c\ndeleted file mode 100644\n--- a/o.c\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n-- \n2.47\n";
        assert_eq!(lines(mail), [("a.c".into(), vec![3, 4], vec![10])]);
        let plain = "diff -ru old/a b.c new/a b.c\n--- old/a b.c\t2025-01-01\n+++ new/a b.c\t2025-01-02\n@@ -1,3 +1,2 @@\n a\n-b\n c";
        assert_eq!(lines(plain), [("new/a b.c".into(), vec![], vec![2])]);
        assert_eq!(lines(" \n"), []);
        assert!(Diff::parse("no patch\n").is_err());
    }
}
