//! Finding the gestures for an action on the live screen, as a user would: by opening menus, moving
//! the focus, and scrolling lists until a name shows.

mod chooser;

use std::collections::BTreeMap;
use std::time::Duration;

use pixelfuzz_instrumentation::widgets::Toolkit;
use xkeysym::key;

use super::frames;
use super::input::erasing_keys;
use super::performer::Performer;
use super::screen_reader::ScreenReader;
use crate::case::{Action, Chord, Direction, Modifier, Name, Place};
use crate::inspectors::is_inspected;
use crate::screen::{Area, Pixel, Role, Screen, State, Widget};
use crate::{LeadUp, Result};

/// The screen is read this often while a menu opens or slides into place.
const PAUSE: Duration = Duration::from_millis(50);
/// Toolkits open a submenu after the pointer has rested on it for 225 ms.
const HOVER_PAUSES: usize = 8;
const OPENING_PAUSES: usize = 20;
/// A widget may still be sliding in, which takes toolkits up to 250 ms.
const APPEARING_PAUSES: usize = 5;
/// A list is scrolled by most of a page this many times in either direction.
const MOST_PAGES: usize = 500;
/// For this many milliseconds, a list that has been scrolled past its end swallows notches.
const OVERSHOOT: u32 = 400;
const MOST_MENUS: usize = 16;

/// Performs all gestures of the action but the last. Also returns what is missing, if a name is.
pub fn lead_up(performer: &mut Performer) -> Result<(LeadUp, Option<String>)> {
    frames::lay_out(performer.execution)?;
    let mut search = Search {
        performer,
        gestures: Vec::new(),
        missing: None,
        is_left_out: false,
    };
    let last = search.last_gesture()?;
    let gestures = search.gestures;
    Ok((LeadUp { gestures, last }, search.missing))
}

struct Search<'s, 'p, 'a> {
    performer: &'s mut Performer<'p, 'a>,
    gestures: Vec<Action>,
    missing: Option<String>,
    /// Whether `--avoid` has forbidden a gesture.
    is_left_out: bool,
}

fn click(pixel: Pixel) -> Action {
    Action::click(Place::on_screen(pixel))
}

/// What tells the open menu from the one before it.
fn top_layer(screen: &Screen) -> impl PartialEq + use<> {
    let names = screen.top_layer().map(|one| one.name().to_owned());
    (screen.windows.len(), names.collect::<Vec<_>>())
}

/// The rows that show in an area.
fn rows_in(screen: &Screen, area: Area) -> Vec<(String, Area)> {
    let is_row = |one: &&Widget| one.role != Role::List && area.contains(one.area.middle());
    let rows = screen.top_layer().filter(is_row);
    rows.map(|row| (row.name().into(), row.area)).collect()
}

/// An entry of the open list, unless the list's edge cuts it off. Qt would scroll such a one into view as
/// the pointer arrives, and the click would hit its neighbour.
fn whole_entry<'a>(screen: &'a Screen, name: &Name) -> Option<&'a Widget> {
    let entry = screen.entry(name)?;
    let cells = screen.top_layer().filter(|one| one.role == Role::Cell);
    let heights: Vec<_> = cells.map(|one| one.area.height).collect();
    let taller = heights.iter().filter(|one| **one > entry.area.height);
    let is_cut_off =
        entry.role == Role::Cell && heights.len() > 2 && taller.count() + 1 == heights.len();
    (!is_cut_off).then_some(entry)
}

/// The parts of the topmost window in which the wheel may bring further rows into view.
fn scrollable_areas(screen: &Screen) -> Vec<Area> {
    let (mut areas, mut columns) = (Vec::new(), BTreeMap::<_, Area>::new());
    for widget in screen.top_layer().filter(|one| one.is_live()) {
        let area = widget.area;
        if widget.role == Role::List {
            areas.push(area);
        } else if widget.role == Role::Row || (screen.has_popup() && widget.role == Role::Item) {
            let column = columns.entry((area.x, area.width)).or_insert(area);
            column.height = area.y.abs_diff(column.y).saturating_add(area.height);
        }
    }
    areas.extend(columns.into_values());
    areas
}

impl Search<'_, '_, '_> {
    /// Returns false if the gesture has been left out, or has ended the run.
    fn perform(&mut self, gesture: Action) -> Result<bool> {
        let was_performed = self.performer.gesture(&gesture, PAUSE)?;
        self.is_left_out |= !was_performed;
        let pause = Action::Wait(PAUSE.subsec_millis());
        match (self.gestures.last_mut(), gesture) {
            _ if !was_performed => {}
            (Some(Action::Wait(waited)), Action::Wait(more)) => {
                *waited += more + PAUSE.subsec_millis();
            }
            (_, gesture) => self.gestures.extend([gesture, pause]),
        }
        Ok(was_performed && !self.performer.execution.is_over())
    }

    fn last_gesture(&mut self) -> Result<Option<Action>> {
        let action = self.performer.action;
        match action {
            _ if action.parts().iter().any(Action::is_for_phones) => {
                (self.performer).remark("it is left out, as only a phone has that");
                Ok(None)
            }
            _ if action.parts().iter().any(Action::is_for_wayland)
                && self.performer.execution.desktop().compositor().is_none() =>
            {
                (self.performer).remark("it is left out, as it needs --display wayland");
                Ok(None)
            }
            Action::Menu(_) | Action::Choose(..) => self.pick(&action.names()),
            Action::Set(_, typing) => self.set(typing),
            Action::PickFile(path, contents) => self.pick_file(path, contents.as_deref()),
            Action::Burst(parts) => {
                for part in parts {
                    if !part.names().is_empty() && self.subject(part, false)?.is_none() {
                        return Ok(None);
                    }
                }
                Ok(Some(action.clone()))
            }
            _ if action.names().is_empty() => Ok(Some(action.clone())),
            _ => {
                let spot = self.subject(action, true)?.map(|widget| widget.spot());
                Ok(spot.map(|spot| action.at(Place::on_screen(spot))))
            }
        }
    }

    /// The widget at which an action begins. It is returned even if something keeps it from working.
    fn subject(&mut self, action: &Action, may_scroll: bool) -> Result<Option<Widget>> {
        let (performer, name) = (&mut *self.performer, action.names()[0]);
        let screen = performer.reader.screen_for(performer.execution, name)?;
        let (mut found, mut obstacle) = (screen.subject(action).cloned(), screen.obstacle(name));
        for _ in 0..APPEARING_PAUSES {
            if found.is_some() || !may_scroll || !self.perform(Action::Wait(0))? {
                break;
            }
            let performer = &mut *self.performer;
            let screen = performer.reader.screen_for(performer.execution, name)?;
            found = screen.subject(action).cloned();
            obstacle = screen.obstacle(name);
        }
        if found.is_none() && may_scroll {
            found = self.scroll_to(|screen| screen.subject(action))?;
        }
        match (&found, obstacle) {
            (None, obstacle) => self.missing = obstacle,
            (Some(widget), Some(obstacle)) if !widget.is_live() => self.performer.remark(&obstacle),
            _ => {}
        }
        Ok(found)
    }

    fn set(&mut self, typing: &Action) -> Result<Option<Action>> {
        let action = self.performer.action;
        // Keys would go to whatever else has the focus.
        let Some(field) = self.subject(action, true)?.filter(Widget::is_live) else {
            return Ok(None);
        };
        if !matches!(field.role, Role::Field | Role::Spinner | Role::Combo) {
            self.missing = Some(format!("that {} takes no text", field.role.word()));
            return Ok(None);
        }
        let (is_empty, delete) = (typing.typed() == Some(""), Action::Key(erasing_keys()[1]));
        let is_selected = self.select_text(&field)?;
        Ok(is_selected.then(|| if is_empty { delete } else { typing.clone() }))
    }

    /// Returns false if a gesture has been left out, or has ended the run.
    fn select_text(&mut self, field: &Widget) -> Result<bool> {
        let screen = self.performer.screen()?;
        let has_keys =
            field.state.has(State::FOCUSED) && screen.top_layer().any(|one| one == field);
        let mut is_selected = has_keys || self.perform(click(field.text_spot()))?;
        for key in self.selecting_keys(field.role)? {
            is_selected = is_selected && self.perform(Action::Key(key))?;
        }
        Ok(is_selected)
    }

    fn is_gtk(&self) -> bool {
        let toolkit = self.performer.execution.context.instruments.toolkit();
        matches!(toolkit, Some(Toolkit::Gtk2 | Toolkit::Gtk3 | Toolkit::Gtk4))
    }

    /// The keys that select all the text of a field. In GTK, an application's shortcuts come first.
    fn selecting_keys(&mut self, role: Role) -> Result<Vec<Chord>> {
        let select_all = erasing_keys()[0];
        // Tk's ctrl+a goes to the start of the line.
        if self.performer.execution.context.instruments.toolkit() == Some(Toolkit::Tk) {
            return Ok(vec![Chord::of_character('/').toggled(Modifier::Ctrl)]);
        }
        if !self.is_gtk() {
            return Ok(vec![select_all]);
        }
        let mut ends = [key::End, key::Home].map(Chord::of_keysym);
        // With Ctrl, these keys would give a spinner its greatest and its least value.
        if role != Role::Spinner {
            ends = ends.map(|key| key.toggled(Modifier::Ctrl));
        }
        let [to_end, to_start] = ends;
        let others = vec![to_end, to_start.toggled(Modifier::Shift)];
        let shortcuts = ScreenReader::shortcuts(self.performer.execution)?;
        let is_taken = |chord: &Chord| shortcuts.iter().any(|one| one.chord == *chord);
        let needs_others = is_taken(&select_all) && !others.iter().any(is_taken);
        Ok(if needs_others {
            others
        } else {
            vec![select_all]
        })
    }

    fn pick(&mut self, path: &[&Name]) -> Result<Option<Action>> {
        let action = self.performer.action;
        let screen = self.performer.screen()?;
        let in_open_menu = screen.entry(path[0]).filter(|_| screen.has_popup());
        let mut found = in_open_menu.cloned();
        let mut is_in_menu = found.is_some();
        if !is_in_menu {
            self.close_menus()?;
            found = self.subject(action, true)?.filter(Widget::is_live);
        }
        if let (Some(list), Action::Choose(_, entry)) = (&found, action)
            && is_inspected(list.handle)
        {
            return self.choose_by_keys(&list.clone(), path[0], entry);
        }
        for (opener, next) in path.iter().zip(&path[1..]) {
            let Some(widget) = found.take_if(|widget| widget.is_live()) else {
                break;
            };
            found = self.open(&widget, is_in_menu, next)?;
            if found.is_none() && !self.is_left_out {
                self.missing = Some(format!("{opener} has no entry {next}"));
            }
            is_in_menu = true;
        }
        if let Some(entry) = &found {
            let gesture = click(entry.spot());
            let path = Some([entry.spot(); 2]);
            if !entry.is_live() {
                (self.performer).remark(&format!("{} is disabled", Name::first(entry.name())));
            } else if self.performer.is_to_be_avoided(&gesture, path)? {
                self.performer.remark("--avoid leaves it out");
            } else {
                return Ok(Some(gesture));
            }
        }
        if self.missing.is_none() && !self.gestures.is_empty() {
            self.close_menus()?;
        }
        Ok(None)
    }

    /// The open list of a page is a window of the browser's, whose entries cannot be read.
    fn choose_by_keys(
        &mut self,
        list: &Widget,
        name: &Name,
        entry: &Name,
    ) -> Result<Option<Action>> {
        let choices = self
            .performer
            .reader
            .choices(self.performer.execution, name)?;
        let mut enabled = choices.iter().filter(|choice| choice.is_enabled);
        let Some(index) = enabled.position(|choice| choice.path.last() == Some(entry)) else {
            self.missing = Some(format!("{name} has no entry {entry}"));
            return Ok(None);
        };
        let press = |keysym| Action::Key(Chord::of_keysym(keysym));
        let mut is_there =
            self.perform(click(list.spot()))? && self.perform(Action::Wait(OVERSHOOT))?;
        for keysym in [key::Home]
            .into_iter()
            .chain(std::iter::repeat_n(key::Down, index))
        {
            is_there = is_there && self.perform(press(keysym))?;
        }
        Ok(is_there.then(|| press(key::Return)))
    }

    /// Opens a menu or a list, and returns its entry of that name once it has come to rest.
    fn open(&mut self, opener: &Widget, is_in_menu: bool, name: &Name) -> Result<Option<Widget>> {
        let (before, spot) = (top_layer(self.performer.screen()?), opener.spot());
        // Some submenus open only on hover, and a click would close others again.
        let hover = (Action::Move(Place::on_screen(spot)), HOVER_PAUSES);
        let ways = is_in_menu.then_some(hover).into_iter();
        for (gesture, pauses) in ways.chain([(click(spot), OPENING_PAUSES)]) {
            let (mut goes_on, mut last) = (self.perform(gesture)?, None);
            for _ in 0..pauses {
                if !goes_on {
                    return Ok(None);
                }
                if top_layer(self.performer.screen()?) != before {
                    let screen = self.performer.screen_with_rows()?;
                    let areas: Vec<_> = screen.top_layer().map(|one| one.area).collect();
                    if last.replace(areas.clone()) == Some(areas) {
                        return match whole_entry(screen, name).cloned() {
                            None => self.scroll_to(|screen| whole_entry(screen, name)),
                            entry => Ok(entry),
                        };
                    }
                }
                goes_on = self.perform(Action::Wait(0))?;
            }
        }
        Ok(None)
    }

    /// A click beside a menu only closes it. A popover within a window closes on Escape.
    fn close_menus(&mut self) -> Result<()> {
        for _ in 0..MOST_MENUS {
            let screen = self.performer.screen()?;
            let top = screen.windows.iter().take(1).flat_map(|top| &top.widgets);
            let mut top = top.filter(|_| !self.gestures.is_empty());
            let gesture = if screen.has_popup() {
                click((0, 0))
            } else if top.any(|one| one.state.has(State::BLOCKED)) {
                return self.perform(Action::Back).map(drop);
            } else {
                break;
            };
            self.perform(gesture)?;
        }
        Ok(())
    }

    /// Turns the wheel over each list, down and then up, until `find` finds something.
    fn scroll_to(&mut self, find: impl Fn(&Screen) -> Option<&Widget>) -> Result<Option<Widget>> {
        for area in scrollable_areas(self.performer.screen_with_rows()?) {
            for direction in [Direction::Down, Direction::Up] {
                if direction == Direction::Up && !self.perform(Action::Wait(OVERSHOOT))? {
                    return Ok(None);
                }
                let mut rows = rows_in(self.performer.screen_with_rows()?, area);
                for _ in 0..MOST_PAGES {
                    // A notch moves a list by up to three rows.
                    let lines = rows.chunk_by(|one, next| one.1.y == next.1.y).count();
                    let notches = u8::try_from(lines / 4).unwrap_or(u8::MAX).max(1);
                    let scroll =
                        Action::Scroll(direction, notches, Place::on_screen(area.middle()));
                    if rows.is_empty() || !self.perform(scroll)? {
                        break;
                    }
                    let screen = self.performer.screen_with_rows()?;
                    if let Some(widget) = find(screen) {
                        return Ok(Some(widget.clone()));
                    }
                    if std::mem::replace(&mut rows, rows_in(screen, area)) == rows {
                        break;
                    }
                }
            }
        }
        Ok(None)
    }
}
