//! The windows that show on a screen, and finding the widgets and pixels that a script means.

use std::collections::HashSet;

use fnv::FnvHashMap;
use pixelfuzz_instrumentation::widgets::{Chooser, Role, State};
use serde::{Deserialize, Serialize};

use super::area::{Area, Pixel};
use super::hierarchy::Hierarchy;
use super::names::{fitting, loose, words_for};
use super::widget::Widget;
use crate::case::{Action, Anchor, Chord, Coordinate, Name, Place, Point};

/// What a window is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    /// It stands alone.
    Window,
    /// It belongs to another.
    Dialog,
    /// A menu, or the like.
    Popup,
}

/// A window, and its widgets in the order of its tree.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct Window {
    pub kind: Kind,
    pub title: String,
    pub area: Area,
    pub widgets: Vec<Widget>,
    /// What it asks for, if it is a toolkit's file chooser.
    pub chooser: Option<Chooser>,
}

impl Window {
    /// A window without a title or widgets.
    pub fn new(kind: Kind, area: Area) -> Self {
        Self {
            kind,
            title: String::new(),
            area,
            widgets: Vec::new(),
            chooser: None,
        }
    }
}

/// Digests of the pixels of a window whose widgets cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PixelDigest {
    /// It changes with any pixel.
    pub exact: u64,
    /// It changes only with large areas.
    pub coarse: u64,
}

/// All that shows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Screen {
    /// The whole display.
    pub size: Area,
    /// The topmost first: menus, then the active window, then the others.
    pub windows: Vec<Window>,
    /// The pixels of the topmost window, if it has no tree of widgets.
    pub look: Option<PixelDigest>,
    /// All the views of the topmost window, where a name may be an `XPath`.
    pub hierarchy: Option<Hierarchy>,
}

/// A key that stands for a widget or a command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shortcut {
    /// What it stands for. It may be empty.
    pub name: String,
    /// The key.
    pub chord: Chord,
}

/// An entry of a menu or of a drop-down list.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Command {
    /// The name of the menu or the list, those of any submenus, and its own.
    pub path: Vec<Name>,
    /// An application may still enable or disable it as its menu opens.
    pub is_enabled: bool,
}

impl Screen {
    /// The topmost window at a pixel.
    pub fn window_at(&self, pixel: Pixel) -> Option<&Window> {
        self.windows.iter().find(|one| one.area.contains(pixel))
    }

    /// The smallest area that holds all its windows.
    pub fn bounds(&self) -> Area {
        let areas = || self.windows.iter().map(|window| window.area);
        let (x, y) = (
            areas().map(|one| one.x).min(),
            areas().map(|one| one.y).min(),
        );
        let (x, y) = (x.unwrap_or(0), y.unwrap_or(0));
        let widths = areas().map(|one| one.x.abs_diff(x).saturating_add(one.width));
        let heights = areas().map(|one| one.y.abs_diff(y).saturating_add(one.height));
        Area::new(x, y, widths.max().unwrap_or(0), heights.max().unwrap_or(0))
    }

    /// Whether anything but the focus differs between two screens.
    pub fn differs_from(&self, other: &Self) -> bool {
        fn shown(screen: &Screen) -> impl Iterator<Item = impl PartialEq> {
            let widgets = screen.windows.iter().flat_map(|window| &window.widgets);
            widgets.map(|one| {
                (
                    one.area,
                    &one.names,
                    &one.text,
                    one.state.with(State::FOCUSED, true),
                )
            })
        }
        self.look != other.look || !shown(self).eq(shown(other))
    }

    /// The window that has the keyboard.
    pub fn active(&self) -> Option<&Window> {
        self.windows
            .iter()
            .find(|window| window.kind != Kind::Popup)
    }

    /// How a script says a pixel: from the corner of the topmost window.
    pub fn point_at(&self, (x, y): Pixel) -> (Point, Anchor) {
        let top = self.windows.first();
        let corner = top.map(|window| window.area).unwrap_or_default();
        let point = Point {
            x: Coordinate::pixels(x.saturating_sub(corner.x)),
            y: Coordinate::pixels(y.saturating_sub(corner.y)),
        };
        match top {
            Some(window) if window.kind == Kind::Popup => (point, Anchor::Popup),
            _ => (point, Anchor::Active),
        }
    }

    fn locate(&self, point: Point, anchor: Anchor, first: Option<Area>) -> Option<Pixel> {
        let area = match anchor {
            Anchor::First => first?,
            Anchor::Active => self.active()?.area,
            Anchor::Popup => self.windows.first()?.area,
            Anchor::Screen => self.size,
        };
        Some((
            i16::try_from(i32::from(area.x) + point.x.within(area.width)).ok()?,
            i16::try_from(i32::from(area.y) + point.y.within(area.height)).ok()?,
        ))
    }

    /// The pixels that an action is about: none for a key, and two for a drag. `first` is the window
    /// that was active when the run began.
    pub fn path(&self, action: &Action, first: Option<Area>) -> Vec<Pixel> {
        let spot = |name| self.find(name).map(Widget::spot);
        let ends = |part| match (part, Action::place(part)) {
            (Action::Drag(from, to, anchor), _) => {
                [from, to].map(|point| self.locate(*point, *anchor, first))
            }
            (Action::Expect(assertion), _) => [
                assertion.subject().and_then(|one| spot(one.widget()?)),
                None,
            ],
            (_, Some(Place::Point(point, anchor))) => [self.locate(*point, *anchor, first), None],
            (Action::TryClick(name), _) | (_, Some(Place::Widget(name))) => [spot(name), None],
            (_, None) => [self.subject(part).map(Widget::spot), None],
        };
        action.parts().iter().flat_map(ends).flatten().collect()
    }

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

    /// The widget at which an action begins, if the action names one. An intent prefers the kind of
    /// widget that it can work.
    pub fn subject(&self, action: &Action) -> Option<&Widget> {
        let name = *action.names().first()?;
        let roles: &[Role] = match action {
            Action::Menu(_) => &[Role::Menu, Role::Item],
            Action::Set(..) => &[Role::Field, Role::Spinner],
            Action::Choose(..) => &[Role::Combo],
            _ => return self.find(name),
        };
        let (any, is_fit) = (self.find(name), |one: &&Widget| roles.contains(&one.role));
        let fit = || nth_fitting(self.uncovered().into_iter().filter(is_fit), name);
        any.filter(is_fit).or_else(fit).or(any)
    }

    /// Whether the topmost window is a menu or another popup.
    pub fn has_popup(&self) -> bool {
        (self.windows.first()).is_some_and(|top| top.kind == Kind::Popup)
    }

    /// What the topmost window asks for, if it is a file chooser.
    pub fn chooser(&self) -> Option<Chooser> {
        self.windows.first()?.chooser
    }

    /// Whether the widget at which an action begins is not there, or the file chooser that it answers.
    pub fn lacks_subject(&self, action: &Action) -> bool {
        match action {
            Action::PickFile(..) => self.active().is_none_or(|one| one.chooser.is_none()),
            _ => !action.names().is_empty() && self.subject(action).is_none(),
        }
    }

    /// The widgets of the topmost window that nothing blocks: those of the open menu, if there is one.
    pub fn top_layer(&self) -> impl Iterator<Item = &Widget> {
        let top = self.windows.iter().take(1).flat_map(|top| &top.widgets);
        top.filter(|one| !one.state.has(State::BLOCKED))
    }

    /// The entry of the open menu or drop-down list that a script means.
    pub fn entry(&self, name: &Name) -> Option<&Widget> {
        let is_entry = |one: &&Widget| !matches!(one.role, Role::Label | Role::List);
        nth_fitting(self.top_layer().filter(is_entry), name)
    }

    /// The name by which [`Self::find`] finds one of this screen's widgets.
    pub fn name_of(&self, widget: &Widget) -> Option<Name> {
        let all = fitting(self.uncovered(), widget.name());
        let index = all.iter().position(|one| std::ptr::eq(*one, widget))?;
        let (text, number) = (widget.name().into(), (index + 1).try_into().ok()?);
        Some(Name { text, number })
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
    pub fn named_at(&self, pixel: Pixel) -> Option<(&Widget, Name)> {
        let window = self.window_at(pixel)?;
        let is_hit = |widget: &Widget| {
            !matches!(
                widget.role,
                Role::Window
                    | Role::Canvas
                    | Role::Custom
                    | Role::Shape
                    | Role::Area
                    | Role::Change
            ) && widget.area.contains(pixel)
                && window.widgets.iter().any(|one| std::ptr::eq(one, widget))
        };
        let size = |one: &Widget| one.area.size();
        let hits = self.named().filter(|(widget, _)| is_hit(widget));
        let is_blocked = |one: &Widget| one.state.has(State::BLOCKED);
        let (widget, number) =
            hits.min_by_key(|(one, _)| (is_blocked(one), one.role == Role::Label, size(one)))?;
        let text = widget.name().into();
        Some((widget, Name { text, number }))
    }

    /// Each widget that [`Self::find`] can find, with its number among those of its name.
    pub fn named(&self) -> impl Iterator<Item = (&Widget, u16)> {
        let (secondary, others): (Vec<_>, Vec<_>) =
            (self.uncovered().into_iter()).partition(|one| one.role.is_secondary());
        let mut all = numbered(&others, |_| 0);
        let words = others.iter().filter(|_| !secondary.is_empty());
        let words: HashSet<_> = words.flat_map(|one| words_for(one)).map(loose).collect();
        // A secondary widget counts on from all else that answers to its name.
        all.extend(numbered(&secondary, |name| {
            let before =
                (words.contains(&loose(name))).then(|| fitting(others.clone(), name).len());
            before.unwrap_or(0).try_into().unwrap_or(u16::MAX)
        }));
        all.into_iter()
    }
}

/// Counts each name from its `start`. A clearer name counts on from the widgets whose first name it is.
fn numbered<'a>(widgets: &[&'a Widget], start: impl Fn(&str) -> u16) -> Vec<(&'a Widget, u16)> {
    let mut counts = FnvHashMap::default();
    let mut next = |name: &'a str| {
        let count = counts.entry(name).or_insert_with(|| start(name));
        *count = count.saturating_add(1);
        *count
    };
    let mut all: Vec<_> = widgets
        .iter()
        .map(|one| (*one, next(one.first_name())))
        .collect();
    for (widget, number) in all
        .iter_mut()
        .filter(|(one, _)| !one.clearer_name.is_empty())
    {
        *number = next(widget.name());
    }
    all
}

fn nth_fitting<'a>(widgets: impl Iterator<Item = &'a Widget>, name: &Name) -> Option<&'a Widget> {
    let index = usize::from(name.number).checked_sub(1)?;
    fitting(widgets.collect(), &name.text).get(index).copied()
}
