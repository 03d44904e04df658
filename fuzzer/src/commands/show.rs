//! `pixelfuzz show`.

use std::path::PathBuf;

use clap::Args;
use pixelfuzz_harness::Result;
use pixelfuzz_harness::case::TestCase;

use crate::{Status, console};

#[derive(Args)]
pub struct Arguments {
    /// A script, or any other file
    file: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let case = TestCase::load(&arguments.file)?;
    console::result(case.to_string().trim_end())?;
    Ok(Status::Success)
}
