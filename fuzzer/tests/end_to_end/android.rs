//! Android, through the real adb and adbd, on simulated phones.

use std::process::Command;

use rustix::process::Signal;
use serde_json::Value;

use crate::findings::findings;
use crate::phones::{BANK, Phones, run_at};
use crate::support::{Desk, Ended, eventually};

/// The simulated application never needs time.
const QUICK: &str = "--android --pace 0 --settle 0";

fn replay(desk: &Desk, flags: &str, actions: &str) -> Value {
    desk.replay(
        &format!("{QUICK} {flags}"),
        &actions.replace("; ", "\n"),
        BANK,
    )
    .remove(0)
}

#[track_caller]
fn assert_ok(run: &Value) {
    assert!(
        run["outcome"] == "ok" && run["remarks"] == serde_json::json!([]),
        "{run:#}"
    );
}

#[test]
fn a_search_without_seeds_meets_the_four_bugs() {
    let (phones, desk) = Phones::attach(&[35]);
    let running = desk.start(
        &mut desk.command(&format!("-o out -g -s 1 {QUICK}"), BANK),
        "log",
    );
    let found = || std::fs::read_dir(desk.path("out/default/findings")).map_or(0, Iterator::count);
    // It takes a few hundred taps.
    for taps in (0..5000).step_by(50) {
        eventually(|| found() == 4 || phones.read("1/events").matches("tap").count() > taps);
    }
    assert_eq!(found(), 4);
    assert_eq!(
        running.end_with(Signal::INT),
        Some(0),
        "{}",
        desk.read("log")
    );
}

#[test]
fn the_four_bugs_become_minimal_findings_that_plain_adb_reproduces() {
    let (_phones, desk) = Phones::attach(&[35]);
    let note = format!(
        r#"tap "Help"; tap "Note"; type "{}"; key Tab; tap "Save""#,
        "ab".repeat(150)
    );
    let seeds = [
        r#"tap "Help"; tap "Help"; rotate 90; tap 50% 35%; tap "Send""#,
        r#"tap "Connect"; burst tap "Connect" then tap "Sync" then tap "Sync""#,
        &note,
        r#"tap "History"; back; burst tap "Connect" then tap "History"; tap "Export"; tap 9 9"#,
    ];
    for (number, actions) in seeds.iter().enumerate() {
        desk.write(
            &format!("in/{number}.pf"),
            format!("pixelfuzz 1\n{}", actions.replace("; ", "\n")),
        );
    }
    desk.run(&format!("-i in -o out -g -E 5 {QUICK}"), BANK)
        .with_status(0);
    desk.run("triage out", &[]).with_status(0);

    let all = findings(&desk);
    let long = format!("type \"{}\"", "a".repeat(257));
    let expected = [
        (
            "ArrayIndexOutOfBoundsException",
            "NoteDialog.save",
            vec!["click \"Note\"", &long, "click \"Save\""],
        ),
        (
            "IllegalArgumentException",
            "Sync.finish",
            vec!["burst click \"Sync\" then"],
        ),
        (
            "NullPointerException",
            "MainActivity.send",
            vec!["click \"Send\""],
        ),
        (
            "anr",
            "HistoryActivity.export",
            vec!["click \"History\"", "click \"Export\""],
        ),
    ];
    assert_eq!(all.len(), 4, "{all:#?}");
    for (finding, (kind, function, actions)) in all.iter().zip(expected) {
        let steps = finding["steps"].as_array().unwrap();
        assert!(
            finding["kind"] == kind && finding["title"].as_str().unwrap().contains(function),
            "{finding:#}"
        );
        assert_eq!(steps.len(), actions.len(), "{finding:#}");
        let folder = format!("out/default/findings/{}", finding["id"].as_str().unwrap());
        for (step, action) in steps.iter().zip(actions) {
            assert!(
                step["action"].as_str().unwrap().starts_with(action),
                "{finding:#}"
            );
            assert!(
                desk.path(&format!("{folder}/{}", step["picture"].as_str().unwrap()))
                    .is_file()
            );
        }
        let plain = run_at(&desk, &[&format!("{folder}/reproduce.sh")]).with_status(1);
        assert_eq!(plain.stdout, "Reproduced.\n");
    }
    assert_eq!(
        desk.run("replay --json out", &[])
            .with_status(1)
            .json()
            .len(),
        4
    );
}

#[test]
fn each_release_is_worked_through_dialogs_keyboards_and_other_applications() {
    for api in [26, 30, 35] {
        let (phones, desk) = Phones::attach(&[api]);
        let actions = r#"tap "Go online"; expect "status" is "Online"; tap "org.example.bank:id/send"
            tap "Help"; tap "Help"; tap "Scan"; back; home; rotate 90; tap 100% 0 in screen; long-press 50% 100%
            tap "//node[@text='Note']"; type "no"; erase; type "a b%s'$(x);\"`y` <&>\\"; tap "Save"
            expect "saved" is "a b%s'$(x);\"`y` <&>\\"; swipe 50% 90% to 50% 10%; key Tab"#;
        assert_ok(&replay(&desk, "", actions));
        assert_eq!(
            run_at(
                &desk,
                &[
                    "adb",
                    "shell",
                    "settings get system accelerometer_rotation; ls /data/local/tmp"
                ]
            )
            .stdout,
            "1\n"
        );
        assert!(!phones.read("1/events").contains("clear"));
        let race = replay(&desk, "", r#"burst tap "Sync" then tap "Sync""#);
        assert_eq!(race["kind"], "IllegalArgumentException", "{race:#}");
    }
}

#[test]
fn text_that_cannot_be_typed_is_reported() {
    let (phones, desk) = Phones::attach(&[35]);
    desk.write("a.pf", "pixelfuzz 1\ntap \"Note\"\ntype \"café\"\n");
    desk.run(&format!("replay {QUICK} a.pf"), BANK)
        .with_status(1)
        .says(&["only ASCII, and not \"é\""]);
    assert!(!phones.read("1/events").contains("text"));
}

#[test]
fn data_are_cleared_and_permissions_granted_only_when_asked() {
    let (_phones, desk) = Phones::attach(&[35]);
    let scan = r#"tap "Scan"; tap "Scan""#;
    assert_ok(&replay(
        &desk,
        "",
        &format!(r#"{scan}; tap "Note"; type "x"; tap "Save"; tap "Connect""#),
    ));
    assert_ok(&replay(
        &desk,
        "",
        r#"expect "saved" is "x"; expect "status" is "Offline""#,
    ));
    assert_ok(&replay(&desk, "--reset clear", r#"expect "saved" is """#));
    let crash = replay(&desk, "--allow-permissions", scan);
    assert_eq!(crash["signature"], "SIGSEGV in decode", "{crash:#}");
}

#[test]
fn going_back_keeps_the_process() {
    let (_phones, desk) = Phones::attach(&[35]);
    desk.write("in/1.pf", "pixelfuzz 1\ntap \"Connect\"\ntap \"History\"\n");
    desk.write("in/2.pf", "pixelfuzz 1\ntap \"Send\"\n");
    desk.run(&format!("replay {QUICK} --reset back in"), BANK)
        .with_status(0);
    desk.run(&format!("replay {QUICK} in"), BANK).with_status(1);
}

#[test]
fn a_pulled_cable_and_another_application_s_crash_are_no_findings() {
    let (phones, desk) = Phones::attach(&[35]);
    let click = |id| format!(r#"<action chance="1" operation="click" id="{id}"/>"#);
    desk.write(
        "set.xml",
        format!(
            "<actionset>{}{}</actionset>",
            click("Help"),
            click("Connect")
        ),
    );
    let flags = format!("-o out -g --mutate random --action-set set.xml {QUICK}");
    let running = desk.start(&mut desk.command(&flags, BANK), "log");
    let crashes = || {
        phones
            .read("1/log")
            .matches("Process: org.example.browser")
            .count()
    };
    for _ in 0..3 {
        let before = crashes();
        eventually(|| crashes() > before + 1);
        phones.move_cable();
        eventually(|| {
            !run_at(&desk, &["adb", "devices"])
                .stdout
                .contains("\tdevice")
        });
        phones.move_cable();
    }
    let before = crashes();
    eventually(|| crashes() > before + 1);
    assert_eq!(
        running.end_with(Signal::INT),
        Some(0),
        "{}",
        desk.read("log")
    );
    assert!(
        desk.read("log").contains("No findings"),
        "{}",
        desk.read("log")
    );
    assert_eq!(
        desk.scripts("crashes").len() + desk.scripts("hangs").len(),
        0
    );
}

#[test]
fn a_cable_that_is_pulled_in_a_replay_costs_a_finding_nothing() {
    let (phones, desk) = Phones::attach(&[35]);
    desk.write("in/a.pf", "pixelfuzz 1\ntap \"Send\"");
    let flags = "-i in -o out -g -E 2 --android --pace 200 --settle 0";
    let running = desk.start(&mut desk.command(flags, BANK), "log");
    // By then it has been found and minimised, and is being confirmed.
    eventually(|| phones.read("1/log").matches("am_crash").count() >= 3);
    phones.move_cable();
    phones.move_cable();
    assert_eq!(running.end(), Some(0), "{}", desk.read("log"));
    let finding = &findings(&desk)[0];
    assert!(
        finding["confirmed"] == true
            && finding["replays"]["total"] == finding["replays"]["reproduced"],
        "{finding:#}"
    );
    assert!(
        desk.path(&format!("{}/reproduce.sh", desk.only_finding()))
            .is_file()
    );
}

#[test]
fn each_worker_has_a_phone_and_a_wrong_choice_has_its_cure() {
    let (phones, desk) = Phones::attach(&[35, 26]);
    let fuzz = |flags: &str, target| desk.run(&format!("-o out -g {QUICK} {flags}"), &[target]);
    let one = "--serial 127.0.0.1:6001";
    fuzz("", BANK[0])
        .with_status(2)
        .says(&["2 Android devices", "--serial", "-j 2"]);
    fuzz("--serial X", BANK[0])
        .with_status(2)
        .says(&["no Android device X", "127.0.0.1:6002"]);
    fuzz(one, "org.example.bang")
        .with_status(2)
        .says(&["not installed", "nearest is org.example.bank"]);
    fuzz(one, "a;b").with_status(2).says(&["not the name of"]);
    fuzz(&format!("{one} --coverage jacoco"), BANK[0])
        .with_status(2)
        .says(&["does not answer"]);
    assert_eq!(phones.read("2/events"), "");

    let running = desk.start(
        &mut desk.command(&format!("-o out -g -j 2 {QUICK}"), BANK),
        "log",
    );
    eventually(|| {
        ["1/events", "2/events"]
            .iter()
            .all(|file| phones.read(file).matches("tap").count() > 20)
    });
    assert_eq!(
        running.end_with(Signal::INT),
        Some(0),
        "{}",
        desk.read("log")
    );

    phones.move_cable();
    eventually(|| {
        run_at(&desk, &["adb", "devices"])
            .stdout
            .contains("offline")
    });
    let mut command = desk.command(&format!("replay --widgets {QUICK}"), BANK);
    Ended::from(
        command
            .env("ANDROID_SERIAL", "127.0.0.1:6001")
            .output()
            .unwrap(),
    )
    .with_status(2)
    .says(&["is offline"]);
    run_at(&desk, &["adb", "disconnect"]);
    desk.run("-o other -g --android", BANK)
        .with_status(2)
        .says(&["no Android device is attached", "emulator"]);
}

#[test]
fn an_apk_is_installed_and_a_raw_file_replays() {
    let (phones, desk) = Phones::attach(&[35]);
    std::fs::remove_file(phones.path("1/base.apk")).unwrap();
    desk.write("it's.apk", "PKorg.example.bank");
    desk.write("bad.apk", "PK");
    desk.write("a.raw", "any bytes");
    let replay = |target| desk.run(&format!("replay {QUICK} --json a.raw"), &[target]);
    replay(BANK[0]).with_status(2).says(&["not installed"]);
    replay("bad.apk")
        .with_status(2)
        .says(&["refuses it", "INSTALL_PARSE_FAILED"]);
    let runs = replay("it's.apk").json();
    assert!(
        runs[0]["actions"].as_u64() > Some(0) && phones.read("1/events").contains("tap"),
        "{runs:#?}"
    );
}

#[test]
fn probes_come_from_the_real_agent_through_the_hook() {
    let (phones, desk) = Phones::attach(&[35]);
    let script = r#"mkdir "$1" && cd "$1" &&
        javac -Xlint:all -Werror --release 11 -d . "$0"/fixtures/android/java/*.java "$0"/instrumentation/android/*.java &&
        jar xf /usr/share/java/org.jacoco.agent.jar jacocoagent.jar &&
        java '-javaagent:jacocoagent.jar=output=none,includes=*Bank' fixture.Answers"#;
    let mut command = Command::new("sh");
    command
        .args(["-c", script, concat!(env!("CARGO_MANIFEST_DIR"), "/..")])
        .arg(phones.path("1/probes"));
    Ended::from(command.output().unwrap()).with_status(0);
    for (flags, actions, count) in [
        ("", "", 0),
        ("", r#"tap "Connect""#, 1),
        ("", r#"tap "Sync"; tap "Connect"; tap "Connect""#, 4),
        ("--coverage activities", r#"tap "Sync"; tap "History""#, 1),
    ] {
        assert_eq!(
            replay(&desk, flags, actions)["coverage_count"],
            count,
            "{actions}"
        );
    }
}

/// It only looks and leaves, in an application that its owner has named.
#[test]
#[ignore = "needs a device; scripts/test runs it if PIXELFUZZ_TEST_PACKAGE is set"]
fn a_real_device_is_read_and_worked() {
    let (desk, package) = (
        Desk::new(),
        std::env::var("PIXELFUZZ_TEST_PACKAGE").unwrap(),
    );
    let listing = desk
        .run("replay --android --widgets", &[&package])
        .with_status(0)
        .stdout;
    assert!(listing.lines().count() > 1, "{listing}");
    let runs = desk.replay(
        "--android --screenshots shots",
        "rotate 90\nhome\nback\nkey Tab",
        &[&package],
    );
    assert_ok(&runs[0]);
    assert_eq!(
        (runs[0]["actions"].as_u64(), desk.list("shots").len()),
        (Some(4), 1)
    );
}
