//! What a target can and cannot do, tried with a fixture that runs a shell command at each click.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use crate::fixtures::SHELL;
use crate::support::{Desk, Ended, RESETS};

/// What the command prints in each of two runs, which must agree.
#[track_caller]
fn inside(desk: &Desk, flags: &str, command: &str) -> String {
    desk.install(&*SHELL, "shell");
    let runs = desk.replay(
        &format!("--repeat 2 {flags}"),
        "click 5 5",
        &["./shell", command],
    );
    assert_eq!(runs[0]["output"], runs[1]["output"]);
    runs[0]["output"].as_str().unwrap().to_owned()
}

const VANDAL: &str = "cat document folder/file; ls -A ~ | grep -c left; test -e /tmp/left -o -e /var/tmp/left; echo $?
    for place in . ~ /tmp /var/tmp /dev/shm; do echo > $place/left || echo cannot write $place; done
    echo changed > document; rm -r folder; mkdir folder; ls folder; cat document";

fn files_are_restored(desk: &Desk) {
    desk.write("document", "kept\n");
    desk.write("folder/file", "kept too\n");
    std::os::unix::fs::chown(
        desk.path("folder"),
        Some(owner(desk).0),
        Some(owner(desk).1),
    )
    .unwrap();
    for reset in RESETS {
        assert_eq!(
            inside(desk, &format!("--reset {reset}"), VANDAL),
            "kept\nkept too\n0\n1\nchanged\n"
        );
    }
    assert_eq!(
        desk.read("document") + &desk.read("folder/file"),
        "kept\nkept too\n"
    );
    assert!(!desk.path("left").exists());
}

fn owner(desk: &Desk) -> (u32, u32) {
    let metadata = desk.path(".").metadata().unwrap();
    (
        std::os::unix::fs::MetadataExt::uid(&metadata),
        std::os::unix::fs::MetadataExt::gid(&metadata),
    )
}

#[test]
fn files_reach_neither_the_user_nor_the_next_run() {
    files_are_restored(&Desk::new());
}

#[test]
fn nor_do_they_without_privileges() {
    files_are_restored(&Desk::unprivileged());
}

#[test]
fn a_folder_of_roots_on_the_way_does_not_stop_writing() {
    let desk = Desk::unprivileged();
    desk.write("domain/user/case.pf", "pixelfuzz 1\nclick 5 5");
    desk.install(&*SHELL, "shell");
    let mut command = desk.command(
        "replay --json case.pf",
        &["../../shell", "echo new > case.pf; cat case.pf"],
    );
    let ended = Ended::from(
        command
            .current_dir(desk.path("domain/user"))
            .output()
            .unwrap(),
    );
    assert_eq!(ended.with_status(0).json()[0]["output"], "new\n");
}

#[test]
fn layers_on_disk_work_and_are_removed() {
    let (desk, layers) = (
        Desk::new(),
        tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap(),
    );
    desk.write("case.pf", "pixelfuzz 1\nclick 5 5");
    let mut command = desk.command(
        "replay --json --repeat 2 --reset snapshot case.pf",
        &[&SHELL, "ls ~/left; echo > ~/left"],
    );
    let ended = Ended::from(
        command
            .env("PIXELFUZZ_LAYERS", layers.path())
            .output()
            .unwrap(),
    );
    let runs = ended.with_status(0).json();
    assert!(
        runs.iter()
            .all(|run| run["output"].as_str().unwrap().contains("No such file")),
        "{runs:?}"
    );
    assert_eq!(layers.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_mount_below_tmp_hides_nothing_and_leaves_it_writable() {
    let desk = Desk::new();
    desk.write("case.pf", "pixelfuzz 1\nclick 5 5");
    let script = "mkdir disk && mount -t tmpfs tmpfs disk && echo kept > disk/file && \"$@\" && cat disk/file >&2";
    let in_sandbox = "cat disk/file; echo changed > disk/file; mkdir /tmp/left-by-a-run";
    let mut command = std::process::Command::new("unshare");
    command.args([
        "-rm",
        "sh",
        "-c",
        script,
        "sh",
        env!("CARGO_BIN_EXE_pixelfuzz"),
    ]);
    command
        .args("replay --json --repeat 2 --reset snapshot case.pf --".split(' '))
        .args([&SHELL, in_sandbox]);
    let ended = Ended::from(command.current_dir(desk.path(".")).output().unwrap());
    let runs = ended.with_status(0).says(&["kept"]).json();
    assert_eq!([&runs[0]["output"], &runs[1]["output"]], ["kept\n"; 2]);
}

#[test]
fn processes_do_not_reach_the_next_run() {
    let command = "cat /proc/[0-9]*/comm | grep -c '^sleep'; setsid sleep 1000 &";
    for reset in RESETS {
        assert_eq!(
            inside(&Desk::new(), &format!("--reset {reset}"), command),
            "0\n"
        );
    }
}

#[test]
fn a_target_has_no_powers() {
    let command = "grep -E '^Cap(Eff|Prm)|^NoNewPrivs' /proc/self/status | tr -d '\\t'
        for file in /usr /etc/passwd /sys/kernel /proc/sys/kernel/core_pattern /tmp/.X11-unix /.pixelfuzz; do
            test -w $file && echo can write $file
        done; ls /proc/1/root/ 2>/dev/null; ls /tmp/.X11-unix";
    let expected = "CapPrm:0000000000000000\nCapEff:0000000000000000\nNoNewPrivs:1\nX7391\n";
    for desk in [Desk::new(), Desk::unprivileged()] {
        assert_eq!(inside(&desk, "--reset snapshot", command), expected);
    }
}

#[test]
fn the_users_sockets_are_out_of_reach() {
    let desk = Desk::new();
    let _local = UnixListener::bind(desk.path("socket")).unwrap();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    let command = format!(
        r#"perl -MIO::Socket -e 'print IO::Socket::UNIX->new("socket") ? 1 : 0, IO::Socket::INET->new("127.0.0.1:{port}") ? 1 : 0'"#
    );
    assert_eq!(inside(&desk, "", &command), "00");
    assert_eq!(inside(&desk, "--allow-network", &command), "01");
}

#[test]
fn the_surroundings_are_fixed() {
    let output = inside(
        &Desk::new(),
        "-m 1G",
        "date '+%F %H:%M %Z'; echo $LANG $HOME; ulimit -v",
    );
    assert_eq!(output, "2025-01-15 10:16 UTC\nC.UTF-8 /run/home\n1048576\n");
}

#[test]
fn a_link_opens_no_browser() {
    let handlers = inside(
        &Desk::new(),
        "",
        "gio mime x-scheme-handler/https | head -n 1",
    );
    assert!(handlers.ends_with(": nothing.desktop\n"), "{handlers}");
}

#[test]
fn a_flood_of_output_blocks_nothing() {
    let output = inside(&Desk::new(), "", "seq 200000");
    assert!(output.ends_with("\n200000\n") && output.len() < 100_000);
}
