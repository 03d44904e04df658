//! `pixelfuzz solve`.

use crate::fixtures::{GUARDS, HEADER};
use crate::support::TestDir;

#[test]
fn the_manual_s_example_prints_what_it_says_in_both_forms() {
    let blocks: Vec<_> = include_str!("../../../docs/reference/constraint-language.md")
        .split("```\n")
        .collect();
    let (dir, (_, expected)) = (TestDir::new(), blocks[3].split_once('\n').unwrap());
    dir.write(
        "a.ir",
        format!("\u{feff}{}", blocks[1].replace('\n', "\r\n")),
    );
    dir.write("b.ir", dir.ok("solve --canonical a.ir", &[]).stdout);
    for file in ["a.ir", "b.ir"] {
        assert_eq!(dir.ok(&format!("solve {file}"), &[]).stdout, expected);
    }
    assert_eq!(
        dir.run("solve --json b.ir", &[]).json()[0]["inputs"]["x"],
        123_456_789
    );
}

#[test]
fn the_constraints_of_a_case_are_a_program_that_can_be_solved() {
    let dir = TestDir::new();
    dir.script("a.pf", "key End\ntype \"4721\"\nkey Return");
    let program = dir
        .ok("solve --reset snapshot a.pf", &[&GUARDS, "linear"])
        .stdout;
    assert!(
        program.contains("number_2_0 = 4721 is the number at offset 0 of action 2"),
        "{program}"
    );
    dir.write("a.ir", program);
    let paths = dir.run("solve --json a.ir", &[]).json();
    assert_eq!(paths[1]["inputs"]["number_2_0"], 123_456_789);

    let lines = dir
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
fn the_constraints_of_a_file_name_its_bytes() {
    let dir = TestDir::new();
    dir.write("input", b"\x89PF1\r\nabcdefghij");
    let program = dir.ok("solve --file-mode input", &[&HEADER]).stdout;
    assert!(
        program.contains("(call + (call * 7 bytes_6_10) 19)"),
        "{program}"
    );
    dir.script("a.pf", "key End");
    dir.run("solve a.pf", &[&HEADER]).errs(&["types nothing"]);
}

#[test]
fn a_limit_and_a_syntax_error_are_reported() {
    let dir = TestDir::new();
    dir.write("loop.ir", "(while (call > x 0) (set x (call - x 1)))");
    dir.ok("solve --paths 3 loop.ir", &[])
        .says(&["3 paths, 3 with an input", "raise --paths"]);
    dir.write("bad.ir", "1\n  (call plus 1 2)");
    dir.run("solve bad.ir", &[])
        .errs(&["bad.ir:2:9: unknown function `plus`", "concat"]);
}
