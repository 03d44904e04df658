//! Bugs that are easy to lose.

use serde_json::{Value, json};

use crate::deduplication::{
    PYTHON, PYTHON_PROGRAM, build_panics, clicks, field, replay_all, write_cases,
};
use crate::findings::{
    assert_finding, campaign, findings, only_finding, reproduces_without_pixelfuzz,
};
use crate::fixtures::{FAILURES, NOTES};
use crate::support::{TestDir, eventually, pick_each};

#[test]
fn an_exit_with_an_error_is_a_bug_unless_a_quit_has_asked_for_it() {
    // The point is on the button that quits.
    let runs = replay_all(&["export", "quit", "click 500 20"], "", &[&FAILURES]);
    let quit = json!(["exit", 4, null, null]);
    assert_eq!(
        pick_each(&runs, &["outcome", "exit_code", "signature", "message"]),
        json!([
            ["crash", 3, "exit-3 in export", "the export has failed"],
            quit,
            quit
        ])
    );

    // This key quits with a status of 3, and no widget says so.
    let run = &TestDir::new().replay("", "key F8", &[&NOTES])[0];
    assert_eq!(
        (&run["outcome"], &run["exit_code"]),
        (&json!("exit"), &json!(3))
    );

    let dir = TestDir::new();
    campaign(
        &dir,
        &["click 500 20", &clicks("arm; export")],
        "--fail-on-finding",
        &[&FAILURES],
    )
    .with_status(1);
    let finding = assert_finding(&dir, &json!({"confirmed": true}), &clicks("export"));
    reproduces_without_pixelfuzz(&dir, &finding, &FAILURES);
}

#[test]
fn the_crash_of_a_helper_counts_and_that_of_a_systems_tool_does_not() {
    let runs = replay_all(&["convert; arm", "tool"], "", &[&FAILURES]);
    assert_eq!(
        field(&runs, "signature"),
        [json!("SIGSEGV in convert"), Value::Null]
    );
    assert_eq!(field(&runs, "outcome"), ["crash", "ok"]);

    let dir = TestDir::new();
    campaign(&dir, &[&clicks("convert")], "", &[&FAILURES]).with_status(0);
    reproduces_without_pixelfuzz(&dir, &only_finding(&dir), &FAILURES);
}

#[test]
fn an_overflow_has_a_stack_on_any_thread_and_under_a_handler() {
    let runs = replay_all(&["thread", "handler"], "", &[&FAILURES]);
    assert_eq!(
        field(&runs, "signature"),
        ["SIGSEGV in descend", "SIGSEGV in climb"]
    );
    assert_eq!(field(&runs, "message"), ["stack overflow"; 2]);
}

#[test]
fn a_crash_in_a_state_that_merged_frames_skip_is_confirmed_and_minimised() {
    let dir = TestDir::new();
    campaign(
        &dir,
        &[&clicks("arm; flash; arm")],
        "--frames merged",
        &[&FAILURES],
    )
    .with_status(0);
    let expected = json!({"signature": "SIGSEGV in draw", "status": "confirmed"});
    assert_finding(&dir, &expected, &clicks("flash"));
    dir.run("replay out", &[]).with_status(1);
}

#[test]
fn slow_work_hides_no_endless_loop_in_the_same_function() {
    let dir = TestDir::new();
    let seeds = ["sum", "factor"].map(clicks);
    // Under this limit, a main loop is frozen after 5 s.
    campaign(
        &dir,
        &[&seeds[0], &seeds[1]],
        "-t 1500 --settle 0 --fail-on-finding",
        &[&FAILURES, "computes"],
    )
    .with_status(1);
    let expected = json!({"signature": "busy in compute", "status": "confirmed"});
    assert_finding(&dir, &expected, &seeds[1]);
}

#[test]
fn no_exception_is_dropped_past_a_count() {
    let dir = TestDir::new();
    let all: Vec<_> = (0..32)
        .map(|number| format!("click \"plugin {number}\""))
        .collect();
    write_cases(&dir, &[&all.join("; ")]);
    let mut command = dir.command("-i cases -o out -g -n", &[PYTHON, PYTHON_PROGRAM, "gtk"]);
    let running = dir.start(&mut command, "log");
    eventually(|| dir.count("out/default/findings") >= 32);
    running.end_with(rustix::process::Signal::INT);
    let is_of_plugin = |one: &&Value| one["signature"].as_str().unwrap().contains("(plugin");
    assert_eq!(findings(&dir).iter().filter(is_of_plugin).count(), 32);
}

#[test]
fn a_panic_is_a_finding_in_file_mode_and_a_refusal_is_none() {
    let dir = TestDir::new();
    build_panics(&dir, "-g");
    dir.write("in/refused", "c");
    dir.run(
        "-i in -o out -s 1 -E 300 --fail-on-finding",
        &["./panics", "file"],
    )
    .with_status(1);
    let all = findings(&dir);
    assert_eq!(
        field(&all, "signature"),
        ["panic in panics::later", "panic in panics::parse"]
    );
    assert_eq!(field(&all, "status"), ["confirmed"; 2]);
}
