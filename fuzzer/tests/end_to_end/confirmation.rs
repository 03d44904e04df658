//! What is confirmed also shows on a desktop.

use serde_json::json;

use crate::findings::{
    assert_finding, campaign, findings, folder, only_finding, reproduces_without_pixelfuzz, script,
};
use crate::fixtures::{FAILURES, TOUCHY};
use crate::support::TestDir;

#[test]
fn a_crash_that_depends_on_chance_is_unconfirmed_and_still_fails() {
    let dir = TestDir::new();
    let seeds = [r#"click "Reuse""#, "key F1; key F2"];
    let ended = campaign(&dir, &seeds, "--fail-on-finding", &[&TOUCHY]).with_status(1);
    let all = findings(&dir);
    let verdicts = all
        .iter()
        .map(|one| json!([one["signature"], one["status"]]));
    assert_eq!(
        verdicts.collect::<Vec<_>>(),
        ["race", "reuse"].map(|name| json!([format!("SIGSEGV in {name}"), "unconfirmed"]))
    );
    // On a busy machine the race is lost in its replays already.
    let has_replayed = all[0]["replays"]["reproduced"].as_u64() >= Some(2);
    assert_eq!(all[0]["rests_on"], json!(has_replayed.then_some("timing")));
    assert_eq!(all[1]["rests_on"], "memory");
    for text in [
        ended.stdout,
        dir.read(&format!("{}/steps.txt", folder(&all[1]))),
        dir.read("out/default/report.html"),
    ] {
        assert!(text.contains("depends on what memory last held"), "{text}");
    }
}

#[test]
fn a_replay_gives_the_applications_timers_their_time() {
    let dir = TestDir::new();
    campaign(&dir, &[r#"click "Late""#], "", &[&TOUCHY]).with_status(0);
    assert_eq!(only_finding(&dir)["status"], "confirmed");
}

#[test]
fn a_crash_that_moves_is_still_shortened() {
    let dir = TestDir::new();
    campaign(&dir, &[r#"type "a"; key F1; key F3"#], "", &[&TOUCHY]).with_status(0);
    let expected = json!({"status": "confirmed"});
    assert_finding(&dir, &expected, "key F3");
}

#[test]
fn xdotool_finds_a_window_that_has_not_become_active() {
    let dir = TestDir::new();
    // Only pixelfuzz opens that window under the pointer.
    campaign(&dir, &[r#"double-click "Float""#], "", &[&TOUCHY]).with_status(0);
    let finding = only_finding(&dir);
    assert_eq!(script(&dir, &finding), r#"click "Float"; click "Sink""#);
    reproduces_without_pixelfuzz(&dir, &finding, &TOUCHY);
}

#[test]
fn a_crash_that_only_our_traps_cause_is_not_confirmed() {
    let dir = TestDir::new();
    let seed = r#"type "pixelfuzzprobe"; click "inspect""#;
    campaign(&dir, &[seed], "--fail-on-finding", &[&FAILURES]).with_status(0);
    let finding = only_finding(&dir);
    assert_eq!(
        json!([
            finding["signature"],
            finding["status"],
            finding["replays"]["reproduced"]
        ]),
        json!(["SIGABRT in inspect", "unconfirmed", 0])
    );
}

#[test]
fn a_merged_finding_is_kept_and_does_not_make_the_other_known() {
    let dir = TestDir::new();
    dir.write("known", "SIGSEGV in wander");
    campaign(
        &dir,
        &[r#"click "wander""#],
        "--known known --fail-on-finding",
        &[&FAILURES],
    )
    .with_status(1);
    let finding = only_finding(&dir);
    let symptom = &finding["merged"][0];
    assert_eq!(
        json!([finding["signature"], finding["known"], symptom["signature"]]),
        json!(["SIGABRT in wander", false, "SIGSEGV in wander"])
    );
    let kept = format!("out/default/merged/{}", symptom["id"].as_str().unwrap());
    assert!(
        dir.read(&format!("{kept}/finding.json"))
            .contains(r#""status": "merged""#)
    );
    assert_eq!(
        dir.run(&format!("replay --json {kept}"), &[]).json()[0]["bug"],
        symptom["id"]
    );
}
