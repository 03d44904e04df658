//! `minimize` and `cmin`.

use crate::fixtures::{BUGS, BUGS_STRIPPED, COMBINATION};
use crate::support::TestDir;

#[track_caller]
fn minimized(actions: &str, target: &str) -> String {
    let dir = TestDir::new();
    dir.script("long.pf", actions);
    dir.ok("minimize long.pf -o short.pf", &[target])
        .says(&[", for: "]);
    dir.read("short.pf").replace("pixelfuzz 1\n", "")
}

#[test]
fn detours_go_and_pixels_become_names() {
    let about = "click \"About\"\nkey Tab\nclick \"Close\"";
    let actions = format!(
        "{about}\ntype \"abc\"\nclick 10 60\nwait 900\n{about}\nkey F10\ndouble-click 45%+3 100 in first\nkey F3"
    );
    assert_eq!(
        minimized(&actions, &BUGS_STRIPPED),
        "click \"Arm\"\nclick \"Trim\"\n"
    );
}

#[test]
fn texts_are_joined_and_shortened() {
    let actions = "type \"one %\"\ntype \"n two\"\nkey ctrl+F2";
    assert_eq!(minimized(actions, &BUGS), "type \"%n\"\nkey F2\n");
}

#[test]
fn a_shorter_way_to_another_bug_is_not_taken() {
    // Without the dialog, the second line would crash elsewhere.
    let actions = "click \"About\"\nkey F7\nkey Escape\nclick \"Arm\"\nkey F1";
    assert_eq!(
        minimized(actions, &BUGS_STRIPPED),
        "click \"Arm\"\nkey F1\n"
    );
}

#[test]
fn an_expectation_goes_on_failing_in_the_same_way() {
    let actions = "key F10\ntype \"x\"\nkey F10\nkey F1\nexpect \"Total\" is \"3\"";
    assert_eq!(
        minimized(actions, &BUGS),
        "key F10\nkey F10\nexpect \"Total\" is \"3\"\n"
    );
}

#[test]
fn without_widgets_the_pixels_stay() {
    let clicks = |places: &[u8]| {
        places
            .iter()
            .map(|x| format!("click {x} 50\n"))
            .collect::<Vec<_>>()
            .concat()
    };
    let long = clicks(&[10, 110, 160, 60, 10, 110, 60, 160, 10]);
    assert_eq!(
        minimized(&long, &COMBINATION),
        clicks(&[10, 110, 60, 160, 10])
    );
}

#[test]
fn minimize_loses_nothing() {
    let dir = TestDir::new();
    dir.script("case.pf", "click 1 1");
    for (output, cause) in [
        ("./case.pf", "the test case itself"),
        ("short.raw", "hashed"),
        ("no/short.pf", "cannot write no/short.pf"),
        ("short.pf", "neither crashes, hangs nor fails"),
    ] {
        dir.run(&format!("minimize case.pf -o {output}"), &[&COMBINATION])
            .errs(&[cause]);
    }
    assert_eq!(dir.list(""), ["case.pf"]);
    assert_eq!(dir.read("case.pf"), "pixelfuzz 1\nclick 1 1");
}

#[test]
fn minimize_keeps_what_it_has_when_the_time_is_up() {
    let dir = TestDir::new();
    dir.script("case.pf", "key F10; key F8; key F10");
    // The first run alone takes longer than -V.
    let ended = dir.ok("minimize case.pf -t 1500 -V 1 --reset restart", &[&BUGS]);
    let script = ended.says(&["hang (busy)", "so far"]).stdout;
    assert_eq!(script, "pixelfuzz 1\nkey F10\nkey F8\n");
}

#[test]
fn cmin_keeps_the_shortest_cases_that_reach_everything() {
    let dir = TestDir::new();
    for (name, lines) in [
        ("a/same.pf", "key F10"),
        ("b/same.pf", "click \"About\""),
        ("longer.pf", "key F10\nkey F10"),
        ("fetch.pf", "key F3"),
        ("fetch-late.pf", "key F10\nclick \"Fetch\""),
        ("jump.pf", "key F7"),
    ] {
        dir.script(&format!("in/{name}"), lines);
    }
    let ended = dir.ok("cmin -i in -o few", &[&BUGS_STRIPPED]);
    assert_eq!(
        ended.says(&["left out 3 that crash"]).stdout,
        "Kept 2 of 6 test cases.\n"
    );
    assert_eq!(dir.list("few"), ["2-same.pf", "same.pf"]);

    dir.run("cmin -C -i in -o few", &[&BUGS_STRIPPED])
        .errs(&["not empty"]);
    dir.ok("cmin -C -i in -o bugs", &[&BUGS_STRIPPED]);
    assert_eq!(dir.list("bugs"), ["fetch.pf", "jump.pf"]);
}
