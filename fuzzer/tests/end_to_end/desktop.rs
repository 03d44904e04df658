//! Files, the clipboard, restarts, and the parts of a window that are no widgets of their own.

use serde_json::json;

use crate::findings::{self, assert_finding, campaign, reproduces_without_pixelfuzz};
use crate::fixtures::{SKETCH_GTK_2, SKETCH_GTK_3, SKETCH_GTK_4, SKETCH_QT_5, SKETCH_QT_6};
use crate::intents::effects;
use crate::support::TestDir;

fn toolkits() -> [&'static str; 5] {
    [
        &SKETCH_GTK_2,
        &SKETCH_GTK_3,
        &SKETCH_GTK_4,
        &SKETCH_QT_5,
        &SKETCH_QT_6,
    ]
}

#[test]
fn a_chooser_is_answered_in_one_step() {
    let actions = r#"click "Open"; pick-file "a b.txt" with "one"; click "Save"; pick-file "new.sketch"; click "Open"; pick-file "a b.txt""#;
    for target in toolkits() {
        let expected = "opened one; saved new.sketch; opened one";
        assert_eq!(effects(actions, target), (6, expected.into()), "{target}");
    }
}

#[test]
fn a_file_may_be_in_the_working_directory_and_a_missing_chooser_fails_the_replay() {
    let dir = TestDir::new();
    dir.write("drawing.svg", "here");
    let run = &dir.replay(
        "",
        "click \"Open\"\npick-file \"drawing.svg\"",
        &[&SKETCH_QT_5],
    )[0];
    assert!(
        run["output"].as_str().unwrap().contains("opened here"),
        "{run}"
    );
    dir.script("case.pf", r#"pick-file "drawing.svg""#);
    (dir.run("replay case.pf", &[&SKETCH_QT_5]).with_status(1)).says(&["no file chooser"]);
}

#[test]
fn a_file_is_never_written_through_a_link() {
    let dir = TestDir::new();
    dir.write("precious", "kept");
    let start = format!(
        "ln -s '{}' ~/link\nexec {}",
        dir.path("precious").display(),
        *SKETCH_QT_5
    );
    dir.shell_script("start", &start);
    dir.script("case.pf", r#"click "Open"; pick-file "link" with "lost""#);
    let flags = format!("replay --expose {} case.pf", *SKETCH_QT_5);
    (dir.run(&flags, &["./start"]).with_status(1)).says(&["cannot be written"]);
    assert_eq!(dir.read("precious"), "kept");
}

#[test]
fn the_clipboard_held_keys_arrows_and_custom_canvases_work_in_each_toolkit() {
    let picture = include_bytes!("../../../corpora/samples/sample.png").to_vec();
    let picture = pixelfuzz_harness::case::Action::Clipboard(picture).to_string();
    let actions = format!(
        r#"clipboard "é"; click "Paste"; {}; click "Paste"; click "Size up"; wait 500; set "Size" "20"; key Tab; click "Size down"; hold shift; click {{paper}}; wait 500; click {{paper}}"#,
        picture.replace(';', r"\x3b")
    );
    let expected = "pasted é; pasted a picture; size 1; size 20; size 19; shift down; down";
    for target in toolkits() {
        // Qt knows no name of a class that lacks `Q_OBJECT`.
        let paper = if target.contains("_qt_") {
            r#""canvas" 2"#
        } else {
            r#""Paper""#
        };
        let actions = actions.replace("{paper}", paper);
        assert_eq!(effects(&actions, target), (13, expected.into()), "{target}");
    }
}

#[test]
fn docks_and_the_items_of_a_scene_have_names() {
    for target in [&*SKETCH_QT_5, &SKETCH_QT_6] {
        let (_, lines) = effects(r#"click "shape"; double-click "Shapes""#, target);
        assert_eq!(lines, "selected; floating");
    }
}

#[test]
fn a_restart_keeps_the_home_under_every_reset() {
    let actions = "click \"Size up\"\nrestart\nexpect \"Size\" is \"1\"\nclick \"Size up\"";
    for (target, reset) in [
        (&*SKETCH_GTK_3, "snapshot"),
        (&SKETCH_GTK_3, "fork"),
        (&SKETCH_QT_6, "restart"),
    ] {
        for run in TestDir::new().replay(&format!("--reset {reset} --repeat 2"), actions, &[target])
        {
            let output = run["output"].as_str().unwrap();
            let sizes: Vec<_> = output
                .lines()
                .filter(|line| line.starts_with("size"))
                .collect();
            assert_eq!(
                (&run["outcome"], sizes),
                (&json!("ok"), vec!["size 1", "size 1", "size 2"])
            );
        }
    }
}

#[track_caller]
fn is_reported(actions: &str, target: &str, words: &str) -> (TestDir, String) {
    let dir = TestDir::new();
    campaign(&dir, &[actions], "", &[target]);
    let finding = assert_finding(&dir, &json!({"confirmed": true, "toolkit": false}), actions);
    let folder = findings::folder(&finding);
    let steps = dir.read(&format!("{folder}/steps.txt"));
    assert!(steps.contains(words), "{steps}");
    reproduces_without_pixelfuzz(&dir, &finding, target);
    (dir, folder)
}

#[test]
fn a_finding_brings_its_file_along() {
    let actions = r#"click "Open"; pick-file "a.sketch" with "sketch 1""#;
    let (dir, folder) = is_reported(
        actions,
        &SKETCH_GTK_3,
        r#"Choose the file "a.sketch", a copy of files/"#,
    );
    let name = dir.list(&format!("{folder}/files")).remove(0);
    assert_eq!(dir.read(&format!("{folder}/files/{name}")), "sketch 1");
}

#[test]
fn a_finding_with_the_clipboard_shows_without_pixelfuzz() {
    let actions = r#"clipboard "it's 100%"; click "Paste""#;
    is_reported(
        actions,
        &SKETCH_QT_5,
        r#"Copy "it's 100%" to the clipboard"#,
    );
}

#[test]
fn a_crash_at_the_next_start_is_a_finding() {
    is_reported(
        r#"set "Size" "77"; key Tab; restart"#,
        &SKETCH_GTK_2,
        "start it again",
    );
}

#[test]
fn the_search_opens_what_the_application_has_saved() {
    let dir = TestDir::new();
    dir.ok("-o out -g -s 1 -E 200 --until-crash", &[&SKETCH_QT_5]);
    let script = findings::script(&dir, &findings::only_finding(&dir));
    assert!(script.contains(r#"pick-file "saved"#), "{script}");
}

#[test]
fn a_failed_check_in_the_toolkits_chooser_is_labelled_as_the_toolkits() {
    let (dir, actions) = (TestDir::new(), r#"click "Open"; click "Cancel""#);
    campaign(&dir, &[actions], "", &[&SKETCH_GTK_3, "complains"]).prints(&["[low, the toolkit's]"]);
    assert_finding(&dir, &json!({"toolkit": true}), actions);
}
