//! Targets under `qemu-user`.

use crate::fixtures::{
    AARCH64, COMBINATION, COMBINATION_HOST, COMBINATION_PLUGIN, PARSER, PARSER_AFL,
};
use crate::support::{Finish, RESETS, TestDir};

const FOUR_STEPS: &str = "click 25 50\nclick 125 50\nclick 75 50\nclick 175 50";

#[test]
fn edges_lead_to_the_combination_from_a_snapshot() {
    let dir = TestDir::new();
    dir.ok("-o out -g -Q -s 1 -E 20000 --until-crash", &[&COMBINATION]);
    let stats = dir.stats();
    assert_eq!(
        ["coverage_mode", "reset_mode", "findings_confirmed"].map(|key| &stats[key]),
        ["qemu", "snapshot", "1"]
    );
    let steps = dir.read(&format!("{}/steps.txt", dir.only_finding()));
    assert!(!steps.contains("at once"), "{steps}");
}

/// Later copies find their code translated, which must change nothing.
#[test]
fn every_reset_and_every_copy_gives_the_same_edges() {
    let dir = TestDir::new();
    let replay = |reset| {
        dir.replay(
            &format!("-Q --repeat 3 --reset {reset}"),
            FOUR_STEPS,
            &[&COMBINATION],
        )
    };
    let runs: Vec<_> = RESETS.into_iter().flat_map(replay).collect();
    assert!(runs[0]["coverage_count"].as_u64() > Some(10), "{runs:?}");
    assert!(
        runs.iter()
            .all(|run| run["coverage_hash"] == runs[0]["coverage_hash"]),
        "{runs:?}"
    );
}

#[test]
fn cover_adds_a_library_that_only_copies_load() {
    let dir = TestDir::new();
    let edges = |flags: &str| {
        let runs = dir.replay(
            &format!("-Q --reset snapshot --repeat 3 {flags}"),
            FOUR_STEPS,
            &[&COMBINATION_HOST, &COMBINATION_PLUGIN],
        );
        assert!(
            runs.iter()
                .all(|run| run["outcome"] == "ok"
                    && run["coverage_count"] == runs[0]["coverage_count"]),
            "{runs:?}"
        );
        runs[0]["coverage_count"].as_u64().unwrap()
    };
    assert!(edges(&format!("--cover {}", *COMBINATION_PLUGIN)) > edges("") + 10);
}

#[test]
fn a_crash_on_another_processor_is_found() {
    let dir = TestDir::new();
    dir.run("-o out -g", &[&AARCH64]).errs(&["aarch64", "-Q"]);
    dir.ok(
        "-o out -g -Q --sysroot /usr/aarch64-linux-gnu --settle 100 -E 50 --until-crash",
        &[&AARCH64],
    );
    let stats = dir.stats();
    assert_eq!(
        ["reset_mode", "clock_mode", "findings_confirmed"].map(|key| &stats[key]),
        ["restart", "real", "1"]
    );
}

#[test]
fn file_mode_has_edges_too() {
    let dir = TestDir::new();
    dir.write("in/a", "fine");
    dir.write("words", "\"EXITING\"");
    dir.ok("-i in -o out -Q -s 1 -x words -E 300", &[&PARSER, "@@"]);
    assert!(
        dir.file_with("out/default/queue", "EXITING")
            .unwrap()
            .ends_with("+cov")
    );
}

/// The stand-in runs an AFL++ build, which has the same fork server and map as the real one.
#[test]
fn afl_qemu_trace_is_used_where_there_is_one() {
    let dir = TestDir::new();
    dir.shell_script("afl-qemu-trace", &format!("exec {}", *PARSER_AFL));
    let mut command = dir.command("-o out -Q -s 1 -E 50", &[&PARSER]);
    command
        .env("AFL_PATH", dir.path(""))
        .finish()
        .with_status(0)
        .says(&["under afl-qemu-trace"]);
    assert_ne!(dir.stats()["edges_found"], "0");
}
