//! The files that AFL++'s tools read.

use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, SystemTime};

use pixelfuzz_console::shell_words;
use pixelfuzz_harness::Result;
use pixelfuzz_harness::case::Law;
use pixelfuzz_store::Folder;
use pixelfuzz_store::finding::Status;
use pixelfuzz_store::manifest::Manifest;

use pixelfuzz_store::command_map::Reach;

use crate::campaign::Campaign;
use crate::stats::Stats;

const PLOT_HEADER: &str = "# relative_time, cycles_done, cur_item, corpus_count, pending_total, pending_favs, \
    map_size, saved_crashes, saved_hangs, max_depth, execs_per_sec, total_execs, edges_found\n";

/// Writes the files that do not change until the campaign is resumed.
pub fn begin(folder: &Folder, manifest: &Manifest, random_seed: u64) -> Result<()> {
    let words = manifest.settings().command.into_iter();
    let lines = words.map(|word| [word.as_bytes(), b"\n"].concat());
    folder.replace("cmdline", &lines.flatten().collect::<Vec<_>>())?;
    folder.replace("fuzzer_setup", setup(manifest, random_seed).as_bytes())?;
    if folder.path().join("plot_data").exists() {
        return Ok(());
    }
    folder.replace("plot_data", PLOT_HEADER.as_bytes())
}

/// `afl-whatsup` puts each value in double quotes and runs the file as a shell script.
fn shell_safe(text: &str) -> String {
    let is_plain =
        |character: char| character.is_ascii_alphanumeric() || " +,-./:=@_".contains(character);
    text.chars()
        .map(|character| if is_plain(character) { character } else { '_' })
        .collect()
}

/// Seconds since 1970, or 0 for never.
fn unix_time(time: Option<SystemTime>) -> u64 {
    time.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok())
        .map_or(0, |since| since.as_secs())
}

pub fn write_stats(campaign: &Campaign, stats: &Stats) -> Result<()> {
    let (queue, settings) = (&stats.queue, &campaign.plan.settings);
    let statuses = || stats.findings.iter().map(|one| one.status);
    let findings = |status| statuses().filter(|one| *one == status).count();
    let rate = |per_second: f64| format!("{per_second:.2}");
    let seconds = |time: Duration| format!("{:.1}", time.as_secs_f64());
    let checks = |law| stats.law_checks.get(&law).copied().unwrap_or(0);
    let idle_cycles = stats.cycles().saturating_sub(stats.cycles_at_last_find + 1);
    let version = concat!("pixelfuzz-", env!("CARGO_PKG_VERSION"));
    let target = settings.command.first().map(|name| name.to_string_lossy());
    let arguments: Vec<_> = std::env::args_os()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let fields: [(&str, &dyn std::fmt::Display); 59] = [
        ("start_time", &unix_time(Some(stats.started.0))),
        ("last_update", &unix_time(Some(SystemTime::now()))),
        ("run_time", &stats.elapsed().as_secs()),
        ("fuzzer_pid", &std::process::id()),
        ("cycles_done", &stats.cycles()),
        ("cycles_wo_finds", &idle_cycles),
        ("execs_done", &stats.runs),
        ("execs_per_sec", &rate(stats.runs_per_second())),
        ("execs_ps_last_min", &rate(stats.recent_runs_per_second())),
        ("corpus_count", &stats.entries),
        ("corpus_favored", &queue.favoured),
        ("corpus_imported", &stats.imported),
        ("max_depth", &queue.depth),
        ("cur_item", &queue.current),
        ("pending_favs", &queue.pending_favoured),
        ("pending_total", &queue.pending),
        ("stability", &format!("{:.2}%", stats.percent_stable())),
        ("bitmap_cvg", &format!("{:.2}%", stats.percent_covered())),
        ("saved_crashes", &stats.crashes.count),
        ("saved_hangs", &stats.hangs.count),
        ("last_find", &unix_time(stats.last_find)),
        ("last_crash", &unix_time(stats.crashes.last)),
        ("last_hang", &unix_time(stats.hangs.last)),
        ("exec_timeout", &settings.hang_limit().as_millis()),
        ("edges_found", &stats.covered.count),
        ("total_edges", &campaign.description.map_size),
        ("actions_done", &stats.actions),
        ("actions_per_sec", &rate(stats.actions_per_second())),
        ("actions_skipped", &stats.skipped_actions),
        ("screens_found", &stats.screens),
        ("commands_found", &stats.commands.count(Reach::Disabled)),
        ("commands_enabled", &stats.commands.count(Reach::Enabled)),
        ("commands_run", &stats.commands.count(Reach::Run)),
        ("checkpoints_held", &stats.checkpoints),
        ("findings_confirmed", &findings(Status::Confirmed)),
        ("findings_pending", &findings(Status::Pending)),
        ("findings_unconfirmed", &findings(Status::Unconfirmed)),
        ("findings_fixed", &findings(Status::Fixed)),
        ("slow_work", &findings(Status::Slow)),
        ("direct_only", &findings(Status::DirectOnly)),
        (
            "direct_agreement",
            &format!("{:.2}%", stats.percent_agreeing()),
        ),
        ("law_time", &seconds(stats.law_time)),
        ("leak_checks", &checks(Law::Leak)),
        ("undo_checks", &checks(Law::Undo)),
        ("reopen_checks", &checks(Law::Reopen)),
        ("triage_time", &seconds(stats.triage_time)),
        ("overtime", &seconds(stats.overtime())),
        ("solver_runs", &stats.solver_runs),
        ("solver_finds", &stats.solver_finds),
        ("workers", &campaign.plan.options.workers),
        ("worker_restarts", &stats.restarts),
        ("reset_mode", &campaign.manifest.reset),
        ("input_mode", &campaign.manifest.input_mode()),
        (
            "display_server",
            &(campaign.description.display).map_or("none".into(), |kind| kind.to_string()),
        ),
        ("coverage_mode", &campaign.description.coverage),
        ("clock_mode", &settings.clock),
        ("afl_banner", &shell_safe(&target.unwrap_or_default())),
        ("afl_version", &version),
        ("command_line", &shell_safe(&arguments.join(" "))),
    ];
    let lines = fields.map(|(key, value)| format!("{key:<17} : {value}\n"));
    (campaign.folder).replace("fuzzer_stats", lines.concat().as_bytes())
}

pub fn add_to_plot(folder: &Folder, stats: &Stats) -> Result<()> {
    let queue = &stats.queue;
    folder.add_to_plot(&format!(
        "{}, {}, {}, {}, {}, {}, {:.2}%, {}, {}, {}, {:.2}, {}, {}\n",
        stats.elapsed().as_secs(),
        stats.cycles(),
        queue.current,
        stats.entries,
        queue.pending,
        queue.pending_favoured,
        stats.percent_covered(),
        stats.crashes.count,
        stats.hangs.count,
        queue.depth,
        stats.recent_runs_per_second(),
        stats.runs,
        stats.covered.count,
    ))
}

fn setup(manifest: &Manifest, random_seed: u64) -> String {
    let mut text = "# surroundings:\n".to_owned();
    for (name, value) in &manifest.display_settings {
        let _ = writeln!(text, "# {name}: {value}");
    }
    format!(
        "{text}# random seed: {random_seed}\n# command line:\n{}\n",
        shell_words(std::env::args_os())
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_target_name_cannot_run_commands() {
        assert_eq!(super::shell_safe("./a b\"$(c)`d`\\\n"), "./a b___c__d___");
    }
}
