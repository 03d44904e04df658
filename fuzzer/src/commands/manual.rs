//! `pixelfuzz manual`: writes the pages for `man`.

use std::path::PathBuf;

use clap::Args;
use pixelfuzz_harness::Result;
use pixelfuzz_store::user_file;

use crate::Status;

#[derive(Args)]
pub struct Arguments {
    /// The folder for the pages
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(Arguments { folder }: &Arguments, command: clap::Command) -> Result<Status> {
    let command = command.disable_help_subcommand(true);
    let written =
        std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command, folder));
    written.map_err(|error| user_file::cannot_write(folder, error))?;
    Ok(Status::Success)
}
