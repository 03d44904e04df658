//! The `pixelfuzz` command. The subcommands are listed in [`commands`].

mod commands;
#[cfg(test)]
mod parser_tests;
mod project;
mod results;
mod signals;
mod status;
mod usage;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use pixelfuzz_console as console;

use commands::CommandLine;
use status::Status;

fn main() -> ExitCode {
    pixelfuzz_harness::supervise_if_asked();
    pixelfuzz_campaign::take_link_key();
    pixelfuzz_launch::debuginfod::enable_if_asked();
    let result = project::complete(std::env::args_os().collect(), CommandLine::command())
        .and_then(|words| CommandLine::try_parse_from(words).map_err(usage::explain))
        .and_then(CommandLine::run);
    let status = result.unwrap_or_else(|error| {
        if signals::was_interrupted() {
            console::notice("interrupted");
            return Status::Interrupted;
        }
        console::error(&error);
        Status::Trouble
    });
    ExitCode::from(status as u8)
}
