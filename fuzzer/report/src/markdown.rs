//! A campaign's results as Markdown, for a job's summary or a comment, and a finding for an issue tracker.
//!
//! Whatever comes from the target stands in code spans and blocks, where it can neither link nor mention.

use std::fmt::Write;

use pixelfuzz_console::{abbreviate, count, format_duration, shell_words};
use pixelfuzz_harness::printable;
use pixelfuzz_store::contents::{Contents, FindingFiles};
use pixelfuzz_store::finding::{Finding, Status};

use crate::coverage::changed_lines;
use crate::summary::{labels, target_of, verdict};

/// How the file begins, by which a later run knows that it may replace it.
pub const MARK: &str = "## pixelfuzz";
/// GitHub takes comments of up to 65,536 characters.
const MOST_BYTES: usize = 50_000;
const LONGEST_LINE: usize = 200;
const MOST_STEPS: usize = 30;
const MOST_FRAMES: usize = 8;

/// More backticks than the text has in a row.
fn fence_for(text: &str, least: usize) -> String {
    let runs = text.split(|one| one != '`').map(str::len);
    "`".repeat(least.max(runs.max().unwrap_or(0) + 1))
}

fn span(text: &str) -> String {
    let text = abbreviate(text, LONGEST_LINE);
    let (fence, space) = (
        fence_for(&text, 1),
        if text.contains('`') { " " } else { "" },
    );
    format!("{fence}{space}{text}{space}{fence}")
}

fn block(lines: impl IntoIterator<Item = String>) -> String {
    let lines: Vec<_> = lines
        .into_iter()
        .map(|line| abbreviate(&line, LONGEST_LINE))
        .collect();
    let text = lines.join("\n");
    let fence = fence_for(&text, 3);
    format!("{fence}text\n{text}\n{fence}\n")
}

/// The steps and the stack.
fn details(finding: &Finding) -> String {
    let mut lines = Vec::new();
    let steps = (1..).zip(&finding.steps).take(MOST_STEPS);
    lines.extend(steps.map(|(number, step)| format!("{number}. {}", step.words)));
    if finding.steps.len() > MOST_STEPS {
        lines.push(format!("steps.txt has all {} steps.", finding.steps.len()));
    }
    for (number, frame) in finding.blamed_frames().take(MOST_FRAMES) {
        lines.extend((number == finding.blamed && !lines.is_empty()).then(String::new));
        lines.push(format!("#{number} {frame}"));
        lines.extend(frame.code.iter().map(|code| format!("    {code}")));
    }
    if lines.is_empty() {
        String::new()
    } else {
        block(lines)
    }
}

/// A bug report that stands by itself.
pub fn issue(files: &FindingFiles) -> String {
    let (finding, settings) = (&files.finding, files.finding.run.settings());
    let mut text = format!("{}\n\n", span(&finding.title));
    let start = if settings.android.is_some() {
        "Start"
    } else {
        "With an empty home folder, run"
    };
    let _ = write!(text, "{start} {}.", span(&shell_words(&settings.command)));
    if !settings.setup.is_empty() || settings.home.is_some() {
        text += " It must first be set up as the finding's steps.txt says.";
    }
    let _ = write!(text, "\n\n{}\n", details(finding));
    let _ = write!(
        text,
        "Found by pixelfuzz, with the signature {}.",
        span(&finding.signature)
    );
    text
}

fn headline(finding: &Finding) -> String {
    let mut labels = [vec![finding.severity.word()], labels(finding)].concat();
    labels.extend((finding.status == Status::Pending).then_some("not yet confirmed"));
    labels.extend(finding.flakiness.map(|_| "depends on chance"));
    format!("**{}:** {}", labels.join(", "), span(&finding.title))
}

fn figures(contents: &Contents) -> Option<String> {
    let number = |key: &str| contents.stats.get(key)?.parse::<u64>().ok();
    let time = format_duration(std::time::Duration::from_secs(number("run_time")?));
    let mut text = format!(
        "The search made {} in {time}",
        count(number("execs_done")?, "run", "runs")
    );
    if let (Some(found), Some(all @ 1..), true) = (
        number("edges_found"),
        number("total_edges"),
        contents.coverage.is_some(),
    ) {
        let _ = write!(text, ", and reached {found} of {all} blocks");
    }
    Some(text + ".")
}

/// The summary of a campaign.
pub fn summary(contents: &Contents) -> String {
    let findings = contents.findings();
    let mut text = format!(
        "{MARK} on {}\n\n{}\n",
        span(&target_of(contents)),
        verdict(&findings)
    );
    let (failing, others): (Vec<_>, Vec<_>) = findings.iter().partition(|one| one.fails());
    let mut left_out = 0;
    for finding in failing {
        let id = span(&printable(&finding.id));
        let entry = format!("\n{} (ID {id})\n\n{}", headline(finding), details(finding));
        if text.len() + entry.len() < MOST_BYTES {
            text += &entry;
        } else {
            left_out += 1;
        }
    }
    if left_out > 0 {
        let _ = writeln!(text, "\nThe report has {left_out} more.");
    }
    if let [first, rest @ ..] = &contents
        .coverage
        .as_ref()
        .map(changed_lines)
        .unwrap_or_default()[..]
    {
        let _ = writeln!(text, "\n### The change\n\n{first}");
        if !rest.is_empty() {
            let _ = write!(
                text,
                "\n{}",
                block(rest.iter().map(|line| line.trim().into()))
            );
        }
    }
    let old: Vec<_> = others
        .iter()
        .filter(|one| one.is_old())
        .take(MOST_STEPS)
        .collect();
    if !old.is_empty() {
        text += "\n### Known\n\n";
        text.extend(
            old.iter()
                .map(|finding| format!("- {}\n", headline(finding))),
        );
    }
    text.extend(figures(contents).map(|figures| format!("\n{figures}\n")));
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_cannot_leave_its_span_or_block() {
        assert_eq!(span("`a` @b\n# c"), "`` `a` @b\\n# c ``");
        assert_eq!(
            block(["```".into(), "<b>".into()]),
            "````text\n```\n<b>\n````\n"
        );
    }
}
