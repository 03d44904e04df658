//! Saving, restarting and opening give the content that was saved.

use pixelfuzz_harness::Result;
use pixelfuzz_harness::case::{Action, Law};
use pixelfuzz_harness::screen::Chooser;

use super::contents::{Contents, Source, answer_chooser, save_as, stored};
use super::draft::Line;
use super::offer::{is_open, is_reload, is_save};
use super::trial::{Trial, Verdict};
use crate::walker::moves::ctrl;

const STEM: &str = "stored";
/// What findings are called, whichever command has saved.
const NAME: &str = "Save";

fn menus(trial: &mut Trial) -> Result<Vec<String>> {
    let tops = trial.offers()?.iter().filter_map(|one| one.menu().first());
    let mut names: Vec<_> = tops.map(|top| top.text.clone()).collect();
    names.dedup();
    Ok(names)
}

/// Opens a file, or what was saved without one. Returns whether that went without a question.
fn open(trial: &mut Trial, file: Option<String>) -> Result<bool> {
    let (offer, old_menus) = (
        trial.offer(if file.is_some() { is_open } else { is_reload })?,
        menus(trial)?,
    );
    match (offer, &file) {
        (Some(offer), _) => trial.perform(&offer.action)?,
        (None, Some(_)) => trial.perform(&ctrl('o'))?,
        (None, None) => return Ok(false),
    }
    if let Some(file) = file {
        if trial.screen.chooser() != Some(Chooser::Open) {
            return Ok(false);
        }
        trial.perform(&Action::PickFile(file, None))?;
    }
    // A further window may be of another kind, as when the transcript of a shell opens in an editor.
    Ok(
        trial.is_at_main_window()
            && (trial.screen.windows.len() == 1 || menus(trial)? == old_menus),
    )
}

/// Compares what the widgets show.
pub fn try_widgets(trial: &mut Trial, source: &Source) -> Result<Verdict> {
    let saved = source.read(trial)?;
    let Some(save) = trial
        .offer(is_save)?
        .filter(|save| save.is_enabled && !saved.holders.is_empty())
    else {
        return Ok(Verdict::Unfit);
    };
    trial.begin_check();
    trial.note(Line::Remember("saved"));
    trial.perform(&save.action)?;
    let file = answer_chooser(trial, STEM)?;
    if !trial.is_at_main_window() {
        return Ok(Verdict::Unfit);
    }
    trial.restart()?;
    let fresh = source.read(trial)?;
    trial.note(Line::AssumeOther("saved"));
    trial.note(Line::Remember("fresh"));
    if !open(trial, file)? {
        return Ok(Verdict::Unfit);
    }
    let opened = source.read(trial)?;
    trial.note(Line::AssumeOther("fresh"));
    trial.note(Line::Expect("saved"));
    let wrong = Contents::all_different([&saved, &fresh, &opened]).next();
    Ok(match wrong {
        Some((subject, _)) => trial.suspect((Law::Reopen, &save.name), subject, None),
        None if saved.is_like(&opened) => Verdict::Held,
        None => Verdict::Unfit,
    })
}

/// Compares the saved document with what is saved once that has been opened.
pub fn try_document(trial: &mut Trial) -> Result<Verdict> {
    trial.begin_check();
    let Some(file) = save_as(trial, STEM)? else {
        return Ok(Verdict::Unfit);
    };
    let saved = stored(trial, &file)?;
    let Some((subject, text)) = saved.holders.first() else {
        return Ok(Verdict::Unfit);
    };
    trial.note(Line::Given(Line::Remember("saved").about(subject)));
    trial.restart()?;
    let copy = if open(trial, Some(file))? {
        save_as(trial, "copy")?
    } else {
        None
    };
    let copied = copy
        .map(|copy| stored(trial, &copy))
        .transpose()?
        .unwrap_or_default();
    trial.note(Line::Expect("saved"));
    Ok(match copied.holders.first() {
        Some((_, copy)) if copy.is_like(text) => Verdict::Held,
        Some((subject, _)) => trial.suspect((Law::Reopen, NAME), subject, None),
        None => Verdict::Unfit,
    })
}
