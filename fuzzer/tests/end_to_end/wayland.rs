//! Targets on the built-in compositor.

use serde_json::json;

use crate::findings::{self, campaign, findings, reproduces_without_pixelfuzz, script};
use crate::fixtures::{
    DEEP, DEEP_GTK_4, ECHO, ECHO_SDL, LAYERS_GTK_3, LAYERS_GTK_4, LAYERS_QT_5, LAYERS_QT_6,
    MONITORS, PLANTED_QT, PLANTED_XCB, SKETCH_GTK_3, SKETCH_GTK_4, SKETCH_QT_6,
};
use crate::intents::{EACH_INTENT, effects_on};
use crate::support::TestDir;

const ON_WAYLAND: &str = "--display wayland";

#[track_caller]
fn output(flags: &str, actions: &str, target: &[&str]) -> String {
    let dir = TestDir::new();
    dir.script("case.pf", actions);
    let flags = format!("replay --json --reset snapshot --repeat 2 {flags} case.pf");
    dir.ok(&flags, target).repeated_output()
}

#[test]
fn input_reaches_a_window_as_it_does_on_x11() {
    let actions = "click 10 20; middle-click 25% 25%; double-click 9 9; drag 30 30 to 60 50; \
        scroll down 2 at 50 50; right-click 50 50; click \"second item\"; key F2; click \"Dialog\"; close; \
        click 50% 75%; type \"aZ é日😀\"; key Return; key ctrl+s; resize 500 300; close";
    let on_x11 = output("--pace 600", actions, &[&ECHO]);
    assert!(
        on_x11.ends_with("text aZ é日😀\nkey <Primary>s\nclosed at 500 by 300\n"),
        "{on_x11}"
    );
    for frames in ["all", "merged"] {
        let flags = format!("{ON_WAYLAND} --pace 600 --frames {frames}");
        assert_eq!(output(&flags, actions, &[&ECHO]), on_x11);
    }
}

#[test]
fn a_script_that_names_its_widgets_does_the_same_in_each_toolkit() {
    let (actions, expected) = EACH_INTENT;
    for target in [&*LAYERS_GTK_3, &LAYERS_GTK_4, &LAYERS_QT_5, &LAYERS_QT_6] {
        let effects = effects_on("wayland", actions, target);
        assert_eq!(effects, (13, expected.into()), "{target}");
    }
}

#[test]
fn choosers_and_the_clipboard_work_in_each_toolkit() {
    let actions = r#"click "Open"; pick-file "a.txt" with "one"; clipboard "é"; click "Paste""#;
    for target in [&*SKETCH_GTK_3, &SKETCH_GTK_4, &SKETCH_QT_6] {
        let effects = effects_on("wayland", actions, target);
        assert_eq!(effects, (4, "opened one; pasted é".into()), "{target}");
    }
}

#[test]
fn a_modal_dialog_blocks_the_rest() {
    let dir = TestDir::new();
    dir.script("case.pf", r#"click "Options""#);
    for target in [&DEEP, &DEEP_GTK_4] {
        let listed = dir.ok(&format!("replay {ON_WAYLAND} --widgets case.pf"), &[target]);
        let mut lines = listed.stdout.lines();
        assert!(lines.next().unwrap().starts_with("dialog \"Options\""));
        let button = lines.find(|line| line.contains("button \"A\""));
        assert!(button.unwrap().contains("blocked"), "{listed:?}");
    }
}

#[test]
fn each_toolkit_runs_from_a_snapshot_with_checkpoints() {
    for target in [&*DEEP, &DEEP_GTK_4, &LAYERS_QT_6, &ECHO_SDL] {
        let dir = TestDir::new();
        let ended = dir.ok(&format!("-o out -g -E 1 {ON_WAYLAND}"), &[target]);
        assert!(!ended.stderr.contains("self-check:"), "{ended:?}");
        ended.says(&["reset: snapshot (matched a fresh start in 3 checks)"]);
        assert_eq!(dir.stats()["display_server"], "wayland");
    }
}

#[test]
fn a_terminal_for_wayland_alone_gets_it_unasked_and_runs_from_a_snapshot() {
    let dir = TestDir::new();
    let actions = r#"type "ls / | wc -l >/dev/null\necho $((6 * 7)) >>~/sums\n"; wait 500; expect file "sums" is "42\n""#;
    dir.script("case.pf", actions);
    dir.ok(
        "replay --reset snapshot --repeat 2 case.pf",
        &["foot", "sh"],
    )
    .says(&["display: wayland (the target opens no window on X11)"]);
    dir.script("empty.pf", "wait 1");
    dir.ok("replay empty.pf", &["foot", "sh", "-s", "@@"])
        .says(&["display: wayland"]);
    (dir.run("replay --display x11 case.pf", &["foot", "sh"]))
        .errs(&["before it had opened a window"]);
}

#[test]
fn the_display_that_is_asked_for_is_the_only_one() {
    let dir = TestDir::new();
    dir.script("case.pf", "wait 1");
    dir.run(&format!("replay {ON_WAYLAND} case.pf"), &[&PLANTED_XCB])
        .errs(&["before it had opened a window"]);
    dir.write("in/seed", "a");
    dir.run(&format!("-i in -o out {ON_WAYLAND}"), &["cat"])
        .errs(&["--display wayland works only in GUI mode"]);
}

#[test]
fn merged_frames_end_on_the_same_screen_without_a_toolkit_that_can_be_read() {
    let dir = TestDir::new();
    let screen = |frames: &str, actions: &str| {
        let flags = format!("{ON_WAYLAND} --frames {frames} --screenshots .");
        dir.replay(&flags, actions, &[&ECHO_SDL]);
        std::fs::read(dir.path("case.pf.png")).unwrap()
    };
    let actions = "click 5 6\ntype \"aé\"";
    assert!(screen("merged", actions) == screen("all", actions));
    assert!(screen("all", actions) != screen("all", ""));
}

#[test]
fn one_script_gives_one_coverage_map() {
    let dir = TestDir::new();
    dir.script("case.pf", EACH_INTENT.0);
    let flags = format!("replay --json --reset snapshot --repeat 10 {ON_WAYLAND} case.pf");
    let runs = dir.ok(&flags, &[&LAYERS_GTK_3]).json();
    assert!(
        runs.len() == 10 && runs.iter().all(|run| *run == runs[0]),
        "{runs:#?}"
    );
}

#[test]
fn a_main_loop_that_answers_no_ping_is_deadlocked() {
    let runs = TestDir::new().replay(ON_WAYLAND, "click 50 50", &[&PLANTED_QT, "deadlock"]);
    assert_eq!(runs[0]["kind"], "deadlock");
}

#[test]
fn the_output_can_be_scaled_and_unplugged_and_a_menu_dismissed() {
    let actions = r#"scale 200; click "More"; dismiss; unplug; scale 100"#;
    let printed = output(ON_WAYLAND, actions, &[&MONITORS]);
    let mut lines = printed.lines();
    for expected in [
        "scale 2",
        "menu closed",
        "monitors 0",
        "monitor added",
        "scale 1",
    ] {
        assert!(
            lines.any(|line| line == expected),
            "{expected} in {printed}"
        );
    }
    let dir = TestDir::new();
    dir.script("case.pf", actions);
    dir.ok("replay --json case.pf", &[&MONITORS])
        .prints(&[r#""output":"menu closed\n""#, "it needs --display wayland"]);
}

#[test]
fn findings_say_whether_they_show_on_x11_and_sway_reproduces_them() {
    let dir = TestDir::new();
    let seeds = [
        r#"click "More"; key Escape; click "Shrink""#,
        r#"click "Crash""#,
        "wait 5; scale 200",
    ];
    campaign(&dir, &seeds, ON_WAYLAND, &[&MONITORS, "cps"]).prints(&["only on Wayland"]);
    let all = findings(&dir);
    let facts = all
        .iter()
        .map(|one| json!([one["kind"], script(&dir, one), one["other_display"]]));
    let on_x11 = |shows| json!({"server": "x11", "shows": shows});
    assert_eq!(
        facts.collect::<Vec<_>>(),
        [
            json!(["SIGABRT", r#"click "Crash""#, on_x11(true)]),
            json!(["SIGABRT", "scale 200", on_x11(false)]),
            json!(["protocol-error", r#"click "Shrink""#, on_x11(false)]),
        ]
    );
    assert_eq!(all[2]["message"], "wl_surface: Scale must be positive");
    dir.run(&format!("replay {}", findings::folder(&all[1])), &[])
        .with_status(1)
        .prints(&["SIGABRT"]);
    for finding in &all[1..] {
        reproduces_without_pixelfuzz(&dir, finding, &MONITORS);
    }
}

#[test]
fn a_finding_on_x11_is_tried_on_wayland() {
    let dir = TestDir::new();
    campaign(&dir, &[r#"click "Crash""#], "", &[&MONITORS, "c"]).with_status(0);
    let other = json!({"other_display": {"server": "wayland", "shows": true}});
    findings::assert_finding(&dir, &other, r#"click "Crash""#);
}

#[test]
fn a_campaign_unplugs_the_monitor_by_itself() {
    let dir = TestDir::new();
    let flags = format!("-o out -g -s 2 -E 2000 --laws none --until-crash {ON_WAYLAND}");
    dir.run(&flags, &[&MONITORS, "u"]);
    let finding = findings::assert_finding(&dir, &json!({"confirmed": true}), "unplug");
    reproduces_without_pixelfuzz(&dir, &finding, &MONITORS);
}
