//! Pages in Chromium and in `WebKitGTK`.

use crate::deduplication::{PYTHON, clicks, field, replay_all, with_statuses};
use crate::support::TestDir;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures");
/// The first start would find out that Chromium needs these.
const SERVICES: &str = "--provide bus,opengl";

fn in_chromium<T>(run: impl FnOnce(&[&str]) -> T) -> T {
    run(&[
        "chromium",
        &format!("--app=file://{FIXTURES}/shelf.html#form"),
    ])
}

/// Works each kind of field, and then meets the bug behind a row.
fn form_and_bug() -> String {
    let steps = [
        (r#"set "Password" "hidden"; set "Name" "Ann""#, "Got Ann"),
        (r#"choose "Level" "Adult""#, "Got Adult"),
        ("Member", "Got on"),
    ];
    format!(
        "{}; {}",
        with_statuses(&steps),
        clicks(r#"Ulysses; menu "Book" "Lend""#)
    )
}

#[test]
fn chromium_has_named_widgets_and_the_stack_of_an_error_with_real_and_direct_input() {
    let dir = TestDir::new();
    dir.script("case.pf", &form_and_bug());
    for input in ["real", "direct"] {
        let flags = format!("replay case.pf --widgets {SERVICES} --input {input}");
        let shown = in_chromium(|target| dir.run(&flags, target))
            .with_status(1)
            .prints(&[
                r#"menu "Book""#,
                r#"row "Kim""#,
                "masked",
                "after 9 actions",
            ])
            .says(&["uncaught TypeError: Cannot read", "#0 lend (shelf.js:14)"]);
        assert!(!shown.stdout.contains("hidden"), "{shown:#?}");
    }
}

#[test]
fn chromium_tells_the_lines_of_scripts_from_a_snapshot() {
    let dir = TestDir::new();
    dir.script("case.pf", &clicks("Oak; Elm; Member"));
    let flags = format!("coverage case.pf --lcov lines.info --reset snapshot {SERVICES}");
    in_chromium(|target| dir.ok(&flags, target)).says(&[" in 2 files of JavaScript)"]);
    let tracefile = dir.read("lines.info");
    for (file, text, count) in [
        ("shelf.js", "stage = 2;", 1),
        ("shelf.js", "stage = 3;", 0),
        ("shelf.js", "let stage = 0;", 1),
        ("shelf.html", "if (target.type", 1),
    ] {
        let source = std::fs::read_to_string(format!("{FIXTURES}/{file}")).unwrap();
        let line = 1 + source
            .lines()
            .position(|line| line.trim().starts_with(text))
            .unwrap();
        let mut records = tracefile.split("SF:");
        let record = records
            .find(|one| one.contains(&format!("/{file}\n")))
            .unwrap();
        assert!(
            record.contains(&format!("\nDA:{line},{count}\n")),
            "{text}: {tracefile}"
        );
    }
}

#[test]
fn the_crash_of_a_renderer_in_a_snapshot_is_a_crash() {
    let script = r#"key ctrl+l; type "chrome://crash/"; key Return; wait 1000"#;
    let flags = format!("-n {SERVICES}");
    let runs = replay_all(
        &[script],
        &flags,
        &["chromium", "--no-first-run", "about:blank"],
    );
    assert_eq!(field(&runs, "outcome"), ["crash"]);
}

#[test]
fn webkit_has_named_widgets_and_the_errors_of_its_page() {
    let dir = TestDir::new();
    dir.script("case.pf", &form_and_bug());
    let shelf = format!("{FIXTURES}/shelf.py");
    let shown = dir
        .run(
            "replay case.pf --widgets --reset snapshot",
            &[PYTHON, &shelf, "webkit", "form"],
        )
        .with_status(1)
        .prints(&[
            r#"button "Oak""#,
            r#"row "Kim""#,
            "masked",
            "after 9 actions",
        ])
        .says(&["accessibility", "uncaught TypeError", "shelf.js:14"]);
    assert!(!shown.stdout.contains("hidden"), "{shown:#?}");
}

#[test]
fn what_is_typed_into_a_frame_may_be_a_password() {
    let dir = TestDir::new();
    dir.write("page.html", "<input id=plain><iframe srcdoc='<body style=margin:0><input type=password style=height:99vh;width:99vw>'></iframe>");
    let page = format!("--app=file://{}", dir.path("page.html").display());
    for (widget, is_masked) in [("plain", false), ("canvas", true)] {
        dir.script(&format!("{widget}.pf"), &clicks(widget));
        let shown = dir.ok(
            &format!("replay -n --widgets {SERVICES} {widget}.pf"),
            &["chromium", &page],
        );
        assert_eq!(
            shown.stdout.contains("focused, masked"),
            is_masked,
            "{shown:#?}"
        );
    }
}
