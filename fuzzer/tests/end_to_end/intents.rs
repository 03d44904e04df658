//! The script lines that say what to achieve, with real and with direct input.

use serde_json::json;

use crate::findings::{self, assert_finding, campaign, reproduces_without_pixelfuzz};
use crate::fixtures::{LAYERS_GTK_2, LAYERS_GTK_3, LAYERS_GTK_4, LAYERS_QT_5, LAYERS_QT_6};
use crate::support::TestDir;

const CRASH: &str = r#"click "Layer 33"; choose "Units" "mm"; menu "Edit" "Layer" "Merge Down""#;

/// A script for the layers fixtures, and what they print for it.
pub const EACH_INTENT: (&str, &str) = (
    r#"set "Width" "é 7*"; click "Apply"; set "Width" ""; click "Apply"; choose "Units" "mm"; click "Layer 58"; click "Layer 3"; menu "Edit" "Layer" "Merge Down"; menu "edit" "layer" "merge down"; press 50% 100%-40; key Delete; release 20 100%-20; expect "Layer 3" is "Layer 3""#,
    "width é 7*; width ; units mm; layer 58; layer 3; merge; merge; down; up",
);

fn toolkits() -> [&'static str; 5] {
    [
        &LAYERS_GTK_2,
        &LAYERS_GTK_3,
        &LAYERS_GTK_4,
        &LAYERS_QT_5,
        &LAYERS_QT_6,
    ]
}

/// The number of actions and the fixture's own lines, which must be the same with both kinds of input.
#[track_caller]
pub fn effects(actions: &str, target: &str) -> (u64, String) {
    effects_on("x11", actions, target)
}

/// The same on either display.
#[track_caller]
pub fn effects_on(display: &str, actions: &str, target: &str) -> (u64, String) {
    let [real, direct] = ["real", "direct"].map(|input| {
        let flags = format!("--display {display} --input {input}");
        let run =
            (TestDir::new().replay(&flags, &actions.replace("; ", "\n"), &[target])).remove(0);
        let lines = run["output"].as_str().unwrap().lines();
        let own = lines.filter(|line| line.starts_with(char::is_lowercase) && !line.contains(':'));
        let own: Vec<_> = own.collect();
        (run["actions"].as_u64().unwrap(), own.join("; "))
    });
    assert_eq!(real, direct, "{target}");
    real
}

#[test]
fn each_intent_is_one_action_and_does_the_same_with_both_kinds_of_input() {
    let (actions, expected) = EACH_INTENT;
    for target in toolkits() {
        assert_eq!(effects(actions, target), (13, expected.into()), "{target}");
    }
}

#[test]
fn an_entry_at_the_edge_of_a_long_list_is_the_one_that_is_chosen() {
    let dir = TestDir::new();
    let program = "from PyQt5.QtWidgets import *
app, window = QApplication([]), QWidget()
window.resize(400, 400)
box = QComboBox(window, accessibleName='Size')
box.setGeometry(0, 264, 300, 23)
box.addItems(map(str, range(99)))
box.setCurrentIndex(9)
box.textActivated.connect(lambda text: print(text, flush=True))
window.show()
app.exec()";
    dir.write("sizes.py", program);
    // The middle one shows with only a few pixels at first.
    let sizes = || (41..=43).map(|size: u8| size.to_string());
    for size in sizes() {
        dir.script(
            &format!("cases/{size}.pf"),
            &format!(r#"choose "Size" "{size}""#),
        );
    }
    let target = ["/usr/bin/python3", "sizes.py"];
    let runs = dir
        .ok("replay --json --reset snapshot cases", &target)
        .json();
    let chosen = runs
        .iter()
        .map(|run| run["output"].as_str().unwrap().trim_end());
    assert!(chosen.eq(sizes()), "{runs:#?}");
}

#[test]
fn the_menus_of_a_model_have_commands_in_gtk_3() {
    let dir = TestDir::new();
    let program = "import gi
gi.require_version('Gtk', '3.0')
from gi.repository import Gio, Gtk
bar, edit, group = Gio.Menu(), Gio.Menu(), Gio.SimpleActionGroup()
group.add_action_entries([('cut', lambda *_: print('cut', flush=True)), ('wrap', None, None, 'true')])
edit.append('Cut', 'own.cut')
edit.append('Wrap', 'own.wrap')
bar.append_submenu('Edit', edit)
window = Gtk.Window(child=Gtk.MenuBar.new_from_model(bar))
window.insert_action_group('own', group)
window.show_all()
Gtk.main()";
    dir.write("model.py", program);
    dir.script("case.pf", r#"menu "Edit" "Cut"; click "Edit""#);
    let target = ["/usr/bin/python3", "model.py"];
    dir.ok("replay --widgets case.pf", &target).prints(&[
        r#"menu "Edit""#,
        r#"item "Cut""#,
        r#"check "Wrap""#,
    ]);
    dir.ok("replay --input direct --json case.pf", &target)
        .prints(&[r#""output":"cut\n""#]);
}

#[test]
fn an_entry_works_only_if_it_is_enabled_once_its_menu_is_open() {
    let actions = r#"menu "Edit" "Undo"; menu "Edit" "Redo"; click "Edit"; menu "Layer" "Merge Down"; click "Edit"; menu "Edit" "Redo""#;
    for target in [&*LAYERS_GTK_2, &LAYERS_GTK_3, &LAYERS_QT_5, &LAYERS_QT_6] {
        assert_eq!(effects(actions, target), (6, "redo; merge; redo".into()));
    }
}

#[test]
fn a_direct_action_goes_on_after_a_handler_has_waited_for_the_clipboard() {
    let gtk = "import gi
gi.require_version('Gtk', '3.0')
from gi.repository import Gtk, Gdk
def look(*_):
    Gtk.Clipboard.get(Gdk.SELECTION_CLIPBOARD).wait_for_text()
undo = Gtk.MenuItem(label='Undo')
undo.connect('activate', lambda _: print('undo', field.get_text(), flush=True))
edit = Gtk.MenuItem(label='Edit', submenu=Gtk.Menu(child=undo))
edit.connect('activate', look)
field, box = Gtk.Entry(name='Name'), Gtk.Box()
box.add(Gtk.MenuBar(child=edit))
box.add(field)
Gtk.Window(child=box).show_all()
Gtk.main()";
    let qt = "from PyQt5.QtWidgets import *
app, window = QApplication([]), QMainWindow()
look = lambda: app.clipboard().text()
field = QLineEdit(accessibleName='Name', textChanged=look)
edit = window.menuBar().addMenu('Edit')
edit.aboutToShow.connect(look)
edit.addAction('Undo', lambda: print('undo', field.text(), flush=True))
window.setCentralWidget(field)
window.show()
app.exec()";
    for program in [gtk, qt] {
        let dir = TestDir::new();
        dir.write("app.py", program);
        let actions = "clipboard \"a\"\nset \"Name\" \"xyz\"\nmenu \"Edit\" \"Undo\"";
        let runs = dir.replay(
            "-n --input direct",
            actions,
            &["/usr/bin/python3", "app.py"],
        );
        let output = runs[0]["output"].as_str().unwrap();
        assert!(output.ends_with("undo xyz\n"), "{output:?} from {program}");
    }
}

#[test]
fn an_entry_that_is_gone_once_its_menu_is_open_fails_with_direct_input_too() {
    let dir = TestDir::new();
    dir.script("case.pf", r#"menu "Edit" "Stale""#);
    let ended = dir.run("replay --input direct case.pf", &[&LAYERS_QT_5]);
    ended
        .with_status(1)
        .says(&[r#""Edit" has no entry "Stale""#]);
}

#[test]
fn a_replay_tells_which_name_is_missing_disabled_or_avoided() {
    for (action, remark, status) in [
        (
            r#"menu "Edit" "Paste""#,
            r#""Edit" has no entry "Paste""#,
            1,
        ),
        (r#"menu "View" "Zoom""#, "no such widget is showing", 1),
        (r#"choose "Units" "cm""#, r#""Units" has no entry "cm""#, 1),
        (r#"click "Layer 61""#, "no such widget is showing", 1),
        (r#"set "Apply" "1""#, "that button takes no text", 1),
        (r#"menu "Edit" "Undo""#, r#""Undo" is disabled"#, 0),
        (r#"menu "Edit" "Redo""#, "--avoid leaves it out", 0),
    ] {
        let dir = TestDir::new();
        dir.script("case.pf", &format!("{action}; click \"Apply\""));
        let ended = dir.run("replay --avoid Redo case.pf", &[&LAYERS_GTK_3]);
        let ended = ended.with_status(status).says(&[remark]);
        assert!(!ended.stderr.contains("blocks it"), "{ended:#?}");
    }
}

#[test]
fn a_finding_with_intents_has_steps_in_words_and_shows_without_pixelfuzz() {
    for target in [&*LAYERS_GTK_4, &LAYERS_QT_5] {
        let dir = TestDir::new();
        campaign(
            &dir,
            &[&format!("set \"Width\" \"1\"; {CRASH}")],
            "",
            &[target],
        );
        let finding = assert_finding(&dir, &json!({"confirmed": true}), CRASH);
        let steps = dir.read(&format!("{}/steps.txt", findings::folder(&finding)));
        for words in [
            r#"Click the "Layer 33" row, after scrolling it into view."#,
            r#"Choose "mm" in the "Units" drop-down list."#,
            r#"In the menu, choose "Edit" > "Layer" > "Merge Down"."#,
        ] {
            assert!(steps.contains(words), "{steps}");
        }
        reproduces_without_pixelfuzz(&dir, &finding, target);
    }
}

#[test]
fn a_campaign_is_direct_in_each_toolkit_and_runs_its_commands() {
    for target in toolkits() {
        let dir = TestDir::new();
        dir.ok("-o out -g -s 1 -E 10 --without solving", &[target]);
        let stats = dir.stats();
        let modes = ["input_mode", "display_server"].map(|key| &*stats[key]);
        assert_eq!(modes, ["direct", "x11"], "{target}");
        assert!(dir.stat("commands_found") >= 2 && dir.stat("commands_run") >= 1);
        assert_eq!(dir.stat("direct_only"), 0, "{target}");
    }
}

#[test]
fn the_report_maps_what_has_run_what_was_never_enabled_and_what_has_crashed() {
    let dir = TestDir::new();
    dir.script("in/crash.pf", CRASH);
    dir.ok(
        "-i in -o out -g -s 1 -E 8 --without solving",
        &[&LAYERS_QT_5],
    );
    let saved = dir.read_json("out/default/commands.json");
    let state = |path: &[&str]| {
        let mut all = saved["commands"].as_array().unwrap().iter();
        all.find(|one| one["path"] == json!(path)).unwrap()["state"].clone()
    };
    assert_eq!(state(&["Edit", "Undo"]), "disabled");
    assert_eq!(state(&["Edit", "Layer", "Merge Down"]), "run");
    let page = dir.read("out/default/report.html");
    assert!(page.contains(r#"Undo</span><span class="note">never enabled"#));
    assert!(page.contains(r#"Merge Down<a class="badge high""#));
    let found = dir.stat("commands_found");
    dir.ok("-i - -o out -g -E 1", &[&LAYERS_QT_5]);
    assert_eq!(dir.stat("commands_found"), found);
}

#[test]
fn a_crash_that_needs_direct_input_is_counted_but_is_no_finding() {
    let dir = TestDir::new();
    let flags = "-o out -g -s 1 -E 200 --until-crash --input direct --fail-on-finding";
    dir.ok(flags, &[&LAYERS_GTK_3, "event"])
        .prints(&["1 failure shows only with direct input"]);
    assert_eq!((dir.stat("direct_only"), dir.stat("saved_crashes")), (1, 0));
    let counts = ["findings", "crashes", "direct-only"];
    let counts = counts.map(|folder| dir.count(&format!("out/default/{folder}")));
    assert_eq!(counts, [0, 0, 1]);
}

#[test]
fn the_real_runs_of_a_direct_campaign_find_a_crash_on_hover() {
    let dir = TestDir::new();
    let flags = "-o out -g -s 1 -E 2000 --until-crash --input direct --fail-on-finding";
    dir.run(flags, &[&LAYERS_GTK_3, "hover"]).with_status(1);
    assert_eq!(findings::only_finding(&dir)["confirmed"], true);
}

#[test]
fn an_application_that_tells_the_two_apart_gets_real_input() {
    let dir = TestDir::new();
    dir.ok("-o out -g -E 1", &[&LAYERS_GTK_3, "picky"])
        .says(&["direct input fails the self-check"]);
    assert_eq!(dir.stats()["input_mode"], "real");
}

#[test]
fn direct_input_is_refused_where_it_cannot_work() {
    let flags = "replay --widgets --input direct --clock real";
    (TestDir::new().run(flags, &[&LAYERS_GTK_3]))
        .errs(&["--input direct works only", "--input auto"]);
}
