//! `pixelfuzz learn alphabet`.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use clap::Args;
use pixelfuzz_harness::{Error, Result, android};

use crate::Status;
use pixelfuzz_analyses::learning::{Facts, Study, StudyOptions, Survey, alphabet};
use pixelfuzz_console as console;
use pixelfuzz_console::count;
use pixelfuzz_store::text_file;

/// By then most screens have been seen.
const TIME: Duration = Duration::from_secs(30);

#[derive(Args)]
#[command(mut_arg("seconds", |flag| flag.help("Explore for this long at most [default: 30]")))]
pub struct Arguments {
    /// Files from `uiautomator dump`, in place of a target
    #[arg(
        value_name = "DUMP",
        required_unless_present = "target",
        conflicts_with = "target"
    )]
    dumps: Vec<PathBuf>,
    /// A new file for it [default: standard output]
    #[arg(short = 'o', value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    study: StudyOptions,
}

fn of_dumps(arguments: &Arguments) -> Result<Survey> {
    let mut survey = arguments.study.survey(None, &Facts::default())?;
    for path in &arguments.dumps {
        let screen = android::screen_of_dump(&text_file::read(path)?);
        survey.grow(&screen.map_err(|(line, cause)| {
            Error::new(format!("{}:{line}: {cause}", path.display())).cure(
                "Give what `adb shell uiautomator dump` has written, or the target after `--`.",
            )
        })?);
    }
    Ok(survey)
}

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    if let Some(path) = &arguments.output {
        if path.is_file() {
            return Err(Error::new(format!(
                "{} is there already, and may have been edited",
                path.display()
            ))
            .cure("Remove it, or give -o another name."));
        }
        text_file::check(path, "")?;
    }
    let survey = if arguments.dumps.is_empty() {
        let mut study = Study::open(&arguments.study, None, &Facts::default(), None, stop)?;
        if arguments.study.seconds.is_none() {
            study.budget = TIME;
        }
        match study.run(|_, _| None, |_| Ok(())) {
            // Leaving words out is the cure.
            Err(error) if study.has_disagreed => console::warning_with_cure(&error),
            explored => explored?,
        }
        study.subject.survey
    } else {
        of_dumps(arguments)?
    };
    super::tell_of_left_out(&survey);
    let text = alphabet::to_text(&survey.words);
    match &arguments.output {
        Some(path) => text_file::write(path, &text)?,
        None => _ = console::raw_result(text.as_bytes())?,
    }
    console::notice(format_args!(
        "{}, for `pixelfuzz learn --alphabet`",
        count(survey.words.len(), "word", "words")
    ));
    Ok(Status::Success)
}
