//! What is at a limit works, and what is past it is refused with the limit's number.

use crate::fixtures::CROWD;
use crate::support::TestDir;

#[test]
fn actions_text_and_files() {
    let dir = TestDir::new();
    let show = |lines: String| {
        dir.script("case.pf", &lines);
        dir.run("show case.pf", &[])
    };
    show("key a\n".repeat(100_000)).with_status(0);
    show("key a\n".repeat(100_001)).errs(&["case.pf:100002: ", "100000 actions"]);
    show(format!("type \"{}\"", "é".repeat(100_000))).with_status(0);
    show(format!("type \"{}\"", "é".repeat(100_001))).errs(&["case.pf:2: ", "100000 characters"]);
    for flags in [
        "show /dev/zero",
        "-o out -g -x /dev/zero -- true",
        "-o out -g --known /dev/zero -- true",
    ] {
        dir.run(flags, &[]).errs(&["larger than 64 MiB"]);
    }
}

#[test]
fn widgets_past_the_limit() {
    let dir = TestDir::new();
    dir.script("case.pf", "expect \"Box 7\" contains \"\"");
    dir.run(
        "replay -t 600000 --json case.pf",
        &[&CROWD, "20001", "labels"],
    )
    .with_status(1)
    .prints(&["more than 20000 widgets"]);
}
