//! `queries.json`: all that the application has answered, so that learning can go on later.

use std::path::Path;

use pixelfuzz_harness::{Error, Result};
use pixelfuzz_models::mealy::{Answer, Sight, Tree};
use serde::{Deserialize, Serialize};

use super::survey::{Outline, Reach, View};
use super::{Survey, Verdict, Word};
use pixelfuzz_store::manifest::Manifest;

pub const FILE_NAME: &str = pixelfuzz_store::JOURNAL;
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Journal {
    version: u32,
    /// Whether learning has ended otherwise than by its time or by its tests.
    pub was_interrupted: bool,
    run: Manifest,
    reach: Reach,
    words: Vec<String>,
    screens: Vec<Outline>,
    sights: Vec<View>,
    first: Sight,
    /// For each node of the tree from 1 on: its parent, its word, the verdict and the sight.
    answers: Vec<[usize; 4]>,
}

fn cannot_resume(path: &Path, cause: &str) -> Error {
    Error::new(format!("cannot resume from {}: {cause}", path.display()))
        .cure("Give the same -o, target and flags as before, or --anew in place of --resume.")
}

impl Journal {
    pub fn new(run: &Manifest, survey: &Survey, tree: &Tree, was_interrupted: bool) -> Self {
        Self {
            version: VERSION,
            was_interrupted,
            run: run.clone(),
            reach: survey.reach,
            words: survey.words.iter().map(|word| word.label.clone()).collect(),
            screens: survey.outlines.clone(),
            sights: survey.views.clone(),
            first: tree.answer(0).sight,
            answers: tree
                .edges()
                .map(|(parent, input, answer)| [parent, input, answer.output, answer.sight])
                .collect(),
        }
    }

    pub fn load(path: &Path) -> Result<Self> {
        pixelfuzz_store::json::load_versioned(path, VERSION)
            .map_err(|cause| cannot_resume(path, &cause))
    }

    /// Puts what it knows into a new survey.
    pub fn restore(self, path: &Path, run: &Manifest, survey: &mut Survey) -> Result<Tree> {
        let refusal = |cause: &str| cannot_resume(path, cause);
        let (then, now) = (self.run.settings(), run.settings());
        if self.run.build_id != run.build_id {
            return Err(refusal("it is about another program, or another build"));
        }
        if (then.command, then.setup, then.avoid, then.home, then.pace)
            != (now.command, now.setup, now.avoid, now.home, now.pace)
        {
            return Err(refusal(
                "the target's arguments, --setup, --avoid, --home or --pace were others",
            ));
        }
        let words = self
            .words
            .iter()
            .map(|label| label.parse())
            .collect::<std::result::Result<Vec<Word>, _>>()
            .map_err(|cause| refusal(&cause))?;
        if self.reach != survey.reach || (!survey.grows() && words != survey.words) {
            return Err(refusal("its alphabet or its --reach is another"));
        }
        (survey.words, survey.outlines, survey.views) = (words, self.screens, self.sights);
        let is_sound = |(index, &[parent, input, output, sight]): (usize, &[usize; 4])| {
            parent <= index
                && input < survey.words.len()
                && output < Verdict::ALL.len()
                && sight <= survey.views.len()
        };
        if !(survey.is_whole()
            && self.first <= survey.views.len()
            && self.answers.iter().enumerate().all(is_sound))
        {
            return Err(refusal("it is damaged"));
        }
        let mut tree = Tree::new(self.first);
        for (index, [parent, input, output, sight]) in self.answers.into_iter().enumerate() {
            if !survey.takes(tree.answer(parent).sight, input)
                || tree.add(parent, input, Answer { output, sight }) != index + 1
            {
                return Err(refusal("it is damaged"));
            }
        }
        Ok(tree)
    }
}
