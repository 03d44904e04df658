//! What is known of how an application keeps its content, and the trials of the two laws about that.

use pixelfuzz_harness::Result;
use pixelfuzz_harness::case::{Law, Subject};

use super::contents::{Source, has_plain_documents, save_as};
use super::offer::{is_redo, is_save, is_undo};
use super::trial::{Trial, Verdict};
use super::tries::Tries;
use super::{edits, reopen, undo};
use crate::rng::Rng;

/// So many commands share the cost of making content and saving it for the first time.
const EDITS: usize = 12;

fn saves_canvas(trial: &mut Trial) -> Result<bool> {
    Ok(trial.canvas().is_some() && trial.offer(is_save)?.is_some())
}

pub struct Editor {
    /// Whether a canvas counts without a saved document, and any document without its canvas.
    reads_canvases: bool,
    /// Whether Undo or Redo has been seen to be disabled.
    tells_history: bool,
    /// Whether its documents hold nothing but their content, once that is known.
    has_plain_documents: Option<bool>,
}

impl Editor {
    pub fn new(reads_canvases: bool) -> Self {
        Self {
            reads_canvases,
            tells_history: false,
            has_plain_documents: None,
        }
    }

    /// Whether what it saves may be compared with what it opens.
    pub fn may_reopen(&self, trial: &mut Trial) -> Result<bool> {
        let is_possible = self.has_plain_documents.is_none() || self.trusts_documents();
        Ok(trial.offer(is_save)?.is_some() && (is_possible || trial.canvas().is_none()))
    }

    /// The first trial with a canvas is used up by this. Returns whether this one was.
    fn examine_documents(&mut self, trial: &mut Trial) -> Result<bool> {
        let is_first = self.has_plain_documents.is_none() && saves_canvas(trial)?;
        if is_first {
            self.has_plain_documents = Some(has_plain_documents(trial)?);
        }
        Ok(is_first)
    }

    /// Returns where the window shows its content, unless that is to be read from a saved document.
    fn shown_source(&self, trial: &mut Trial, rng: &mut Rng) -> Result<Option<Source>> {
        Ok(match (saves_canvas(trial)?, self.reads_canvases) {
            (false, false) => Some(Source::Widgets),
            (false, true) => Some(Source::Pictures),
            (true, _) => (self.reads_canvases && rng.one_in(2)).then_some(Source::Pictures),
        })
    }

    /// Whether a difference between two saved documents counts by itself.
    fn trusts_documents(&self) -> bool {
        self.reads_canvases || self.has_plain_documents == Some(true)
    }

    fn source_for_edits(&self, trial: &mut Trial, rng: &mut Rng) -> Result<Option<Source>> {
        if let Some(shown) = self.shown_source(trial, rng)? {
            return Ok(Some(shown));
        }
        let canvas = trial.largest_holder().filter(|_| !self.trusts_documents());
        let canvas = canvas.map(|canvas| Subject::Content(canvas.name()));
        Ok(save_as(trial, "edited")?.map(|file| Source::Document(file, canvas)))
    }

    /// Tries some commands in a row, up to the first that may break the law.
    pub fn try_edits(
        &mut self,
        trial: &mut Trial,
        tries: &mut Tries,
        rng: &mut Rng,
    ) -> Result<Vec<Verdict>> {
        let mut verdicts = Vec::new();
        if self.examine_documents(trial)? {
            return Ok(verdicts);
        }
        edits::add_content(trial, rng)?;
        let Some(source) = self.source_for_edits(trial, rng)? else {
            return Ok(verdicts);
        };
        let (documents, mut drag) = (trial.documents(), None);
        while verdicts.len() < EDITS
            && !matches!(verdicts.last(), Some(Verdict::Suspect(_)))
            && trial.is_at_main_window()
            && trial.documents() == documents
        {
            undo::make_evidence_possible(trial)?;
            if drag.is_none() {
                edits::select(trial, rng)?;
            }
            self.tells_history |= (trial.offers()?.iter())
                .any(|one| !one.is_enabled && (is_undo(one) || is_redo(one)));
            let start = undo::begin(trial, &source, self.tells_history)?;
            // An empty history gets its first edit without a check.
            if start.is_none() && trial.offer(is_undo)?.is_none_or(|undo| undo.is_enabled) {
                break;
            }
            let (offers, tools) = (trial.offers()?.to_vec(), edits::checked(trial));
            let Some(command) = drag.or_else(|| tries.choose(Law::Undo, &offers, rng)) else {
                break;
            };
            let verdict = match start {
                Some(start) => undo::try_edit(trial, (&source, &command), start, rng)?,
                None => edits::edit(trial, &command, rng).map(|()| Verdict::Unfit)?,
            };
            drag = edits::drag(trial, &tools, rng).filter(|_| matches!(verdict, Verdict::Unfit));
            if !matches!(verdict, Verdict::Unfit) {
                tries.record_edit(&command.name);
            }
            verdicts.push(verdict);
        }
        Ok(verdicts)
    }

    pub fn try_reopening(&mut self, trial: &mut Trial, rng: &mut Rng) -> Result<Verdict> {
        if self.examine_documents(trial)? {
            return Ok(Verdict::Unfit);
        }
        edits::add_content(trial, rng)?;
        match self.shown_source(trial, rng)? {
            Some(source) => reopen::try_widgets(trial, &source),
            None if !self.trusts_documents() => Ok(Verdict::Unfit),
            None => reopen::try_document(trial),
        }
    }
}
