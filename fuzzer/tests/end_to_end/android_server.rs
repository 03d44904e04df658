//! Android through the server of uiautomator2: its protocol, its safety, and `doctor --android`.

use crate::phones::{BANK, PLAIN, PLANNER, Phones, SERVED, assert_ok, replay};
use crate::support::{TestDir, eventually};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn real_python() -> String {
    format!("{ROOT}/target/uiautomator2/bin/python3")
}

/// The server's files on the phone, and its processes.
fn leftovers(dir: &TestDir) -> String {
    let list = "ls /data/local/tmp; grep -l app_process /proc/[0-9]*/comm 2>/dev/null";
    dir.tool(&["adb", "shell", list]).stdout
}

#[test]
fn the_real_client_makes_the_same_calls_of_the_stand_in_as_we_do() {
    let (phones, dir) = Phones::attach(&[35]);
    let client = format!("{ROOT}/fixtures/uiautomator2_client.py");
    let seen = dir.tool(&[&real_python(), &client]).with_status(0).stdout;
    assert_eq!(seen, "é😀A\nWhat to do\nTrue (1080, 1920)\n");
    let proven = phones.read("1/calls");

    // The jar is found in the installed package.
    let path = std::env::var("PATH").unwrap();
    let path = format!("{ROOT}/target/uiautomator2/bin:{path}");
    let actions = r#"tap "New"; type "é😀"; type "ü a"; type "~Z"; tap "Add"; expect "status" is "Added é..ü a~Z"
        tap "New"; set "place" ""; expect "place" is ""; back; menu "More options" "Clock"; tap "Leave"
        long-press "Tasks"; press 50% 70%; release 50% 30%; swipe 50% 70% to 50% 60%; tap "Task 30""#;
    dir.script("a.pf", &actions.replace("; ", "\n"));
    let flags = "replay --json --android --pace 0 --settle 0 --screenshots shots a.pf";
    assert_ok(&dir.run_with(&[("PATH", &path)], flags, PLANNER).json()[0]);
    let all = phones.read("1/calls");
    let ours: std::collections::BTreeSet<_> = all[proven.len()..].lines().collect();
    assert_eq!(ours.len(), 9, "{ours:?}");
    assert!(
        ours.iter()
            .all(|call| proven.lines().any(|one| one == *call)),
        "{ours:?} {proven}"
    );

    let picture = std::fs::read(dir.path("shots").join(&dir.list("shots")[0])).unwrap();
    let picture = pixelfuzz_harness::Screenshot::of_png(&picture).unwrap();
    assert!(picture.pixels().any(|[red, ..]| red.abs_diff(150) < 5));
}

#[test]
fn the_launcher_closes_the_real_server_to_all_but_its_parent() {
    let dir = TestDir::new();
    let script = r#"cd "$(mktemp -d -p .)" && from=$0/instrumentation/android &&
        smali assemble --api 26 --output launcher.dex "$from/Launcher.smali" && cmp launcher.dex "$from/launcher.dex" &&
        bwrap --dev-bind / / --unshare-net --die-with-parent /usr/bin/python3 -B "$0/fixtures/launcher_check.py" \
            launcher.dex "$0"/target/uiautomator2/lib/*/site-packages/uiautomator2/assets/u2.jar"#;
    assert_eq!(
        dir.tool(&["sh", "-c", script, ROOT]).with_status(0).stdout,
        "missing: []\nanother address: refused\nno key: refused\nthe key: [3, 10003]\nstatus: 0\n"
    );
}

#[test]
fn a_server_that_dies_or_loses_its_cable_is_started_again_and_none_outlives_a_campaign() {
    let (phones, dir) = Phones::attach(&[35]);
    phones.set("fixed");
    phones.set("server-dies");
    assert_ok(&replay(&dir, SERVED, r#"tap "Edit"; tap "Done""#, PLANNER));
    let starts = || phones.read("1/events").matches("server 127.0.0.1").count();
    assert_eq!((starts(), leftovers(&dir)), (2, String::new()));

    let running = dir.spawn(&format!("-o out -g {SERVED}"), PLANNER);
    let taps_after = |count| {
        let events = phones.read("1/events");
        events
            .split("server ")
            .nth(count)
            .is_some_and(|rest| rest.matches("tap").count() > 5)
    };
    eventually(|| taps_after(3));
    phones.set("server-dies");
    eventually(|| taps_after(4));
    phones.move_cable();
    eventually(|| !dir.tool(&["adb", "devices"]).stdout.contains("\tdevice"));
    phones.move_cable();
    eventually(|| taps_after(5));
    running.kill_when(|| true);
    eventually(|| leftovers(&dir).is_empty());
    assert_eq!(dir.scripts("crashes").len() + dir.scripts("hangs").len(), 0);
}

#[test]
fn without_a_server_plain_adb_works_and_says_what_that_costs() {
    let (phones, dir) = Phones::attach(&[35]);
    dir.script("a.pf", "tap \"Connect\"");
    dir.write("no.jar", "text");
    let replay = |flags: &str, package_folder: &str| {
        let flags = format!("replay --android --pace 0 --settle 0 {flags} a.pf");
        let folder = dir.path(package_folder);
        dir.run_with(
            &[
                ("PYTHONPATH", folder.to_str().unwrap()),
                ("PATH", "/usr/bin"),
            ],
            &flags,
            BANK,
        )
    };
    dir.write("bare/uiautomator2/__init__.py", "");
    dir.write("whole/uiautomator2/__init__.py", "");
    dir.write("whole/uiautomator2/assets/u2.jar", "PK");
    let cost = "about 2 s to read each screen";
    replay("", "bare")
        .with_status(0)
        .says(&["not installed", cost, "pipx install"]);
    phones.set("broken-app_process");
    replay("", "whole")
        .with_status(0)
        .says(&["does not start", cost, "Permission Denial"]);
    replay("--android-server u2.jar", "bare").errs(&["does not start", "Appium"]);
    replay("--android-server no.jar", "bare").errs(&["not a readable jar", "pipx install"]);
    assert_eq!(leftovers(&dir), "");

    dir.script("a.pf", "menu \"More options\" \"Clock\"\ntap \"Leave\"");
    let animated = dir.run(&format!("replay {PLAIN} a.pf"), PLANNER);
    animated.with_status(1).says(&["never stops changing"]);
}

#[test]
fn dialogs_freezes_and_secrets_are_handled_with_a_server_too() {
    let (phones, dir) = Phones::attach(&[26]);
    let actions = r#"tap "Help"; tap "Help"; tap "Scan"; back; rotate 90; tap 100% 100% in screen
        tap "Note"; type $WORD; tap "Save"; expect "saved" is "s3cret"; tap "History"; tap "Export""#;
    dir.script("a.pf", &actions.replace("; ", "\n"));
    let runs = dir.run_with(
        &[("WORD", "s3cret")],
        &format!("replay --json {SERVED} a.pf"),
        BANK,
    );
    let run = &runs.json()[0];
    assert!(run["kind"] == "anr" && run["actions"] == 12, "{run:#}");
    // The real server logs each request.
    assert!(phones.read("1/events").contains("text s3cret"));
}

#[test]
fn the_doctor_tries_each_assumption_and_changes_nothing() {
    let (phones, dir) = Phones::attach(&[35]);
    let doctor = || dir.run("doctor --android --android-server u2.jar", &[]);
    let report = doctor().with_status(0).stdout;
    assert_eq!(
        report
            .lines()
            .filter(|line| line.starts_with("ok "))
            .count(),
        19,
        "{report}"
    );
    let rotation = dir.tool(&["adb", "shell", "settings get system user_rotation"]);
    assert_eq!(rotation.stdout + &leftovers(&dir), "null\n");

    phones.set("broken-wm");
    doctor().with_status(2).prints(&[
        "PROBLEM display",
        "Permission Denial",
        "adb shell 'wm size; wm density'",
        "ok      server views",
        "Send all the lines above",
    ]);
}
