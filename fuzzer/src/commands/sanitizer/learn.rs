//! `pixelfuzz sanitizer learn`: learns what a command or a text field does to text.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use pixelfuzz_analyses::sanitizers::{SubjectOptions, describe, learner, page};
use pixelfuzz_console as console;
use pixelfuzz_explore::words;
use pixelfuzz_harness::case::quote;
use pixelfuzz_harness::{Error, Result, printable};
use pixelfuzz_models::symbolic::{Chars, Options, Strategy};
use pixelfuzz_store::user_file;

use crate::Status;

fn parse_alphabet(text: &str) -> std::result::Result<Chars, String> {
    let code = |text: &str| {
        let text = text.trim().to_lowercase();
        let digits = text.strip_prefix("0x").or(text.strip_prefix("u+"));
        let number = digits.map_or(text.parse(), |digits| u32::from_str_radix(digits, 16));
        char::from_u32(number.ok()?)
    };
    let range = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        Some(code(first)?..=code(last)?).filter(|range| !range.is_empty())
    };
    let guard = text
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    let chars = match (&*text.to_lowercase(), guard) {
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
            .iter()
            .find(|one| one.1 == name)
            .map_or(Strategy::Random, |one| one.0)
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
    /// A dictionary of words that the subject may remove or replace; may be repeated
    #[arg(short = 'x', value_name = "FILE|DIR")]
    dictionaries: Vec<PathBuf>,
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
            let cause = format!("no character of the alphabet can be sent: {why}");
            return Err(Error::new(cause).cure("Give --alphabet other characters."));
        } else if alphabet != self.alphabet {
            let left_out = describe::guard(&self.alphabet.and(&unsendable));
            console::notice(format_args!("left out: {left_out}, since {why}"));
        }
        if let Some(text) = self.example.iter().find(|text| !alphabet.covers(text)) {
            let (text, alphabet) = (quote(text), describe::alphabet(&alphabet));
            let cause = format!("--example {text} has characters outside {alphabet}");
            return Err(Error::new(cause).cure("Give a larger --alphabet."));
        }
        Ok(alphabet)
    }

    /// The examples, and the words of the dictionaries.
    fn examples(&self, alphabet: &Chars) -> Result<Vec<String>> {
        let words = words::load(&self.dictionaries)?.into_iter();
        let (words, foreign): (Vec<_>, Vec<_>) = words.partition(|word| alphabet.covers(word));
        if let Some(first) = foreign.first() {
            console::warning(format_args!(
                "-x: {} left out, such as {}, for characters outside {}",
                console::count(foreign.len(), "word is", "words are"),
                quote(first),
                describe::alphabet(alphabet)
            ));
        }
        Ok([self.example.clone(), words].concat())
    }
}

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    let [dot, html] = user_file::siblings(&arguments.output, ["dot", "html"], "pixelfuzz")?;
    let alphabet = arguments.alphabet()?;
    let examples = arguments.examples(&alphabet)?;
    let subject = arguments.subject.open(&arguments.subject.command, stop)?;
    let options = Options {
        alphabet,
        is_validator: arguments.validator,
        examples,
        words: subject.words(),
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
    user_file::write(&dot, model.to_string())?;
    let title = console::shell_words(&arguments.subject.command);
    user_file::write(&html, page(&model, &title))?;
    let (dot, html) = (dot.display(), html.display());
    let files = format!("The model is in {dot}, and its picture in {html}.");
    console::result(format_args!("{summary}\n{}", printable(&files))).map(|_| Status::Success)
}
