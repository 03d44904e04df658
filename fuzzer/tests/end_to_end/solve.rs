//! `pixelfuzz solve`.

use crate::support::Desk;

#[test]
fn the_manual_s_example_prints_what_it_says_in_both_forms() {
    let blocks: Vec<_> = include_str!("../../../docs/solving.md")
        .split("```\n")
        .collect();
    let (desk, (_, expected)) = (Desk::new(), blocks[3].split_once('\n').unwrap());
    desk.write(
        "a.ir",
        format!("\u{feff}{}", blocks[1].replace('\n', "\r\n")),
    );
    desk.write(
        "b.ir",
        desk.run("solve --canonical a.ir", &[])
            .with_status(0)
            .stdout,
    );
    for file in ["a.ir", "b.ir"] {
        assert_eq!(
            desk.run(&format!("solve {file}"), &[])
                .with_status(0)
                .stdout,
            expected
        );
    }
    assert_eq!(
        desk.run("solve --json b.ir", &[]).json()[0]["inputs"]["x"],
        123_456_789
    );
}

#[test]
fn a_limit_and_a_mistake_are_told() {
    let desk = Desk::new();
    desk.write("loop.ir", "(while (call > x 0) (set x (call - x 1)))");
    desk.run("solve --paths 3 loop.ir", &[])
        .with_status(0)
        .says(&["3 paths, 3 with an input", "raise --paths"]);
    desk.write("bad.ir", "1\n  (call plus 1 2)");
    desk.run("solve bad.ir", &[])
        .with_status(2)
        .says(&["bad.ir:2:9: there is no such function", "concat"]);
}
