//! Each mistake exits with 2, a cause and a cure, and leaves nothing in the way of the next try.

use crate::fixtures::{COMBINATION, STATIC};
use crate::support::{Desk, Ended};

#[track_caller]
fn refuses(desk: &Desk, flags: &str, target: &[&str], message: &[&str]) {
    desk.run(&format!("-o out -g {flags}"), target)
        .with_status(2)
        .says(message);
    assert!(!desk.path("out").exists());
}

#[test]
fn a_target_that_cannot_be_run() {
    let desk = Desk::new();
    desk.write("plain", "");
    refuses(
        &desk,
        "",
        &["no-such-program"],
        &["no-such-program was not found", "Install it"],
    );
    refuses(
        &desk,
        "",
        &["./plain"],
        &["not executable", "chmod +x ./plain"],
    );
    refuses(&desk, "", &["plain"], &["not in PATH", "./plain"]);
}

#[test]
fn a_target_that_dies_at_its_start() {
    let desk = Desk::new();
    refuses(
        &desk,
        "",
        &["sh", "-c", "echo no licence >&2; exit 7"],
        &["exited with status 7", "| no licence"],
    );
    refuses(
        &desk,
        "",
        &["sh", "-c", "kill -SEGV $$"],
        &["died of SIGSEGV"],
    );
}

#[test]
fn a_target_without_a_window() {
    refuses(
        &Desk::new(),
        "",
        &["sh", "-c", "echo waiting; sleep 100000"],
        &["has not opened a window", "| waiting"],
    );
}

#[test]
fn launchers_that_cannot_be_followed() {
    let desk = Desk::new();
    desk.shell_script("hands-over", "exit 0");
    refuses(
        &desk,
        "",
        &["./hands-over"],
        &["launcher", "cannot be followed"],
    );
    desk.shell_script("scrubs", "unset LD_PRELOAD; exec \"$1\"");
    refuses(
        &desk,
        "",
        &["./scrubs", &COMBINATION],
        &["cannot be followed", "combination itself as the target"],
    );
}

#[test]
fn a_broken_seed() {
    let desk = Desk::new();
    desk.write("in/typo.pf", "pixelfuzz 1\n\nclick 1");
    refuses(
        &desk,
        "-i in",
        &[&COMBINATION],
        &["in/typo.pf:3: a point needs two coordinates"],
    );
}

#[test]
fn options_that_do_not_fit_the_target() {
    let desk = Desk::new();
    refuses(
        &desk,
        "--coverage afl",
        &[&COMBINATION],
        &["no AFL++ coverage", "afl-clang-fast"],
    );
    refuses(
        &desk,
        "--cover libxc",
        &[&COMBINATION],
        &["no such library", "libxcb.so"],
    );
    refuses(
        &desk,
        "--reset snapshot",
        &[&STATIC],
        &["--reset snapshot does not work", "--reset auto"],
    );
}

#[test]
fn an_output_folder_that_cannot_be_written() {
    Desk::unprivileged()
        .run("-o /usr/out -g", &["true"])
        .with_status(2)
        .says(&["cannot write /usr/out", "Give -o"]);
}

#[test]
fn a_time_limit_that_no_run_could_meet() {
    refuses(
        &Desk::new(),
        "--clock real -t 1000",
        &[&STATIC],
        &["outlast -t", "--settle"],
    );
}

#[test]
fn a_target_without_its_dashes() {
    let desk = Desk::new();
    refuses(&desk, "xcalc", &[], &["the target goes after `--`"]);
    desk.write("case.pf", "pixelfuzz 1");
    desk.run("replay case.pf xcalc", &[])
        .with_status(2)
        .says(&["write: -- xcalc"]);
}

#[test]
fn an_empty_folder_is_no_passed_test() {
    let desk = Desk::new();
    desk.write("cases/.keep", "");
    desk.run("replay cases", &["true"])
        .with_status(2)
        .says(&["no test cases in cases"]);
}

#[test]
fn results_that_cannot_be_written() {
    let full = std::fs::File::create("/dev/full").unwrap();
    let ended = Desk::new()
        .command("show /dev/null", &[])
        .stdout(full)
        .output()
        .unwrap();
    Ended::from(ended)
        .with_status(2)
        .says(&["cannot write the results"]);
}

#[test]
fn no_xvfb() {
    let desk = Desk::new();
    let ended = desk
        .command("-o out -g", &[&COMBINATION])
        .env("PATH", "/nowhere")
        .output()
        .unwrap();
    Ended::from(ended)
        .with_status(2)
        .says(&["Xvfb", "apt install xvfb"]);
}

#[test]
fn a_replay_without_a_target() {
    let desk = Desk::new();
    desk.write("case.pf", "pixelfuzz 1");
    desk.run("replay case.pf", &[])
        .with_status(2)
        .says(&["no target", "-- TARGET"]);
    desk.run("replay missing.pf", &["true"])
        .with_status(2)
        .says(&["cannot read missing.pf"]);
}
