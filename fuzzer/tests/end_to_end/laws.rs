//! Bugs that do not crash: the laws, the user's properties, and the differences between two builds.

use serde_json::json;

use crate::deduplication::{PYTHON, field, replay_all};
use crate::findings::{findings, folder, only_finding};
use crate::fixtures::{EDITOR, STROKES};
use crate::support::TestDir;

const FLAWS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/flaws_qt.py");

#[test]
fn a_leak_has_its_bytes_and_its_stack_and_a_cache_or_a_new_page_is_none() {
    let scripts = [
        r#"check leak "a"; menu "Note" "About"; OK; expect no leak"#,
        r#"check leak "b"; menu "Note" "Count"; expect no leak"#,
        r#"check leak "c"; menu "Note" "Fonts"; OK; expect no leak"#,
        r#"check leak "d"; type "a"; expect no leak"#,
    ];
    let runs = replay_all(&scripts, "--input direct", &[&EDITOR]);
    assert_eq!(
        json!(field(&runs, "kind")),
        json!(["leak", "leak", null, "assume"]),
        "{runs:#?}"
    );
    let message = |index: usize| runs[index]["message"].as_str().unwrap();
    assert!(
        message(0).contains("leaves 104") && message(1).ends_with("a descriptor open"),
        "{runs:#?}"
    );
    let stack = field(runs[0]["stack"].as_array().unwrap(), "function");
    assert!(stack.contains(&json!("about")), "{stack:?}");
    let pages = r#"check leak "e"; menu "Drawing" "New Page"; expect no leak"#;
    assert_eq!(
        replay_all(&[pages], "--input direct", &[&STROKES])[0]["kind"],
        "assume"
    );
}

#[test]
fn a_campaign_finds_a_wrong_undo_and_a_lossy_save_with_few_steps() {
    let dir = TestDir::new();
    dir.script("in/empty.pf", "");
    dir.ok("-i in -o out -g -s 1 -E 80 --laws undo,reopen", &[&EDITOR]);
    let all = findings(&dir);
    assert_eq!(
        field(&all, "signature"),
        [r#"reopen: "Save""#, r#"undo: "Upper""#]
    );
    for finding in &all {
        assert!(
            finding["confirmed"] == true && finding["steps"].as_array().unwrap().len() <= 7,
            "{finding:#}"
        );
        let replay = format!("replay {}", folder(finding));
        dir.run(&replay, &[]).with_status(1);
        dir.ok(&replay, &[&EDITOR, "correct"]);
    }
}

#[test]
fn an_undo_that_is_only_a_key_is_checked_too() {
    let dir = TestDir::new();
    dir.script("in/empty.pf", "");
    let flags = "-i in -o out -g -s 1 -E 12 --laws undo --law-share 70";
    dir.ok(flags, &[&EDITOR, "keys"]);
    let finding = only_finding(&dir);
    assert_eq!(
        [&finding["signature"], &finding["confirmed"]],
        [&json!(r#"undo: "Upper""#), &json!(true)]
    );
    dir.ok(
        &format!("replay {}", folder(&finding)),
        &[&EDITOR, "keys", "correct"],
    );
}

#[test]
fn a_wrong_undo_on_a_canvas_must_show_in_the_saved_document_too() {
    let dir = TestDir::new();
    dir.script("in/empty.pf", "");
    let flags = "-i in -g -s 1 --laws undo,canvas --law-share 70";
    // Minimising and confirming would take much longer than finding it.
    let first = || {
        let mut all = dir.path("out/default/findings").read_dir().ok()?.flatten();
        all.find_map(|one| {
            Some(one.path()).filter(|path| {
                path.join("finding.json").exists() && path.join("minimized.pf").exists()
            })
        })
    };
    dir.spawn(&format!("{flags} -o out -E 500"), &[&STROKES])
        .kill_when(|| first().is_some());
    assert_eq!(only_finding(&dir)["signature"], r#"undo: "Flip""#);
    let replay = format!("replay --input direct {}", folder(&only_finding(&dir)));
    dir.run(&replay, &[])
        .with_status(1)
        .prints(&["failed (undo)"]);
    dir.ok(&replay, &[&STROKES, "correct"]);

    let dir = TestDir::new();
    dir.script("in/empty.pf", "");
    dir.ok(&format!("{flags} -o out -E 15"), &[&STROKES, "correct"])
        .prints(&["No findings"]);
    assert!(dir.stat("undo_checks") > 0);
}

#[test]
fn a_correct_editor_breaks_no_law_and_its_property_is_counted() {
    let dir = TestDir::new();
    dir.script("rules/saving.pf", r#"assume "text" is not ""; remember "text" as @note; menu "Note" "Save"; expect file "note.txt" is @note"#);
    dir.script(
        "rules/unreached.pf",
        r#"assume "Print" is enabled; expect "text" is """#,
    );
    dir.script("in/seed.pf", r#"set "text" "a""#);
    dir.run(
        "-i in -o out -g -s 1 -E 25 --properties rules",
        &[&EDITOR, "correct"],
    )
    .with_status(2)
    .prints(&[
        "No findings",
        r#"The property "saving" was checked "#,
        r#""unreached" was checked 0 times"#,
    ])
    .errs(&[r#"1 property was never checked: "unreached""#]);
}

#[test]
fn a_broken_property_keeps_its_lines_and_gets_the_shortest_way() {
    let dir = TestDir::new();
    let property = r#"assume menu "Note" "Undo" is enabled; remember "text" as @old; menu "Note" "Upper"; menu "Note" "Undo"; expect "text" is @old"#;
    dir.script("undo.pf", property);
    dir.script(
        "in/seed.pf",
        r#"menu "Note" "Fonts"; click "OK"; set "text" "A"; menu "Note" "Reverse""#,
    );
    dir.ok(
        "-i in -o out -g -s 1 -E 20 --laws none --properties undo.pf",
        &[&EDITOR],
    );
    let finding = only_finding(&dir);
    assert_eq!(
        [&finding["kind"], &finding["confirmed"], &finding["actions"]],
        [&json!("property"), &json!(true), &json!(8)],
        "{finding:#}"
    );
    let script = dir.read(&format!("{}/minimized.pf", folder(&finding)));
    assert!(
        script.ends_with(&format!(
            "check property \"undo\"\n{}\n",
            property.replace("; ", "\n")
        )),
        "{script}"
    );
    let width = |step: &str| {
        let png = std::fs::read(dir.path(&format!("{}/{step}", folder(&finding)))).unwrap();
        u32::from_be_bytes(png[16..20].try_into().unwrap())
    };
    assert!(width("step-06.png") > 2 * width("step-01.png"));
}

#[test]
fn a_property_that_could_never_fail_is_refused() {
    let dir = TestDir::new();
    for (lines, cause) in [
        (r#"click "A""#, "not a script with an `expect` line"),
        (r#"expect "A" is @old"#, "remembers @old"),
        (r#"expect "A" matches "(""#, "the pattern cannot be used"),
        (r#"expect file "../a" is absent"#, "without `..`"),
    ] {
        dir.script("rule.pf", lines);
        dir.run("-o out -g --properties rule.pf", &["true"])
            .with_status(2)
            .errs(&[cause]);
    }
}

#[test]
fn each_flaw_is_measured_in_a_program_at_a_fixed_address() {
    let kinds = [
        "slowdown",
        "warning",
        "keyboard-trap",
        "unnamed-control",
        "clipped-text",
        "leak",
    ];
    let scripts = kinds
        .into_iter()
        .zip(["index", "dock", "ask", "wait 0", "wait 0", "ask; Done"]);
    let scripts: Vec<_> = scripts
        .map(|(kind, action)| format!("check {kind} \"a\"; {action}; expect no {kind}"))
        .collect();
    let scripts: Vec<_> = scripts.iter().map(String::as_str).collect();
    assert_eq!(
        field(&replay_all(&scripts, "-n", &[PYTHON, FLAWS]), "kind"),
        kinds
    );
    assert_eq!(
        field(
            &replay_all(&scripts, "-n", &[PYTHON, FLAWS, "correct"]),
            "outcome"
        ),
        ["ok"; 6]
    );
}

#[test]
fn two_builds_are_told_apart_by_the_shortest_script() {
    let dir = TestDir::new();
    dir.shell_script("old", &format!("exec {} correct", *EDITOR));
    dir.script("cases/same.pf", r#"set "text" "a"; menu "Note" "Reverse""#);
    dir.ok("compare cases --base old -o same", &[&EDITOR])
        .prints(&["the same screens in 1 test case"]);
    dir.script("cases/other.pf", r#"set "text" "A"; menu "Note" "Count"; menu "Note" "Upper"; menu "Note" "Undo"; set "text" "b""#);
    dir.run("compare cases --base old -o out", &[&EDITOR])
        .with_status(1)
        .prints(&[
            "differ in 1 of 2",
            "has 3 actions",
            "Only the base has field ",
        ]);
    assert_eq!(dir.list("out"), ["base.png", "difference.pf", "target.png"]);
}
