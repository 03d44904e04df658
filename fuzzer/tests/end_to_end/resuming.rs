//! Going on with a campaign in its folder.

use rustix::process::Signal;

use serde_json::json;

use crate::findings::{campaign, findings, folder};
use crate::fixtures::{COMBINATION, FAILURES, FAILURES_FIXED, FAILURES_SHIFTED, PARSER_AFL};
use crate::support::{Desk, Ended, eventually};

#[test]
fn a_kill_loses_no_entry_crash_finding_or_coverage() {
    let desk = Desk::new();
    let campaign = desk.start(&mut desk.command("-o out -g -s 1", &[&COMBINATION]), "log");
    eventually(|| {
        desk.path("out/default/fuzzer_stats").exists() && desk.stats()["saved_crashes"] != "0"
    });
    campaign.end_with(Signal::KILL);
    let (queue, crashes, before) = (desk.scripts("queue"), desk.scripts("crashes"), desk.stats());

    desk.run("-o out -g", &[&COMBINATION])
        .with_status(2)
        .says(&["-i -"]);
    desk.run("-i - -o out -g -E 60", &[&COMBINATION])
        .with_status(0)
        .says(&["resuming with"]);
    assert!(
        desk.scripts("queue").starts_with(&queue) && desk.scripts("crashes").starts_with(&crashes)
    );
    let names = desk.list("out/default/queue");
    assert!(
        names
            .iter()
            .zip(0..)
            .all(|(name, id)| name.starts_with(&format!("id:{id:06},"))),
        "{names:?}"
    );
    assert_eq!(
        names
            .iter()
            .filter(|name| name.contains("orig:empty"))
            .count(),
        1
    );

    let after = desk.stats();
    let [runs, edges] = ["execs_done", "edges_found"]
        .map(|key| [&before, &after].map(|stats| stats[key].parse::<u64>().unwrap()));
    assert!(
        runs[1] == runs[0] + 60 && edges[1] >= edges[0],
        "{runs:?} {edges:?}"
    );
    assert_eq!(after["findings_confirmed"], "1");
    assert_eq!(desk.read("out/default/plot_data").matches('#').count(), 1);
}

#[test]
fn autoresume_starts_or_goes_on_and_takes_in_only_new_seeds() {
    let desk = Desk::new();
    let start = |runs| {
        let mut command = desk.command(&format!("-i in -o out -E {runs}"), &[&PARSER_AFL]);
        Ended::from(command.env("AFL_AUTORESUME", "1").output().unwrap()).with_status(0)
    };
    desk.write("in/a", "first");
    desk.write("in/crash", "BUG");
    start(2);
    let finding = desk.read(&format!("{}/minimized.pf", desk.only_finding()));
    desk.write("in/b", "second");
    assert!(start(3).stdout.contains("1 confirmed finding"));
    assert_eq!(
        (desk.scripts("queue"), desk.scripts("crashes")),
        (vec!["first".into(), "second".into()], vec![finding])
    );
}

#[test]
fn the_crashes_in_a_folder_of_afl_fuzz_become_findings() {
    let desk = Desk::new();
    desk.write("out/default/queue/id:000000,time:0,execs:0,orig:a", "fine");
    desk.write(
        "out/default/crashes/id:000004,sig:06,src:000000,op:havoc",
        "BUGS and more",
    );
    desk.write("out/default/crashes/README.txt", "not a crash");
    desk.run("-i - -o out -E 1", &[&PARSER_AFL]).with_status(0);
    assert!(
        desk.read(&format!("{}/finding.json", desk.only_finding()))
            .contains("crashes/id:000004")
    );
}

#[test]
fn only_a_campaign_of_the_same_kind_is_resumed() {
    let desk = Desk::new();
    desk.run("-i - -o out", &[&PARSER_AFL])
        .with_status(2)
        .says(&["no campaign to resume"]);
    desk.run("-o out -E 1", &[&PARSER_AFL]).with_status(0);
    let record = desk.read("out/default/campaign.json");
    desk.run("-i - -o out -g", &[&COMBINATION])
        .with_status(2)
        .says(&["inputs in file mode", "GUI actions"]);
    assert_eq!(desk.read("out/default/campaign.json"), record);
}

#[test]
fn findings_outlast_a_rebuild_until_they_are_fixed() {
    let desk = Desk::new();
    desk.install(&*FAILURES, "app");
    campaign(&desk, &[r#"click "crash""#], "", &["./app"]).with_status(0);
    let resume = |build: &str, status| {
        desk.install(build, "app");
        desk.run("-i - -o out -g -E 2 --fail-on-finding", &["./app"])
            .with_status(status);
        let [finding] = &findings(&desk)[..] else {
            panic!("{:#?}", findings(&desk));
        };
        assert!(
            desk.path(&format!("{}/step-01.png", folder(finding)))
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
        desk.stats()["findings_fixed"] == "1"
            && desk.read("out/default/report.html").contains("1 fixed")
    );
    assert_eq!(resume(&FAILURES, 1), (json!(["confirmed", true]), false));
}
