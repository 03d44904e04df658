//! The program under test, and the flags that say how texts reach it.

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Args;
use pixelfuzz_harness::case::{Action, Name, quote};
use pixelfuzz_harness::{Error, Mode, Result};
use pixelfuzz_launch::modes;
use pixelfuzz_launch::options::{RunOptions, parse_name, settings_without_coverage};
use pixelfuzz_models::symbolic::{Chars, Output};

use super::answer::Answer;
use super::command::{Command, Framing};
use super::field::Field;
use super::words;

/// The flags that name the subject and say how it is queried.
#[derive(Args)]
#[command(next_help_heading = "The subject")]
pub struct SubjectOptions {
    /// How a command receives texts and gives its answers
    #[arg(
        long,
        value_name = "HOW",
        default_value = "lines",
        conflicts_with = "field"
    )]
    framing: Framing,
    /// The command is an application, and texts are typed into this field of it
    #[arg(long, value_name = "NAME", value_parser = parse_name)]
    field: Option<Name>,
    /// An action after the typing, as in 'key Return'; may be repeated
    #[arg(long, value_name = "ACTION", requires = "field")]
    then: Vec<Action>,
    /// The widget that shows the output, or a button that is enabled for good input [default: the field]
    #[arg(long, value_name = "NAME", requires = "field", value_parser = parse_name)]
    read: Option<Name>,
    /// The program and its arguments
    #[arg(last = true, value_name = "COMMAND")]
    pub command: Vec<OsString>,
    #[command(flatten)]
    run: RunOptions,
}

enum Channel {
    Command(Box<Command>),
    Field(Field),
}

/// A running sanitizer or validator.
pub struct Subject {
    channel: Channel,
    /// The command whose strings are tried as keywords. An application's would take too long to type.
    code: Vec<OsString>,
    /// Whether a validator accepts by printing nothing, as one does that answers by its exit
    /// status.
    empty_answer_accepts: bool,
}

impl SubjectOptions {
    /// The characters that cannot be sent to the subject, and the reason.
    pub fn unsendable(&self) -> (Chars, &'static str) {
        match (&self.field, self.framing) {
            (Some(_), _) if !self.run.capabilities().types_any_text => (
                Chars::all().without(&Chars::of(' '..='~')),
                "adb can type only ASCII",
            ),
            (Some(_), _) => (
                Chars::from_iter(['\0'..='\u{1f}', '\u{7f}'..='\u{9f}']),
                "control characters cannot be typed",
            ),
            (None, Framing::Lines) => (
                Chars::from_iter(['\n'..='\n', '\r'..='\r']),
                "line breaks need --framing json",
            ),
            (None, _) => (Chars::default(), ""),
        }
    }

    /// Starts `command` as a subject.
    pub fn open(&self, command: &[OsString], stop: &Arc<AtomicBool>) -> Result<Subject> {
        if command.is_empty() {
            return Err(Error::new("no subject was given").cure(
                "Name it at the end, as in: pixelfuzz sanitizer \
                 learn -o model.dot -- sed -u 's/<//g'",
            ));
        }
        let base = settings_without_coverage(command);
        let channel = match &self.field {
            Some(name) => Channel::Field(Field::open(
                self.run.apply_to(base)?,
                self.run.reset_options().real_by_default(),
                [name, self.read.as_ref().unwrap_or(name)],
                &self.then,
                stop,
            )?),
            None if !self.run.capabilities().is_local => {
                return Err(Error::new("on Android, the subject is a text field")
                    .cure("Name it with --field."));
            }
            None => Channel::Command(Box::new(Command::open(
                &self.run.apply_to(modes::switch(base, Mode::File))?,
                self.framing,
                stop,
            )?)),
        };
        Ok(Subject {
            channel,
            code: if self.field.is_some() {
                Vec::new()
            } else {
                command.into()
            },
            empty_answer_accepts: self.framing == Framing::Once,
        })
    }
}

impl Subject {
    fn raw_answers(&mut self, texts: &[String]) -> Result<Vec<Answer>> {
        match (&mut self.channel, texts) {
            (_, []) => Ok(Vec::new()),
            (Channel::Command(command), _) => command.ask(texts),
            (Channel::Field(field), [first, ..]) => Ok(vec![field.ask(first)?]),
        }
    }

    /// Texts that may have its keywords in them, the likeliest first.
    pub fn words(&self) -> Vec<String> {
        words::of(&self.code)
    }

    /// Whether it takes only a moment for each text, as a command does that keeps running.
    pub(super) fn is_quick(&self) -> bool {
        matches!(&self.channel, Channel::Command(command) if command.keeps_running())
    }

    /// Whether it answers a few sample texts with nothing but yes and no.
    pub(super) fn seems_to_validate(&mut self, alphabet: &Chars) -> Result<bool> {
        let examples = alphabet.examples();
        let texts = [
            String::new(),
            examples.iter().take(1).collect(),
            examples.iter().rev().cycle().take(5).collect(),
        ];
        let mut all = Vec::new();
        for text in texts {
            all.extend(self.raw_answers(&[text])?);
        }
        let is_status = |answer: &Answer| {
            self.empty_answer_accepts
                && (*answer == Answer::Nothing || *answer == Answer::Text(String::new()))
        };
        Ok(all.iter().all(|answer| answer.as_flag().is_some())
            || (all.iter().all(is_status) && all.contains(&Answer::Nothing)))
    }

    /// Returns the output for the first text, and for as many more as fit in one batch. A
    /// validator's output is empty if it accepts.
    pub(super) fn ask(&mut self, texts: &[String], is_validator: bool) -> Result<Vec<Output>> {
        let all = self.raw_answers(texts)?;
        let interpret = |(answer, text): (Answer, &String)| match answer {
            Answer::Nothing | Answer::Flag(false) => Ok(None),
            _ if is_validator => Ok(answer
                .as_flag()
                .unwrap_or(self.empty_answer_accepts || answer != Answer::Text(String::new()))
                .then(String::new)),
            Answer::Text(output) => Ok(Some(output)),
            Answer::Flag(true) => Err(Error::new(format!(
                "the subject answers {} with true, and not with a text",
                quote(text)
            ))
            .cure("If it only accepts and rejects, learn it with --validator.")),
        };
        all.into_iter().zip(texts).map(interpret).collect()
    }
}
