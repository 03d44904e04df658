//! The moves that work a widget, type into a field, or accept a dialog.

use pixelfuzz_harness::case::{Action, Place};
use pixelfuzz_harness::screen::{Role, Screen};
use pixelfuzz_harness::{Result, Run};

use super::history::Position;
use super::kinds::Move;
use super::moves::{self, Control};
use super::{Choice, Walker, dialogs, takes_text, touch};

fn has_time(text: &str) -> bool {
    let is_time = |part: &[u8]| matches!(part, [b'0'..=b'9', b':', b'0'..=b'9']);
    text.as_bytes().windows(3).any(is_time)
}

impl Walker {
    /// Works a widget. A drop-down list mostly gets one of its entries, and a list one of its rows.
    pub(super) fn operate(
        &mut self,
        run: &mut dyn Run,
        control: Control,
        is_first_time: bool,
        position: Position,
        choice: &Choice,
    ) -> Result<Action> {
        let mut gesture = control.operate(&mut self.rng, is_first_time);
        if self.has_touch_screen {
            gesture = touch::without_idle_press(gesture, control, &mut self.rng);
        }
        if !is_first_time && self.rng.one_in(8) {
            return Ok(gesture);
        }
        let named = match control.widget.role {
            Role::Combo => {
                let mut entries = run.choices(&control.name())?;
                entries.extend(self.phone.popups.choices(control.name()));
                let entry = self.try_entry(entries, position, &mut choice.clone());
                let name = entry.and_then(|mut entry| entry.path.pop());
                name.map(|name| Action::Choose(control.name(), name))
            }
            // A phone's rows are widgets of their own.
            Role::List if self.has_touch_screen => Some(touch::scroll(control, &mut self.rng)),
            Role::List | Role::Spinner if gesture.place().is_some() => {
                let screen = run.screen_with_rows()?;
                let cells = screen.top_layer().filter(|one| {
                    matches!(one.role, Role::Cell | Role::Arrow)
                        && control.widget.area.contains(one.spot())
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

    pub(super) fn accept(
        &mut self,
        screen: &Screen,
        controls: &[Control],
        fills: bool,
    ) -> Vec<Action> {
        let fields = if fills { controls } else { &[] };
        let mut actions = dialogs::fill(fields, &mut self.vocabulary, &mut self.rng);
        let button =
            dialogs::accepting(screen, controls).filter(|_| !(fills && self.rng.one_in(8)));
        actions
            .push(button.map_or_else(|| moves::key("Escape"), |one| Action::click(one.middle())));
        actions
    }

    /// Returns the actions that type a text, into one of the fields if there are any.
    pub(super) fn type_text(
        &mut self,
        screen: &Screen,
        mut controls: Vec<Control>,
        choice: &mut Choice,
    ) -> Vec<Action> {
        let (is_touch, rng) = (self.has_touch_screen, &mut self.rng);
        let submit = is_touch.then(|| touch::submit(&controls, rng)).flatten();
        let is_blind = controls.is_empty();
        controls.retain(takes_text);
        let field = rng.any(&controls);
        // A form is submitted once several of its fields have been filled in, and mostly wants numbers
        // where it has some.
        let is_form = screen.windows.len() > 1 && controls.len() > 1 && !is_touch;
        let wants_number = |one: &&Control| is_form || one.widget.role == Role::Spinner;
        let present = field.filter(wants_number).filter(|_| !rng.one_in(4));
        let number = present.and_then(|one| self.vocabulary.other_number(&one.widget.text, rng));
        let (text, source) = number.unwrap_or_else(|| self.vocabulary.compose(rng));
        let typing = match choice.kind {
            Move::LongText if is_touch => touch::long_text(&text, rng),
            Move::LongText => moves::long_text(&text, rng),
            _ => {
                choice.text = Some((text.clone(), source));
                let is_occupied = field.map_or(is_blind, |field| !field.widget.text.is_empty());
                moves::enter(text, is_occupied, is_form, rng)
            }
        };
        if let Some(field) = field
            && let Some(actions) = field.as_set(&typing)
        {
            return actions.into_iter().chain(submit).collect();
        }
        let focus = field.and_then(|field| field.focus());
        focus.into_iter().chain(typing).chain(submit).collect()
    }
}
