//! `pixelfuzz sanitizer`, which only has subcommands.

mod apply;
mod check;
mod draw;
mod learn;

use pixelfuzz_harness::Result;

use crate::Status;
use crate::signals::stop_flag;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

subcommands! {
    /// Learn what a command or a text field does to text
    Learn(learn, stop_flag()),
    /// Prove a property of a model, or print a text that breaks it
    Check(check),
    /// Answer each line of standard input as a model does
    Apply(apply),
    /// Write a page with the picture of a model
    Draw(draw),
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    arguments.command.run()
}
