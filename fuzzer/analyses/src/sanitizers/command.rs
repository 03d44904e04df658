//! A command as the subject, with errors for the ways in which it can fail to answer.

use std::ffi::OsString;
use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use clap::ValueEnum;
use pixelfuzz_harness::case::quote;
use pixelfuzz_harness::{CommandSandbox, Error, Job, Outcome, Reply, Result, Settings, with_file};
use serde_json::Value;

use super::answer::Answer;
use pixelfuzz_launch::target;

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
    /// The same, where each line is a JSON string, so texts may have line breaks
    Json,
    /// It is run once for each text, which is its standard input or the file @@
    Once,
}

pub struct Command {
    sandbox: CommandSandbox,
    framing: Framing,
    words: Vec<OsString>,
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
            return Err(Error::new(
                "@@ stands for a file only if the command is run once for each text",
            )
            .cure("Add --framing once."));
        }
        let words = with_file(
            &settings.command,
            format!("{}/{INPUT_FILE}", Job::HOME).as_ref(),
        );
        Ok(Self {
            sandbox: target::open_command_sandbox(settings, stop)?,
            framing,
            words,
            limit: settings.timeout.unwrap_or(DEFAULT_TIMEOUT),
            batch: 0,
            adds_break: None,
        })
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
        let mut reply = self.sandbox.exchange(
            texts.iter().map(line).collect::<String>().into(),
            texts.len(),
            self.limit,
        )?;
        if self.batch == 0 && reply.outcome == Outcome::Ok {
            std::thread::sleep(EXTRA_OUTPUT_TIME);
            reply
                .output
                .extend(self.sandbox.exchange(Vec::new(), 0, self.limit)?.output);
        }
        let output = String::from_utf8_lossy(&reply.output).into_owned();
        let lines: Vec<_> = output.lines().collect();
        if reply.outcome != Outcome::Ok {
            return Err(self.failure(
                &reply,
                &texts[output.matches('\n').count().min(texts.len() - 1)],
            ));
        } else if lines.len() > texts.len() {
            return Err(
                Error::new("the subject has printed more lines than it was given")
                    .with_output(&output)
                    .cure(
                        "Have it print one line for each, and no greeting. \
                         If its outputs have line breaks, use --framing json.",
                    ),
            );
        }
        if texts.len() >= self.batch {
            self.batch = if began.elapsed() < BATCH_TIME {
                2 * texts.len()
            } else {
                texts.len().div_ceil(2)
            };
        }
        lines
            .into_iter()
            .zip(texts)
            .map(|(line, text)| self.read(line, text))
            .collect()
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
        let error = match reply.outcome {
            Outcome::Busy if !(reply.output.is_empty() || reply.output.ends_with(b"\n")) => {
                Error::new(format!(
                    "the subject has not ended its answer to {text} with a line break"
                ))
                .cure("Have it print one, and flush its output.")
            }
            Outcome::Busy
                if self.framing != Framing::Once
                    && self
                        .sandbox
                        .close_input(BATCH_TIME * 5)
                        .is_ok_and(|late| !late.output.is_empty()) =>
            {
                Error::new(
                    "the subject buffers its output: it \
                     has answered only when its input was closed",
                )
                .cure(
                    "Have it flush after each line, as `python3 -u`, `sed \
                     -u` and `stdbuf -oL COMMAND` do, or use --framing once.",
                )
            }
            Outcome::Busy => Error::new(format!(
                "the subject stalls: it has not answered {text} within {seconds} s"
            ))
            .cure(
                "It must answer every text, an empty \
                 one too. If it is only slow, raise -t.",
            ),
            Outcome::OutOf(_) => Error::new(format!(
                "the subject floods its output when it is given {text}"
            ))
            .cure("Have it print one answer for each text."),
            Outcome::Exit(0) => {
                Error::new(format!("the subject has quit without answering {text}")).cure(
                    "It must go on reading lines. If it \
                     takes only one text, use --framing once.",
                )
            }
            outcome => Error::new(format!(
                "the subject has died when it was given {text}: {outcome}"
            ))
            .cure(
                "Check that it runs by itself. If that text is too \
                 much for it, leave its characters out of --alphabet.",
            ),
        };
        error.with_output(&reply.errors)
    }

    fn run_once(&mut self, text: &str) -> Result<Answer> {
        if self.adds_break.is_none() {
            self.adds_break = Some(false);
            self.adds_break =
                Some(matches!(self.run_once("")?, Answer::Text(output) if output.ends_with('\n')));
        }
        let has_file = self
            .words
            .iter()
            .any(|word| word.to_string_lossy().contains(Job::HOME));
        let files = has_file
            .then(|| (INPUT_FILE.into(), text.into()))
            .into_iter()
            .collect();
        let reply = self.sandbox.run(Job {
            command: self.words.clone(),
            input: text.into(),
            files,
            limit: self.limit,
            ..Job::default()
        })?;
        let output = String::from_utf8_lossy(&reply.output);
        match reply.outcome {
            Outcome::Exit(0) => Ok(Answer::Text(
                output
                    .strip_suffix('\n')
                    .filter(|_| self.adds_break == Some(true))
                    .unwrap_or(&output)
                    .into(),
            )),
            // Shells use 126 and above for a program that cannot start or was killed by a signal.
            Outcome::Exit(..126) => {
                if self.batch == 0 && !reply.errors.trim().is_empty() {
                    self.batch = 1;
                    pixelfuzz_console::warning_with_cure(
                        &Error::new(format!(
                            "the subject fails on {} with {}, which counts as a rejection",
                            shortened(text),
                            reply.outcome
                        ))
                        .with_output(&reply.errors),
                    );
                }
                Ok(Answer::Nothing)
            }
            _ => Err(self.failure(&reply, text)),
        }
    }
}
