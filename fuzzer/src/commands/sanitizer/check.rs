//! `pixelfuzz sanitizer check`: proves properties of a model, or prints texts that break them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Args;
use pixelfuzz_analyses::sanitizers::{self, CheckResult, Properties, SubjectOptions, Subjects};
use pixelfuzz_console as console;
use pixelfuzz_harness::Result;
use pixelfuzz_launch::options::parse_command;
use pixelfuzz_store::user_file;

use crate::Status;

const DICTIONARY_HEADER: &str = "# Witnesses of pixelfuzz sanitizer check";

#[derive(Args)]
#[command(after_help = "With a command after `--`, each counterexample \
    is confirmed on it. The exit status is 0 if all properties hold, 1 if one is broken, \
    and 2 if that cannot be told, as when the model is known to be wrong.\nExample: pixelfuzz sanitizer \
    check model.dot --idempotent --blacklist-output '<|>'")]
pub struct Arguments {
    /// The model's DOT file
    model: PathBuf,
    /// The subject of the second model, as one quoted command
    #[arg(long, value_name = "COMMAND", value_parser = parse_command, requires = "command")]
    other: Option<std::vec::Vec<OsString>>,
    /// Write the counterexamples as a dictionary for -x
    #[arg(long, value_name = "FILE")]
    dictionary: Option<PathBuf>,
    /// Print one JSON object for each property
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    properties: Properties,
    #[command(flatten)]
    subject: SubjectOptions,
}

fn write_dictionary(path: &Path, all: &[CheckResult]) -> Result<()> {
    let escape = |byte: u8| match byte {
        b'!'..=b'~' if !b"\\\"".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    };
    let mut lines = vec![DICTIONARY_HEADER.to_owned()];
    for witness in all.iter().filter_map(CheckResult::witness) {
        let escaped: String = witness.text.bytes().map(escape).collect();
        let line = format!("\"{escaped}\"");
        if !witness.text.is_empty() && !lines.contains(&line) {
            lines.push(line);
        }
    }
    user_file::write(path, lines.join("\n") + "\n")
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let model = sanitizers::load(&arguments.model)?;
    let properties = arguments.properties.all()?;
    if let Some(path) = &arguments.dictionary {
        user_file::check(path, DICTIONARY_HEADER)?;
    }
    let other = arguments.other.as_deref().unwrap_or_default();
    let mut subjects = Subjects::open(&arguments.subject, other)?;
    let mut all = Vec::new();
    for property in properties {
        let result = sanitizers::check(property, &model, &mut subjects)?;
        console::result(if arguments.json {
            result.as_json(&model)
        } else {
            result.as_text(&model)
        })?;
        all.push(result);
    }
    if let Some(path) = &arguments.dictionary {
        write_dictionary(path, &all)?;
    }
    if all.iter().any(CheckResult::is_broken) {
        return Ok(Status::Finding);
    }
    let has_subject = !arguments.subject.command.is_empty();
    let undecided = |one: &CheckResult| one.undecided(has_subject, !other.is_empty());
    all.iter()
        .find_map(undecided)
        .map_or(Ok(Status::Success), Err)
}
