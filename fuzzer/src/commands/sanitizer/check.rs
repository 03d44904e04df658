//! `pixelfuzz sanitizer check`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Args;
use pixelfuzz_harness::{Error, Result};

use super::judge::{Conclusion, Judged, Subjects, judge};
use super::properties::Properties;
use crate::Status;
use pixelfuzz_analyses::sanitizers;
use pixelfuzz_analyses::sanitizers::SubjectOptions;
use pixelfuzz_console as console;
use pixelfuzz_store::text_file;

const DICTIONARY_HEADER: &str = "# Witnesses of pixelfuzz sanitizer check";

#[derive(Args)]
#[command(after_help = "With a command after `--`, each counterexample \
    is confirmed on it. The exit status is 0 if all properties hold, 1 if one is broken, \
    and 2 if that cannot be told, as when the model is known to be wrong.\nExample: pixelfuzz sanitizer \
    check model.dot --idempotent --blacklist-output '<|>'")]
pub struct Arguments {
    /// Its DOT
    model: PathBuf,
    /// The subject of the second model, as one quoted command
    #[arg(long, value_name = "COMMAND")]
    other: Option<String>,
    /// Write the counterexamples as a dictionary for -x
    #[arg(long, value_name = "FILE")]
    dictionary: Option<PathBuf>,
    /// One object for each property
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    properties: Properties,
    #[command(flatten)]
    subject: SubjectOptions,
}

fn write_dictionary(path: &Path, all: &[Judged]) -> Result<()> {
    let mut lines = vec![DICTIONARY_HEADER.to_owned()];
    for witness in all
        .iter()
        .filter_map(Judged::witness)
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

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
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
        Some(_) => return Err(Error::new("--other cannot be used like this").cure(
            "Give it a command whose quotes are closed, and the first model's subject after `--`.",
        )),
        None => Vec::new(),
    };
    let open = |command: &[OsString]| {
        (!command.is_empty())
            .then(|| arguments.subject.open(command, stop))
            .transpose()
    };
    let both = [open(&arguments.subject.command)?, open(&other)?];
    let mut subjects = Subjects::new(both, arguments.subject.unsendable());
    let mut all = Vec::new();
    for property in properties {
        let judged = judge(property, &model, &mut subjects)?;
        console::result(if arguments.json {
            judged.as_json(&model)
        } else {
            judged.as_text(&model)
        })?;
        all.push(judged);
    }
    arguments
        .dictionary
        .iter()
        .try_for_each(|path| write_dictionary(path, &all))?;
    let is_broken = |one: &Judged| matches!(one.conclusion, Conclusion::Broken(..));
    let is_unknown = |one: &&Judged| matches!(one.conclusion, Conclusion::Unknown(_));
    match all.iter().find(is_unknown) {
        _ if all.iter().any(is_broken) => Ok(Status::Finding),
        Some(unknown) => Err(Error::new(format!(
            "it cannot be told whether {}, as a model does not fit its subject",
            unknown.property.claim
        ))
        .cure(cure(arguments, unknown))),
        None => Ok(Status::Success),
    }
}

fn cure(arguments: &Arguments, unknown: &Judged) -> String {
    let [own, other] = &unknown.wrong_on;
    let list = unknown.property.wrong_list.as_ref();
    match (list, other, own) {
        (Some(_), ..) => "Give the list as a regular expression.".into(),
        _ if arguments.subject.command.is_empty() => {
            "Name the subject after `--`, so that the property can be tried on it.".into()
        }
        (_, Some(_), _) if arguments.other.is_none() => {
            "Name the other model's subject with --other, so that the property can be tried on it."
                .into()
        }
        (_, other, own) => format!(
            "Learn it again, with: --example {}\nIf it stays wrong, no model can express this \
             subject, and the property can be broken but never proved.",
            console::shell_words(own.iter().chain(other).take(1))
        ),
    }
}
