//! Which widget a name in a script stands for.

use std::collections::{HashMap, HashSet};

use super::{Hierarchy, Role, Screen, State, Widget};
use crate::Outcome;
use crate::case::{Action, Expectation, Name, Place, quote};

/// A name without what users leave out or cannot type.
fn loose(name: &str) -> String {
    match name.trim_end_matches(['.', '…', ':', ' ']) {
        "=" => "equals".into(),
        "+" => "plus".into(),
        "-" | "−" => "minus".into(),
        "*" | "×" => "times".into(),
        "/" | "÷" => "divide".into(),
        name => name.to_lowercase(),
    }
}

/// All that a script may call a widget.
fn words_for(widget: &Widget) -> impl Iterator<Item = &str> {
    let all = widget.all_names().chain([&widget.text, widget.role.word()]);
    all.filter(|word| !word.is_empty())
}

/// A best name goes before any other, and an exact one before a loose one. But any name of a control
/// goes before a label's text, so that `Name:` means the field beside that label.
fn fitting<'a>(mut widgets: Vec<&'a Widget>, name: &str) -> Vec<&'a Widget> {
    type Test<'a> = &'a dyn Fn(&Widget) -> bool;
    let loose_name = loose(name);
    let is_best: Test = &|widget| widget.name() == name;
    let is_exact: Test = &|widget| words_for(widget).any(|word| word == name);
    let is_loose: Test =
        &|widget| !loose_name.is_empty() && words_for(widget).any(|word| loose(word) == loose_name);
    let is_given: Test = &|widget| widget.text != name && widget.all_names().any(|one| one == name);
    let has = |is_label, test: Test| {
        let mut all = widgets.iter();
        all.any(|one| (one.role == Role::Label) == is_label && test(one))
    };
    // A label that its program has named goes before a control whose name is only similar.
    let means_label = has(true, is_given) && !has(false, is_exact);
    let test = [false, true]
        .into_iter()
        .filter(|is_label| *is_label || !means_label)
        .find_map(|is_label| {
            let mut tests = [is_best, is_exact, is_loose].into_iter();
            tests.find(|test| has(is_label, test))
        });
    widgets.retain(|one| test.is_some_and(|test| test(one)));
    widgets
}

impl Screen {
    /// The widgets that no other window covers, in the order in which names count them: those that
    /// are blocked last, and labels after the others.
    fn uncovered(&self) -> Vec<&Widget> {
        let mut all = Vec::new();
        for (index, window) in self.windows.iter().enumerate() {
            let above = &self.windows[..index];
            let shows = |one: &&Widget| !above.iter().any(|other| other.area.contains(one.spot()));
            all.extend(window.widgets.iter().filter(shows));
        }
        all.sort_by_key(|one| (one.state.has(State::BLOCKED), one.role == Role::Label));
        all
    }

    /// The widget that a script means.
    pub fn find(&self, name: &Name) -> Option<&Widget> {
        let index = usize::from(name.number).checked_sub(1)?;
        let mut all = fitting(self.uncovered(), &name.text);
        if all.is_empty() {
            all = self.selected(name).unwrap_or_default();
        }
        all.get(index).copied()
    }

    /// The same for many names, of which few are there.
    pub fn finder<'a>(&'a self) -> impl Fn(&Name) -> Option<&'a Widget> {
        let widgets = self.windows.iter().flat_map(|window| &window.widgets);
        let there: HashSet<_> = widgets.flat_map(words_for).map(loose).collect();
        move |name| {
            self.find(Some(name).filter(|name| {
                Hierarchy::is_path(&name.text) || there.contains(&loose(&name.text))
            })?)
        }
    }

    /// What a name selects if it is an `XPath`, or what is wrong with that.
    fn selected(&self, name: &Name) -> Result<Vec<&Widget>, String> {
        let hierarchy = self
            .hierarchy
            .as_ref()
            .filter(|_| Hierarchy::is_path(&name.text));
        hierarchy.map_or(Ok(Vec::new()), |hierarchy| hierarchy.select(&name.text))
    }

    /// What [`Action::TryClick`] comes to.
    pub fn click_or_back(&self, name: &Name) -> Action {
        match self.obstacle(name) {
            None => Action::click(Place::Widget(name.clone())),
            Some(_) => Action::Back,
        }
    }

    /// How an `expect` line ends the run and why, unless it holds.
    pub(crate) fn failure_of(&self, expectation: &Expectation) -> Option<(Outcome, String)> {
        let name = &expectation.widget;
        match self.find(name).map(Widget::shown_text) {
            Some(text) if expectation.holds_for(text) => None,
            Some(text) => Some((Outcome::Unmet, format!("it is {}", quote(text)))),
            None => self.obstacle(name).map(|why| (Outcome::NoWidget, why)),
        }
    }

    /// Why a click on a name would not work a widget, if it would not.
    pub fn obstacle(&self, name: &Name) -> Option<String> {
        let Some(widget) = self.find(name) else {
            let all = self.windows.iter().flat_map(|window| &window.widgets);
            let selected = match self.selected(name) {
                Ok(selected) => selected.len(),
                Err(cause) => return Some(format!("that XPath cannot be used: {cause}")),
            };
            return Some(
                match fitting(all.collect(), &name.text).len().max(selected) {
                    0 => "no such widget is showing".into(),
                    count if count < name.number.into() => format!("that name fits only {count}"),
                    _ => "another window covers it".into(),
                },
            );
        };
        let obstacles = [
            (State::BLOCKED, "an open menu or dialog blocks it"),
            (State::DISABLED, "it is disabled"),
        ];
        let first = obstacles
            .into_iter()
            .find(|(flag, _)| widget.state.has(*flag));
        first.map(|(_, words)| words.into())
    }

    /// The smallest widget at a pixel, and its name. The middle of a canvas would say less than the
    /// pixel does, so those do not count.
    pub fn named_at(&self, pixel: (i16, i16)) -> Option<(&Widget, Name)> {
        let window = self.window_at(pixel)?;
        let is_hit = |widget: &Widget| {
            !matches!(
                widget.role,
                Role::Window | Role::Canvas | Role::Area | Role::Change
            ) && widget.area.contains(pixel)
                && window.widgets.iter().any(|one| std::ptr::eq(one, widget))
        };
        let size = |one: &Widget| u32::from(one.area.width) * u32::from(one.area.height);
        let hits = self.named().filter(|(widget, _)| is_hit(widget));
        let is_blocked = |one: &Widget| one.state.has(State::BLOCKED);
        let (widget, number) =
            hits.min_by_key(|(one, _)| (is_blocked(one), one.role == Role::Label, size(one)))?;
        let text = widget.name().into();
        Some((widget, Name { text, number }))
    }

    /// Each widget that [`Self::find`] can find, with its number among those of its name.
    pub fn named(&self) -> impl Iterator<Item = (&Widget, u16)> {
        let mut counts = HashMap::<_, u16>::new();
        self.uncovered().into_iter().map(move |widget| {
            let count = counts.entry(widget.name()).or_default();
            *count = count.saturating_add(1);
            (widget, *count)
        })
    }
}
