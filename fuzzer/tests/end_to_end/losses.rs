//! Bugs that are easy to lose.

use serde_json::{Value, json};

use crate::findings::{campaign, findings, only_finding, reproduces_without_pixelfuzz, script};
use crate::fixtures::{FAILURES, NOTES};
use crate::identity::{
    PYTHON, PYTHON_PROGRAM, build_panics, clicks, field, replay_all, write_cases,
};
use crate::support::{Desk, eventually};

#[test]
fn an_exit_with_an_error_is_a_bug_unless_a_quit_has_asked_for_it() {
    // The point is on the button that quits.
    let runs = replay_all(&["export", "quit", "click 500 20"], "", &[&FAILURES]);
    let facts = runs.iter().map(|run| {
        json!([
            run["outcome"],
            run["exit_code"],
            run["signature"],
            run["message"]
        ])
    });
    let quit = json!(["exit", 4, null, null]);
    assert_eq!(
        facts.collect::<Vec<_>>(),
        [
            json!(["crash", 3, "exit-3 in export", "the export has failed"]),
            quit.clone(),
            quit
        ]
    );

    // This key quits with a status of 3, and no widget says so.
    let run = &Desk::new().replay("", "key F8", &[&NOTES])[0];
    assert_eq!(
        (&run["outcome"], &run["exit_code"]),
        (&json!("exit"), &json!(3))
    );

    let desk = Desk::new();
    campaign(
        &desk,
        &["click 500 20", &clicks("arm; export")],
        "--fail-on-finding",
        &[&FAILURES],
    )
    .with_status(1);
    let finding = only_finding(&desk);
    assert_eq!(
        (&finding["confirmed"], script(&desk, &finding)),
        (&json!(true), clicks("export"))
    );
    reproduces_without_pixelfuzz(&desk, &finding, &FAILURES);
}

#[test]
fn the_crash_of_a_helper_counts_and_that_of_a_systems_tool_does_not() {
    let runs = replay_all(&["convert; arm", "tool"], "", &[&FAILURES]);
    assert_eq!(
        field(&runs, "signature"),
        [json!("SIGSEGV in convert"), Value::Null]
    );
    assert_eq!(field(&runs, "outcome"), ["crash", "ok"]);

    let desk = Desk::new();
    campaign(&desk, &[&clicks("convert")], "", &[&FAILURES]).with_status(0);
    reproduces_without_pixelfuzz(&desk, &only_finding(&desk), &FAILURES);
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
    let desk = Desk::new();
    campaign(
        &desk,
        &[&clicks("arm; flash; arm")],
        "--frames merged",
        &[&FAILURES],
    )
    .with_status(0);
    let finding = only_finding(&desk);
    assert_eq!(
        json!([
            finding["signature"],
            finding["status"],
            script(&desk, &finding)
        ]),
        json!(["SIGSEGV in draw", "confirmed", clicks("flash")])
    );
    desk.run("replay out", &[]).with_status(1);
}

#[test]
fn slow_work_hides_no_endless_loop_in_the_same_function() {
    let desk = Desk::new();
    let seeds = ["sum", "factor"].map(clicks);
    // Under this limit, a main loop is frozen after 5 s.
    campaign(
        &desk,
        &[&seeds[0], &seeds[1]],
        "-t 1500 --settle 0 --fail-on-finding",
        &[&FAILURES],
    )
    .with_status(1);
    let finding = only_finding(&desk);
    assert_eq!(
        json!([
            finding["signature"],
            finding["status"],
            script(&desk, &finding)
        ]),
        json!(["busy in compute", "confirmed", seeds[1]])
    );
}

#[test]
fn no_exception_is_dropped_past_a_count() {
    let desk = Desk::new();
    let all: Vec<_> = (0..32)
        .map(|number| format!("click \"plugin {number}\""))
        .collect();
    write_cases(&desk, &[&all.join("; ")]);
    let mut command = desk.command("-i cases -o out -g -n", &[PYTHON, PYTHON_PROGRAM, "gtk"]);
    let running = desk.start(&mut command, "log");
    eventually(|| {
        desk.path("out/default/findings")
            .read_dir()
            .is_ok_and(|all| all.count() >= 32)
    });
    running.end_with(rustix::process::Signal::INT);
    let is_of_plugin = |one: &&Value| one["signature"].as_str().unwrap().contains("(plugin");
    assert_eq!(findings(&desk).iter().filter(is_of_plugin).count(), 32);
}

#[test]
fn a_panic_is_a_finding_in_file_mode_and_a_refusal_is_none() {
    let desk = Desk::new();
    build_panics(&desk, "-g");
    desk.write("in/refused", "c");
    desk.run(
        "-i in -o out -s 1 -E 6000 --fail-on-finding",
        &["./panics", "file"],
    )
    .with_status(1);
    let all = findings(&desk);
    assert_eq!(
        field(&all, "signature"),
        ["panic in panics::later", "panic in panics::parse"]
    );
    assert_eq!(field(&all, "status"), ["confirmed"; 2]);
}
