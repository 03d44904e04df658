//! `pixelfuzz sanitizer check`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Args;
use pixelfuzz_harness::case::quote;
use pixelfuzz_harness::{Error, Result, printable};
use pixelfuzz_models::symbolic::{Call, Check, Model, Output, Verdict, Witness};
use serde_json::json;

use super::properties::{Properties, too_large};
use crate::sanitizers::{self, Subject, SubjectOptions, words};
use crate::{Status, console, text_file};

const DICTIONARY_HEADER: &str = "# Witnesses of pixelfuzz sanitizer check";

#[derive(Args)]
#[command(after_help = "With a command after `--`, each counterexample \
    is confirmed on it.\nExample: pixelfuzz sanitizer \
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

/// What the subjects make of a witness.
enum Confirmation {
    NotAsked,
    /// With whether some calls are of a model that has no subject.
    Confirmed(bool),
    Refuted(Call, Output),
}

struct Judged {
    claim: String,
    check: Check,
    verdict: Verdict,
    confirmation: Confirmation,
}

fn confirm(
    arguments: &Arguments,
    witness: &Witness,
    models: [&Model; 2],
    subjects: &mut [Option<Subject>; 2],
) -> Result<Confirmation> {
    let (unsendable, why) = arguments.subject.unsendable();
    if subjects[0].is_none() {
        return Ok(Confirmation::NotAsked);
    }
    let mut is_in_part = false;
    for call in &witness.calls {
        let side = usize::from(call.is_other);
        let Some(subject) = &mut subjects[side] else {
            is_in_part = true;
            continue;
        };
        if call.input.chars().any(|one| unsendable.contains(one)) {
            console::warning(format_args!(
                "{} cannot be confirmed, since {why}",
                quote(&call.input)
            ));
            return Ok(Confirmation::NotAsked);
        }
        subject.is_validator = models[side].is_validator;
        let mut output = subject
            .ask(std::slice::from_ref(&call.input))?
            .pop()
            .flatten();
        if subject.is_validator {
            output = output.map(|_| call.input.clone());
        }
        if output != call.output {
            return Ok(Confirmation::Refuted(call.clone(), output));
        }
    }
    Ok(Confirmation::Confirmed(is_in_part))
}

impl Judged {
    fn as_text(&self, model: &Model) -> String {
        let (
            Verdict {
                alphabet,
                is_narrowed,
                witness,
            },
            other,
        ) = (&self.verdict, self.check.other());
        let fate = |call: &Call, output: &Output| {
            words::fate(
                output.as_deref(),
                other
                    .filter(|_| call.is_other)
                    .unwrap_or(model)
                    .is_validator,
            )
        };
        let mut lines = vec![format!(
            "{}: {}",
            if witness.is_some() {
                "Broken"
            } else {
                "Holds for the model"
            },
            printable(&self.claim)
        )];
        if let Some(witness) = witness {
            lines.extend(
                witness
                    .is_lacking
                    .then(|| format!("No input gives {}.", quote(&witness.text))),
            );
            for call in &witness.calls {
                let place = match (other, call.is_other) {
                    (None, _) => "",
                    (_, false) => " in this model",
                    (_, true) => " in the other",
                };
                lines.push(format!(
                    "{} {}{place}",
                    quote(&call.input),
                    fate(call, &call.output)
                ));
            }
            lines.push(match &self.confirmation {
                Confirmation::NotAsked => format!(
                    "This is not confirmed on a subject. The model {}.",
                    words::assurance(model)
                ),
                Confirmation::Confirmed(_) if witness.is_lacking => {
                    "The subject does the same with that text. \
                     That no other gives it holds only for the model."
                        .into()
                }
                Confirmation::Confirmed(false) => "Confirmed on the subject.".into(),
                Confirmation::Confirmed(true) => {
                    "Confirmed on the subject, with the other model taken as it is.".into()
                }
                Confirmation::Refuted(call, output) => format!(
                    "Not confirmed: in the subject, {} {}. So the model is wrong.",
                    quote(&call.input),
                    fate(call, output)
                ),
            });
        } else {
            lines.push(format!("The model {}.", words::assurance(model)));
            lines.extend(
                other
                    .filter(|other| other.testing.is_some())
                    .map(|other| format!("The other {}.", words::assurance(other))),
            );
        }
        if witness.is_none() || other.is_some() {
            lines.push(format!(
                "It is about texts of {}{}.",
                words::alphabet(alphabet),
                if other.is_some() {
                    ", which both models know"
                } else {
                    ""
                }
            ));
        }
        lines.extend(is_narrowed.then(|| {
            "Texts whose first output has characters that \
             the second pass was not learned on are left out."
                .into()
        }));
        lines.join("\n  ")
    }

    fn as_json(&self, model: &Model) -> String {
        let witness = self.verdict.witness.as_ref();
        let call = |call: &Call| {
            json!({
                "model": 1 + u8::from(call.is_other),
                "input": call.input,
                "output": call.output,
            })
        };
        json!({
            "property": self.claim,
            "holds": witness.is_none(),
            "witness": witness.map(|one| &one.text),
            "calls": witness.iter().flat_map(|one| &one.calls).map(call).collect::<Vec<_>>(),
            "confirmed": match self.confirmation {
                Confirmation::NotAsked => None,
                Confirmation::Confirmed(_) => witness.filter(|one| !one.is_lacking).map(|_| true),
                Confirmation::Refuted(..) => Some(false),
            },
            "alphabet": self.verdict.alphabet.to_string(),
            "tests": model.testing.as_ref().map(|testing| testing.tests),
            "wrong_on": model.testing.as_ref().and_then(|testing| testing.wrong_on.as_ref()),
        })
        .to_string()
    }
}

fn write_dictionary(path: &Path, all: &[Judged]) -> Result<()> {
    let mut lines = vec![DICTIONARY_HEADER.to_owned()];
    for witness in all
        .iter()
        .filter_map(|one| one.verdict.witness.as_ref())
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
    let (model, checks) = (
        sanitizers::load(&arguments.model)?,
        arguments.properties.checks()?,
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
    let (mut subjects, mut all) = (
        [open(&arguments.subject.command)?, open(&other)?],
        Vec::new(),
    );
    for (claim, check) in checks {
        let verdict = check.judge(&model).map_err(too_large)?;
        if verdict.alphabet.is_empty() {
            return Err(Error::new(format!(
                "it cannot be told whether {claim}: there is no character to check it on"
            ))
            .cure("Learn the models with one --alphabet."));
        }
        let models = [&model, check.other().unwrap_or(&model)];
        let confirmation = verdict
            .witness
            .as_ref()
            .map_or(Ok(Confirmation::NotAsked), |witness| {
                confirm(arguments, witness, models, &mut subjects)
            })?;
        let judged = Judged {
            claim,
            check,
            verdict,
            confirmation,
        };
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
    if let Some(call) = all.iter().find_map(|one| {
        if let Confirmation::Refuted(call, _) = &one.confirmation {
            Some(call)
        } else {
            None
        }
    }) {
        return Err(Error::new("a model does not fit its subject").cure(format!(
            "Learn it again, with: --example {}",
            console::shell_words([&call.input])
        )));
    }
    Ok(if all.iter().any(|one| one.verdict.witness.is_some()) {
        Status::Finding
    } else {
        Status::Success
    })
}
