//! Bytes on standard input or in a file.

use std::process::Command;

use crate::fixtures::{PARSER, PARSER_AFL, PARSER_PERSISTENT, PLANTED_GTK};
use crate::support::Desk;

/// One byte short of the crash, which takes a few thousand runs to guess. Solving would find the other bugs too.
fn finds_the_abort(target: &[&str]) -> Desk {
    let desk = Desk::new();
    desk.write("in/near", "BU--");
    desk.run(
        "-i in -o out -s 1 -E 2000000 --until-crash --fail-on-finding --without solving",
        target,
    )
    .with_status(1);
    let finding = desk.only_finding();
    assert_eq!(desk.read(&format!("{finding}/minimized.pf")), "BUG");
    assert!(
        desk.read(&format!("{finding}/finding.json"))
            .contains("\"confirmed\": true")
    );
    assert!(desk.list("out/default/crashes")[0].starts_with("id:000000,sig:06,src:"));
    desk.run(&format!("replay {finding}"), &[]).with_status(1);
    desk
}

#[test]
fn standard_input_leads_to_a_finding_whose_script_needs_no_pixelfuzz() {
    let desk = finds_the_abort(&[&PARSER_AFL]);
    let script = desk.path(&format!("{}/reproduce.sh", desk.only_finding()));
    let output = Command::new(script).output().unwrap();
    assert!(
        output.stdout == b"Reproduced.\n" && output.status.code() == Some(1),
        "{output:?}"
    );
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
    let desk = finds_the_abort(&[&PARSER_PERSISTENT]);
    let mut command = desk.command("-o shown -E 50 --without solving", &[&PARSER_PERSISTENT]);
    let log =
        String::from_utf8(command.env("AFL_DEBUG_CHILD", "1").output().unwrap().stderr).unwrap();
    assert!(
        log.contains("round 40\n") && log.matches("starting").count() < 5,
        "{log}"
    );
}

#[test]
fn a_dictionary_gives_what_havoc_cannot_guess() {
    let desk = Desk::new();
    desk.write("words", "\"open sesame\"");
    desk.run(
        "-o out -s 1 -x words -E 100000 --until-crash --without solving",
        &[&PARSER_AFL],
    )
    .with_status(0);
    assert_eq!(
        desk.read(&format!("{}/minimized.pf", desk.only_finding())),
        "open sesame"
    );
}

#[test]
fn seeds_that_crash_or_hang_are_saved_and_the_search_goes_on() {
    let desk = Desk::new();
    for (name, bytes) in [("a", "BUG"), ("b", "LOOPING"), ("c", "fine")] {
        desk.write(&format!("in/{name}"), bytes);
    }
    // The hang's replays would take many seconds.
    let campaign = desk.start(
        &mut desk.command("-i in -o out -t 1000 -G 2", &[&PARSER_AFL]),
        "log",
    );
    crate::support::eventually(|| {
        desk.path("out/default/queue").exists() && desk.list("out/default/queue").len() > 1
    });
    campaign.end_with(rustix::process::Signal::INT);
    assert!(desk.list("out/default/crashes")[0].ends_with("orig:a"));
    assert!(desk.list("out/default/hangs")[0].ends_with("orig:b"));
    assert!(desk.list("out/default/queue")[0].ends_with("orig:c"));
}

#[test]
fn files_from_anywhere_are_replayed_minimised_and_thinned() {
    let desk = Desk::new();
    for (name, bytes) in [
        ("a", "one"),
        ("b", "two"),
        ("c", "BU"),
        ("script", "pixelfuzz 1\n"),
    ] {
        desk.write(&format!("in/{name}"), bytes);
    }
    desk.write("long", "some words, open sesame, and more");
    let runs = desk
        .run("replay --file-mode --json in/script long", &[&PARSER_AFL])
        .with_status(1)
        .json();
    assert_eq!([&runs[0]["outcome"], &runs[1]["kind"]], ["exit", "SIGSEGV"]);
    desk.run("minimize --file-mode long -o short", &[&PARSER_AFL])
        .with_status(0);
    assert_eq!(desk.read("short"), "open sesame");
    desk.run("cmin --file-mode -i in -o few", &[&PARSER_AFL])
        .with_status(0);
    assert_eq!(desk.list("few"), ["a", "c"]);
}

#[test]
fn a_forgotten_g_and_flags_for_the_gui_are_explained() {
    let desk = Desk::new();
    desk.run("-o out", &[&PLANTED_GTK])
        .with_status(2)
        .says(&["wants a display", "Add -g"]);
    desk.run("-o out --mutate random", &[&PARSER])
        .with_status(2)
        .says(&["--mutate works only", "-g"]);
    assert!(!desk.path("out").exists());
}
