//! `pixelfuzz completions` and `pixelfuzz manual`, which describe the command line to shells and to `man`.

use std::path::PathBuf;

use clap::{Args, CommandFactory};
use clap_complete::Shell;
use pixelfuzz_harness::{Error, Result};

use crate::CommandLine;
use crate::Status;
use pixelfuzz_console as console;

#[derive(Args)]
pub struct Completions {
    /// The shell
    shell: Shell,
}

#[derive(Args)]
pub struct Manual {
    /// The folder for them
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Completions {
    pub fn run(&self) -> Result<Status> {
        let mut script = Vec::new();
        clap_complete::generate(
            self.shell,
            &mut CommandLine::command(),
            "pixelfuzz",
            &mut script,
        );
        console::raw_result(&script).map(|_| Status::Success)
    }
}

impl Manual {
    pub fn run(&self) -> Result<Status> {
        let command = CommandLine::command().disable_help_subcommand(true);
        let written = std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(command, &self.folder));
        written.map(|()| Status::Success).map_err(|error| {
            Error::new(format!(
                "cannot write in {}: {error}",
                self.folder.display()
            ))
            .cure("Give a folder that you may write.")
        })
    }
}
