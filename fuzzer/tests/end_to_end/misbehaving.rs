//! A target that misbehaves ends its own run, and the next one is as if it had not.

use crate::fixtures::UNRULY;
use crate::support::TestDir;

#[track_caller]
fn is_contained(behaviour: &str, flags: &str, kind: Option<&str>) {
    let dir = TestDir::new();
    dir.script("cases/1.pf", "click 5 5; click 5 5; key a");
    dir.script("cases/2.pf", "click 150 5");
    let ended = dir.run(
        &format!("replay --json --reset snapshot {flags} cases"),
        &[&UNRULY, behaviour],
    );
    let runs = ended.with_status(kind.is_some().into()).json();
    assert_eq!(runs[0]["kind"].as_str(), kind, "{runs:?}");
    assert_eq!([&runs[1]["outcome"], &runs[1]["output"]], ["ok", "well\n"]);
}

#[test]
fn forking_without_end() {
    is_contained("multiply", "-t 60000", Some("out-of-processes"));
}

#[test]
fn a_helper_that_leaks() {
    is_contained("leak", "-t 60000", Some("out-of-memory"));
}

#[test]
fn filling_the_home() {
    is_contained("fill", "-t 60000", Some("out-of-space"));
}

#[test]
fn opening_windows_without_end() {
    is_contained("windows", "-t 60000", Some("out-of-windows"));
}

#[test]
fn flooding_the_output() {
    is_contained("flood", "-t 2000", Some("busy"));
}

#[test]
fn overflowing_into_shared_memory() {
    is_contained("scribble", "", Some("SIGSEGV"));
}

#[test]
fn keeping_the_display_server_busy_takes_no_time_on_the_clock() {
    let dir = TestDir::new();
    dir.script("case.pf", "click 5 5; key a");
    let runs = dir
        .run("replay --json --pace 0 case.pf", &[&UNRULY, "draw"])
        .json();
    assert_eq!(runs[0]["kind"], "SIGABRT", "{runs:?}");
    assert_eq!(runs[0]["actions"], 1);
}

#[test]
fn an_animation_that_never_sleeps_comes_to_its_end() {
    let dir = TestDir::new();
    dir.script("case.pf", "click 5 5; wait 500");
    let runs = dir
        .run("replay --json case.pf", &[&UNRULY, "animate"])
        .json();
    assert_eq!(runs[0]["kind"], "SIGABRT", "{runs:?}");
}

#[test]
fn grabbing_pointer_and_server() {
    is_contained("grab", "", None);
}

#[test]
fn stopping_its_whole_group() {
    is_contained("stop", "", Some("deadlock"));
}
