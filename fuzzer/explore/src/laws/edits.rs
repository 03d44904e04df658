//! Making content, and changing it in what a user would take for one edit.

use pixelfuzz_harness::Result;
use pixelfuzz_harness::case::{Action, Name};
use pixelfuzz_harness::screen::{Role, State};

use super::offer::{Offer, is_new, is_save, is_save_as};
use super::trial::Trial;
use crate::rng::Rng;
use crate::walker::canvas::Canvas;
use crate::walker::dialogs::change_one;
use crate::walker::moves::{Control, ctrl, select_all};

/// A field that is lower has one line.
const SEVERAL_LINES: u16 = 60;
/// Each has both cases, and letters outside ASCII and Latin-1.
const LINES: [&str; 3] = ["Café", "b Aé ΩZ", "<a & \"Ü\">, 1.50"];
/// An editor would otherwise add the last line break as it saves, which is an edit.
const TEXTS: [&str; 2] = ["b Café\n\ta ΩZ \n1\n", "if (X) {\n  \"ü\", <y>;\n\n}\n"];
/// What is checked of a canvas that has no tools.
const PLAIN_DRAG: &str = "Drag";

fn paste(trial: &mut Trial, click: Action, rng: &mut Rng) -> Result<()> {
    let text = Action::Clipboard(rng.pick(&TEXTS).as_bytes().into());
    // One is left if the other is undone to have something to redo.
    for action in [text, click, ctrl('v'), ctrl('v')] {
        trial.perform(&action)?;
        trial.leave_dialogs(true)?;
    }
    Ok(())
}

/// The largest holder of content, if that is a field of several lines.
pub fn text_area<'a>(trial: &'a Trial) -> Option<Control<'a>> {
    trial.largest_holder().filter(|one| {
        let widget = one.widget;
        widget.role == Role::Field && widget.is_live() && widget.area.height >= SEVERAL_LINES
    })
}

/// Makes a document in an application that starts without one, as on a welcome page.
pub fn ensure_document(trial: &mut Trial) -> Result<()> {
    let can_save = |one: &Offer| one.is_enabled && (is_save(one) || is_save_as(one));
    if trial.offer(can_save)?.is_none()
        && let Some(new) = trial.offer(|one| one.is_enabled && is_new(one))?
    {
        trial.perform(&new.action)?;
        trial.leave_dialogs(true)?;
    }
    Ok(())
}

/// Mostly puts a text into the largest field, or pastes and draws on a canvas.
pub fn add_content(trial: &mut Trial, rng: &mut Rng) -> Result<()> {
    if let Some(canvas) = trial.canvas() {
        if rng.one_in(2) {
            paste(trial, canvas.click(&trial.screen, rng), rng)?;
        }
        for _ in 0..rng.below(4) {
            draw(trial, &canvas, rng)?;
        }
        return Ok(());
    }
    let field = trial.largest_holder().filter(|one| {
        one.widget.role == Role::Field && one.widget.is_live() && !one.widget.is_masked()
    });
    match field.filter(|one| one.widget.text.is_empty() || !rng.one_in(3)) {
        Some(field) if field.widget.area.height < SEVERAL_LINES => {
            let text = Action::Type((*rng.pick(&LINES)).into());
            trial.perform(&Action::Set(field.name(), text.into()))
        }
        Some(field) => paste(trial, Action::click(field.middle()), rng),
        None => Ok(()),
    }
}

fn draw(trial: &mut Trial, canvas: &Canvas, rng: &mut Rng) -> Result<()> {
    let tools: Vec<_> = trial
        .offers()?
        .iter()
        .filter(|one| one.is_toggle && one.is_enabled)
        .collect();
    let tool = rng.any(&tools).map(|tool| tool.action.clone());
    let drag = canvas.drag(&trial.screen, &trial.performed, rng);
    for action in tool.into_iter().chain([drag]) {
        trial.perform(&action)?;
        trial.leave_dialogs(true)?;
    }
    Ok(())
}

/// Many commands work only on a selection.
pub fn select(trial: &mut Trial, rng: &mut Rng) -> Result<()> {
    if rng.one_in(2) {
        trial.perform(&select_all())?;
    }
    Ok(())
}

/// The buttons that are down.
pub fn checked(trial: &Trial) -> Vec<Name> {
    let all = trial
        .controls(|one| one.role != Role::Tab && one.has_name() && one.state.has(State::CHECKED));
    all.into_iter().map(Control::name).collect()
}

/// A drag on the canvas, by the name of the tool that has been picked since `earlier` buttons were down.
/// A window without such buttons sometimes gets one too.
pub fn drag(trial: &Trial, earlier: &[Name], rng: &mut Rng) -> Option<Offer> {
    let now = checked(trial);
    let name = match now.iter().find(|one| !earlier.contains(one)) {
        Some(tool) if now.len() == earlier.len() => &tool.text,
        None if now.is_empty() && rng.one_in(4) => PLAIN_DRAG,
        _ => return None,
    };
    let drag = trial.canvas()?.drag(&trial.screen, &trial.performed, rng);
    Some(Offer::of_gesture(name, drag))
}

/// Runs a command. Its dialog is accepted, with one setting changed.
pub fn edit(trial: &mut Trial, command: &Offer, rng: &mut Rng) -> Result<()> {
    trial.perform(&command.action)?;
    if !trial.is_at_main_window()
        && trial.screen.chooser().is_none()
        && let Some(action) = change_one(&trial.live_controls(), rng)
    {
        trial.perform(&action)?;
    }
    trial.leave_dialogs(true)?;
    restore_focus(trial)
}

/// A menu or a search bar may have kept the focus, and keys would then miss the content.
fn restore_focus(trial: &mut Trial) -> Result<()> {
    let field = text_area(trial).filter(|one| !one.widget.state.has(State::FOCUSED));
    let click = field.map(|one| Action::click(one.middle()));
    match click.filter(|_| trial.has_keys() && trial.is_at_main_window()) {
        Some(click) => trial.perform(&click),
        None => Ok(()),
    }
}
