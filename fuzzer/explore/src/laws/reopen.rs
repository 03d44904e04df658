//! Saving, restarting and opening give the content that was saved.

use pixelfuzz_harness::case::{Action, Assertion, Law, Name};
use pixelfuzz_harness::screen::Chooser;
use pixelfuzz_harness::{Reading, Result};

use super::trial::{Lines, Offer, Trial};
use crate::walker::choosers::proposed_endings;

fn is_called(offer: &Offer, names: &[&str]) -> bool {
    names
        .iter()
        .any(|name| offer.name.eq_ignore_ascii_case(name))
}

/// Other commands with this word save a copy, a part, or another format.
pub fn is_save(offer: &Offer) -> bool {
    is_called(offer, &["save", "save file", "save document"])
}

fn is_open(offer: &Offer) -> bool {
    is_called(offer, &["open", "open file", "open document", "load"])
}

fn is_reload(offer: &Offer) -> bool {
    is_called(offer, &["reload", "load", "open"])
}

pub fn propose(trial: &mut Trial) -> Result<Option<Vec<Action>>> {
    let (Some(save), saved) = (
        trial.offer(is_save)?.filter(|save| save.is_enabled),
        trial.contents()?,
    ) else {
        return Ok(None);
    };
    if saved.0.is_empty() {
        return Ok(None);
    }
    let (start, windows) = (trial.performed.len(), trial.screen.windows.len());
    trial.perform(&save.action)?;
    let file = (trial.screen.chooser() == Some(Chooser::Save)).then(|| {
        let controls = trial.live_controls();
        let ending = proposed_endings(&controls)
            .first()
            .copied()
            .unwrap_or("txt");
        Action::PickFile(format!("saved.{ending}"), None)
    });
    file.iter().try_for_each(|file| trial.perform(file))?;
    // A further dialog may be warning that something will be lost.
    if trial.screen.windows.len() != windows {
        return Ok(None);
    }
    trial.perform(&Action::Restart)?;
    let (restarted, fresh) = (trial.performed.len(), trial.contents()?);
    let Some(open) = trial.offer(if file.is_some() { is_open } else { is_reload })? else {
        return Ok(None);
    };
    let windows = trial.screen.windows.len();
    trial.perform(&open.action)?;
    if let (Some(file), Some(Chooser::Open)) = (&file, trial.screen.chooser()) {
        trial.perform(file)?;
    }
    // A further window may be of another kind, as when the transcript of a shell opens in an editor.
    if trial.screen.windows.len() != windows {
        return Ok(None);
    }
    let opened = trial.contents()?;
    let is_wrong = |(name, saved): &&(Name, Reading)| {
        fresh
            .of(name)
            .zip(opened.of(name))
            .is_some_and(|(fresh, opened)| {
                !(saved.is_like(fresh) || opened.is_like(fresh) || opened.is_like(saved))
            })
    };
    let Some((widget, _)) = saved
        .0
        .iter()
        .find(is_wrong)
        .filter(|_| trial.is_at_main_window())
    else {
        return Ok(None);
    };
    let (lines, all) = (Lines(widget), &trial.performed);
    let check = [
        Action::Expect(Assertion::Check(Law::Reopen, save.name)),
        lines.remember("saved"),
    ];
    let parts = [
        &all[..start],
        &check,
        &all[start..restarted],
        &[lines.assume_other("saved"), lines.remember("fresh")],
        &all[restarted..],
        &[lines.assume_other("fresh"), lines.expect("saved")],
    ];
    Ok(Some(parts.concat()))
}
