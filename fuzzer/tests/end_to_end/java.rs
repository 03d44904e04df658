//! The blocks of Java programs, and the widgets of Swing.

use serde_json::json;

use crate::deduplication::{clicks, field, replay_all, with_statuses};
use crate::findings::{campaign, folder, only_finding, script_reproduces};
use crate::support::TestDir;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/Shelf.java");
const SHELF: [&str; 4] = ["java", "-cp", "classes", "Shelf"];
const FORM: [&str; 5] = ["java", "-cp", "classes", "Shelf", "form"];

/// A folder that has the fixture's source and its classes.
fn compiled() -> TestDir {
    let dir = TestDir::new();
    dir.write("src/Shelf.java", std::fs::read(SOURCE).unwrap());
    dir.tool(&[
        "javac",
        "-Xlint:all",
        "-Werror",
        "-d",
        "classes",
        "src/Shelf.java",
    ])
    .with_status(0);
    dir
}

#[test]
fn the_lines_of_a_jar_lead_to_its_source() {
    let dir = compiled();
    dir.tool(&["jar", "cfe", "a shelf.jar", "Shelf", "-C", "classes", "."])
        .with_status(0);
    dir.script("case.pf", &clicks("Oak; Elm"));
    dir.run("replay case.pf", &["./a shelf.jar"])
        .with_status(2)
        .says(&["Put `java -jar` before it."]);
    dir.ok(
        "coverage case.pf --lcov lines.info",
        &["java", "-jar", "a shelf.jar"],
    )
    .says(&[" lines and branches in a shelf.jar)"])
    .prints(&["Shelf.form (Shelf.java:"]);
    let (tracefile, source) = (dir.read("lines.info"), dir.read("src/Shelf.java"));
    assert!(
        tracefile.starts_with("SF:/") && tracefile.contains("/src/Shelf.java\n"),
        "{tracefile}"
    );
    for (text, count) in [("stage = 2;", 1), ("stage = 3;", 0), ("frame.pack();", 1)] {
        let line = 1 + source.lines().position(|line| line.trim() == text).unwrap();
        assert!(
            tracefile.contains(&format!("\nDA:{line},{count}\n")),
            "{text}: {tracefile}"
        );
    }
}

/// Guava has every kind of instruction and of frame, and comes with Checkstyle.
#[test]
fn each_class_of_a_large_library_passes_the_verifier_with_its_probes() {
    let dir = TestDir::new();
    let program = r#"
        public class Link {
          public static void main(String[] arguments) throws Exception {
            int count = 0;
            for (var entry : java.util.Collections.list(new java.util.jar.JarFile(arguments[0]).entries())) {
              if (entry.getName().matches("com/.*class")) {
                String name = entry.getName().replace(".class", "").replace('/', '.');
                Class.forName(name, false, Link.class.getClassLoader()).getDeclaredMethods();
                count++;
              }
            }
            var frame = new javax.swing.JFrame(com.google.common.base.Joiner.on(' ').join("Many:", count > 1000));
            frame.setSize(99, 99);
            frame.setVisible(true);
          }
        }"#;
    let guava = "/usr/share/java/guava.jar";
    dir.write("Link.java", program);
    dir.tool(&["javac", "-cp", guava, "-d", "classes", "Link.java"])
        .with_status(0);
    let target = ["java", "-cp", &format!("classes:{guava}"), "Link", guava];
    dir.ok("replay --widgets --cover com.google", &target)
        .says(&[" in 2 Java packages)"])
        .prints(&["Many: true"]);
}

#[test]
fn swing_has_named_widgets_and_does_the_same_with_real_and_direct_input() {
    let dir = compiled();
    let steps = [
        (r#"choose "Level" "Adult""#, "Level Adult"),
        (
            r#"set "Password" "hidden"; set "Age" "12"; Member"#,
            "Aged 12",
        ),
        (r#"menu "Book" "More" "Ask"; No"#, "Answer 1"),
        (
            r#"menu "Book" "More" "Open"; pick-file "a.txt" with "text""#,
            "Opened a.txt",
        ),
        ("Places; B2", "Row 1"),
        ("Genres; Poems; Reader", "Poems"),
    ];
    dir.script("case.pf", &with_statuses(&steps));
    for input in ["real", "direct"] {
        let shown = dir
            .ok(&format!("replay case.pf --widgets --input {input}"), &FORM)
            .prints(&[
                r#"window "Shelf""#,
                r#"cell "Ulysses""#,
                r#"arrow "Books up""#,
                "masked",
            ]);
        assert!(!shown.stdout.contains("hidden"), "{shown:#?}");
    }
}

#[test]
fn an_event_thread_that_is_blocked_or_busy_has_its_java_stack() {
    let dir = compiled();
    let classes = dir.path("classes");
    let scripts = [
        r#"menu "Book" "More" "Wait""#,
        r#"menu "Book" "More" "Sort""#,
        r#"key ctrl+r; expect "status" contains "Sorry""#,
    ];
    let runs = replay_all(
        &scripts,
        "--criticals",
        &["java", "-cp", classes.to_str().unwrap(), "Shelf", "form"],
    );
    assert_eq!(
        field(&runs, "signature"),
        [
            json!("deadlock in Shelf.awaitReturn"),
            json!("busy in Shelf.sortForever"),
            json!("critical: ArithmeticException in Shelf.recount")
        ]
    );
    assert_eq!(runs[2]["kind"], "critical");
}

#[test]
fn a_finding_in_swing_has_named_steps_and_shows_without_pixelfuzz() {
    let dir = compiled();
    let seed = clicks(r#"Oak; Ulysses; Fir; menu "Book" "Lend""#);
    campaign(&dir, &[&seed], "", &SHELF).says(&["widgets: Swing", "input: direct"]);
    let finding = only_finding(&dir);
    assert_eq!(
        finding["signature"],
        "critical: NullPointerException in Shelf.lend"
    );
    assert_eq!(
        field(finding["steps"].as_array().unwrap(), "action"),
        [json!(r#"click "Ulysses""#), json!(r#"menu "Book" "Lend""#)]
    );
    script_reproduces(&dir, &folder(&finding), &[]);
}
