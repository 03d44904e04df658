//! Compares the interpreter with Node.js, on the programs that `oracle.js` generates.
//!
//! `PROGRAMS=1000 cargo test -p pixelfuzz-javascript --test differential` tries more of them.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use pixelfuzz_javascript::{Limits, Report, analyse};
use pixelfuzz_models::ir::Datum;
use serde_json::{Value, json};

const LIMITS: Limits = Limits {
    paths: 200,
    branches: 64,
    steps: 10_000_000,
    time: Duration::from_hours(1),
};

fn oracle(arguments: &[&str], input: String) -> Vec<Value> {
    let mut command = Command::new("node");
    command
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/oracle.js"))
        .args(arguments);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("these tests need Node.js");
    let mut stdin = child.stdin.take().unwrap();
    let writer = std::thread::spawn(move || stdin.write_all(input.as_bytes()));
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && writer.join().unwrap().is_ok());
    String::from_utf8(output.stdout)
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn analysed(kind: &str) -> Vec<(Value, Report)> {
    let count = std::env::var("PROGRAMS").unwrap_or("12".into());
    let programs = oracle(&[kind, "1", &count], String::new());
    assert_eq!(programs.len().to_string(), count);
    let analyse = |program: Value| {
        let report = analyse(program["source"].as_str().unwrap(), LIMITS).unwrap();
        (program, report)
    };
    programs.into_iter().map(analyse).collect()
}

#[test]
fn a_concrete_program_writes_what_it_does_in_node() {
    let mut differences = Vec::new();
    for (program, report) in analysed("concrete") {
        let written = report
            .findings
            .iter()
            .filter(|finding| finding.sink == "document.write");
        let ours: Vec<_> = written.map(|finding| json!(finding.text)).collect();
        let theirs = program["texts"].as_array().unwrap();
        if ours != *theirs || !report.gaps.is_empty() {
            let first = ours.iter().zip(theirs).find(|(one, other)| one != other);
            differences.push(format!(
                "{}\n{first:?} {:?}",
                program["source"].as_str().unwrap(),
                report.gaps
            ));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
}

#[test]
fn no_reachable_sink_is_missed_and_each_input_works_in_node() {
    let (all, mut runs, mut texts, mut solved) = (analysed("guarded"), Vec::new(), Vec::new(), 0);
    for (program, report) in &all {
        assert!(!report.findings.is_empty(), "{program} {:?}", report.gaps);
        solved += usize::from(
            report
                .findings
                .iter()
                .any(|finding| finding.inputs.is_some()),
        );
        for finding in &report.findings {
            let Some(inputs) = &finding.inputs else {
                continue;
            };
            let entry = |(name, datum): (&String, &Datum)| match datum {
                Datum::Text(text) => (name.clone(), json!(text)),
                number => (name.clone(), number.to_string().parse().unwrap()),
            };
            let inputs: serde_json::Map<_, _> = inputs.iter().map(entry).collect();
            runs.push(json!({ "source": program["source"], "inputs": inputs }).to_string());
            texts.push(json!([finding.text]));
        }
    }
    let results = oracle(&["run"], runs.join("\n"));
    assert_eq!(results.len(), runs.len());
    for ((result, text), run) in results.iter().zip(&texts).zip(&runs) {
        assert_eq!(result["texts"], *text, "{run}");
    }
    assert!(
        solved * 4 >= all.len() * 3,
        "{solved} of {} have an input",
        all.len()
    );
}
