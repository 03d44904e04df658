//! The items of Qt Quick, and the errors of QML.

use crate::deduplication::{clicks, field, replay_all};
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
    let steps = steps.map(|(actions, status)| {
        format!(
            "{}; expect \"status\" contains \"{status}\"",
            clicks(actions)
        )
    });
    let typing = r#"set "Name" "a"; set "Name" "Ann"; set "Password" "hidden""#;
    dir.script("case.pf", &format!("{typing}; {}", steps.join("; ")));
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
fn each_button_of_a_hidden_sequence_reaches_a_new_line() {
    let scripts = ["Yew; Yew; Yew", "Oak; Yew; Yew", "Oak; Elm; Yew"];
    for viewer in VIEWERS {
        let counts = field(
            &replay_all(&scripts, "", &[viewer, SHELF]),
            "coverage_count",
        );
        assert!(
            counts.is_sorted_by(|one, next| one.as_u64() < next.as_u64()),
            "{viewer}: {counts:?}"
        );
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
