//! What counts as a finding, beside a fatal signal.

use serde_json::{Value, json};

use crate::findings::{
    assert_finding, campaign, findings, only_finding, reproduces_without_pixelfuzz,
};
use crate::fixtures::{NOTES, PLANTED_GTK, PLANTED_QT, PLANTED_XCB};
use crate::support::{TestDir, pick};

#[test]
fn a_frozen_main_loop_is_a_finding() {
    let dir = TestDir::new();
    campaign(
        &dir,
        &["click 50 50"],
        "-t 1000 --settle 0 --fail-on-finding",
        &[&PLANTED_XCB, "deadlock"],
    )
    .with_status(1);
    let finding = only_finding(&dir);
    assert_eq!(
        pick(&finding, &["outcome", "kind", "confirmed"]),
        json!(["hang", "deadlock", true])
    );
    assert_eq!(
        (
            dir.list("out/default/hangs").len(),
            dir.list("out/default/crashes").len()
        ),
        (1, 0)
    );
}

#[test]
fn slow_work_is_no_finding() {
    for (target, work) in [
        (&PLANTED_GTK, "toil"),
        (&PLANTED_GTK, "background"),
        (&PLANTED_XCB, "background"),
    ] {
        let dir = TestDir::new();
        // Under this limit, a main loop is frozen after 5.7 s.
        let ended = campaign(
            &dir,
            &["click 50 50"],
            "-t 1900 --settle 0 --fail-on-finding",
            &[target, work],
        )
        .with_status(0);
        assert!(
            ended.stdout.contains("only slow work") && findings(&dir).is_empty(),
            "{ended:#?}"
        );
    }
}

#[test]
fn a_critical_is_a_finding_of_low_severity() {
    for (target, signature) in [
        (
            &PLANTED_GTK,
            "critical: gtk_button_set_label: assertion 'GTK_IS_BUTTON (button)' failed",
        ),
        (&PLANTED_QT, "critical: There is no row"),
    ] {
        let dir = TestDir::new();
        campaign(
            &dir,
            &["click 150 50; click 50 50"],
            "",
            &[target, "critical"],
        )
        .with_status(0);
        let expected = json!({"signature": signature, "severity": "low", "confirmed": true});
        assert_finding(&dir, &expected, "click \"Go\"");
        dir.run("replay out", &[]).with_status(1);
        dir.ok("replay in", &[target, "critical"])
            .says(&["CRITICAL: "]);
        dir.run("replay --criticals in", &[target, "critical"])
            .with_status(1);
    }
}

#[test]
fn x_errors_and_runaway_memory_are_crashes() {
    for (behaviour, kind, message) in [
        (
            "xlib-error",
            "x-error",
            json!("BadWindow (invalid Window parameter) in request 8 (X_MapWindow)"),
        ),
        (
            "gdk-error",
            "x-error",
            json!("BadWindow (invalid Window parameter) in request 8 (core protocol)"),
        ),
        ("swell", "out-of-memory", Value::Null),
    ] {
        let run =
            &TestDir::new().replay("-t 120000", "click \"Go\"", &[&PLANTED_GTK, behaviour])[0];
        assert_eq!(
            json!([run["outcome"], run["kind"], run["message"]]),
            json!(["crash", kind, message]),
            "{run}"
        );
    }
}

#[test]
fn an_invariant_is_checked_after_each_run() {
    let dir = TestDir::new();
    let with = |invariant: &str| {
        dir.script("rules.pf", invariant);
        // While the dialog is open it hides the label, which breaks nothing.
        campaign(
            &dir,
            &["key F5", "key F1; key F7; key F3"],
            "--invariants rules.pf",
            &[&NOTES],
        )
    };
    with("click 1 1").errs(&["`click 1 1` is no `expect` line"]);
    with("expect \"Total\" is \"7\"").errs(&["before any action", "it is \"Notes: 0\""]);
    with("expect \"Total\" contains \"0\"").with_status(0);
    let expected = json!({"kind": "expect", "confirmed": true});
    assert_finding(&dir, &expected, "key F7; expect \"Total\" contains \"0\"");
}

#[test]
fn a_main_loop_that_only_sleeps_is_not_frozen() {
    let dir = TestDir::new();
    let ended = campaign(
        &dir,
        &[&["key F2"; 20].join("; ")],
        "--fail-on-finding",
        &[&NOTES],
    )
    .with_status(0);
    assert!(
        ended.stdout.contains("only slow work") && findings(&dir).is_empty(),
        "{ended:#?}"
    );
}

#[test]
fn a_busy_main_loop_is_a_finding_that_xdotool_shows_too() {
    let dir = TestDir::new();
    campaign(
        &dir,
        &["click 150 50; click 50 50"],
        "-t 1900 --settle 0",
        &[&PLANTED_GTK, "busy"],
    )
    .with_status(0);
    let expected = json!({"kind": "busy", "confirmed": true});
    let finding = assert_finding(&dir, &expected, "click \"Go\"");
    reproduces_without_pixelfuzz(&dir, &finding, &PLANTED_GTK);
}
