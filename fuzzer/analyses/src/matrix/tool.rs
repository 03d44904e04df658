//! Running a command-line tool on one input.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pixelfuzz_harness::{CommandSandbox, Job, Outcome, Reply, Result, Settings, with_file};

use super::Reading;
use super::cache::{Failure, Run};
use super::inputs::{Content, Input};
use pixelfuzz_console::shell_words;

const LIMIT: Duration = Duration::from_mins(1);
/// In the command.
const OUT: &str = "@out";
/// In the home.
const INPUTS: &str = "input";
const RESULTS: &str = "results";
/// What interpreters print as they end a program with a status of 1.
const LAST_WORDS: [&str; 2] = [
    "Traceback (most recent call last)",
    "Exception in thread \"main\"",
];

pub struct Tool {
    pub reading: Reading,
}

fn with_out(command: &[OsString], path: &str) -> Vec<OsString> {
    command
        .iter()
        .map(|word| {
            word.to_str()
                .map_or_else(|| word.clone(), |text| text.replace(OUT, path).into())
        })
        .collect()
}

/// How a run has failed, if its end tells.
fn failure_of(reply: &Reply, limit: Duration, printed: &str) -> Option<Failure> {
    match reply.outcome {
        Outcome::Busy => Some(Failure::new(
            "timeout",
            format!("it has not ended within {} s", limit.as_secs_f32()),
            printed,
        )),
        Outcome::Exit(1) if LAST_WORDS.iter().any(|words| printed.contains(words)) => Some(
            Failure::new(Failure::CRASH, "an uncaught exception", printed),
        ),
        // That is how a shell tells of a signal.
        Outcome::Exit(status @ 132..=139) => Some(Failure::new(
            Failure::CRASH,
            Outcome::Crash(status - 128),
            printed,
        )),
        Outcome::Exit(_) => None,
        Outcome::OutOf(_) => Some(Failure::new(
            "unreadable",
            "it has printed more than 64 MiB",
            "",
        )),
        outcome => Some(Failure::new(Failure::CRASH, outcome, printed)),
    }
}

impl Tool {
    /// The settings have the configuration in them.
    pub fn run(
        &self,
        workshop: &mut CommandSandbox,
        settings: &Settings,
        input: &Input,
    ) -> Result<Run> {
        let Content::Files(files) = &input.content else {
            return Ok(Run::default());
        };
        let (folder, out, limit) = (
            Path::new(Job::HOME).join(INPUTS),
            format!("{}/{RESULTS}", Job::HOME),
            settings.timeout.unwrap_or(LIMIT),
        );
        let named = with_file(&settings.command, folder.join(&input.name).as_os_str());
        let command = with_out(&named, &out);
        let result = self.reading.result_file.clone().map(|path| {
            with_file(
                &[OsString::new(), path],
                folder.join(&input.name).as_os_str(),
            )
            .remove(1)
        });
        let result = result.or((command != named).then(|| out.into()));
        let reply = workshop.run(Job {
            command,
            environment: settings.environment.clone(),
            files: files
                .iter()
                .map(|(path, bytes)| (PathBuf::from(INPUTS).join(path).into(), bytes.clone()))
                .collect(),
            input: if settings.names_file() {
                Vec::new()
            } else {
                files[0].1.clone()
            },
            capture: self.reading.capture(),
            result: result.clone(),
            limit,
        })?;
        // Results name the input as it is in the user's folder.
        let plain = |bytes: &[u8]| {
            String::from_utf8_lossy(bytes).replace(&format!("{}/{INPUTS}/", reply.home), "")
        };
        let printed = plain(
            &[
                &reply.output[reply.output.len().saturating_sub(4096)..],
                reply.errors.as_bytes(),
            ]
            .concat(),
        );
        if let Some(failure) = failure_of(&reply, limit, &printed) {
            return Ok(failure.into());
        }
        let results = match (result, &reply.result) {
            (Some(_), None) => Err("it has not written its file of results".into()),
            (_, file) => self.read(
                workshop,
                plain(file.as_ref().unwrap_or(&reply.output)),
                limit,
            )?,
        };
        let has_worked = match (reply.outcome, &self.reading.ok_status[..]) {
            (Outcome::Exit(1), []) => results.as_ref().is_ok_and(|results| !results.is_empty()),
            (outcome, []) => outcome == Outcome::Exit(0),
            (outcome, good) => good
                .iter()
                .any(|status| outcome == Outcome::Exit((*status).into())),
        };
        Ok(match results {
            _ if !has_worked => Failure::new("exit", reply.outcome, &printed).into(),
            Err(cause) => Failure::new("unreadable", cause, &printed).into(),
            Ok(results) => Run {
                results: Some(results),
                failure: None,
                has_said_more: !printed.trim().is_empty(),
            },
        })
    }

    /// The inner error is why there are no results.
    fn read(
        &self,
        workshop: &mut CommandSandbox,
        mut text: String,
        limit: Duration,
    ) -> Result<std::result::Result<std::collections::BTreeSet<String>, String>> {
        if let Some(reader) = &self.reading.reader {
            let command = with_file(reader, format!("{}/{RESULTS}", Job::HOME).as_ref());
            let reply = workshop.run(Job {
                command,
                files: vec![(RESULTS.into(), text.clone().into())],
                input: text.into(),
                limit,
                ..Job::default()
            })?;
            // That is how grep says that it has found nothing.
            if reply.outcome != Outcome::Exit(0)
                && (reply.outcome != Outcome::Exit(1) || !reply.errors.is_empty())
            {
                return Ok(Err(format!(
                    "the reader ends in {}: {}",
                    reply.outcome,
                    reply.errors.trim().lines().last().unwrap_or_default()
                )));
            }
            text = String::from_utf8_lossy(&reply.output).into();
        }
        Ok(self.reading.results_in(&text))
    }

    /// A line for a shell that does the same without a sandbox.
    pub fn command_line(settings: &Settings, input: &Path) -> String {
        let words = with_out(
            &with_file(&settings.command, input.as_os_str()),
            "/dev/stdout",
        );
        let line = shell_words(super::crew::with_variables(settings, words));
        if settings.names_file() {
            line
        } else {
            format!("{line} <{}", shell_words([input]))
        }
    }
}
