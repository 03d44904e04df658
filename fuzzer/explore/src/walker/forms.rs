//! Fills in all the fields of a window and submits them.
//!
//! A second field often affects coverage only once the first is right, so the ordinary search would
//! not keep a test case that fills in both.

use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::screen::{Role, Screen, State};

use super::moves::{Control, key, live_controls, select_all};

/// The texts for the first fields. Each is a 32-bit number in base 10 and in base 16, fills a
/// 64-bit register as text, and repeats no digit, so it is easy to recognise in a comparison.
pub const FIELD_VALUES: [&str; 4] = ["47213906", "58104623", "36925174", "71849503"];
const MAX_BUTTONS: usize = 12;

fn controls<'a>(screen: &'a Screen, roles: &[Role]) -> Vec<Control<'a>> {
    let mut controls = live_controls(screen, false);
    controls.retain(|control| roles.contains(&control.widget.role));
    controls
}

/// Fills the focused field last, so that it keeps the focus. A spinner gets a single digit, which
/// is within most ranges.
fn fill(screen: &Screen) -> Vec<Action> {
    let mut fields = controls(screen, &[Role::Field, Role::Spinner]);
    fields.sort_by_key(|field| !field.widget.state.has(State::FOCUSED));
    let mut actions = Vec::new();
    for (field, text) in fields.iter().zip(FIELD_VALUES).rev() {
        let is_spinner = field.widget.role == Role::Spinner;
        let text = if is_spinner { &text[..1] } else { text };
        if fields.len() == 1 {
            actions.extend(field.focus());
        } else {
            actions.push(field.click_into());
        }
        actions.extend([select_all(), Action::Type(text.into())]);
    }
    actions
}

/// Returns the ways to submit the topmost window, with the likeliest last. Each fills in the first
/// fields, and then clicks one of the last buttons or presses Return.
pub fn submissions(screen: &Screen) -> Vec<Vec<Action>> {
    let (filling, buttons) = (fill(screen), controls(screen, &[Role::Button]));
    let clicks = buttons[buttons.len().saturating_sub(MAX_BUTTONS)..]
        .iter()
        .map(|button| Action::click(button.middle()));
    let endings = clicks
        .chain([key("Return")])
        .filter(|_| !filling.is_empty());
    endings
        .map(|ending| [&filling[..], &[ending]].concat())
        .collect()
}
