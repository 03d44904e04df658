//! From a campaign's crashes to its findings.

use std::process::Command;

use serde_json::{Value, json};

use crate::fixtures::{NOTES, PLANTED_GTK, UNCOPYABLE};
use crate::support::{Desk, Ended};

/// Runs the empty case and these seeds, and no mutant.
pub fn campaign(desk: &Desk, seeds: &[&str], flags: &str, target: &[&str]) -> Ended {
    for (index, actions) in seeds.iter().enumerate() {
        desk.write(
            &format!("in/{index:02}.pf"),
            format!("pixelfuzz 1\n{}", actions.replace("; ", "\n")),
        );
    }
    desk.run(
        &format!("-i in -o out -g -E {} {flags}", seeds.len() + 1),
        target,
    )
}

pub fn findings(desk: &Desk) -> Vec<Value> {
    let read = |id: String| {
        serde_json::from_str(&desk.read(&format!("out/default/findings/{id}/finding.json")))
            .unwrap()
    };
    let mut all: Vec<Value> = desk
        .list("out/default/findings")
        .into_iter()
        .map(read)
        .collect();
    all.sort_by_key(|finding| finding["signature"].to_string());
    all
}

pub fn folder(finding: &Value) -> String {
    format!("out/default/findings/{}", finding["id"].as_str().unwrap())
}

#[track_caller]
pub fn only_finding(desk: &Desk) -> Value {
    let mut all = findings(desk);
    assert_eq!(all.len(), 1, "{all:#?}");
    all.remove(0)
}

pub fn script(desk: &Desk, finding: &Value) -> String {
    let text = desk.read(&format!("{}/minimized.pf", folder(finding)));
    text.lines().skip(1).collect::<Vec<_>>().join("; ")
}

#[track_caller]
pub fn reproduces_without_pixelfuzz(desk: &Desk, finding: &Value, target: &str) {
    script_reproduces(desk, &folder(finding), &[target]);
}

/// The same for the finding in a folder, which is told to show these paths.
pub fn script_reproduces(desk: &Desk, folder: &str, paths: &[&str]) {
    let mut runner = Command::new(desk.path(&format!("{folder}/reproduce.sh")));
    runner.args(paths.iter().flat_map(|path| ["--expose", path]));
    assert_eq!(
        Ended::from(runner.output().unwrap()).with_status(1).stdout,
        "Reproduced.\n"
    );
}

#[test]
fn each_bug_is_one_finding_however_it_is_reached() {
    let desk = Desk::new();
    let seeds = [
        r#"click "File"; click "Print""#,
        r#"click "Locked"; key F1"#,
        r#"type "a"; click "Locked"; click "Remove"; click "File"; click "Purge""#,
        r#"click "Locked"; click "Purge""#,
        r#"type "50%n$"; click "Purge"; key F4"#,
    ];
    let ended = campaign(&desk, &seeds, "--fail-on-finding", &[&NOTES, "%n"]).with_status(1);
    let all = findings(&desk);
    let facts = all
        .iter()
        .map(|one| json!([one["signature"], one["confirmed"], script(&desk, one)]));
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
    assert!(
        ended.stdout.contains("1. Click the \"Locked\" check box."),
        "{ended:#?}"
    );
    let replayed = desk.run("replay out", &[]).with_status(1);
    assert_eq!(replayed.stdout.matches("minimized.pf: crash").count(), 3);
}

#[test]
fn a_folder_has_all_that_a_maintainer_needs() {
    let desk = Desk::new();
    desk.write("setup.pf", "pixelfuzz 1\nclick \"File\"\nclick \"Options\"");
    let title = "$(touch /tmp/x) `'\"\n#";
    campaign(
        &desk,
        &[r#"click "Strict"; click "Apply""#],
        "--setup setup.pf",
        &[&NOTES, title],
    )
    .with_status(0);
    let finding = only_finding(&desk);
    assert_eq!(
        desk.list(&folder(&finding)).join(" "),
        "finding.json minimized.pf output.txt reproduce.sh step-01.png step-02.png steps.txt"
    );
    assert_eq!(finding["replays"], json!({"reproduced": 3, "total": 3}));
    let words = desk.read(&format!("{}/steps.txt", folder(&finding)));
    for part in [
        "2. Click the \"File\" menu.",
        "5. Click the \"Apply\" button in the",
        "apply (notes_gtk.c:",
    ] {
        assert!(words.contains(part), "{words}");
    }
    reproduces_without_pixelfuzz(&desk, &finding, &NOTES);

    // The folder stands alone, and knows where it was found.
    std::fs::rename(desk.path(&folder(&finding)), desk.path("kept")).unwrap();
    assert!(
        !desk
            .run("replay kept", &[])
            .with_status(1)
            .stderr
            .contains("warning")
    );
    let mut moved = finding;
    (moved["build_id"], moved["display"]["dpi"]) = (json!("00ff"), json!("192"));
    desk.write("kept/finding.json", moved.to_string());
    desk.run("replay kept", &[])
        .with_status(1)
        .says(&["build ID was 00ff", "dpi was 192"]);
}

#[test]
fn a_walk_with_the_keyboard_becomes_one_click() {
    let desk = Desk::new();
    desk.write(
        "keys.pf",
        "pixelfuzz 1\nkey Tab\nkey Tab\nkey Down\nkey Return",
    );
    let ended = desk.run("minimize keys.pf", &[&NOTES, "%n"]).with_status(0);
    assert_eq!(ended.stdout, "pixelfuzz 1\nclick \"Synchronise\"\n");
}

#[test]
fn few_files_are_kept_of_one_bug() {
    let desk = Desk::new();
    desk.run("-o out -g -s 1 -E 150", &[&PLANTED_GTK, "segfault"])
        .with_status(0);
    let finding = only_finding(&desk);
    let files = desk.list("out/default/crashes");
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
    let desk = Desk::new();
    desk.write("known.txt", "# reported\r\nSIGSEGV in print\r\n");
    let flags = "--fail-on-finding --known known.txt";
    campaign(&desk, &["key F1"], flags, &[&NOTES, "%n"]).with_status(0);
    assert_eq!(only_finding(&desk)["known"], true);
    desk.run("-o out2 -g --known nowhere", &[&NOTES])
        .with_status(2)
        .says(&["--known nowhere", "on each line"]);
}

#[test]
fn a_crash_that_only_a_snapshot_causes_is_set_apart() {
    let desk = Desk::new();
    let ended = desk
        .run(
            "-o out -g -E 2 --reset snapshot --fail-on-finding",
            &[&UNCOPYABLE, "abort"],
        )
        .with_status(0);
    assert!(ended.stdout.contains("1 unconfirmed"), "{ended:?}");
    let finding = only_finding(&desk);
    assert_eq!(
        json!([finding["confirmed"], finding["replays"]]),
        json!([false, {"reproduced": 0, "total": 2}])
    );
}

#[test]
fn a_double_click_stays_one_on_the_real_clock() {
    let desk = Desk::new();
    let runs = desk.replay(
        "--clock real -t 60000",
        "double-click \"Go\"",
        &[&PLANTED_GTK, "double"],
    );
    assert_eq!(runs[0]["kind"], "SIGSEGV");
    desk.write("two.pf", "pixelfuzz 1\nclick 50 50\nclick 50 50");
    let ended = desk
        .run("minimize -t 60000 two.pf", &[&PLANTED_GTK, "double"])
        .with_status(0);
    assert_eq!(ended.stdout, "pixelfuzz 1\ndouble-click \"Go\"\n");
}

#[test]
fn triage_finishes_what_is_pending() {
    let desk = Desk::new();
    campaign(&desk, &["key F1"], "", &[&NOTES, "%n"]).with_status(0);
    let mut finding = only_finding(&desk);
    (finding["status"], finding["confirmed"], finding["actions"]) =
        (json!("pending"), json!(false), json!(2));
    desk.write(
        &format!("{}/finding.json", folder(&finding)),
        finding.to_string(),
    );
    desk.write(
        &format!("{}/minimized.pf", folder(&finding)),
        "pixelfuzz 1\nkey a\nkey F1",
    );
    assert!(
        desk.run("report out", &[])
            .stdout
            .contains(" triage out/default")
    );
    desk.run("triage out", &[]).with_status(0);
    let finding = only_finding(&desk);
    assert_eq!(
        (&finding["confirmed"], script(&desk, &finding)),
        (&json!(true), "key F1".into())
    );
    desk.run("triage out", &[])
        .with_status(0)
        .says(&["no finding is pending"]);

    let mut long = finding.clone();
    (long["minimal"], long["actions"]) = (json!(false), json!(2));
    desk.write(&format!("{}/finding.json", folder(&long)), long.to_string());
    desk.write(
        &format!("{}/minimized.pf", folder(&long)),
        "pixelfuzz 1\nkey a\nkey F1",
    );
    desk.run("triage out", &[]).with_status(0);
    assert_eq!(only_finding(&desk), finding);
}
