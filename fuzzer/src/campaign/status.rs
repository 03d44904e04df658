//! A campaign's progress in words.

use std::path::Path;
use std::time::SystemTime;

use pixelfuzz_harness::{CoverageMode, printable};

use super::progress::{Progress, Saved};
use crate::console::{count, own_command, shell_words, span};
use crate::{findings, report};

fn with_last(number: usize, last: Option<SystemTime>) -> String {
    match last {
        Some(time) => format!(
            "{number}, last {} ago",
            span(time.elapsed().unwrap_or_default())
        ),
        None => number.to_string(),
    }
}

fn coverage(progress: &Progress) -> String {
    let screens = count(progress.screens, "screen", "screens");
    match (progress.coverage, progress.screens) {
        (_, 0) => code_coverage(progress),
        (CoverageMode::None, _) => screens,
        _ => format!("{} and {screens}", code_coverage(progress)),
    }
}

fn code_coverage(progress: &Progress) -> String {
    let unit = match progress.coverage {
        CoverageMode::None => return "no coverage".to_owned(),
        CoverageMode::Afl => "edges",
        CoverageMode::Breakpoints => "blocks",
    };
    format!(
        "{} of {} {unit} ({:.1}%)",
        progress.covered,
        progress.map_size,
        progress.percent_covered()
    )
}

/// The lines of the live screen.
pub fn screen(progress: &Progress) -> Vec<String> {
    let Progress {
        queue, settings, ..
    } = progress;
    let saved = |saved: Saved| with_last(saved.count, saved.last);
    let rows = [
        ("target", shell_words(&settings.command)),
        (
            "engine",
            format!(
                "{} reset, {} clock, {:.1}% stable",
                progress.reset,
                settings.clock,
                progress.percent_stable()
            ),
        ),
        ("time", span(progress.elapsed())),
        (
            "runs",
            format!(
                "{}, {:.1} a second",
                progress.runs,
                progress.recent_runs_per_second()
            ),
        ),
        (
            "actions",
            format!(
                "{}, {:.0} a second",
                progress.actions,
                progress.actions_per_second()
            ),
        ),
        ("coverage", coverage(progress)),
        (
            "queue",
            format!(
                "{}; {} favoured, {} not yet mutated",
                with_last(queue.entries, queue.last_find),
                queue.favoured,
                queue.pending
            ),
        ),
        ("crashes", saved(progress.crashes)),
        ("hangs", saved(progress.hangs)),
        ("findings", findings::overview(&progress.findings)),
    ];
    let rows = rows
        .into_iter()
        .map(|(name, value)| format!("  {name:<9} {value}"));
    let last = match progress.ended {
        None => "  Ctrl-C stops the campaign.",
        Some(_) => {
            "  The search is over, and findings are being finished. Ctrl-C leaves them pending."
        }
    };
    [String::new()]
        .into_iter()
        .chain(rows)
        .chain([String::new(), last.into()])
        .collect()
}

/// One line for a log.
pub fn line(progress: &Progress) -> String {
    let findings = findings::overview(&progress.findings);
    if progress.ended.is_some() {
        return format!(
            "[{} after the search] findings: {findings}",
            span(progress.overtime())
        );
    }
    format!(
        "[{}] {}, {:.0} actions/s, {}, {} in the queue, {}, {}; findings: {findings}",
        span(progress.elapsed()),
        count(progress.runs, "run", "runs"),
        progress.actions_per_second(),
        coverage(progress),
        progress.queue.entries,
        count(progress.crashes.count, "crash", "crashes"),
        count(progress.hangs.count, "hang", "hangs"),
    )
}

/// What is printed at the end. `reason` completes the word "Stopped".
pub fn summary(progress: &Progress, reason: &str, folder: &Path) -> String {
    let mut lines = vec![
        format!(
            "Stopped {reason} after {}: {}, {} ({:.0} a second).",
            span(progress.elapsed()),
            count(progress.runs, "run", "runs"),
            count(progress.actions, "action", "actions"),
            progress.actions_per_second(),
        ),
        format!(
            "Reached {}. Saved {}, {} and {} in {}.",
            coverage(progress),
            count(progress.queue.entries, "queue entry", "queue entries"),
            count(progress.crashes.count, "crash", "crashes"),
            count(progress.hangs.count, "hang", "hangs"),
            printable(&folder.to_string_lossy()),
        ),
    ];
    let page = folder.join(report::FILE_NAME);
    lines.push(format!(
        "The report is {}",
        printable(&page.to_string_lossy())
    ));
    lines.extend(findings::summary(
        &progress.findings,
        folder,
        progress.network,
    ));
    if progress.findings.is_empty() {
        let replay = own_command("replay", progress.network, &folder.join("queue"));
        lines.push(format!(
            "\nNo findings. To replay what it explored:\n  {replay}"
        ));
    }
    lines.join("\n")
}
