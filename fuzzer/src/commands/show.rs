//! `pixelfuzz show`: prints any test case as a script.

use std::path::PathBuf;

use clap::Args;
use pixelfuzz_console as console;
use pixelfuzz_harness::case::{TestCase, read_bytes};
use pixelfuzz_harness::{Error, Result};
use pixelfuzz_store::manifest::Manifest;

use crate::Status;

#[derive(Args)]
pub struct Arguments {
    /// A script, or any other file
    file: PathBuf,
}

pub fn run(Arguments { file }: &Arguments) -> Result<Status> {
    let manifest = Manifest::of_file(&file.canonicalize().unwrap_or_default())?;
    let kind = manifest.as_ref().map(Manifest::input_kind);
    if let Some(kind) = kind.filter(|kind| kind.is_bytes()) {
        return Err(Error::new(format!(
            "{} is from a campaign of {}, so it cannot be shown as a script",
            file.display(),
            kind.words()
        ))
        .cure("Look at it with a tool such as xxd."));
    }
    let case = TestCase::load(file)?;
    let fails_on_criticals = TestCase::fails_on_criticals(&read_bytes(file)?);
    let script = case
        .with_actions(case.actions.clone())
        .to_bytes_with(fails_on_criticals);
    console::result(String::from_utf8_lossy(&script).trim_end())?;
    Ok(Status::Success)
}
