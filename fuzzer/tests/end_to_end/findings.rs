//! From a campaign's crashes to its findings.

use std::process::Command;

use serde_json::{Value, json};

use crate::fixtures::{NOTES, PLANTED_GTK, UNCOPYABLE};
use crate::support::{Ended, Finish, TestDir};

/// Runs the empty case and these seeds, and no mutant.
pub fn campaign(dir: &TestDir, seeds: &[&str], flags: &str, target: &[&str]) -> Ended {
    for (index, actions) in seeds.iter().enumerate() {
        dir.script(&format!("in/{index:02}.pf"), actions);
    }
    dir.run(
        &format!("-i in -o out -g -E {} {flags}", seeds.len() + 1),
        target,
    )
}

pub fn findings(dir: &TestDir) -> Vec<Value> {
    let read = |id| dir.read_json(&format!("out/default/findings/{id}/finding.json"));
    let mut all: Vec<_> = dir.list("out/default/findings").iter().map(read).collect();
    all.sort_by_key(|finding| finding["signature"].to_string());
    all
}

pub fn folder(finding: &Value) -> String {
    format!("out/default/findings/{}", finding["id"].as_str().unwrap())
}

#[track_caller]
pub fn only_finding(dir: &TestDir) -> Value {
    let mut all = findings(dir);
    assert_eq!(all.len(), 1, "{all:#?}");
    all.remove(0)
}

/// Checks that there is one finding with these values and this minimised script, and returns it.
#[track_caller]
pub fn assert_finding(dir: &TestDir, expected: &Value, actions: &str) -> Value {
    let finding = only_finding(dir);
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&finding[key], value, "{key} in {finding:#}");
    }
    assert_eq!(script(dir, &finding), actions);
    finding
}

pub fn script(dir: &TestDir, finding: &Value) -> String {
    let text = dir.read(&format!("{}/minimized.pf", folder(finding)));
    text.lines().skip(1).collect::<Vec<_>>().join("; ")
}

#[track_caller]
pub fn reproduces_without_pixelfuzz(dir: &TestDir, finding: &Value, target: &str) {
    script_reproduces(dir, &folder(finding), &[target]);
}

/// The same for the finding in a folder, which is told to show these paths.
pub fn script_reproduces(dir: &TestDir, folder: &str, paths: &[&str]) {
    let mut runner = Command::new(dir.path(&format!("{folder}/reproduce.sh")));
    runner.args(paths.iter().flat_map(|path| ["--expose", path]));
    assert_eq!(runner.finish().with_status(1).stdout, "Reproduced.\n");
}

#[test]
fn each_bug_is_one_finding_however_it_is_reached() {
    let dir = TestDir::new();
    let seeds = [
        r#"click "File"; click "Print""#,
        r#"click "Locked"; key F1"#,
        r#"type "a"; click "Locked"; click "Remove"; click "File"; click "Purge""#,
        r#"click "Locked"; click "Purge""#,
        r#"type "50%n$"; click "Purge"; key F4"#,
    ];
    let ended = campaign(&dir, &seeds, "--fail-on-finding", &[&NOTES, "%n"]).with_status(1);
    let all = findings(&dir);
    let facts = all
        .iter()
        .map(|one| json!([one["signature"], one["confirmed"], script(&dir, one)]));
    assert_eq!(
        facts.collect::<Vec<_>>(),
        [
            json!(["SIGABRT in purge", true, r#"click "Locked"; click "Purge""#]),
            json!(["SIGFPE in search", true, r#"type "%n"; key F4"#]),
            json!(["SIGSEGV in print", true, r#"click "Print""#]),
        ]
    );
    assert_eq!(
        (&all[0]["sightings"], &all[0]["severity"]),
        (&json!(2), &json!("high"))
    );
    ended.prints(&["1. Click the \"Locked\" check box."]);
    let replayed = dir.run("replay out", &[]).with_status(1);
    assert_eq!(replayed.stdout.matches("minimized.pf: crash").count(), 3);
}

#[test]
fn a_folder_has_all_that_a_maintainer_needs() {
    let dir = TestDir::new();
    dir.script("setup.pf", "click \"File\"\nclick \"Options\"");
    let title = "$(touch /tmp/x) `'\"\n#";
    campaign(
        &dir,
        &[r#"click "Strict"; click "Apply""#],
        "--setup setup.pf",
        &[&NOTES, title],
    )
    .with_status(0);
    let finding = only_finding(&dir);
    assert_eq!(
        dir.list(&folder(&finding)).join(" "),
        "finding.json minimized.pf output.txt reproduce.sh step-01.png step-02.png steps.txt"
    );
    assert_eq!(finding["replays"], json!({"reproduced": 3, "total": 3}));
    let words = dir.read(&format!("{}/steps.txt", folder(&finding)));
    for part in [
        "2. Click the \"File\" menu.",
        "5. Click the \"Apply\" button in the",
        "apply (notes_gtk.c:",
    ] {
        assert!(words.contains(part), "{words}");
    }
    reproduces_without_pixelfuzz(&dir, &finding, &NOTES);

    // The folder stands alone, and knows where it was found.
    std::fs::rename(dir.path(&folder(&finding)), dir.path("kept")).unwrap();
    assert!(
        !dir.run("replay kept", &[])
            .with_status(1)
            .stderr
            .contains("warning")
    );
    let mut moved = finding;
    (moved["build_id"], moved["display"]["dpi"]) = (json!("00ff"), json!("192"));
    dir.write("kept/finding.json", moved.to_string());
    dir.run("replay kept", &[])
        .with_status(1)
        .says(&["build ID was 00ff", "dpi was 192"]);
}

#[test]
fn a_walk_with_the_keyboard_becomes_one_click() {
    let dir = TestDir::new();
    dir.script("keys.pf", "key Tab; key Tab; key Down; key Return");
    let ended = dir.ok("minimize keys.pf", &[&NOTES, "%n"]);
    assert_eq!(ended.stdout, "pixelfuzz 1\nclick \"Synchronise\"\n");
}

#[test]
fn few_files_are_kept_of_one_bug() {
    let dir = TestDir::new();
    dir.ok("-o out -g -s 1 -E 150", &[&PLANTED_GTK, "segfault"]);
    let finding = only_finding(&dir);
    let files = dir.list("out/default/crashes");
    assert!(
        files.iter().filter(|name| !name.contains("orig:")).count() <= 3,
        "{files:?}"
    );
    assert!(
        finding["sightings"].as_u64() > Some(files.len() as u64),
        "{finding}"
    );
}

#[test]
fn known_findings_do_not_fail() {
    let dir = TestDir::new();
    dir.write("known.txt", "# reported\r\nSIGSEGV in print\r\n");
    let flags = "--fail-on-finding --known known.txt";
    campaign(&dir, &["key F1"], flags, &[&NOTES, "%n"]).with_status(0);
    assert_eq!(only_finding(&dir)["known"], true);
    dir.run("-o out2 -g --known nowhere", &[&NOTES])
        .errs(&["--known nowhere", "on each line"]);
}

#[test]
fn a_crash_that_only_a_snapshot_causes_is_unconfirmed() {
    let dir = TestDir::new();
    let ended = dir.ok(
        "-o out -g -E 2 --reset snapshot --fail-on-finding",
        &[&UNCOPYABLE, "abort"],
    );
    ended.prints(&["1 unconfirmed"]);
    let finding = only_finding(&dir);
    assert_eq!(
        json!([finding["confirmed"], finding["replays"]]),
        json!([false, {"reproduced": 0, "total": 2}])
    );
}

#[test]
fn a_double_click_stays_one_on_the_real_clock() {
    let dir = TestDir::new();
    let runs = dir.replay(
        "--clock real -t 60000",
        "double-click \"Go\"",
        &[&PLANTED_GTK, "double"],
    );
    assert_eq!(runs[0]["kind"], "SIGSEGV");
    dir.script("two.pf", "click 50 50; click 50 50");
    let ended = dir.ok("minimize -t 60000 two.pf", &[&PLANTED_GTK, "double"]);
    assert_eq!(ended.stdout, "pixelfuzz 1\ndouble-click \"Go\"\n");
}

#[test]
fn triage_finishes_what_is_pending() {
    let dir = TestDir::new();
    campaign(&dir, &["key F1"], "", &[&NOTES, "%n"]).with_status(0);
    let mut finding = only_finding(&dir);
    (finding["status"], finding["confirmed"], finding["actions"]) =
        (json!("pending"), json!(false), json!(2));
    dir.write(
        &format!("{}/finding.json", folder(&finding)),
        finding.to_string(),
    );
    dir.script(
        &format!("{}/minimized.pf", folder(&finding)),
        "key a; key F1",
    );
    dir.run("report out", &[]).prints(&[" triage out/default"]);
    dir.ok("triage out", &[]);
    let finding = assert_finding(&dir, &json!({"confirmed": true}), "key F1");
    dir.ok("triage out", &[]).says(&["no finding is pending"]);

    let mut long = finding.clone();
    (long["minimal"], long["actions"]) = (json!(false), json!(2));
    dir.write(&format!("{}/finding.json", folder(&long)), long.to_string());
    dir.script(&format!("{}/minimized.pf", folder(&long)), "key a; key F1");
    dir.ok("triage out", &[]);
    assert_eq!(only_finding(&dir), finding);
}
