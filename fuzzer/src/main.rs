//! The `pixelfuzz` command.

mod commands;
mod debugger;
#[cfg(test)]
mod parser_tests;
mod transcript;
mod viewing;

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Parser, Subcommand};
use pixelfuzz_campaign as campaign;
use pixelfuzz_console as console;
use pixelfuzz_launch::afl_compat;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use commands::{cmin, coverage, doctor, fuzz, generate, manual, minimize, replay, show};

/// Fuzzes graphical applications: no source, harness, display or root needed.
#[derive(Parser)]
#[command(
    version,
    disable_version_flag = true,
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    arg_required_else_help = true,
    override_usage = "pixelfuzz [OPTIONS] -o <DIR> [-g [DRIVER]] -- <TARGET>...\n       pixelfuzz <COMMAND>",
    after_help = "Example: pixelfuzz -o out -g -- mate-calculator"
)]
struct CommandLine {
    // -V is taken, as in afl-fuzz.
    /// Print version
    #[arg(long, action = clap::ArgAction::Version)]
    version: (),
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    campaign: fuzz::Arguments,
}

#[derive(Subcommand)]
enum Command {
    /// Run a campaign (the default)
    Fuzz(Box<fuzz::Arguments>),
    /// Run test cases and tell how each ends
    Replay(replay::Arguments),
    /// Shorten a test case to the few steps that show its bug
    #[command(alias = "minimise")]
    Minimize(minimize::Arguments),
    /// Write a campaign's report.html anew
    Report(commands::report::Arguments),
    /// Minimise and confirm the findings that a campaign has left unfinished
    Triage(commands::triage::Arguments),
    /// Copy those few test cases that reach all that many do
    Cmin(cmin::Arguments),
    /// Tell which functions and lines test cases reach
    Coverage(coverage::Arguments),
    /// Write down your own use of an application as a script
    Record(commands::record::Arguments),
    /// Make test cases from an action set
    Generate(generate::Arguments),
    /// Print any test case as a script
    Show(show::Arguments),
    /// Print the constraints that a test case meets, or solve those of a small program
    Solve(Box<commands::solve::Arguments>),
    /// Draw an application's state machine: its states, dead ends and crashes
    Learn(Box<commands::learn::Arguments>),
    /// Learn and check what a sanitizer, a validator or a text field does to text
    #[command(subcommand)]
    Sanitizer(commands::sanitizer::Command),
    /// Find results that break the declared orders between configurations
    Matrix(Box<commands::matrix::Arguments>),
    /// Check that this machine has what a campaign needs
    Doctor,
    /// Print a script that completes these commands and flags in a shell
    Completions(manual::Completions),
    /// Write the pages for man
    #[command(hide = true)]
    Manual(manual::Manual),
}

/// How a command ends. The numbers are its exit status.
#[derive(Clone, Copy)]
enum Status {
    Success = 0,
    Finding = 1,
    Trouble = 2,
    Interrupted = 130,
}

fn main() -> ExitCode {
    pixelfuzz_harness::supervise_if_asked();
    campaign::take_link_key();
    let arguments = match CommandLine::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => {
            let flag = error
                .get(ContextKind::InvalidArg)
                .filter(|_| error.kind() == ErrorKind::UnknownArgument);
            let lack = flag.and_then(|flag| afl_compat::unsupported_flag(&flag.to_string()));
            console::error(&lack.unwrap_or_else(|| with_advice(error).exit()));
            return ExitCode::from(Status::Trouble as u8);
        }
    };
    let stop = Arc::new(AtomicBool::new(false));
    let result = match arguments
        .command
        .unwrap_or(Command::Fuzz(Box::new(arguments.campaign)))
    {
        Command::Fuzz(arguments) => fuzz::run(&arguments, stop_on_signals(&stop)),
        Command::Replay(arguments) => replay::run(&arguments, stop_on_signals(&stop)),
        Command::Minimize(arguments) => minimize::run(&arguments, stop_on_signals(&stop)),
        Command::Cmin(arguments) => cmin::run(&arguments, stop_on_signals(&stop)),
        Command::Coverage(arguments) => coverage::run(&arguments, stop_on_signals(&stop)),
        Command::Record(arguments) => commands::record::run(&arguments, stop_on_signals(&stop)),
        Command::Report(arguments) => commands::report::run(&arguments),
        Command::Triage(arguments) => commands::triage::run(&arguments, stop_on_signals(&stop)),
        Command::Show(arguments) => show::run(&arguments),
        Command::Generate(arguments) => generate::run(&arguments),
        Command::Solve(arguments) => commands::solve::run(&arguments, &stop),
        Command::Learn(arguments) => commands::learn::run(&arguments, stop_on_signals(&stop)),
        Command::Sanitizer(command) => commands::sanitizer::run(&command, &stop),
        Command::Matrix(arguments) => commands::matrix::run(&arguments, stop_on_signals(&stop)),
        Command::Doctor => doctor::run(),
        Command::Completions(arguments) => arguments.run(),
        Command::Manual(arguments) => arguments.run(),
    };
    let status = result.unwrap_or_else(|error| {
        if stop.load(Ordering::Relaxed) {
            console::notice("interrupted");
            return Status::Interrupted;
        }
        console::error(&error);
        Status::Trouble
    });
    ExitCode::from(status as u8)
}

/// A stray word is nearly always a target without its `--`, or a command in the wrong place.
fn with_advice(mut error: clap::Error) -> clap::Error {
    let word = error
        .get(ContextKind::InvalidArg)
        .or(error.get(ContextKind::InvalidSubcommand));
    let is_stray = matches!(
        error.kind(),
        ErrorKind::UnknownArgument | ErrorKind::InvalidSubcommand
    );
    // After -g, such a word passes for a driver.
    let lacks_target = error.kind() == ErrorKind::MissingRequiredArgument
        && word.is_some_and(|word| word.to_string().contains("TARGET"));
    if lacks_target || (is_stray && word.is_some_and(|word| !word.to_string().starts_with('-'))) {
        let tips = [
            "the target goes after `--`, as in: pixelfuzz -o out -g -- mate-calculator",
            "a command such as replay goes before all flags",
        ];
        error.insert(
            ContextKind::Suggested,
            ContextValue::StyledStrs(tips.map(Into::into).into()),
        );
    }
    error
}

fn stop_on_signals(stop: &Arc<AtomicBool>) -> &Arc<AtomicBool> {
    // Under nohup a hang-up is ignored, and must stay so.
    let hang_up = std::io::IsTerminal::is_terminal(&std::io::stderr()).then_some(SIGHUP);
    for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up) {
        // Should this fail, the signal kills us, and the sandbox ends with us all the same.
        let _ = signal_hook::flag::register(signal, stop.clone());
    }
    stop
}
