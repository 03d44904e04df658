//! The output folder, with a JSON file for each violation and the inputs that its commands name.

use std::fs;
use std::path::{Path, PathBuf};

use pixelfuzz_harness::{Error, Result};
use pixelfuzz_models::space::Order;
use pixelfuzz_store::json::{load_versioned, to_bytes};
use pixelfuzz_store::{Folder, MANIFEST, digest};
use serde_json::{Value, json};

use super::experiment::Target;
use super::inputs::Input;
use super::records::{Example, FailureRecord, Reduced, ViolationRecord};
use super::reduction::{Reduction, Reductions};
use super::search::ViolationSearch;
use super::summary;
use super::violation::Violation;

const FILE_NAME: &str = "matrix.json";
/// The version of the whole folder.
const VERSION: u32 = 1;
const VIOLATIONS: &str = "violations";
/// Inputs go into subfolders of this one, because `replay` looks for a manifest two folders up.
const CASES: &str = "cases";

/// Creates the output folder, or opens one that `matrix` has used before.
pub fn open_folder(path: &Path) -> Result<Folder> {
    let (folder, own) = (Folder::open_or_create(path)?, path.join(FILE_NAME));
    let refuse = |cause| Error::new(cause).cure("Give -o another folder.");
    if own.exists() {
        let loaded = load_versioned::<Value>(&own, VERSION);
        loaded.map_err(|cause| refuse(format!("cannot use {}: {cause}", own.display())))?;
    } else if path.read_dir()?.next().is_some() {
        let cause = "already holds other files, which are left as they are";
        return Err(refuse(format!("{} {cause}", path.display())));
    } else {
        folder.replace(FILE_NAME, &to_bytes(&json!({"version": VERSION}))?)?;
    }
    Ok(folder)
}

struct OutputWriter<'a> {
    search: &'a ViolationSearch<'a>,
    folder: &'a Folder,
}

impl OutputWriter<'_> {
    fn save(&self, input: &Input, part: &str) -> Result<PathBuf> {
        let folder = self.folder.path().join(CASES).join(part);
        input
            .save(&folder)
            .map_err(|error| self.folder.cannot_write(&folder, &error))
    }

    fn example(
        &self,
        violation: &Violation,
        input: &Input,
        only: &[Vec<String>; 2],
        part: &str,
    ) -> Result<Example> {
        let path = self.save(input, part)?;
        let commands = violation
            .configurations
            .each_ref()
            .map(|one| self.search.experiment.command_line(one, &path));
        Ok(Example {
            path: path.to_string_lossy().into(),
            size: input.size(),
            only_left: only[0].clone(),
            only_right: only[1].clone(),
            commands,
        })
    }

    fn describe(
        &self,
        violation: &Violation,
        reduction: Option<&Reduction>,
    ) -> Result<ViolationRecord> {
        let space = &self.search.experiment.space;
        let input = &self.search.inputs[violation.input];
        let (_, order, kind) = Order::ALL[violation.order as usize];
        let option = &space.settings[violation.option].name;
        let [left, right] = violation.levels();
        let relation = match (violation.is_flaky, violation.is_direct) {
            (true, _) => "flaky",
            (_, true) => "direct",
            _ => "transitive",
        };
        let reduced = reduction.map(|one| {
            Ok::<_, Error>(Reduced {
                example: self.example(violation, &one.input, &one.only, "reduced")?,
                finished: one.is_finished,
                phases: one.phases.clone(),
            })
        });
        let (configurations, only) = (&violation.configurations, &violation.only);
        let id = digest((configurations, order, input.digest, only));
        let names = || space.settings.iter().map(|setting| setting.name.clone());
        Ok(ViolationRecord {
            version: VERSION,
            file: format!("{VIOLATIONS}/{relation}/{id:016x}.json"),
            claim: format!("{option}: {left} {order} {right}"),
            kind,
            relation,
            option: option.clone(),
            left: left.into(),
            order,
            right: right.into(),
            phase: if violation.is_random {
                "random"
            } else {
                "default"
            },
            occurrences: violation.occurrences,
            configurations: configurations
                .clone()
                .map(|levels| names().zip(levels).collect()),
            needs: space.changes(&violation.configurations[0], Some(violation.option)),
            input: input.name.to_string_lossy().into(),
            example: self.example(violation, input, &violation.only, "whole")?,
            reduced: reduced.transpose()?,
        })
    }

    fn write_violations(&self, all: &[ViolationRecord]) -> Result<()> {
        let path = self.folder.path().join(VIOLATIONS);
        for relation in ["direct", "transitive", "flaky"] {
            let inner = path.join(relation);
            let old = fs::create_dir_all(&inner)
                .and_then(|()| inner.read_dir())
                .map_err(|error| self.folder.cannot_write(&inner, &error))?;
            // Any others are left over from an earlier version of the tool or the space.
            for file in old.flatten().map(|entry| entry.path()) {
                let is_current = all.iter().any(|one| file.ends_with(&one.file));
                if !is_current && file.extension().is_some_and(|end| end == "json") {
                    let _ = fs::remove_file(file);
                }
            }
        }
        all.iter()
            .try_for_each(|one| self.folder.replace(&one.file, &to_bytes(one)?))
    }
}

/// Writes everything that a search has found. Returns the summary to print, and whether there is a
/// violation or a crash.
pub fn write_output(
    search: &ViolationSearch,
    reductions: &Reductions,
    folder: &Folder,
) -> Result<(Vec<String>, bool)> {
    let (writer, experiment) = (OutputWriter { search, folder }, search.experiment);
    let (found, mut all) = (&search.found, Vec::new());
    for (index, violation) in found.violations.iter().enumerate() {
        all.push(writer.describe(violation, reductions.get(&index).and_then(Option::as_ref))?);
    }
    all.sort_by_key(|one| (one.relation == "flaky", one.relation));
    writer.write_violations(&all)?;
    let mut failures = Vec::new();
    for failed in &found.failures {
        let input = &search.inputs[failed.input];
        failures.push(FailureRecord {
            failure: failed.failure.clone(),
            input: input.name.to_string_lossy().into(),
            needs: experiment.space.changes(&failed.configuration, None),
            runs: failed.count,
            command: experiment.command_line(&failed.configuration, &writer.save(input, "whole")?),
        });
    }
    failures.sort_by(|one, other| one.failure.kind.cmp(&other.failure.kind));
    if let Target::Application(application) = &experiment.target
        && let Some(manifest) = application.manifest.get()
        && folder.path().join(CASES).is_dir()
    {
        folder.replace(&format!("{CASES}/{MANIFEST}"), &to_bytes(manifest)?)?;
    }
    let totals = json!({
        "version": VERSION,
        "inputs": search.inputs.len(),
        "runs": found.tried.len(),
        "comparisons": found.comparisons,
        "random_configurations": found.random_rounds,
        "failures": failures,
    });
    folder.replace(FILE_NAME, &to_bytes(&totals)?)?;
    folder.replace("summary.csv", &summary::csv(&all).map_err(Error::new)?)?;
    let page = summary::page(search, &all, &failures);
    folder.replace(pixelfuzz_report::FILE_NAME, page.as_bytes())?;
    let has_crash = failures.iter().any(|one| one.failure.is_crash());
    let has_violation = all.iter().any(|one| one.relation != "flaky");
    let lines = summary::text(search, &all, &failures, folder.path());
    Ok((lines, has_violation || has_crash))
}
