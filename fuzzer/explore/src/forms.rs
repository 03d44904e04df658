//! Filling in all the fields of a window, and sending that off.
//!
//! Nothing shows that a second field matters until the first is right, so a search keeps no case
//! that has both.

use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::screen::{Role, Screen, State};

use super::moves::{Control, key, select_all};

/// Each is a number of 32 bits in base 10 and 16, and fills a register as a text. No digit is twice in one.
pub const FIELD_VALUES: [&str; 4] = ["47213906", "58104623", "36925174", "71849503"];
const MOST_BUTTONS: usize = 12;

fn controls<'a>(screen: &'a Screen, roles: &[Role]) -> Vec<Control<'a>> {
    let on_top = screen
        .windows
        .first()
        .map_or(&[][..], |top| &top.widgets)
        .as_ptr_range();
    let fitting = screen.named().filter(|(widget, _)| {
        roles.contains(&widget.role)
            && widget.is_live()
            && on_top.contains(&std::ptr::from_ref(widget))
    });
    fitting
        .map(|(widget, number)| Control {
            screen,
            widget,
            number,
        })
        .collect()
}

/// The field that has the keyboard comes last, and so keeps it. A spinner gets a number that is
/// within most ranges.
fn fill(screen: &Screen) -> Vec<Action> {
    let mut fields = controls(screen, &[Role::Field, Role::Spinner]);
    fields.sort_by_key(|field| !field.widget.state.has(State::FOCUSED));
    let enter = |(field, text): (&Control, &str)| {
        let text = if field.widget.role == Role::Spinner {
            &text[..1]
        } else {
            text
        };
        let click = if fields.len() == 1 {
            field.focus()
        } else {
            Some(field.click_into())
        };
        click
            .into_iter()
            .chain([select_all(), Action::Type(text.into())])
    };
    fields
        .iter()
        .zip(FIELD_VALUES)
        .rev()
        .flat_map(enter)
        .collect()
}

/// Each fills the topmost window's first fields, and then presses Return or one of its last buttons.
/// The likeliest comes last.
pub fn submissions(screen: &Screen) -> Vec<Vec<Action>> {
    let (filling, buttons) = (fill(screen), controls(screen, &[Role::Button]));
    let clicks = buttons[buttons.len().saturating_sub(MOST_BUTTONS)..]
        .iter()
        .map(|button| Action::click(button.middle()));
    let endings = clicks
        .chain([key("Return")])
        .filter(|_| !filling.is_empty());
    endings
        .map(|ending| [&filling[..], &[ending]].concat())
        .collect()
}
