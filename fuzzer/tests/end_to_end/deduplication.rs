//! Two bugs are two findings, and one bug is one.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::findings::{campaign, findings};
use crate::fixtures::{FAILURES, FAILURES_OPTIMIZED, FAILURES_SANITIZED, FAILURES_STRIPPED};
use crate::support::{TestDir, pick_each};

pub const PYTHON: &str = "/usr/bin/python3";
pub const PYTHON_PROGRAM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/failures.py");

/// Writes a case for each script, in which a word is a click on the button of that name.
pub fn write_cases(dir: &TestDir, scripts: &[&str]) {
    for (index, script) in scripts.iter().enumerate() {
        dir.script(&format!("cases/{index:02}.pf"), &clicks(script));
    }
}

/// A script that expects a text in the widget `status` after each list of actions.
pub fn with_statuses(steps: &[(&str, &str)]) -> String {
    let step = |(actions, status): &(&str, &str)| {
        format!(
            "{}; expect \"status\" contains \"{status}\"",
            clicks(actions)
        )
    };
    steps.iter().map(step).collect::<Vec<_>>().join("; ")
}

pub fn clicks(script: &str) -> String {
    let line = |part: &str| {
        if part.contains(' ') {
            part.into()
        } else {
            format!("click \"{part}\"")
        }
    };
    script.split("; ").map(line).collect::<Vec<_>>().join("; ")
}

/// One result for each script.
pub fn replay_all(scripts: &[&str], flags: &str, target: &[&str]) -> Vec<Value> {
    let dir = TestDir::new();
    write_cases(&dir, scripts);
    let ended = dir.run(
        &format!("replay --json --reset snapshot {flags} cases"),
        target,
    );
    assert_eq!(ended.json().len(), scripts.len(), "{ended:#?}");
    ended.json()
}

pub fn field(runs: &[Value], name: &str) -> Vec<Value> {
    runs.iter().map(|run| run[name].clone()).collect()
}

fn count_bugs(runs: &[Value]) -> usize {
    let ids = runs.iter().map(|run| run["bug"].as_str().unwrap());
    ids.collect::<BTreeSet<_>>().len()
}

#[test]
fn two_failures_that_one_helper_ends_are_two_bugs() {
    for target in [&FAILURES, &FAILURES_OPTIMIZED, &FAILURES_STRIPPED] {
        let runs = replay_all(&["save", "print", "arm; print"], "", &[target]);
        assert_eq!(
            (count_bugs(&runs), &runs[1]["bug"]),
            (2, &runs[2]["bug"]),
            "{runs:#?}"
        );
        assert_ne!(runs[0]["signature"], runs[1]["signature"]);
        assert_eq!(runs[0]["message"], "giving up: the file has no name");
    }
}

#[test]
fn a_known_double_free_hides_no_other() {
    let dir = TestDir::new();
    dir.write("known", "SIGABRT in cut");
    let seeds = ["arm; cut", "arm; paste"].map(clicks);
    let flags = "--known known --fail-on-finding";
    campaign(&dir, &[&seeds[0], &seeds[1]], flags, &[&FAILURES]).with_status(1);
    assert_eq!(
        pick_each(&findings(&dir), &["signature", "known", "status"]),
        json!([
            ["SIGABRT in cut", true, "confirmed"],
            ["SIGABRT in paste", false, "confirmed"]
        ])
    );
}

#[test]
fn a_critical_goes_by_its_caller_and_not_by_what_was_typed() {
    let scripts = [
        "show",
        "reveal",
        "type \"ann\"; greet",
        "type \"bob\"; greet",
    ];
    let runs = replay_all(&scripts, "--criticals", &[&FAILURES]);
    let check = "critical: gtk_widget_show: assertion 'GTK_IS_WIDGET (widget)' failed";
    let greeting = "critical: nobody is called in greet";
    assert_eq!(
        field(&runs, "signature"),
        [
            &format!("{check} in show"),
            &format!("{check} in reveal"),
            greeting,
            greeting
        ]
    );
    assert_eq!(count_bugs(&runs), 3);
    let stack = runs[0]["stack"].as_array().unwrap();
    assert!(
        stack.iter().any(|call| call["function"] == "main"),
        "{stack:#?}"
    );
}

#[test]
fn five_criticals_in_a_row_are_one_finding_and_the_next_action_has_its_own() {
    let dir = TestDir::new();
    let first = "critical: g_action_get_state: assertion 'G_IS_ACTION (action)' failed in cascade";
    dir.write("known", first);
    campaign(
        &dir,
        &[&clicks("cascade; show")],
        "--known known --fail-on-finding",
        &[&FAILURES],
    )
    .with_status(1);
    let all = findings(&dir);
    assert_eq!(field(&all, "known"), [true, false]);
    assert_eq!(all[0]["signature"], first);
    assert!(all[0]["merged"].as_array().unwrap().len() >= 4, "{all:#?}");
    assert!(
        dir.read("out/default/report.html")
            .contains("gtk_widget_hide: assertion")
    );
}

#[test]
fn a_leak_is_one_bug_at_any_size() {
    let dir = TestDir::new();
    write_cases(&dir, &["lose; quit", "type \"abcdefgh\"; lose; lose; quit"]);
    let leaks = [("ASAN_OPTIONS", "detect_leaks=1")];
    let runs = dir
        .run_with(&leaks, "replay --json cases", &[&FAILURES_SANITIZED])
        .with_status(1)
        .json();
    assert_eq!(field(&runs, "signature"), ["leak in lose"; 2]);
    assert_eq!(count_bugs(&runs), 1);
}

#[test]
fn python_is_told_apart_by_its_own_functions() {
    let scripts = ["load", "paste", "count", "spin", "lock"];
    for (toolkit, kind) in [("gtk", "critical"), ("qt", "SIGABRT")] {
        let runs = replay_all(&scripts, "-t 1500", &[PYTHON, PYTHON_PROGRAM, toolkit]);
        assert_eq!(
            field(&runs, "signature"),
            [
                &format!("{kind}: JSONDecodeError in load (failures.py)"),
                &format!("{kind}: JSONDecodeError in paste (failures.py)"),
                "busy in count (failures.py)",
                "busy in spin (failures.py)",
                "deadlock in lock (failures.py)"
            ]
        );
    }
}

/// Builds `panics.rs` in a test's folder.
pub fn build_panics(dir: &TestDir, flags: &str) {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/panics.rs");
    dir.shell(&format!(
"rustc --edition 2024 -D warnings {flags} '{source}' -o panics $(pkg-config --libs-only-l gtk+-3.0)"
));
}

#[test]
fn each_panic_is_a_bug_of_its_own_with_or_without_symbols() {
    for flags in ["-g", "-O -C strip=symbols"] {
        let dir = TestDir::new();
        build_panics(&dir, flags);
        write_cases(&dir, &["index", "unwrap", "later"]);
        let runs = dir
            .run("replay --json cases", &["./panics"])
            .with_status(1)
            .json();
        assert_eq!(
            (field(&runs, "kind"), count_bugs(&runs)),
            (vec![json!("panic"); 3], 3)
        );
        let message = runs[2]["message"].as_str().unwrap();
        assert!(
            message.starts_with("it is too late, at ") && message.contains("panics.rs:"),
            "{message}"
        );
        assert!(
            flags != "-g" || runs[0]["signature"] == "panic in panics::index",
            "{}",
            runs[0]
        );
    }
}
