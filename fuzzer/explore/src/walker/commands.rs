//! The commands that menus have listed, and which of them are still to be run.

use std::collections::{HashMap, HashSet};

use pixelfuzz_harness::case::{Action, Name};
use pixelfuzz_harness::screen::{Command, Kind, Role, Screen, State};
use pixelfuzz_store::command_map::{CommandMap, Home, Reach, label};
use pixelfuzz_store::digest;

/// The size limit of each table. Only menus that keep inventing names reach it.
const MOST_ENTRIES: usize = 100_000;

/// How much likelier a command is while it is new.
const NEW: f64 = 100.0;

#[derive(Default)]
pub struct CommandList {
    has_activities: bool,
    /// How far each has come, by its key.
    reach: HashMap<u64, Reach>,
    /// How many of them have never been enabled.
    disabled: usize,
    /// Whether all of those that were enabled in the last list had been run.
    has_run_all: bool,
    /// Digests of the commands that have followed each other.
    pairs: HashSet<u64>,
    /// The key of the last command of this walk.
    last: Option<u64>,
    /// The commands that ask for a file to open, each with whether it has a new one to try.
    openers: HashMap<u64, bool>,
    /// What has advanced since this was last taken.
    pub changes: CommandMap,
}

pub fn key_of(command: &Command) -> u64 {
    digest(&command.path)
}

impl CommandList {
    /// With `has_activities`, the controls of every window are listed, as a phone has few menus.
    pub fn new(has_activities: bool) -> Self {
        Self {
            has_activities,
            ..Self::default()
        }
    }

    /// The title of the topmost window, if that is one of the application's dialogs or activities.
    fn dialog_title(&self, screen: &Screen) -> Option<String> {
        let top = screen.windows.first().filter(|top| top.chooser.is_none())?;
        let title = match top.kind {
            Kind::Window if self.has_activities => top.title.clone(),
            Kind::Dialog if self.has_activities => {
                let activity = screen.windows.iter().find(|one| one.kind == Kind::Window)?;
                format!("Dialog in {}", activity.title)
            }
            Kind::Dialog => top.title.clone(),
            _ => return None,
        };
        Some(title).filter(|title| !title.is_empty())
    }

    pub fn is_empty(&self) -> bool {
        self.reach.is_empty()
    }

    /// Whether the last list had an enabled command that has never run.
    pub fn has_untried(&self) -> bool {
        !self.has_run_all
    }

    /// Whether some command has never been enabled.
    pub fn has_disabled(&self) -> bool {
        self.disabled > 0
    }

    pub fn begin_walk(&mut self) {
        self.last = None;
    }

    /// Scales the chance that the next move is a command. The more commands there are, the more of
    /// the application they are.
    pub fn urgency(&self) -> f64 {
        let count = u8::try_from(self.reach.len()).unwrap_or(u8::MAX);
        f64::from(count.clamp(20, 180)) / 60.0
    }

    /// Scales the chance of one command. One that is disabled may be enabled as its menu opens, and one
    /// that has run may still do something new after another.
    pub fn factor(&self, key: u64, command: &Command) -> f64 {
        match (command.is_enabled, self.reach.get(&key)) {
            (false, _) => 0.02,
            _ if self.has_new_file(key) => NEW,
            (true, Some(Reach::Run)) if self.pairs.contains(&digest((self.last, key))) => 0.3,
            (true, Some(Reach::Run)) => 1.0,
            (true, _) => NEW,
        }
    }

    /// Returns how far it had come before.
    fn advance(&mut self, command: &Command, reach: Reach) -> Option<Reach> {
        let key = key_of(command);
        let before = self.reach.get(&key).copied();
        if before < Some(reach) && self.reach.len() < MOST_ENTRIES {
            self.reach.insert(key, reach);
            self.disabled += usize::from(reach == Reach::Disabled);
            self.disabled -= usize::from(before == Some(Reach::Disabled));
            self.changes
                .note(Home::Menu, command.path.iter().map(label).collect(), reach);
        }
        before
    }

    /// Takes in the commands as they are now.
    pub fn record_list(&mut self, commands: &[Command]) {
        self.has_run_all = true;
        for command in commands {
            let reach = if command.is_enabled {
                Reach::Enabled
            } else {
                Reach::Disabled
            };
            let before = self.advance(command, reach);
            let is_done = before == Some(Reach::Run) && !self.has_new_file(key_of(command));
            self.has_run_all &= !command.is_enabled || is_done;
        }
    }

    /// Takes in the entries of one menu.
    pub fn record_seen(&mut self, commands: &[Command]) {
        if !commands.is_empty() {
            self.record_list(commands);
        }
    }

    /// Notes that a command is about to run.
    pub fn record_run(&mut self, command: &Command) {
        if command.is_enabled {
            self.advance(command, Reach::Run);
            self.openers
                .entry(key_of(command))
                .and_modify(|has_new| *has_new = false);
            let last = self.last.replace(key_of(command));
            if self.pairs.len() < MOST_ENTRIES {
                self.pairs.insert(digest((last, key_of(command))));
            }
        }
    }

    /// Notes that the last command has asked for a file to open.
    pub fn record_opener(&mut self) {
        if let Some(key) = self.last.take() {
            self.openers.entry(key).or_default();
        }
    }

    /// Makes the commands that open files new again, since there is a new kind of file for them.
    pub fn renew_openers(&mut self) {
        self.openers
            .values_mut()
            .for_each(|has_new| *has_new = true);
        self.has_run_all &= self.openers.is_empty();
    }

    fn has_new_file(&self, key: u64) -> bool {
        self.openers.get(&key) == Some(&true)
    }

    /// Takes in the controls of a screen, if that is a dialog.
    pub fn record_dialog(&mut self, screen: &Screen) {
        use Role::{Button, Check, Combo, Field, Radio, Spinner, Tab};
        let Some(title) = self.dialog_title(screen) else {
            return;
        };
        let on_top = screen.windows[0].widgets.as_ptr_range();
        for (widget, number) in screen.named() {
            if matches!(
                widget.role,
                Button | Check | Combo | Field | Radio | Spinner | Tab
            ) && on_top.contains(&std::ptr::from_ref(widget))
                && widget.has_name()
            {
                let name = label(&Name {
                    text: widget.name().into(),
                    number,
                });
                let is_disabled = widget.state.has(State::DISABLED);
                let reach = if is_disabled {
                    Reach::Disabled
                } else {
                    Reach::Enabled
                };
                self.changes
                    .note(Home::Dialog, vec![title.clone(), name], reach);
            }
        }
    }

    /// Notes the controls of a dialog that these actions are about to work.
    pub fn record_actions(&mut self, screen: &Screen, actions: &[Action]) {
        let Some(title) = self.dialog_title(screen) else {
            return;
        };
        let works = |action: &&Action| !matches!(action, Action::Menu(_) | Action::Move(_));
        for action in actions.iter().filter(works) {
            let is_on_top = |widget| screen.top_layer().any(|one| std::ptr::eq(one, widget));
            if screen
                .subject(action)
                .is_some_and(|one| one.has_name() && !one.role.is_secondary() && is_on_top(one))
            {
                let path = vec![title.clone(), label(action.names()[0])];
                self.changes.note(Home::Dialog, path, Reach::Run);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_becomes_enabled_or_gets_a_new_file_is_left_to_do() {
        let undo = |is_enabled| Command {
            path: vec![Name::first("Edit"), Name::first("Undo")],
            is_enabled,
        };
        let (mut list, mut states) = (CommandList::default(), Vec::new());
        for (is_enabled, runs) in [(false, true), (true, true), (false, false), (true, false)] {
            list.record_list(&[undo(is_enabled)]);
            states.push((list.has_disabled(), list.has_untried()));
            if runs {
                list.record_run(&undo(is_enabled));
            }
        }
        assert_eq!(
            states,
            [(true, false), (false, true), (false, false), (false, false)]
        );
        assert_eq!(list.changes.count(Reach::Run), 1);
        list.record_opener();
        list.renew_openers();
        list.record_list(&[undo(true)]);
        assert!(list.has_untried());
    }
}
