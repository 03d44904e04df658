//! `pixelfuzz solve`.

use serde_json::json;

use crate::fixtures::{GUARDS, HEADER};
use crate::support::{TestDir, pick};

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

#[test]
fn the_guide_s_scripts_print_what_it_says_however_they_are_saved() {
    let guide = include_str!("../../../docs/guides/javascript.md").replace("```js\n", "```\n");
    let (blocks, dir): (Vec<_>, _) = (guide.split("```\n").collect(), TestDir::new());
    for (script, session) in [(blocks[1], blocks[3]), (blocks[5], blocks[7])] {
        let (_, expected) = session.split_once('\n').unwrap();
        let for_windows = format!("\u{feff}{}", script.replace('\n', "\r\n"));
        dir.write("a.js", script);
        dir.write(
            "b.JS",
            for_windows
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<_>>(),
        );
        for file in ["a.js", "b.JS"] {
            assert_eq!(dir.ok(&format!("solve {file}"), &[]).stdout, expected);
        }
    }
}

#[test]
fn a_script_that_was_not_followed_is_never_said_to_have_no_path() {
    let dir = TestDir::new();
    dir.write("safe.js", "if (x > 5 && x < 3) eval(x)");
    dir.ok("solve safe.js", &[])
        .says(&["no path reaches a sink"]);
    dir.write("loop.js", "\nwhile (true) {}\neval(x)");
    dir.run("solve --steps 100000 loop.js", &[])
        .errs(&["loop.js:2: a path was given up", "cannot tell"]);
    dir.write("both.js", "if (x > 3) eval('\"\\x1b\"');\n1n");
    let objects = dir.ok("solve --json both.js", &[]).json();
    assert_eq!(
        pick(&objects[0], &["sink", "text", "line"]),
        json!(["eval", "\"\x1b\"", 1])
    );
    assert!(objects[0]["inputs"]["x"].as_i64().unwrap() > 3);
    assert_eq!(
        pick(&objects[1], &["end", "line"]),
        json!(["unsupported", 2])
    );
    dir.ok("solve both.js", &[])
        .prints(&[r#"text  "\"\u{1b}\"""#]);
    dir.write("bad.js", "1;\n  var = 2");
    dir.run("solve bad.js", &[]).errs(&["bad.js:2:7:"]);
}
