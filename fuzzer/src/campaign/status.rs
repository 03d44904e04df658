//! A campaign's progress in words.

use std::path::Path;
use std::time::{Duration, SystemTime};

use pixelfuzz_harness::{CoverageMode, printable};

use super::progress::{Finding, Progress};
use crate::console::{count, shell_words};

fn span(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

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
    let saved =
        |findings: &[Finding]| with_last(findings.len(), findings.last().map(|one| one.saved_at));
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
        ("crashes", saved(&progress.crashes)),
        ("hangs", saved(&progress.hangs)),
    ];
    let rows = rows
        .into_iter()
        .map(|(name, value)| format!("  {name:<9} {value}"));
    [String::new()]
        .into_iter()
        .chain(rows)
        .chain([String::new(), "  Ctrl-C stops the campaign.".into()])
        .collect()
}

/// One line for a log.
pub fn line(progress: &Progress) -> String {
    format!(
        "[{}] {}, {:.0} actions/s, {}, {} in the queue, {}, {}",
        span(progress.elapsed()),
        count(progress.runs, "run", "runs"),
        progress.actions_per_second(),
        coverage(progress),
        progress.queue.entries,
        count(progress.crashes.len(), "crash", "crashes"),
        count(progress.hangs.len(), "hang", "hangs"),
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
            count(progress.crashes.len(), "crash", "crashes"),
            count(progress.hangs.len(), "hang", "hangs"),
            printable(&folder.to_string_lossy()),
        ),
    ];
    if !progress.unconfirmed.is_empty() {
        let cases = count(
            progress.unconfirmed.len(),
            "crash or hang",
            "crashes or hangs",
        );
        lines.push(format!(
            "Set apart in its folder `unconfirmed`: {cases} that a restart did not repeat."
        ));
    }
    let program = std::env::args_os()
        .next()
        .unwrap_or_else(|| "pixelfuzz".into());
    let network = if progress.network {
        " --allow-network"
    } else {
        ""
    };
    let replay = |path: &Path| {
        let looks_like_a_flag = path.as_os_str().as_encoded_bytes().starts_with(b"-");
        let path = Path::new(if looks_like_a_flag { "." } else { "" }).join(path);
        format!(
            "  {} replay{network} {}",
            shell_words([&program]),
            shell_words([path])
        )
    };

    let mut findings: Vec<_> = progress.crashes.iter().chain(&progress.hangs).collect();
    findings.sort_by_key(|finding| (finding.outcome.to_string(), finding.actions));
    for kind in findings.chunk_by(|one, other| one.outcome == other.outcome) {
        let (shortest, actions) = (kind[0], count(kind[0].actions, "action", "actions"));
        lines.push(format!(
            "\nThe shortest {} has {actions}. To replay it:",
            shortest.outcome
        ));
        lines.push(replay(&shortest.path));
    }
    if findings.is_empty() {
        lines.push("\nTo replay what it explored:".to_owned());
        lines.push(replay(&folder.join("queue")));
    }
    lines.join("\n")
}
