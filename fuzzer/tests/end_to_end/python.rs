//! The lines of Python programs, and the widgets of Tk.

use serde_json::json;

use crate::deduplication::{PYTHON, clicks, field, replay_all, with_statuses};
use crate::findings::{campaign, folder, only_finding, script_reproduces};
use crate::support::TestDir;

const SHELF: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/shelf.py");

/// The lines of the fixture that a tracefile has, and whether they ran.
fn lines_in(tracefile: &str) -> Vec<(String, bool)> {
    let source = std::fs::read_to_string(SHELF).unwrap();
    let line = |record: &str| {
        let (number, count) = record.strip_prefix("DA:")?.split_once(',')?;
        let text = source.lines().nth(number.parse::<usize>().ok()? - 1)?;
        Some((text.trim().into(), count != "0"))
    };
    tracefile.lines().filter_map(line).collect()
}

#[test]
fn tk_has_the_lines_of_the_start_of_handlers_and_of_threads() {
    let dir = TestDir::new();
    dir.script("case.pf", &clicks(r#"Oak; Elm; menu "Book" "More" "Dust""#));
    dir.ok(
        "coverage case.pf --lcov lines.info",
        &[PYTHON, "-I", "-X", "dev", SHELF, "tk"],
    )
    .says(&["coverage: lines (", " in shelf.py)"])
    .prints(&["shelf.py: 5 of 12 functions", "with_gtk (shelf.py:"]);
    let lines = lines_in(&dir.read("lines.info"));
    for (text, has_run) in [
        ("import threading", true),
        ("stage = 2", true),
        ("stage = 3", false),
        (r#"print("dusted in a thread")"#, true),
        ("print(PLACES[title])", false),
    ] {
        assert!(
            lines.contains(&(text.into(), has_run)),
            "{text}: {lines:#?}"
        );
    }
}

#[test]
fn each_button_of_a_hidden_sequence_reaches_new_lines_in_each_binding() {
    for toolkit in ["gtk", "qt"] {
        let scripts = [
            "Yew; Yew; Yew",
            "Oak; Yew; Yew",
            "Oak; Elm; Yew",
            r#"Ulysses; menu "Book" "Lend""#,
        ];
        let runs = replay_all(&scripts, "", &[PYTHON, SHELF, toolkit]);
        let counts = field(&runs[..3], "coverage_count");
        assert!(
            counts.is_sorted_by(|one, next| one.as_u64() < next.as_u64()),
            "{runs:#?}"
        );
        assert!(
            runs[3]["signature"]
                .to_string()
                .contains("KeyError in lend (shelf.py)"),
            "{runs:#?}"
        );
    }
}

#[test]
fn only_the_programs_own_packages_are_covered_and_its_words_are_typed() {
    let dir = TestDir::new();
    let packages = "venv/lib/python3/site-packages";
    let start = "import tkinter, helper\nroot = tkinter.Tk()\nfield = tkinter.Entry(name='word')\nfield.pack()\n\
        def check(_):\n    from . import later\n    later.check(field.get())\nfield.bind('<Return>', check)\nroot.mainloop()\n";
    dir.write(&format!("{packages}/my_pad/__init__.py"), "");
    dir.write(&format!("{packages}/my_pad/main.py"), start);
    dir.write(
        &format!("{packages}/my_pad/later.py"),
        "def check(text):\n    assert text not in {'sesame'}\n",
    );
    dir.write(&format!("{packages}/helper.py"), "a = 1\n");
    dir.write(
        "venv/bin/my-pad",
        format!("import sys\nsys.path.append('{packages}')\nimport my_pad.main\n"),
    );
    let target = [PYTHON, "venv/bin/my-pad"];
    dir.ok("replay --widgets", &target)
        .says(&["lines (14 in 3 Python files)"]);
    dir.ok("replay --widgets --cover helper", &target)
        .says(&["lines (15 in 4 Python files)"]);
    dir.ok("-o out -g -s 1 -E 150", &target)
        .prints(&["uncaught AssertionError", "sesame"]);
}

#[test]
fn tk_has_named_widgets() {
    let dir = TestDir::new();
    dir.script(
        "case.pf",
        r#"click "Kim"; set "Name" "a"; set "Name" "Ann"; set "Password" "hidden""#,
    );
    let shown = dir
        .ok("replay --widgets case.pf", &[PYTHON, SHELF, "tk", "form"])
        .prints(&[
            r#"window "Shelf""#,
            r#"menu "Book""#,
            r#"cell "Ulysses""#,
            r#"button "Oak""#,
            r#"tab "Places""#,
            r#"combo "Level""#,
            r#"check "Member""#,
            r#"text "Ann""#,
            "masked",
        ]);
    assert!(!shown.stdout.contains("hidden"), "{shown:#?}");
}

#[test]
fn tk_does_the_same_with_real_and_direct_input() {
    let dir = TestDir::new();
    let steps = [
        (r#"choose "Level" "Adult""#, "Adult"),
        ("Member", "Toggled"),
        (r#"menu "Book" "More" "Ask"; Yes"#, "True"),
        (
            r#"menu "Book" "More" "Open"; pick-file "a.txt" with "text""#,
            "a.txt",
        ),
        ("Places; B2", "Kim"),
    ];
    dir.script("case.pf", &with_statuses(&steps));
    for input in ["real", "direct"] {
        dir.ok(
            &format!("replay case.pf --input {input}"),
            &[PYTHON, SHELF, "tk", "form"],
        );
    }
}

#[test]
fn a_finding_in_tk_has_named_steps_and_shows_without_pixelfuzz() {
    let dir = TestDir::new();
    let seed = clicks(r#"Oak; Ulysses; Fir; menu "Book" "Lend""#);
    campaign(&dir, &[&seed], "", &[PYTHON, SHELF, "tk"]).says(&["widgets: Tk", "input: direct"]);
    let finding = only_finding(&dir);
    assert_eq!(
        field(finding["steps"].as_array().unwrap(), "action"),
        [json!(r#"click "Ulysses""#), json!(r#"menu "Book" "Lend""#)]
    );
    script_reproduces(&dir, &folder(&finding), &[SHELF]);
}

#[test]
fn a_password_stays_hidden_where_tk_does_not_answer() {
    let dir = TestDir::new();
    let program = "import time, tkinter\nroot = tkinter.Tk()\nfield = tkinter.Entry(show='*')\nfield.pack()\nfield.focus()\n\
        root.bind('<F1>', lambda _: 1 / 0)\nwhile True:\n    root.update()\n    time.sleep(0.7)\n";
    dir.write("loop.py", program);
    dir.script("login.pf", r#"type "open sesame""#);
    campaign(&dir, &["key F1"], "--setup login.pf", &[PYTHON, "loop.py"]).with_status(0);
    let found = folder(&only_finding(&dir));
    dir.tool(&["grep", "-r", "sesame", &found]).with_status(1);
}

#[test]
fn an_exception_that_the_programs_own_hook_keeps_to_itself_is_a_bug() {
    let program = "import sys\nfrom PyQt5.QtWidgets import QApplication, QPushButton\n\
        def fail(): return 1 / 0\n\
        sys.excepthook = lambda *_: button.setText('Sorry')\n\
        application, button = QApplication([]), QPushButton('Fail', clicked=fail)\n\
        button.show()\napplication.exec()";
    let runs = replay_all(&["Fail; Sorry"], "-n --criticals", &[PYTHON, "-c", program]);
    assert_eq!(runs[0]["actions"], 2, "{runs:#?}");
    assert_eq!(runs[0]["stack"][0]["function"], "fail", "{runs:#?}");
}
