//! `pixelfuzz learn`: learns the state machine of an application.

mod alphabet;
mod compare;
mod seeds;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Args;
use pixelfuzz_harness::Result;

use crate::Status;
use crate::signals::stop_flag;
use pixelfuzz_analyses::learning;
use pixelfuzz_analyses::learning::alphabet::Filters;
use pixelfuzz_analyses::learning::{AppLearner, LearnOptions, Metadata, Outputs};
use pixelfuzz_console::{self as console, count, format_duration};

#[derive(Args)]
#[command(
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    after_help = "Example: pixelfuzz learn -o model.dot -- mate-calculator"
)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// The DOT file to write; the JSON, the HTML page and the findings go beside it
    #[arg(short = 'o', value_name = "FILE", required = true)]
    output: Option<PathBuf>,
    /// The input actions (words), one on each line [default: those of the widgets on each screen]
    #[arg(long, value_name = "FILE", conflicts_with_all = Filters::FLAGS)]
    alphabet: Option<PathBuf>,
    /// The outputs and the sink state of fsm-learner, without screens
    #[arg(long)]
    plain: bool,
    /// Draw self-loops and the sink too
    #[arg(long)]
    draw_all: bool,
    /// Go on from the answers that an earlier run saved beside -o
    #[arg(long)]
    resume: bool,
    /// Discard the answers of an interrupted run, and start again
    #[arg(long, conflicts_with = "resume")]
    anew: bool,
    #[command(flatten)]
    options: LearnOptions,
}

subcommands! {
    /// Write the list of input actions for `learn`, from the application or from dumps of uiautomator
    Alphabet(alphabet, stop_flag()),
    /// Print the shortest script on which two models, or a model and a build, differ
    Compare(compare, stop_flag()),
    /// Write scripts that take each transition of a model, as seeds for a campaign
    Seeds(seeds),
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    match &arguments.command {
        Some(command) => command.run(),
        None => learn(arguments, stop_flag()),
    }
}

fn learn(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    let alphabet = arguments.alphabet.as_deref();
    let words = alphabet.map(learning::alphabet::load).transpose()?;
    let outputs = Outputs::prepare(&arguments.output.clone().unwrap_or_default())?;
    let journal = outputs.journal_to_resume(arguments.resume, arguments.anew)?;
    let defaults = Metadata::default();
    let mut learner = AppLearner::open(&arguments.options, words, &defaults, journal, stop)?;
    let ended = learner.run(None, |journal| outputs.save_journal(&journal));

    let mut lines = Vec::new();
    if ended.is_ok() {
        learner.table().mention_left_out();
        let model = learner.model(arguments.plain);
        lines.push(format!(
            "Learned {} in {}, with {}.",
            model.size(),
            format_duration(learner.spent()),
            count(model.metadata.queries, "query", "queries")
        ));
        lines.push(model.testing_summary());
        lines.extend(model.metadata.partial.then(|| {
            "To go on, add --resume. To leave words out, see --reach, --avoid and --roles.".into()
        }));
        lines.push(outputs.save(&model, &mut learner, arguments.draw_all)?);
        lines.extend(learning::anomalies::summary(&model));
    } else if learner.has_disagreed() {
        outputs.delete_journal();
    }
    let filed = learning::file_findings(&mut learner, outputs.folder(), stop);
    lines.extend(pixelfuzz_report::summary(
        filed.as_deref().unwrap_or_default(),
        outputs.folder().path(),
        &learner.manifest().permissions(),
    ));
    if !lines.is_empty() {
        console::result(lines.join("\n").trim_start())?;
    }
    ended.and(filed).map(|_| Status::Success)
}
