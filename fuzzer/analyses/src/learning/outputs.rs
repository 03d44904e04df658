//! The files that `learn -o` writes: DOT, JSON, the page, and a folder for the journal and findings.

use std::path::{Path, PathBuf};

use pixelfuzz_harness::{Error, Result, printable};
use pixelfuzz_store::{Folder, text_file};

use super::journal::{self, Journal};
use super::learner::AppLearner;
use super::model::Model;
use super::model_file::{self, MARK};
use super::page;

/// Where `-o` puts a model.
pub struct Outputs {
    dot: PathBuf,
    json: PathBuf,
    page: PathBuf,
    folder: Folder,
}

impl Outputs {
    /// Checks before learning begins that every file can be written.
    pub fn prepare(named: &Path) -> Result<Self> {
        let [dot, json, page] = text_file::siblings(named, ["dot", "json", "html"], MARK)?;
        Ok(Self {
            folder: Folder::open_or_create(&json.with_extension("files"))?,
            dot,
            json,
            page,
        })
    }

    /// The folder for the journal and the findings.
    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    fn journal(&self) -> PathBuf {
        self.folder.path().join(journal::FILE_NAME)
    }

    /// Loads the journal for `--resume`. Otherwise fails if one would be lost without `--anew`.
    pub fn journal_to_resume(&self, resumes: bool, starts_anew: bool) -> Result<Option<Journal>> {
        let loaded = Journal::load(&self.journal());
        match loaded {
            _ if resumes => loaded.map(Some),
            Ok(journal) if journal.was_interrupted && !starts_anew => Err(Error::new(format!(
                "{} holds learning that was interrupted, which is left as it is",
                self.folder.path().display()
            ))
            .cure("Add --resume to go on with it, or --anew to give it up.")),
            _ => Ok(None),
        }
    }

    /// Replaces the journal.
    pub fn save_journal(&self, journal: &Journal) -> Result<()> {
        self.folder.replace(
            journal::FILE_NAME,
            &serde_json::to_vec(journal).map_err(Error::new)?,
        )
    }

    /// Deletes a journal whose answers contradict each other.
    pub fn delete_journal(&self) {
        let _ = std::fs::remove_file(self.journal());
    }

    /// Writes the model's files, with screenshots from the learner. Returns a line that names them.
    pub fn save(&self, model: &Model, learner: &mut AppLearner, draws_all: bool) -> Result<String> {
        text_file::write(&self.dot, &model_file::to_dot(model))?;
        text_file::write(&self.json, &model_file::to_json(model)?)?;
        text_file::write(
            &self.page,
            &page::page(model, &learner.screenshots(model), draws_all),
        )?;
        let [dot, json, page] = [&self.dot, &self.json, &self.page].map(|path| path.display());
        Ok(printable(&format!(
            "The model is in {dot} and {json}, and its picture in {page}."
        )))
    }
}
