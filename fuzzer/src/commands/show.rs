//! `pixelfuzz show`.

use std::path::PathBuf;

use clap::Args;
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Error, Result};

use crate::record::Record;
use crate::{Status, console};

#[derive(Args)]
pub struct Arguments {
    /// A script, or any other file
    file: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let record = Record::of_file(&arguments.file.canonicalize().unwrap_or_default())?;
    if let Some(form) = record
        .map(|record| record.form())
        .filter(|form| form.is_bytes())
    {
        return Err(Error::new(format!(
            "{} is from a campaign of {}, and stands for no script",
            arguments.file.display(),
            form.words()
        ))
        .cure("Look at it with a tool such as xxd."));
    }
    let case = TestCase::load(&arguments.file)?;
    console::result(case.to_string().trim_end())?;
    Ok(Status::Success)
}
