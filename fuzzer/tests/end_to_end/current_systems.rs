//! What newer C libraries and toolkits do, and what else our traps and copies must bear.
//! `scripts/test` runs these in Debian 13 too.

use std::sync::LazyLock;

use crate::fixtures::{XCB, build};
use crate::support::TestDir;

static HAZARDS: LazyLock<String> = LazyLock::new(|| {
    build(
        "trap_hazards",
        &format!("gcc -fno-builtin trap_hazards.c {XCB}"),
    )
});

/// The word makes the runtime watch the sinks.
const PROBE: &str = "type \"pixelfuzzprobe\"";

#[track_caller]
fn assert_prints(flags: &str, actions: &str, target: &[&str], output: &str) {
    for run in TestDir::new().replay(flags, actions, target) {
        assert!(
            run["outcome"] == "ok" && run["output"] == output,
            "{target:?}: {run}"
        );
        assert_ne!(run["coverage_count"], 0, "{target:?} had no breakpoints");
    }
}

/// The glibc of Debian 13 calls `snprintf` with all signals blocked as it starts a thread.
#[test]
fn no_trap_or_hook_kills_a_target() {
    let actions = format!("{PROBE}\nclick 5 5\nclick 5 5");
    for hazard in [
        "thread",
        "masked-thread",
        "timer",
        "coroutine",
        "unterminated",
        "syscall",
        "sigblock",
        "sighold",
        "sigset",
        "protect",
    ] {
        assert_prints("", &actions, &[&HAZARDS, hazard], "survived\nsurvived\n");
    }
}

#[test]
fn a_target_may_be_started_with_its_signals_blocked() {
    let target = [&HAZARDS, "respawn"];
    assert_prints("", "click 5 5", &target, "survived\n");
}

#[test]
fn watched_comparisons_cause_no_crash() {
    let dir = TestDir::new();
    dir.script("in/click.pf", "type \"12\"\nclick 5 5");
    dir.ok("-i in -o out -g -s 1 -E 60", &[&HAZARDS, "unterminated"]);
    let stats = dir.stats();
    assert_ne!(stats["solver_runs"], "0");
    assert_eq!(stats["saved_crashes"], "0");
}

#[test]
fn the_c_library_gets_no_breakpoints() {
    let dir = TestDir::new();
    dir.script("case.pf", "click 5 5");
    dir.run("replay --cover libc case.pf", &[&HAZARDS, "thread"])
        .errs(&["a breakpoint would kill the target", "-Q"]);
}

#[test]
#[ignore = "needs mate-calc, so scripts/test runs it in Debian 13"]
fn a_calculator_survives_a_probe() {
    let runs = TestDir::new().replay("", &format!("{PROBE}\nkey Return"), &["mate-calc"]);
    assert_eq!(runs[0]["outcome"], "ok", "{runs:?}");
}

#[test]
fn a_copy_can_join_the_threads_of_its_original() {
    let program = build("old_threads", &format!("gcc old_threads.c {XCB}"));
    for target in [&[&*program][..], &[&program, "silent-kernel"]] {
        assert_prints(
            "--reset snapshot --repeat 2",
            "click 5 5",
            target,
            "returned 1\nsignalled 1\ncancelled 1\n",
        );
    }
}

#[test]
fn a_wait_that_has_run_out_is_not_taken_for_idleness() {
    let program = build("timed_waits", &format!("gcc timed_waits.c {XCB}"));
    let errors = "ETIMEDOUT ETIMEDOUT EAGAIN ETIMEDOUT ETIMEDOUT ETIMEDOUT ";
    assert_prints("--repeat 3", "click 5 5", &[&program], errors);
}

#[test]
fn an_image_loader_under_bwrap_does_not_prevent_a_snapshot() {
    let library = build(
        "libpool.so",
        "gcc -DLIBRARY -shared -fPIC image_loader_pool.c",
    );
    let program = build(
        "image_loader_pool",
        &format!("gcc image_loader_pool.c {library} {XCB}"),
    );
    assert_prints(
        "--reset snapshot --repeat 2",
        "click 5 5",
        &[&program],
        "loaded\n",
    );
    TestDir::new()
        .ok("-o out -g -E 1", &[&program])
        .says(&["reset: snapshot (matched a fresh start"]);
}
