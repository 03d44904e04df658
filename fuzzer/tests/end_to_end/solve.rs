//! `pixelfuzz solve`.

use crate::fixtures::{GUARDS, HEADER};
use crate::support::Desk;

#[test]
fn the_manual_s_example_prints_what_it_says_in_both_forms() {
    let blocks: Vec<_> = include_str!("../../../docs/reference/constraint-language.md")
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
fn the_constraints_of_a_case_are_a_program_that_can_be_solved() {
    let desk = Desk::new();
    desk.write("a.pf", "pixelfuzz 1\nkey End\ntype \"4721\"\nkey Return");
    let program = desk
        .run("solve --reset snapshot a.pf", &[&GUARDS, "linear"])
        .with_status(0)
        .stdout;
    assert!(
        program.contains("number_2_0 = 4721 is the number at offset 0 of action 2"),
        "{program}"
    );
    desk.write("a.ir", program);
    let paths = desk.run("solve --json a.ir", &[]).json();
    assert_eq!(paths[1]["inputs"]["number_2_0"], 123_456_789);

    let lines = desk
        .run("solve --json --reset snapshot a.pf", &[&GUARDS, "regex"])
        .json();
    assert!(
        lines[0]["constraint"]
            .as_str()
            .unwrap()
            .contains("matches text_2_0_4 \"^[A-Z]{3}")
    );
    assert_eq!(lines[0]["variables"][0]["action"], 2);
}

#[test]
fn those_of_a_file_name_its_bytes() {
    let desk = Desk::new();
    desk.write("input", b"\x89PF1\r\nabcdefghij");
    let program = desk
        .run("solve --file-mode input", &[&HEADER])
        .with_status(0)
        .stdout;
    assert!(
        program.contains("(call + (call * 7 bytes_6_10) 19)"),
        "{program}"
    );
    desk.write("a.pf", "pixelfuzz 1\nkey End");
    desk.run("solve a.pf", &[&HEADER])
        .with_status(2)
        .says(&["types nothing"]);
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
        .says(&["bad.ir:2:9: unknown function `plus`", "concat"]);
}
