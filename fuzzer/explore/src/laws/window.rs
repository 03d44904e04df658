//! Proposes a look at what a command opens or prints. The device measures whether that has a flaw.

use pixelfuzz_harness::Result;
use pixelfuzz_harness::case::{Action, Assertion, Law};

use super::offer::Choose;
use super::trial::Trial;

/// With `is_first`, it is the main window that is looked at.
pub fn propose(
    trial: &mut Trial,
    law: Law,
    is_first: bool,
    choose: Choose,
) -> Result<Option<Vec<Action>>> {
    let (way, windows) = (trial.performed.clone(), trial.screen.windows.len());
    let is_for_main = is_first && matches!(law, Law::UnnamedControl | Law::ClippedText);
    let command = if is_for_main {
        None
    } else {
        choose(trial.offers()?)
    };
    command
        .iter()
        .try_for_each(|command| trial.perform(&command.action))?;
    // A toolkit's chooser is not the application's to mend.
    let is_new_window = trial.screen.windows.len() > windows
        && trial.screen.chooser().is_none()
        && !trial.screen.has_popup();
    let name = match (&command, trial.screen.active()) {
        (Some(command), _) if law == Law::Warning => &command.name,
        (Some(command), Some(window)) if is_new_window && window.title.is_empty() => &command.name,
        (_, Some(window)) if is_new_window || is_for_main => &window.title,
        _ => return Ok(None),
    };
    let lines = [Assertion::Check(law, name.clone()), Assertion::No(law)].map(Action::Expect);
    Ok(Some(
        [
            &way,
            &lines[..1],
            &trial.performed[way.len()..],
            &lines[1..],
        ]
        .concat(),
    ))
}
