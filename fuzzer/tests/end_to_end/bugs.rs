//! Stacks, messages, and telling bugs apart.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::fixtures::{BUGS, BUGS_SANITIZED, BUGS_STRIPPED, PLANTED_XCB};
use crate::support::TestDir;

/// Each bug's button, its key, its kind and a part of its message. Its function has the button's name.
const CRASHES: [(&str, &str, &str, &str); 7] = [
    ("Trim", "F1", "SIGSEGV", ""),
    ("Parse", "F2", "SIGABRT", "Assertion `!strstr"),
    (
        "Fetch",
        "F3",
        "SIGABRT",
        "'std::runtime_error': <no> such & thing",
    ),
    ("Complain", "F4", "SIGTRAP", "beyond repair"),
    ("Release", "F5", "SIGABRT", "double free"),
    ("Descend", "F6", "SIGSEGV", "stack overflow"),
    ("Jump", "F7", "SIGSEGV", ""),
];

const READY: &str = "type \"%n\"\nclick \"Arm\"";

/// Two runs for each crash, by its button and by its key.
fn all_crashes(dir: &TestDir, target: &str) -> Vec<Value> {
    for (button, key, ..) in CRASHES {
        dir.script(
            &format!("cases/{key}-button.pf"),
            &format!("{READY}\nclick \"{button}\""),
        );
        dir.script(
            &format!("cases/{key}-key.pf"),
            &format!("{READY}\nkey {key}"),
        );
    }
    dir.run("replay --json --reset snapshot cases", &[target])
        .with_status(1)
        .json()
}

fn calls(run: &Value) -> &[Value] {
    run["stack"].as_array().unwrap()
}

/// The innermost call in the fixture itself.
fn own_call<'a>(run: &'a Value, target: &str) -> &'a Value {
    let found = calls(run)
        .iter()
        .find(|call| call["module"].as_str().unwrap().ends_with(target));
    found.unwrap_or_else(|| panic!("{run}"))
}

#[test]
fn each_bug_has_one_id_however_it_is_reached() {
    for target in [&BUGS, &BUGS_STRIPPED] {
        let runs = all_crashes(&TestDir::new(), target);
        for (pair, (_, _, kind, message)) in runs.chunks(2).zip(CRASHES) {
            assert_eq!(pair[0]["bug"], pair[1]["bug"], "{pair:#?}");
            assert_eq!(pair[0]["kind"], kind, "{}", pair[0]);
            let said = pair[0]["message"].as_str().unwrap_or_default();
            assert!(
                said.contains(message) && said.is_empty() == message.is_empty(),
                "{}",
                pair[0]
            );
        }
        let ids: BTreeSet<_> = runs.iter().map(|run| run["bug"].as_str()).collect();
        assert_eq!(ids.len(), CRASHES.len());
    }
}

#[test]
fn a_stack_has_the_lines_of_a_separate_debug_file() {
    let dir = TestDir::new();
    dir.install(&*BUGS, "split");
    dir.shell("objcopy --only-keep-debug --compress-debug-sections split split.debug");
    dir.shell("objcopy --strip-all --add-gnu-debuglink=split.debug split");

    let source: Vec<_> = include_str!("../../../fixtures/bugs_gtk.cpp")
        .lines()
        .collect();
    let runs = all_crashes(&dir, "./split");
    for (pair, (button, ..)) in runs.chunks(2).zip(CRASHES) {
        let call = own_call(&pair[0], "split");
        assert_eq!(call["function"], button.to_lowercase(), "{}", pair[0]);
        assert!(
            call["file"].as_str().unwrap().ends_with("bugs_gtk.cpp"),
            "{call}"
        );
        let reaches_main = calls(&pair[0])
            .iter()
            .any(|call| call["function"] == "main");
        assert_eq!(reaches_main, button != "Descend", "{}", pair[0]);
    }
    let line: usize = own_call(&runs[0], "split")["line"]
        .as_u64()
        .unwrap()
        .try_into()
        .unwrap();
    assert_eq!(source[line - 1].trim(), "*nowhere = 1;");

    dir.run("replay cases/F4-key.pf", &["./split"])
        .says(&["beyond repair", " complain (bugs_gtk.cpp:"]);
}

#[test]
fn a_sanitizer_names_the_kind() {
    let dir = TestDir::new();
    for (button, kind, message) in [
        ("Release", "heap-use-after-free", "READ of size 1"),
        ("Add", "undefined-behavior", "signed integer overflow"),
    ] {
        let run = &dir.replay(
            "--reset snapshot",
            &format!("click \"{button}\""),
            &[&BUGS_SANITIZED],
        )[0];
        assert_eq!(run["kind"], kind, "{run}");
        assert!(
            run["message"].as_str().unwrap().starts_with(message),
            "{run}"
        );
        assert_eq!(
            own_call(run, &BUGS_SANITIZED)["function"],
            button.to_lowercase()
        );
    }
}

#[test]
fn a_busy_loop_is_caught_in_the_function_that_it_never_leaves() {
    let run = &TestDir::new().replay("-t 2000", "key F8", &[&BUGS])[0];
    assert_eq!(own_call(run, &BUGS)["function"], "spin");
}

#[test]
fn threads_handlers_and_deadlocks_have_stacks_too() {
    let dir = TestDir::new();
    let ids = [
        "segfault",
        "thread",
        "handler-exits",
        "handler-waits",
        "timer",
        "deadlock",
    ]
    .map(|behaviour| {
        let run = dir
            .replay(
                "--reset snapshot",
                "click 50 50",
                &[&PLANTED_XCB, behaviour],
            )
            .remove(0);
        // It has been followed out of the fixture again, to where its thread began.
        let outer = calls(&run)
            .iter()
            .skip_while(|call| *call != own_call(&run, &PLANTED_XCB));
        assert!(
            outer
                .into_iter()
                .any(|call| call["module"].as_str().unwrap().contains("libc")),
            "{run}"
        );
        run["bug"].clone()
    });
    assert!(
        ids[..5].iter().all(|id| *id == ids[0]) && ids[5] != ids[0],
        "{ids:?}"
    );
}

#[test]
fn expectations_make_a_suite_that_a_build_server_can_read() {
    let dir = TestDir::new();
    for (name, lines) in [
        (
            "1-holds",
            "type \"a<b\"\nkey F10\nexpect \"Total\" is \"1\"\nexpect \"field\" contains \"<\"",
        ),
        ("2-differs", "expect \"Total\" is \"<1>\"\nkey F1"),
        ("3-missing", "expect \"Sum\" is \"\""),
        ("4-crashes", "key F3\nexpect \"Total\" is \"7\""),
    ] {
        dir.script(&format!("suite/{name}.pf"), lines);
    }
    let ended = dir
        .run("replay suite --junit results/all.xml", &[&BUGS])
        .with_status(1);
    assert_eq!(
        ended
            .says(&["`expect \"Total\" is \"<1>\"`: it is \"0\""])
            .stdout,
        "suite/1-holds.pf: ok after 4 actions\n\
         suite/2-differs.pf: failed (expect) after 1 action\n\
         suite/3-missing.pf: failed (no-widget) after 1 action\n\
         suite/4-crashes.pf: crash (SIGABRT) after 1 action\n"
    );
    let query = |path: &str| {
        let ended = dir.tool(&["xmllint", "--xpath", path, "results/all.xml"]);
        ended.stdout.trim().to_owned()
    };
    assert_eq!(
        query("concat(//@tests, //@failures, count(//failure))"),
        "433"
    );
    assert!(query("string(//testcase[4]/failure/@message)").ends_with("<no> such & thing"));
}
