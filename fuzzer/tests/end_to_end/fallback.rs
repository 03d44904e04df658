//! Where there are no namespaces: the Landlock sandbox, and none at all.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::process::Command;

use rustix::process::Signal;

use crate::fixtures::{COMBINATION, CONTAINER, DIARY, PARSER_AFL, SHELL};
use crate::support::{Desk, Ended, RESETS, descendants, eventually};

/// Returns nothing on a kernel without Landlock, once it has seen pixelfuzz refuse there.
pub fn in_container(mut desk: Desk) -> Option<Desk> {
    desk.wrapper = vec![
        desk.install(&*CONTAINER, "container")
            .to_str()
            .unwrap()
            .into(),
    ];
    let report = desk.run("doctor", &[]).stdout;
    if !report.contains("ok      Landlock") {
        assert!(report.contains("there is no Landlock"), "{report}");
        return None;
    }
    assert!(report.contains("note    namespaces"), "{report}");
    desk.install(&*SHELL, "shell");
    desk.write("case.pf", "pixelfuzz 1\nclick 5 5");
    Some(desk)
}

/// Runs a command twice. Returns what it printed both times, and what pixelfuzz has said.
#[track_caller]
fn inside(desk: &Desk, flags: &str, command: &str) -> (String, String) {
    let ended = desk
        .run(
            &format!("replay --json --repeat 2 case.pf {flags}"),
            &["./shell", command],
        )
        .with_status(0);
    let runs = ended.json();
    assert_eq!(runs[0]["output"], runs[1]["output"]);
    (runs[0]["output"].as_str().unwrap().into(), ended.stderr)
}

#[test]
fn only_the_scratch_home_changes_and_only_for_one_run() {
    let vandal = "exec 2>/dev/null; cat ~/kept; ls ~ $TMPDIR | grep -c left; grep CapEff /proc/self/status
        echo changed > ~/kept; mkdir -m 0 ~/left $TMPDIR/left; cat ~/kept
        echo changed > document; rm document; mv document moved; chmod 0 document; touch -d 2001-01-01 document; echo > left";
    for desk in [Desk::new(), Desk::unprivileged()]
        .into_iter()
        .filter_map(in_container)
    {
        desk.write("document", "mine");
        desk.write("home/kept", "kept\n");
        let state = || {
            desk.path("document")
                .metadata()
                .map(|file| (file.permissions().mode(), file.modified().unwrap()))
                .unwrap()
        };
        let before = state();
        for reset in RESETS {
            let (output, notices) = inside(&desk, &format!("--home home --reset {reset}"), vandal);
            assert_eq!(output, "kept\n0\nCapEff:\t0000000000000000\nchanged\n");
            assert!(
                notices.contains("only Landlock")
                    && notices.contains("it can still\n  - see your processes"),
                "{notices}"
            );
        }
        assert_eq!((desk.read("document"), state()), ("mine".into(), before));
        assert!(!desk.path("left").exists());
    }
}

#[test]
fn what_it_does_not_warn_of_is_out_of_reach() {
    let Some(desk) = in_container(Desk::new()) else {
        return;
    };
    let _local = UnixListener::bind(desk.path("socket")).unwrap();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let bystander = desk.start(Command::new("sleep").arg("600"), "log");
    let command = format!(
        r#"perl -MIO::Socket -e 'print IO::Socket::INET->new("{}") ? 1 : 0, IO::Socket::UNIX->new("socket") ? 1 : 0, kill(0, {})'"#,
        server.local_addr().unwrap(),
        bystander.id()
    );
    let (output, notices) = inside(&desk, "", &command);
    let [sockets, signals] = ["your desktop's sockets", "signal your processes"]
        .map(|gap| u8::from(notices.contains(gap)));
    assert_eq!(output, format!("0{sockets}{signals}"));
    assert!(
        inside(&desk, "--allow-network", &command)
            .0
            .starts_with('1')
    );
}

#[test]
fn the_display_is_closed_to_those_without_its_cookie() {
    let Some(desk) = in_container(Desk::new()) else {
        return;
    };
    let command = "for file in $XAUTHORITY /dev/null; do XAUTHORITY=$file xdotool getmouselocation >/dev/null 2>&1; echo $?; done";
    assert_eq!(inside(&desk, "", command).0, "0\n1\n");
}

#[test]
fn campaigns_work_with_checkpoints_and_in_file_mode() {
    let Some(desk) = in_container(Desk::new()) else {
        return;
    };
    let ended = desk
        .run("-o out -g -s 1 -E 150", &[&DIARY])
        .with_status(0)
        .says(&["reset: snapshot"]);
    assert!(
        desk.stats()["saved_crashes"] == "0" && desk.stats()["actions_skipped"] != "0",
        "{ended:?}"
    );
    desk.write("in/a", "fine");
    desk.write("in/b", "BUG");
    assert!(
        desk.run(
            "-i in -o files -E 50 --without solving",
            &[&PARSER_AFL, "@@"]
        )
        .with_status(0)
        .stdout
        .contains("1 confirmed finding")
    );
}

#[test]
fn a_kill_leaves_no_process_and_no_folder() {
    let Some(desk) = in_container(Desk::new()) else {
        return;
    };
    std::fs::create_dir(desk.path("scratch")).unwrap();
    desk.write("case.pf", "pixelfuzz 1\nclick 5 5\nwait 60000");
    let mut command = desk.command(
        "replay --clock real case.pf",
        &["./shell", "setsid sleep 600 &"],
    );
    let replay = desk.start(command.env("TMPDIR", desk.path("scratch")), "log");
    let name = |process: &u32| {
        std::fs::read_to_string(format!("/proc/{process}/comm")).unwrap_or_default()
    };
    eventually(|| {
        descendants(replay.id())
            .iter()
            .any(|process| name(process) == "sleep\n")
    });
    let all = descendants(replay.id());
    replay.end_with(Signal::KILL);
    eventually(|| desk.list("scratch").is_empty());
    assert!(
        all.iter()
            .all(|process| ["", "pixelfuzz\n"].contains(&&*name(process)))
    );
}

#[test]
fn with_neither_it_takes_a_flag() {
    let mut desk = Desk::new();
    // An outer sandbox keeps even this fixture off the machine.
    let outer = "bwrap --unshare-all --die-with-parent --ro-bind / / --dev /dev --proc /proc --bind /tmp /tmp";
    desk.wrapper = outer
        .split(' ')
        .chain([&CONTAINER[..], "--no-landlock"])
        .map(String::from)
        .collect();
    desk.write("case.pf", "pixelfuzz 1\nclick 5 5");
    let run = |flags| Ended::from(desk.command(flags, &[&COMBINATION]).output().unwrap());
    run("replay case.pf")
        .with_status(2)
        .says(&["cannot be set up", "no Landlock", "--no-sandbox"]);
    run("replay case.pf --no-sandbox")
        .with_status(0)
        .says(&["there is no sandbox"]);
}
