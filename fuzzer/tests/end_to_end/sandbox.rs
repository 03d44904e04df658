//! What a target can and cannot do, tried with a fixture that runs a shell command at each click.

use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::net::UnixListener;

use crate::fixtures::{COMBINATION, CONTAINER, SHELL};
use crate::support::{Finish, RESETS, TestDir};

/// What the command prints in each of two runs, which must agree.
#[track_caller]
fn inside(dir: &TestDir, flags: &str, command: &str) -> String {
    dir.install(&*SHELL, "shell");
    dir.script("case.pf", "click 5 5");
    let flags = format!("replay --json --repeat 2 case.pf {flags}");
    dir.ok(&flags, &["./shell", command]).repeated_output()
}

const TAMPER: &str = "cat document folder/file; ls -A ~ | grep -c left; test -e /tmp/left -o -e /var/tmp/left; echo $?
    for place in . ~ /tmp /var/tmp /dev/shm; do echo > $place/left || echo cannot write $place; done
    echo changed > document; rm -r folder; mkdir folder; ls folder; cat document";

fn files_are_restored(dir: &TestDir) {
    dir.write("document", "kept\n");
    dir.write("folder/file", "kept too\n");
    let owner = dir.path(".").metadata().unwrap();
    chown(dir.path("folder"), Some(owner.uid()), Some(owner.gid())).unwrap();
    for reset in RESETS {
        assert_eq!(
            inside(dir, &format!("--reset {reset}"), TAMPER),
            "kept\nkept too\n0\n1\nchanged\n"
        );
    }
    assert_eq!(
        dir.read("document") + &dir.read("folder/file"),
        "kept\nkept too\n"
    );
    assert!(!dir.path("left").exists());
}

#[test]
fn files_reach_neither_the_user_nor_the_next_run() {
    files_are_restored(&TestDir::new());
}

#[test]
fn files_are_restored_without_privileges_too() {
    files_are_restored(&TestDir::unprivileged());
}

#[test]
fn a_folder_of_roots_on_the_way_does_not_stop_writing() {
    let dir = TestDir::unprivileged();
    dir.script("domain/user/case.pf", "click 5 5");
    dir.install(&*SHELL, "shell");
    let mut command = dir.command(
        "replay --json case.pf",
        &["../../shell", "echo new > case.pf; cat case.pf"],
    );
    let ended = command.current_dir(dir.path("domain/user")).finish();
    assert_eq!(ended.with_status(0).json()[0]["output"], "new\n");
}

#[test]
fn layers_on_disk_work_and_are_removed() {
    let (dir, layers) = (
        TestDir::new(),
        tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap(),
    );
    dir.script("case.pf", "click 5 5");
    let mut command = dir.command(
        "replay --json --repeat 2 --reset snapshot case.pf",
        &[&SHELL, "ls ~/left; echo > ~/left"],
    );
    let ended = command.env("PIXELFUZZ_LAYERS", layers.path()).finish();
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
    let mut dir = TestDir::new();
    dir.script("case.pf", "click 5 5");
    let script = "mkdir disk && mount -t tmpfs tmpfs disk && echo kept > disk/file && \"$@\" && cat disk/file >&2";
    let in_sandbox = "cat disk/file; echo changed > disk/file; mkdir /tmp/left-by-a-run";
    dir.wrapper = ["unshare", "-rm", "sh", "-c", script, "sh"]
        .map(String::from)
        .into();
    let flags = "replay --json --repeat 2 --reset snapshot case.pf";
    let ended = dir.run(flags, &[&SHELL, in_sandbox]);
    let runs = ended.with_status(0).says(&["kept"]).json();
    assert_eq!([&runs[0]["output"], &runs[1]["output"]], ["kept\n"; 2]);
}

#[test]
fn processes_do_not_reach_the_next_run() {
    let command = "cat /proc/[0-9]*/comm | grep -c '^sleep'; setsid sleep 1000 &";
    for reset in RESETS {
        assert_eq!(
            inside(&TestDir::new(), &format!("--reset {reset}"), command),
            "0\n"
        );
    }
}

#[test]
fn a_target_has_no_privileges() {
    let command = "grep -E '^Cap(Eff|Prm)|^NoNewPrivs' /proc/self/status | tr -d '\\t'
        for file in /usr /etc/passwd /sys/kernel /proc/sys/kernel/core_pattern /tmp/.X11-unix /.pixelfuzz; do
            test -w $file && echo can write $file
        done; ls /proc/1/root/ 2>/dev/null; ls /tmp/.X11-unix";
    let expected = "CapPrm:0000000000000000\nCapEff:0000000000000000\nNoNewPrivs:1\nX7391\n";
    for dir in [TestDir::new(), TestDir::unprivileged()] {
        assert_eq!(inside(&dir, "--reset snapshot", command), expected);
    }
}

#[test]
fn the_users_sockets_are_out_of_reach() {
    let dir = TestDir::new();
    let _local = UnixListener::bind(dir.path("socket")).unwrap();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    let command = format!(
        r#"perl -MIO::Socket -e 'print IO::Socket::UNIX->new("socket") ? 1 : 0, IO::Socket::INET->new("127.0.0.1:{port}") ? 1 : 0'"#
    );
    assert_eq!(inside(&dir, "", &command), "00");
    assert_eq!(inside(&dir, "--allow-network", &command), "01");
}

#[test]
fn the_environment_is_fixed() {
    let output = inside(
        &TestDir::new(),
        "-m 1G",
        "date '+%F %H:%M %Z'; echo $LANG $HOME; ulimit -v",
    );
    assert_eq!(output, "2025-01-15 10:16 UTC\nC.UTF-8 /run/home\n1048576\n");
}

#[test]
fn a_link_opens_no_browser() {
    let handlers = inside(
        &TestDir::new(),
        "",
        "gio mime x-scheme-handler/https | head -n 1",
    );
    assert!(handlers.ends_with(": nothing.desktop\n"), "{handlers}");
}

#[test]
fn a_flood_of_output_blocks_nothing() {
    let output = inside(&TestDir::new(), "", "seq 200000");
    assert!(output.ends_with("\n200000\n") && output.len() < 100_000);
}

#[test]
fn without_namespaces_or_landlock_it_takes_a_flag() {
    let mut dir = TestDir::new();
    // An outer sandbox keeps even this fixture off the machine.
    let outer = "bwrap --unshare-all --die-with-parent --ro-bind / / --dev /dev --proc /proc --bind /tmp /tmp";
    dir.wrapper = outer
        .split(' ')
        .chain([&CONTAINER[..], "--no-landlock"])
        .map(String::from)
        .collect();
    dir.script("case.pf", "click 5 5");
    let run = |flags| dir.run(flags, &[&COMBINATION]);
    run("replay case.pf").errs(&["cannot be set up", "no Landlock", "--no-sandbox"]);
    run("replay case.pf --no-sandbox")
        .with_status(0)
        .says(&["there is no sandbox"]);
}
