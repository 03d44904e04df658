//! `pixelfuzz manual`: writes the pages for `man`.

use std::path::PathBuf;

use clap::Args;
use pixelfuzz_harness::{Error, Result};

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
    written.map(|()| Status::Success).map_err(|error| {
        Error::new(format!("cannot write in {}: {error}", folder.display()))
            .cure("Give a folder that you may write.")
    })
}
