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

/// A best name goes before any other, and an exact one before a loose one. But any name of a control
/// goes before a label's, so that `Name:` means the field beside that label.
fn fitting<'a>(mut widgets: Vec<&'a Widget>, name: &str) -> Vec<&'a Widget> {
    let has = |widget: &Widget, fits: &dyn Fn(&str) -> bool| {
        let texts = widget
            .names
            .iter()
            .chain([&widget.text])
            .map(String::as_str);
        texts
            .chain([widget.role.word()])
            .any(|text| !text.is_empty() && fits(text))
    };
    let tests: [&dyn Fn(&Widget) -> bool; 3] = [
        &|widget| widget.name() == name,
        &|widget| has(widget, &|text| text == name),
        &|widget| {
            has(widget, &|text| {
                !loose(text).is_empty() && loose(text) == loose(name)
            })
        },
    ];
    let test = [false, true].into_iter().find_map(|is_label| {
        let some = || {
            widgets
                .iter()
                .filter(|one| (one.role == Role::Label) == is_label)
        };
        tests.into_iter().find(|test| some().any(|one| test(one)))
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
        let texts = widgets.flat_map(|one| {
            one.names
                .iter()
                .chain([&one.text])
                .map(String::as_str)
                .chain([one.role.word()])
        });
        let there: HashSet<_> = texts.map(loose).collect();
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
        let (widget, number) = hits.min_by_key(|(one, _)| (one.role == Role::Label, size(one)))?;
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
