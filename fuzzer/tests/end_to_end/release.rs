//! What version 0.1.0 has stored still opens. `tests/data/release` has the output folder of a campaign
//! of that version, with `=` for each colon in a name.

use std::path::Path;

use serde_json::{Value, json};

use crate::findings::{findings, folder};
use crate::fixtures::RELEASED;
use crate::support::{TestDir, pick_each};

fn unpack(dir: &TestDir, from: &Path, to: &str) {
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        let name = format!(
            "{to}/{}",
            entry.file_name().to_str().unwrap().replace('=', ":")
        );
        if entry.path().is_dir() {
            unpack(dir, &entry.path(), &name);
        } else {
            dir.write(&name, std::fs::read(entry.path()).unwrap());
        }
    }
}

fn released_campaign() -> (TestDir, Vec<Value>) {
    let dir = TestDir::new();
    unpack(
        &dir,
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/release"),
        "out/default",
    );
    dir.install(&*RELEASED, "app");
    let old = findings(&dir);
    (dir, old)
}

#[test]
fn its_folder_reports_and_replays() {
    let (dir, old) = released_campaign();
    let reported = dir.ok("report out", &[]);
    assert!(
        reported.stdout.contains("3 confirmed findings") && !reported.stderr.contains("warning"),
        "{reported:#?}"
    );
    let runs = dir
        .run("replay --json out", &["./app"])
        .with_status(1)
        .json();
    assert!(
        runs.len() == 3 && runs.iter().all(|run| run["bug"].is_string()),
        "{runs:#?}"
    );
    let crash = old.iter().find(|one| one["kind"] == "SIGSEGV").unwrap();
    assert!(
        runs.iter().any(|run| run["bug"] == crash["id"]),
        "{runs:#?}"
    );

    // So does the script of its critical message, once it is in a project's tests.
    let critical = old.iter().find(|one| one["kind"] == "critical").unwrap();
    let script = dir.read(&format!("{}/minimized.pf", folder(critical)));
    dir.write("tests/gui/show/minimized.pf", script);
    dir.run("replay tests/gui", &["./app"]).with_status(1);
}

#[test]
fn it_resumes_and_its_known_lines_match_all_but_a_merged_bug() {
    for name in ["signature", "id"] {
        let (dir, old) = released_campaign();
        let lines: Vec<_> = old.iter().map(|one| one[name].as_str().unwrap()).collect();
        dir.write("known", format!("pixelfuzz known 1\n{}", lines.join("\n")));
        let queue = dir.scripts("queue");
        dir.run(
            "-i - -o out -g -E 5 --known known --fail-on-finding",
            &["./app"],
        )
        .with_status(1)
        .says(&["fits several bugs", "is from an earlier version"]);
        assert!(dir.scripts("queue").starts_with(&queue));
        let facts = pick_each(&findings(&dir), &["signature", "status", "known"]);
        let check = "gtk_widget_show: assertion 'GTK_IS_WIDGET (widget)' failed";
        assert_eq!(
            facts,
            json!([
                ["SIGABRT in die < on_print", "confirmed", false],
                ["SIGABRT in die < on_save", "confirmed", false],
                ["SIGSEGV in on_crash", "confirmed", true],
                [format!("critical: {check} in on_show"), "confirmed", true],
            ])
        );
    }
}
