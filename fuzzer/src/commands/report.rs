//! `pixelfuzz report`: makes a campaign's report again, and lists its findings.

use std::path::PathBuf;

use clap::Args;
use pixelfuzz_console as console;
use pixelfuzz_harness::{Result, printable};
use pixelfuzz_report as report;
use pixelfuzz_store::contents::Contents;
use pixelfuzz_store::layout::require_campaign_in;
use pixelfuzz_store::manifest::Manifest;
use pixelfuzz_store::{atomic, user_file};

use crate::Status;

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
    let folder = require_campaign_in(&arguments.folder)?;
    let contents = Contents::read(&folder);
    contents.damage.iter().for_each(console::warning);
    let (page, own) = (report::page(&contents), folder.join(report::FILE_NAME));
    let path = arguments.output.as_ref().unwrap_or(&own);
    match &arguments.output {
        Some(path) => user_file::write(path, page)?,
        None => atomic::replace(path, page.as_bytes()).map_err(|error| {
            user_file::cannot_write(path, error).cure("Give -o a file that you may write.")
        })?,
    }
    let permissions = contents.manifest.as_ref().map(Manifest::permissions);
    let permissions = permissions.unwrap_or_default();
    let mut lines = vec![printable(&format!("The report is {}", path.display()))];
    lines.extend(report::summary(&contents.findings(), &folder, &permissions));
    console::result(lines.join("\n")).map(|_| Status::Success)
}
