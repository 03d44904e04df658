//! Chooses the next move on the live screen. A move is a few actions that belong together.
//!
//! The [`Walker`] first picks one of the `kinds` of moves, and then a widget, shortcut or text for it, guided by
//! its [`history`]. [`moves`], `widgets`, [`canvas`], `dialogs`, `choosers`, `habits` and [`touch`] turn that choice into
//! actions. [`forms`] fills in all
//! the fields of a window at once, for the solver. On a phone, `popups` remembers the entries of menus.

mod approaches;
pub mod canvas;
pub mod choosers;
mod commands;
pub mod dialogs;
pub mod forms;
mod habits;
pub mod history;
mod kinds;
pub mod moves;
mod popups;
mod sequences;
pub mod touch;
mod widgets;

use std::sync::Arc;

use pixelfuzz_harness::case::{Action, Chord, Document};
use pixelfuzz_harness::screen::{Command, Role, Screen, Shortcut};
use pixelfuzz_harness::{Capabilities, Result, Run};
use pixelfuzz_store::command_map::CommandMap;
use pixelfuzz_store::digest;

use self::approaches::Approaches;
use self::canvas::Canvas;
use self::commands::CommandList;
use self::history::{Effect, History, Position};
use self::kinds::{MOVES, Move, Recent};
use self::moves::Control;
use self::sequences::Sequences;
use crate::abstraction::ScreenId;
use crate::action_set::ActionSet;
use crate::bandit::Bandit;
use crate::documents::Documents;
use crate::heuristics::{Heuristic, Heuristics};
use crate::random_action;
use crate::rng::Rng;
use crate::words::{Source, Vocabulary};

/// Once nothing new is found, this still tells the moves that reach the application from those that do not.
const REWARD_FOR_ANY_CODE: f64 = 0.02;

/// What the walker chose for a move, so that [`Walker::learn`] can credit the result to it.
#[derive(Clone, Debug)]
pub struct Choice {
    kind: Move,
    /// Counts the moves, each of which may have several actions.
    number: u64,
    screen: Option<ScreenId>,
    /// The key of the widget or shortcut in the history.
    key: Option<u64>,
    text: Option<(String, Source)>,
}

/// Extends a test case move by move, and learns which moves find something.
pub struct Walker {
    uses_widgets: bool,
    has_touch_screen: bool,
    has_compositor: bool,
    /// Knows which taps may begin a burst.
    pub burst_guard: touch::BurstGuard,
    action_set: Option<Arc<ActionSet>>,
    rng: Rng,
    bandit: Bandit<Move>,
    shortcuts: Vec<Chord>,
    commands: CommandList,
    phone: touch::Phone,
    recent: Recent,
    /// The number of the last move that was made.
    last_made: u64,
    /// The number of the last move that was learned from.
    last_learned: u64,
    /// The number of the last move that was a restart.
    last_restart: u64,
    /// The words to type.
    pub vocabulary: Vocabulary,
    documents: Documents,
    /// What has led to changed code.
    pub approaches: Approaches,
    /// What may have led to a state that does not show.
    pub sequences: Sequences,
    /// What has been tried on each screen.
    pub history: History,
}

fn keys_of(controls: &[Control]) -> Vec<u64> {
    controls.iter().map(|control| control.key()).collect()
}

fn takes_text(control: &Control) -> bool {
    matches!(control.widget.role, Role::Field | Role::Spinner)
}

impl Walker {
    /// Creates a walker that has seen no screen yet.
    pub fn new(
        heuristics: Heuristics,
        (vocabulary, documents): (Vocabulary, Documents),
        action_set: Option<Arc<ActionSet>>,
        capabilities: Capabilities,
        is_direct: bool,
        seed: u64,
    ) -> Self {
        Self {
            uses_widgets: heuristics.has(Heuristic::Widgets),
            has_touch_screen: capabilities.has_touch_screen,
            has_compositor: capabilities.has_compositor,
            burst_guard: touch::BurstGuard::default(),
            action_set,
            rng: Rng::new(seed),
            bandit: Bandit::new(MOVES, heuristics.has(Heuristic::Adaptation))
                .sharing_time(is_direct),
            shortcuts: Vec::new(),
            commands: CommandList::new(capabilities.has_touch_screen),
            phone: touch::Phone::default(),
            recent: Recent::default(),
            last_made: 0,
            last_learned: 0,
            last_restart: 0,
            vocabulary,
            documents,
            approaches: Approaches::default(),
            sequences: Sequences::default(),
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
        self.phone.add_screen(screen);
        self.vocabulary.learn_labels(screen);
        self.commands.record_dialog(screen);
        self.history
            .add_screen(id, family, &keys_of(&self.controls(screen, false)));
        for Shortcut { chord, .. } in shortcuts {
            if !self.shortcuts.contains(&chord) {
                self.shortcuts.push(chord);
            }
        }
    }

    /// Takes in a file that the application has saved, to open it later.
    pub fn add_document(&mut self, document: &Document) {
        if self.documents.add(document) {
            self.commands.renew_openers();
        }
    }

    /// Returns the commands that have been found or run since the last call.
    pub fn take_command_changes(&mut self) -> CommandMap {
        std::mem::take(&mut self.commands.changes)
    }

    /// Forgets the moves of the last walk. This one follows the `earlier` actions.
    pub fn begin_walk(&mut self, earlier: &[Action]) {
        self.commands.begin_walk();
        self.phone.popups.begin_walk();
        self.recent = Recent {
            tool: None,
            has_accepted: false,
            gestures: earlier
                .iter()
                .filter(|one| canvas::may_draw(one))
                .cloned()
                .collect(),
        };
    }

    /// Credits the effect of an action to the choice that led to it.
    pub fn learn(&mut self, choice: &Choice, effect: &Effect) {
        self.history.learn(choice.screen, choice.key, effect);
        if choice.kind != Move::Leave {
            let is_first =
                std::mem::replace(&mut self.last_learned, choice.number) != choice.number;
            let reward = effect.reward + f64::from(effect.ran_code) * REWARD_FOR_ANY_CODE;
            (self.bandit).record_part(choice.kind, effect.cost, reward, is_first);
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
        let keys: Vec<_> = entries.iter().map(commands::key_of).collect();
        let factors = keys.iter().zip(&entries);
        let factors: Vec<_> = (factors.map(|(key, one)| self.commands.factor(*key, one))).collect();
        let has_any = !keys.is_empty();
        let (index, _) =
            has_any.then(|| self.try_one(&keys, |at| factors[at], position, choice))?;
        Some(entries.swap_remove(index))
    }

    /// Whether this state enables a command that has never run. Asking costs about as much as a move, so
    /// it happens only now and then.
    fn finds_enabled_command(
        &mut self,
        run: &mut dyn Run,
        screen: &Screen,
        controls: &[Control],
    ) -> Result<bool> {
        let has_menus =
            !screen.has_popup() && controls.iter().any(|one| one.widget.role == Role::Menu);
        if !has_menus
            || !self.commands.has_disabled()
            || self.commands.has_untried()
            || !self.rng.one_in(6)
        {
            return Ok(false);
        }
        self.commands.record_list(&run.commands()?);
        Ok(self.commands.has_untried())
    }

    /// Chooses a move, and returns its actions. The run is asked for what the screen does not show.
    pub fn next(
        &mut self,
        run: &mut dyn Run,
        screen: &Screen,
        position: Position,
    ) -> Result<(Vec<Action>, Choice)> {
        let in_all_windows =
            screen.windows.len() > 1 && screen.chooser().is_none() && self.rng.one_in(4);
        let controls = self.controls(screen, in_all_windows);
        if self.has_touch_screen {
            self.commands.record_seen(&self.phone.popups.look(screen));
        }
        let keys = keys_of(&controls);
        let approach = self.approaches.pick(screen, &mut self.rng);
        // The first move after an entry is its step.
        let approach = approach.or_else(|| {
            position
                .start
                .is_none()
                .then(|| self.sequences.pick(&controls, &mut self.rng))?
        });
        let kind = if approach.is_some() {
            Move::Approach
        } else if self.finds_enabled_command(run, screen, &controls)? {
            Move::Command
        } else {
            self.choose_move(screen, position, &controls, &keys)
        };
        self.last_made += 1;
        let mut choice = Choice {
            kind,
            number: self.last_made,
            screen: position.screen,
            key: None,
            text: None,
        };
        let actions = match kind {
            Move::Widget => {
                let has_commands = !self.commands.is_empty() && !screen.has_popup();
                let is_in_dialog = screen.windows.len() > 1 && !self.has_touch_screen;
                let owed = self.history.owed_at_start(position, &keys);
                let factor = |at: usize| match &controls[at] {
                    one if screen.chooser().is_some() => choosers::is_option(one).into(),
                    _ if owed.as_ref().is_some_and(|owed| !owed[at]) => 0.0,
                    // Opening a menu is only for the entries that it gets as it opens.
                    one if has_commands && one.widget.role == Role::Menu => 0.2,
                    one if is_in_dialog && dialogs::dismisses(one) => 0.1,
                    _ => 1.0,
                };
                let (index, is_first_time) = self.try_one(&keys, factor, position, &mut choice);
                self.history.count_untried(position.screen, &keys);
                vec![self.operate(run, controls[index], is_first_time, position, &choice)?]
            }
            Move::Command => self.run_command(run, &controls, position, &mut choice)?,
            Move::Canvas => {
                self.history.count_gesture(self.recent.tool);
                let (earlier, rng) = (&self.recent.gestures, &mut self.rng);
                let canvas = Canvas::of(screen);
                canvas.map_or_else(Vec::new, |one| one.gestures(screen, earlier, rng))
            }
            Move::Accept | Move::Form => self.accept(screen, &controls, kind == Move::Form),
            Move::File => self.answer_chooser(run, (screen, &controls), position, &mut choice)?,
            Move::Paste => habits::paste(&mut self.vocabulary, &mut self.rng),
            Move::Approach => approach.unwrap_or_default(),
            Move::Display => habits::display_event(screen.has_popup(), &mut self.rng),
            Move::Restart => vec![Action::Restart],
            Move::Hover => habits::hover(self.rng.pick(&controls)),
            Move::Repetition => habits::repetition(&self.shortcuts, &mut self.rng),
            Move::Shortcut => {
                let keys: Vec<_> = self.shortcuts.iter().map(digest).collect();
                let (index, _) = self.try_one(&keys, |_| 1.0, position, &mut choice);
                vec![Action::Key(self.shortcuts[index])]
            }
            Move::Text | Move::LongText => self.type_text(screen, controls, &mut choice),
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
            Move::Lifecycle => {
                vec![self.lifecycle_event(run.events(), screen, position, &mut choice)]
            }
            Move::Scroll => Vec::from_iter(touch::scroll_any(&controls, &mut self.rng)),
            Move::Blind => vec![random_action::action(&mut self.rng)],
        };
        self.record_move(screen, &choice, &actions);
        Ok((actions, choice))
    }

    /// Returns the action for one of the entries of all menus, if there is any.
    fn run_command(
        &mut self,
        run: &mut dyn Run,
        controls: &[Control],
        position: Position,
        choice: &mut Choice,
    ) -> Result<Vec<Action>> {
        let mut list = run.commands()?;
        list.extend(
            self.phone
                .popups
                .commands(controls.iter().map(|one| one.name())),
        );
        self.commands.record_list(&list);
        let command = self.try_entry(list, position, choice);
        if let Some(command) = &command {
            self.commands.record_run(command);
        }
        Ok(Vec::from_iter(
            command.map(|command| Action::Menu(command.path)),
        ))
    }

    /// Notes what a move is about to do.
    fn record_move(&mut self, screen: &Screen, choice: &Choice, actions: &[Action]) {
        self.commands.record_actions(screen, actions);
        if self.has_touch_screen
            && let Some(command) = self.phone.popups.record(screen, actions)
        {
            self.commands.record_run(&command);
        }
        match (choice.kind, actions) {
            (Move::Command | Move::Widget, [Action::Menu(_) | Action::Click(..)]) => {
                self.recent.tool = choice.key;
            }
            (Move::Canvas, all) => {
                let drawing = all.iter().filter(|one| canvas::may_draw(one));
                self.recent.gestures.extend(drawing.cloned());
            }
            (Move::Accept | Move::Form | Move::File, _) => {
                self.recent.has_accepted = true;
                self.history.count_exit(choice.screen);
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod phone_tests;
