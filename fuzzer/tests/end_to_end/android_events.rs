//! A phone's intents and the events of its system.

use crate::findings::{findings, folder};
use crate::phones::{BANK, PLAIN, PLANNER, Phones, SERVED, assert_ok, replay};

#[test]
fn the_bugs_behind_events_and_rows_become_minimal_findings_that_plain_adb_reproduces() {
    let (_phones, dir) = Phones::attach(&[35]);
    let seeds = [
        r#"tap "Tasks"; scroll down 4 at "rows"; scroll down 4 at "rows"; tap 50% 45%; tap "Task 19""#,
        r#"rotate 270; choose "period" "Week"; tap "Remind"; rotate 0"#,
        r#"tap "Edit"; tap "Start"; revoke "android.permission.CAMERA""#,
        r#"tap "Edit"; open-link "planner://task/?a=b""#,
        r#"tap "Photo"; revoke "android.permission.CAMERA""#,
    ];
    for (number, actions) in seeds.iter().enumerate() {
        dir.script(&format!("in/{number}.pf"), &actions.replace("; ", "\n"));
    }
    dir.ok(&format!("-i in -o out -g -E 6 {SERVED}"), PLANNER);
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
        ("NumberFormatException", &[r#"open-link "planner://task/""#]),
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
    dir.script(
        "a.pf",
        "revoke \"a.B\"\nopen-link \"a:b\"\ntap \"Tasks\"\ntap \"Task 41\"",
    );
    let lacking = dir.run(&format!("replay {SERVED} a.pf"), PLANNER);
    lacking
        .with_status(1)
        .says(&["does not have that", "unable to resolve", "no such widget"]);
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
