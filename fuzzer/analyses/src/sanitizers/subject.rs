//! What is asked for its outputs, and how its answers are understood.

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Args;
use pixelfuzz_harness::case::{Action, Name, quote};
use pixelfuzz_harness::{CoverageMode, Error, Mode, Result, Settings};
use pixelfuzz_models::symbolic::{Chars, Output};

use super::command::{Command, Framing};
use super::field::Field;
use pixelfuzz_launch::modes;
use pixelfuzz_launch::options::{RunOptions, default_settings, parse_name};
use pixelfuzz_store::manifest::ResetOptions;

const YES: [&str; 8] = [
    "true", "1", "yes", "ok", "valid", "accept", "accepted", "match",
];
const NO: [&str; 8] = [
    "false", "0", "no", "nil", "invalid", "reject", "rejected", "none",
];

/// An answer as it comes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Said {
    Text(String),
    Flag(bool),
    /// JSON's null, or a failing exit status.
    Nothing,
}

impl Said {
    fn as_flag(&self) -> Option<bool> {
        let is_among = |words: [&str; 8], text: &str| {
            words
                .iter()
                .any(|word| word.eq_ignore_ascii_case(text.trim()))
        };
        match self {
            Self::Flag(flag) => Some(*flag),
            Self::Text(text) if is_among(YES, text) => Some(true),
            Self::Text(text) if is_among(NO, text) => Some(false),
            _ => None,
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "The subject")]
pub struct SubjectOptions {
    /// How a command gets texts and answers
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

pub struct Subject {
    channel: Channel,
    pub is_validator: bool,
    /// Whether an empty answer is a validator's yes, as it is beside an exit status.
    is_silence_consent: bool,
}

impl SubjectOptions {
    /// The characters that cannot be sent, and the cure.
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

    pub fn open(&self, command: &[OsString], stop: &Arc<AtomicBool>) -> Result<Subject> {
        if command.is_empty() {
            return Err(Error::new("no subject was given").cure(
                "Name it at the end, as in: pixelfuzz sanitizer \
                 learn -o model.dot -- sed -u 's/<//g'",
            ));
        }
        let base = Settings {
            coverage: Some(CoverageMode::None),
            ..default_settings(command)
        };
        let channel = match &self.field {
            Some(name) => Channel::Field(Field::open(
                self.run.apply_to(base)?,
                self.run.reset_options_over(ResetOptions::default()),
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
            is_validator: false,
            is_silence_consent: self.framing == Framing::Once,
        })
    }
}

impl Subject {
    fn hear(&mut self, texts: &[String]) -> Result<Vec<Said>> {
        match (&mut self.channel, texts) {
            (_, []) => Ok(Vec::new()),
            (Channel::Command(command), _) => command.ask(texts),
            (Channel::Field(field), [first, ..]) => Ok(vec![field.ask(first)?]),
        }
    }

    /// Whether it answers a few texts with nothing but yes and no.
    pub fn seems_to_validate(&mut self, alphabet: &Chars) -> Result<bool> {
        let examples = alphabet.examples();
        let texts = [
            String::new(),
            examples.iter().take(1).collect(),
            examples.iter().rev().cycle().take(5).collect(),
        ];
        let mut all = Vec::new();
        for text in texts {
            all.extend(self.hear(&[text])?);
        }
        let is_status = |said: &Said| {
            self.is_silence_consent
                && (*said == Said::Nothing || *said == Said::Text(String::new()))
        };
        Ok(all.iter().all(|said| said.as_flag().is_some())
            || (all.iter().all(is_status) && all.contains(&Said::Nothing)))
    }

    /// The outputs for the first of some texts, and for as many more as it can answer in a moment.
    /// That of a validator is empty.
    pub fn ask(&mut self, texts: &[String]) -> Result<Vec<Output>> {
        let all = self.hear(texts)?;
        let understand = |(said, text): (Said, &String)| match said {
            Said::Nothing | Said::Flag(false) => Ok(None),
            _ if self.is_validator => Ok(said
                .as_flag()
                .unwrap_or(self.is_silence_consent || said != Said::Text(String::new()))
                .then(String::new)),
            Said::Text(output) => Ok(Some(output)),
            Said::Flag(true) => Err(Error::new(format!(
                "the subject answers {} with true, and not with a text",
                quote(text)
            ))
            .cure("If it only accepts and rejects, learn it with --validator.")),
        };
        all.into_iter().zip(texts).map(understand).collect()
    }
}
