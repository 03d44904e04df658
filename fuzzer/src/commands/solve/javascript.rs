//! `pixelfuzz solve FILE.js`: prints the paths from a script's inputs to its sinks.

use std::path::Path;

use pixelfuzz_analyses::solving::program;
use pixelfuzz_console::{self as console, ProgressBar, count};
use pixelfuzz_harness::{Error, Result, printable};
use pixelfuzz_javascript::{self as javascript, Finding, Gap, Limits, Reason, Report};
use pixelfuzz_models::ir::Datum;
use pixelfuzz_store::user_file;
use serde_json::{Value, json};

pub fn is_javascript(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    ["js", "mjs", "cjs"]
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}

pub fn solve(file: &Path, limits: Limits, as_json: bool) -> Result<()> {
    let source = user_file::read(file)?;
    let progress = ProgressBar::spinner("exploring paths");
    let report = javascript::analyse(&source, limits).map_err(|error| match error {
        javascript::Error::Syntax(error) => program::syntax_error(file, error),
        javascript::Error::Thread(error) => {
            Error::new(format!("cannot start the interpreter: {error}"))
                .cure("Allow 2 GiB of address space, as with `ulimit -v unlimited`.")
        }
    })?;
    drop(progress);
    for (index, finding) in report.findings.iter().enumerate() {
        let text = if as_json {
            finding_as_json(finding).to_string()
        } else {
            finding_as_text(index + 1, finding)
        };
        if !console::result(text)? {
            return Ok(());
        }
    }
    for gap in &report.gaps {
        let line = if gap.line == 0 {
            String::new()
        } else {
            format!(":{}", gap.line)
        };
        console::warning(printable(&format!(
            "{}{line}: {}",
            file.display(),
            gap.message
        )));
        if as_json {
            console::result(gap_as_json(gap))?;
        }
    }
    summarize(&report)
}

fn summarize(report: &Report) -> Result<()> {
    let (run, found) = (
        count(report.paths, "path", "paths"),
        count(report.findings.len(), "path", "paths"),
    );
    console::notice(match (report.findings.is_empty(), report.gaps.is_empty()) {
        (true, false) => {
            return Err(Error::new(
                "cannot tell whether the script reaches a sink, since not all of it was followed",
            )
            .cure("Raise the limit that a warning names, or rewrite the code at its line."));
        }
        (true, true) => format!("no path reaches a sink; {run} followed to the end"),
        (false, true) => format!("{found} to a sink; {run} followed to the end"),
        (false, false) => format!("{found} to a sink, and there may be more; {run} run"),
    });
    Ok(())
}

/// JavaScript has one type of number, and writes a whole one without a point.
fn input_as_json(datum: &Datum) -> Value {
    match datum {
        Datum::Float(number) => number
            .get()
            .to_string()
            .parse::<i64>()
            .map_or(json!(number.get()), Value::from),
        _ => program::datum_as_json(datum),
    }
}

fn finding_as_text(number: usize, finding: &Finding) -> String {
    let verdict = if finding.is_injection {
        ", an injection"
    } else {
        ""
    };
    let mut lines = vec![format!(
        "path {number}: {} at line {}{verdict}",
        finding.sink, finding.line
    )];
    let conditions = finding.assumptions.iter().chain(&finding.constraints);
    lines.extend(conditions.map(|condition| format!("  when  {condition}")));
    for (name, datum) in finding.inputs.iter().flatten() {
        let value = if let Datum::Text(_) = datum {
            datum.to_string()
        } else {
            input_as_json(datum).to_string()
        };
        lines.push(format!("  input {name} = {value}"));
    }
    lines.extend(
        finding
            .formula
            .iter()
            .map(|formula| format!("  from  {formula}")),
    );
    lines.extend(
        finding
            .text
            .iter()
            .map(|text| format!("  text  {}", Datum::Text(text.clone()))),
    );
    if finding.inputs.is_none() {
        lines.push("  no input was found, and there may be none".into());
    }
    if finding.similar > 0 {
        lines.push(format!(
            "  and {} with such a text",
            count(finding.similar, "more path", "more paths")
        ));
    }
    lines
        .iter()
        .map(|line| printable(line))
        .collect::<Vec<_>>()
        .join("\n")
}

fn finding_as_json(finding: &Finding) -> Value {
    let entry = |(name, datum): (&String, &Datum)| (name.clone(), input_as_json(datum));
    let inputs: Option<serde_json::Map<_, _>> = finding
        .inputs
        .as_ref()
        .map(|all| all.iter().map(entry).collect());
    json!({
        "end": "sink",
        "line": finding.line,
        "sink": finding.sink,
        "category": finding.category.name(),
        "text": finding.text,
        "formula": finding.formula,
        "inputs": inputs,
        "assumptions": finding.assumptions,
        "constraints": finding.constraints,
        "injection": finding.is_injection,
        "similar": finding.similar,
    })
}

fn gap_as_json(gap: &Gap) -> Value {
    let end = match gap.reason {
        Reason::Bound => "bound",
        Reason::Unsupported => "unsupported",
        Reason::Error => "error",
    };
    json!({ "end": end, "line": Some(gap.line).filter(|line| *line > 0), "result": gap.message })
}
