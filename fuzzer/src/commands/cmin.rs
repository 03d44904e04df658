//! `pixelfuzz cmin`: copies the fewest test cases that keep the coverage of a corpus.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Args;
use pixelfuzz_analyses::corpus;
use pixelfuzz_console::{self as console, count};
use pixelfuzz_harness::{Error, Result};
use pixelfuzz_launch::cases::TargetOptions;
use pixelfuzz_launch::target;
use pixelfuzz_store::user_file;

use crate::Status;

#[derive(Args)]
pub struct Arguments {
    /// A folder of test cases, or a campaign's output folder
    #[arg(short = 'i', value_name = "DIR")]
    input: PathBuf,
    /// A new or empty folder for the test cases that are kept
    #[arg(short = 'o', value_name = "DIR")]
    output: PathBuf,
    /// Keep only crashes and hangs: the shortest test case of each bug
    #[arg(short = 'C')]
    crashes: bool,
    #[command(flatten)]
    options: TargetOptions,
}

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    if let Some(path) = arguments.options.case_after_gui_flag() {
        let cause = format!("-g {}: it is not a driver", path.display());
        return Err(
            Error::new(cause).cure("Give a .py file or an executable one, or leave -g out.")
        );
    }
    let parts: &[_] = if arguments.crashes {
        &["crashes", "hangs"]
    } else {
        &["queue"]
    };
    let mut cases = arguments
        .options
        .load(std::slice::from_ref(&arguments.input), parts)?;
    cases.sort_by_cached_key(|one| (one.case.actions.len(), one.case.to_bytes().len()));
    user_file::create_empty_folder(&arguments.output)?;
    let mut chosen = Vec::new();
    if let Some(first) = cases.first() {
        let (mut device, reset_options) = arguments.options.open(first, None, stop)?;
        target::choose_reset_for(cases.len(), &mut *device, reset_options, stop)?;
        chosen = corpus::minimize(&mut *device, &cases, arguments.crashes)?;
    }
    for position in &chosen {
        copy(&cases[*position].file, &arguments.output)?;
    }
    let all = count(cases.len(), "test case", "test cases");
    console::result(format!("Kept {} of {all}.", chosen.len())).map(|_| Status::Success)
}

/// Files with the same name get a number in front, since their extension has a meaning.
fn copy(file: &Path, folder: &Path) -> Result<()> {
    let name = file.file_name().unwrap_or_default();
    let (mut path, mut number) = (folder.join(name), 1);
    while path.exists() {
        number += 1;
        path = folder.join(format!("{number}-{}", name.display()));
    }
    std::fs::copy(file, &path).map_err(|error| user_file::cannot_write(&path, error))?;
    Ok(())
}
