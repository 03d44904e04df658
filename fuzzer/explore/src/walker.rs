//! Choosing the next move on the live screen.

use std::sync::Arc;

use pixelfuzz_harness::case::{Action, Chord};
use pixelfuzz_harness::screen::{Kind, Role, Screen, Shortcut, State};

use super::history::{Effect, History, Position};
use super::moves::{self, Control};
use super::{ScreenId, touch};
use crate::action_set::ActionSet;
use crate::bandit::Bandit;
use crate::heuristics::{Heuristic, Heuristics};
use crate::random_action;
use crate::rng::Rng;
use crate::words::{Source, Vocabulary};
use pixelfuzz_store::digest;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Move {
    Widget,
    Shortcut,
    Text,
    LongText,
    Blind,
    /// Back out of a menu or a dialog.
    Leave,
    /// What the user's action set says.
    Scripted,
    /// These two are for phones.
    Burst,
    Upheaval,
}

/// Each with its usual share.
const MOVES: [(Move, u8); 9] = [
    (Move::Widget, 150),
    (Move::Shortcut, 12),
    (Move::Text, 60),
    (Move::LongText, 1),
    (Move::Blind, 15),
    (Move::Leave, 10),
    (Move::Scripted, 80),
    (Move::Burst, 60),
    (Move::Upheaval, 12),
];

/// Why the walker chose some actions. What they cost and find goes back to this.
#[derive(Clone, Debug)]
pub struct Choice {
    kind: Move,
    screen: Option<ScreenId>,
    /// That of the widget or the shortcut.
    key: Option<u64>,
    text: Option<(String, Source)>,
}

pub struct Walker {
    aims: bool,
    has_touch_screen: bool,
    pub burst_guard: touch::BurstGuard,
    action_set: Option<Arc<ActionSet>>,
    rng: Rng,
    odds: Bandit<Move>,
    shortcuts: Vec<Chord>,
    pub vocabulary: Vocabulary,
    pub history: History,
}

fn keys_of(controls: &[Control]) -> Vec<u64> {
    controls.iter().map(|control| control.key()).collect()
}

fn takes_text(control: &Control) -> bool {
    matches!(control.widget.role, Role::Field | Role::Spinner)
}

fn is_menu(screen: &Screen) -> bool {
    screen
        .windows
        .first()
        .is_some_and(|top| top.kind == Kind::Popup)
}

impl Walker {
    pub fn new(
        heuristics: Heuristics,
        vocabulary: Vocabulary,
        action_set: Option<Arc<ActionSet>>,
        has_touch_screen: bool,
        seed: u64,
    ) -> Self {
        Self {
            aims: heuristics.has(Heuristic::Widgets),
            has_touch_screen,
            burst_guard: touch::BurstGuard::default(),
            action_set,
            rng: Rng::new(seed),
            odds: Bandit::new(MOVES, heuristics.has(Heuristic::Adaptation)),
            shortcuts: Vec::new(),
            vocabulary,
            history: History::new(heuristics),
        }
    }

    /// Takes in a screen that has not been seen before.
    pub fn add_screen(
        &mut self,
        screen: &Screen,
        id: ScreenId,
        family: usize,
        shortcuts: Vec<Shortcut>,
    ) {
        self.vocabulary.read(screen);
        self.history
            .add_screen(id, family, &keys_of(&self.controls(screen, false)));
        for Shortcut { chord, .. } in shortcuts {
            if !self.shortcuts.contains(&chord) {
                self.shortcuts.push(chord);
            }
        }
    }

    pub fn learn(&mut self, cause: &Choice, effect: &Effect) {
        self.history.learn(cause.screen, cause.key, effect);
        if cause.kind != Move::Leave {
            self.odds.record(cause.kind, effect.cost, effect.reward);
        }
        if let Some((text, source)) = &cause.text {
            self.vocabulary.record(*source, effect.cost, effect.reward);
            if effect.reward >= 1.0 {
                self.vocabulary.learn(Source::Finds, text);
            }
        }
    }

    /// The live widgets of the topmost window, or all that show.
    fn controls<'a>(&self, screen: &'a Screen, everywhere: bool) -> Vec<Control<'a>> {
        let Some(top) = screen.windows.first().filter(|_| self.aims) else {
            return Vec::new();
        };
        let on_top = top.widgets.as_ptr_range();
        let live = screen.named().filter(|(widget, _)| {
            widget.is_live() && (everywhere || on_top.contains(&std::ptr::from_ref(widget)))
        });
        live.map(|(widget, number)| Control {
            screen,
            widget,
            number,
        })
        .collect()
    }

    fn choose_move(
        &mut self,
        screen: &Screen,
        position: Position,
        controls: &[Control],
        keys: &[u64],
    ) -> Move {
        let mut widgets = screen.windows.iter().flat_map(|window| &window.widgets);
        let is_nested =
            screen.windows.len() > 1 || widgets.any(|one| one.state.has(State::BLOCKED));
        let (_, burst_keys) = self.burst_starts(controls, position);
        self.odds.choose(&mut self.rng, |kind| match kind {
            Move::Scripted => self
                .action_set
                .as_ref()
                .is_some_and(|set| set.fits(screen))
                .into(),
            Move::Burst if self.history.has_never_tried(position.screen, &burst_keys) => 3.0,
            Move::Burst => (!burst_keys.is_empty()).into(),
            Move::Upheaval => self.has_touch_screen.into(),
            // A phone makes few moves, so a field cannot wait for the usual share.
            Move::LongText if self.has_touch_screen && controls.iter().any(takes_text) => 40.0,
            Move::Text | Move::LongText
                if self.has_touch_screen
                    && !controls.is_empty()
                    && !controls.iter().any(takes_text) =>
            {
                0.02
            }
            Move::Leave if is_nested || self.has_touch_screen => {
                self.history.score(position.screen).powi(-2)
            }
            Move::Leave => 0.0,
            Move::Widget if controls.is_empty() => 0.0,
            Move::Widget if self.history.has_untried(position, keys) => 3.0,
            Move::Shortcut if self.shortcuts.is_empty() => 0.0,
            Move::Shortcut | Move::Text | Move::LongText
                if is_menu(screen) && !controls.is_empty() =>
            {
                0.0
            }
            Move::Blind if controls.is_empty() => 7.0,
            // A window with no field may take keys too, and one with no tree may have fields.
            Move::Text | Move::LongText
                if screen.look.is_none() && !controls.iter().any(takes_text) =>
            {
                0.25
            }
            _ => 1.0,
        })
    }

    /// The controls with which a burst may begin, and their keys for that.
    fn burst_starts<'a>(
        &self,
        controls: &[Control<'a>],
        position: Position,
    ) -> (Vec<Control<'a>>, Vec<u64>) {
        let taps = controls
            .iter()
            .filter(|_| self.has_touch_screen)
            .map(|control| (*control, Action::click(control.middle())));
        let safe = taps.filter(|(_, tap)| self.burst_guard.allows(position.screen, tap));
        safe.map(|(control, tap)| (control, digest((position.screen, tap))))
            .unzip()
    }

    /// Chooses among keys by their weight, and counts the try. Also tells whether it is the first.
    fn try_one(&mut self, keys: &[u64], position: Position, cause: &mut Choice) -> (usize, bool) {
        let weights: Vec<_> = keys
            .iter()
            .map(|key| self.history.weight(*key, position))
            .collect();
        let index = self.rng.weighted_index(&weights);
        cause.key = Some(keys[index]);
        (index, self.history.count_try(keys[index], position))
    }

    /// The actions of one move.
    pub fn next(&mut self, screen: &Screen, position: Position) -> (Vec<Action>, Choice) {
        let everywhere = screen.windows.len() > 1 && self.rng.one_in(4);
        let mut controls = self.controls(screen, everywhere);
        let keys = keys_of(&controls);
        let kind = self.choose_move(screen, position, &controls, &keys);
        let mut cause = Choice {
            kind,
            screen: position.screen,
            key: None,
            text: None,
        };
        let actions = match kind {
            Move::Widget => {
                let (index, is_first_time) = self.try_one(&keys, position, &mut cause);
                self.history.count_untried(position.screen, &keys);
                vec![controls[index].work(&mut self.rng, is_first_time)]
            }
            Move::Shortcut => {
                let keys: Vec<_> = self.shortcuts.iter().map(digest).collect();
                let (index, _) = self.try_one(&keys, position, &mut cause);
                vec![Action::Key(self.shortcuts[index])]
            }
            Move::Text | Move::LongText => {
                let (text, source) = self.vocabulary.compose(&mut self.rng);
                let sending = self
                    .has_touch_screen
                    .then(|| touch::send(&controls, &mut self.rng));
                controls.retain(takes_text);
                let field = self.rng.any(&controls);
                let typing = if kind == Move::LongText && self.has_touch_screen {
                    touch::flood(&text, &mut self.rng)
                } else if kind == Move::LongText {
                    moves::flood(&text, &mut self.rng)
                } else {
                    cause.text = Some((text.clone(), source));
                    let is_occupied =
                        field.map_or(keys.is_empty(), |field| !field.widget.text.is_empty());
                    moves::enter(text, is_occupied, &mut self.rng)
                };
                field
                    .and_then(|field| field.focus())
                    .into_iter()
                    .chain(typing)
                    .chain(sending.flatten())
                    .collect()
            }
            Move::Leave if is_menu(screen) || screen.windows.len() == 1 || self.rng.one_in(2) => {
                vec![moves::key("Escape")]
            }
            Move::Leave => vec![Action::Close],
            Move::Scripted => self
                .action_set
                .iter()
                .flat_map(|set| set.generate(&mut self.rng))
                .collect(),
            Move::Burst => {
                let (starts, keys) = self.burst_starts(&controls, position);
                let (index, _) = self.try_one(&keys, position, &mut cause);
                vec![touch::burst(starts[index], &controls, &mut self.rng)]
            }
            Move::Upheaval => vec![touch::upheaval(&mut self.rng)],
            Move::Blind => vec![random_action::action(&mut self.rng)],
        };
        (actions, cause)
    }
}
