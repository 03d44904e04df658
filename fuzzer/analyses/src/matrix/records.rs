//! Violations and failed runs as they are stored in JSON, and summarised for people.

use std::collections::BTreeMap;

use serde::Serialize;

use super::cache::Failure;
use super::inputs::Size;
use super::reduction::Phase;

/// An input, and the results in which two configurations differ on it.
#[derive(Serialize)]
pub struct Example {
    pub path: String,
    pub size: Size,
    pub only_left: Vec<String>,
    pub only_right: Vec<String>,
    pub commands: [String; 2],
}

#[derive(Serialize)]
pub struct Reduced {
    #[serde(flatten)]
    pub example: Example,
    pub finished: bool,
    pub phases: Vec<Phase>,
}

#[derive(Serialize)]
pub struct ViolationRecord {
    pub version: u32,
    /// The path of this record in the output folder.
    #[serde(skip)]
    pub file: String,
    /// As in `deep: yes MST no`.
    pub claim: String,
    pub kind: &'static str,
    /// `direct`, `transitive` or `flaky`.
    pub relation: &'static str,
    pub option: String,
    pub left: String,
    pub order: &'static str,
    pub right: String,
    pub phase: &'static str,
    #[serde(rename = "sightings")]
    pub occurrences: usize,
    pub configurations: [BTreeMap<String, String>; 2],
    /// The other options that are not at their defaults.
    pub needs: Vec<String>,
    pub input: String,
    #[serde(flatten)]
    pub example: Example,
    pub reduced: Option<Reduced>,
}

#[derive(Serialize)]
pub struct FailureRecord {
    #[serde(flatten)]
    pub failure: Failure,
    pub input: String,
    pub needs: Vec<String>,
    pub runs: usize,
    pub command: String,
}
