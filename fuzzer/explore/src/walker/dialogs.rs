//! Ending a visit to a dialog, which does its work only when it is accepted.

use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::screen::{Role, Screen, State};

use super::moves::{Control, key};
use super::takes_text;
use crate::rng::Rng;
use crate::words::Vocabulary;

const ACCEPTING: [&str; 7] = ["ok", "yes", "apply", "finish", "next", "create", "insert"];
const DISMISSING: [&str; 3] = ["cancel", "close", "help"];
/// A longer form is filled in part.
const MOST_FIELDS: usize = 8;

fn is_called(button: &Control, word: &str) -> bool {
    let name = button.widget.name().trim_end_matches([' ', '>']);
    button.widget.role == Role::Button && name.eq_ignore_ascii_case(word)
}

/// Whether a button leaves its dialog without doing anything.
pub fn dismisses(button: &Control) -> bool {
    DISMISSING.iter().any(|word| is_called(button, word))
}

/// What leaves the topmost window or menu, and changes nothing.
pub fn dismissal(screen: &Screen, controls: &[Control]) -> Action {
    let named =
        (DISMISSING[..2].iter()).find_map(|word| controls.iter().find(|one| is_called(one, word)));
    let only = match controls {
        [only] => Some(only).filter(|one| is_called(one, "ok")),
        _ => None,
    };
    match named.or(only) {
        _ if screen.has_popup() => key("Escape"),
        Some(button) => Action::click(button.middle()),
        None => Action::Close,
    }
}

/// The button with which a user accepts the topmost window, if that is a dialog.
pub fn accepting<'a>(screen: &Screen, controls: &[Control<'a>]) -> Option<Control<'a>> {
    let is_dialog = screen.windows.len() > 1 && !screen.has_popup();
    let all = || controls.iter().copied();
    let named = (ACCEPTING.iter()).find_map(|word| all().find(|one| is_called(one, word)));
    let default = || all().find(|one| one.widget.state.has(State::DEFAULT) && !dismisses(one));
    named.or_else(default).filter(|_| is_dialog)
}

/// A value that a field is likely to accept, unless it has one.
fn plausible(field: &Control, rng: &mut Rng) -> Option<String> {
    const VALUES: [(&[&str], &str); 6] = [
        (&["mail"], "a@example.org"),
        (&["url", "link"], "http://example.org/"),
        (&["date"], "2020-02-29"),
        (&["colo"], "#336699"),
        (&["find", "search"], "a"),
        (&["name", "title", "text", "label", "comment"], "abc"),
    ];
    let (name, text) = (field.widget.name().to_lowercase(), &field.widget.text);
    if let Ok(number) = text.parse::<f64>() {
        return rng
            .one_in(2)
            .then(|| (number + f64::from(rng.within(1..=3_u8))).to_string());
    }
    let fits = |(words, _): &&(&[&str], _)| words.iter().any(|word| name.contains(word));
    let value = VALUES.iter().find(fits).map(|(_, value)| *value);
    text.is_empty()
        .then(|| value.unwrap_or_else(|| rng.pick(&["2", "abc"])).into())
}

/// Changes one setting: it gives a field a plausible value, or clicks a check box or a choice.
pub fn change_one(controls: &[Control], rng: &mut Rng) -> Option<Action> {
    let is_toggle = |one: &Control| matches!(one.widget.role, Role::Check | Role::Radio);
    let settings: Vec<_> = controls
        .iter()
        .filter(|one| takes_text(one) || is_toggle(one))
        .collect();
    let setting = rng.any(&settings)?;
    if is_toggle(setting) {
        return Some(Action::click(setting.middle()));
    }
    let text = Action::Type(plausible(setting, rng)?);
    Some(Action::Set(setting.name(), text.into()))
}

/// Gives the fields plausible values, and mostly one of them a value at the edge of what it may take.
pub fn fill(controls: &[Control], vocabulary: &mut Vocabulary, rng: &mut Rng) -> Vec<Action> {
    let mut fields: Vec<_> = controls.iter().copied().filter(takes_text).collect();
    while fields.len() > MOST_FIELDS {
        fields.remove(rng.below(fields.len()));
    }
    let odd_one = rng.below(fields.len() + 1);
    let set = |(index, field): (usize, &Control)| {
        let text = if index == odd_one {
            vocabulary.edge_value(&field.widget.text, rng)
        } else {
            plausible(field, rng)?
        };
        Some(Action::Set(field.name(), Action::Type(text).into()))
    };
    fields.iter().enumerate().filter_map(set).collect()
}
