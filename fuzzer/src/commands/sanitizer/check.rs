//! `pixelfuzz sanitizer check`: proves properties of a model, or prints texts that break them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use pixelfuzz_harness::{Error, Result};

use crate::Status;

use pixelfuzz_analyses::sanitizers::{self, CheckResult, Properties, SubjectOptions, Subjects};
use pixelfuzz_console as console;
use pixelfuzz_store::text_file;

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
    #[arg(long, value_name = "COMMAND")]
    other: Option<String>,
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
    let mut lines = vec![DICTIONARY_HEADER.to_owned()];
    for witness in all
        .iter()
        .filter_map(CheckResult::witness)
        .filter(|one| !one.text.is_empty())
    {
        let escape = |byte: u8| {
            if byte.is_ascii_graphic() && !b"\\\"".contains(&byte) {
                char::from(byte).to_string()
            } else {
                format!("\\x{byte:02x}")
            }
        };
        let line = format!(
            "\"{}\"",
            witness.text.bytes().map(escape).collect::<String>()
        );
        lines.extend((!lines.contains(&line)).then_some(line));
    }
    text_file::write(path, &(lines.join("\n") + "\n"))
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let (model, properties) = (
        sanitizers::load(&arguments.model)?,
        arguments.properties.all()?,
    );
    arguments
        .dictionary
        .iter()
        .try_for_each(|path| text_file::check(path, DICTIONARY_HEADER))?;
    let other: Vec<OsString> = match arguments.other.as_deref().map(shlex::split) {
        Some(Some(words)) if !arguments.subject.command.is_empty() => {
            words.into_iter().map(Into::into).collect()
        }
        Some(_) => {
            let cause = "--other has an unclosed quote, or the first model has no subject";
            return Err(
                Error::new(cause).cure("Close its quotes, and name the first subject after `--`.")
            );
        }
        None => Vec::new(),
    };
    let open = |command: &[OsString]| {
        (!command.is_empty())
            .then(|| arguments.subject.open(command, &Arc::default()))
            .transpose()
    };
    let both = [open(&arguments.subject.command)?, open(&other)?];
    let mut subjects = Subjects::new(both, arguments.subject.unsendable());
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
    arguments
        .dictionary
        .iter()
        .try_for_each(|path| write_dictionary(path, &all))?;
    if all.iter().any(CheckResult::is_broken) {
        return Ok(Status::Finding);
    }
    let has_subject = !arguments.subject.command.is_empty();
    let undecided = all
        .iter()
        .find_map(|one| one.undecided(has_subject, arguments.other.is_some()));
    undecided.map_or(Ok(Status::Success), Err)
}
