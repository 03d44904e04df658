//! Android without a server, through the real adb and adbd, on simulated phones.

use std::process::Command;

use serde_json::Value;

use crate::findings::{findings, folder};
use crate::phones::{BANK, PLAIN, Phones, assert_ok};
use crate::support::{Finish, TestDir, eventually};

fn replay(dir: &TestDir, flags: &str, actions: &str) -> Value {
    crate::phones::replay(dir, &format!("{PLAIN} {flags}"), actions, BANK)
}

#[test]
fn a_search_without_seeds_meets_the_four_bugs() {
    let (phones, dir) = Phones::attach(&[35]);
    let running = dir.spawn(&format!("-o out -g -s 1 {PLAIN}"), BANK);
    let found = || dir.count("out/default/findings");
    // It takes a few hundred taps.
    for taps in (0..5000).step_by(50) {
        eventually(|| found() == 4 || phones.read("1/events").matches("tap").count() > taps);
    }
    assert_eq!(found(), 4);
    running.interrupt();
}

#[test]
fn the_four_bugs_become_minimal_findings_that_plain_adb_reproduces() {
    let (_phones, dir) = Phones::attach(&[35]);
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
        dir.script(&format!("in/{number}.pf"), actions);
    }
    dir.ok(&format!("-i in -o out -g -E 5 {PLAIN}"), BANK);
    dir.ok("triage out", &[]);

    let all = findings(&dir);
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
        let folder = folder(finding);
        for (step, action) in steps.iter().zip(actions) {
            assert!(
                step["action"].as_str().unwrap().starts_with(action),
                "{finding:#}"
            );
            assert!(
                dir.path(&format!("{folder}/{}", step["picture"].as_str().unwrap()))
                    .is_file()
            );
        }
        let plain = dir
            .tool(&[&format!("{folder}/reproduce.sh")])
            .with_status(1);
        assert_eq!(plain.stdout, "Reproduced.\n");
    }
    assert_eq!(
        dir.run("replay --json out", &[])
            .with_status(1)
            .json()
            .len(),
        4
    );
}

#[test]
fn each_release_is_worked_through_dialogs_keyboards_and_other_applications() {
    for api in [26, 30, 35] {
        let (phones, dir) = Phones::attach(&[api]);
        let actions = r#"tap "Go online"; expect "status" is "Online"; tap "org.example.bank:id/send"
            tap "Help"; tap "Help"; tap "Scan"; back; home; rotate 90; tap 100% 0 in screen; long-press 50% 100%
            tap "//node[@text='Note']"; type "no"; erase; type "a b%s'$(x);\"`y` <&>\\"; tap "Save"
            expect "saved" is "a b%s'$(x);\"`y` <&>\\"; swipe 50% 90% to 50% 10%; key Tab"#;
        assert_ok(&replay(&dir, "", actions));
        let leftovers = "for s in accelerometer user; do settings get system ${s}_rotation; done; ls /data/local/tmp";
        assert_eq!(dir.tool(&["adb", "shell", leftovers]).stdout, "1\nnull\n");
        assert!(!phones.read("1/events").contains("clear"));
        let race = replay(&dir, "", r#"burst tap "Sync" then tap "Sync""#);
        assert_eq!(race["kind"], "IllegalArgumentException", "{race:#}");
    }
}

#[test]
fn text_that_cannot_be_typed_is_reported() {
    let (phones, dir) = Phones::attach(&[35]);
    dir.script("a.pf", "tap \"Note\"\ntype \"café\"\n");
    dir.run(&format!("replay {PLAIN} a.pf"), BANK)
        .with_status(1)
        .says(&["only ASCII, and not \"é\""]);
    assert!(!phones.read("1/events").contains("text"));
}

#[test]
fn data_are_cleared_and_permissions_granted_only_when_asked() {
    let (_phones, dir) = Phones::attach(&[35]);
    let scan = r#"tap "Scan"; tap "Scan""#;
    assert_ok(&replay(
        &dir,
        "",
        &format!(r#"{scan}; tap "Note"; type "x"; tap "Save"; tap "Connect""#),
    ));
    assert_ok(&replay(
        &dir,
        "",
        r#"expect "saved" is "x"; expect "status" is "Offline""#,
    ));
    assert_ok(&replay(&dir, "--reset clear", r#"expect "saved" is """#));
    let crash = replay(&dir, "--allow-permissions", scan);
    assert_eq!(crash["signature"], "SIGSEGV in decode", "{crash:#}");
}

#[test]
fn going_back_keeps_the_process() {
    let (_phones, dir) = Phones::attach(&[35]);
    dir.script("in/1.pf", "tap \"Connect\"\ntap \"History\"\n");
    dir.script("in/2.pf", "tap \"Send\"\n");
    dir.ok(&format!("replay {PLAIN} --reset back in"), BANK);
    dir.run(&format!("replay {PLAIN} in"), BANK).with_status(1);
}

#[test]
fn a_pulled_cable_and_another_application_s_crash_are_no_findings() {
    let (phones, dir) = Phones::attach(&[35]);
    let click = |id| format!(r#"<action chance="1" operation="click" id="{id}"/>"#);
    dir.write(
        "set.xml",
        format!(
            "<actionset>{}{}</actionset>",
            click("Help"),
            click("Connect")
        ),
    );
    let flags = format!("-o out -g --mutate random --action-set set.xml {PLAIN}");
    let running = dir.spawn(&flags, BANK);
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
        eventually(|| !dir.tool(&["adb", "devices"]).stdout.contains("\tdevice"));
        phones.move_cable();
    }
    let before = crashes();
    eventually(|| crashes() > before + 1);
    running.interrupt();
    let log = dir.read("log");
    assert!(log.contains("No findings"), "{log}");
    assert_eq!(dir.scripts("crashes").len() + dir.scripts("hangs").len(), 0);
}

#[test]
fn a_cable_that_is_pulled_in_a_replay_costs_a_finding_nothing() {
    let (phones, dir) = Phones::attach(&[35]);
    dir.script("in/a.pf", "tap \"Send\"");
    let flags = "-i in -o out -g -E 2 --android --android-server none --pace 200 --settle 0";
    let running = dir.spawn(flags, BANK);
    // By then it has been found and minimised, and is being confirmed.
    eventually(|| phones.read("1/log").matches("am_crash").count() >= 3);
    phones.move_cable();
    phones.move_cable();
    assert_eq!(running.end(), Some(0), "{}", dir.read("log"));
    let finding = &findings(&dir)[0];
    assert!(
        finding["confirmed"] == true
            && finding["replays"]["total"] == finding["replays"]["reproduced"],
        "{finding:#}"
    );
    assert!(
        dir.path(&format!("{}/reproduce.sh", dir.only_finding()))
            .is_file()
    );
}

#[test]
fn each_worker_has_a_phone_and_a_wrong_choice_has_its_cure() {
    let (phones, dir) = Phones::attach(&[35, 26]);
    let fuzz = |flags: &str, target| dir.run(&format!("-o out -g {PLAIN} {flags}"), &[target]);
    let one = "--serial 127.0.0.1:6001";
    fuzz("", BANK[0]).errs(&["2 Android devices", "--serial", "-j 2"]);
    fuzz("--serial X", BANK[0]).errs(&["no Android device X", "127.0.0.1:6002"]);
    fuzz(one, "org.example.bang").errs(&["not installed", "nearest is org.example.bank"]);
    fuzz(one, "a;b").errs(&["not the name of"]);
    fuzz(&format!("{one} --coverage jacoco"), BANK[0]).errs(&["does not answer"]);
    assert_eq!(phones.read("2/events"), "");

    let running = dir.spawn(&format!("-o out -g -j 2 {PLAIN}"), BANK);
    eventually(|| {
        ["1/events", "2/events"]
            .iter()
            .all(|file| phones.read(file).matches("tap").count() > 20)
    });
    running.interrupt();

    phones.move_cable();
    eventually(|| dir.tool(&["adb", "devices"]).stdout.contains("offline"));
    let serial = [("ANDROID_SERIAL", "127.0.0.1:6001")];
    dir.run_with(&serial, &format!("replay --widgets {PLAIN}"), BANK)
        .errs(&["is offline"]);
    dir.tool(&["adb", "disconnect"]);
    dir.run("-o other -g --android", BANK)
        .errs(&["no Android device is attached", "emulator"]);
}

#[test]
fn an_apk_is_installed_and_a_raw_file_replays() {
    let (phones, dir) = Phones::attach(&[35]);
    std::fs::remove_file(phones.path("1/base.apk")).unwrap();
    dir.write("it's.apk", "PKorg.example.bank");
    dir.write("bad.apk", "PK");
    dir.write("a.raw", "any bytes");
    let replay = |target| dir.run(&format!("replay {PLAIN} --json a.raw"), &[target]);
    replay(BANK[0]).errs(&["not installed"]);
    replay("bad.apk").errs(&["refuses it", "INSTALL_PARSE_FAILED"]);
    let runs = replay("it's.apk").json();
    assert!(
        runs[0]["actions"].as_u64() > Some(0) && phones.read("1/events").contains("tap"),
        "{runs:#?}"
    );
}

#[test]
fn probes_come_from_the_real_agent_through_the_hook() {
    let (phones, dir) = Phones::attach(&[35]);
    let script = r#"mkdir "$1" && cd "$1" &&
        javac -Xlint:all -Werror --release 11 -d . "$0"/fixtures/android/java/*.java "$0"/instrumentation/android/*.java &&
        jar xf /usr/share/java/org.jacoco.agent.jar jacocoagent.jar &&
        java '-javaagent:jacocoagent.jar=output=none,includes=*Bank' fixture.Answers"#;
    let mut command = Command::new("sh");
    command
        .args(["-c", script, concat!(env!("CARGO_MANIFEST_DIR"), "/..")])
        .arg(phones.path("1/probes"));
    command.finish().with_status(0);
    for (flags, actions, count) in [
        ("", "", 0),
        ("", r#"tap "Connect""#, 1),
        ("", r#"tap "Sync"; tap "Connect"; tap "Connect""#, 4),
        ("--coverage activities", r#"tap "Sync"; tap "History""#, 1),
    ] {
        assert_eq!(
            replay(&dir, flags, actions)["coverage_count"],
            count,
            "{actions}"
        );
    }
}

/// It only looks and leaves, in Settings and in an application that its owner has named.
#[test]
#[ignore = "needs a device; scripts/test runs it if PIXELFUZZ_TEST_PACKAGE is set"]
fn a_real_device_is_read_and_worked() {
    let (dir, package) = (
        TestDir::new(),
        std::env::var("PIXELFUZZ_TEST_PACKAGE").unwrap(),
    );
    dir.ok("doctor --android", &[]);
    let listing = dir.ok("replay --android --widgets", &[&package]).stdout;
    assert!(listing.lines().count() > 1, "{listing}");
    let runs = dir.replay(
        "--android --screenshots shots",
        "rotate 90\nhome\nback\nkey Tab",
        &[&package],
    );
    assert_ok(&runs[0]);
    assert_eq!(
        (runs[0]["actions"].as_u64(), dir.list("shots").len()),
        (Some(4), 1)
    );
}
