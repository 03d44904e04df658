//! What the search reaches. The limits are in runs, so that the machine's speed does not matter.

use crate::fixtures::{
    CONTROLS_GTK, CONTROLS_QT_5, DEEP, DEEP_CLANG, DEEP_COMMANDS, DIARY, HIDDEN_PANEL,
};
use crate::support::TestDir;

/// Fuzzes until a crash, checks that it replays from a restart, and returns its script.
#[track_caller]
fn crash_of(dir: &TestDir, flags: &str, target: &[&str]) -> String {
    dir.run(
        &format!("-o out -g -s 1 -E 5000 --laws none --until-crash --fail-on-finding {flags}"),
        target,
    )
    .with_status(1);
    dir.run("replay --reset restart out", &[]).with_status(1);
    dir.scripts("crashes").remove(0)
}

#[test]
fn six_buttons_of_twelve_are_pressed_in_order() {
    crash_of(&TestDir::new(), "", &[&DEEP, "order"]);
}

#[test]
fn a_box_is_ticked_in_a_dialog_even_without_coverage() {
    let dir = TestDir::new();
    crash_of(&dir, "-n", &[&DEEP, "dialog"]);
    let has_dialog = |script: &String| script.contains("Options") || script.contains("alt+o");
    assert!(dir.scripts("queue").iter().any(has_dialog));
}

#[test]
fn screens_alone_lead_through_six_stages() {
    crash_of(&TestDir::new(), "-n", &[&DEEP, "stages"]);
}

#[test]
fn a_word_is_taken_from_the_programs_strings() {
    let flags = "--without solving,trimming";
    assert!(crash_of(&TestDir::new(), flags, &[&DEEP_COMMANDS, "command"]).contains("self"));
}

#[test]
fn a_password_is_learnt_from_its_comparison() {
    for target in [&DEEP, &DEEP_CLANG] {
        assert!(crash_of(&TestDir::new(), "", &[target, "password"]).contains("quartz-98"));
    }
}

#[test]
fn words_come_from_both_kinds_of_dictionary() {
    for (file, contents, flag) in [
        ("words.dict", "chess=\"zugzw\\xc3\\xa4ng\"", "words.dict"),
        ("words/one", "zugzwäng", "words"),
    ] {
        let dir = TestDir::new();
        dir.write(file, contents);
        assert!(crash_of(&dir, &format!("-x {flag}"), &[&DEEP, "word"]).contains("zugzwäng"));
    }
}

#[test]
fn a_menu_item_or_its_shortcut_is_found() {
    for target in [&CONTROLS_GTK, &CONTROLS_QT_5] {
        crash_of(&TestDir::new(), "", &[target]);
    }
}

#[test]
fn what_appears_on_a_canvas_is_clicked() {
    let dir = TestDir::new();
    crash_of(&dir, "-n", &[&HIDDEN_PANEL]);
    // A blind click has one chance in 12,000.
    assert!(dir.stat("actions_done") < 3000);
}

#[test]
fn checkpoints_keep_memory_and_files_and_save_actions() {
    let dir = TestDir::unprivileged();
    dir.install(&*DIARY, "diary");
    let ended = dir.ok("-o out -g -s 1 -E 250 --fail-on-finding", &["./diary"]);
    assert!(
        !ended.stderr.contains("warning") && dir.list("out/default/findings").is_empty(),
        "{ended:?}"
    );
    let stats = dir.stats();
    let number = |key: &str| stats[key].parse::<u32>().unwrap();
    assert!(
        number("actions_skipped") > 500 && (8..=32).contains(&number("checkpoints_held")),
        "{stats:?}"
    );
    assert_eq!(stats["stability"], "100.00%");
}

#[test]
fn a_walk_stays_well_within_the_time_limit() {
    let dir = TestDir::new();
    dir.script("in/seed.pf", "click 1 1");
    // Twenty actions would take the whole limit.
    let flags =
        "-i in -o out -g -s 1 -E 12 --without trimming --clock real --settle 0 --pace 100 -t 2000";
    dir.ok(&format!("{flags} --fail-on-finding"), &[&DIARY]);
    assert!(
        dir.scripts("queue")
            .iter()
            .any(|script| script.lines().count() > 3)
    );
}

#[test]
fn entries_are_trimmed_and_replay_from_the_start() {
    let median_length = |flags: &str| {
        let dir = TestDir::new();
        dir.ok(
            &format!("-o out -g -s 1 -E 120 --laws none {flags}"),
            &[&DEEP],
        );
        let runs = dir.ok("replay --json out/default/queue", &[]).json();
        let mut lengths: Vec<_> = runs
            .iter()
            .map(|run| run["actions"].as_u64().unwrap())
            .collect();
        lengths.sort_unstable();
        lengths[lengths.len() / 2]
    };
    let (trimmed, whole) = (median_length(""), median_length("--without trimming"));
    assert!(trimmed <= 5 && whole > trimmed, "{trimmed} against {whole}");
}
