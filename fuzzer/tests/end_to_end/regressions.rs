//! A script or a campaign passes only if it has checked what it says.

use serde_json::json;

use crate::deduplication::{PYTHON, PYTHON_PROGRAM, clicks, write_cases};
use crate::findings::{campaign, folder, only_finding};
use crate::fixtures::FAILURES;
use crate::support::TestDir;

#[test]
fn a_replay_fails_if_the_application_quits_before_a_check() {
    let dir = TestDir::new();
    let check = "expect \"Status\" is \"Ready\"";
    write_cases(
        &dir,
        &[
            &format!("{check}; quit; arm"),
            &format!("{check}; quit; arm; {check}"),
        ],
    );
    let ended = dir
        .run("replay cases --junit all.xml", &[&FAILURES])
        .with_status(1);
    assert_eq!(
        ended
            .says(&["has exited with status 4 before this line"])
            .stdout,
        "cases/00.pf: exit (status 4) after 2 actions\ncases/01.pf: failed (expect) after 2 actions\n"
    );
    assert!(dir.read("all.xml").contains("failures=\"1\""));
}

#[test]
fn the_script_of_a_critical_fails_under_any_name() {
    let dir = TestDir::new();
    campaign(&dir, &[&clicks("show")], "", &[&FAILURES]).with_status(0);
    let script = dir.read(&format!("{}/minimized.pf", folder(&only_finding(&dir))));
    assert_eq!(script, "pixelfuzz 1 criticals\nclick \"show\"\n");
    dir.write("tests/gui/null-widget.pf", script);
    dir.run("replay tests/gui --junit results/gui.xml", &[&FAILURES])
        .with_status(1);
    dir.ok("replay in", &[&FAILURES]);
}

#[test]
fn an_uncaught_exception_fails_any_script() {
    let dir = TestDir::new();
    write_cases(&dir, &["load"]);
    dir.run("replay cases", &[PYTHON, PYTHON_PROGRAM, "gtk"])
        .with_status(1)
        .says(&["uncaught json.decoder.JSONDecodeError"]);
}

#[test]
fn an_invariant_that_was_never_checked_is_an_error() {
    let dir = TestDir::new();
    let lines = [
        r#"expect "Status" is "Ready""#,
        r#"expect "Ready" is "Ready""#,
        r#"expect "Tpyo" is """#,
    ];
    dir.script("rules.pf", &lines.join("\n"));
    campaign(
        &dir,
        &[&clicks("enter")],
        "--invariants rules.pf",
        &[&FAILURES],
    )
    .errs(&[&format!(
        "2 lines were never checked: `{}`, `{}`",
        lines[1], lines[2]
    )]);
    let finding = only_finding(&dir);
    assert_eq!(
        json!([finding["signature"], finding["confirmed"]]),
        json!([format!("expect: {}", lines[0]), true])
    );
}
