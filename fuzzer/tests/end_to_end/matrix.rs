//! Comparing configurations of an analyser and of an application.

use serde_json::{Value, json};

use crate::fixtures::{ANALYSER, ANALYSER_BUGGY, THEMED};
use crate::support::{Ended, TestDir, pick_each};

const PLAIN: &str = "leak a\nfield b\ncall 2 c\ndead d\nsafe e\n";
const LOOPS: &str = "loop {\n  safe s\n  loop {\n    leak x\n  }\n}\n";

fn dir_with(inputs: &[(&str, &str)]) -> TestDir {
    let dir = TestDir::new();
    dir.write(
        "space.json",
        include_str!("../../../fixtures/analyser.json"),
    );
    for (name, text) in inputs {
        dir.write(&format!("in/{name}"), text);
    }
    dir
}

fn matrix(dir: &TestDir, flags: &str, analyser: &str) -> Ended {
    dir.run(
        &format!("matrix space.json -i in -o out {flags}"),
        &[analyser, "@options", "@@"],
    )
}

fn violations(dir: &TestDir, relation: &str) -> Vec<Value> {
    let folder = format!("out/violations/{relation}");
    let read = |name| dir.read_json(&format!("{folder}/{name}"));
    let mut all: Vec<_> = dir.list(&folder).iter().map(read).collect();
    all.sort_by_key(|one| one["claim"].to_string());
    all
}

/// What its two commands print.
fn outputs(dir: &TestDir, showing: &Value) -> [String; 2] {
    [0, 1].map(|side| {
        dir.tool(&["sh", "-c", showing["commands"][side].as_str().unwrap()])
            .stdout
    })
}

#[test]
fn three_planted_bugs_are_found_and_none_in_the_fixed_build() {
    let dir = dir_with(&[("plain", PLAIN), ("loops", LOOPS)]);
    matrix(&dir, "", &ANALYSER_BUGGY).with_status(1);
    assert_eq!(
        pick_each(
            &violations(&dir, "direct"),
            &["claim", "only_left", "only_right"]
        ),
        json!([
            ["fields: on MST off", [], ["loops:4:x"]],
            ["paths: on MPT off", ["loops:2:s"], []]
        ])
    );

    // It ends when it has tried the whole space.
    matrix(&dir, "-V 600 -j 2 --random exhaustive", &ANALYSER_BUGGY).with_status(1);
    let all = violations(&dir, "direct");
    assert_eq!(
        pick_each(&all, &["kind", "phase", "needs"]),
        json!([
            ["equality", "random", ["threads=2"]],
            ["soundness", "default", []],
            ["precision", "default", []]
        ])
    );
    assert_eq!(
        outputs(&dir, &all[0]["reduced"]).map(|output| output.lines().count()),
        [1, 0]
    );
    assert!(
        dir.read("out/summary.csv")
            .contains("direct,equality,cache,off,EQ,on,threads=2,plain,random")
            && dir.read("out/report.html").contains("3 direct violations")
    );

    assert!(
        matrix(&dir, "--random exhaustive", &ANALYSER_BUGGY)
            .stdout
            .contains("48 configurations on 2 inputs, in 0 new runs")
    );
    matrix(&dir, "-V 600", &ANALYSER).with_status(0);
    assert!(violations(&dir, "direct").is_empty());
}

#[test]
fn two_thousand_lines_are_reduced_in_either_way() {
    let filler = format!("function {{\n{PLAIN}  if {{\n  dead q\n  }}\n}}\n").repeat(100);
    let big = format!(
        "{filler}function {{\n{PLAIN}{}}}\n{filler}",
        LOOPS.replace("safe", "dead")
    );
    for (method, files) in [("two-phase", 1), ("hierarchical", 2)] {
        let dir = dir_with(&[("project/big", &big), ("project/other", PLAIN)]);
        matrix(&dir, &format!("--reduce {method}"), &ANALYSER_BUGGY).with_status(1);
        let one = &violations(&dir, "direct")[0];
        assert!(one["size"]["lines"].as_u64() > Some(2000));
        assert_eq!(
            [
                &one["reduced"]["size"]["lines"],
                &one["reduced"]["size"]["files"]
            ],
            [5, files]
        );
        assert_eq!(
            outputs(&dir, &one["reduced"]).map(|output| output.ends_with(":3:x\n")),
            [false, true]
        );
    }
}

/// A space of one option, whose levels 1 and 2 are in `$N`.
const IN_VARIABLE: &str = r#"{"options": [{"name": "n", "levels": [1, 2], "env": {"*": {"N": "@level"}}, "orders": [{"left": 2, "order": "MST", "right": 1}]}]}"#;

#[test]
fn python_is_reduced_in_few_trials_and_alike_by_any_number_of_workers() {
    let function = |number| {
        format!(
            "@cache\ndef f{number}(a,\n       b):\n    \"\"\"Halves (\n\n    it.\"\"\"\n    try:\n        \
             return (a // b)  # :(\n    except OSError:\n        pass\n"
        )
    };
    let filler: String = (0..15).map(function).collect();
    let source = format!(
        "import os\n{filler}class A:\n    def g(self):\n        if self:\n            x = 1\n            os.system(x)\n{filler}"
    );
    let tool = r"import ast, os, sys
text = ast.unparse(ast.parse(open(sys.argv[1]).read()))
if os.environ['N'] == '1' and 'import os' in text and 'os.system' in text: print('unsafe')";
    for workers in [1, 3] {
        let dir = dir_with(&[("a.py", &source)]);
        dir.write("space.json", IN_VARIABLE);
        dir.run(
            &format!("matrix space.json -i in -o out -j {workers}"),
            &["/usr/bin/python3", "-ISc", tool, "@@"],
        )
        .with_status(1);
        let reduced = &violations(&dir, "direct")[0]["reduced"];
        let text = dir.read(reduced["path"].as_str().unwrap());
        assert_eq!(text, "import os\nos.system(x)\n");
        assert!(reduced["phases"][2]["trials"].as_u64().unwrap() < 35);
    }
}

#[test]
fn a_command_that_does_not_work_is_reported_after_a_few_runs() {
    let dir = dir_with(&[]);
    dir.write("space.json", IN_VARIABLE);
    (1..=20).for_each(|size| dir.write(&format!("in/{size}"), "x".repeat(size)));
    let run = |script| dir.run("matrix space.json -i in -o out", &["sh", "-c", script]);
    let runs = || dir.read("out/runs.jsonl").matches("results").count();
    let (data, needs_file) = (dir.path("data"), "cat \"$0\"/word");
    dir.write("data/other", "");
    let command = ["sh", "-c", needs_file, data.to_str().unwrap()];
    let with_file = || dir.run("matrix space.json -i in -o out", &command);
    with_file().errs(&["fails on its first 6 runs", "word"]);
    assert_eq!(runs(), 6);
    run("kill -SEGV $$")
        .with_status(1)
        .prints(&["no more were made", "[crash]"]);
    assert_eq!(runs(), 12);
    dir.write("data/word", "a");
    with_file().with_status(0).prints(&["in 40 new runs"]);

    // Neither the smallest inputs nor one level stop the others.
    run("[ $(wc -c) -gt 8 ] && [ $N$(echo no such level >&2) = 1 ]").errs(&[
        "n=2 fails on its first inputs: no such level",
        "no two runs",
    ]);
}

#[test]
fn a_truth_adds_implied_and_transitive_orders() {
    let dir = dir_with(&[("a", "dead d\nleak a\ndead e\ncall 3 c")]);
    dir.write(
        "space.json",
        dir.read("space.json").replace(
            r#""left": "i", "order": "MST""#,
            r#""left": "i", "order": "MPT""#,
        ),
    );
    dir.write("truth/a.txt", "a:2:a\r\na:3:e\r\n");
    matrix(&dir, "--truth truth", &ANALYSER).with_status(1);
    assert_eq!(
        pick_each(
            &violations(&dir, "direct"),
            &["claim", "only_left", "only_right"]
        ),
        json!([
            ["depth: 3 MPT 2", ["a:4:c"], []],
            ["paths: on MST off", [], ["a:3:e"]]
        ])
    );
    assert_eq!(
        pick_each(&violations(&dir, "transitive"), &["claim"]),
        json!([["depth: 3 MPT 1"]])
    );
    assert_eq!(
        dir.read(
            violations(&dir, "direct")[1]["reduced"]["path"]
                .as_str()
                .unwrap()
        ),
        "dead e\n"
    );
}

#[test]
fn with_a_truth_the_less_sound_level_may_add_no_false_result() {
    let dir = dir_with(&[("a", "x")]);
    dir.write("space.json", IN_VARIABLE);
    dir.write("truth", "true");
    let flags = "matrix space.json -i in -o out --truth truth --reduce none";
    dir.run(flags, &["sh", "-c", "echo true; echo false$N"])
        .with_status(1);
    assert_eq!(
        pick_each(&violations(&dir, "direct"), &["claim", "only_left"]),
        json!([["n: 1 MPT 2", ["false1"]]])
    );
}

#[test]
fn failures_and_chance_are_no_violations() {
    let dir = dir_with(&[
        ("crash", "dead a\ncrash"),
        ("spin", "spin"),
        ("toss", "toss"),
        ("open", "loop {"),
    ]);
    matrix(&dir, "-t 2000", &ANALYSER).with_status(1);
    let totals = dir.read_json("out/matrix.json");
    assert_eq!(
        pick_each(
            totals["failures"].as_array().unwrap(),
            &["kind", "input", "needs"]
        ),
        json!([
            ["crash", "crash", ["paths=on"]],
            ["exit", "open", []],
            ["timeout", "spin", ["paths=on"]]
        ])
    );
    assert_eq!(
        (
            violations(&dir, "direct").len(),
            violations(&dir, "flaky").len()
        ),
        (0, 1)
    );
}

#[test]
fn results_are_read_in_each_way() {
    let dir = dir_with(&[("a", "x")]);
    dir.write("space.json", IN_VARIABLE);
    dir.shell_script("reader", r#"cut -d'"' -f6"#);
    let print = r#"echo "{\"found\": [{\"id\": \"$(cat)$N\"}], \"time\": $$$(date +%N)}""#;
    for (flags, redirection) in [
        ("--json-path found[].id", ""),
        (r"--regex (x\d) --results stderr", ">&2"),
        ("--reader ./reader", ">@out"),
        (r"--result-file written --regex x\d", ">written"),
        (r"--result-file @out.b --regex x\d", ">@out.b 2>@out.a"),
        (r"--regex x\d", ">@out.sarif.json"),
    ] {
        dir.run(
            &format!("matrix space.json -i in -o out --reduce none {flags}"),
            &["sh", "-c", &format!("{print} {redirection}")],
        )
        .with_status(1);
        assert_eq!(
            pick_each(&violations(&dir, "direct"), &["only_right"]),
            json!([[["x1"]]]),
            "{flags}"
        );
    }
    assert!(!dir.path("written").exists());
    let printed = outputs(&dir, &violations(&dir, "direct")[0]);
    assert_eq!(printed.map(|one| one.contains("x1")), [false, true]);
    dir.run(
        "matrix space.json -i in -o out",
        &["sh", "-c", "echo usage >&2; exit 1"],
    )
    .errs(&["usage", "--ok-status"]);
    dir.run("matrix space.json -i in -o in", &["cat"])
        .errs(&["left as they are"]);
}

#[test]
fn a_theme_that_changes_a_sum_is_found_from_a_queue() {
    let dir = TestDir::new();
    dir.write("space.json", r#"{"options": [{"name": "theme", "levels": ["light", "dark"], "orders": [{"left": "dark", "order": "EQ", "right": "light"}]}]}"#);
    dir.script(
        "in/long.pf",
        &format!(
            "click \"+1\"\nclick \"Clear\"\nkey Tab\n{}",
            "click \"+5\"\nclick \"Double\"\n".repeat(2)
        ),
    );
    dir.ok("-i in -o campaign -g -E 2 --reset snapshot", &[&THEMED]);
    dir.run(
        "matrix space.json -i campaign -o out -g --widget Sum --reset snapshot --reduce-time 600",
        &[&THEMED, "@options"],
    )
    .with_status(1);
    let reduced = &violations(&dir, "direct")[0]["reduced"];
    assert_eq!(
        (&reduced["size"]["actions"], &reduced["only_left"]),
        (&4.into(), &json!([r#""Sum" is "29!""#]))
    );
    assert_eq!(
        outputs(&dir, reduced).map(|output| output.contains("text \"30!\"")),
        [false, true]
    );
}
