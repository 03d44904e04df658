//! A campaign's statistics in words.

use std::path::Path;
use std::time::SystemTime;

use pixelfuzz_harness::{CoverageMode, Mode, printable};

use crate::stats::{Saved, Stats};
use pixelfuzz_console::{count, format_duration, shell_words};
use pixelfuzz_report as report;
use pixelfuzz_store::permissions::Permissions;
use pixelfuzz_store::permissions::own_command;

fn with_last(number: usize, last: Option<SystemTime>) -> String {
    match last {
        Some(time) => format!(
            "{number}, last {} ago",
            format_duration(time.elapsed().unwrap_or_default())
        ),
        None => number.to_string(),
    }
}

fn coverage(stats: &Stats) -> String {
    let screens = count(stats.screens, "screen", "screens");
    match (stats.coverage, stats.screens) {
        (_, 0) => code_coverage(stats),
        (CoverageMode::None, _) => screens,
        _ => format!("{} and {screens}", code_coverage(stats)),
    }
}

fn code_coverage(stats: &Stats) -> String {
    let unit = match stats.coverage {
        CoverageMode::None => return "no coverage".to_owned(),
        // These maps have a fixed size, which tells nothing of the program's.
        CoverageMode::Qemu => return count(stats.covered.count, "edge", "edges"),
        CoverageMode::Jacoco => {
            return count(
                stats.covered.count,
                "probe or activity",
                "probes and activities",
            );
        }
        CoverageMode::Activities => return count(stats.covered.count, "activity", "activities"),
        CoverageMode::Afl => "edges",
        CoverageMode::Breakpoints => "blocks",
    };
    format!(
        "{} of {} {unit} ({:.1}%)",
        stats.covered.count,
        stats.map_size,
        stats.percent_covered()
    )
}

fn has_actions(stats: &Stats) -> bool {
    stats.settings.mode == Mode::Gui
}

fn engine(stats: &Stats) -> String {
    let mut parts = vec![format!("{} reset", stats.reset)];
    parts.extend(has_actions(stats).then(|| format!("{} clock", stats.settings.clock)));
    parts.push(format!("{:.1}% stable", stats.percent_stable()));
    parts.extend((stats.workers > 1).then(|| format!("{} workers", stats.workers)));
    parts.extend(
        (stats.restarts > 0).then(|| count(stats.restarts, "worker restart", "worker restarts")),
    );
    parts.join(", ")
}

/// The lines of the live screen.
pub fn screen(stats: &Stats) -> Vec<String> {
    let Stats {
        queue, settings, ..
    } = stats;
    let saved = |saved: Saved| with_last(saved.count, saved.last);
    let imported = match stats.imported {
        0 => String::new(),
        number => format!(", {number} from other campaigns"),
    };
    let rows = [
        ("target", shell_words(&settings.command)),
        ("engine", engine(stats)),
        ("time", format_duration(stats.elapsed())),
        (
            "runs",
            format!(
                "{}, {:.1} a second",
                stats.runs,
                stats.recent_runs_per_second()
            ),
        ),
        (
            "actions",
            format!(
                "{}, {:.0} a second",
                stats.actions,
                stats.actions_per_second()
            ),
        ),
        ("coverage", coverage(stats)),
        (
            "queue",
            format!(
                "{}; {} favoured, {} not yet mutated{imported}",
                with_last(stats.entries, stats.last_find),
                queue.favoured,
                queue.pending
            ),
        ),
        ("crashes", saved(stats.crashes)),
        ("hangs", saved(stats.hangs)),
        ("findings", report::overview(&stats.findings)),
    ];
    let rows = rows
        .into_iter()
        .filter(|(name, _)| *name != "actions" || has_actions(stats))
        .map(|(name, value)| format!("  {name:<9} {value}"));
    let last = match stats.ended {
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
pub fn line(stats: &Stats) -> String {
    let findings = report::overview(&stats.findings);
    if stats.ended.is_some() {
        return format!(
            "[triage, {}] findings: {findings}",
            format_duration(stats.overtime())
        );
    }
    let speed = if has_actions(stats) {
        format!("{:.0} actions/s", stats.actions_per_second())
    } else {
        format!("{:.1} runs/s", stats.runs_per_second())
    };
    format!(
        "[{}] {}, {speed}, {}, {} in the queue, {}, {}; findings: {findings}",
        format_duration(stats.elapsed()),
        count(stats.runs, "run", "runs"),
        coverage(stats),
        stats.entries,
        count(stats.crashes.count, "crash", "crashes"),
        count(stats.hangs.count, "hang", "hangs"),
    )
}

/// What is printed at the end.
pub fn summary(stats: &Stats, folder: &Path) -> String {
    let (reason, runs) = (
        stats.ended.map_or("by an error", |(_, reason)| reason),
        count(stats.runs, "run", "runs"),
    );
    let work = if has_actions(stats) {
        format!(
            "{runs}, {} ({:.0} a second)",
            count(stats.actions, "action", "actions"),
            stats.actions_per_second()
        )
    } else {
        format!("{runs} ({:.1} a second)", stats.runs_per_second())
    };
    let in_all = if stats.earlier.time.is_zero() {
        ""
    } else {
        " in all"
    };
    let mut lines = vec![
        format!(
            "Stopped {reason} after {}{in_all}: {work}.",
            format_duration(stats.elapsed())
        ),
        format!(
            "Reached {}. Saved {}, {} and {} in {}.",
            coverage(stats),
            count(stats.entries, "queue entry", "queue entries"),
            count(stats.crashes.count, "crash", "crashes"),
            count(stats.hangs.count, "hang", "hangs"),
            printable(&folder.to_string_lossy()),
        ),
    ];
    let page = folder.join(report::FILE_NAME);
    lines.push(format!(
        "The report is {}",
        printable(&page.to_string_lossy())
    ));
    lines.extend(report::summary(
        &stats.findings,
        folder,
        &Permissions::of(&stats.settings),
    ));
    if stats.findings.is_empty() {
        let replay = own_command(
            "replay",
            &Permissions::of(&stats.settings),
            &folder.join("queue"),
        );
        lines.push(format!(
            "\nNo findings. To replay what it explored:\n  {replay}"
        ));
    }
    lines.join("\n")
}
