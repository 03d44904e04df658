//! `pixelfuzz report`.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use clap::Args;
use pixelfuzz_harness::{Error, Result, printable};

use crate::Status;
use pixelfuzz_console as console;
use pixelfuzz_report as report;
use pixelfuzz_report::Contents;
use pixelfuzz_triage::findings;

#[derive(Args)]
pub struct Arguments {
    /// A campaign's output folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Where the page goes [default: report.html in the campaign's folder]
    #[arg(short = 'o', value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let folder = pixelfuzz_store::layout::require_campaign_in(&arguments.folder)?;
    let contents = Contents::read(&folder);
    for damage in &contents.damage {
        console::warning(damage);
    }
    let (page, own) = (report::page(&contents), folder.join(report::FILE_NAME));
    let path = arguments.output.as_ref().unwrap_or(&own);
    let written = match &arguments.output {
        Some(path) => std::fs::write(path, page),
        None => replace(&folder, path, &page),
    };
    written.map_err(|error| {
        Error::new(format!("cannot write {}: {error}", path.display()))
            .cure("Give -o a file that you may write.")
    })?;

    let findings: Vec<_> = contents
        .findings
        .into_iter()
        .map(|one| one.finding)
        .collect();
    let permissions = contents
        .record
        .map(|record| record.permissions())
        .unwrap_or_default();
    let mut lines = vec![format!(
        "The report is {}",
        printable(&path.to_string_lossy())
    )];
    lines.extend(findings::summary(&findings, &folder, &permissions));
    console::result(lines.join("\n")).map(|_| Status::Success)
}

/// The campaign may be writing the same page.
fn replace(folder: &Path, path: &Path, page: &str) -> std::io::Result<()> {
    let usual = std::fs::Permissions::from_mode(0o666);
    let mut draft = tempfile::Builder::new()
        .permissions(usual)
        .tempfile_in(folder)?;
    draft.write_all(page.as_bytes())?;
    Ok(draft.persist(path).map(drop)?)
}
