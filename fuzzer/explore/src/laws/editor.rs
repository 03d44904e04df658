//! What is known of how an application keeps its content, and the trials of the two laws about that.

use pixelfuzz_harness::Result;
use pixelfuzz_harness::case::{Law, Subject};

use super::contents::{Format, Source, find_format, save_as};
use super::offer::{Offer, is_redo, is_save, is_undo};
use super::shown_document::ShownDocument;
use super::trial::{Trial, Verdict};
use super::tries::Tries;
use super::{edits, keys, reopen, undo};
use crate::rng::Rng;

/// So many commands share the cost of making content and saving it for the first time.
const EDITS: usize = 12;
/// A restart may bring an earlier document back, or a dialog, so the format is looked for from several states.
const FORMAT_TRIALS: u8 = 3;
/// Not every trial makes an edit that a key could undo.
const KEY_TRIALS: u8 = 4;

pub struct Editor {
    /// Whether the laws apply to a canvas whose documents are not plain. Few of those findings are real.
    reads_canvases: bool,
    /// Whether Undo or Redo has been seen to be disabled.
    tells_history: bool,
    /// That of the canvas, once it is known.
    format: Option<Format>,
    format_trials: u8,
    /// They stand in for the commands where a window offers no Undo.
    keys: Vec<Offer>,
    key_trials: u8,
}

impl Editor {
    pub fn new(reads_canvases: bool) -> Self {
        Self {
            reads_canvases,
            tells_history: false,
            format: None,
            format_trials: 0,
            keys: Vec::new(),
            key_trials: 0,
        }
    }

    /// Whether the window's content may be readable.
    pub fn applies(&self, trial: &Trial) -> bool {
        self.reads_canvases
            || self.format.is_none_or(|one| one == Format::Plain)
            || trial.canvas().is_none()
    }

    /// Whether the window offers Undo, or is that of an editor in which a key may do that.
    pub fn may_have_undo(&self, trial: &mut Trial) -> Result<bool> {
        let may_have_keys = (!self.keys.is_empty() || self.key_trials < KEY_TRIALS)
            && (edits::text_area(trial).is_some()
                || (trial.canvas().is_some() && trial.offer(is_save)?.is_some()));
        Ok(may_have_keys || trial.offer(is_undo)?.is_some())
    }

    /// Returns whether the trial has an Undo, which may be a key.
    fn finds_undo(&mut self, trial: &mut Trial, source: &Source) -> Result<bool> {
        if trial.offer(is_undo)?.is_some() {
            return Ok(true);
        }
        if self.keys.is_empty() {
            self.key_trials += 1;
            self.keys = keys::find(trial, source)?;
        }
        trial.offer_keys(&self.keys);
        Ok(!self.keys.is_empty())
    }

    /// The first trials with a canvas are used up by this. Returns whether this one was.
    fn finds_format(&mut self, trial: &mut Trial) -> Result<bool> {
        if self.format.is_some() || trial.canvas().is_none() {
            return Ok(false);
        }
        let format = match trial.offer(is_save)? {
            Some(_) => find_format(trial)?,
            None => Format::Unknown,
        };
        self.format_trials += 1;
        self.format =
            (format == Format::Plain || self.format_trials == FORMAT_TRIALS).then_some(format);
        Ok(true)
    }

    fn shown_source(&self) -> Source {
        if self.reads_canvases {
            Source::Pictures
        } else {
            Source::Widgets
        }
    }

    fn source_for_edits(&self, trial: &mut Trial) -> Result<Option<Source>> {
        let canvas = match trial.canvas().and(self.format) {
            Some(Format::Plain) => None,
            Some(Format::Structured) if self.reads_canvases => trial
                .largest_holder()
                .map(|canvas| Subject::Content(canvas.name())),
            _ => return Ok(Some(self.shown_source())),
        };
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
        if self.finds_format(trial)? {
            return Ok(verdicts);
        }
        edits::add_content(trial, rng)?;
        let Some(source) = self.source_for_edits(trial)? else {
            return Ok(verdicts);
        };
        if !self.finds_undo(trial, &source)? {
            return Ok(verdicts);
        }
        let (document, mut drag) = (ShownDocument::of(trial), None);
        while verdicts.len() < EDITS
            && !matches!(verdicts.last(), Some(Verdict::Suspect(_)))
            && trial.is_at_main_window()
            && ShownDocument::of(trial).is_like(&document)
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
        if self.finds_format(trial)? {
            return Ok(Verdict::Unfit);
        }
        edits::add_content(trial, rng)?;
        match trial.canvas().and(self.format) {
            Some(Format::Plain) => reopen::try_document(trial),
            _ => reopen::try_widgets(trial, &self.shown_source()),
        }
    }
}
