//! `pixelfuzz sanitizer`.

mod check;
mod judge;
mod learn;
mod properties;
mod verdicts;

use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Subcommand;
use pixelfuzz_harness::{Error, Result};
use pixelfuzz_models::symbolic::{Automaton, Model};
use serde_json::Value;

use crate::Status;
use pixelfuzz_analyses::sanitizers;
use pixelfuzz_console as console;
use pixelfuzz_store::text_file;

#[derive(Subcommand)]
pub enum Command {
    /// Learn what a command or a text field does to text
    Learn(Box<learn::Arguments>),
    /// Prove a property of a model, or print a text that breaks it
    Check(Box<check::Arguments>),
    /// Answer each line of standard input as a model does
    Apply {
        /// Its DOT
        model: PathBuf,
        /// Each line is a JSON string, and a rejection is null
        #[arg(long)]
        json: bool,
    },
    /// Write a page with the picture of a model
    Draw {
        /// Its DOT
        model: PathBuf,
        /// Where the page goes
        #[arg(short = 'o', value_name = "FILE")]
        output: PathBuf,
    },
}

fn apply(model: &Model, is_json: bool) -> Result<Status> {
    let known = Automaton::over(&model.alphabet);
    for (number, line) in (1..).zip(std::io::stdin().lock().lines()) {
        let blame = |cause: &dyn std::fmt::Display| {
            Error::new(format!("line {number} of standard input: {cause}"))
        };
        let mut text = line.map_err(|error| blame(&error).cure("Give UTF-8."))?;
        if is_json {
            text = serde_json::from_str(&text).map_err(|_| {
                blame(&"it is no JSON string").cure("Put it in double quotes, or leave --json out.")
            })?;
        }
        if !known.accepts(&text) {
            return Err(blame(&format_args!(
                "the model knows only {}",
                sanitizers::words::alphabet(&model.alphabet)
            ))
            .cure("Learn it with a larger --alphabet."));
        }
        let answer = match model.transducer.run(&text) {
            output if model.is_validator => output.is_some().to_string(),
            output if is_json => Value::from(output).to_string(),
            output => output.ok_or_else(|| {
                blame(&"the model rejects it").cure("With --json, that is answered with null.")
            })?,
        };
        if !console::result(answer)? {
            break;
        }
    }
    Ok(Status::Success)
}

fn draw(model: &Path, output: &Path) -> Result<Status> {
    let page = sanitizers::page::page(&sanitizers::load(model)?, &model.display().to_string());
    text_file::check(output, "<title>pixelfuzz")?;
    text_file::write(output, &page).map(|()| Status::Success)
}

pub fn run(command: &Command, stop: &Arc<AtomicBool>) -> Result<Status> {
    match command {
        Command::Learn(arguments) => learn::run(arguments, crate::stop_on_signals(stop)),
        Command::Check(arguments) => check::run(arguments, stop),
        Command::Apply { model, json } => apply(&sanitizers::load(model)?, *json),
        Command::Draw { model, output } => draw(model, output),
    }
}
