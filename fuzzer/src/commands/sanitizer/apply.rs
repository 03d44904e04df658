//! `pixelfuzz sanitizer apply`: answers each line of standard input as a model does.

use std::io::BufRead;
use std::path::PathBuf;

use clap::Args;
use pixelfuzz_analyses::sanitizers;
use pixelfuzz_console as console;
use pixelfuzz_harness::{Error, Result};
use serde_json::Value;

use crate::Status;

#[derive(Args)]
pub struct Arguments {
    /// The model's DOT file
    model: PathBuf,
    /// Each line is a JSON string, and a rejection is null
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let model = sanitizers::load(&arguments.model)?;
    for (number, line) in (1..).zip(std::io::stdin().lock().lines()) {
        let error_here = |cause: &dyn std::fmt::Display| {
            Error::new(format!("line {number} of standard input: {cause}"))
        };
        let mut text = line.map_err(|error| error_here(&error).cure("Give UTF-8."))?;
        if arguments.json {
            text = serde_json::from_str(&text).map_err(|_| {
                error_here(&"it is not a JSON string")
                    .cure("Put it in double quotes, or leave --json out.")
            })?;
        }
        if !model.alphabet.covers(&text) {
            let known = sanitizers::describe::alphabet(&model.alphabet);
            let error = error_here(&format_args!("the model knows only {known}"));
            return Err(error.cure("Learn it with a larger --alphabet."));
        }
        let answer = match model.transducer.run(&text) {
            output if model.is_validator => output.is_some().to_string(),
            output if arguments.json => Value::from(output).to_string(),
            output => output.ok_or_else(|| {
                error_here(&"the model rejects it").cure("With --json, that is answered with null.")
            })?,
        };
        if !console::result(answer)? {
            break;
        }
    }
    Ok(Status::Success)
}
