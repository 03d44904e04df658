//! The two file formats of a model, DOT and JSON.

use std::collections::HashMap;
use std::path::Path;

use clap::ValueEnum;
use pixelfuzz_harness::{Error, Result};
use pixelfuzz_models::dot::{self, ParseError};
use pixelfuzz_models::mealy::Labelled;
use pixelfuzz_store::json::{check_version, to_bytes};
use pixelfuzz_store::user_file;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::anomalies::{self, Anomaly};
use super::model::{Metadata, Model};
use super::word::Word;

/// The version of both formats.
const VERSION: u32 = 1;
/// Every file that we write has this near its start, and no other file is overwritten.
pub(super) const MARK: &str = "pixelfuzz";

#[derive(Serialize, Deserialize)]
struct Transition {
    from: String,
    word: String,
    output: String,
    screen: Option<String>,
    to: String,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    #[serde(default)]
    format: String,
    version: u32,
    #[serde(flatten)]
    metadata: Metadata,
    transitions: Vec<Transition>,
    /// Fields for other tools, which follow from the transitions and are never read back.
    #[serde(flatten, skip_deserializing)]
    derived: Value,
}

pub(super) fn to_json(model: &Model) -> Result<Vec<u8>> {
    let Labelled { words, machine } = &model.labelled;
    let transition = |(from, input, output, to): (usize, usize, &String, usize)| {
        let mut parts = output.splitn(2, ": ").map(String::from);
        Transition {
            from: format!("s{from}"),
            word: words[input].clone(),
            output: parts.next().unwrap_or_default(),
            screen: parts.next(),
            to: format!("s{to}"),
        }
    };
    let state = |(state, sequence): (usize, Vec<_>)| {
        let (screen, script) = (&model.screens[state], model.script(&sequence));
        json!({"name": format!("s{state}"), "screen": screen, "script": script})
    };
    let anomaly = |one: &Anomaly| {
        let script = model.script(&one.sequence);
        json!({"state": format!("s{}", one.state), "title": one.title, "script": script})
    };
    let list = |all: Vec<Anomaly>| all.iter().map(anomaly).collect::<Value>();
    let saved = Saved {
        format: format!("{MARK} model"),
        version: VERSION,
        metadata: model.metadata.clone(),
        transitions: machine.transitions().map(transition).collect(),
        derived: json!({
            "words": words,
            "states": model.ways().into_iter().map(state).collect::<Value>(),
            "crashes": list(anomalies::crashes(model)),
            "dead_ends": list(anomalies::dead_ends(model)),
            "never_work": list(anomalies::unusable_words(model)),
        }),
    };
    to_bytes(&saved)
}

pub(super) fn to_dot(model: &Model) -> String {
    let metadata = &model.metadata;
    let mut attributes = vec![
        (MARK, VERSION.to_string()),
        ("label", model.testing_summary()),
        ("partial", metadata.partial.to_string()),
        ("reach", format!("{:?}", metadata.reach).to_lowercase()),
    ];
    attributes.extend(metadata.pace_ms.map(|pace| ("pace_ms", pace.to_string())));
    model.labelled.to_dot(&attributes)
}

type Parsed<T> = std::result::Result<T, ParseError>;

/// A mistake that is in no particular line.
fn in_file(cause: String) -> ParseError {
    ParseError { line: 1, cause }
}

fn parse_dot(text: &str) -> Parsed<(Labelled, Metadata)> {
    let graph = dot::read(text)?;
    let number = |name| graph.own.get(name)?.parse::<u32>().ok();
    let reach = || ValueEnum::from_str(graph.own.get("reach")?, true).ok();
    check_version(number(MARK).map(u64::from), VERSION).map_err(in_file)?;
    let metadata = Metadata {
        partial: graph.own.get("partial") == Some("true"),
        pace_ms: number("pace_ms"),
        reach: reach().unwrap_or_default(),
        ..Metadata::default()
    };
    Ok((Labelled::of_graph(&graph)?, metadata))
}

fn parse_json(text: &str) -> Parsed<(Labelled, Metadata)> {
    let mistake = |error| user_file::json_mistake(&error);
    let value: Value = serde_json::from_str(text).map_err(mistake)?;
    check_version(value["version"].as_u64(), VERSION).map_err(in_file)?;
    let saved: Saved = serde_json::from_str(text).map_err(mistake)?;
    let row = |one: Transition| {
        let output = match one.screen {
            Some(screen) => format!("{}: {screen}", one.output),
            None => one.output,
        };
        [one.from, one.word, output, one.to]
    };
    let rows: Vec<_> = saved.transitions.into_iter().map(row).collect();
    let labelled = Labelled::of_transitions("s0", &rows).map_err(|(index, cause)| {
        let line = line_of(text, "\"from\"", index);
        ParseError { line, cause }
    })?;
    Ok((labelled, saved.metadata))
}

/// The number of the line on which a needle occurs for the `index`th time, or 1.
fn line_of(text: &str, needle: &str, index: usize) -> usize {
    let found = text.match_indices(needle).nth(index);
    1 + found.map_or(0, |(offset, _)| text[..offset].matches('\n').count())
}

/// Parses a model in either format.
pub fn parse(text: &str) -> Parsed<Model> {
    let (labelled, metadata) = if text.trim_start().starts_with('{') {
        parse_json(text)?
    } else {
        parse_dot(text)?
    };
    if labelled.words.is_empty() {
        return Err(in_file("it has no transitions".into()));
    }
    Ok(Model {
        labelled,
        screens: Vec::new(),
        detours: HashMap::new(),
        metadata,
    })
}

/// Reads a model in either format.
pub fn load(path: &Path) -> Result<Model> {
    let cure =
        "Give a DOT or JSON file as `pixelfuzz learn` writes it, or the DOT of a Mealy machine.";
    user_file::load(path, parse, cure)
}

/// The words of the model from `path`. Fails if one is not an action, as in another tool's model.
pub fn words(model: &Model, path: &Path) -> Result<Vec<Word>> {
    let parse = |label: &String| {
        label.parse().map_err(|cause: String| {
            let (text, quoted) = (user_file::read(path).unwrap_or_default(), dot::quote(label));
            let line = line_of(&text, &quoted[..quoted.len() - 1], 0);
            Error::new(format!("{}:{line}: {cause}", path.display()))
                .cure("Only a model whose inputs are GUI actions can be run.")
        })
    };
    model.labelled.words.iter().map(parse).collect()
}
