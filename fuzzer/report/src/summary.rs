//! The list of findings that a command prints at its end.

use std::path::Path;

use pixelfuzz_console::{abbreviate, count, shell_words};
use pixelfuzz_harness::DisplayKind;
use pixelfuzz_store::FINDINGS;
use pixelfuzz_store::contents::Contents;
use pixelfuzz_store::finding::{Finding, OtherDisplay, Severity, Status, Step};
use pixelfuzz_store::permissions::{Permissions, own_command};

use crate::steps::explain;
use crate::symbol_packages::advice;

/// A longer script is left to its file.
const MOST_SHOWN_STEPS: usize = 8;
const LONGEST_LINE: usize = 200;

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

pub(crate) fn target_of(contents: &Contents) -> String {
    match &contents.manifest {
        Some(manifest) => shell_words(manifest.settings().command),
        None => "an unknown target".into(),
    }
}

/// What is said of a finding beside its severity.
pub(crate) fn labels(finding: &Finding) -> Vec<&'static str> {
    let lacks_it = |server| {
        finding.other_display
            == Some(OtherDisplay {
                server,
                shows: Some(false),
            })
    };
    let all = [
        (finding.known, "known"),
        (finding.new == Some(true) && !finding.known, "new"),
        (finding.new == Some(false), "in the base too"),
        (finding.toolkit, "the toolkit's"),
        (lacks_it(DisplayKind::X11), "only on Wayland"),
        (lacks_it(DisplayKind::Wayland), "only on X11"),
    ];
    all.into_iter()
        .filter_map(|(holds, label)| holds.then_some(label))
        .collect()
}

/// The sentence with which a report begins.
pub(crate) fn verdict(findings: &[Finding]) -> String {
    let failing = || findings.iter().filter(|one| one.fails());
    let with = |severity: Severity| {
        let number = failing().filter(|one| one.severity == severity).count();
        (number > 0).then(|| format!("{number} {}", severity.word()))
    };
    let parts: Vec<_> = [Severity::High, Severity::Medium, Severity::Low]
        .into_iter()
        .filter_map(with)
        .collect();
    let first = match failing().count() {
        0 => "No new findings.".into(),
        number => format!(
            "{}: {}.",
            count(number, "new finding", "new findings"),
            parts.join(", ")
        ),
    };
    match findings
        .iter()
        .filter(|one| one.is_old() && one.status != Status::Fixed)
        .count()
    {
        0 => first,
        old => format!(
            "{first} {} known.",
            count(old, "finding is", "findings are")
        ),
    }
}

/// The steps of a finding, or why it is unconfirmed.
fn details(finding: &Finding) -> Vec<String> {
    let step =
        |(number, step): (_, &Step)| format!("{number}. {}", abbreviate(&step.words, LONGEST_LINE));
    let mut lines = match (finding.status, finding.steps.len(), finding.flakiness) {
        (Status::Confirmed, ..=MOST_SHOWN_STEPS, _) => {
            (1..).zip(&finding.steps).map(step).collect()
        }
        (Status::Confirmed, steps, _) => vec![format!("Its {steps} steps are in steps.txt.")],
        (Status::Unconfirmed, _, Some(cause)) => vec![explain(cause).into()],
        (Status::Unconfirmed, ..) => {
            vec!["New processes on the real clock did not repeat it.".into()]
        }
        _ => Vec::new(),
    };
    if let number @ 1.. = finding.merged.len() {
        let others = count(number, "further symptom is", "further symptoms are");
        lines.push(format!("{others} listed in the report."));
    }
    lines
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
            Status::DirectOnly => format!(
                "\n{} only with direct input, which no user can give, and no finding.",
                count(size, "failure shows", "failures show")
            ),
        });
        for finding in group.iter().filter(|_| !status.is_dismissed()) {
            let labels = [vec![finding.severity.word()], labels(finding)].concat();
            let title = abbreviate(&finding.title, LONGEST_LINE);
            lines.push(format!("\n  [{}] {title}", labels.join(", ")));
            let path = folder.join(FINDINGS).join(&finding.id);
            let replay = own_command("replay", permissions, &path);
            for detail in details(finding).into_iter().chain([replay]) {
                lines.push(format!("    {detail}"));
            }
        }
    }
    lines.extend(advice(findings).map(|advice| format!("\n{advice}")));
    if findings.iter().any(Finding::is_unfinished) {
        let command = own_command("triage", permissions, folder);
        lines.push(format!(
            "\nTo confirm or shorten what there was no time for:\n  {command}"
        ));
    }
    lines
}
