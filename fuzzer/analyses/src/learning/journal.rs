//! `queries.json`, which keeps every answer of the application so that learning can be resumed.

use std::path::{Path, PathBuf};

use pixelfuzz_harness::{Error, Result};
use pixelfuzz_models::mealy::{Answer, Tree, ViewId};
use pixelfuzz_store::json;
use pixelfuzz_store::manifest::Manifest;
use serde::{Deserialize, Serialize};

use super::screens::{SavedTable, ScreenTable};
use super::verdict::Verdict;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Journal {
    version: u32,
    /// Whether learning ended before its time was up and before its tests had passed.
    pub was_interrupted: bool,
    #[serde(rename = "run")]
    manifest: Manifest,
    /// Where it was loaded from.
    #[serde(skip)]
    path: PathBuf,
    #[serde(flatten)]
    table: SavedTable,
    first: ViewId,
    /// For each node of the tree from 1 on: its parent, its word, the verdict and the view.
    answers: Vec<[usize; 4]>,
}

fn cannot_resume(path: &Path, cause: &str) -> Error {
    Error::new(format!("cannot resume from {}: {cause}", path.display()))
        .cure("Give the same -o, target and flags as before, or --anew in place of --resume.")
}

impl Journal {
    pub fn new(
        manifest: &Manifest,
        table: &ScreenTable,
        tree: &Tree,
        was_interrupted: bool,
    ) -> Self {
        Self {
            version: VERSION,
            was_interrupted,
            manifest: manifest.clone(),
            path: PathBuf::new(),
            table: table.save(),
            first: tree.answer(0).view,
            answers: tree
                .edges()
                .map(|(parent, input, answer)| [parent, input, answer.output, answer.view])
                .collect(),
        }
    }

    pub fn load(path: &Path) -> Result<Self> {
        let loaded = json::load_versioned(path, VERSION);
        let mut journal: Self = loaded.map_err(|cause| cannot_resume(path, &cause))?;
        journal.path = path.into();
        Ok(journal)
    }

    /// Fills a new table of screens, and returns the tree of answers.
    pub fn restore(self, manifest: &Manifest, table: &mut ScreenTable) -> Result<Tree> {
        let refusal = |cause: &str| cannot_resume(&self.path, cause);
        let (then, now) = (self.manifest.settings(), manifest.settings());
        if self.manifest.build_id != manifest.build_id {
            return Err(refusal("it is about another program, or another build"));
        }
        if (then.command, then.setup, then.avoid, then.home, then.pace)
            != (now.command, now.setup, now.avoid, now.home, now.pace)
        {
            return Err(refusal(
                "the target's arguments, --setup, --avoid, --home or --pace have changed",
            ));
        }
        table.restore(self.table).map_err(|cause| refusal(&cause))?;
        let mut tree = Tree::new(self.first);
        let mut is_sound = table.has(self.first);
        for (node, [parent, input, output, view]) in (1..).zip(self.answers) {
            is_sound = is_sound
                && parent < node
                && output < Verdict::ALL.len()
                && table.has(view)
                && table.takes(tree.answer(parent).view, input)
                && tree.add(parent, input, Answer { output, view }) == node;
        }
        is_sound.then_some(tree).ok_or(refusal("it is damaged"))
    }
}
