//! An edit and Undo give the content from before, and Redo gives that from after.
//!
//! The law is only for an edit that the application has recorded, since Undo would otherwise rightly
//! take an earlier one back. [`Evidence`] has the ways to see that.

use pixelfuzz_harness::case::{Law, Subject};
use pixelfuzz_harness::{Reading, Result};

use super::contents::{Contents, Source};
use super::draft::Line;
use super::edits::edit;
use super::offer::{Offer, is_redo, is_undo};
use super::shown_document::ShownDocument;
use super::trial::{Trial, Verdict};
use crate::rng::Rng;
use crate::walker::moves::select_all;

/// What will show an edit to be recorded.
#[derive(PartialEq)]
enum Evidence {
    EnablesUndo,
    DisablesRedo,
    /// Undo did nothing before the edit, and does something just once after it.
    IdleUndo,
    /// Something was undone before the edit, and Redo does nothing after it.
    IdleRedo,
}

/// The first holder that went from `start` to `middle`, and then to something that is neither.
fn astray<'a>(start: &'a Contents, middle: &'a Contents, end: &'a Contents) -> Option<&'a Subject> {
    // A log of commands grows with each of them.
    let grows = |one: &Reading, next: &Reading| {
        (one.text().zip(next.text())).is_some_and(|(one, next)| next.starts_with(one))
    };
    // With a canvas, its pictures must all differ as well.
    let differs = !(start.is_like(middle) || middle.is_like(end) || end.is_like(start));
    let found = Contents::all_different([start, middle, end])
        .find(|(_, [start, middle, end])| !(grows(start, middle) && grows(middle, end)));
    found.filter(|_| differs).map(|(subject, _)| subject)
}

/// With everything selected, two pictures differ only if their contents or their views do.
fn read_selected(trial: &mut Trial, source: &Source) -> Result<Contents> {
    let contents = source.read(trial)?;
    if !contents.has_picture() {
        return Ok(contents);
    }
    trial.perform(&select_all())?;
    source.read(trial)
}

/// Returns whether there was such a command to run.
fn press(trial: &mut Trial, fits: fn(&Offer) -> bool) -> Result<bool> {
    let offer = trial.offer(fits)?.filter(|one| one.is_enabled);
    offer
        .iter()
        .try_for_each(|one| trial.perform(&one.action))?;
    Ok(offer.is_some() && trial.is_at_main_window())
}

/// Returns whether a command is in a state, which the script then assumes.
fn assume(trial: &mut Trial, fits: fn(&Offer) -> bool, is_enabled: bool) -> Result<bool> {
    let offer = trial
        .offer(fits)?
        .filter(|one| one.is_enabled == is_enabled);
    Ok(offer.is_some_and(|one| trial.assume(&one)))
}

/// Undoes the last edit if the next could not otherwise be seen to be recorded.
pub fn make_evidence_possible(trial: &mut Trial) -> Result<()> {
    if trial.offer(is_redo)?.is_some_and(|redo| !redo.is_enabled) {
        press(trial, is_undo)?;
    }
    Ok(())
}

/// The state before an edit.
pub struct Start(Contents, Evidence);

/// Begins the script, if the next edit can be seen to be recorded. With `tells_history`, the application is
/// known to disable Undo or Redo when they have nothing to do.
pub fn begin(trial: &mut Trial, source: &Source, tells_history: bool) -> Result<Option<Start>> {
    trial.begin_check();
    let first = read_selected(trial, source)?;
    let has_redo = trial.offer(is_redo)?.is_some();
    // A mode such as the editing of a cell disables both commands, and shows on the canvas what is not yet recorded.
    let may_be_in_mode = has_redo && source.canvas().is_some();
    let (before, evidence) = if first.holders.is_empty() {
        return Ok(None);
    } else if !may_be_in_mode && assume(trial, is_undo, false)? {
        (first, Evidence::EnablesUndo)
    } else if tells_history && has_redo {
        if !assume(trial, is_redo, true)? {
            return Ok(None);
        }
        (first, Evidence::DisablesRedo)
    } else {
        trial.note(Line::Remember("first"));
        press(trial, is_undo)?;
        let before = read_selected(trial, source)?;
        if before.is_like(&first) {
            trial.note(Line::AssumeSame("first"));
            (before, Evidence::IdleUndo)
        } else if has_redo {
            trial.note(Line::AssumeOther("first"));
            (before, Evidence::IdleRedo)
        } else {
            return Ok(None);
        }
    };
    trial.note(Line::Remember("before"));
    Ok(Some(Start(before, evidence)))
}

/// Makes the edit, and returns the content after it if it was recorded and has changed that.
fn recorded_edit(
    trial: &mut Trial,
    (source, command): (&Source, &Offer),
    (before, evidence): (&Contents, &Evidence),
    rng: &mut Rng,
) -> Result<Option<Contents>> {
    let document = ShownDocument::of(trial);
    edit(trial, command, rng)?;
    let may_be_recorded = match evidence {
        _ if !ShownDocument::of(trial).is_like(&document) => false,
        Evidence::EnablesUndo => assume(trial, is_undo, true)?,
        Evidence::DisablesRedo => assume(trial, is_redo, false)?,
        Evidence::IdleUndo | Evidence::IdleRedo => true,
    };
    if !may_be_recorded {
        return Ok(None);
    }
    let after = source.read(trial)?;
    trial.note(Line::AssumeOther("before"));
    trial.note(Line::Remember("after"));
    if *evidence == Evidence::IdleRedo {
        press(trial, is_redo)?;
        if !source.read(trial)?.is_like(&after) {
            return Ok(None);
        }
        trial.note(Line::AssumeSame("after"));
    }
    Ok(Some(after).filter(|after| !after.is_like(before)))
}

pub fn try_edit(
    trial: &mut Trial,
    (source, command): (&Source, &Offer),
    Start(before, evidence): Start,
    rng: &mut Rng,
) -> Result<Verdict> {
    let Some(after) = recorded_edit(trial, (source, command), (&before, &evidence), rng)? else {
        return Ok(Verdict::Unfit);
    };
    if !press(trial, is_undo)? {
        return Ok(Verdict::Unfit);
    }
    let undone = read_selected(trial, source)?;
    let broken = |trial: &Trial, subject| {
        trial.suspect((Law::Undo, &command.name), subject, source.canvas())
    };
    if let Some(subject) = astray(&before, &after, &undone) {
        trial.note(Line::AssumeOther("after"));
        if evidence == Evidence::IdleUndo {
            trial.note(Line::Remember("undone"));
            press(trial, is_undo)?;
            read_selected(trial, source)?;
            trial.note(Line::AssumeSame("undone"));
        }
        trial.note(Line::Expect("before"));
        return Ok(broken(trial, subject));
    }
    if !undone.is_like(&before) {
        return Ok(Verdict::Unfit);
    }
    trial.note(Line::AssumeSame("before"));
    // Selecting everything may have been an edit, and a picture of the edit was taken without it.
    if undone.has_picture() || !press(trial, is_redo)? {
        return Ok(Verdict::Held);
    }
    let redone = source.read(trial)?;
    if let Some(subject) = astray(&after, &undone, &redone) {
        trial.note(Line::AssumeOther("before"));
        trial.note(Line::Expect("after"));
        return Ok(broken(trial, subject));
    }
    // An edit that is made twice is there once after the next one has begun.
    if rng.one_in(2) {
        edit(trial, command, rng)?;
    }
    Ok(Verdict::Held)
}
