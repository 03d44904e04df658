//! The output folder: each violation as JSON, with the inputs that its commands name.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use pixelfuzz_harness::{Error, Result};
use pixelfuzz_models::space::Order;
use serde::Serialize;
use serde_json::{Value, json};

use super::cache::Failure;
use super::inputs::Size;
use super::reduction::Stage;
use super::violation::Violation;
use super::{Input, Search, Subject, summary};
use pixelfuzz_store::Folder;
use pixelfuzz_store::digest;

const FILE_NAME: &str = "matrix.json";
/// Of the whole folder.
const VERSION: u32 = 1;
const VIOLATIONS: &str = "violations";
/// `replay` finds the record of a script two folders up.
const CASES: &str = "cases";

/// An input, and what two configurations make of it.
#[derive(Serialize)]
pub struct Showing {
    pub path: String,
    pub size: Size,
    pub only_left: Vec<String>,
    pub only_right: Vec<String>,
    pub commands: [String; 2],
}

#[derive(Serialize)]
pub struct Reduced {
    #[serde(flatten)]
    pub showing: Showing,
    pub finished: bool,
    pub phases: Vec<Stage>,
}

#[derive(Serialize)]
pub struct Filed {
    version: u32,
    /// Its path in the folder.
    #[serde(skip)]
    pub file: String,
    pub claim: String,
    pub kind: &'static str,
    /// `direct`, `transitive` or `flaky`.
    pub relation: &'static str,
    pub option: String,
    pub left: String,
    pub order: &'static str,
    pub right: String,
    pub phase: &'static str,
    pub sightings: usize,
    configurations: [BTreeMap<String, String>; 2],
    /// The other options that are not at their defaults.
    pub needs: Vec<String>,
    pub input: String,
    #[serde(flatten)]
    pub showing: Showing,
    pub reduced: Option<Reduced>,
}

#[derive(Serialize)]
pub struct Failed {
    #[serde(flatten)]
    pub failure: Failure,
    pub input: String,
    pub needs: Vec<String>,
    pub runs: usize,
    pub command: String,
}

/// One that has been used for the same before is taken up.
pub fn open_folder(path: &Path) -> Result<Folder> {
    let (folder, own) = (Folder::open_or_create(path)?, path.join(FILE_NAME));
    if own.exists() {
        pixelfuzz_store::json::load_versioned::<Value>(&own, VERSION).map_err(|cause| {
            Error::new(format!("cannot use {}: {cause}", own.display()))
                .cure("Give -o another folder.")
        })?;
    } else if path.read_dir()?.next().is_some() {
        return Err(Error::new(format!(
            "{} already holds other files, which are left as they are",
            path.display()
        ))
        .cure("Give -o another folder."));
    } else {
        folder.replace(
            FILE_NAME,
            json!({"version": VERSION}).to_string().as_bytes(),
        )?;
    }
    Ok(folder)
}

struct Clerk<'a> {
    search: &'a Search<'a>,
    folder: &'a Folder,
}

fn pretty(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok((serde_json::to_string_pretty(value).map_err(Error::new)? + "\n").into_bytes())
}

impl Clerk<'_> {
    fn save(&self, input: &Input, part: &str) -> Result<PathBuf> {
        let folder = self.folder.path().join(CASES).join(part);
        input
            .save(&folder)
            .map_err(|error| self.folder.cannot_write(&folder, &error))
    }

    fn showing(
        &self,
        violation: &Violation,
        input: &Input,
        only: &[Vec<String>; 2],
        part: &str,
    ) -> Result<Showing> {
        let path = self.save(input, part)?;
        let commands = violation
            .configurations
            .each_ref()
            .map(|one| self.search.lab.command_line(one, &path));
        Ok(Showing {
            path: path.to_string_lossy().into(),
            size: input.size(),
            only_left: only[0].clone(),
            only_right: only[1].clone(),
            commands,
        })
    }

    fn describe(&self, violation: &Violation) -> Result<Filed> {
        let (space, input) = (&self.search.lab.space, &self.search.inputs[violation.input]);
        let ((_, order, kind), [left, right]) =
            (Order::ALL[violation.order as usize], violation.levels());
        let relation = if violation.is_flaky {
            "flaky"
        } else if violation.is_direct {
            "direct"
        } else {
            "transitive"
        };
        let reduced = violation.reduction.as_ref().map(|one| {
            Ok::<_, Error>(Reduced {
                showing: self.showing(violation, &one.input, &one.only, "reduced")?,
                finished: one.is_whole,
                phases: one.stages.clone(),
            })
        });
        Ok(Filed {
            version: VERSION,
            file: format!(
                "{VIOLATIONS}/{relation}/{:016x}.json",
                digest((
                    &violation.configurations,
                    order,
                    input.digest,
                    &violation.only
                ))
            ),
            claim: violation.claim(space),
            kind,
            relation,
            option: space.settings[violation.option].name.clone(),
            left: left.into(),
            order,
            right: right.into(),
            phase: if violation.is_random {
                "random"
            } else {
                "default"
            },
            sightings: violation.sightings,
            configurations: violation.configurations.each_ref().map(|levels| {
                space
                    .settings
                    .iter()
                    .map(|setting| setting.name.clone())
                    .zip(levels.clone())
                    .collect()
            }),
            needs: space.changes(&violation.configurations[0], Some(violation.option)),
            input: input.name.to_string_lossy().into(),
            showing: self.showing(violation, input, &violation.only, "whole")?,
            reduced: reduced.transpose()?,
        })
    }

    fn write_violations(&self, all: &[Filed]) -> Result<()> {
        let path = self.folder.path().join(VIOLATIONS);
        for relation in ["direct", "transitive", "flaky"] {
            let inner = path.join(relation);
            let old = fs::create_dir_all(&inner)
                .and_then(|()| inner.read_dir())
                .map_err(|error| self.folder.cannot_write(&inner, &error))?;
            // They are of an earlier tool or space.
            for file in old.flatten().map(|entry| entry.path()).filter(|file| {
                file.extension().is_some_and(|end| end == "json")
                    && !all.iter().any(|one| file.ends_with(&one.file))
            }) {
                let _ = fs::remove_file(file);
            }
        }
        all.iter()
            .try_for_each(|one| self.folder.replace(&one.file, &pretty(one)?))
    }
}

/// Writes all that a search has found. Returns what to print, and whether that has a finding in it.
pub fn file(search: &Search, folder: &Folder) -> Result<(Vec<String>, bool)> {
    let (clerk, lab) = (Clerk { search, folder }, search.lab);
    let mut all = search
        .violations
        .iter()
        .map(|one| clerk.describe(one))
        .collect::<Result<Vec<_>>>()?;
    all.sort_by_key(|one| (one.relation == "flaky", one.relation));
    clerk.write_violations(&all)?;
    let mut failures = Vec::new();
    for mishap in &search.mishaps {
        let input = &search.inputs[mishap.input];
        failures.push(Failed {
            failure: mishap.failure.clone(),
            input: input.name.to_string_lossy().into(),
            needs: lab.space.changes(&mishap.configuration, None),
            runs: mishap.count,
            command: lab.command_line(&mishap.configuration, &clerk.save(input, "whole")?),
        });
    }
    failures.sort_by(|one, other| one.failure.kind.cmp(&other.failure.kind));
    if let Subject::Application(application) = &lab.subject
        && let Some(record) = application
            .record
            .get()
            .filter(|_| folder.path().join(CASES).is_dir())
    {
        folder.replace(
            &format!("{CASES}/{}", pixelfuzz_store::MANIFEST),
            &pretty(record)?,
        )?;
    }
    let totals = json!({
        "version": VERSION,
        "inputs": search.inputs.len(),
        "runs": search.tried.len(),
        "comparisons": search.comparisons,
        "random_configurations": search.random_rounds,
        "failures": failures,
    });
    folder.replace(FILE_NAME, &pretty(&totals)?)?;
    folder.replace("summary.csv", summary::csv(&all).as_bytes())?;
    folder.replace(
        pixelfuzz_report::FILE_NAME,
        summary::page(search, &all, &failures).as_bytes(),
    )?;
    let has_finding = all.iter().any(|one| one.relation != "flaky")
        || failures
            .iter()
            .any(|one| one.failure.kind == Failure::CRASH);
    Ok((
        summary::text(search, &all, &failures, folder.path()),
        has_finding,
    ))
}
