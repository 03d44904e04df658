//! AFL++'s variables, flags and tools.

use crate::fixtures::{PARSER, PARSER_AFL};
use crate::support::TestDir;

#[test]
fn an_exit_code_can_count_as_a_crash_and_end_the_campaign() {
    let dir = TestDir::new();
    dir.write("in/a", "fine");
    dir.write("in/b", "EXITING");
    let variables = [
        ("AFL_CRASH_EXITCODE", "7"),
        ("AFL_BENCH_UNTIL_CRASH", "1"),
        ("AFL_SKIP_CPUFREQ", "1"),
        ("AFL_NO_UI", "1"),
    ];
    let ended = dir
        .run_with(&variables, "-i in -o out -E 1000", &[&PARSER_AFL])
        .with_status(0);
    ended.prints(&["at the first crash", "exit-7"]);
    dir.run("replay out/default/crashes", &[]).with_status(1);
    dir.run_with(&[("AFL_CRASH_EXITCODE", "x")], "-o other", &[&PARSER_AFL])
        .errs(&["AFL_CRASH_EXITCODE is `x`"]);
}

#[test]
fn the_target_gets_its_variables_and_libraries_and_can_be_heard() {
    let variables = [
        ("AFL_TARGET_ENV", "GREETING='good day,'"),
        ("AFL_PRELOAD", "/no/such.so"),
        ("AFL_DEBUG_CHILD", "1"),
    ];
    TestDir::new()
        .run_with(&variables, "-o out -E 1", &[&PARSER])
        .with_status(0)
        .says(&["good day, 35 bytes", "'/no/such.so' from LD_PRELOAD"]);
}

#[test]
fn a_campaign_can_end_for_lack_of_finds() {
    let ended = TestDir::new()
        .run_with(&[("AFL_EXIT_ON_TIME", "1")], "-o out -G 1", &[&PARSER_AFL])
        .with_status(0);
    assert!(
        ended.stdout.starts_with("Stopped for lack of new finds"),
        "{ended:?}"
    );
}

#[test]
fn a_flag_that_we_lack_is_named_as_afls() {
    TestDir::new()
        .run("-o out -p fast", &[&PARSER])
        .errs(&["does not have afl-fuzz's flag -p", "Leave it out"]);
}

#[test]
fn afl_whatsup_and_afl_plot_read_the_folder() {
    let dir = TestDir::new();
    dir.install(&*PARSER_AFL, "$(touch owned)");
    // afl-plot wants three lines of data, and each start adds two.
    dir.ok("-o out -G 2 -E 1500", &["./$(touch owned)"]);
    dir.ok("-i - -o out -G 2 -E 1500", &["./$(touch owned)"]);
    let tool = |words: &[&str]| {
        dir.tool(&[&["AFL_ALLOW_TMP=1"], words].concat())
            .with_status(0)
    };
    let summary = tool(&["afl-whatsup", "-d", "out"]).stdout;
    assert!(summary.contains("Total execs : 3 thousands"), "{summary}");
    tool(&["afl-plot", "out/default", "plots"]);
    assert!(dir.path("plots/edges.png").metadata().unwrap().len() > 0);
    assert!(!dir.path("owned").exists());
}
