//! The kinds of moves, and how well each suits the screen and the moves before it.

use pixelfuzz_harness::screen::{Role, Screen, State};

use super::history::Position;
use super::moves::{self, Control};
use super::{Walker, canvas, takes_text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Widget,
    /// An entry of any menu, in one step.
    Command,
    /// A few gestures on the area in which the application draws.
    Canvas,
    /// The button that has a dialog do its work.
    Accept,
    Shortcut,
    Text,
    LongText,
    Blind,
    /// Back out of a menu or a dialog.
    Leave,
    /// A sample of the user's action set.
    Scripted,
    /// On a phone, two actions without a pause between them.
    Burst,
    /// On a phone, a rotation or a visit to the home screen.
    Lifecycle,
}

/// Each kind of move with its base share.
pub const MOVES: [(Move, u8); 12] = [
    (Move::Widget, 150),
    (Move::Command, 200),
    (Move::Canvas, 200),
    (Move::Accept, 50),
    (Move::Shortcut, 12),
    (Move::Text, 60),
    (Move::LongText, 1),
    (Move::Blind, 15),
    (Move::Leave, 10),
    (Move::Scripted, 80),
    (Move::Burst, 60),
    (Move::Lifecycle, 12),
];

/// What the present walk has just done.
#[derive(Default)]
pub struct Recent {
    /// The key of the last command or widget, which may have chosen a tool for the canvas.
    pub tool: Option<u64>,
    /// How many moves have been made since the number of windows last changed, and that number.
    moves: u32,
    windows: usize,
}

impl Walker {
    pub(super) fn choose_move(
        &mut self,
        screen: &Screen,
        position: Position,
        controls: &[Control],
        keys: &[u64],
    ) -> Move {
        if !screen.has_popup() {
            let is_same = std::mem::replace(&mut self.recent.windows, screen.windows.len());
            let is_same = is_same == screen.windows.len();
            self.recent.moves = if is_same { self.recent.moves + 1 } else { 0 };
        }
        let mut widgets = screen.windows.iter().flat_map(|window| &window.widgets);
        let is_nested =
            screen.windows.len() > 1 || widgets.any(|one| one.state.has(State::BLOCKED));
        let (_, burst_keys) = self.burst_starts(controls, position);
        let has_field = controls.iter().any(takes_text);
        let is_touch = self.has_touch_screen;
        let has_script = self.action_set.as_ref().is_some_and(|set| set.fits(screen));
        let uses_mouse = self.uses_widgets && !is_touch && !screen.has_popup();
        let has_menus = controls.iter().any(|one| one.widget.role == Role::Menu);
        // A dialog does its work only when it is accepted, which is best once its widgets have been tried.
        let has_new_widgets = self.history.has_new(keys);
        let readiness = f64::from(self.recent.moves) * if has_new_widgets { 0.15 } else { 2.0 };
        // Many a command or button does nothing until the canvas is used.
        let gestures = self
            .recent
            .tool
            .map(|tool| self.history.gestures_after(tool));
        let canvas_need = gestures.map_or(1.0, |count| 0.7 + 40.0 / f64::from(count + 1).powi(2));
        self.bandit.choose(&mut self.rng, |kind| match kind {
            Move::Command if !(uses_mouse && has_menus) => 0.0,
            Move::Command => self.commands.urgency(),
            Move::Canvas if uses_mouse && !canvas::points(screen).is_empty() => canvas_need,
            Move::Accept if uses_mouse && moves::accepting(screen, controls).is_some() => readiness,
            Move::Canvas | Move::Accept => 0.0,
            Move::Scripted => has_script.into(),
            Move::Burst if self.history.has_never_tried(position.screen, &burst_keys) => 3.0,
            Move::Burst => (!burst_keys.is_empty()).into(),
            Move::Lifecycle => is_touch.into(),
            // A phone makes so few moves that at the base share a field would hardly be tested.
            Move::LongText if is_touch && has_field => 40.0,
            Move::Text | Move::LongText if is_touch && !controls.is_empty() && !has_field => 0.02,
            Move::Leave if is_touch => self.history.score(position.screen).powi(-2),
            // One command leads back into any dialog, so leaving loses little.
            Move::Leave if is_nested => {
                (1.0 + 2.0 * readiness) * self.history.score(position.screen).powi(-2)
            }
            Move::Leave => 0.0,
            Move::Widget if controls.is_empty() => 0.0,
            Move::Widget if has_new_widgets && !is_touch => 6.0,
            Move::Widget if self.history.has_untried(position, keys) => 3.0,
            Move::Text if has_field && !is_touch => 2.0,
            Move::Shortcut if self.shortcuts.is_empty() => 0.0,
            Move::Shortcut | Move::Text | Move::LongText
                if screen.has_popup() && !controls.is_empty() =>
            {
                0.0
            }
            Move::Blind if controls.is_empty() => 7.0,
            // A window without fields may still take keys. One without a widget tree, which is
            // known only by its look, may have fields that we cannot see.
            Move::Text | Move::LongText if screen.look.is_none() && !has_field => 0.25,
            _ => 1.0,
        })
    }
}
