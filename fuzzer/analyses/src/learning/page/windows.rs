//! Grouping the states of a model by the window that they are in.

use super::super::model::Model;
use super::super::screenshots::Screenshot;

/// The name of the sink's group.
pub const SINK: &str = "Sink";

/// Some states, or groups of them, under the name of the first.
pub struct Group<T> {
    pub name: String,
    pub members: Vec<T>,
}

/// The states of one window, grouped by their screens' names. Those are the window itself and each of
/// its menus.
pub type Window = Group<Group<usize>>;

impl Window {
    pub fn states(&self) -> impl Iterator<Item = usize> {
        self.members.iter().flat_map(|one| &one.members).copied()
    }
}

/// A screen's name without its digest.
pub fn short(screen: &str) -> &str {
    screen.rsplit_once(" #").map_or(screen, |(name, _)| name)
}

/// The members of the group with some name. A counter or a mark for unsaved changes in a title makes
/// no other group.
fn members_of<'a, T>(groups: &'a mut Vec<Group<T>>, name: &str) -> &'a mut Vec<T> {
    let is_steady = |one: &char| !(one.is_ascii_digit() || "*• ".contains(*one));
    let is_alike = |group: &Group<T>| {
        let own = group.name.chars().filter(is_steady);
        own.eq(name.chars().filter(is_steady))
    };
    let index = groups.iter().position(is_alike).unwrap_or_else(|| {
        let (name, members) = (name.into(), Vec::new());
        groups.push(Group { name, members });
        groups.len() - 1
    });
    &mut groups[index].members
}

/// The window of the start comes first, and the sink last. `screenshots` has each state's.
pub fn group(model: &Model, screenshots: &[Option<&Screenshot>]) -> Vec<Window> {
    let (mut windows, mut sinks) = (Vec::new(), Vec::new());
    for (state, screen) in model.screens.iter().enumerate() {
        let name = screen.as_deref().map_or(SINK, short);
        let window = screenshots[state].and_then(|one| one.window.as_deref());
        let all = if screen.is_some() {
            &mut windows
        } else {
            &mut sinks
        };
        members_of(members_of(all, window.unwrap_or(name)), name).push(state);
    }
    windows.extend(sinks);
    windows
}
