//! Whether an application has been asked to quit. Its exit is then no failure, whatever the status.

use std::time::Duration;

use xkeysym::key;

use crate::case::{Action, Chord, Modifier};
use crate::display::Windows;
use crate::screen::{Kind, Pixel, Screen, State, Widget};

/// The first words of commands that end the application from any window.
const QUITTING: [&str; 2] = ["quit", "exit"];
/// The names of buttons that end a program whose main window is a dialog.
const DISMISSING: [&str; 6] = ["close", "close window", "cancel", "no", "abort", "decline"];

/// An application may take this long on its clock to wind down.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Asked {
    No,
    /// Nothing tells what the action stands for, as for most keys and for widgets without names.
    Unknown,
    /// The screen had not been read, so it is not known what the action worked.
    Perhaps,
    Yes,
}

/// The last action that asked, or that may have.
#[derive(Clone, Copy)]
pub struct QuitRequest {
    pub asked: Asked,
    /// How many windows were open. A further one may be asking whether to save.
    windows: usize,
    time: Duration,
}

impl QuitRequest {
    /// The request that stands once an action has begun. `screen` is what it finds, if that has been
    /// read or has no names in it.
    pub fn after(
        earlier: Option<Self>,
        action: &Action,
        spots: &[Pixel],
        (windows, screen): (&Windows, Option<&Screen>),
        time: Duration,
    ) -> Option<Self> {
        let count = windows.managed.len();
        let active = windows.active().map(|window| window.id);
        let is_in_main = count <= 1 || active == windows.first.map(|window| window.id);
        let parts = action.parts().iter().zip(spots);
        let asked = parts.map(|(part, spot)| asks(part, *spot, screen, is_in_main));
        let now = Self {
            asked: asked.max().unwrap_or(Asked::No),
            windows: count,
            time,
        };
        let standing = earlier.filter(|one| {
            count > one.windows
                || count == 0
                || (one.asked > Asked::Unknown && time < one.time + GRACE)
        });
        match standing {
            Some(earlier) if earlier.asked > now.asked => Some(earlier),
            _ => Some(now).filter(|now| now.asked != Asked::No),
        }
    }
}

fn asks(action: &Action, spot: Pixel, screen: Option<&Screen>, is_in_main: bool) -> Asked {
    let means_quit = |name: &String| {
        let name = name.trim_end_matches(['.', '…']).to_lowercase();
        let first = name.split(|one: char| !one.is_alphabetic()).next();
        first.is_some_and(|word| QUITTING.contains(&word))
            || (is_in_main && DISMISSING.contains(&&*name))
    };
    let quits = |widget: &Widget| widget.names.iter().any(means_quit);
    let with = |modifier, chord: Chord| chord.toggled(modifier);
    let closes = |chord: Chord| {
        let closing = [
            with(Modifier::Ctrl, Chord::of_character('w')),
            with(Modifier::Alt, Chord::of_keysym(key::F4)),
            Chord::of_keysym(key::Escape),
        ];
        chord == with(Modifier::Ctrl, Chord::of_character('q'))
            || (is_in_main && closing.contains(&chord))
    };
    let sure = |asks| if asks { Asked::Yes } else { Asked::No };
    let (screen, chords) = match (action, screen) {
        (Action::Close | Action::Back, _) => return sure(is_in_main),
        (Action::Key(chord), _) if closes(*chord) => return Asked::Yes,
        (Action::Menu(path), _) => return sure(path.iter().any(|name| means_quit(&name.text))),
        (Action::Hold(_) | Action::Clipboard(_) | Action::Dismiss, _) => return Asked::No,
        _ if action.is_intent() || action.is_for_wayland() => return Asked::No,
        (Action::Wait(_) | Action::Move(_) | Action::Resize(..) | Action::Scroll(..), _) => {
            return Asked::No;
        }
        (_, None) => return Asked::Perhaps,
        (Action::Key(chord), Some(screen)) => (screen, vec![*chord]),
        (_, Some(screen)) => (
            screen,
            action
                .typed()
                .unwrap_or_default()
                .chars()
                .map(Chord::of_character)
                .collect(),
        ),
    };
    let under_pointer = (screen.window_at(spot).into_iter())
        .flat_map(|window| &window.widgets)
        .filter(|widget| chords.is_empty() && widget.area.contains(spot) && widget.is_live());
    let named: Vec<_> = under_pointer
        .filter(|widget| !widget.names.is_empty())
        .collect();
    match named[..] {
        [] if chords
            .iter()
            .any(|chord| may_activate(screen, *chord, quits)) =>
        {
            Asked::Yes
        }
        [] => Asked::Unknown,
        _ => sure(named.into_iter().any(quits)),
    }
}

/// Whether a key may work such a widget, through the focus or as its mnemonic.
fn may_activate(screen: &Screen, chord: Chord, is_such: impl Fn(&Widget) -> bool) -> bool {
    let Some(top) = screen.windows.first() else {
        return false;
    };
    let presses = [' ', '\n'].map(Chord::of_character).contains(&chord);
    let letter = char::from_u32(chord.keysym).filter(|one| {
        one.is_ascii_alphabetic()
            && (top.kind == Kind::Popup || chord.modifiers().eq([Modifier::Alt]))
    });
    // Not every toolkit tells which item of a menu is selected.
    let is_unselected =
        top.kind == Kind::Popup && !top.widgets.iter().any(|one| one.state.has(State::FOCUSED));
    let mut such = top
        .widgets
        .iter()
        .filter(|one| one.is_live() && is_such(one));
    such.any(|widget| {
        (presses && (is_unselected || widget.state.has(State::FOCUSED)))
            || letter.is_some_and(|one| {
                (widget.name().to_lowercase()).contains(one.to_ascii_lowercase())
            })
    })
}
