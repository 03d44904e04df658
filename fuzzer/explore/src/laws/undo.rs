//! An edit and Undo give the content from before, and Redo gives that from after.
//!
//! The law is only for an edit that the application has recorded, since Undo would otherwise rightly
//! take an earlier one back. Any of three things shows that: the edit enables Undo, it disables Redo,
//! or Undo did nothing before it and does something just once after it.

use pixelfuzz_harness::case::{Action, Assertion, Law, Name};
use pixelfuzz_harness::{Reading, Result};

use super::trial::{Choose, Contents, Lines, Offer, Trial};
use crate::walker::moves::select_all;

/// Each edit that is undone leaves something to redo, by which the next one is seen to be recorded.
const EDITS: usize = 5;

pub fn is_undo(offer: &Offer) -> bool {
    offer.has_word(&["undo"])
        && !offer.has_word(&["history", "close", "closed", "clear", "all", "list"])
}

fn is_redo(offer: &Offer) -> bool {
    offer.has_word(&["redo"]) && !offer.has_word(&["history", "all", "list"])
}

/// The first widget that went from `start` to `middle`, and then to something that is neither.
fn astray<'a>(start: &'a Contents, middle: &Contents, end: &Contents) -> Option<&'a Name> {
    let is_astray = |(name, start): &&(Name, Reading)| {
        middle
            .of(name)
            .zip(end.of(name))
            .is_some_and(|(middle, end)| {
                // A log of commands grows with each of them.
                let grows = |one: &Reading, next: &Reading| {
                    one.text()
                        .zip(next.text())
                        .is_some_and(|(one, next)| next.starts_with(one))
                };
                let is_log = grows(start, middle) && grows(middle, end);
                !(is_log || start.is_like(middle) || middle.is_like(end) || end.is_like(start))
            })
    };
    start.0.iter().find(is_astray).map(|(name, _)| name)
}

/// With everything selected, two pictures differ only if their contents do.
fn selected_contents(trial: &mut Trial) -> Result<Contents> {
    let contents = trial.contents()?;
    if !contents.has_picture() {
        return Ok(contents);
    }
    trial.perform(&select_all())?;
    trial.contents()
}

/// How an edit was seen to be recorded.
enum Evidence {
    /// The lines before the edit and after it.
    States([Action; 2]),
    /// This is Undo, which has done nothing before the edit.
    IdleUndo(Action),
}

pub fn propose(trial: &mut Trial, choose: Choose) -> Result<Option<Vec<Action>>> {
    for _ in 0..EDITS {
        let Some(command) = choose(trial.offers()?).filter(|_| trial.is_at_main_window()) else {
            break;
        };
        if let Some(script) = try_edit(trial, &command)? {
            return Ok(Some(script));
        }
    }
    Ok(None)
}

fn try_edit(trial: &mut Trial, command: &Offer) -> Result<Option<Vec<Action>>> {
    let way = trial.performed.clone();
    let before = selected_contents(trial)?;
    let selection: Vec<_> = before.has_picture().then(select_all).into_iter().collect();
    let (old_undo, old_redo) = (trial.offer(is_undo)?, trial.offer(is_redo)?);
    // Where the two commands are enabled in any state, or there is no Redo, only pressing Undo tells.
    let is_unclear = |undo: &&Offer| {
        undo.is_enabled
            && old_redo
                .as_ref()
                .is_none_or(|redo| redo.is_enabled && way.len() < 4)
    };
    let mut idle_undo = None;
    if let Some(undo) = old_undo.as_ref().filter(is_unclear) {
        trial.perform(&undo.action)?;
        if !trial.contents()?.is_like(&before) {
            return Ok(None);
        }
        idle_undo = Some(Evidence::IdleUndo(undo.action.clone()));
    }

    let (start, documents) = (trial.performed.len(), trial.documents());
    trial.perform(&command.action)?;
    trial.leave_dialogs(true)?;
    let edit = trial.performed[start..].to_vec();
    if trial.documents() != documents {
        return Ok(None);
    }
    let after = trial.contents()?;
    let Some(undo) = trial
        .offer(is_undo)?
        .filter(|undo| undo.is_enabled && !after.is_like(&before))
    else {
        return Ok(None);
    };
    let evidence = match (old_undo, old_redo, trial.offer(is_redo)?) {
        (Some(old), ..) if !old.is_enabled => {
            Some(Evidence::States([old.assumption(), undo.assumption()]))
        }
        (_, Some(old), Some(new)) if old.is_enabled && !new.is_enabled && idle_undo.is_none() => {
            Some(Evidence::States([old.assumption(), new.assumption()]))
        }
        _ => idle_undo,
    };
    trial.perform(&undo.action)?;
    let undone = selected_contents(trial)?;
    let Some(evidence) = evidence.filter(|_| trial.is_at_main_window()) else {
        return Ok(None);
    };
    let (mut widget, mut redo) = (astray(&before, &after, &undone), None);
    if widget.is_none()
        && selection.is_empty()
        && undone.is_like(&before)
        && let Some(offer) = trial.offer(is_redo)?.filter(|redo| redo.is_enabled)
    {
        trial.perform(&offer.action)?;
        (widget, redo) = (
            astray(&after, &undone, &trial.contents()?),
            Some(offer.action),
        );
        trial.perform(&undo.action)?;
    }
    let Some(lines) = widget.map(Lines) else {
        return Ok(None);
    };

    let (first, second, last) = match evidence {
        Evidence::States([first, second]) => (vec![first], Some(second), Vec::new()),
        Evidence::IdleUndo(undo) => {
            let idle = |name| [undo.clone(), lines.assume_same(name)];
            (
                idle("before").into(),
                None,
                [&[lines.remember("undone")][..], &idle("undone")].concat(),
            )
        }
    };
    let check = Action::Expect(Assertion::Check(Law::Undo, command.name.clone()));
    let mut script = [
        way,
        vec![check],
        selection.clone(),
        vec![lines.remember("before")],
        first,
        edit,
    ]
    .concat();
    script.extend(second.into_iter().chain([
        lines.assume_other("before"),
        lines.remember("after"),
        undo.action,
    ]));
    script.extend(selection.into_iter().chain([lines.assume_other("after")]));
    script.extend(last.into_iter().chain([lines.expect("before")]));
    script.extend(
        redo.into_iter()
            .flat_map(|redo| [redo, lines.expect("after")]),
    );
    Ok(Some(script))
}
