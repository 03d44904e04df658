//! `pixelfuzz show`: prints any test case as a script.

use std::path::PathBuf;

use clap::Args;
use pixelfuzz_harness::case::{TestCase, read_bytes};
use pixelfuzz_harness::{Error, Result};

use crate::Status;
use pixelfuzz_console as console;
use pixelfuzz_store::manifest::Manifest;

#[derive(Args)]
pub struct Arguments {
    /// A script, or any other file
    file: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let manifest = Manifest::of_file(&arguments.file.canonicalize().unwrap_or_default())?;
    if let Some(kind) = manifest
        .map(|manifest| manifest.input_kind())
        .filter(|kind| kind.is_bytes())
    {
        return Err(Error::new(format!(
            "{} is from a campaign of {}, so it cannot be shown as a script",
            arguments.file.display(),
            kind.words()
        ))
        .cure("Look at it with a tool such as xxd."));
    }
    let case = TestCase::load(&arguments.file)?;
    let fails_on_criticals = TestCase::fails_on_criticals(&read_bytes(&arguments.file)?);
    let script = case
        .with_actions(case.actions.clone())
        .to_bytes_with(fails_on_criticals);
    console::result(String::from_utf8_lossy(&script).trim_end())?;
    Ok(Status::Success)
}
