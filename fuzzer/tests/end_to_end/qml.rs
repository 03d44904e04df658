//! The items of Qt Quick, and the errors of QML.

use crate::deduplication::{clicks, field, replay_all, with_statuses};
use crate::support::TestDir;

const SHELF: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/shelf.qml");
const VIEWERS: [&str; 2] = ["/usr/lib/qt5/bin/qmlscene", "/usr/lib/qt6/bin/qml"];

#[test]
fn controls_do_the_same_with_real_and_direct_input() {
    let dir = TestDir::new();
    let steps = [
        (r#"choose "Level" "Adult""#, "Adult"),
        ("Member", "Toggled"),
        ("Greet", "Hello"),
        ("Wave", "Waved"),
        (r#"Kim; menu "Book" "Lend""#, "b2"),
        (r#"menu "Book" "More" "Ask"; Yes"#, "True"),
    ];
    let typing = r#"set "Name" "a"; set "Name" "Ann"; set "Password" "hidden""#;
    dir.script("case.pf", &format!("{typing}; {}", with_statuses(&steps)));
    for (viewer, input) in VIEWERS
        .into_iter()
        .flat_map(|one| [(one, "real"), (one, "direct")])
    {
        let shown = dir.ok(
            &format!("replay -n --widgets case.pf --input {input}"),
            &[viewer, SHELF],
        );
        assert!(!shown.stdout.contains("hidden"), "{shown:#?}");
        shown.prints(&[r#"row "Ulysses""#, r#"text "Ann""#, "masked"]);
    }
}

#[test]
fn exceptions_and_binding_loops_are_bugs_with_their_lines() {
    let scripts = [
        r#"Ulysses; menu "Book" "Lend""#,
        &[r#"menu "Book" "Recount""#; 6].join("; "),
        r#"menu "Book" "More" "Stretch""#,
        r#"Dune; menu "Book" "Lend""#,
    ];
    for viewer in VIEWERS {
        let runs = replay_all(&scripts, "-n --criticals", &[viewer, SHELF]);
        assert_eq!(
            field(&runs[..3], "signature"),
            [
                "critical: TypeError: Cannot call method 'toLowerCase' of undefined in shelf.qml",
                "critical: ReferenceError: catalogue is not defined in shelf.qml",
                r#"critical: QML QtObject: Binding loop detected for property "left" in shelf.qml"#,
            ]
        );
        assert_eq!(runs[1]["stack"][0]["line"], 23);
        let output = runs[1]["output"].as_str().unwrap();
        assert_eq!(output.matches("shelf.qml:23: ").count(), 6, "{output}");
        assert_eq!(runs[3]["outcome"], "ok");
    }
}

#[test]
fn the_lines_that_ran_lead_to_the_source() {
    let (dir, source) = (TestDir::new(), std::fs::read_to_string(SHELF).unwrap());
    dir.write("ui/my shelf.qml", &source);
    dir.script("case.pf", &clicks("Oak; Elm; Greet"));
    for viewer in VIEWERS {
        dir.ok(
            "coverage case.pf --lcov lines.info",
            &[viewer, "ui/my shelf.qml"],
        )
        .says(&[" lines in my shelf.qml"]);
        let tracefile = dir.read("lines.info");
        for (text, count) in [
            ("stage = 2", Some("1")),
            ("stage = 3", Some("0")),
            ("\"Hello\"", Some("1")),
            ("\"Toggled\"", Some("0")),
            ("text: modelData", Some("1")),
            ("width: 400", None),
        ] {
            let line = 1 + source.lines().position(|line| line.contains(text)).unwrap();
            let found = tracefile
                .lines()
                .find_map(|one| one.strip_prefix(&format!("DA:{line},")));
            assert_eq!(found, count, "{viewer}, {text}: {tracefile}");
        }
    }
}

#[test]
fn an_endless_loop_is_blamed_on_its_function() {
    let dir = TestDir::new();
    let program = "import QtQuick 2.15
import QtQuick.Controls 2.15
ApplicationWindow { visible: true
\
        function step(n) { return n % 7 + 1 }
\
        function spin() { for (let n = 1; n; n = step(n)); }
\
        Button { text: 'Spin'; onClicked: spin() } }";
    dir.write("loop.qml", program);
    dir.script("case.pf", &clicks("Spin"));
    for (viewer, flags) in VIEWERS.into_iter().zip(["-n", ""]) {
        dir.run(&format!("replay case.pf {flags}"), &[viewer, "loop.qml"])
            .with_status(1)
            .says(&["spin (loop.qml:5)"]);
    }
}

#[test]
fn each_start_draws_the_same_pixels() {
    let dir = TestDir::new();
    dir.script("case.pf", &clicks("Kim; Greet"));
    let pictures = ["a", "b", "c"].map(|name| {
        dir.ok(
            &format!("replay -n case.pf --screenshots {name}"),
            &[VIEWERS[1], SHELF],
        );
        std::fs::read(dir.path(&format!("{name}/case.pf.png"))).unwrap()
    });
    assert!(pictures.iter().all(|one| *one == pictures[0]));
}
