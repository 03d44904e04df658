//! Reading widgets, and clicking them by name.

use crate::fixtures::{
    CONTROLS_GTK, CONTROLS_QT_5, CONTROLS_QT_6, DEEP, DEEP_GTK_4, GTK, GTK_4, PLANTED_XCB, QT_6,
    build,
};
use crate::support::TestDir;

fn controls() -> [&'static str; 3] {
    [&CONTROLS_GTK, &CONTROLS_QT_5, &CONTROLS_QT_6]
}

/// The lines of `replay --widgets` after some actions, each without its place and size.
fn widgets(actions: &str, target: &[&str]) -> Vec<String> {
    let dir = TestDir::new();
    dir.script("case.pf", actions);
    let ended = dir.ok("replay --widgets case.pf", target);
    let without_extents = |line: &str| {
        let line = line
            .trim()
            .split(", ")
            .filter(|part| !part.starts_with(char::is_numeric));
        let parts = line.map(|part| part.split(" at ").next().unwrap());
        parts.collect::<Vec<_>>().join(", ")
    };
    ended.stdout.lines().map(without_extents).collect()
}

#[track_caller]
fn assert_lists(lines: &[String], expected: &[&str]) {
    for one in expected {
        assert!(lines.iter().any(|line| line == one), "{one} in {lines:#?}");
    }
}

#[test]
fn roles_names_texts_and_states_are_listed() {
    for target in controls() {
        let lines = widgets("click \"Wrap\"\nclick \"Name:\"\ntype \"é1\"", &[target]);
        assert_lists(
            &lines,
            &[
                "window \"Controls\"",
                "menu \"File\"",
                "tab \"General\", checked",
                "label \"Name:\"",
                "field \"Name\", focused, text \"é1\"",
                "spinner \"Size\", text \"0\"",
                "check \"Wrap\", checked",
                "button \"=\", also \"Result\"",
            ],
        );
    }
}

#[test]
fn a_menu_comes_first_and_a_hidden_page_not_at_all() {
    for target in controls() {
        let lines = widgets("click \"Notes\"\nclick \"File\"", &[target]);
        let menu = [
            "popup",
            "item \"Open & read...\"",
            "item \"Undo\", disabled",
            "item \"Explode\"",
        ];
        assert_eq!(lines[..4], menu);
        let all = lines.join("\n");
        assert!(all.contains("Grüße") && !all.contains("Wrap"), "{all}");
    }
}

#[test]
fn a_combo_box_opens_by_name_and_shows_its_choice() {
    let by_keys = "click \"Unit\"\nkey Down\nkey Return";
    for (actions, target) in [
        ("click \"Unit\"\nwait 600\nclick \"metre\"", &CONTROLS_GTK),
        (by_keys, &CONTROLS_QT_5),
    ] {
        assert_eq!(widgets("click \"Unit\"", &[target])[0], "popup");
        let lines = widgets(actions, &[target]);
        let is_chosen =
            |line: &String| line.starts_with("combo \"Unit\"") && line.ends_with("text \"metre\"");
        assert!(lines.iter().any(is_chosen), "{lines:#?}");
    }
}

#[test]
fn a_replay_tells_of_clicks_that_do_nothing() {
    let dir = TestDir::new();
    dir.script(
        "case.pf",
        "click \"File\"\nclick \"Undo\"\nclick \"Explode\"\nclick \"Nothing\"",
    );
    dir.run("replay --avoid Explode case.pf", &[&CONTROLS_GTK])
        .with_status(1)
        .says(&[
            "`click \"Undo\"`: it is disabled",
            "`click \"Explode\"`: --avoid leaves it out",
            "`click \"Nothing\"`: no such widget",
        ]);
}

#[test]
fn any_name_of_a_widget_will_do() {
    let actions = "click \"field\"\ntype \"a\"\nclick \"wrap\"\nclick \"Equals\"\nwait 500\nclick \"Result\"\n\
                   click \"File\"\nclick \"open & read\"";
    for target in controls() {
        let run = TestDir::new().replay("", actions, &[target]).remove(0);
        let output = run["output"].as_str().unwrap();
        assert!(output.ends_with("a wrapped\na wrapped\nopen\n"), "{run}");
    }
}

#[test]
fn a_modal_dialog_blocks_the_rest_in_gtk_3_and_4() {
    for target in [&DEEP, &DEEP_GTK_4] {
        let lines = widgets("click \"Options\"\nclick \"Spell\"", &[target]);
        assert_eq!(lines[0], "dialog \"Options\"");
        assert_lists(
            &lines,
            &[
                "check \"Wrap\"",
                "check \"Spell\", checked, focused",
                "button \"A\", blocked",
            ],
        );
        let actions = "click \"Options…\"\nclick \"check\" 5\nclick \"Apply\"";
        assert_eq!(
            TestDir::new().replay("", actions, &[target, "dialog"])[0]["kind"],
            "SIGABRT"
        );
    }
}

#[test]
fn a_masked_field_is_not_read_and_the_programs_names_hold() {
    let actions = r#"
        click "user"
        type "ada"
        click "password"
        type "hunter2"
        click "pin"
        type "hunter3"
        expect "status" is "Ready"
        click "submit"
        expect "status" is "Refused"
        expect "user" is "ada"
        expect "version" is "1.0"
    "#;
    for (name, command) in [
        ("login_gtk_3", format!("gcc -s login_gtk.c {GTK}")),
        ("login_gtk_4", format!("gcc -s login_gtk.c {GTK_4}")),
        ("login_qt_6", format!("g++ -s login_qt.cpp {QT_6}")),
    ] {
        let lines = widgets(actions, &[&build(name, &command)]);
        let fields = lines.iter().filter(|line| line.starts_with("field"));
        let are_masked: Vec<_> = fields.map(|line| line.contains(", masked")).collect();
        assert_eq!(are_masked, [false, true, true], "{name}: {lines:#?}");
        assert!(!lines.concat().contains("hunter"), "{name}: {lines:#?}");
        assert_lists(&lines, &["label \"Refused\", also \"status\""]);
    }
}

#[test]
#[ignore = "needs libadwaita 1.6, so scripts/test runs it in Debian 13"]
fn a_dialog_of_libadwaita_blocks_what_it_covers() {
    let target = build(
        "dialogs_adwaita",
        "gcc -s dialogs_adwaita.c $(pkg-config --cflags --libs libadwaita-1)",
    );
    let live_buttons = |actions: &str| {
        let lines = widgets(actions, &[&target]);
        let live = lines.iter().filter(|line| !line.contains(", blocked"));
        let names = live.filter_map(|line| line.strip_prefix("button \"")?.split('"').next());
        let known = |name: &&str| ["Options", "Delete", "More", "Yes", "Share"].contains(name);
        names.filter(known).collect::<Vec<_>>().join(" ")
    };
    // The window's own Delete would abort.
    let (options, delete) = ("click \"Options\"\n", "click \"Delete\"\n");
    assert_eq!(live_buttons(options), "Delete");
    assert_eq!(live_buttons(&format!("{options}{delete}")), "Yes");
    assert_eq!(
        live_buttons(&format!("{options}{delete}click \"Yes\"\nkey Escape")),
        "Options Delete More"
    );
    assert_eq!(live_buttons("click \"More\""), "Share");
    let lines = widgets(options, &[&target]);
    let is_password = |line: &String| line.starts_with("field") && line.contains(", masked");
    assert!(lines.iter().any(is_password), "{lines:#?}");
}

#[test]
fn a_window_of_gtk_4_is_told_that_it_has_the_focus() {
    let target = build("focus_gtk_4", &format!("gcc -s focus_gtk_4.c {GTK_4}"));
    let lines = widgets("", &[&target]);
    let is_told = lines.iter().any(|line| line.contains("\"Focused\""));
    assert!(is_told, "{lines:#?}");
}

#[test]
fn a_missing_widget_fails_the_replay() {
    let dir = TestDir::new();
    dir.script("case.pf", "click \"A\"\nclick \"A\" 2\nclick \"Quit\"");
    let run = dir
        .run("replay --json case.pf", &[&DEEP])
        .with_status(1)
        .json()
        .remove(0);
    assert_eq!(
        (&run["outcome"], &run["kind"], &run["actions"]),
        (&"failed".into(), &"no-widget".into(), &1.into())
    );
    dir.run("replay --widgets case.pf", &[&DEEP])
        .with_status(1)
        .says(&["`click \"A\" 2`: that name fits only 1"])
        .prints(&["button \"Quit\""]);
}

#[test]
fn without_a_toolkit_the_window_is_a_canvas() {
    let ended = TestDir::new().ok("replay --widgets", &[&PLANTED_XCB]);
    assert!(
        ended
            .stdout
            .starts_with("window, 200x100\n  canvas \"canvas\" at 0 0, 200x100\n"),
        "{ended:?}"
    );
}
