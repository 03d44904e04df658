//! Each mistake exits with 2, a cause and a cure, and leaves nothing in the way of the next try.

use crate::fixtures::{COMBINATION, STATIC};
use crate::support::{Finish, TestDir};

#[track_caller]
fn refuses(dir: &TestDir, flags: &str, target: &[&str], message: &[&str]) {
    dir.run(&format!("-o out -g {flags}"), target).errs(message);
    assert!(!dir.path("out").exists());
}

#[test]
fn a_target_that_cannot_be_run() {
    let dir = TestDir::new();
    dir.write("plain", "");
    refuses(
        &dir,
        "",
        &["no-such-program"],
        &["no-such-program was not found", "Install it"],
    );
    refuses(
        &dir,
        "",
        &["./plain"],
        &["not executable", "chmod +x ./plain"],
    );
    refuses(&dir, "", &["plain"], &["not in PATH", "./plain"]);
}

#[test]
fn a_target_that_dies_at_its_start() {
    let dir = TestDir::new();
    refuses(
        &dir,
        "",
        &["sh", "-c", "echo no licence >&2; exit 7"],
        &["exited with status 7", "| no licence"],
    );
    refuses(
        &dir,
        "",
        &["sh", "-c", "kill -SEGV $$"],
        &["died of SIGSEGV"],
    );
}

#[test]
fn a_target_without_a_window() {
    refuses(
        &TestDir::new(),
        "",
        &["sh", "-c", "echo waiting; sleep 100000"],
        &["has not opened a window", "| waiting"],
    );
}

#[test]
fn launchers_that_cannot_be_followed() {
    let dir = TestDir::new();
    dir.shell_script("hands-over", "exit 0");
    refuses(
        &dir,
        "",
        &["./hands-over"],
        &["launcher", "cannot be followed"],
    );
    dir.shell_script("scrubs", "unset LD_PRELOAD; exec \"$1\"");
    refuses(
        &dir,
        "",
        &["./scrubs", &COMBINATION],
        &["cannot be followed", "combination itself as the target"],
    );
}

#[test]
fn a_broken_seed() {
    let dir = TestDir::new();
    dir.script("in/typo.pf", "; click 1");
    refuses(
        &dir,
        "-i in",
        &[&COMBINATION],
        &["in/typo.pf:3: a point needs two coordinates"],
    );
}

#[test]
fn options_that_do_not_fit_the_target() {
    let dir = TestDir::new();
    refuses(
        &dir,
        "--coverage afl",
        &[&COMBINATION],
        &["no AFL++ coverage", "afl-clang-fast"],
    );
    refuses(
        &dir,
        "--cover libxc",
        &[&COMBINATION],
        &["no such library", "libxcb.so"],
    );
    refuses(
        &dir,
        "--reset snapshot",
        &[&STATIC],
        &["--reset snapshot does not work", "--reset auto"],
    );
}

#[test]
fn an_output_folder_that_cannot_be_written() {
    TestDir::unprivileged()
        .run("-o /usr/out -g", &["true"])
        .errs(&["cannot write /usr/out", "Give -o"]);
}

#[test]
fn a_time_limit_that_no_run_could_meet() {
    refuses(
        &TestDir::new(),
        "--clock real -t 1000",
        &[&STATIC],
        &["outlast -t", "--settle"],
    );
}

#[test]
fn a_target_without_its_dashes() {
    let dir = TestDir::new();
    refuses(&dir, "xcalc", &[], &["the target goes after `--`"]);
    dir.script("case.pf", "");
    dir.run("replay case.pf xcalc", &[])
        .errs(&["write: -- xcalc"]);
}

#[test]
fn an_empty_folder_is_no_passed_test() {
    let dir = TestDir::new();
    dir.write("cases/.keep", "");
    dir.run("replay cases", &["true"])
        .errs(&["no test cases in cases"]);
}

#[test]
fn results_that_cannot_be_written() {
    let full = std::fs::File::create("/dev/full").unwrap();
    TestDir::new()
        .command("show /dev/null", &[])
        .stdout(full)
        .finish()
        .errs(&["cannot write the results"]);
}

#[test]
fn no_xvfb() {
    TestDir::new()
        .run_with(&[("PATH", "/nowhere")], "-o out -g", &[&COMBINATION])
        .errs(&["Xvfb", "apt install xvfb"]);
}

#[test]
fn a_replay_without_a_target() {
    let dir = TestDir::new();
    dir.script("case.pf", "");
    dir.run("replay case.pf", &[])
        .errs(&["no target", "-- TARGET"]);
    dir.run("replay missing.pf", &["true"])
        .errs(&["cannot read missing.pf"]);
}
