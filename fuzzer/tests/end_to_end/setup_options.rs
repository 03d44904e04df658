//! `--setup`, `--avoid` and `--home`.

use crate::fixtures::{CONTROLS_GTK, CONTROLS_QT_5, DEEP, DIARY, PLANTED_XCB};
use crate::support::{RESETS, TestDir};

#[test]
fn a_setup_script_is_part_of_the_start_under_each_reset() {
    let dir = TestDir::new();
    dir.script(
        "setup.pf",
        "click \"Begin\"\nclick \"Password\"\ntype \"é\"",
    );
    for reset in RESETS {
        let flags = format!("--setup setup.pf --reset {reset}");
        let run = dir
            .replay(&flags, "type \"é\"\nclick \"Log in\"", &[&DEEP, "welcome"])
            .remove(0);
        assert_eq!(
            (&run["kind"], &run["actions"], &run["output"]),
            (&"SIGABRT".into(), &2.into(), &"log in as éé\n".into())
        );
    }
}

#[test]
fn a_campaign_remembers_its_setup() {
    let dir = TestDir::new();
    dir.script("setup.pf", "click \"Begin\"");
    dir.ok(
        "-o out -g -s 1 -E 2000 --until-crash --setup setup.pf",
        &[&DEEP, "welcome"],
    );
    std::fs::remove_file(dir.path("setup.pf")).unwrap();
    assert!(!dir.scripts("crashes")[0].contains("Begin"));
    dir.run("replay out", &[])
        .with_status(1)
        .prints(&["SIGABRT"]);
}

#[test]
fn a_setup_that_fails_names_its_action() {
    let dir = TestDir::new();
    for (action, cause) in [
        ("click \"Start\"", "no such widget"),
        ("click \"Quit\"", "ends in exit"),
    ] {
        dir.script("setup.pf", &format!("click \"A\"\n{action}"));
        dir.run("-o out -g --setup setup.pf", &[&DEEP])
            .errs(&["action 2", action, cause]);
    }
    dir.write("bytes", "no script");
    dir.run("-o out -g --setup bytes", &[&DEEP])
        .errs(&["not a script"]);
}

#[test]
fn an_avoided_widget_is_worked_neither_by_pointer_nor_by_key() {
    let ways = [
        "click \"File\"\nclick \"Explode\"",
        "click \"File\"\nclick 50% 100%-10 in popup",
        "key alt+f\nkey e",
        "click \"File\"\nkey Up\nkey Return",
        "key ctrl+alt+shift+F7",
    ];
    for target in [&CONTROLS_GTK, &CONTROLS_QT_5] {
        let dir = TestDir::new();
        for actions in ways {
            let outcomes = ["", "--avoid ^expl"]
                .map(|flags| dir.replay(flags, actions, &[target]).remove(0)["outcome"].take());
            assert_eq!(outcomes, ["crash", "ok"], "{actions} on {}", **target);
        }
    }
}

#[test]
fn a_campaign_keeps_off_what_it_is_to_avoid() {
    let dir = TestDir::new();
    dir.ok(
        "-o out -g -s 1 -E 150 --without solving --avoid Explode --fail-on-finding",
        &[&CONTROLS_GTK],
    );
    let queue = dir.scripts("queue").concat();
    assert!(
        queue.contains("click \"") && !queue.contains("\"Explode"),
        "{queue}"
    );
    let map = dir.read("out/default/commands.json");
    let map: serde_json::Value = serde_json::from_str(&map).unwrap();
    let state_of = |name: &str| {
        let mut commands = map["commands"].as_array().unwrap().iter();
        commands.find(|one| one["path"][1] == name).unwrap()["state"].clone()
    };
    assert_eq!(
        ["Open & read...", "Explode"].map(state_of),
        ["run", "enabled"]
    );
}

#[test]
fn an_avoid_that_cannot_work_is_refused() {
    let dir = TestDir::new();
    dir.run("-o out -g --avoid *Quit", &[&DEEP])
        .errs(&["'*Quit'", "regular expression"]);
    dir.run("-o out -g --avoid Quit|", &[&DEEP])
        .errs(&["fits every name"]);
    dir.run("-o out -g --avoid Quit", &[&PLANTED_XCB])
        .errs(&["no names"]);
}

#[test]
fn the_home_begins_with_the_users_files_and_leaves_them_alone() {
    let dir = TestDir::unprivileged();
    dir.install(&*DIARY, "diary");
    dir.shell_script(
        "start",
        "cat ~/.config/app/rc > ~/reopened; echo changed > ~/.config/app/rc; exec ./diary",
    );
    dir.write("home/.config/app/rc", "mine");
    // The diary aborts when it finds what it has not written.
    let outcomes = ["", "--home home"]
        .map(|flags| dir.replay(flags, "click 1 1", &["./start"]).remove(0)["outcome"].take());
    assert_eq!(outcomes, ["ok", "crash"]);
    assert_eq!(dir.read("home/.config/app/rc"), "mine");
    dir.run("-o out -g --home nowhere", &["./start"])
        .errs(&["no such folder"]);
}

#[test]
fn a_bad_dictionary_is_refused_with_its_line() {
    let dir = TestDir::new();
    dir.write("bad.dict", "\"good\"\nbare\n");
    dir.write("binary.dict", "\"\\xff\\x00\"");
    for (file, cause) in [
        ("bad.dict", "bad.dict:2: "),
        ("binary.dict", "no word that can be typed"),
        ("none", "cannot read none"),
    ] {
        dir.run(&format!("-o out -g -x {file}"), &[&DEEP])
            .errs(&[cause]);
    }
    assert!(!dir.path("out").exists());
}
