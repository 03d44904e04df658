//! The subcommands. Each is a module with its flags in `Arguments` and a function `run`.

/// Defines `Command` and its dispatch from a list of `Name(module)`, each with its line of help.
/// An expression after the module becomes the second argument of its `run`.
macro_rules! subcommands {
    ($($(#[$attribute:meta])* $name:ident($module:ident $(, $argument:expr)?),)*) => {
        #[derive(clap::Subcommand)]
        enum Command {
            $($(#[$attribute])* $name(Box<$module::Arguments>),)*
        }

        impl Command {
            fn run(&self) -> pixelfuzz_harness::Result<crate::Status> {
                match self {
                    $(Self::$name(arguments) => $module::run(arguments $(, $argument)?),)*
                }
            }
        }
    };
}

mod accept;
mod add_test;
mod cmin;
mod compare;
mod completions;
mod coverage;
mod doctor;
mod fuzz;
mod generate;
mod init;
mod learn;
mod manual;
mod matrix;
mod minimize;
mod named_findings;
mod record;
mod replay;
mod report;
mod sanitizer;
mod show;
mod solve;
mod triage;

use clap::{CommandFactory, Parser};
use pixelfuzz_harness::Result;

use crate::Status;
use crate::signals::stop_flag;

subcommands! {
    /// Run a campaign (the default)
    Fuzz(fuzz, stop_flag()),
    /// Try a target, and write the project's pixelfuzz.toml
    Init(init, (CommandLine::command(), stop_flag())),
    /// Run test cases and print the outcome of each
    Replay(replay, stop_flag()),
    /// Shorten a test case to the few steps that show its bug
    #[command(alias = "minimise")]
    Minimize(minimize, stop_flag()),
    /// List findings as known, so that they fail no later campaign
    Accept(accept, &CommandLine::command()),
    /// Make a regression script of a finding
    AddTest(add_test, &CommandLine::command()),
    /// Make the report of one campaign or of several again
    Report(report),
    /// Minimise and confirm the findings that a campaign has left unfinished
    Triage(triage, stop_flag()),
    /// Minimise a corpus: keep a few test cases with the same coverage
    Cmin(cmin, stop_flag()),
    /// Report the functions and lines that test cases cover
    Coverage(coverage, stop_flag()),
    /// Find the shortest script after which two builds show different screens
    Compare(compare, stop_flag()),
    /// Record your clicks and keys as a script
    Record(record, stop_flag()),
    /// Make test cases from an action set
    Generate(generate),
    /// Print any test case as a script
    Show(show),
    /// Print a test case's path constraints, solve a program in the constraint language, or find the sinks of JavaScript
    Solve(solve),
    /// Learn an application's state machine, with its dead ends and crashes
    Learn(learn),
    /// Learn and check an input sanitizer (such as an HTML escaper), a validator or a text field
    Sanitizer(sanitizer),
    /// Run a program under many configurations and report results that disagree
    Matrix(matrix, stop_flag()),
    /// Check that this machine, or an Android device, has what a campaign needs
    Doctor(doctor, stop_flag()),
    /// Print a script that completes these commands and flags in a shell
    Completions(completions, CommandLine::command()),
    /// Write the pages for man
    #[command(hide = true)]
    Manual(manual, CommandLine::command()),
}

/// Fuzzes graphical applications: no source, harness, display or root needed.
#[derive(Parser)]
#[command(
    version,
    disable_version_flag = true,
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    arg_required_else_help = true,
    override_usage = "pixelfuzz [OPTIONS] -o <DIR> [-g [DRIVER]] -- <TARGET>...\n       pixelfuzz [OPTIONS]    (with a pixelfuzz.toml)\n       pixelfuzz <COMMAND>",
    after_help = "Example: pixelfuzz -o out -g -- mate-calculator"
)]
pub struct CommandLine {
    // -V is taken, as in afl-fuzz.
    /// Print version
    #[arg(long, action = clap::ArgAction::Version)]
    version: (),
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    campaign: fuzz::Arguments,
}

impl CommandLine {
    pub fn run(self) -> Result<Status> {
        self.command
            .unwrap_or(Command::Fuzz(Box::new(self.campaign)))
            .run()
    }
}
