//! A campaign's statistics in words.

use std::time::SystemTime;

use pixelfuzz_console::{count, format_duration, shell_words};
use pixelfuzz_harness::{CoverageMode, printable};
use pixelfuzz_report as report;
use pixelfuzz_store::command_map::Reach;
use pixelfuzz_store::coverage::SavedCoverage;
use pixelfuzz_store::permissions::{Permissions, own_command};

use crate::campaign::Campaign;
use crate::properties::Property;
use crate::stats::Stats;

fn with_last(number: usize, last: Option<SystemTime>) -> String {
    match last.map(|time| format_duration(time.elapsed().unwrap_or_default())) {
        Some(age) => format!("{number}, last {age} ago"),
        None => number.to_string(),
    }
}

fn coverage(campaign: &Campaign, stats: &Stats) -> String {
    let (covered, size) = (stats.covered.count, campaign.description.map_size);
    let share = |unit| {
        format!(
            "{covered} of {size} {unit} ({:.1}%)",
            stats.percent_covered()
        )
    };
    let screens = count(stats.screens, "screen", "screens");
    let code = match campaign.description.coverage {
        _ if campaign.description.has_hashed_lines => {
            count(covered, "block or line", "blocks and lines")
        }
        CoverageMode::None if stats.screens > 0 => return screens,
        CoverageMode::None => "no coverage".to_owned(),
        CoverageMode::Afl => share("edges"),
        CoverageMode::Breakpoints => share("blocks"),
        CoverageMode::Lines => share("lines"),
        // These maps have a fixed size, which tells nothing of the program's.
        CoverageMode::Qemu => count(covered, "edge", "edges"),
        CoverageMode::Jacoco => count(covered, "probe or activity", "probes and activities"),
        CoverageMode::Activities => count(covered, "activity", "activities"),
    };
    match stats.screens {
        0 => code,
        _ => format!("{code} and {screens}"),
    }
}

/// How many entries of menus have run, if any are known.
fn commands(stats: &Stats) -> Option<String> {
    let [found, run] = [Reach::Disabled, Reach::Run].map(|least| stats.commands.count(least));
    (found > 0).then(|| format!("{run} of {found}"))
}

fn engine(campaign: &Campaign, stats: &Stats) -> String {
    let (plan, workers) = (campaign.plan, campaign.plan.options.workers);
    let restarts = count(stats.restarts, "worker restart", "worker restarts");
    let mut parts = vec![format!("{} reset", campaign.manifest.reset)];
    parts.extend((!plan.is_bytes()).then(|| format!("{} clock", plan.settings.clock)));
    parts.push(format!("{:.1}% stable", stats.percent_stable()));
    parts.extend((workers > 1).then(|| format!("{workers} workers")));
    parts.extend((stats.restarts > 0).then_some(restarts));
    parts.join(", ")
}

/// The lines of the live screen.
pub fn screen(campaign: &Campaign, stats: &Stats) -> Vec<String> {
    let mut lines = vec![String::new()];
    let mut row = |name, value| lines.push(format!("  {name:<9} {value}"));
    row("target", shell_words(&campaign.plan.settings.command));
    row("engine", engine(campaign, stats));
    row("time", format_duration(stats.elapsed()));
    let speed = stats.recent_runs_per_second();
    row("runs", format!("{}, {speed:.1} a second", stats.runs));
    if !campaign.plan.is_bytes() {
        let speed = stats.actions_per_second();
        row("actions", format!("{}, {speed:.0} a second", stats.actions));
    }
    row("coverage", coverage(campaign, stats));
    if let Some(commands) = commands(stats) {
        row("commands", format!("{commands} run"));
    }
    let (entries, queue) = (with_last(stats.entries, stats.last_find), stats.queue);
    let kinds = format!(
        "{} favoured, {} not yet mutated",
        queue.favoured, queue.pending
    );
    let imported = match stats.imported {
        0 => String::new(),
        number => format!(", {number} from other campaigns"),
    };
    row("queue", format!("{entries}; {kinds}{imported}"));
    row(
        "crashes",
        with_last(stats.crashes.count, stats.crashes.last),
    );
    row("hangs", with_last(stats.hangs.count, stats.hangs.last));
    row("findings", report::overview(&stats.findings));
    let last = if stats.ended.is_some() {
        "  The search is over, and findings are being finished. Ctrl-C leaves them pending."
    } else {
        "  Ctrl-C stops the campaign."
    };
    lines.extend([String::new(), last.into()]);
    lines
}

/// One line for a log.
pub fn line(campaign: &Campaign, stats: &Stats) -> String {
    let findings = report::overview(&stats.findings);
    if stats.ended.is_some() {
        let overtime = format_duration(stats.overtime());
        return format!("[triage, {overtime}] findings: {findings}");
    }
    let speed = if campaign.plan.is_bytes() {
        format!("{:.1} runs/s", stats.runs_per_second())
    } else {
        format!("{:.0} actions/s", stats.actions_per_second())
    };
    let commands = commands(stats).map_or_else(String::new, |both| format!(", {both} commands"));
    format!(
        "[{}] {}, {speed}, {}{commands}, {} in the queue, {}, {}; findings: {findings}",
        format_duration(stats.elapsed()),
        count(stats.runs, "run", "runs"),
        coverage(campaign, stats),
        stats.entries,
        count(stats.crashes.count, "crash", "crashes"),
        count(stats.hangs.count, "hang", "hangs"),
    )
}

/// What is printed at the end.
pub fn summary(campaign: &Campaign, stats: &Stats, saved: Option<&SavedCoverage>) -> String {
    let (folder, permissions) = (
        campaign.folder.path(),
        Permissions::of(&campaign.plan.settings),
    );
    let reason = stats.ended.map_or("by an error", |(_, reason)| reason);
    let runs = count(stats.runs, "run", "runs");
    let work = if campaign.plan.is_bytes() {
        format!("{runs} ({:.1} a second)", stats.runs_per_second())
    } else {
        let (actions, speed) = (
            count(stats.actions, "action", "actions"),
            stats.actions_per_second(),
        );
        format!("{runs}, {actions} ({speed:.0} a second)")
    };
    let mut time = format_duration(stats.elapsed());
    if !stats.earlier.time.is_zero() {
        time.push_str(" in all");
    }
    let page = printable(&folder.join(report::FILE_NAME).to_string_lossy());
    let mut lines = vec![
        format!("Stopped {reason} after {time}: {work}."),
        format!(
            "Reached {}. Saved {}, {} and {} in {}.",
            coverage(campaign, stats),
            count(stats.entries, "queue entry", "queue entries"),
            count(stats.crashes.count, "crash", "crashes"),
            count(stats.hangs.count, "hang", "hangs"),
            printable(&folder.to_string_lossy()),
        ),
    ];
    if let all @ 1.. = campaign.plan.stored.entries.len() {
        let done = campaign.contributions().have_run.len();
        lines.push(format!(
            "Ran {done} of {}, the best first.",
            count(all, "stored entry", "stored entries")
        ));
    }
    lines.extend(
        campaign
            .plan
            .options
            .properties
            .iter()
            .map(Property::summary),
    );
    lines.extend(saved.into_iter().flat_map(report::changed_lines));
    lines.push(format!("The report is {page}"));
    lines.extend(report::summary(&stats.findings, folder, &permissions));
    if stats.findings.is_empty() {
        let replay = own_command("replay", &permissions, &folder.join("queue"));
        lines.push(format!(
            "\nNo findings. To replay what it explored:\n  {replay}"
        ));
    }
    lines.join("\n")
}
