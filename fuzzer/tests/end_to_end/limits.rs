//! What is at a limit works, and what is past it is refused with the limit's number.

use crate::fixtures::CROWD;
use crate::support::Desk;

#[test]
fn actions_text_and_files() {
    let desk = Desk::new();
    let show = |lines: String| {
        desk.write("case.pf", format!("pixelfuzz 1\n{lines}"));
        desk.run("show case.pf", &[])
    };
    show("key a\n".repeat(100_000)).with_status(0);
    show("key a\n".repeat(100_001))
        .with_status(2)
        .says(&["case.pf:100002: ", "100000 actions"]);
    show(format!("type \"{}\"", "é".repeat(100_000))).with_status(0);
    show(format!("type \"{}\"", "é".repeat(100_001)))
        .with_status(2)
        .says(&["case.pf:2: ", "100000 characters"]);
    for flags in [
        "show /dev/zero",
        "-o out -g -x /dev/zero -- true",
        "-o out -g --known /dev/zero -- true",
    ] {
        desk.run(flags, &[])
            .with_status(2)
            .says(&["larger than 64 MiB"]);
    }
}

#[test]
fn widgets_past_the_limit() {
    let desk = Desk::new();
    desk.write("case.pf", "pixelfuzz 1\nexpect \"Box 7\" contains \"\"");
    let ended = desk
        .run("replay -t 120000 --json case.pf", &[&CROWD, "20001"])
        .with_status(1);
    assert!(
        ended.stdout.contains("more than 20000 widgets"),
        "{ended:?}"
    );
}
