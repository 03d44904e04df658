//! Sequences of buttons that have reached new code and changed nothing on the screen.
//!
//! Such a sequence has most likely led to a state that does not show. Walks repeat it with each button
//! after it. Beside a step for each button, that saves as many starts of the application, which are
//! most of the time for one like Chromium.

use pixelfuzz_harness::case::{Action, Button, Place};
use pixelfuzz_harness::screen::Role;

use super::moves::Control;
use crate::rng::Rng;

const LONGEST: usize = 8;
/// The buttons of a sequence are among so many of the last actions.
const MOST_ACTIONS: usize = 48;
const MOST_SEQUENCES: usize = 8;
/// With more, the tries would take longer than the walks that they are part of.
const MOST_BUTTONS: usize = 12;

struct Sequence {
    clicks: Vec<Action>,
    tries: usize,
}

/// The newest is last, and is tried first.
#[derive(Default)]
pub struct Sequences(Vec<Sequence>);

fn is_named_click(action: &Action) -> bool {
    matches!(action, Action::Click(Button::Left, Place::Widget(_)))
}

impl Sequences {
    /// Takes in a test case whose last action has reached new code, and has had no effect.
    pub fn add(&mut self, actions: &[Action]) {
        if actions.last().is_some_and(is_named_click) {
            let recent = actions[actions.len().saturating_sub(MOST_ACTIONS)..].iter();
            let clicks = recent.filter(|one| is_named_click(one)).cloned().collect();
            self.0.push(Sequence { clicks, tries: 0 });
            self.0.drain(..self.0.len().saturating_sub(MOST_SEQUENCES));
        }
    }

    /// Often returns one that fits these controls, with the next button to try after it.
    pub(super) fn pick(&mut self, controls: &[Control], rng: &mut Rng) -> Option<Vec<Action>> {
        let buttons = controls
            .iter()
            .filter(|one| one.widget.role == Role::Button && !self.0.is_empty());
        let buttons: Vec<_> = buttons
            .map(|one| Action::click(one.middle()))
            .take(MOST_BUTTONS + 1)
            .collect();
        let fits = |one: &Sequence| one.clicks.last().is_some_and(|last| buttons.contains(last));
        let index = self
            .0
            .iter()
            .rposition(fits)
            .filter(|_| buttons.len() <= MOST_BUTTONS && rng.one_in(2))?;
        let sequence = &mut self.0[index];
        let own = sequence
            .clicks
            .iter()
            .rev()
            .filter(|one| buttons.contains(one));
        let mut actions: Vec<_> = own.take(LONGEST).cloned().collect();
        actions.reverse();
        actions.push(buttons[sequence.tries % buttons.len()].clone());
        // What came before a try may spoil it, so each button gets two.
        sequence.tries += 1;
        if sequence.tries >= 2 * buttons.len() {
            self.0.remove(index);
        }
        Some(actions)
    }
}
