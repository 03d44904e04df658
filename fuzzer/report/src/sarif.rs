//! Results as SARIF 2.1.0, in the form that GitHub's code scanning accepts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use pixelfuzz_console::abbreviate;
use pixelfuzz_harness::Result;
use pixelfuzz_store::finding::{Finding, Severity, Status};
use pixelfuzz_store::redactor::Redactor;
use pixelfuzz_store::source_tree::SourceTree;
use pixelfuzz_store::stack_frame::{StackFrame, file_name};
use pixelfuzz_store::{digest, json, user_file};
use pixelfuzz_triage::Bug;
use serde_json::{Value, json};

/// Such a file has this near its start.
const MARK: &str = "sarif-2.1.0";
const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');
const LONGEST_LINE: usize = 300;
const MOST_STEPS: usize = 30;
const MOST_FRAMES: usize = 30;

/// One bug.
pub struct Alert {
    /// Its kind, such as `SIGSEGV`, which is its rule.
    pub kind: String,
    /// How much it matters.
    pub severity: Severity,
    /// One line for people.
    pub title: String,
    /// Its identity in every build.
    pub signature: String,
    /// What follows the title, line by line.
    pub lines: Vec<String>,
    /// From the first that is to blame.
    pub frames: Vec<StackFrame>,
    /// The file to point to if no frame is in the project. Code scanning refuses an alert without any.
    pub fallback: String,
    /// Whether the base build lacks it, if that has been tried.
    pub is_new: Option<bool>,
}

impl Alert {
    /// The alert for a finding, unless that is accepted, fixed or has not reproduced.
    pub fn of(finding: &Finding, fallback: &str) -> Option<Self> {
        let is_pending = finding.status == Status::Pending;
        let steps = (1..).zip(&finding.steps).take(MOST_STEPS);
        let mut lines: Vec<_> = steps
            .map(|(number, step)| format!("{number}. {}", step.words))
            .collect();
        lines.extend(is_pending.then(|| "It has not been confirmed yet.".into()));
        lines.push(format!("The finding's ID is {}.", finding.id));
        (!finding.known && (is_pending || finding.has_replayed())).then(|| Self {
            kind: finding.kind.clone(),
            severity: finding.severity,
            title: finding.title.clone(),
            signature: finding.signature.clone(),
            lines,
            frames: finding
                .blamed_frames()
                .map(|(_, frame)| frame.clone())
                .collect(),
            fallback: fallback.into(),
            is_new: finding.new,
        })
    }

    /// The alert for the bug that the script in `file` has shown.
    pub fn of_replay(bug: &Bug, file: &Path, tree: &SourceTree, redactor: &Redactor) -> Self {
        let mut frames: Vec<_> = bug.frames().into_iter().skip(bug.blamed()).collect();
        for frame in &mut frames {
            tree.annotate(frame);
        }
        let absolute = std::path::absolute(file).unwrap_or_default();
        let script = tree.find("", &absolute.to_string_lossy());
        let script = script.unwrap_or_else(|| file_name(&file.to_string_lossy()).into());
        Self {
            kind: bug.kind.clone(),
            severity: bug.class.severity(),
            title: redactor.scrub(&bug.to_string()),
            signature: redactor.scrub(&bug.signature()),
            lines: vec![format!("The script {script} shows it.")],
            frames,
            fallback: script,
            is_new: None,
        }
    }

    fn level(&self) -> &'static str {
        ["error", "warning", "note"][self.severity as usize]
    }

    fn rule(&self) -> Value {
        let help = "pixelfuzz has worked the application's interface until it failed in this way. \
            The finding's folder has the steps with pictures, and `pixelfuzz replay` runs them.";
        let name = plain(&format!("The application fails with {}", self.kind));
        json!({
            "id": self.kind,
            "shortDescription": {"text": name},
            "fullDescription": {"text": help},
            "help": {"text": help},
            "defaultConfiguration": {"level": self.level()},
        })
    }

    /// `number` tells apart the bugs that share a signature.
    fn result(&self, number: usize) -> Value {
        let own: Vec<_> = self
            .frames
            .iter()
            .filter_map(frame_location)
            .take(MOST_FRAMES)
            .collect();
        let place = own
            .first()
            .cloned()
            .unwrap_or_else(|| location(&self.fallback, 1));
        let lines: Vec<_> = [&self.title]
            .into_iter()
            .chain(&self.lines)
            .map(|line| plain(line))
            .collect();
        let mut result = json!({
            "ruleId": self.kind,
            "level": self.level(),
            "message": {"text": lines.join("\n")},
            "locations": [place],
            "partialFingerprints": {"primaryLocationLineHash": format!("{:016x}:{number}", digest(&self.signature))},
        });
        if own.len() > 1 {
            let calls: Vec<_> = own
                .iter()
                .rev()
                .map(|one| json!({"location": one}))
                .collect();
            result["codeFlows"] = json!([{"threadFlows": [{"locations": calls}]}]);
        }
        if let Some(is_new) = self.is_new {
            result["baselineState"] = if is_new { "new" } else { "unchanged" }.into();
        }
        result
    }
}

/// In a message, brackets would make a link and braces a placeholder.
fn plain(text: &str) -> String {
    let escapes = [
        ("\\", "\\\\"),
        ("[", "\\["),
        ("]", "\\]"),
        ("{", "{{"),
        ("}", "}}"),
    ];
    (escapes.iter()).fold(abbreviate(text, LONGEST_LINE), |text, (from, to)| {
        text.replace(from, to)
    })
}

fn location(path: &str, line: u32) -> Value {
    json!({"physicalLocation": {
        "artifactLocation": {"uri": utf8_percent_encode(path, ESCAPED_IN_PATHS).to_string(), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": line.max(1)},
    }})
}

fn frame_location(frame: &StackFrame) -> Option<Value> {
    let mut place = location(frame.path.as_ref()?, frame.line.unwrap_or(1));
    place["message"] = json!({"text": plain(&frame.to_string())});
    Some(place)
}

/// A SARIF file that is to be written.
pub struct Sarif(PathBuf);

impl Sarif {
    /// Fails now if the file cannot be written later. Earlier results in it are removed.
    pub fn new(path: &Path) -> Result<Self> {
        user_file::reserve(path, MARK).map(|()| Self(path.into()))
    }

    /// Writes the file.
    pub fn save(self, alerts: &[Alert]) -> Result<()> {
        let rules: BTreeMap<_, _> = alerts.iter().map(|one| (&one.kind, one.rule())).collect();
        let mut counts = BTreeMap::new();
        let result = |alert: &'_ Alert| {
            let number = counts.entry(alert.signature.clone()).or_insert(0);
            *number += 1;
            alert.result(*number)
        };
        let log = json!({
            "$schema": format!("https://json.schemastore.org/{MARK}.json"),
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {
                    "name": "pixelfuzz",
                    "semanticVersion": env!("CARGO_PKG_VERSION"),
                    "rules": rules.into_values().collect::<Vec<_>>(),
                }},
                "results": alerts.iter().map(result).collect::<Vec<_>>(),
            }],
        });
        user_file::write(&self.0, json::to_bytes(&log)?)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_message_has_no_link_and_a_path_is_a_uri() {
        assert_eq!(super::plain(r"[a](1) {0} \"), r"\[a\](1) {{0}} \\");
        let place = super::location("src/é #:.c", 0);
        assert_eq!(
            place["physicalLocation"]["artifactLocation"]["uri"],
            "src/%C3%A9%20%23%3A.c"
        );
    }
}
