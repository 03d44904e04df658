//! The entries of a phone's menus and drop-down lists. Nothing lists them while they are closed, so they
//! are learned when a tap has opened one.

use std::collections::HashMap;

use pixelfuzz_harness::case::{Action, Button, Name, Place};
use pixelfuzz_harness::screen::{Command, Role, Screen, State};

/// Only an application that keeps inventing names has more.
const MOST_POPUPS: usize = 10_000;

/// A widget that has been tapped.
struct Opener {
    name: Name,
    is_list: bool,
    /// How many windows were open then.
    depth: usize,
}

#[derive(Default)]
pub struct Popups {
    /// The entries of each menu and of each list, by the name of the widget that opens it.
    entries: HashMap<(Name, bool), Vec<Command>>,
    /// What the last move has tapped.
    tapped: Option<Opener>,
    /// What has opened the menu that shows now.
    menu: Option<Name>,
}

impl Popups {
    pub fn begin_walk(&mut self) {
        (self.tapped, self.menu) = (None, None);
    }

    /// Takes in the screen after a move. Returns the entries of the menu that it has opened.
    pub fn look(&mut self, screen: &Screen) -> Vec<Command> {
        self.menu.take_if(|_| !screen.has_popup());
        let has_opened =
            |one: &Opener| screen.windows.len() > one.depth && (one.is_list || screen.has_popup());
        let Some(Opener { name, is_list, .. }) = self.tapped.take().filter(has_opened) else {
            return Vec::new();
        };
        let is_entry = |role| !matches!(role, Role::Label | Role::List | Role::Field);
        let shown = screen
            .top_layer()
            .filter(|one| one.has_name() && is_entry(one.role));
        let command = |entry| {
            Some(Command {
                path: vec![name.clone(), screen.name_of(entry)?],
                is_enabled: !entry.state.has(State::DISABLED),
            })
        };
        let entries: Vec<_> = shown.filter_map(command).collect();
        if self.entries.len() < MOST_POPUPS {
            self.entries
                .insert((name.clone(), is_list), entries.clone());
        }
        self.menu = (!is_list).then_some(name);
        if is_list { Vec::new() } else { entries }
    }

    /// Takes in a move that is about to be made. Returns the command that it picks from an open menu.
    pub fn record(&mut self, screen: &Screen, actions: &[Action]) -> Option<Command> {
        let [Action::Click(Button::Left, Place::Widget(name))] = actions else {
            return None;
        };
        if let Some(menu) = self.menu.take() {
            let entries = self.entries.get(&(menu, false))?;
            return entries
                .iter()
                .find(|one| one.path.last() == Some(name))
                .cloned();
        }
        self.tapped = screen
            .find(name)
            .filter(|_| !screen.has_popup())
            .map(|widget| Opener {
                name: name.clone(),
                is_list: widget.role == Role::Combo,
                depth: screen.windows.len(),
            });
        None
    }

    /// The entries of the menus that these widgets open.
    pub fn commands(&self, openers: impl Iterator<Item = Name>) -> Vec<Command> {
        let menus = openers.filter_map(|name| self.entries.get(&(name, false)));
        menus.flatten().cloned().collect()
    }

    pub fn choices(&self, list: Name) -> Vec<Command> {
        self.entries.get(&(list, true)).cloned().unwrap_or_default()
    }
}
