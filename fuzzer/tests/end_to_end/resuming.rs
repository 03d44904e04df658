//! Going on with a campaign in its folder.

use rustix::process::Signal;

use serde_json::json;

use crate::findings::{campaign, findings, folder};
use crate::fixtures::{COMBINATION, FAILURES, FAILURES_FIXED, FAILURES_SHIFTED, PARSER_AFL};
use crate::support::TestDir;

#[test]
fn a_kill_loses_no_entry_crash_finding_or_coverage() {
    let dir = TestDir::new();
    let campaign = dir.spawn("-o out -g -s 1", &[&COMBINATION]);
    dir.await_stat("saved_crashes", 0);
    campaign.end_with(Signal::KILL);
    let (queue, crashes, before) = (dir.scripts("queue"), dir.scripts("crashes"), dir.stats());

    dir.run("-o out -g", &[&COMBINATION]).errs(&["-i -"]);
    dir.ok("-i - -o out -g -E 60", &[&COMBINATION])
        .says(&["resuming with"]);
    assert!(
        dir.scripts("queue").starts_with(&queue) && dir.scripts("crashes").starts_with(&crashes)
    );
    let names = dir.numbered_queue();
    assert_eq!(names.concat().matches("orig:empty").count(), 1);

    let after = dir.stats();
    let [runs, edges] = ["execs_done", "edges_found"]
        .map(|key| [&before, &after].map(|stats| stats[key].parse::<u64>().unwrap()));
    assert!(
        runs[1] == runs[0] + 60 && edges[1] >= edges[0],
        "{runs:?} {edges:?}"
    );
    assert_eq!(after["findings_confirmed"], "1");
    assert_eq!(dir.read("out/default/plot_data").matches('#').count(), 1);
}

#[test]
fn autoresume_starts_or_goes_on_and_takes_in_only_new_seeds() {
    let dir = TestDir::new();
    let start = |runs| {
        let flags = format!("-i in -o out -E {runs}");
        dir.run_with(&[("AFL_AUTORESUME", "1")], &flags, &[&PARSER_AFL])
            .with_status(0)
    };
    dir.write("in/a", "first");
    dir.write("in/crash", "BUG");
    start(2);
    let finding = dir.read(&format!("{}/minimized.pf", dir.only_finding()));
    dir.write("in/b", "second");
    start(3).prints(&["1 confirmed finding"]);
    assert_eq!(
        (dir.scripts("queue"), dir.scripts("crashes")),
        (vec!["first".into(), "second".into()], vec![finding])
    );
}

#[test]
fn the_crashes_in_a_folder_of_afl_fuzz_become_findings() {
    let dir = TestDir::new();
    dir.write("out/default/queue/id:000000,time:0,execs:0,orig:a", "fine");
    dir.write(
        "out/default/crashes/id:000004,sig:06,src:000000,op:havoc",
        "BUGS and more",
    );
    dir.write("out/default/crashes/README.txt", "not a crash");
    dir.ok("-i - -o out -E 1", &[&PARSER_AFL]);
    assert!(
        dir.read(&format!("{}/finding.json", dir.only_finding()))
            .contains("crashes/id:000004")
    );
}

#[test]
fn only_a_campaign_of_the_same_kind_is_resumed() {
    let dir = TestDir::new();
    dir.run("-i - -o out", &[&PARSER_AFL])
        .errs(&["no campaign to resume"]);
    dir.ok("-o out -E 1", &[&PARSER_AFL]);
    let record = dir.read("out/default/campaign.json");
    dir.run("-i - -o out -g", &[&COMBINATION])
        .errs(&["inputs in file mode", "GUI actions"]);
    assert_eq!(dir.read("out/default/campaign.json"), record);
}

#[test]
fn findings_outlast_a_rebuild_until_they_are_fixed() {
    let dir = TestDir::new();
    dir.install(&*FAILURES, "app");
    campaign(&dir, &[r#"click "crash""#], "", &["./app"]).with_status(0);
    let resume = |build: &str, status| {
        dir.install(build, "app");
        dir.run("-i - -o out -g -E 1 --fail-on-finding", &["./app"])
            .with_status(status);
        let [finding] = &findings(&dir)[..] else {
            panic!("{:#?}", findings(&dir));
        };
        assert!(
            dir.path(&format!("{}/step-01.png", folder(finding)))
                .exists()
        );
        (
            json!([finding["status"], finding["confirmed"]]),
            finding["stack"][0]["line"].as_u64().unwrap() > 1000,
        )
    };
    assert_eq!(
        resume(&FAILURES_SHIFTED, 1),
        (json!(["confirmed", true]), true)
    );
    assert_eq!(resume(&FAILURES_FIXED, 0), (json!(["fixed", false]), true));
    assert!(
        dir.stats()["findings_fixed"] == "1"
            && dir.read("out/default/report.html").contains("1 fixed")
    );
    assert_eq!(resume(&FAILURES, 1), (json!(["confirmed", true]), false));
}
