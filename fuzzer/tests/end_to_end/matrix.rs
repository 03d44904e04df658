//! Comparing configurations of an analyser and of an application.

use serde_json::{Value, json};

use crate::fixtures::{ANALYSER, ANALYSER_BUGGY, THEMED};
use crate::phones::run_at;
use crate::support::{Desk, Ended};

const PLAIN: &str = "leak a\nfield b\ncall 2 c\ndead d\nsafe e\n";
const LOOPS: &str = "loop {\n  safe s\n  loop {\n    leak x\n  }\n}\n";

fn desk_with(inputs: &[(&str, &str)]) -> Desk {
    let desk = Desk::new();
    desk.write(
        "space.json",
        include_str!("../../../fixtures/analyser.json"),
    );
    for (name, text) in inputs {
        desk.write(&format!("in/{name}"), text);
    }
    desk
}

fn matrix(desk: &Desk, flags: &str, analyser: &str) -> Ended {
    desk.run(
        &format!("matrix space.json -i in -o out {flags}"),
        &[analyser, "@options", "@@"],
    )
}

fn violations(desk: &Desk, relation: &str) -> Vec<Value> {
    let read = |name: String| {
        serde_json::from_str(&desk.read(&format!("out/violations/{relation}/{name}"))).unwrap()
    };
    let mut all: Vec<Value> = desk
        .list(&format!("out/violations/{relation}"))
        .into_iter()
        .map(read)
        .collect();
    all.sort_by_key(|one| one["claim"].to_string());
    all
}

fn fields(all: &[Value], keys: &[&str]) -> Value {
    all.iter()
        .map(|one| keys.iter().map(|key| one[key].clone()).collect::<Value>())
        .collect()
}

/// What its two commands print.
fn outputs(desk: &Desk, showing: &Value) -> [String; 2] {
    [0, 1].map(|side| {
        run_at(
            desk,
            &["sh", "-c", showing["commands"][side].as_str().unwrap()],
        )
        .stdout
    })
}

#[test]
fn three_planted_bugs_are_found_and_none_in_the_twin() {
    let desk = desk_with(&[("plain", PLAIN), ("loops", LOOPS)]);
    matrix(&desk, "", &ANALYSER_BUGGY).with_status(1);
    assert_eq!(
        fields(
            &violations(&desk, "direct"),
            &["claim", "only_left", "only_right"]
        ),
        json!([
            ["fields: on MST off", [], ["loops:4:x"]],
            ["paths: on MPT off", ["loops:2:s"], []]
        ])
    );

    // It ends when it has tried the whole space.
    matrix(&desk, "-V 600 -j 2 --random exhaustive", &ANALYSER_BUGGY).with_status(1);
    let all = violations(&desk, "direct");
    assert_eq!(
        fields(&all, &["kind", "phase", "needs"]),
        json!([
            ["equality", "random", ["threads=2"]],
            ["soundness", "default", []],
            ["precision", "default", []]
        ])
    );
    assert_eq!(
        outputs(&desk, &all[0]["reduced"]).map(|output| output.lines().count()),
        [1, 0]
    );
    assert!(
        desk.read("out/summary.csv")
            .contains("direct,equality,cache,off,EQ,on,threads=2,plain,random")
            && desk.read("out/report.html").contains("3 direct violations")
    );

    assert!(
        matrix(&desk, "--random exhaustive", &ANALYSER_BUGGY)
            .stdout
            .contains("48 configurations on 2 inputs, in 0 new runs")
    );
    matrix(&desk, "-V 600", &ANALYSER).with_status(0);
    assert!(violations(&desk, "direct").is_empty());
}

#[test]
fn two_thousand_lines_are_reduced_in_either_way() {
    let filler = format!("function {{\n{PLAIN}  if {{\n  dead q\n  }}\n}}\n").repeat(100);
    let big = format!(
        "{filler}function {{\n{PLAIN}{}}}\n{filler}",
        LOOPS.replace("safe", "dead")
    );
    for (method, files) in [("two-phase", 1), ("hierarchical", 2)] {
        let desk = desk_with(&[("project/big", &big), ("project/other", PLAIN)]);
        matrix(&desk, &format!("--reduce {method}"), &ANALYSER_BUGGY).with_status(1);
        let one = &violations(&desk, "direct")[0];
        assert!(one["size"]["lines"].as_u64() > Some(2000));
        assert_eq!(
            [
                &one["reduced"]["size"]["lines"],
                &one["reduced"]["size"]["files"]
            ],
            [5, files]
        );
        assert_eq!(
            outputs(&desk, &one["reduced"]).map(|output| output.ends_with(":3:x\n")),
            [false, true]
        );
    }
}

#[test]
fn a_truth_adds_implied_and_transitive_orders() {
    let desk = desk_with(&[("a", "dead d\nleak a\ndead e\ncall 3 c")]);
    desk.write(
        "space.json",
        desk.read("space.json").replace(
            r#""left": "i", "order": "MST""#,
            r#""left": "i", "order": "MPT""#,
        ),
    );
    desk.write("truth/a.txt", "a:2:a\r\na:3:e\r\n");
    matrix(&desk, "--truth truth", &ANALYSER).with_status(1);
    assert_eq!(
        fields(
            &violations(&desk, "direct"),
            &["claim", "only_left", "only_right"]
        ),
        json!([
            ["depth: 3 MPT 2", ["a:4:c"], []],
            ["paths: on MST off", [], ["a:3:e"]]
        ])
    );
    assert_eq!(
        fields(&violations(&desk, "transitive"), &["claim"]),
        json!([["depth: 3 MPT 1"]])
    );
    assert_eq!(
        desk.read(
            violations(&desk, "direct")[1]["reduced"]["path"]
                .as_str()
                .unwrap()
        ),
        "dead e\n"
    );
}

#[test]
fn failures_and_chance_are_no_violations() {
    let desk = desk_with(&[
        ("crash", "dead a\ncrash"),
        ("spin", "spin"),
        ("toss", "toss"),
        ("open", "loop {"),
    ]);
    matrix(&desk, "-t 2000", &ANALYSER).with_status(1);
    let totals: Value = serde_json::from_str(&desk.read("out/matrix.json")).unwrap();
    assert_eq!(
        fields(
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
            violations(&desk, "direct").len(),
            violations(&desk, "flaky").len()
        ),
        (0, 1)
    );
}

#[test]
fn results_are_read_in_each_way() {
    let desk = desk_with(&[("a", "x")]);
    desk.write("space.json", r#"{"options": [{"name": "n", "levels": [1, 2], "env": {"*": {"N": "@level"}}, "orders": [{"left": 2, "order": "MST", "right": 1}]}]}"#);
    desk.shell_script("reader", r#"cut -d'"' -f6"#);
    let print = r#"echo "{\"found\": [{\"id\": \"$(cat)$N\"}], \"time\": $$$(date +%N)}""#;
    for (flags, redirection) in [
        ("--json-path found[].id", ""),
        (r"--regex (x\d) --results stderr", ">&2"),
        ("--reader ./reader", ">@out"),
        (r"--result-file written --regex x\d", ">written"),
    ] {
        desk.run(
            &format!("matrix space.json -i in -o out --reduce none {flags}"),
            &["sh", "-c", &format!("{print} {redirection}")],
        )
        .with_status(1);
        assert_eq!(
            fields(&violations(&desk, "direct"), &["only_right"]),
            json!([[["x1"]]]),
            "{flags}"
        );
    }
    assert!(!desk.path("written").exists());
    desk.run(
        "matrix space.json -i in -o out",
        &["sh", "-c", "echo usage >&2; exit 1"],
    )
    .with_status(2)
    .says(&["usage", "--ok-status"]);
    desk.run("matrix space.json -i in -o in", &["cat"])
        .with_status(2)
        .says(&["left as they are"]);
}

#[test]
fn a_theme_that_changes_a_sum_is_found_from_a_queue() {
    let desk = Desk::new();
    desk.write("space.json", r#"{"options": [{"name": "theme", "levels": ["light", "dark"], "orders": [{"left": "dark", "order": "EQ", "right": "light"}]}]}"#);
    desk.write(
        "in/long.pf",
        format!(
            "pixelfuzz 1\nclick \"+1\"\nclick \"Clear\"\nkey Tab\n{}",
            "click \"+5\"\nclick \"Double\"\n".repeat(2)
        ),
    );
    desk.run("-i in -o campaign -g -E 2 --reset snapshot", &[&THEMED])
        .with_status(0);
    desk.run(
        "matrix space.json -i campaign -o out -g --widget Sum --reset snapshot --reduce-time 600",
        &[&THEMED, "@options"],
    )
    .with_status(1);
    let reduced = &violations(&desk, "direct")[0]["reduced"];
    assert_eq!(
        (&reduced["size"]["actions"], &reduced["only_left"]),
        (&4.into(), &json!([r#""Sum" is "29!""#]))
    );
    assert_eq!(
        outputs(&desk, reduced).map(|output| output.contains("text \"30!\"")),
        [false, true]
    );
}
