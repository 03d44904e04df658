//! `pixelfuzz learn alphabet`: writes an alphabet to edit.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Args;
use pixelfuzz_analyses::learning::{AppLearner, LearnOptions, Metadata, ScreenTable, alphabet};
use pixelfuzz_console::{self as console, count};
use pixelfuzz_harness::{Result, android};
use pixelfuzz_models::dot::ParseError;
use pixelfuzz_store::user_file;

use crate::Status;

#[derive(Args)]
#[command(mut_arg("seconds", |flag| flag.help("Explore for this long at most").default_value("30")))]
pub struct Arguments {
    /// Files from `uiautomator dump`, in place of a target
    #[arg(
        value_name = "DUMP",
        required_unless_present = "target",
        conflicts_with = "target"
    )]
    dumps: Vec<PathBuf>,
    /// A new file for the alphabet [default: standard output]
    #[arg(short = 'o', value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    options: LearnOptions,
}

fn of_dumps(arguments: &Arguments) -> Result<ScreenTable> {
    let mut table = arguments.options.table(None, &Metadata::default())?;
    let cure = "Give what `adb shell uiautomator dump` has written, or the target after `--`.";
    let mistake = |(line, cause)| ParseError {
        line: line as usize,
        cause,
    };
    let parse = |text: &str| android::screen_of_dump(text).map_err(mistake);
    for path in &arguments.dumps {
        table.grow(&user_file::load(path, parse, cure)?);
    }
    Ok(table)
}

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    if let Some(path) = &arguments.output {
        if path.is_file() {
            let cause = "it is there already, and may have been edited";
            return Err(user_file::cannot_write(path, cause));
        }
        user_file::check(path, "")?;
    }
    if !arguments.dumps.is_empty() {
        return write(arguments, &of_dumps(arguments)?);
    }
    let mut learner = AppLearner::open(&arguments.options, None, &Metadata::default(), None, stop)?;
    match learner.run(None, |_| Ok(())) {
        // The cure for a disagreement is to edit the alphabet, so it is still worth writing.
        Err(error) if learner.has_disagreed() => console::warning_with_cure(&error),
        explored => explored?,
    }
    write(arguments, learner.table())
}

fn write(arguments: &Arguments, table: &ScreenTable) -> Result<Status> {
    table.mention_left_out();
    let text = alphabet::to_text(table.words());
    match &arguments.output {
        Some(path) => user_file::write(path, &text)?,
        None => _ = console::raw_result(text.as_bytes())?,
    }
    console::notice(format_args!(
        "{}, for `pixelfuzz learn --alphabet`",
        count(table.words().len(), "word", "words")
    ));
    Ok(Status::Success)
}
