//! The contents of the files that AFL++'s tools read.

use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::time::SystemTime;

use super::progress::Progress;
use pixelfuzz_console::shell_words;
use pixelfuzz_store::manifest::Manifest;
use pixelfuzz_triage::findings::Status;

pub const PLOT_HEADER: &str = "# relative_time, cycles_done, cur_item, corpus_count, pending_total, pending_favs, \
    map_size, saved_crashes, saved_hangs, max_depth, execs_per_sec, total_execs, edges_found\n";

/// `afl-whatsup` puts each value in double quotes and runs the file as a shell script.
fn harmless(text: &str) -> String {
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

pub fn stats(progress: &Progress) -> String {
    let queue = &progress.queue;
    let findings = |status| {
        progress
            .findings
            .iter()
            .filter(|one| one.status == status)
            .count()
    };
    let target = progress
        .settings
        .command
        .first()
        .map(|name| name.to_string_lossy())
        .unwrap_or_default();
    let arguments: Vec<_> = std::env::args_os()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let fields: [(&str, &dyn std::fmt::Display); 48] = [
        ("start_time", &unix_time(Some(progress.started_at))),
        ("last_update", &unix_time(Some(SystemTime::now()))),
        ("run_time", &progress.elapsed().as_secs()),
        ("fuzzer_pid", &std::process::id()),
        ("cycles_done", &progress.cycles()),
        (
            "cycles_wo_finds",
            &progress
                .cycles()
                .saturating_sub(progress.cycles_at_last_find + 1),
        ),
        ("execs_done", &progress.runs),
        (
            "execs_per_sec",
            &format!("{:.2}", progress.runs_per_second()),
        ),
        (
            "execs_ps_last_min",
            &format!("{:.2}", progress.recent_runs_per_second()),
        ),
        ("corpus_count", &progress.entries),
        ("corpus_favored", &queue.favoured),
        ("corpus_imported", &progress.imported),
        ("max_depth", &queue.depth),
        ("cur_item", &queue.current),
        ("pending_favs", &queue.pending_favoured),
        ("pending_total", &queue.pending),
        ("stability", &format!("{:.2}%", progress.percent_stable())),
        ("bitmap_cvg", &format!("{:.2}%", progress.percent_covered())),
        ("saved_crashes", &progress.crashes.count),
        ("saved_hangs", &progress.hangs.count),
        ("last_find", &unix_time(progress.last_find)),
        ("last_crash", &unix_time(progress.crashes.last)),
        ("last_hang", &unix_time(progress.hangs.last)),
        ("exec_timeout", &progress.settings.hang_limit().as_millis()),
        ("edges_found", &progress.covered.count),
        ("total_edges", &progress.map_size),
        ("actions_done", &progress.actions),
        (
            "actions_per_sec",
            &format!("{:.2}", progress.actions_per_second()),
        ),
        ("actions_skipped", &progress.skipped_actions),
        ("screens_found", &progress.screens),
        ("checkpoints_held", &progress.checkpoints),
        ("findings_confirmed", &findings(Status::Confirmed)),
        ("findings_pending", &findings(Status::Pending)),
        ("findings_unconfirmed", &findings(Status::Unconfirmed)),
        ("findings_fixed", &findings(Status::Fixed)),
        ("slow_work", &findings(Status::Slow)),
        (
            "triage_time",
            &format!("{:.1}", progress.triage_time.as_secs_f64()),
        ),
        (
            "overtime",
            &format!("{:.1}", progress.overtime().as_secs_f64()),
        ),
        ("solver_runs", &progress.solver_runs),
        ("solver_finds", &progress.solver_finds),
        ("workers", &progress.workers),
        ("worker_restarts", &progress.restarts),
        ("reset_mode", &progress.reset),
        ("coverage_mode", &progress.coverage),
        ("clock_mode", &progress.settings.clock),
        ("afl_banner", &harmless(&target)),
        (
            "afl_version",
            &concat!("pixelfuzz-", env!("CARGO_PKG_VERSION")),
        ),
        ("command_line", &harmless(&arguments.join(" "))),
    ];
    fields.iter().fold(String::new(), |mut text, (key, value)| {
        let _ = writeln!(text, "{key:<17} : {value}");
        text
    })
}

pub fn plot_row(progress: &Progress) -> String {
    let queue = &progress.queue;
    format!(
        "{}, {}, {}, {}, {}, {}, {:.2}%, {}, {}, {}, {:.2}, {}, {}\n",
        progress.elapsed().as_secs(),
        progress.cycles(),
        queue.current,
        progress.entries,
        queue.pending,
        queue.pending_favoured,
        progress.percent_covered(),
        progress.crashes.count,
        progress.hangs.count,
        queue.depth,
        progress.recent_runs_per_second(),
        progress.runs,
        progress.covered.count,
    )
}

pub fn setup(record: &Manifest, random_seed: u64) -> String {
    let mut text = "# surroundings:\n".to_owned();
    for (name, value) in &record.display_settings {
        let _ = writeln!(text, "# {name}: {value}");
    }
    format!(
        "{text}# random seed: {random_seed}\n# command line:\n{}\n",
        shell_words(std::env::args_os())
    )
}

/// The target's words, one on each line.
pub fn command_line(record: &Manifest) -> Vec<u8> {
    record
        .settings()
        .command
        .iter()
        .flat_map(|word| [word.as_bytes(), b"\n"].concat())
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_target_name_cannot_run_commands() {
        assert_eq!(super::harmless("./a b\"$(c)`d`\\\n"), "./a b___c__d___");
    }
}
