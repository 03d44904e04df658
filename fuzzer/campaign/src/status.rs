//! A campaign's progress in words.

use std::path::Path;
use std::time::SystemTime;

use pixelfuzz_harness::{CoverageMode, Mode, printable};

use super::progress::{Progress, Saved};
use pixelfuzz_console::{count, format_duration, shell_words};
use pixelfuzz_report as report;
use pixelfuzz_store::permissions::Permissions;
use pixelfuzz_store::permissions::own_command;
use pixelfuzz_triage::findings;

fn with_last(number: usize, last: Option<SystemTime>) -> String {
    match last {
        Some(time) => format!(
            "{number}, last {} ago",
            format_duration(time.elapsed().unwrap_or_default())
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
        // These maps have a fixed size, which tells nothing of the program's.
        CoverageMode::Qemu => return count(progress.covered.count, "edge", "edges"),
        CoverageMode::Jacoco => {
            return count(
                progress.covered.count,
                "probe or activity",
                "probes and activities",
            );
        }
        CoverageMode::Activities => return count(progress.covered.count, "activity", "activities"),
        CoverageMode::Afl => "edges",
        CoverageMode::Breakpoints => "blocks",
    };
    format!(
        "{} of {} {unit} ({:.1}%)",
        progress.covered.count,
        progress.map_size,
        progress.percent_covered()
    )
}

fn has_actions(progress: &Progress) -> bool {
    progress.settings.mode == Mode::Gui
}

fn engine(progress: &Progress) -> String {
    let mut parts = vec![format!("{} reset", progress.reset)];
    parts.extend(has_actions(progress).then(|| format!("{} clock", progress.settings.clock)));
    parts.push(format!("{:.1}% stable", progress.percent_stable()));
    parts.extend((progress.workers > 1).then(|| format!("{} workers", progress.workers)));
    parts.extend(
        (progress.restarts > 0)
            .then(|| count(progress.restarts, "worker restart", "worker restarts")),
    );
    parts.join(", ")
}

/// The lines of the live screen.
pub fn screen(progress: &Progress) -> Vec<String> {
    let Progress {
        queue, settings, ..
    } = progress;
    let saved = |saved: Saved| with_last(saved.count, saved.last);
    let imported = match progress.imported {
        0 => String::new(),
        number => format!(", {number} from other campaigns"),
    };
    let rows = [
        ("target", shell_words(&settings.command)),
        ("engine", engine(progress)),
        ("time", format_duration(progress.elapsed())),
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
                "{}; {} favoured, {} not yet mutated{imported}",
                with_last(progress.entries, progress.last_find),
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
        .filter(|(name, _)| *name != "actions" || has_actions(progress))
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
            format_duration(progress.overtime())
        );
    }
    let speed = if has_actions(progress) {
        format!("{:.0} actions/s", progress.actions_per_second())
    } else {
        format!("{:.1} runs/s", progress.runs_per_second())
    };
    format!(
        "[{}] {}, {speed}, {}, {} in the queue, {}, {}; findings: {findings}",
        format_duration(progress.elapsed()),
        count(progress.runs, "run", "runs"),
        coverage(progress),
        progress.entries,
        count(progress.crashes.count, "crash", "crashes"),
        count(progress.hangs.count, "hang", "hangs"),
    )
}

/// What is printed at the end.
pub fn summary(progress: &Progress, folder: &Path) -> String {
    let (reason, runs) = (
        progress.ended.map_or("by an error", |(_, reason)| reason),
        count(progress.runs, "run", "runs"),
    );
    let work = if has_actions(progress) {
        format!(
            "{runs}, {} ({:.0} a second)",
            count(progress.actions, "action", "actions"),
            progress.actions_per_second()
        )
    } else {
        format!("{runs} ({:.1} a second)", progress.runs_per_second())
    };
    let in_all = if progress.earlier.time.is_zero() {
        ""
    } else {
        " in all"
    };
    let mut lines = vec![
        format!(
            "Stopped {reason} after {}{in_all}: {work}.",
            format_duration(progress.elapsed())
        ),
        format!(
            "Reached {}. Saved {}, {} and {} in {}.",
            coverage(progress),
            count(progress.entries, "queue entry", "queue entries"),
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
        &Permissions::of(&progress.settings),
    ));
    if progress.findings.is_empty() {
        let replay = own_command(
            "replay",
            &Permissions::of(&progress.settings),
            &folder.join("queue"),
        );
        lines.push(format!(
            "\nNo findings. To replay what it explored:\n  {replay}"
        ));
    }
    lines.join("\n")
}
