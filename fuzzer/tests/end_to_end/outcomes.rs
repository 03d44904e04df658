//! Each reset against each outcome, on each toolkit.

use serde_json::{Value, json};

use crate::fixtures::{PLANTED_AFL, PLANTED_ASAN, PLANTED_GTK, PLANTED_QT, PLANTED_XCB, STATIC};
use crate::support::{RESETS, TestDir};

/// The first click is harmless, the second sets the behaviour off, and the third is harmless again.
const CLICKS: &str = "click 150 50\nclick 50 50\nclick 150 50";

/// Behaviours of `planted.h`, with the outcome, its kind, and how many actions run.
const EXPECTED: [(&str, &str, Option<&str>, u64); 18] = [
    ("nothing", "ok", None, 3),
    ("join", "ok", None, 3),
    ("recover", "ok", None, 3),
    ("trap", "ok", None, 3),
    ("sleep", "ok", None, 3),
    ("spin", "ok", None, 3),
    ("quit", "exit", None, 2),
    ("exit", "crash", Some("exit-3"), 2),
    ("segfault", "crash", Some("SIGSEGV"), 2),
    ("abort", "crash", Some("SIGABRT"), 2),
    ("overflow", "crash", Some("SIGSEGV"), 2),
    ("thread", "crash", Some("SIGSEGV"), 2),
    ("timer", "crash", Some("SIGSEGV"), 3),
    ("handler-exits", "crash", Some("SIGSEGV"), 2),
    ("handler-waits", "crash", Some("SIGSEGV"), 3),
    ("handler-returns", "crash", Some("SIGSEGV"), 2),
    ("deadlock", "hang", Some("deadlock"), 3),
    ("busy", "hang", Some("busy"), 0),
];

fn verdict(run: &Value) -> Value {
    json!([run["outcome"], run["kind"]])
}

fn all_outcomes(target: &[&str], reset: &str) {
    let dir = TestDir::new();
    for (behaviour, outcome, kind, actions) in EXPECTED {
        let limit = if behaviour == "busy" { "-t 500" } else { "" };
        // The second run shows that the first has left nothing behind.
        for run in dir.replay(
            &format!("--reset {reset} --repeat 2 {limit}"),
            CLICKS,
            &[target, &[behaviour]].concat(),
        ) {
            assert_eq!(verdict(&run), json!([outcome, kind]), "{behaviour}: {run}");
            assert!(
                behaviour == "busy" || run["actions"] == actions,
                "{behaviour}: {run}"
            );
            let survived = run["output"]
                .as_str()
                .unwrap()
                .contains(&format!("survived {behaviour}"));
            assert!(
                outcome != "ok" || survived,
                "{behaviour} was not set off: {run}"
            );
        }
    }
}

macro_rules! each_reset {
    ($($name:ident: $fixture:ident,)*) => {$(
        mod $name {
            #[test]
            fn snapshot() {
                super::all_outcomes(&[&super::$fixture], "snapshot");
            }

            #[test]
            fn fork() {
                super::all_outcomes(&[&super::$fixture], "fork");
            }

            #[test]
            fn restart() {
                super::all_outcomes(&[&super::$fixture], "restart");
            }
        }
    )*};
}

each_reset! {
    xcb: PLANTED_XCB,
    gtk: PLANTED_GTK,
    qt: PLANTED_QT,
    afl_build: PLANTED_AFL,
}

#[test]
fn a_busy_loop_is_a_hang_without_a_time_limit() {
    let run = &TestDir::new().replay("", CLICKS, &[&PLANTED_XCB, "busy"])[0];
    assert_eq!(
        (verdict(run), &run["actions"]),
        (json!(["hang", "busy"]), &json!(2))
    );
}

#[test]
fn outcomes_are_seen_through_a_wrapper_script() {
    let dir = TestDir::new();
    dir.shell_script("wrapper", "\"$@\"\nexit $?");
    for (fixture, reset) in [&PLANTED_XCB, &PLANTED_AFL]
        .into_iter()
        .flat_map(|one| RESETS.map(|reset| (one, reset)))
    {
        for (behaviour, outcome) in [
            ("nothing", "ok"),
            ("quit", "exit"),
            ("exit", "crash"),
            ("abort", "crash"),
            ("overflow", "crash"),
        ] {
            for run in dir.replay(
                &format!("--reset {reset} --repeat 2"),
                CLICKS,
                &["./wrapper", fixture, behaviour],
            ) {
                assert_eq!(run["outcome"], outcome, "{behaviour} under {reset}: {run}");
            }
        }
    }
}

#[test]
fn a_timer_fires_on_the_real_clock_too() {
    for reset in RESETS {
        let run = &TestDir::new().replay(
            &format!("--reset {reset} --clock real --settle 3000"),
            CLICKS,
            &[&PLANTED_GTK, "timer"],
        )[0];
        assert_eq!(run["signal"], 11, "{run}");
    }
}

#[test]
fn a_timer_beyond_the_settling_time_does_not_fire() {
    assert_eq!(
        TestDir::new().replay("--settle 500", CLICKS, &[&PLANTED_GTK, "timer"])[0]["outcome"],
        "ok"
    );
}

#[test]
fn a_sanitizer_build_runs_from_a_snapshot() {
    let run = &TestDir::new().replay("--reset snapshot", CLICKS, &[&PLANTED_ASAN, "thread"])[0];
    assert_eq!(run["outcome"], "crash");
    assert!(
        run["output"].as_str().unwrap().contains("AddressSanitizer"),
        "{run}"
    );
}

#[test]
fn a_static_program_restarts_on_the_real_clock() {
    let dir = TestDir::new();
    dir.script("case.pf", "click 5 5");
    let ended = dir
        .run("replay case.pf", &[&STATIC])
        .with_status(1)
        .says(&["clock: real", "coverage: none"]);
    assert_eq!(ended.stdout, "case.pf: crash (SIGABRT) after 1 action\n");
}
