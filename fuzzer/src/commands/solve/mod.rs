//! `pixelfuzz solve`, for a program in the IR or for a test `case`.

mod case;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::{Args, value_parser};
use pixelfuzz_harness::case::read_bytes;
use pixelfuzz_harness::{Error, Result};
use pixelfuzz_models::ir::{self, Datum, End, Environment, Form, Limits, Path};
use pixelfuzz_models::solve::{Answer, solve};
use serde_json::json;

use crate::Status;
use pixelfuzz_console as console;
use pixelfuzz_console::count;
use pixelfuzz_launch::cases::TargetOptions;

#[derive(Args)]
pub struct Arguments {
    /// A program in pixelfuzz's IR, or a test case
    file: PathBuf,
    /// The most paths to explore
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u32).range(1..=100_000))]
    paths: u32,
    /// The most symbolic conditions on one path, which bounds its loops
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = value_parser!(u32).range(1..=1000))]
    branches: u32,
    /// Print one object for each path, or for each constraint of a test case
    #[arg(long)]
    json: bool,
    /// Print the program in its canonical form, and do not run it
    #[arg(long, conflicts_with_all = ["json", "paths", "branches", "target"])]
    canonical: bool,
    #[command(flatten)]
    options: TargetOptions,
}

fn load(path: &std::path::Path) -> Result<Vec<Form>> {
    let (bytes, name) = (read_bytes(path)?, path.display());
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(Error::new(format!("{name} is not UTF-8")).cure("Save it as UTF-8."));
    }
    let forms = ir::read(&text).map_err(|error| {
        Error::new(format!(
            "{name}:{}:{}: {}",
            error.line, error.column, error.cause
        ))
        .cure(error.cure)
    })?;
    if forms.is_empty() {
        return Err(Error::new(format!("{name} has no form in it"))
            .cure("Write one, as in (if (call < x 10) \"yes\" \"no\")."));
    }
    Ok(forms)
}

/// Its kind, and the rest.
fn ending(end: &End) -> (&'static str, String) {
    match end {
        End::Value(value) => (
            "value",
            value
                .datum
                .as_ref()
                .map_or_else(|| value.trace.to_string(), Datum::to_string),
        ),
        End::Error(cause) => ("error", cause.clone()),
        End::Bound(limit) => ("bound", limit.clone()),
    }
}

fn as_text(number: usize, path: &Path, answer: &Answer) -> String {
    let (kind, end) = ending(&path.end);
    let mut lines = vec![format!("path {number}: {kind} {end}")];
    lines.extend(
        path.constraints
            .iter()
            .map(|constraint| format!("  when  {constraint}")),
    );
    match answer {
        Answer::Solved(inputs) => lines.extend(
            inputs
                .iter()
                .map(|(name, datum)| format!("  input {name} = {datum}")),
        ),
        _ => lines.push("  no input was found, and there may be none".into()),
    }
    lines.join("\n")
}

fn plain(datum: &Datum) -> serde_json::Value {
    match datum {
        Datum::Int(number) => json!(number),
        Datum::Bool(truth) => json!(truth),
        Datum::Text(text) => json!(text),
    }
}

fn as_json(path: &Path, answer: &Answer) -> serde_json::Value {
    let inputs: Option<serde_json::Map<_, _>> = match answer {
        Answer::Solved(inputs) => Some(
            inputs
                .iter()
                .map(|(name, datum)| (name.clone(), plain(datum)))
                .collect(),
        ),
        _ => None,
    };
    let (constraints, (end, result)): (Vec<_>, _) = (
        path.constraints.iter().map(ToString::to_string).collect(),
        ending(&path.end),
    );
    json!({ "end": end, "result": result, "constraints": constraints, "inputs": inputs })
}

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    if case::is_case(&arguments.file, &arguments.options) {
        return case::run(arguments, crate::stop_on_signals(stop));
    }
    let forms = load(&arguments.file)?;
    if arguments.canonical {
        let lines: Vec<_> = forms.iter().map(Form::to_string).collect();
        return console::result(lines.join("\n")).map(|_| Status::Success);
    }
    let limits = Limits {
        paths: arguments.paths as usize,
        branches: arguments.branches as usize,
    };
    let found = ir::explore(&forms, &Environment::default(), limits);
    let (mut shown, mut solved) = (0, 0);
    for path in &found.paths {
        let answer = solve(&path.constraints, &path.inputs);
        if answer == Answer::Impossible {
            continue;
        }
        (shown, solved) = (shown + 1, solved + usize::from(answer != Answer::Unknown));
        let text = if arguments.json {
            as_json(path, &answer).to_string()
        } else {
            as_text(shown, path, &answer)
        };
        if !console::result(text)? {
            return Ok(Status::Success);
        }
    }
    let pruned = count(
        found.pruned + found.paths.len() - shown,
        "impossible branch",
        "impossible branches",
    );
    console::notice(format_args!(
        "{}, {solved} with an input, and {pruned}",
        count(shown, "path", "paths")
    ));
    if found.has_more {
        console::warning("there are more paths; raise --paths to see them");
    }
    Ok(Status::Success)
}
