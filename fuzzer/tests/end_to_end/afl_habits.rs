//! AFL++'s variables, flags and tools.

use std::process::Command;

use crate::fixtures::{PARSER, PARSER_AFL};
use crate::support::{Desk, Ended};

fn run_with(desk: &Desk, variables: &[(&str, &str)], flags: &str, target: &[&str]) -> Ended {
    desk.command(flags, target)
        .envs(variables.iter().copied())
        .output()
        .unwrap()
        .into()
}

#[test]
fn an_exit_code_can_count_as_a_crash_and_end_the_campaign() {
    let desk = Desk::new();
    desk.write("in/a", "fine");
    desk.write("in/b", "EXITING");
    let variables = [
        ("AFL_CRASH_EXITCODE", "7"),
        ("AFL_BENCH_UNTIL_CRASH", "1"),
        ("AFL_SKIP_CPUFREQ", "1"),
        ("AFL_NO_UI", "1"),
    ];
    let ended = run_with(&desk, &variables, "-i in -o out -E 1000", &[&PARSER_AFL]).with_status(0);
    assert!(
        ended.stdout.contains("at the first crash") && ended.stdout.contains("exit-7"),
        "{ended:?}"
    );
    desk.run("replay out/default/crashes", &[]).with_status(1);
    run_with(
        &desk,
        &[("AFL_CRASH_EXITCODE", "x")],
        "-o other",
        &[&PARSER_AFL],
    )
    .with_status(2)
    .says(&["AFL_CRASH_EXITCODE is `x`"]);
}

#[test]
fn the_target_gets_its_variables_and_libraries_and_can_be_heard() {
    let variables = [
        ("AFL_TARGET_ENV", "GREETING='good day,'"),
        ("AFL_PRELOAD", "/no/such.so"),
        ("AFL_DEBUG_CHILD", "1"),
    ];
    run_with(&Desk::new(), &variables, "-o out -E 1", &[&PARSER])
        .with_status(0)
        .says(&["good day, 35 bytes", "'/no/such.so' from LD_PRELOAD"]);
}

#[test]
fn a_campaign_can_end_for_lack_of_finds() {
    let ended = run_with(
        &Desk::new(),
        &[("AFL_EXIT_ON_TIME", "1")],
        "-o out -G 1",
        &[&PARSER_AFL],
    )
    .with_status(0);
    assert!(
        ended.stdout.starts_with("Stopped for lack of new finds"),
        "{ended:?}"
    );
}

#[test]
fn a_flag_that_we_lack_is_named_as_afls() {
    Desk::new()
        .run("-o out -p fast", &[&PARSER])
        .with_status(2)
        .says(&["does not have afl-fuzz's flag -p", "Leave it out"]);
}

#[test]
fn afl_whatsup_and_afl_plot_read_the_folder() {
    let desk = Desk::new();
    desk.install(&*PARSER_AFL, "$(touch owned)");
    // afl-plot wants three lines of data, and each start adds two.
    desk.run("-o out -G 2 -E 1500", &["./$(touch owned)"])
        .with_status(0);
    desk.run("-i - -o out -G 2 -E 1500", &["./$(touch owned)"])
        .with_status(0);
    let tool = |words: &[&str]| {
        let mut command = Command::new(words[0]);
        Ended::from(
            command
                .args(&words[1..])
                .current_dir(desk.path(""))
                .env("AFL_ALLOW_TMP", "1")
                .output()
                .unwrap(),
        )
        .with_status(0)
    };
    let summary = tool(&["afl-whatsup", "-d", "out"]).stdout;
    assert!(summary.contains("Total execs : 3 thousands"), "{summary}");
    tool(&["afl-plot", "out/default", "plots"]);
    assert!(desk.path("plots/edges.png").metadata().unwrap().len() > 0);
    assert!(!desk.path("owned").exists());
}
