//! `pixelfuzz accept`: lists findings as known, so that they fail no later campaign.

use std::path::{Path, PathBuf};

use clap::{Args, Command};
use pixelfuzz_console::{self as console, count};
use pixelfuzz_harness::{Error, Result, printable};
use pixelfuzz_store::known::{HEADER, KnownList};
use pixelfuzz_store::user_file;
use toml_edit::{Array, DocumentMut, Value};

use super::named_findings;
use crate::Status;
use crate::project::{FILE_NAME, Known, Project};

#[derive(Args)]
pub struct Arguments {
    /// The ID or the folder of a finding, or an output folder for all its new findings
    #[arg(required = true, value_name = "FINDING")]
    findings: Vec<PathBuf>,
    /// The list to add them to [default: that of the project]
    #[arg(long, value_name = "FILE")]
    known: Option<PathBuf>,
    /// The project's settings [default: pixelfuzz.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, root: &Command) -> Result<Status> {
    let project = Project::find(arguments.config.as_deref(), root)?;
    let mut signatures = Vec::new();
    for name in &arguments.findings {
        for (finding, _) in named_findings::find(name, project.as_ref())? {
            // A later campaign may meet the same bug by one of its other symptoms first.
            let symptoms = finding.merged.into_iter().map(|one| one.signature);
            signatures.extend(
                [finding.signature]
                    .into_iter()
                    .chain(symptoms)
                    .map(|one| printable(&one)),
            );
        }
    }
    let (file, added) = match (&arguments.known, &project) {
        (Some(file), _)
        | (
            None,
            Some(Project {
                known: Known::File(file),
                ..
            }),
        ) => (file, add_to_list(file, signatures)?),
        (
            None,
            Some(Project {
                known: Known::Lines(lines),
                file,
                ..
            }),
        ) => {
            let new = missing(&KnownList::of_lines(lines), signatures);
            (file, add_to_project(file, &new).map(|()| new)?)
        }
        (None, None) => {
            return Err(
                Error::new(format!("there is no {FILE_NAME} here to list findings in"))
                    .cure("Make one with `pixelfuzz init`, or add: --known FILE"),
            );
        }
    };
    let heading = match added.len() {
        0 => format!("There is nothing to add to {}.", file.display()),
        number => format!(
            "Added {} to {}:",
            count(number, "signature", "signatures"),
            file.display()
        ),
    };
    let lines = [heading]
        .into_iter()
        .chain(added.iter().map(|one| format!("  {one}")));
    console::result(lines.collect::<Vec<_>>().join("\n")).map(|_| Status::Success)
}

fn missing(known: &KnownList, mut signatures: Vec<String>) -> Vec<String> {
    signatures.sort();
    signatures.dedup();
    signatures.retain(|one| !known.contains(one));
    signatures
}

fn add_to_list(file: &Path, signatures: Vec<String>) -> Result<Vec<String>> {
    let (known, mut text) = if file.exists() {
        (KnownList::load(file)?, user_file::read(file)?)
    } else {
        (KnownList::default(), format!("{HEADER} 1\n"))
    };
    let new = missing(&known, signatures);
    text.extend((!text.is_empty() && !text.ends_with('\n')).then_some('\n'));
    text.extend(new.iter().map(|one| format!("{one}\n")));
    if !new.is_empty() {
        user_file::write(file, text)?;
    }
    Ok(new)
}

/// Each goes on a line of its own, and the rest of the file stays as it is written.
fn add_to_project(file: &Path, signatures: &[String]) -> Result<()> {
    let mut document: DocumentMut = user_file::read(file)?.parse().map_err(Error::new)?;
    let item = document
        .entry("known")
        .or_insert(toml_edit::value(Array::new()));
    let Some(list) = item.as_array_mut().filter(|_| !signatures.is_empty()) else {
        return Ok(());
    };
    // A comment after the last entry must stay on that entry's line.
    let (has_comma, index) = (list.trailing_comma(), list.len().wrapping_sub(1));
    let of_last = list.get_mut(index).filter(|_| !has_comma).and_then(|one| {
        let suffix = one.decor().suffix()?.as_str()?.to_owned();
        one.decor_mut().set_suffix("");
        Some(suffix)
    });
    let mut before = of_last.unwrap_or_default() + list.trailing().as_str().unwrap_or_default();
    for signature in signatures {
        let prefix = format!("{}\n    ", std::mem::take(&mut before).trim_end());
        list.push_formatted(Value::from(signature).decorated(prefix, ""));
    }
    list.set_trailing_comma(true);
    list.set_trailing("\n");
    user_file::write(file, document.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_stay_where_they_are() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for (before, after) in [
            (
                "# Ours.\nknown = []\nseconds = 1\n",
                "# Ours.\nknown = [\n    \"b\",\n]\nseconds = 1\n",
            ),
            (
                "known = [\n  \"a\", # May\n]\n",
                "known = [\n  \"a\", # May\n    \"b\",\n]\n",
            ),
            (
                "known = [\n  \"a\" # May\n]\n",
                "known = [\n  \"a\", # May\n    \"b\",\n]\n",
            ),
            ("seconds = 1", "seconds = 1\nknown = [\n    \"b\",\n]\n"),
        ] {
            std::fs::write(file.path(), before).unwrap();
            add_to_project(file.path(), &["b".into()]).unwrap();
            assert_eq!(std::fs::read_to_string(file.path()).unwrap(), after);
        }
    }
}
