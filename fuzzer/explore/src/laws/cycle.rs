//! Finds a cycle that returns to the same screen. Whether it leaks or slows down is for the device to measure.

use pixelfuzz_harness::Result;
use pixelfuzz_harness::case::{Action, Assertion, Law};

use super::contents::Source;
use super::offer::{Choose, Offer, is_undo};
use super::trial::Trial;
use crate::walker::dialogs::dismissal;

/// Runs a command, and closes the window that it opens. Returns whether it has opened one.
fn round(trial: &mut Trial, command: &Offer) -> Result<bool> {
    let windows = trial.screen.windows.len();
    trial.perform(&command.action)?;
    let has_opened = trial.screen.windows.len() > windows;
    // What a toolkit's chooser leaks is not the application's to mend.
    if has_opened && trial.screen.chooser().is_none() {
        let way_out = dismissal(&trial.screen, &trial.live_controls());
        trial.perform(&way_out)?;
    }
    Ok(has_opened)
}

pub fn propose(trial: &mut Trial, law: Law, choose: Choose) -> Result<Option<Vec<Action>>> {
    let Some(command) = choose(trial.offers()?) else {
        return Ok(None);
    };
    let (way, before) = (trial.performed.clone(), trial.screen.clone());
    let contents = (!command.has_dots)
        .then(|| Source::Widgets.read(trial))
        .transpose()?;
    let has_opened = round(trial, &command)?;
    if trial.screen.windows.len() != before.windows.len() {
        return Ok(None);
    }
    // The first round may leave a message in a status bar, and a switch needs two.
    let (mut cycle, once) = (trial.performed[way.len()..].to_vec(), trial.screen.clone());
    if once.differs_from(&before) {
        round(trial, &command)?;
        if !trial.screen.differs_from(&before) {
            cycle = trial.performed[way.len()..].to_vec();
        } else if trial.screen.differs_from(&once) {
            return Ok(None);
        }
    }
    // A command that shows no effect may still add to the history, which a dismissed dialog does not.
    let undo = trial
        .offer(is_undo)?
        .filter(|_| !has_opened && law == Law::Leak);
    let has_history = undo.as_ref().is_some_and(|undo| undo.is_enabled);
    let has_edited = match contents {
        _ if has_opened => false,
        Some(contents) => !Source::Widgets.read(trial)?.is_like(&contents),
        None => true,
    };
    if has_history || has_edited || cycle.is_empty() {
        return Ok(None);
    }
    let check = Action::Expect(Assertion::Check(law, command.name));
    let mut script = [way, vec![check], cycle].concat();
    script.extend(undo.and_then(|undo| undo.assumption()));
    script.push(Action::Expect(Assertion::No(law)));
    Ok(Some(script))
}
