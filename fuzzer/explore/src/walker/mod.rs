//! Chooses the next move on the live screen. A move is a few actions that belong together.
//!
//! The [`Walker`] first picks a kind of move, and then a widget, shortcut or text for it, guided by
//! its [`history`]. [`moves`] and [`touch`] turn that choice into actions. [`forms`] fills in all
//! the fields of a window at once, for the solver.

pub mod forms;
pub mod history;
pub mod moves;
pub mod touch;

use std::sync::Arc;

use pixelfuzz_harness::case::{Action, Chord};
use pixelfuzz_harness::screen::{Kind, Role, Screen, Shortcut, State};
use pixelfuzz_store::digest;

use self::history::{Effect, History, Position};
use self::moves::Control;
use crate::abstraction::ScreenId;
use crate::action_set::ActionSet;
use crate::bandit::Bandit;
use crate::heuristics::{Heuristic, Heuristics};
use crate::random_action;
use crate::rng::Rng;
use crate::words::{Source, Vocabulary};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Move {
    Widget,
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
const MOVES: [(Move, u8); 9] = [
    (Move::Widget, 150),
    (Move::Shortcut, 12),
    (Move::Text, 60),
    (Move::LongText, 1),
    (Move::Blind, 15),
    (Move::Leave, 10),
    (Move::Scripted, 80),
    (Move::Burst, 60),
    (Move::Lifecycle, 12),
];

/// What the walker chose for a move, so that [`Walker::learn`] can credit the result to it.
#[derive(Clone, Debug)]
pub struct Choice {
    kind: Move,
    screen: Option<ScreenId>,
    /// The key of the widget or shortcut in the history.
    key: Option<u64>,
    text: Option<(String, Source)>,
}

/// Extends a test case move by move, and learns which moves find something.
pub struct Walker {
    uses_widgets: bool,
    has_touch_screen: bool,
    /// Knows which taps may begin a burst.
    pub burst_guard: touch::BurstGuard,
    action_set: Option<Arc<ActionSet>>,
    rng: Rng,
    bandit: Bandit<Move>,
    shortcuts: Vec<Chord>,
    /// The words to type.
    pub vocabulary: Vocabulary,
    /// What has been tried on each screen.
    pub history: History,
}

fn keys_of(controls: &[Control]) -> Vec<u64> {
    controls.iter().map(|control| control.key()).collect()
}

fn takes_text(control: &Control) -> bool {
    matches!(control.widget.role, Role::Field | Role::Spinner)
}

fn is_menu(screen: &Screen) -> bool {
    matches!(screen.windows.first(), Some(top) if top.kind == Kind::Popup)
}

impl Walker {
    /// Creates a walker that has seen no screen yet.
    pub fn new(
        heuristics: Heuristics,
        vocabulary: Vocabulary,
        action_set: Option<Arc<ActionSet>>,
        has_touch_screen: bool,
        seed: u64,
    ) -> Self {
        Self {
            uses_widgets: heuristics.has(Heuristic::Widgets),
            has_touch_screen,
            burst_guard: touch::BurstGuard::default(),
            action_set,
            rng: Rng::new(seed),
            bandit: Bandit::new(MOVES, heuristics.has(Heuristic::Adaptation)),
            shortcuts: Vec::new(),
            vocabulary,
            history: History::new(heuristics),
        }
    }

    /// Registers a new screen, with its labels and keyboard shortcuts.
    pub fn add_screen(
        &mut self,
        screen: &Screen,
        id: ScreenId,
        family: usize,
        shortcuts: Vec<Shortcut>,
    ) {
        self.vocabulary.learn_labels(screen);
        self.history
            .add_screen(id, family, &keys_of(&self.controls(screen, false)));
        for Shortcut { chord, .. } in shortcuts {
            if !self.shortcuts.contains(&chord) {
                self.shortcuts.push(chord);
            }
        }
    }

    /// Credits the effect of an action to the choice that led to it.
    pub fn learn(&mut self, choice: &Choice, effect: &Effect) {
        self.history.learn(choice.screen, choice.key, effect);
        if choice.kind != Move::Leave {
            self.bandit.record(choice.kind, effect.cost, effect.reward);
        }
        if let Some((text, source)) = &choice.text {
            self.vocabulary.record(*source, effect.cost, effect.reward);
            if effect.reward >= 1.0 {
                self.vocabulary.learn(Source::Successful, text);
            }
        }
    }

    /// Returns the widgets to choose from, which are none if the heuristic is disabled.
    fn controls<'a>(&self, screen: &'a Screen, in_all_windows: bool) -> Vec<Control<'a>> {
        if !self.uses_widgets {
            return Vec::new();
        }
        moves::live_controls(screen, in_all_windows)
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
        let has_field = controls.iter().any(takes_text);
        let is_touch = self.has_touch_screen;
        let has_script = self.action_set.as_ref().is_some_and(|set| set.fits(screen));
        self.bandit.choose(&mut self.rng, |kind| match kind {
            Move::Scripted => has_script.into(),
            Move::Burst if self.history.has_never_tried(position.screen, &burst_keys) => 3.0,
            Move::Burst => (!burst_keys.is_empty()).into(),
            Move::Lifecycle => is_touch.into(),
            // A phone makes so few moves that at the base share a field would hardly be tested.
            Move::LongText if is_touch && has_field => 40.0,
            Move::Text | Move::LongText if is_touch && !controls.is_empty() && !has_field => 0.02,
            Move::Leave if is_nested || is_touch => self.history.score(position.screen).powi(-2),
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
            // A window without fields may still take keys. One without a widget tree, which is
            // known only by its look, may have fields that we cannot see.
            Move::Text | Move::LongText if screen.look.is_none() && !has_field => 0.25,
            _ => 1.0,
        })
    }

    /// Returns the controls with which a burst may begin, and the history's key for each burst.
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

    /// Chooses a key by weight and counts the try. Returns its index, and whether it is new.
    fn try_one(&mut self, keys: &[u64], position: Position, choice: &mut Choice) -> (usize, bool) {
        let weights: Vec<_> = keys
            .iter()
            .map(|key| self.history.weight(*key, position))
            .collect();
        let index = self.rng.weighted_index(&weights);
        choice.key = Some(keys[index]);
        (index, self.history.count_try(keys[index], position))
    }

    /// Chooses a move, and returns its actions.
    pub fn next(&mut self, screen: &Screen, position: Position) -> (Vec<Action>, Choice) {
        let in_all_windows = screen.windows.len() > 1 && self.rng.one_in(4);
        let controls = self.controls(screen, in_all_windows);
        let keys = keys_of(&controls);
        let kind = self.choose_move(screen, position, &controls, &keys);
        let mut choice = Choice {
            kind,
            screen: position.screen,
            key: None,
            text: None,
        };
        let actions = match kind {
            Move::Widget => {
                let (index, is_first_time) = self.try_one(&keys, position, &mut choice);
                self.history.count_untried(position.screen, &keys);
                vec![controls[index].operate(&mut self.rng, is_first_time)]
            }
            Move::Shortcut => {
                let keys: Vec<_> = self.shortcuts.iter().map(digest).collect();
                let (index, _) = self.try_one(&keys, position, &mut choice);
                vec![Action::Key(self.shortcuts[index])]
            }
            Move::Text | Move::LongText => self.type_text(controls, &mut choice),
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
                let (index, _) = self.try_one(&keys, position, &mut choice);
                vec![touch::burst(starts[index], &controls, &mut self.rng)]
            }
            Move::Lifecycle => vec![touch::lifecycle_event(&mut self.rng)],
            Move::Blind => vec![random_action::action(&mut self.rng)],
        };
        (actions, choice)
    }

    /// Returns the actions that type a text, into one of the fields if there are any.
    fn type_text(&mut self, mut controls: Vec<Control>, choice: &mut Choice) -> Vec<Action> {
        let (is_touch, rng) = (self.has_touch_screen, &mut self.rng);
        let (text, source) = self.vocabulary.compose(rng);
        let submit = is_touch.then(|| touch::submit(&controls, rng)).flatten();
        let is_blind = controls.is_empty();
        controls.retain(takes_text);
        let field = rng.any(&controls);
        let typing = match choice.kind {
            Move::LongText if is_touch => touch::long_text(&text, rng),
            Move::LongText => moves::long_text(&text, rng),
            _ => {
                choice.text = Some((text.clone(), source));
                let is_occupied = field.map_or(is_blind, |field| !field.widget.text.is_empty());
                moves::enter(text, is_occupied, rng)
            }
        };
        let focus = field.and_then(|field| field.focus());
        focus.into_iter().chain(typing).chain(submit).collect()
    }
}
