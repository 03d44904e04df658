//! Keeping actions off the widgets that the user names.
//!
//! A widget can be worked without being clicked: by its shortcut, its mnemonic, or Return. Where it
//! cannot be told what an action would reach, it is left out.

use regex_lite::{Regex, RegexBuilder};
use xkeysym::key;

use crate::case::{Action, Chord, Modifier};
use crate::screen::{Kind, Role, Screen, Shortcut, State, Widget};
use crate::{Error, Result};

/// The names to keep off.
#[derive(Default)]
pub struct Avoid(Vec<Regex>);

impl Avoid {
    /// Each pattern is a regular expression for any part of a name, in any case.
    pub fn new(patterns: &[String]) -> Result<Self> {
        let compile = |pattern: &String| {
            let built = RegexBuilder::new(pattern).case_insensitive(true).build();
            let checked = built.map_err(|error| error.to_string()).and_then(|regex| {
                if regex.is_match("") {
                    Err("it fits every name".to_owned())
                } else {
                    Ok(regex)
                }
            });
            checked.map_err(|cause| {
                Error::new(format!("--avoid '{pattern}': {cause}")).cure(
                    "Give a regular expression for part of a name, as in 'Delete|Send' or '^Quit$'. Write `\\` before + * ? ( [",
                )
            })
        };
        patterns
            .iter()
            .map(compile)
            .collect::<Result<_>>()
            .map(Self)
    }

    /// Whether there is nothing to avoid.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a name is one to keep off.
    pub fn fits(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| pattern.is_match(name))
    }

    /// Whether the widget is one to keep off.
    pub fn covers(&self, widget: &Widget) -> bool {
        widget.role != Role::Label && widget.names.iter().any(|name| self.fits(name))
    }

    /// Whether an action with the pointer, which starts and ends at these pixels, might work one.
    pub(crate) fn forbids_pointing(
        &self,
        screen: &Screen,
        action: &Action,
        path: [(i16, i16); 2],
    ) -> bool {
        // These go on after a press, when a menu or a dialog may have opened under the pointer.
        let goes_on = matches!(
            action,
            Action::Drag(..) | Action::DoubleClick(_) | Action::Press(_)
        );
        path.into_iter().any(|pixel| {
            let widgets = screen
                .window_at(pixel)
                .into_iter()
                .flat_map(|window| &window.widgets);
            widgets
                .filter(|one| one.area.contains(pixel))
                .any(|widget| {
                    let opens = matches!(
                        widget.role,
                        Role::Menu | Role::Combo | Role::Button | Role::Item | Role::Row
                    );
                    let only_moves =
                        matches!(action, Action::Scroll(..)) && widget.role == Role::Item;
                    (self.covers(widget) && !only_moves) || (goes_on && opens)
                })
        })
    }

    /// Whether the keys that an action presses or types might work one.
    pub(crate) fn forbids_keys(
        &self,
        screen: &Screen,
        shortcuts: &[Shortcut],
        action: &Action,
    ) -> bool {
        let forbids = |chord| self.forbids_key(screen, shortcuts, chord);
        if let Action::Key(chord) = action {
            return forbids(*chord);
        }
        // After a tab or a new line, the rest of the text may go anywhere.
        let mut text = action.typed().unwrap_or_default().chars();
        text.any(|one| one.is_control() || forbids(Chord::of_character(one)))
    }

    fn forbids_key(&self, screen: &Screen, shortcuts: &[Shortcut], chord: Chord) -> bool {
        if shortcuts
            .iter()
            .any(|one| one.chord == chord && self.fits(&one.name))
        {
            return true;
        }
        let live = || {
            screen
                .windows
                .iter()
                .flat_map(|window| &window.widgets)
                .filter(|one| one.is_live())
        };
        let any_avoided = |flag| live().any(|one| one.state.has(flag) && self.covers(one));
        let holds = |modifier| chord.modifiers().any(|held| held == modifier);
        let is_in_text = screen.windows.first().is_some_and(|top| {
            let takes_text = |one: &Widget| matches!(one.role, Role::Field | Role::Spinner);
            top.kind != Kind::Popup
                && top
                    .widgets
                    .iter()
                    .any(|one| one.state.has(State::FOCUSED) && takes_text(one))
        });
        match chord.keysym {
            _ if !live().any(|one| self.covers(one)) => false,
            key::Escape => false,
            _ if holds(Modifier::Alt) || any_avoided(State::FOCUSED) => true,
            key::Return | key::KP_Enter => any_avoided(State::DEFAULT) || !is_in_text,
            key::Tab | key::F1..=key::F12 => false,
            // Outside a text, arrows choose and letters are mnemonics.
            _ => !is_in_text && !holds(Modifier::Ctrl),
        }
    }
}
