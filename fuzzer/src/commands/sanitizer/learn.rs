//! `pixelfuzz sanitizer learn`: learns what a command or a text field does to text.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use pixelfuzz_analyses::sanitizers::{SubjectOptions, describe, learner, page};
use pixelfuzz_console as console;
use pixelfuzz_harness::case::quote;
use pixelfuzz_harness::{Error, Result, printable};
use pixelfuzz_models::symbolic::{Chars, Options, Strategy};
use pixelfuzz_store::text_file;

use crate::Status;

fn parse_alphabet(text: &str) -> std::result::Result<Chars, String> {
    let code = |text: &str| {
        let text = text.trim().to_lowercase();
        char::from_u32(
            text.strip_prefix("0x")
                .or(text.strip_prefix("u+"))
                .map_or(text.parse(), |digits| u32::from_str_radix(digits, 16))
                .ok()?,
        )
    };
    let range = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        Some(code(first)?..=code(last)?).filter(|range| !range.is_empty())
    };
    let chars = match (
        &*text.to_lowercase(),
        text.strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']')),
    ) {
        ("printable", _) => Some(Chars::of(' '..='~')),
        ("ascii", _) => Some(Chars::of('\0'..='\u{7f}')),
        ("latin1", _) => Some(Chars::of('\0'..='\u{ff}')),
        ("bmp", _) => Some(Chars::of('\0'..='\u{ffff}')),
        ("unicode", _) => Some(Chars::all()),
        (_, Some(guard)) => Some(Chars::parse(guard)?),
        _ => text.split(',').map(range).collect(),
    };
    chars.filter(|chars| !chars.is_empty()).ok_or(
        "give printable, ascii, latin1, bmp or unicode, \
         codes as in 32-126,0xe9, or characters as in '[a-z<>]'"
            .into(),
    )
}

fn strategies() -> impl TypedValueParser<Value = Strategy> {
    let named = |name: String| {
        Strategy::ALL
            .into_iter()
            .find(|(_, known)| *known == name)
            .map_or(Strategy::Random, |(strategy, _)| strategy)
    };
    PossibleValuesParser::new(Strategy::ALL.map(|(_, name)| name)).map(named)
}

#[derive(Args)]
#[command(after_help = "Example: pixelfuzz sanitizer learn -o model.dot -- sed -u 's/</\\&lt;/g'")]
pub struct Arguments {
    /// The DOT file to write; a page with its picture goes beside it
    #[arg(short = 'o', value_name = "FILE")]
    output: PathBuf,
    /// printable, ascii, latin1, bmp, unicode, codes as in 32-126,0xe9, or characters as in '[a-z<>]'
    #[arg(long, value_name = "RANGE", default_value = "printable", value_parser = parse_alphabet)]
    alphabet: Chars,
    /// Stop after this long, with the best model so far
    #[arg(short = 'V', value_name = "SECONDS", default_value_t = 30, value_parser = value_parser!(u32).range(1..))]
    seconds: u32,
    /// The subject only accepts and rejects [default: if it answers with words such as true and false]
    #[arg(long)]
    validator: bool,
    /// A text to try first, such as one that a validator accepts; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    example: Vec<String>,
    /// How tests are made; may be a list [default: all in turn]
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = strategies())]
    oracle: Vec<Strategy>,
    /// How many tests the model must pass
    #[arg(long, value_name = "N", default_value_t = 30_000)]
    tests: usize,
    /// The seed of the random tests
    #[arg(short = 's', value_name = "SEED", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    subject: SubjectOptions,
}

impl Arguments {
    fn alphabet(&self) -> Result<Chars> {
        let (unsendable, why) = self.subject.unsendable();
        let alphabet = self.alphabet.without(&unsendable);
        if alphabet.is_empty() {
            return Err(
                Error::new(format!("no character of the alphabet can be sent: {why}"))
                    .cure("Give --alphabet other characters."),
            );
        } else if alphabet != self.alphabet {
            console::notice(format_args!(
                "left out: {}, since {why}",
                describe::guard(&self.alphabet.and(&unsendable))
            ));
        }
        match self
            .example
            .iter()
            .find(|text| !text.chars().all(|one| alphabet.contains(one)))
        {
            Some(text) => Err(Error::new(format!(
                "--example {} has characters outside {}",
                quote(text),
                describe::alphabet(&alphabet)
            ))
            .cure("Give a larger --alphabet.")),
            None => Ok(alphabet),
        }
    }
}

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    let ([dot, html], alphabet) = (
        text_file::siblings(&arguments.output, ["dot", "html"], "pixelfuzz")?,
        arguments.alphabet()?,
    );
    let subject = arguments.subject.open(&arguments.subject.command, stop)?;
    let options = Options {
        alphabet,
        is_validator: arguments.validator,
        examples: arguments.example.clone(),
        strategies: if arguments.oracle.is_empty() {
            Strategy::ALL.map(|(strategy, _)| strategy).into()
        } else {
            arguments.oracle.clone()
        },
        tests: arguments.tests,
        seed: arguments.seed,
    };
    let time = Duration::from_secs(arguments.seconds.into());
    let (model, summary) = learner::learn(subject, options, time, stop)?;
    text_file::write(&dot, &model.to_string())?;
    text_file::write(
        &html,
        &page(&model, &console::shell_words(&arguments.subject.command)),
    )?;

    let files = format!(
        "The model is in {}, and its picture in {}.",
        dot.display(),
        html.display()
    );
    console::result(format_args!("{summary}\n{}", printable(&files))).map(|_| Status::Success)
}
