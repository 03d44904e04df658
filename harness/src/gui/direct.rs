//! Direct input: choosing the call of the toolkit that does what an action's gestures would.
//!
//! Whatever needs the pointer's position is left to real events, which cost little while frames are
//! put off. So are menus and lists that are open, since they hold a grab.

use std::time::Duration;

use pixelfuzz_instrumentation::direct::{Key, Verb};

use super::frames;
use super::input::erasing_keys;
use super::performer::Performer;
use crate::Result;
use crate::case::{Action, Button, Chord, Modifier, Place};
use crate::screen::{Role, Widget};

/// Performs the action if that can be done directly. Otherwise gestures must do it, or finish it.
pub fn perform(performer: &mut Performer) -> Result<bool> {
    let (action, execution) = (performer.action, &mut *performer.execution);
    let pace = execution.context.settings.pace;
    let is_held = execution.progress.is_button_held || !execution.progress.held_keys.is_empty();
    if is_held || !execution.desktop().windows().popups.is_empty() {
        return Ok(false);
    }
    let is_plain = |text: &&str| !text.contains(char::is_control);
    let typed = action.typed().filter(is_plain);
    let typed = typed.map(|text| text.chars().map(Chord::of_character));
    match (action, typed) {
        (Action::Click(Button::Left, Place::Widget(_)), _) => {
            let roles = [Role::Button, Role::Check, Role::Radio];
            let Some(button) = subject(performer, &roles)? else {
                return Ok(false);
            };
            performer.operate((Verb::Click, button.handle, &[]), button.spot(), pace)
        }
        (Action::Menu(_), _) => pick(performer, Role::Menu, pace),
        (Action::Choose(..), _) => pick(performer, Role::Combo, pace),
        (Action::Key(chord), _) => press(performer, [*chord], pace),
        (Action::Set(..), Some(typed)) => {
            let Some(field) = subject(performer, &[Role::Field, Role::Spinner])? else {
                return Ok(false);
            };
            let delete = (action.typed() == Some("")).then_some(erasing_keys()[1]);
            let keys = encode(typed.chain(delete)).filter(|_| performer.avoid.is_empty());
            keys.map_or(Ok(false), |keys| {
                performer.operate((Verb::Replace, field.handle, &keys), field.spot(), pace)
            })
        }
        (_, Some(typed)) => press(performer, typed, pace),
        _ => Ok(false),
    }
}

/// The widget that the action names, if it has one of these roles and a user could work it at once.
fn subject(performer: &mut Performer, roles: &[Role]) -> Result<Option<Widget>> {
    let action = performer.action;
    // A user's pointer would first leave what it was over. In the corner it brings up no tooltip.
    if performer.execution.desktop().pointer() != (0, 0) {
        frames::hold_layout(performer.execution);
        performer.execution.attempt(|clock, desktop| {
            desktop.move_pointer((0, 0))?;
            clock.await_idle(Some(desktop))
        })?;
    }
    let screen = performer.screen()?;
    let is_on_top = |widget: &Widget| screen.top_layer().any(|one| std::ptr::eq(one, widget));
    let widget = screen.subject(action).filter(|widget| {
        roles.contains(&widget.role) && widget.is_live() && widget.handle != 0 && is_on_top(widget)
    });
    let Some(widget) = widget.cloned() else {
        return Ok(None);
    };
    let is_avoided = performer.is_to_be_avoided(action, Some([widget.spot(); 2]))?;
    Ok((!is_avoided).then_some(widget))
}

/// An entry has further names that `--avoid` may mean, and those can be read only in an open menu.
fn pick(performer: &mut Performer, role: Role, pace: Duration) -> Result<bool> {
    let below = &performer.action.names()[1..];
    let are_labels = below
        .iter()
        .all(|name| name.number == 1 && !name.text.contains('\0'));
    let is_direct = are_labels && !below.is_empty() && performer.avoid.is_empty();
    let Some(opener) = subject(performer, &[role])?.filter(|_| is_direct) else {
        return Ok(false);
    };
    let labels = below.iter().flat_map(|name| [&name.text, "\0"]);
    let path: String = labels.collect();
    let operation = (Verb::Pick, opener.handle, path.as_bytes());
    performer.operate(operation, opener.spot(), pace)
}

fn press(
    performer: &mut Performer,
    chords: impl IntoIterator<Item = Chord>,
    pace: Duration,
) -> Result<bool> {
    let window = performer.execution.desktop().windows().active();
    let (Some(window), Some(keys), true) = (window, encode(chords), performer.avoid.is_empty())
    else {
        return Ok(false);
    };
    performer.operate((Verb::Keys, window.id as usize, &keys), (0, 0), pace)
}

/// The keys as the runtime takes them, unless one needs real events.
fn encode(chords: impl IntoIterator<Item = Chord>) -> Option<Vec<u8>> {
    let bit = |modifier| match modifier {
        Modifier::Shift => Some(Key::SHIFT),
        Modifier::Ctrl => Some(Key::CONTROL),
        // Toolkits also watch these keys themselves go down, to show mnemonics.
        Modifier::Alt | Modifier::Super => None,
    };
    let key = |chord: Chord| {
        let character = xkeysym::Keysym::new(chord.keysym).key_char();
        let modifiers = chord.modifiers().map(bit).sum::<Option<u32>>()?;
        // With Shift, the keymap decides which symbol a character's key gives.
        (character.is_none() || modifiers & Key::SHIFT == 0).then_some(Key {
            keysym: chord.keysym,
            modifiers,
            character: character.map_or(0, u32::from),
        })
    };
    let keys = chords.into_iter().map(|chord| key(chord).map(Key::encode));
    Some(
        keys.collect::<Option<Vec<_>>>()?
            .into_flattened()
            .into_flattened(),
    )
}
