//! Making a screen, or a list of shortcuts, of what the runtime has read from a toolkit.

use fnv::{FnvHashMap, FnvHashSet};
use pixelfuzz_instrumentation::widgets::Record;

use crate::case::{Chord, Modifier, Name};
use crate::display::{OpenWindow, Windows};
use crate::screen::{
    Area, Chooser, Command, Kind, Role, Screen, Shortcut, State, Widget, Window, clearer_name,
};

pub fn is_within_limit(answer: &[u8]) -> bool {
    Record::all_in(answer)
        .filter(|one| one.role != Role::Window)
        .count()
        <= crate::limits::WIDGETS
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// The windows that take input, the topmost first, and whether each is a popup.
pub fn stack(windows: &Windows, answer: &[u8]) -> Vec<(OpenWindow, bool)> {
    let marked = |flag| -> FnvHashSet<_> {
        let is_marked = |one: &Record| one.role == Role::Window && one.state.has(flag);
        let all = Record::all_in(answer).filter(is_marked);
        all.map(|one| one.window).collect()
    };
    let (tooltips, modal) = (marked(State::DISABLED), marked(State::MODAL));
    let mut stack: Vec<_> = windows.stack().collect();
    stack.retain(|(open, is_popup)| !(*is_popup && tooltips.contains(&open.id)));
    for (open, _) in &mut stack {
        open.is_modal |= modal.contains(&open.id);
    }
    stack
}

/// Also returns the windows in which the toolkit knows of no control, each with its index.
pub fn screen(stack: &[(OpenWindow, bool)], answer: &[u8]) -> (Screen, Vec<(usize, OpenWindow)>) {
    let (mut screen, mut unread) = (Screen::default(), Vec::new());
    let mut by_window = FnvHashMap::<_, Vec<_>>::default();
    for record in Record::all_in(answer) {
        by_window.entry(record.window).or_default().push(record);
    }
    for &(open, is_popup) in stack {
        let kind = match open.parent {
            _ if is_popup => Kind::Popup,
            Some(_) => Kind::Dialog,
            None => Kind::Window,
        };
        let mut window = Window::new(kind, open.area);
        for record in by_window.remove(&open.id).unwrap_or_default() {
            match record.role {
                Role::Window if record.text.is_empty() => window.title = text(record.names[0]),
                Role::Window => {
                    let mut all = Chooser::ALL.into_iter();
                    let named = all.find(|(_, word)| word.as_bytes() == record.text);
                    window.chooser = named.map(|(chooser, _)| chooser);
                }
                _ => window.widgets.extend(widget(&record, open)),
            }
        }
        let (last, others): (Vec<_>, Vec<_>) =
            (window.widgets.into_iter()).partition(|one| one.role.is_secondary() && one.depth == 1);
        window.widgets = in_reading_order(&others);
        name_after_labels(&mut window.widgets);
        window.widgets.extend(last);
        give_clearer_names(&mut window.widgets);
        if window.widgets.iter().all(|one| one.role.is_secondary()) {
            unread.push((screen.windows.len(), open));
        }
        screen.windows.push(window);
    }
    (screen, unread)
}

fn widget(record: &Record, window: OpenWindow) -> Option<Widget> {
    let mut names = Vec::new();
    for name in record.names.map(<[u8]>::trim_ascii) {
        // This is what GTK calls an object that has no id in its file.
        if !name.is_empty() && !name.starts_with(b"___object_") && !names.contains(&text(name)) {
            names.push(text(name));
        }
    }
    let alias = Some(text(record.alias)).filter(|alias| !names.contains(alias));
    let is_nameless = names.is_empty() && record.alias.is_empty();
    if record.role == Role::Label && is_nameless && record.text.trim_ascii().is_empty() {
        return None;
    }
    // A canvas tells a screen reader what it shows by changing its name.
    if record.role.is_canvas() {
        names.reverse();
    }
    Some(Widget {
        role: record.role,
        state: record.state,
        depth: record.depth,
        area: window.locate_widget(record.area)?,
        names,
        alias: alias.unwrap_or_default(),
        clearer_name: String::new(),
        text: text(record.text),
        handle: record.handle,
    })
}

/// Finds the widgets beside another without looking at all of them.
struct Levels(Vec<(i16, usize)>);

impl Levels {
    fn of(widgets: &[Widget]) -> Self {
        let mut all: Vec<_> = widgets
            .iter()
            .map(|one| one.area.middle().1)
            .zip(0..)
            .collect();
        all.sort_unstable();
        Self(all)
    }

    /// The indices of those whose middles are level with some part of an area.
    fn with(&self, area: Area) -> impl Iterator<Item = usize> {
        let below = self.0[self.0.partition_point(|(y, _)| *y < area.y)..].iter();
        below
            .take_while(move |(y, _)| area.contains((area.x, *y)))
            .map(|(_, index)| *index)
    }
}

/// A dialog or a popover within a window has nothing to do with what lies behind it.
fn are_in_one_layer(one: &Widget, other: &Widget) -> bool {
    one.state.has(State::BLOCKED) == other.state.has(State::BLOCKED)
}

/// Row by row, each widget with those inside it. The label that names a tab or a row is no widget of its own.
fn in_reading_order(widgets: &[Widget]) -> Vec<Widget> {
    let (levels, mut captions) = (Levels::of(widgets), FnvHashSet::default());
    for owner in widgets
        .iter()
        .filter(|one| matches!(one.role, Role::Row | Role::Tab | Role::Check))
    {
        let labels = levels
            .with(owner.area)
            .map(|index| &widgets[index])
            .filter(|label| {
                label.role == Role::Label
                    && label.alias.is_empty()
                    && are_in_one_layer(label, owner)
                    && owner.area.contains(label.area.middle())
                    && (owner.role != Role::Row || owner.names.first() == Some(&label.text))
            });
        captions.extend(labels.map(std::ptr::from_ref));
    }
    let is_caption = |widget: &Widget| captions.contains(&std::ptr::from_ref(widget));
    let mut branches: Vec<_> = widgets.chunk_by(|_, next| next.depth > 1).collect();
    branches.sort_by_key(|branch| branch[0].area.y);
    // A theme may raise the current tab by a few pixels.
    for row in branches.chunk_by_mut(|one, next| next[0].area.y - one[0].area.y < 4) {
        row.sort_by_key(|branch| branch[0].area.x);
    }
    let all = branches.into_iter().flatten();
    all.filter(|widget| !is_caption(widget)).cloned().collect()
}

/// To a user, a field is called what the label on its left says.
fn name_after_labels(widgets: &mut [Widget]) {
    let levels = Levels::of(widgets);
    for index in 0..widgets.len() {
        let Widget {
            role, area, names, ..
        } = &widgets[index];
        let is_bare_switch = *role == Role::Check && names.is_empty();
        // What stands beside a scroll bar is only what it scrolls.
        let is_level_slider = *role == Role::Slider && area.width > area.height;
        if !is_bare_switch
            && !is_level_slider
            && !matches!(role, Role::Field | Role::Spinner | Role::Combo)
        {
            continue;
        }
        let beside = levels
            .with(*area)
            .filter(|other| !widgets[*other].role.is_secondary())
            .filter(|other| are_in_one_layer(&widgets[*other], &widgets[index]))
            .map(|other| (widgets[other].area.middle().0, other));
        let nearest = beside
            .filter(|(x, _)| *x < area.x)
            .max()
            .map(|(_, other)| &widgets[other]);
        let label = nearest.filter(|other| other.role == Role::Label);
        let name = label.map(|label| label.text.trim().trim_end_matches(':').to_owned());
        if let Some(name) = name.filter(|name| (1..=60).contains(&name.len())) {
            widgets[index].names.insert(0, name);
        }
    }
}

/// The arrows of a spinner follow it, and are called after it.
fn give_clearer_names(widgets: &mut [Widget]) {
    let mut spinner = String::new();
    for widget in widgets {
        widget.clearer_name = clearer_name(widget).unwrap_or_default();
        match widget.role {
            Role::Spinner => widget.name().clone_into(&mut spinner),
            Role::Arrow => widget.names = vec![format!("{spinner} {}", widget.name())],
            _ => {}
        }
    }
}

/// An open menu takes all clicks, but for those on other menus, and so does a modal dialog.
pub fn mark_blocked(screen: &mut Screen, stack: &[(OpenWindow, bool)]) {
    let (mut has_popup, mut has_modal) = (false, false);
    for (window, &(open, is_popup)) in screen.windows.iter_mut().zip(stack) {
        let is_blocked = has_modal || (has_popup && !is_popup);
        for widget in &mut window.widgets {
            widget.state = widget.state.with(State::BLOCKED, is_blocked);
        }
        has_popup |= is_popup;
        has_modal |= open.is_modal;
    }
}

/// The plain entries below each of these menus or lists, from the answer about their handles.
pub fn commands(roots: Vec<Name>, answer: &[u8]) -> Vec<Command> {
    let (mut roots, mut all) = (roots.into_iter(), Vec::<Command>::new());
    // The way to the last record, with whether each name on it is enabled.
    let mut path = Vec::<(Name, bool)>::new();
    let mut counts = FnvHashMap::<_, u16>::default();
    let mut parents = Vec::new();
    for (index, record) in Record::all_in(answer).enumerate() {
        let (depth, label) = (usize::from(record.depth), record.names[0].trim_ascii());
        path.truncate(depth);
        parents.truncate(depth);
        let count = counts.entry((parents.last().copied(), label)).or_default();
        *count += 1;
        let name = (depth == 0).then(|| roots.next()).flatten();
        let name = name.unwrap_or_else(|| Name {
            text: text(label),
            number: *count,
        });
        path.push((name, !record.state.has(State::DISABLED)));
        parents.push(index);
        if record.role == Role::Item && path.iter().all(|(name, _)| !name.text.is_empty()) {
            all.push(Command {
                path: path.iter().map(|(name, _)| name.clone()).collect(),
                is_enabled: path.iter().all(|(_, is_enabled)| *is_enabled),
            });
        }
    }
    all
}

/// In a fixed order, and without those of several keys in a row.
pub fn shortcuts(answer: &[u8]) -> Vec<Shortcut> {
    let shortcut = |record: Record| {
        Some(Shortcut {
            name: text(record.names[0]),
            chord: chord(&text(record.text))?,
        })
    };
    let mut all: Vec<_> = Record::all_in(answer).filter_map(shortcut).collect();
    all.sort_by_cached_key(|one| (one.chord.to_string(), one.name.clone()));
    all.dedup();
    all
}

/// Reads GTK's `<Primary><Shift>z` and Qt's `Ctrl+Shift+Z`.
fn chord(mut written: &str) -> Option<Chord> {
    let mut modifiers = Vec::new();
    while let Some((word, rest)) = written
        .split_once(['+', '>'])
        .filter(|(_, rest)| !rest.is_empty())
    {
        modifiers.push(match word.trim_start_matches('<') {
            "Primary" | "Control" | "Ctrl" => Modifier::Ctrl,
            "Alt" | "Mod1" => Modifier::Alt,
            "Shift" => Modifier::Shift,
            "Super" | "Meta" => Modifier::Super,
            _ => return None,
        });
        written = rest;
    }
    let mut characters = written.chars();
    let key = match (characters.next()?, characters.next()) {
        (only, None) => Chord::of_character(only.to_ascii_lowercase()),
        _ => written
            .replace("PgUp", "Prior")
            .replace("PgDown", "Next")
            .parse()
            .ok()?,
    };
    Some(modifiers.into_iter().fold(key, Chord::toggled))
}

#[cfg(test)]
mod tests {
    #[test]
    fn both_toolkits_keys_are_read() {
        for (written, expected) in [
            ("<Primary><Shift>z", Some("ctrl+shift+z")),
            ("Ctrl+Shift+Z", Some("ctrl+shift+z")),
            ("Ctrl++", Some("ctrl+plus")),
            ("<Alt>Page_Up", Some("alt+Prior")),
            ("Alt+PgUp", Some("alt+Prior")),
            ("Backspace", Some("BackSpace")),
            (">", Some("greater")),
            ("Ctrl+K, Ctrl+C", None),
            ("", None),
        ] {
            let expected = expected.map(|chord| chord.parse().unwrap());
            assert_eq!(super::chord(written), expected, "{written}");
        }
    }
}
