//! Reading a program in the IR, and printing its paths with the inputs that take them.

use pixelfuzz_harness::{Error, Result};
use pixelfuzz_models::ir::{self, Datum, End, Form, Path, SyntaxError};
use pixelfuzz_models::solve::Answer;
use pixelfuzz_store::user_file;
use serde_json::json;

/// The error for a mistake in a file.
pub fn syntax_error(path: &std::path::Path, error: SyntaxError) -> Error {
    let place = format!("{}:{}:{}", path.display(), error.line, error.column);
    Error::new(format!("{place}: {}", error.cause)).cure(error.cure)
}

/// Reads a program from a file.
pub fn load(path: &std::path::Path) -> Result<Vec<Form>> {
    let (text, name) = (user_file::read(path)?, path.display());
    let forms = ir::read(&text).map_err(|error| syntax_error(path, error))?;
    if forms.is_empty() {
        return Err(Error::new(format!("{name} is empty"))
            .cure("Write a program, such as (if (call < x 10) \"yes\" \"no\")."));
    }
    Ok(forms)
}

/// The kind of a path's end, and its value or message.
fn ending(end: &End) -> (&'static str, String) {
    match end {
        End::Value(value) => match &value.datum {
            Some(datum) => ("value", datum.to_string()),
            None => ("value", value.trace.to_string()),
        },
        End::Error(cause) => ("error", cause.clone()),
        End::Excluded => ("bound", "an assumption that does not hold".into()),
        End::Bound(limit) => ("bound", limit.clone()),
    }
}

/// Describes a path for people.
pub fn as_text(number: usize, path: &Path, answer: &Answer) -> String {
    let (kind, end) = ending(&path.end);
    let mut lines = vec![format!("path {number}: {kind} {end}")];
    for constraint in &path.constraints {
        lines.push(format!("  when  {constraint}"));
    }
    let Answer::Solved(inputs) = answer else {
        return lines.join("\n") + "\n  no input was found, and there may be none";
    };
    for (name, datum) in inputs {
        lines.push(format!("  input {name} = {datum}"));
    }
    lines.join("\n")
}

/// A value for `--json`.
pub fn datum_as_json(datum: &Datum) -> serde_json::Value {
    match datum {
        Datum::Int(number) => json!(number),
        Datum::Float(number) => json!(number.get()),
        Datum::Bool(truth) => json!(truth),
        Datum::Text(text) => json!(text),
    }
}

/// Describes a path for `--json`.
pub fn as_json(path: &Path, answer: &Answer) -> serde_json::Value {
    let entry = |(name, datum): (&String, &Datum)| (name.clone(), datum_as_json(datum));
    let inputs: Option<serde_json::Map<_, _>> = match answer {
        Answer::Solved(inputs) => Some(inputs.iter().map(entry).collect()),
        _ => None,
    };
    let constraints: Vec<_> = path.constraints.iter().map(ToString::to_string).collect();
    let (end, result) = ending(&path.end);
    json!({ "end": end, "result": result, "constraints": constraints, "inputs": inputs })
}
