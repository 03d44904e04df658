//! The list of findings that a command prints at its end.

use std::path::Path;

use pixelfuzz_console::count;
use pixelfuzz_harness::printable;
use pixelfuzz_store::FINDINGS;
use pixelfuzz_store::finding::{Finding, Status};
use pixelfuzz_store::permissions::{Permissions, own_command};

use crate::steps::explain;

/// A longer script is left to its file.
const MOST_SHOWN_STEPS: usize = 8;
const LONGEST_LINE: usize = 200;

fn line(text: &str) -> String {
    let text = printable(text);
    match text.char_indices().nth(LONGEST_LINE) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

/// How many findings there are of each status, as in `2 confirmed, 1 pending`.
pub fn overview(findings: &[Finding]) -> String {
    let statuses = [
        (Status::Confirmed, "confirmed"),
        (Status::Pending, "pending"),
        (Status::Unconfirmed, "unconfirmed"),
        (Status::Fixed, "fixed"),
    ];
    let parts = statuses.into_iter().filter_map(|(status, word)| {
        let number = findings.iter().filter(|one| one.status == status).count();
        (number > 0 || status == Status::Confirmed).then(|| format!("{number} {word}"))
    });
    parts.collect::<Vec<_>>().join(", ")
}

/// The lines that list `findings`, which must be sorted by rank. `folder` is the campaign's.
pub fn summary(findings: &[Finding], folder: &Path, permissions: &Permissions) -> Vec<String> {
    let mut lines = Vec::new();
    for group in findings.chunk_by(|one, other| one.status == other.status) {
        let (status, size) = (group[0].status, group.len());
        lines.push(match status {
            Status::Confirmed => format!(
                "\n{}:",
                count(size, "confirmed finding", "confirmed findings")
            ),
            Status::Pending => format!("\n{size} not yet confirmed:"),
            Status::Unconfirmed => {
                format!("\n{size} unconfirmed, which may not show on a desktop:")
            }
            Status::Fixed => format!("\n{size} fixed, which the application no longer shows:"),
            Status::Merged => format!("\n{size} merged into others:"),
            Status::Slow => format!(
                "\n{} only slow work, and no finding.",
                count(size, "hang was", "hangs were")
            ),
        });
        for finding in group.iter().filter(|_| status != Status::Slow) {
            let known = if finding.known { ", known" } else { "" };
            lines.push(format!(
                "\n  [{}{known}] {}",
                finding.severity.word(),
                line(&finding.title)
            ));
            if status == Status::Confirmed && finding.steps.len() <= MOST_SHOWN_STEPS {
                let steps = finding.steps.iter().zip(1..);
                lines.extend(
                    steps.map(|(step, number)| format!("    {number}. {}", line(&step.words))),
                );
            } else if status == Status::Confirmed {
                lines.push(format!(
                    "    Its {} steps are in steps.txt.",
                    finding.steps.len()
                ));
            } else if status == Status::Unconfirmed {
                let cause = finding.flakiness.map_or(
                    "New processes on the real clock did not repeat it.",
                    explain,
                );
                lines.push(format!("    {cause}"));
            }
            if !finding.merged.is_empty() {
                let others = count(
                    finding.merged.len(),
                    "further symptom is",
                    "further symptoms are",
                );
                lines.push(format!("    {others} listed in the report."));
            }
            lines.push(format!(
                "    {}",
                own_command(
                    "replay",
                    permissions,
                    &folder.join(FINDINGS).join(&finding.id)
                )
            ));
        }
    }
    if findings.iter().any(Finding::is_unfinished) {
        let command = own_command("triage", permissions, folder);
        lines.push(format!(
            "\nTo confirm or shorten what there was no time for:\n  {command}"
        ));
    }
    lines
}
