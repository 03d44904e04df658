//! Chooses the next move on the live screen. A move is a few actions that belong together.
//!
//! The [`Walker`] first picks a kind of move, and then a widget, shortcut or text for it, guided by
//! its [`history`]. [`moves`], [`canvas`] and [`touch`] turn that choice into actions. [`forms`] fills in all
//! the fields of a window at once, for the solver.

pub mod canvas;
pub mod forms;
pub mod history;
pub mod moves;
pub mod touch;

use std::collections::HashMap;
use std::sync::Arc;

use pixelfuzz_harness::case::{Action, Chord, Place};
use pixelfuzz_harness::screen::{Command, Role, Screen, Shortcut, State};
use pixelfuzz_harness::{Result, Run};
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
const MOVES: [(Move, u8); 12] = [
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

/// Only menus that keep inventing names have more.
const MOST_COMMANDS: usize = 100_000;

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
    /// The key of each command that has been listed, and whether it has been run.
    commands: HashMap<u64, bool>,
    /// How many of those that were enabled in the last list had never been run.
    untried_commands: usize,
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

fn has_time(text: &str) -> bool {
    let is_time = |part: &[u8]| matches!(part, [b'0'..=b'9', b':', b'0'..=b'9']);
    text.as_bytes().windows(3).any(is_time)
}

impl Walker {
    /// Creates a walker that has seen no screen yet.
    pub fn new(
        heuristics: Heuristics,
        vocabulary: Vocabulary,
        action_set: Option<Arc<ActionSet>>,
        has_touch_screen: bool,
        is_direct: bool,
        seed: u64,
    ) -> Self {
        Self {
            uses_widgets: heuristics.has(Heuristic::Widgets),
            has_touch_screen,
            burst_guard: touch::BurstGuard::default(),
            action_set,
            rng: Rng::new(seed),
            bandit: Bandit::new(MOVES, heuristics.has(Heuristic::Adaptation))
                .sharing_time(is_direct),
            untried_commands: 1,
            shortcuts: Vec::new(),
            commands: HashMap::new(),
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

    /// Returns how many commands the menus have listed, and how many of those have been run.
    pub fn command_counts(&self) -> (usize, usize) {
        let run = self.commands.values().filter(|has_run| **has_run);
        (self.commands.len(), run.count())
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
        let uses_mouse = self.uses_widgets && !is_touch && !screen.has_popup();
        let has_menus = controls.iter().any(|one| one.widget.role == Role::Menu);
        self.bandit.choose(&mut self.rng, |kind| match kind {
            Move::Command if !(uses_mouse && has_menus) => 0.0,
            Move::Command if self.untried_commands > 0 => 8.0,
            // The more commands there are, the more of the application they are.
            Move::Command => {
                f64::from(
                    u8::try_from(self.commands.len())
                        .unwrap_or(u8::MAX)
                        .min(180),
                ) / 60.0
            }
            Move::Canvas => (uses_mouse && !canvas::points(screen).is_empty()).into(),
            Move::Accept => (uses_mouse && moves::accepting(screen, controls).is_some()).into(),
            Move::Scripted => has_script.into(),
            Move::Burst if self.history.has_never_tried(position.screen, &burst_keys) => 3.0,
            Move::Burst => (!burst_keys.is_empty()).into(),
            Move::Lifecycle => is_touch.into(),
            // A phone makes so few moves that at the base share a field would hardly be tested.
            Move::LongText if is_touch && has_field => 40.0,
            Move::Text | Move::LongText if is_touch && !controls.is_empty() && !has_field => 0.02,
            Move::Leave if is_touch => self.history.score(position.screen).powi(-2),
            // One command leads back into any dialog, so leaving loses little.
            Move::Leave if is_nested => 3.0 * self.history.score(position.screen).powi(-2),
            Move::Leave => 0.0,
            Move::Widget if controls.is_empty() => 0.0,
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
    /// `factor` scales the weight at each index.
    fn try_one(
        &mut self,
        keys: &[u64],
        factor: impl Fn(usize) -> f64,
        position: Position,
        choice: &mut Choice,
    ) -> (usize, bool) {
        let weight = |(index, key)| factor(index) * self.history.weight(key, position);
        let weights: Vec<_> = keys.iter().copied().enumerate().map(weight).collect();
        let index = self.rng.weighted_index(&weights);
        choice.key = Some(keys[index]);
        (index, self.history.count_try(keys[index], position))
    }

    /// Chooses among the entries of menus, or of a drop-down list.
    fn try_entry(
        &mut self,
        mut entries: Vec<Command>,
        position: Position,
        choice: &mut Choice,
    ) -> Option<Command> {
        /// An entry that is disabled may be enabled as its menu opens.
        const IF_DISABLED: f64 = 0.02;
        const IF_NEW: f64 = 8.0;
        let keys: Vec<_> = entries.iter().map(|entry| digest(&entry.path)).collect();
        let is_new: Vec<_> = keys
            .iter()
            .map(|key| self.commands.get(key) != Some(&true))
            .collect();
        let factor = |index: usize| match (entries[index].is_enabled, is_new[index]) {
            (false, _) => IF_DISABLED,
            (true, true) => IF_NEW,
            (true, false) => 1.0,
        };
        let has_any = !keys.is_empty();
        let (index, _) = has_any.then(|| self.try_one(&keys, factor, position, choice))?;
        if choice.kind == Move::Command && self.commands.len() < MOST_COMMANDS {
            self.untried_commands = 0;
            for (other, (key, entry)) in keys.into_iter().zip(&entries).enumerate() {
                let has_run = self.commands.entry(key).or_default();
                *has_run |= other == index && entry.is_enabled;
                self.untried_commands += usize::from(entry.is_enabled && !*has_run);
            }
        }
        Some(entries.swap_remove(index))
    }

    /// Works a widget. A drop-down list mostly gets one of its entries, and a list one of its rows.
    fn operate(
        &mut self,
        run: &mut dyn Run,
        control: Control,
        is_first_time: bool,
        position: Position,
        choice: &Choice,
    ) -> Result<Action> {
        let gesture = control.operate(&mut self.rng, is_first_time);
        if self.has_touch_screen || (!is_first_time && self.rng.one_in(8)) {
            return Ok(gesture);
        }
        let named = match control.widget.role {
            Role::Combo => {
                let entries = run.choices(&control.name())?;
                let entry = self.try_entry(entries, position, &mut choice.clone());
                let name = entry.and_then(|mut entry| entry.path.pop());
                name.map(|name| Action::Choose(control.name(), name))
            }
            Role::List if gesture.place().is_some() => {
                let screen = run.screen_with_rows()?;
                let cells = screen.top_layer().filter(|one| {
                    one.role == Role::Cell && control.widget.area.contains(one.spot())
                });
                let cell = self.rng.any(&cells.collect::<Vec<_>>()).copied();
                // The same run takes longer with real input, so a time in a row would differ.
                let cell = cell.filter(|cell| !has_time(cell.name()));
                let name = cell.and_then(|cell| screen.name_of(cell));
                name.map(|name| gesture.at(Place::Widget(name)))
            }
            _ => None,
        };
        Ok(named.unwrap_or(gesture))
    }

    /// Chooses a move, and returns its actions. The run is asked for what the screen does not show.
    pub fn next(
        &mut self,
        run: &mut dyn Run,
        screen: &Screen,
        position: Position,
    ) -> Result<(Vec<Action>, Choice)> {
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
                // Opening a menu is only for the entries that it gets as it opens.
                let has_commands = !self.commands.is_empty() && !screen.has_popup();
                let is_listed = |at: usize| has_commands && controls[at].widget.role == Role::Menu;
                let factor = |at| if is_listed(at) { 0.2 } else { 1.0 };
                let (index, is_first_time) = self.try_one(&keys, factor, position, &mut choice);
                self.history.count_untried(position.screen, &keys);
                vec![self.operate(run, controls[index], is_first_time, position, &choice)?]
            }
            Move::Command => {
                let command = self.try_entry(run.commands()?, position, &mut choice);
                Vec::from_iter(command.map(|command| Action::Menu(command.path)))
            }
            Move::Canvas => canvas::gestures(screen, &mut self.rng),
            Move::Accept => {
                let button = moves::accepting(screen, &controls);
                Vec::from_iter(button.map(|button| Action::click(button.middle())))
            }
            Move::Shortcut => {
                let keys: Vec<_> = self.shortcuts.iter().map(digest).collect();
                let (index, _) = self.try_one(&keys, |_| 1.0, position, &mut choice);
                vec![Action::Key(self.shortcuts[index])]
            }
            Move::Text | Move::LongText => self.type_text(controls, &mut choice),
            Move::Leave
                if screen.has_popup() || screen.windows.len() == 1 || self.rng.one_in(2) =>
            {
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
                let (index, _) = self.try_one(&keys, |_| 1.0, position, &mut choice);
                vec![touch::burst(starts[index], &controls, &mut self.rng)]
            }
            Move::Lifecycle => vec![touch::lifecycle_event(&mut self.rng)],
            Move::Blind => vec![random_action::action(&mut self.rng)],
        };
        Ok((actions, choice))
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
        if let Some(field) = field.filter(|_| !is_touch)
            && let Some(actions) = field.as_set(&typing)
        {
            return actions;
        }
        let focus = field.and_then(|field| field.focus());
        focus.into_iter().chain(typing).chain(submit).collect()
    }
}
