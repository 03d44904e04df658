//! Measuring what `expect no` is about.

use super::cycles::{self, Driver};
use super::frames;
use crate::assertions::Failure;
use crate::case::{Action, Chord, Law, quote};
use crate::screen::{Role, Screen, State, Widget};
use crate::{Outcome, Result};

/// A message names no more widgets.
const MOST_NAMED: usize = 5;

/// Returns how a law's flaw ends the run, if the application has it.
pub fn find<'a>(run: &mut impl Driver<'a>, law: Law) -> Result<Option<Failure>> {
    let (execution, reader) = run.parts();
    frames::lay_out(execution)?;
    let flaw = match law {
        Law::Leak => return cycles::find_leak(run),
        Law::Slowdown => return cycles::find_slowdown(run),
        Law::KeyboardTrap => keyboard_trap(run)?,
        Law::UnnamedControl => unnamed_controls(reader.screen(execution)?),
        Law::ClippedText => clipped_texts(reader.screen_with_rows(execution)?),
        Law::Warning => {
            let output = execution.context.clock.output().peek();
            first_warning(&output, &execution.progress.output_at_check)
        }
        Law::Undo | Law::Reopen | Law::Property => None,
    };
    Ok(flaw.map(|flaw| (Outcome::Unmet, flaw)))
}

fn list(all: impl Iterator<Item = String>, verdict: &str) -> Option<String> {
    let all: Vec<_> = all.collect();
    let more = match all.len().saturating_sub(MOST_NAMED) {
        0 => String::new(),
        rest => format!(" and {rest} more"),
    };
    (!all.is_empty()).then(|| {
        format!(
            "{verdict} {}{more}",
            all[..all.len().min(MOST_NAMED)].join(", ")
        )
    })
}

fn unnamed_controls(screen: &Screen) -> Option<String> {
    let is_unnamed = |one: &&Widget| {
        matches!(one.role, Role::Button | Role::Check | Role::Radio)
            && one.names.is_empty()
            && one.text.is_empty()
    };
    let place = |one: &Widget| {
        format!(
            "the {} at {}",
            one.role.word(),
            screen.point_at((one.area.x, one.area.y)).0
        )
    };
    list(
        screen.top_layer().filter(is_unnamed).map(place),
        "a screen reader has no name for",
    )
}

fn clipped_texts(screen: &Screen) -> Option<String> {
    let clipped = screen
        .top_layer()
        .filter(|one| one.state.has(State::CLIPPED));
    list(
        clipped.map(|one| quote(one.shown_text())),
        "there is no room for all of",
    )
}

/// `earlier` is what had been printed at the `check` line.
fn first_warning(output: &str, earlier: &str) -> Option<String> {
    const MARK: &str = "WARNING **: ";
    // The sandbox lacks the desktop's services.
    const SERVICES: [&str; 6] = ["dbus", "d-bus", "dconf", "atk-bridge", "atspi", "portal"];
    let is_new = |line: &&str| output.matches(line).count() > earlier.matches(line).count();
    let is_own = |line: &&str| {
        !SERVICES
            .iter()
            .any(|word| line.to_lowercase().contains(word))
    };
    // Qt marks none, but begins each with the name of a class.
    let is_of_qt = |line: &str| {
        line.starts_with('Q')
            && line
                .split(' ')
                .next()
                .is_some_and(|word| word.contains(':'))
    };
    let mut warnings = output
        .lines()
        .filter(|line| line.contains(MARK) || is_of_qt(line))
        .filter(is_own);
    let line = warnings.find(is_new)?;
    let text = line.split_once(MARK).map_or(line, |(_, text)| text);
    let text = text.trim_start_matches(|one: char| one.is_ascii_digit() || ":. ".contains(one));
    Some(format!("it logs {}", quote(text)))
}

/// A dialog can be left if Escape closes it, or if a button has the focus or is the default at some point
/// of a round with Tab.
fn keyboard_trap<'a>(run: &mut impl Driver<'a>) -> Result<Option<String>> {
    let key = |character| Action::Key(Chord::of_character(character));
    let (execution, reader) = run.parts();
    let first = reader.screen(execution)?;
    let (windows, controls) = (
        first.windows.len(),
        first.top_layer().filter(|one| one.is_live()).count(),
    );
    let keys = std::iter::repeat_n(key('\t'), 2 * controls + 2)
        .chain([Action::Key("Escape".parse().map_err(crate::Error::new)?)]);
    let is_way_out = |one: &Widget| {
        one.role == Role::Button
            && one.is_live()
            && (one.state.has(State::FOCUSED) || one.state.has(State::DEFAULT))
    };
    for key in keys.filter(|_| windows > 1) {
        run.drive(&key)?;
        let (execution, reader) = run.parts();
        let screen = reader.screen(execution)?;
        if screen.windows.len() < windows || screen.top_layer().any(is_way_out) {
            return Ok(None);
        }
    }
    Ok((windows > 1)
        .then(|| "Escape does not close it, and Tab reaches none of its buttons".into()))
}
