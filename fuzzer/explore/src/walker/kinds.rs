//! The kinds of moves, and how well each suits the screen and the moves before it.

use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::screen::{Kind, Role, Screen, State};

use super::canvas::Canvas;
use super::history::Position;
use super::moves::Control;
use super::{Walker, choosers, dialogs, takes_text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Widget,
    /// An entry of any menu, in one step.
    Command,
    /// A few gestures on the area in which the application draws.
    Canvas,
    /// The button that has a dialog do its work.
    Accept,
    /// Values for all the fields of a dialog, which is then accepted or left.
    Form,
    /// The answer to a file chooser.
    File,
    /// Actions that have run changed code before.
    Approach,
    Paste,
    Hover,
    /// One key many times.
    Repetition,
    /// A new process, which reads the settings that the walk has changed.
    Restart,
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
    /// On a phone, an event of the system's: a rotation, the background, process death, a revoked
    /// permission or a deep link.
    Lifecycle,
    /// On a phone, a swipe that brings further rows into view.
    Scroll,
    /// On Wayland, a new scale, a new output, or the end of a menu.
    Display,
}

/// The kinds of moves that share the time, each with its base share.
pub const MOVES: [(Move, u8); 16] = [
    (Move::Widget, 150),
    (Move::Command, 200),
    (Move::Canvas, 250),
    (Move::Paste, 3),
    (Move::Hover, 3),
    (Move::Repetition, 6),
    (Move::Shortcut, 12),
    (Move::Text, 60),
    (Move::LongText, 1),
    (Move::Blind, 15),
    (Move::Leave, 10),
    (Move::Scripted, 80),
    (Move::Burst, 60),
    (Move::Lifecycle, 4),
    (Move::Scroll, 20),
    (Move::Display, 3),
];

/// A restart costs as much as hundreds of moves, so there are at least so many before each.
const MOVES_PER_RESTART: u64 = 5000;

/// What the present walk has just done.
#[derive(Default)]
pub struct Recent {
    /// The key of the last command or widget, which may have chosen a tool for the canvas.
    pub tool: Option<u64>,
    /// The gestures of its test case that may have drawn something.
    pub gestures: Vec<Action>,
    /// Whether it has accepted a dialog or answered a chooser, which may have changed a setting.
    pub has_accepted: bool,
}

impl Walker {
    /// A dialog does its work only when it is accepted, and nothing else goes on while it is open. So
    /// each move may end the visit, the less likely the more there is to try.
    fn way_out(
        &mut self,
        screen: &Screen,
        position: Position,
        (controls, keys): (&[Control], &[u64]),
    ) -> Option<Move> {
        let is_known = self.history.is_known(position.screen);
        let gives_up = is_known && self.rng.one_in(6);
        if screen.chooser().is_some() && self.uses_widgets {
            let has_options = is_known && controls.iter().any(choosers::is_option);
            return Some(match gives_up {
                true => Move::Leave,
                false if has_options && self.rng.one_in(5) => Move::Widget,
                false => Move::File,
            });
        }
        let can_accept = dialogs::accepting(screen, controls).is_some();
        let is_dialog = screen.windows.first()?.kind == Kind::Dialog && !controls.is_empty();
        let moves = if self.history.has_new(keys) {
            12.0
        } else {
            4.0
        };
        let moves = moves * self.history.score(position.screen).clamp(0.2, 2.0);
        let is_due = self.rng.weighted_index(&[1.0, moves]) == 0 || controls.len() == 1;
        if self.has_touch_screen || !(can_accept || is_dialog) || !is_due {
            None
        } else if !can_accept || gives_up {
            Some(Move::Leave)
        } else if controls.iter().any(takes_text) && self.rng.one_in(2) {
            Some(Move::Form)
        } else {
            Some(Move::Accept)
        }
    }

    pub(super) fn choose_move(
        &mut self,
        screen: &Screen,
        position: Position,
        controls: &[Control],
        keys: &[u64],
    ) -> Move {
        if let Some(kind) = self.way_out(screen, position, (controls, keys)) {
            return kind;
        }
        if screen.chooser().is_none() && self.history.owed_at_start(position, keys).is_some() {
            return Move::Widget;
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
        let has_new_widgets = self.history.has_new(keys);
        // Many a command or button does nothing until the canvas is used.
        let gestures = self
            .recent
            .tool
            .map(|tool| self.history.gestures_after(tool));
        let canvas_need = gestures.map_or(1.0, |count| 0.7 + 40.0 / f64::from(count + 1).powi(2));
        let is_due = self.last_made >= self.last_restart + MOVES_PER_RESTART;
        if uses_mouse && !is_nested && is_due && self.recent.has_accepted && self.rng.one_in(20) {
            self.last_restart = self.last_made;
            return Move::Restart;
        }
        let has_canvas = uses_mouse && Canvas::of(screen).is_some();
        // Commands that have never run are worth their price, whatever that is.
        let has_new_commands = uses_mouse && has_menus && self.commands.has_untried();
        if has_new_commands && !(has_canvas && gestures == Some(0)) && self.rng.one_in(4) {
            return Move::Command;
        }
        let has_popups = !self
            .phone
            .popups
            .commands(controls.iter().map(|one| one.name()))
            .is_empty();
        let has_list = is_touch && controls.iter().any(|one| one.widget.role == Role::List);
        let event_need = is_touch.then(|| self.need_for_event(position));
        self.bandit.choose(&mut self.rng, |kind| match kind {
            Move::Command if has_popups => 0.1,
            Move::Command if !(uses_mouse && has_menus) => 0.0,
            Move::Command => self.commands.urgency(),
            Move::Canvas if has_canvas => canvas_need,
            Move::Paste | Move::Hover | Move::Repetition => {
                (uses_mouse && !controls.is_empty()).into()
            }
            Move::Display if !self.has_compositor => 0.0,
            Move::Display if screen.has_popup() => 4.0,
            Move::Scripted => has_script.into(),
            Move::Burst if self.history.has_never_tried(position.screen, &burst_keys) => 3.0,
            Move::Burst => (!burst_keys.is_empty()).into(),
            Move::Lifecycle => event_need.unwrap_or(0.0),
            Move::Scroll if has_list && !has_new_widgets => 3.0,
            Move::Scroll => has_list.into(),
            // A phone makes so few moves that at the base share a field would hardly be tested.
            Move::LongText if is_touch && has_field => 40.0,
            Move::Text | Move::LongText if is_touch && !controls.is_empty() && !has_field => 0.02,
            Move::Leave if is_touch || is_nested => self.history.score(position.screen).powi(-2),
            Move::Canvas | Move::Leave => 0.0,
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
