//! `--setup`, `--avoid` and `--home`.

use crate::fixtures::{CONTROLS_GTK, CONTROLS_QT_5, DEEP, DIARY, PLANTED_XCB};
use crate::support::{Desk, RESETS};

#[test]
fn a_setup_script_is_part_of_the_start_under_each_reset() {
    let desk = Desk::new();
    desk.write(
        "setup.pf",
        "pixelfuzz 1\nclick \"Begin\"\nclick \"Password\"\ntype \"é\"",
    );
    for reset in RESETS {
        let flags = format!("--setup setup.pf --reset {reset}");
        let run = desk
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
    let desk = Desk::new();
    desk.write("setup.pf", "pixelfuzz 1\nclick \"Begin\"");
    desk.run(
        "-o out -g -s 1 -E 2000 --until-crash --setup setup.pf",
        &[&DEEP, "welcome"],
    )
    .with_status(0);
    std::fs::remove_file(desk.path("setup.pf")).unwrap();
    assert!(!desk.scripts("crashes")[0].contains("Begin"));
    let replayed = desk.run("replay out", &[]).with_status(1);
    assert!(replayed.stdout.contains("SIGABRT"), "{replayed:?}");
}

#[test]
fn a_setup_that_fails_names_its_action() {
    let desk = Desk::new();
    for (action, cause) in [
        ("click \"Start\"", "no such widget"),
        ("click \"Quit\"", "ends in exit"),
    ] {
        desk.write("setup.pf", format!("pixelfuzz 1\nclick \"A\"\n{action}"));
        desk.run("-o out -g --setup setup.pf", &[&DEEP])
            .with_status(2)
            .says(&["action 2", action, cause]);
    }
    desk.write("bytes", "no script");
    desk.run("-o out -g --setup bytes", &[&DEEP])
        .with_status(2)
        .says(&["not a script"]);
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
        let desk = Desk::new();
        for actions in ways {
            let outcomes = ["", "--avoid ^expl"]
                .map(|flags| desk.replay(flags, actions, &[target]).remove(0)["outcome"].take());
            assert_eq!(outcomes, ["crash", "ok"], "{actions} on {}", **target);
        }
    }
}

#[test]
fn a_campaign_keeps_off_what_it_is_to_avoid() {
    let desk = Desk::new();
    desk.run(
        "-o out -g -s 1 -E 150 --without solving --avoid Explode --fail-on-finding",
        &[&CONTROLS_GTK],
    )
    .with_status(0);
    let queue = desk.scripts("queue").concat();
    assert!(
        queue.contains("Open & read") && !queue.contains("click \"Explode"),
        "{queue}"
    );
}

#[test]
fn an_avoid_that_cannot_work_is_refused() {
    let desk = Desk::new();
    desk.run("-o out -g --avoid *Quit", &[&DEEP])
        .with_status(2)
        .says(&["'*Quit'", "regular expression"]);
    desk.run("-o out -g --avoid Quit|", &[&DEEP])
        .with_status(2)
        .says(&["fits every name"]);
    desk.run("-o out -g --avoid Quit", &[&PLANTED_XCB])
        .with_status(2)
        .says(&["no names"]);
}

#[test]
fn the_home_begins_with_the_users_files_and_leaves_them_alone() {
    let desk = Desk::unprivileged();
    desk.install(&*DIARY, "diary");
    desk.shell_script(
        "start",
        "cat ~/.config/app/rc > ~/reopened; echo changed > ~/.config/app/rc; exec ./diary",
    );
    desk.write("home/.config/app/rc", "mine");
    // The diary aborts when it finds what it has not written.
    let outcomes = ["", "--home home"]
        .map(|flags| desk.replay(flags, "click 1 1", &["./start"]).remove(0)["outcome"].take());
    assert_eq!(outcomes, ["ok", "crash"]);
    assert_eq!(desk.read("home/.config/app/rc"), "mine");
    desk.run("-o out -g --home nowhere", &["./start"])
        .with_status(2)
        .says(&["no such folder"]);
}

#[test]
fn a_bad_dictionary_is_refused_with_its_line() {
    let desk = Desk::new();
    desk.write("bad.dict", "\"good\"\nbare\n");
    desk.write("binary.dict", "\"\\xff\\x00\"");
    for (file, cause) in [
        ("bad.dict", "bad.dict:2: "),
        ("binary.dict", "no word that can be typed"),
        ("none", "cannot read none"),
    ] {
        desk.run(&format!("-o out -g -x {file}"), &[&DEEP])
            .with_status(2)
            .says(&[cause]);
    }
    assert!(!desk.path("out").exists());
}
