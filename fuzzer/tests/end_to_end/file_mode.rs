//! Bytes on standard input or in a file.

use crate::findings::script_reproduces;
use crate::fixtures::{PARSER, PARSER_AFL, PARSER_PERSISTENT, PLANTED_GTK};
use crate::support::{TestDir, eventually};

/// One byte short of the crash, which takes a few thousand runs to guess. Solving would find the other bugs too.
fn finds_the_abort(target: &[&str]) -> TestDir {
    let dir = TestDir::new();
    dir.write("in/near", "BU--");
    dir.run(
        "-i in -o out -s 1 -E 2000000 --until-crash --fail-on-finding --without solving",
        target,
    )
    .with_status(1);
    let finding = dir.only_finding();
    assert_eq!(dir.read(&format!("{finding}/minimized.pf")), "BUG");
    assert!(
        dir.read(&format!("{finding}/finding.json"))
            .contains("\"confirmed\": true")
    );
    assert!(dir.list("out/default/crashes")[0].starts_with("id:000000,sig:06,src:"));
    dir.run(&format!("replay {finding}"), &[]).with_status(1);
    dir
}

#[test]
fn standard_input_leads_to_a_finding_whose_script_needs_no_pixelfuzz() {
    let dir = finds_the_abort(&[&PARSER_AFL]);
    script_reproduces(&dir, &dir.only_finding(), &[]);
}

#[test]
fn a_stock_program_is_fuzzed_through_its_file() {
    let stats = finds_the_abort(&[&PARSER, "@@"]).stats();
    assert_eq!(
        [&stats["coverage_mode"], &stats["reset_mode"]],
        ["breakpoints", "fork"]
    );
}

#[test]
fn a_persistent_build_starts_once_and_takes_many_inputs() {
    let dir = finds_the_abort(&[&PARSER_PERSISTENT]);
    let (verbose, flags) = (
        [("AFL_DEBUG_CHILD", "1")],
        "-o shown -E 50 --without solving",
    );
    let log = dir.run_with(&verbose, flags, &[&PARSER_PERSISTENT]).stderr;
    assert!(
        log.contains("round 40\n") && log.matches("starting").count() < 5,
        "{log}"
    );
}

#[test]
fn a_dictionary_gives_what_havoc_cannot_guess() {
    let dir = TestDir::new();
    dir.write("words", "\"open sesame\"");
    dir.ok(
        "-o out -s 1 -x words -E 100000 --until-crash --without solving",
        &[&PARSER_AFL],
    );
    assert_eq!(
        dir.read(&format!("{}/minimized.pf", dir.only_finding())),
        "open sesame"
    );
}

#[test]
fn seeds_that_crash_or_hang_are_saved_and_the_search_goes_on() {
    let dir = TestDir::new();
    for (name, bytes) in [("a", "BUG"), ("b", "LOOPING"), ("c", "fine")] {
        dir.write(&format!("in/{name}"), bytes);
    }
    // The hang's replays would take many seconds.
    let campaign = dir.spawn("-i in -o out -t 1000 -G 2", &[&PARSER_AFL]);
    eventually(|| dir.count("out/default/queue") > 1);
    campaign.end_with(rustix::process::Signal::INT);
    assert!(dir.list("out/default/crashes")[0].ends_with("orig:a"));
    assert!(dir.list("out/default/hangs")[0].ends_with("orig:b"));
    assert!(dir.list("out/default/queue")[0].ends_with("orig:c"));
}

#[test]
fn files_from_anywhere_work_with_replay_minimize_and_cmin() {
    let dir = TestDir::new();
    for (name, bytes) in [
        ("a", "one"),
        ("b", "two"),
        ("c", "BU"),
        ("script", "pixelfuzz 1\n"),
    ] {
        dir.write(&format!("in/{name}"), bytes);
    }
    dir.write("long", "some words, open sesame, and more");
    let runs = dir
        .run("replay --file-mode --json in/script long", &[&PARSER_AFL])
        .with_status(1)
        .json();
    assert_eq!([&runs[0]["outcome"], &runs[1]["kind"]], ["exit", "SIGSEGV"]);
    dir.ok("minimize --file-mode long -o short", &[&PARSER_AFL]);
    assert_eq!(dir.read("short"), "open sesame");
    dir.ok("cmin --file-mode -i in -o few", &[&PARSER_AFL]);
    assert_eq!(dir.list("few"), ["a", "c"]);
}

#[test]
fn a_forgotten_g_and_flags_for_the_gui_are_explained() {
    let dir = TestDir::new();
    dir.run("-o out", &[&PLANTED_GTK])
        .errs(&["wants a display", "Add -g"]);
    dir.run("-o out --mutate random", &[&PARSER])
        .errs(&["--mutate works only", "-g"]);
    assert!(!dir.path("out").exists());
}
