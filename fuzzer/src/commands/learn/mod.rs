//! `pixelfuzz learn`.

mod alphabet;
mod compare;
mod seeds;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Args;
use pixelfuzz_harness::{Result, printable};

use crate::Status;
use crate::signals::stop_flag;
use pixelfuzz_analyses::learning;
use pixelfuzz_analyses::learning::alphabet::Filters;
use pixelfuzz_analyses::learning::{Facts, Outputs, Study, StudyOptions};
use pixelfuzz_console as console;
use pixelfuzz_console::{count, format_duration};
use pixelfuzz_triage::findings;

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
    /// Where the DOT goes; its JSON, its page and a folder for findings go beside it
    #[arg(short = 'o', value_name = "FILE", required = true)]
    output: Option<PathBuf>,
    /// The words, one on each line [default: those of the widgets on each screen]
    #[arg(long, value_name = "FILE", conflicts_with_all = Filters::FLAGS)]
    alphabet: Option<PathBuf>,
    /// The outputs and the sink state of fsm-learner, without screens
    #[arg(long)]
    plain: bool,
    /// Draw self-loops and the sink too
    #[arg(long)]
    draw_all: bool,
    /// Go on with the work that is kept beside -o
    #[arg(long)]
    resume: bool,
    /// Give up interrupted work that is kept there
    #[arg(long, conflicts_with = "resume")]
    anew: bool,
    #[command(flatten)]
    study: StudyOptions,
}

subcommands! {
    /// Write an alphabet to edit, from the application or from dumps of uiautomator
    Alphabet(alphabet, stop_flag()),
    /// Print the shortest script that tells a model from another, or from a new build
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

fn tell_of_left_out(survey: &learning::Survey) {
    if let Some(example) = survey.left_out.iter().min() {
        console::notice(format_args!(
            "--per-screen and --words leave out {}, such as: {example}",
            count(survey.left_out.len(), "word", "words")
        ));
    }
}

fn learn(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    let words = arguments
        .alphabet
        .as_deref()
        .map(learning::alphabet::load)
        .transpose()?;
    let outputs = Outputs::prepare(&arguments.output.clone().unwrap_or_default())?;
    let (past, path) = (
        outputs.past(arguments.resume, arguments.anew)?,
        outputs.journal(),
    );
    let mut study = Study::open(
        &arguments.study,
        words,
        &Facts::default(),
        past.map(|journal| (journal, &*path)),
        stop,
    )?;
    let learned = study.run(|_, _| None, |journal| outputs.save_journal(&journal));

    let mut lines = Vec::new();
    if learned.is_ok() {
        tell_of_left_out(&study.subject.survey);
        let model = study.model(arguments.plain);
        outputs.save_model(&model)?;
        outputs.save_page(&model, &study.pictures(&model), arguments.draw_all)?;
        lines.push(format!(
            "Learned {} in {}, with {}.",
            model.size(),
            format_duration(study.spent),
            count(model.facts.queries, "query", "queries")
        ));
        lines.push(model.assurance());
        lines.extend(model.facts.partial.then(|| {
            "To go on, add --resume. To leave words out, see --reach, --avoid and --roles.".into()
        }));
        lines.push(printable(&format!(
            "The model is in {} and {}, and its picture in {}.",
            outputs.dot.display(),
            outputs.json.display(),
            outputs.page.display()
        )));
        lines.extend(model.summary());
    } else if study.has_disagreed {
        outputs.drop_journal();
    }
    let filed = study.file_findings(&outputs.folder, stop);
    lines.extend(findings::summary(
        filed.as_deref().unwrap_or_default(),
        outputs.folder.path(),
        &study.record.permissions(),
    ));
    if !lines.is_empty() {
        console::result(lines.join("\n").trim_start())?;
    }
    learned.and(filed).map(|_| Status::Success)
}
