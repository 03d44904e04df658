//! A whole run of `learn`, with the files that it writes: DOT, JSON, the page, and a folder for the
//! journal and the findings.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Args;
use pixelfuzz_console::{self as console, count, format_duration};
use pixelfuzz_harness::{Error, Result, printable};
use pixelfuzz_report as report;
use pixelfuzz_store::{Folder, JOURNAL, user_file};

use super::anomalies;
use super::findings::file_findings;
use super::journal::Journal;
use super::learner::AppLearner;
use super::model::Metadata;
use super::model_file::{self, MARK};
use super::options::LearnOptions;
use super::page::page;
use super::screenshots;
use super::word::Word;

/// The flags for the form of the model's files, and for the answers of an earlier run.
#[derive(Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct OutputOptions {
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
}

/// Loads the journal for `--resume`. Otherwise fails if one would be lost without `--anew`.
fn journal_to_resume(folder: &Path, flags: &OutputOptions) -> Result<Option<Journal>> {
    match Journal::load(&folder.join(JOURNAL)) {
        loaded if flags.resume => loaded.map(Some),
        Ok(journal) if journal.was_interrupted && !flags.anew => Err(Error::new(format!(
            "{} holds learning that was interrupted, which is left as it is",
            folder.display()
        ))
        .cure("Add --resume to go on with it, or --anew to give it up.")),
        _ => Ok(None),
    }
}

/// Learns an application, writes its model to `output` and beside it, and prints a summary.
pub fn learn(
    options: &LearnOptions,
    words: Option<Vec<Word>>,
    output: &Path,
    flags: &OutputOptions,
    stop: &Arc<AtomicBool>,
) -> Result<()> {
    let [dot, json, html] = user_file::siblings(output, ["dot", "json", "html"], MARK)?;
    let folder = Folder::open_or_create(&json.with_extension("files"))?;
    let journal = journal_to_resume(folder.path(), flags)?;
    let mut learner = AppLearner::open(options, words, &Metadata::default(), journal, stop)?;
    let ended = learner.run(None, |journal| {
        folder.replace(JOURNAL, &serde_json::to_vec(&journal).map_err(Error::new)?)
    });

    let mut lines = Vec::new();
    if ended.is_ok() {
        learner.table().mention_left_out();
        let model = learner.model(flags.plain);
        user_file::write(&dot, model_file::to_dot(&model))?;
        user_file::write(&json, model_file::to_json(&model)?)?;
        let screenshots = screenshots::take(&mut learner, &model, stop);
        user_file::write(&html, page(&model, &screenshots, flags.draw_all))?;
        let (size, time) = (model.size(), format_duration(learner.spent));
        let queries = count(model.metadata.queries, "query", "queries");
        lines.push(format!("Learned {size} in {time}, with {queries}."));
        lines.push(model.testing_summary());
        lines.extend(model.metadata.partial.then(|| {
            "To go on, add --resume. To leave words out, see --reach, --avoid and --roles.".into()
        }));
        let [dot, json, html] = [&dot, &json, &html].map(|path| printable(&path.to_string_lossy()));
        lines.push(format!(
            "The model is in {dot} and {json}, and its picture in {html}."
        ));
        lines.extend(anomalies::summary(&model));
    } else if learner.has_disagreed() {
        // Its answers contradict each other.
        let _ = std::fs::remove_file(folder.path().join(JOURNAL));
    }
    let filed = file_findings(&mut learner, &folder, stop);
    let findings = filed.as_deref().unwrap_or_default();
    let permissions = learner.manifest.permissions();
    lines.extend(report::summary(findings, folder.path(), &permissions));
    if !lines.is_empty() {
        console::result(lines.join("\n").trim_start())?;
    }
    ended.and(filed).map(drop)
}
