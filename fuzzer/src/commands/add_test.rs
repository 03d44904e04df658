//! `pixelfuzz add-test`: makes a regression script of a finding.

use std::path::{Path, PathBuf};

use clap::{Args, Command};
use pixelfuzz_console::{self as console, shell_words};
use pixelfuzz_harness::case::{Action, read_bytes};
use pixelfuzz_harness::{Error, Result, printable};
use pixelfuzz_store::finding::{CRITICAL_KIND, Finding};
use pixelfuzz_store::input_kind::InputKind;
use pixelfuzz_store::{SCRIPT, user_file};

use super::named_findings;
use crate::Status;
use crate::project::{Project, REGRESSIONS};

const LONGEST_NAME: usize = 60;

#[derive(Args)]
pub struct Arguments {
    /// The ID or the folder of a finding, or an output folder for all its new findings
    #[arg(required = true, value_name = "FINDING")]
    findings: Vec<PathBuf>,
    /// The folder for the scripts [default: the project's regressions, or tests/gui]
    #[arg(short = 'o', value_name = "DIR")]
    output: Option<PathBuf>,
    /// The project's settings [default: pixelfuzz.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, root: &Command) -> Result<Status> {
    let project = Project::find(arguments.config.as_deref(), root)?;
    let suite = arguments
        .output
        .as_ref()
        .or(project.as_ref().map(|one| &one.regressions));
    let suite = suite.map_or(REGRESSIONS.as_ref(), PathBuf::as_path);
    let mut all = Vec::new();
    for name in &arguments.findings {
        all.extend(named_findings::find(name, project.as_ref())?);
    }
    if let Some((finding, _)) = all.iter().find(|(one, _)| !one.has_replayed()) {
        return Err(Error::new(format!("the finding {} is not confirmed, so its script may show nothing", printable(&finding.id)))
            .cure("If it is pending, run `pixelfuzz triage` on its campaign first. Or name only the other findings."));
    }
    for (finding, folder) in &all {
        let path = write(finding, folder, suite)?;
        console::result(format_args!(
            "{} fails until this is fixed: {}",
            shell_words([path]),
            printable(&finding.title)
        ))?;
    }
    if all.is_empty() {
        console::notice("there is no new finding");
    }
    Ok(Status::Success)
}

/// A file name from the words of a signature.
fn stem_of(finding: &Finding) -> String {
    let words = finding
        .signature
        .split(|one: char| !one.is_ascii_alphanumeric() && one != '_');
    let mut stem = words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-")
        .to_lowercase();
    stem.truncate(LONGEST_NAME);
    Some(stem.trim_end_matches('-'))
        .filter(|stem| !stem.is_empty())
        .unwrap_or("finding")
        .into()
}

/// Never replaces another script. Returns the file's path.
fn write(finding: &Finding, folder: &Path, suite: &Path) -> Result<PathBuf> {
    let (kind, script) = (finding.run.input_kind(), folder.join(SCRIPT));
    let case = kind.read(&script)?;
    for secret in case.actions.iter().flat_map(Action::secrets) {
        console::warning(format_args!(
            "the script types ${0}, so set {0} wherever it runs",
            secret.variable
        ));
    }
    let (bytes, ending) = match kind {
        InputKind::Input => (read_bytes(&script)?, ""),
        InputKind::DriverInput => (read_bytes(&script)?, ".raw"),
        InputKind::Actions | InputKind::WithDocument => {
            let mut bytes = case.to_bytes_with(finding.kind == CRITICAL_KIND);
            let second_line = bytes
                .iter()
                .position(|byte| *byte == b'\n')
                .map_or(bytes.len(), |end| end + 1);
            bytes.splice(
                second_line..second_line,
                format!("# {}\n", printable(&finding.title)).into_bytes(),
            );
            (bytes, ".pf")
        }
    };
    std::fs::create_dir_all(suite).map_err(|error| user_file::cannot_write(suite, error))?;
    let (stem, mut number) = (stem_of(finding), 1);
    let mut path = suite.join(format!("{stem}{ending}"));
    while path.symlink_metadata().is_ok() && !read_bytes(&path).is_ok_and(|old| old == bytes) {
        number += 1;
        path = suite.join(format!("{stem}-{number}{ending}"));
    }
    user_file::write(&path, bytes).map(|()| path)
}
