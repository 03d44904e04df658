//! `pixelfuzz report`: makes the report of one campaign or of several, and lists their findings.

use std::path::PathBuf;

use clap::Args;
use pixelfuzz_console as console;
use pixelfuzz_harness::{Error, Result, printable};
use pixelfuzz_report as report;
use pixelfuzz_store::contents::Contents;
use pixelfuzz_store::layout::require_campaigns_in;
use pixelfuzz_store::manifest::Manifest;
use pixelfuzz_store::{atomic, user_file};

use crate::Status;
use crate::results::ResultOptions;

#[derive(Args)]
pub struct Arguments {
    /// A campaign's output folder; several campaigns get one report
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// Where the page goes [default: report.html in the campaign's folder]
    #[arg(short = 'o', value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    results: ResultOptions,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let mut campaigns = Vec::new();
    for folder in &arguments.folders {
        campaigns.extend(require_campaigns_in(folder)?);
    }
    let path = match (&arguments.output, &campaigns[..], &arguments.folders[..]) {
        (Some(path), ..) => path.clone(),
        (None, [only], _) | (None, _, [only]) => only.join(report::FILE_NAME),
        _ => {
            return Err(
                Error::new("the report of several folders has no place of its own")
                    .cure("Add: -o FILE"),
            );
        }
    };
    let files = arguments.results.reserve()?;
    let mut contents = Contents::read(&campaigns[0]);
    for other in &campaigns[1..] {
        contents.merge(Contents::read(other));
    }
    contents.damage.iter().for_each(console::warning);
    let page = report::page(&contents);
    match &arguments.output {
        Some(path) => user_file::write(path, page)?,
        None => atomic::replace(&path, page.as_bytes()).map_err(|error| {
            user_file::cannot_write(&path, error).cure("Give -o a file that you may write.")
        })?,
    }
    files.save(&contents)?;

    let permissions = contents.manifest.as_ref().map(Manifest::permissions);
    let permissions = permissions.unwrap_or_default();
    let mut lines = contents
        .coverage
        .as_ref()
        .map(report::changed_lines)
        .unwrap_or_default();
    lines.push(printable(&format!("The report is {}", path.display())));
    for campaign in &campaigns {
        let own = contents
            .findings
            .iter()
            .filter(|one| one.campaign == *campaign);
        let own: Vec<_> = own.map(|one| one.finding.clone()).collect();
        lines.extend(report::summary(&own, campaign, &permissions));
    }
    console::result(lines.join("\n"))?;
    Ok(arguments.results.status(&contents.findings()))
}
