//! `pixelfuzz completions`: prints a completion script for a shell.

use clap::Args;
use pixelfuzz_console as console;
use pixelfuzz_harness::Result;

use crate::Status;

#[derive(Args)]
pub struct Arguments {
    /// The shell
    shell: clap_complete::Shell,
}

pub fn run(arguments: &Arguments, mut command: clap::Command) -> Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "pixelfuzz", &mut script);
    console::raw_result(&script).map(|_| Status::Success)
}
