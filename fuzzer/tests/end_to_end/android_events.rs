//! A phone's intents and the events of its system.

use crate::findings::{findings, folder};
use crate::phones::{BANK, PLAIN, PLANNER, Phones, SERVED, assert_ok, replay};
use crate::support::eventually;

#[test]
fn a_search_finds_and_minimises_the_bugs_behind_events_and_rows() {
    let (phones, dir) = Phones::attach(&[35]);
    let running = dir.spawn(&format!("-o out -g -s 1 {SERVED}"), PLANNER);
    let found = || dir.count("out/default/findings");
    for calls in (0..100_000).step_by(500) {
        eventually(|| found() == 5 || phones.read("1/calls").lines().count() > calls);
    }
    running.interrupt();
    dir.ok("triage --android-server u2.jar out", &[]);

    let revoke = r#"revoke "android.permission.CAMERA""#;
    let expected = [
        (
            "ClassCastException",
            &[r#"click "Tasks""#, r#"click "Task 19""#][..],
        ),
        (
            "InstantiationException",
            &[r#"click "Remind""#, "rotate 90"],
        ),
        ("NullPointerException", &[r#"click "Edit""#, "kill"]),
        ("NumberFormatException", &[r#"open-link "planner://task/"#]),
        ("SecurityException", &[r#"click "Photo""#, revoke]),
    ];
    let all = findings(&dir);
    assert_eq!(all.len(), expected.len(), "{all:#?}");
    for (finding, (kind, actions)) in all.iter().zip(expected) {
        let steps = finding["steps"].as_array().unwrap();
        let mut pairs = steps.iter().zip(actions);
        assert!(
            finding["kind"] == kind
                && finding["confirmed"] == true
                && steps.len() == actions.len()
                && pairs.all(|(step, action)| step["action"].as_str().unwrap().starts_with(action)),
            "{finding:#}"
        );
        let plain = dir.tool(&[&format!("{}/reproduce.sh", folder(finding))]);
        assert_eq!(plain.stdout, "Reproduced.\n", "{kind}");
    }
    let permissions = dir.tool(&["adb", "shell", "dumpsys package", PLANNER[0]]);
    assert!(permissions.stdout.contains("CAMERA: granted=true"));
}

#[test]
fn a_campaign_learns_menus_and_lists_and_maps_what_has_run() {
    let (phones, dir) = Phones::attach(&[35]);
    phones.set("fixed");
    let running = dir.spawn(&format!("-o out -g -s 1 {SERVED}"), PLANNER);
    let current =
        || std::fs::read_to_string(dir.path("out/default/.cur_input")).unwrap_or_default();
    let mut missing = vec!["\nmenu \"More options\"", "\nchoose \"period\"", "\nset \""];
    eventually(|| {
        let script = current();
        missing.retain(|line| !script.contains(line));
        missing.is_empty()
    });
    running.interrupt();
    let map = dir.read_json("out/default/commands.json")["commands"].to_string();
    for path in [
        r#"["More options","Archive"]"#,
        r#"["MainActivity","New"]"#,
        r#"["Dialog in MainActivity","Add"]"#,
    ] {
        assert!(map.contains(path), "{map}");
    }
}

#[test]
fn intents_and_events_work_with_and_without_a_server() {
    let (phones, dir) = Phones::attach(&[35]);
    let actions = r#"choose "period" "Week"; expect "period" is "Week"
        tap "New"; expect "title" is ""; set "place" "Work"; set "title" "Tea"; expect "place" is "Work"; tap "Add"
        expect "status" is "Added Tea"; open-link "planner://task/7'$(x)"; expect "status" is "Opened 7'$(x)"
        tap "Tasks"; tap "Task 33"; tap "Task 2"; back; expect "status" is "Task 2 is done"
        home; expect "status" is "Task 2 is done"; kill; expect "status" is ""
        revoke "android.permission.CAMERA"; tap "Photo"; tap "Edit""#;
    for flags in [PLAIN, SERVED] {
        let run = replay(&dir, flags, actions, PLANNER);
        assert_ok(&run);
        assert_eq!(run["actions"], 23);
        assert!(phones.read("1/events").ends_with("grant\n"));
    }
    let run = replay(
        &dir,
        SERVED,
        r#"revoke "a.B"; open-link "a:b"; tap "Tasks"; tap "Task 41""#,
        PLANNER,
    );
    let remarks = run["remarks"].to_string();
    for remark in ["does not have that", "unable to resolve", "no such widget"] {
        assert!(remarks.contains(remark), "{run:#}");
    }
}

#[test]
fn an_old_application_gets_through_its_review_with_only_the_permissions_that_are_allowed() {
    let (phones, dir) = Phones::attach(&[30]);
    phones.set("legacy");
    assert_ok(&replay(&dir, PLAIN, r#"tap "Scan"; tap "Connect""#, BANK));
    let flags = format!("{SERVED} --reset clear --allow-permissions");
    assert_eq!(
        replay(&dir, &flags, r#"tap "Scan""#, BANK)["kind"],
        "SIGSEGV"
    );
}
