//! `pixelfuzz sanitizer learn`.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use pixelfuzz_harness::case::quote;
use pixelfuzz_harness::{Error, Result, printable};
use pixelfuzz_models::symbolic::{
    self, Chars, End, Learned, Model, Options, Output, Progress, Strategy,
};

use crate::Status;
use pixelfuzz_analyses::sanitizers::{Subject, SubjectOptions, page, words};
use pixelfuzz_console as console;
use pixelfuzz_console::{ProgressBar, count};
use pixelfuzz_store::text_file;

const MOST_PRINTED: usize = 12;
/// A terminal takes longer to draw than a subject to answer.
const SHOW_EVERY: Duration = Duration::from_millis(100);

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
    /// Where the DOT goes; a page with its picture goes beside it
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
    /// How many the model must pass
    #[arg(long, value_name = "N", default_value_t = 30_000)]
    tests: usize,
    /// Their seed
    #[arg(short = 's', value_name = "SEED", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    subject: SubjectOptions,
}

/// A subject with a budget. It stops with no error when that is spent.
struct Timed<'a> {
    subject: Subject,
    deadline: Instant,
    stop: &'a AtomicBool,
    progress_bar: ProgressBar,
    shown: Instant,
}

impl symbolic::Subject for Timed<'_> {
    type Error = Option<Error>;

    fn answer(
        &mut self,
        texts: &[String],
        progress: &Progress,
    ) -> std::result::Result<Vec<Output>, Self::Error> {
        let left = self
            .deadline
            .checked_duration_since(Instant::now())
            .ok_or(None)?;
        if self.shown.elapsed() > SHOW_EVERY {
            self.shown = Instant::now();
            self.progress_bar.set_status(format_args!(
                "{}, {}, {} passed; at most {} s more",
                count(progress.states, "state", "states"),
                count(progress.queries, "query", "queries"),
                count(progress.tests, "test", "tests"),
                left.as_secs()
            ));
        }
        self.subject
            .ask(texts)
            .map_err(|error| (!self.stop.load(Ordering::Relaxed)).then_some(error))
    }
}

impl Arguments {
    fn alphabet(&self) -> Result<Chars> {
        let (unsendable, why) = self.subject.unsendable();
        let alphabet = self.alphabet.without(&unsendable);
        if alphabet.is_empty() {
            return Err(
                Error::new(format!("no character of the alphabet can be sent: {why}"))
                    .cure("Give --alphabet others."),
            );
        } else if alphabet != self.alphabet {
            console::notice(format_args!(
                "left out: {}, since {why}",
                words::guard(&self.alphabet.and(&unsendable))
            ));
        }
        match self
            .example
            .iter()
            .find(|text| !text.chars().all(|one| alphabet.contains(one)))
        {
            Some(text) => Err(Error::new(format!(
                "--example {} has other characters than {}",
                quote(text),
                words::alphabet(&alphabet)
            ))
            .cure("Give a larger --alphabet.")),
            None => Ok(alphabet),
        }
    }
}

fn transitions(model: &Model) -> Vec<String> {
    let states = &model.transducer.states;
    let line = |number: usize, edge: &symbolic::Edge| {
        let effect = if model.is_validator {
            String::new()
        } else {
            format!(" becomes {}", words::effect(edge))
        };
        match states.len() {
            1 => format!("  {}{effect}", words::guard(&edge.guard)),
            _ => format!(
                "  {number} -> {}: {}{effect}",
                edge.to,
                words::guard(&edge.guard)
            ),
        }
    };
    let mut lines: Vec<_> = states
        .iter()
        .enumerate()
        .flat_map(|(number, state)| state.edges.iter().map(move |edge| line(number, edge)))
        .collect();
    let finals: Vec<_> = (0..states.len())
        .filter(|state| states[*state].is_final)
        .map(|state| state.to_string())
        .collect();
    lines.extend(
        (!finals.is_empty() && finals.len() < states.len())
            .then(|| format!("  It accepts in: {}", finals.join(", "))),
    );
    if lines.len() > MOST_PRINTED {
        Vec::new()
    } else {
        lines
    }
}

/// Why the model may not be the subject's.
fn doubts(learned: &Learned<Option<Error>>) -> Vec<String> {
    let (model, mut lines) = (&learned.model, Vec::new());
    let outside = "The subject is outside what a transducer can express";
    lines.extend(match (&learned.misfit, &learned.end) {
        (Some([_, (text, output)]), _) if text.is_empty() => Some(format!(
            "{outside}: it makes {} of the empty text.",
            quote(output)
        )),
        (Some([shorter, longer]), _) => Some(format!(
            "{outside}: it takes back what it has written, \
             since {} becomes {}, but {} becomes {}.",
            quote(&shorter.0),
            quote(&shorter.1),
            quote(&longer.0),
            quote(&longer.1)
        )),
        (_, End::TooManyStates) => Some(
            "The subject seems to be outside what the model can \
             express: it needs ever more states, as if it counted."
                .into(),
        ),
        (_, End::TooManyClasses) => Some(
            "The subject seems to be outside what the model can \
             express: it treats each character in a way of its own, \
             as if it computed with its code. Try a smaller --alphabet."
                .into(),
        ),
        (_, End::Stopped(_)) => {
            Some("Learning has stopped before all tests were run. -V gives it more time.".into())
        }
        _ => None,
    });
    if let Some(text) = model.wrong_on() {
        let fate = |output: &Output| words::fate(output.as_deref(), model.is_validator);
        lines.push(format!(
            "The best model is wrong on {}, which {}. In the model it {}.",
            quote(text),
            fate(&learned.true_output),
            fate(&model.transducer.run(text))
        ));
    } else if model.transducer.ending_from(0).is_none() {
        lines.push(
            "The subject has accepted no text. Give one that it accepts with --example.".into(),
        );
    }
    lines
}

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    let ([dot, html], alphabet) = (
        text_file::siblings(&arguments.output, ["dot", "html"], "pixelfuzz")?,
        arguments.alphabet()?,
    );
    let mut subject = arguments.subject.open(&arguments.subject.command, stop)?;
    let began = Instant::now();
    subject.is_validator = arguments.validator || subject.seems_to_validate(&alphabet)?;
    let options = Options {
        alphabet,
        is_validator: subject.is_validator,
        examples: arguments.example.clone(),
        strategies: if arguments.oracle.is_empty() {
            Strategy::ALL.map(|(strategy, _)| strategy).into()
        } else {
            arguments.oracle.clone()
        },
        tests: arguments.tests,
        seed: arguments.seed,
    };
    let deadline = began + Duration::from_secs(arguments.seconds.into());
    let learned = symbolic::learn(
        &mut Timed {
            subject,
            deadline,
            stop,
            progress_bar: ProgressBar::spinner("learning"),
            shown: began,
        },
        &options,
    );
    let model = &learned.model;
    match &learned.end {
        End::Stopped(Some(error)) => return Err(error.clone()),
        End::Inconsistent(text, outputs) => {
            let [earlier, later] = outputs
                .each_ref()
                .map(|output| words::fate(output.as_deref(), model.is_validator));
            return Err(Error::new(format!(
                "the subject answers inconsistently: \
                 once {} {earlier}, and once it {later}",
                quote(text)
            ))
            .cure(
                "Its answer must depend on that text alone. \
                 If it remembers earlier ones, use --framing once.",
            ));
        }
        _ => {}
    }
    text_file::write(&dot, &model.to_string())?;
    text_file::write(
        &html,
        &page::page(model, &console::shell_words(&arguments.subject.command)),
    )?;

    let mut lines = vec![format!(
        "Learned {}, over {}, in {:.1} s and {}.",
        words::size(model),
        words::alphabet(&model.alphabet),
        began.elapsed().as_secs_f32(),
        count(learned.queries, "query", "queries")
    )];
    lines.extend(transitions(model));
    let is_wrong = model.wrong_on().is_some();
    lines.extend((!is_wrong).then(|| format!("It {}.", words::assurance(model))));
    lines.extend(doubts(&learned));
    lines.push(printable(&format!(
        "The model is in {}, and its picture in {}.",
        dot.display(),
        html.display()
    )));
    console::result(lines.join("\n")).map(|_| Status::Success)
}
