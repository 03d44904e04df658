//! A command as the subject, with errors for the ways in which it can fail to answer.

use std::ffi::OsString;
use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use clap::ValueEnum;
use pixelfuzz_console::warning_with_cure;
use pixelfuzz_harness::case::quote;
use pixelfuzz_harness::{CommandSandbox, Error, Job, Outcome, Reply, Result, Settings, with_file};
use pixelfuzz_launch::target;
use serde_json::Value;

use super::answer::Answer;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
/// Batches are sized to take about this long, so that learning can stop on time.
const BATCH_TIME: Duration = Duration::from_millis(200);
/// After the first answer we wait this long for a greeting or a second line, which are errors.
const EXTRA_OUTPUT_TIME: Duration = Duration::from_millis(30);
const INPUT_FILE: &str = "input";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Framing {
    /// It answers each line with a line
    Lines,
    /// Each line is a JSON string, so texts may have line breaks
    Json,
    /// It is run once for each text, which is its standard input or the file @@
    Once,
}

pub struct Command {
    sandbox: CommandSandbox,
    framing: Framing,
    words: Vec<OsString>,
    has_file: bool,
    limit: Duration,
    /// How many texts to send at once. It is 0 before the first answer.
    batch: usize,
    /// With `--framing once`, whether the command appends a line break to each output.
    adds_break: Option<bool>,
}

/// Writes a JSON string in ASCII, since some readers take U+2028 for the end of a line.
fn as_json(text: &str) -> String {
    let mut line = String::new();
    for unit in Value::from(text).to_string().encode_utf16() {
        let _ = match u8::try_from(unit) {
            Ok(byte @ ..0x7f) => line.write_char(byte.into()),
            _ => write!(line, "\\u{unit:04x}"),
        };
    }
    line
}

fn shortened(text: &str) -> String {
    quote(&text[..text.floor_char_boundary(200)])
}

impl Command {
    pub fn open(settings: &Settings, framing: Framing, stop: &Arc<AtomicBool>) -> Result<Self> {
        if settings.names_file() && framing != Framing::Once {
            let cause = "@@ stands for a file only if the command is run once for each text";
            return Err(Error::new(cause).cure("Add --framing once."));
        }
        let file = format!("{}/{INPUT_FILE}", Job::HOME);
        Ok(Self {
            sandbox: target::open_command_sandbox(settings, stop)?,
            framing,
            words: with_file(&settings.command, file.as_ref()),
            has_file: settings.names_file(),
            limit: settings.timeout.unwrap_or(DEFAULT_TIMEOUT),
            batch: 0,
            adds_break: None,
        })
    }

    pub fn keeps_running(&self) -> bool {
        self.framing != Framing::Once
    }

    pub fn ask(&mut self, texts: &[String]) -> Result<Vec<Answer>> {
        if self.framing == Framing::Once {
            return Ok(vec![self.run_once(&texts[0])?]);
        }
        let (texts, began) = (&texts[..self.batch.clamp(1, texts.len())], Instant::now());
        let line = |text: &String| match self.framing {
            Framing::Json => as_json(text) + "\n",
            _ => format!("{text}\n"),
        };
        let input = texts.iter().map(line).collect::<String>().into();
        let mut reply = self.sandbox.exchange(input, texts.len(), self.limit)?;
        if self.batch == 0 && reply.outcome == Outcome::Ok {
            std::thread::sleep(EXTRA_OUTPUT_TIME);
            let extra = self.sandbox.exchange(Vec::new(), 0, self.limit)?;
            reply.output.extend(extra.output);
        }
        let output = String::from_utf8_lossy(&reply.output).into_owned();
        if reply.outcome != Outcome::Ok {
            let unanswered = output.matches('\n').count().min(texts.len() - 1);
            return Err(self.failure(&reply, &texts[unanswered]));
        } else if output.lines().count() > texts.len() {
            let cure = "Have it print one line for each, and no greeting. \
         If its outputs have line breaks, use --framing json.";
            let cause = "the subject has printed more lines than it was given";
            return Err(Error::new(cause).with_output(&output).cure(cure));
        }
        if texts.len() >= self.batch {
            self.batch = if began.elapsed() < BATCH_TIME {
                2 * texts.len()
            } else {
                texts.len().div_ceil(2)
            };
        }
        let answers = output.lines().zip(texts);
        answers.map(|(line, text)| self.read(line, text)).collect()
    }

    fn read(&self, line: &str, text: &str) -> Result<Answer> {
        match (self.framing == Framing::Json).then(|| serde_json::from_str(line)) {
            None => Ok(Answer::Text(line.into())),
            Some(Ok(Value::String(output))) => Ok(Answer::Text(output)),
            Some(Ok(Value::Bool(flag))) => Ok(Answer::Flag(flag)),
            Some(Ok(Value::Null)) => Ok(Answer::Nothing),
            _ => Err(Error::new(format!(
                "the subject answers {} with a line that is not a JSON string",
                shortened(text)
            ))
            .with_output(line)
            .cure("Have it print a JSON string of whole characters, or true, false or null.")),
        }
    }

    /// Explains why the answer to a text has not come.
    fn failure(&mut self, reply: &Reply, text: &str) -> Error {
        let (text, seconds) = (shortened(text), self.limit.as_secs_f32());
        let is_cut_short = !(reply.output.is_empty() || reply.output.ends_with(b"\n"));
        let mut answers_at_close = || {
            let late = self.sandbox.close_input(BATCH_TIME * 5);
            late.is_ok_and(|late| !late.output.is_empty())
        };
        let (cause, cure) = match reply.outcome {
            Outcome::Busy if is_cut_short => (
                format!("has not ended its answer to {text} with a line break"),
                "Have it print one, and flush its output.",
            ),
            Outcome::Busy if self.framing != Framing::Once && answers_at_close() => (
                "buffers its output: it has answered only when its input was closed".into(),
                "Have it flush after each line, as `python3 -u`, `sed \
         -u` and `stdbuf -oL COMMAND` do, or use --framing once.",
            ),
            Outcome::Busy => (
                format!("stalls: it has not answered {text} within {seconds} s"),
                "It must answer every text, an empty one too. If it is only slow, raise -t.",
            ),
            Outcome::OutOf(_) => (
                format!("floods its output when it is given {text}"),
                "Have it print one answer for each text.",
            ),
            Outcome::Exit(0) => (
                format!("has quit without answering {text}"),
                "It must go on reading lines. If it takes only one text, use --framing once.",
            ),
            outcome => (
                format!("has died when it was given {text}: {outcome}"),
                "Check that it runs by itself. If that text is too \
         much for it, leave its characters out of --alphabet.",
            ),
        };
        Error::new(format!("the subject {cause}"))
            .cure(cure)
            .with_output(&reply.errors)
    }

    fn run_once(&mut self, text: &str) -> Result<Answer> {
        if self.adds_break.is_none() {
            self.adds_break = Some(false);
            self.adds_break =
                Some(matches!(self.run_once("")?, Answer::Text(output) if output.ends_with('\n')));
        }
        let file = self.has_file.then(|| (INPUT_FILE.into(), text.into()));
        let reply = self.sandbox.run(Job {
            command: self.words.clone(),
            input: text.into(),
            files: file.into_iter().collect(),
            limit: self.limit,
            ..Job::default()
        })?;
        let output = String::from_utf8_lossy(&reply.output);
        match reply.outcome {
            Outcome::Exit(0) if self.adds_break == Some(true) => Ok(Answer::Text(
                output.strip_suffix('\n').unwrap_or(&output).into(),
            )),
            Outcome::Exit(0) => Ok(Answer::Text(output.into())),
            // Shells use 126 and above for a program that cannot start or was killed by a signal.
            Outcome::Exit(..126) => {
                if self.batch == 0 && !reply.errors.trim().is_empty() {
                    self.batch = 1;
                    let (text, outcome) = (shortened(text), reply.outcome);
                    let cause = format!(
                        "the subject fails on {text} with {outcome}, which counts as a rejection"
                    );
                    warning_with_cure(&Error::new(cause).with_output(&reply.errors));
                }
                Ok(Answer::Nothing)
            }
            _ => Err(self.failure(&reply, text)),
        }
    }
}
