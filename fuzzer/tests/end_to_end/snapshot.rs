//! Copies must behave like a fresh start.

use crate::fixtures::{ECHO, KERNEL_STATE, PLANTED_QT, UNCOPYABLE};
use crate::support::{RESETS, TestDir};

#[test]
fn kernel_state_is_as_after_a_fresh_start() {
    let expected = "epoll 42\ncounter 7\npipe unread\nsocket unread\nhelper 1\njournal start+one+two\n\
        same inode 1, mapped start+one\nnameless 10\nmaps 1 d\nnew file 1\nwatch 1\nnew segment 1\n\
        timer 1\nsignals 2, ticks 40\nrandom ";
    let dir = TestDir::new();
    let runs = RESETS.map(|reset| {
        dir.replay(
            &format!("--reset {reset} --repeat 3"),
            "click 5 5\nwait 50000",
            &[&KERNEL_STATE],
        )
    });
    for run in runs.iter().flatten() {
        assert!(
            run["output"].as_str().unwrap().starts_with(expected),
            "{run}"
        );
        assert_eq!(run, &runs[2][0]);
    }
}

#[test]
fn toolkits_pass_the_self_check() {
    for fixture in [&ECHO, &PLANTED_QT] {
        TestDir::new()
            .ok("-o out -g -E 1", &[fixture])
            .says(&["reset: snapshot (matched a fresh start"]);
    }
}

#[test]
fn the_self_check_rejects_a_snapshot_that_is_repeatable_but_wrong() {
    let dir = TestDir::new();
    dir.ok("-o out -g -E 1", &[&UNCOPYABLE]).says(&[
        "snapshot fails the self-check",
        "screen",
        "reset: fork",
    ]);
    assert_eq!(dir.stats()["reset_mode"], "fork");
    dir.ok("-o forced -g -E 1 --reset snapshot", &[&UNCOPYABLE])
        .says(&["results may be wrong"]);
}

#[test]
fn merged_frames_end_on_the_same_screen() {
    let dir = TestDir::new();
    let screen = |frames: &str, actions: &str| {
        dir.replay(
            &format!("--frames {frames} --screenshots ."),
            actions,
            &[&ECHO],
        );
        std::fs::read(dir.path("case.pf.png")).unwrap()
    };
    let actions = "click 50% 75%\ntype \"abc\"\nresize 500 300\nkey F2";
    assert!(screen("merged", actions) == screen("all", actions));
    assert!(screen("merged", actions) != screen("all", ""));
}
