//! `pixelfuzz learn`: learns the state machine of an application.

mod alphabet;
mod compare;
mod seeds;

use std::path::PathBuf;

use clap::Args;
use pixelfuzz_analyses::learning;
use pixelfuzz_analyses::learning::alphabet::Filters;
use pixelfuzz_analyses::learning::{LearnOptions, OutputOptions};
use pixelfuzz_harness::Result;

use crate::Status;
use crate::signals::stop_flag;

#[derive(Args)]
#[command(
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    after_help = "Example: pixelfuzz learn -o model.dot -- mate-calculator"
)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// The DOT file to write; the JSON, the HTML page and the findings go beside it
    #[arg(short = 'o', value_name = "FILE", required = true)]
    output: Option<PathBuf>,
    /// The input actions (words), one on each line [default: those of the widgets on each screen]
    #[arg(long, value_name = "FILE", conflicts_with_all = Filters::FLAGS)]
    alphabet: Option<PathBuf>,
    #[command(flatten)]
    flags: OutputOptions,
    #[command(flatten)]
    options: LearnOptions,
}

subcommands! {
    /// Write the list of input actions for `learn`, from the application or from dumps of uiautomator
    Alphabet(alphabet, stop_flag()),
    /// Print the shortest script on which two models, or a model and a build, differ
    Compare(compare, stop_flag()),
    /// Write scripts that take each transition of a model, as seeds for a campaign
    Seeds(seeds),
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    if let Some(command) = &arguments.command {
        return command.run();
    }
    let alphabet = arguments.alphabet.as_deref();
    let words = alphabet.map(learning::alphabet::load).transpose()?;
    let output = arguments.output.clone().unwrap_or_default();
    let (options, flags) = (&arguments.options, &arguments.flags);
    learning::learn(options, words, &output, flags, stop_flag()).map(|()| Status::Success)
}
