//! The flags with which a campaign or `report` hands its results to a build server.

use std::path::{Path, PathBuf};

use clap::Args;
use pixelfuzz_harness::Result;
use pixelfuzz_report::markdown;
use pixelfuzz_report::sarif::{Alert, Sarif};
use pixelfuzz_store::contents::Contents;
use pixelfuzz_store::finding::{Finding, Severity};
use pixelfuzz_store::stack_frame::file_name;
use pixelfuzz_store::user_file;

use crate::Status;
use crate::project::FILE_NAME;

#[derive(Args)]
#[command(next_help_heading = "Results for a build server")]
pub struct ResultOptions {
    /// Exit with 1 if there is a finding that is not known
    #[arg(long)]
    fail_on_finding: bool,
    /// The same, but only from this severity up
    #[arg(long, value_name = "SEVERITY", conflicts_with = "fail_on_finding")]
    fail_on: Option<Severity>,
    /// Write the findings to this file as SARIF, for code scanning
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Write a summary to this file as Markdown, for the job or a comment
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
}

/// The files that those flags name, which have been found fit to be written.
pub struct ResultFiles<'a> {
    sarif: Option<Sarif>,
    summary: Option<&'a Path>,
}

impl ResultOptions {
    pub fn reserve(&self) -> Result<ResultFiles<'_>> {
        let summary = self.summary.as_deref();
        summary.map_or(Ok(()), |path| user_file::reserve(path, markdown::MARK))?;
        let sarif = self.sarif.as_deref().map(Sarif::new).transpose()?;
        Ok(ResultFiles { sarif, summary })
    }

    pub fn status(&self, findings: &[Finding]) -> Status {
        let least = self
            .fail_on
            .or(self.fail_on_finding.then_some(Severity::Low));
        let fails = |one: &Finding| one.fails() && least.is_some_and(|least| one.severity <= least);
        Status::finding_if(findings.iter().any(fails))
    }
}

impl ResultFiles<'_> {
    pub fn are_wanted(&self) -> bool {
        self.sarif.is_some() || self.summary.is_some()
    }

    pub fn save(self, contents: &Contents) -> Result<()> {
        if let Some(path) = self.summary {
            user_file::write(path, markdown::summary(contents))?;
        }
        let alert = |finding: &Finding| {
            let program = finding
                .run
                .settings()
                .command
                .into_iter()
                .next()
                .unwrap_or_default();
            let program = program.to_string_lossy();
            let has_project = Path::new(FILE_NAME).is_file();
            Alert::of(
                finding,
                if has_project {
                    FILE_NAME
                } else {
                    file_name(&program)
                },
            )
        };
        let alerts: Vec<_> = contents.findings().iter().filter_map(alert).collect();
        self.sarif.map_or(Ok(()), |sarif| sarif.save(&alerts))
    }
}
