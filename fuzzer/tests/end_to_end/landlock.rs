//! The Landlock sandbox, which is used where there are no namespaces.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::process::Command;

use rustix::process::Signal;

use crate::fixtures::{CONTAINER, DIARY, ECHO, PARSER_AFL, SHELL};
use crate::support::{RESETS, TestDir, descendants, eventually, name_of};

/// Has pixelfuzz run as in a container, where it can use only Landlock.
#[track_caller]
pub fn in_container(mut dir: TestDir) -> TestDir {
    let container = dir.install(&*CONTAINER, "container");
    dir.wrapper = vec![container.to_str().unwrap().into()];
    let report = dir.run("doctor", &[]).stdout;
    assert!(
        report.contains("ok      Landlock"),
        "this test cannot run on a kernel without Landlock; leave it out with `--skip landlock::`\n{report}"
    );
    assert!(report.contains("note    namespaces"), "{report}");
    dir.install(&*SHELL, "shell");
    dir.script("case.pf", "click 5 5");
    dir
}

/// Runs a command twice. Returns what it printed both times, and what pixelfuzz has said.
#[track_caller]
fn inside(dir: &TestDir, flags: &str, command: &str) -> (String, String) {
    let ended = dir.ok(
        &format!("replay --json --repeat 2 case.pf {flags}"),
        &["./shell", command],
    );
    (ended.repeated_output(), ended.stderr)
}

#[test]
fn a_target_reaches_the_compositor() {
    let dir = in_container(TestDir::new());
    dir.install(&*ECHO, "echo");
    dir.ok(
        "replay --json --display wayland --reset snapshot case.pf",
        &["./echo"],
    )
    .prints(&["press 1 at 5 5"]);
}

#[test]
fn only_the_scratch_home_changes_and_only_for_one_run() {
    let tamper = "exec 2>/dev/null; cat ~/kept; ls ~ $TMPDIR | grep -c left; grep CapEff /proc/self/status
        echo changed > ~/kept; mkdir -m 0 ~/left $TMPDIR/left; cat ~/kept
        echo changed > document; rm document; mv document moved; chmod 0 document; touch -d 2001-01-01 document; echo > left";
    for dir in [TestDir::new(), TestDir::unprivileged()].map(in_container) {
        dir.write("document", "mine");
        dir.write("home/kept", "kept\n");
        let state = || {
            dir.path("document")
                .metadata()
                .map(|file| (file.permissions().mode(), file.modified().unwrap()))
                .unwrap()
        };
        let before = state();
        for reset in RESETS {
            let (output, notices) = inside(&dir, &format!("--home home --reset {reset}"), tamper);
            assert_eq!(output, "kept\n0\nCapEff:\t0000000000000000\nchanged\n");
            assert!(
                notices.contains("only Landlock")
                    && notices.contains("it can still\n  - see your processes"),
                "{notices}"
            );
        }
        assert_eq!((dir.read("document"), state()), ("mine".into(), before));
        assert!(!dir.path("left").exists());
    }
}

#[test]
fn what_it_does_not_warn_of_is_out_of_reach() {
    let dir = in_container(TestDir::new());
    let _local = UnixListener::bind(dir.path("socket")).unwrap();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let bystander = dir.start(Command::new("sleep").arg("600"), "log");
    let command = format!(
        r#"perl -MIO::Socket -e 'print IO::Socket::INET->new("{}") ? 1 : 0, IO::Socket::UNIX->new("socket") ? 1 : 0, kill(0, {})'"#,
        server.local_addr().unwrap(),
        bystander.id()
    );
    let (output, notices) = inside(&dir, "", &command);
    let [sockets, signals] = ["your desktop's sockets", "signal your processes"]
        .map(|gap| u8::from(notices.contains(gap)));
    assert_eq!(output, format!("0{sockets}{signals}"));
    assert!(inside(&dir, "--allow-network", &command).0.starts_with('1'));
}

#[test]
fn the_display_is_closed_to_those_without_its_cookie() {
    let dir = in_container(TestDir::new());
    let command = "for file in $XAUTHORITY /dev/null; do XAUTHORITY=$file xdotool getmouselocation >/dev/null 2>&1; echo $?; done";
    assert_eq!(inside(&dir, "", command).0, "0\n1\n");
}

#[test]
fn campaigns_work_with_checkpoints_and_in_file_mode() {
    let dir = in_container(TestDir::new());
    let ended = dir
        .ok("-o out -g -s 1 -E 150", &[&DIARY])
        .says(&["reset: snapshot"]);
    assert!(
        dir.stats()["saved_crashes"] == "0" && dir.stats()["actions_skipped"] != "0",
        "{ended:?}"
    );
    dir.write("in/a", "fine");
    dir.write("in/b", "BUG");
    dir.ok(
        "-i in -o files -E 50 --without solving",
        &[&PARSER_AFL, "@@"],
    )
    .prints(&["1 confirmed finding"]);
}

#[test]
fn a_kill_leaves_no_process_and_no_folder() {
    let dir = in_container(TestDir::new());
    std::fs::create_dir(dir.path("scratch")).unwrap();
    dir.script("case.pf", "click 5 5; wait 60000");
    let mut command = dir.command(
        "replay --clock real case.pf",
        &["./shell", "setsid sleep 600 &"],
    );
    let replay = dir.start(command.env("TMPDIR", dir.path("scratch")), "log");
    eventually(|| {
        descendants(replay.id())
            .iter()
            .any(|process| name_of(*process) == "sleep")
    });
    let all = descendants(replay.id());
    replay.end_with(Signal::KILL);
    eventually(|| dir.list("scratch").is_empty());
    assert!(
        all.iter()
            .all(|process| ["", "pixelfuzz"].contains(&&*name_of(*process)))
    );
}
