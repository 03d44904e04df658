//! Short stretches of actions that have run the code which `--diff` aims at. Running a changed line once
//! seldom shows its bug, so walks repeat these in whatever states they come to.

use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::screen::{Screen, Widget};

use crate::rng::Rng;

const MOST_APPROACHES: usize = 64;
/// A command that is further back than this has not led to the action.
const LONGEST: usize = 10;
/// The other moves make the states in which to repeat them.
const MOVES_PER_APPROACH: usize = 4;

/// Each has its closeness to the change, from 0 to 1.
#[derive(Default)]
pub struct Approaches(Vec<(Vec<Action>, f32)>);

impl Approaches {
    /// Takes in a test case whose last move, which begins at `last_move`, has come this close.
    pub fn add(&mut self, actions: &[Action], last_move: usize, closeness: f32) {
        let recent = actions.len().saturating_sub(LONGEST)..actions.len();
        let command = recent
            .rev()
            .find(|index| matches!(actions[*index], Action::Menu(_)));
        // The command alone leaves its dialog to the walk, which fills it in anew.
        let of_command = command.map(|start| [start..actions.len(), start..start + 1]);
        for stretch in of_command
            .into_iter()
            .flatten()
            .chain(std::iter::once(last_move..actions.len()))
        {
            let is_guess = stretch.start != last_move;
            self.offer(
                &actions[stretch],
                if is_guess { 0.8 * closeness } else { closeness },
            );
        }
    }

    /// Once there are many, the oldest of those that have stayed furthest away gives way.
    fn offer(&mut self, actions: &[Action], closeness: f32) {
        match self.0.iter_mut().find(|(known, _)| known == actions) {
            Some((_, best)) => *best = closeness.max(*best),
            None => self.0.push((actions.into(), closeness)),
        }
        let furthest =
            (0..self.0.len()).min_by(|one, other| self.0[*one].1.total_cmp(&self.0[*other].1));
        if let Some(index) = furthest.filter(|_| self.0.len() > MOST_APPROACHES) {
            self.0.remove(index);
        }
    }

    /// Now and then, returns one that can begin on this screen.
    pub(super) fn pick(&self, screen: &Screen, rng: &mut Rng) -> Option<Vec<Action>> {
        if self.0.is_empty() || !rng.one_in(MOVES_PER_APPROACH) {
            return None;
        }
        let weight = |(_, closeness): &(_, f32)| f64::from(*closeness).powi(3);
        let weights: Vec<_> = self.0.iter().map(weight).collect();
        let can_begin = |first: &Action| match first.names()[..] {
            [] => !screen.lacks_subject(first),
            _ => screen.subject(first).is_some_and(Widget::is_live),
        };
        let mut tries = (0..4).map(|_| &self.0[rng.weighted_index(&weights)].0);
        tries
            .find(|actions| actions.first().is_some_and(can_begin))
            .cloned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dialog_is_approached_from_its_command_and_the_closest_stay() {
        let lines = [
            "key a",
            r#"menu "Edit" "Find""#,
            r#"set "Text" "x""#,
            r#"click "OK""#,
        ];
        let (actions, mut all) = (
            lines.map(|line| line.parse().unwrap()),
            Approaches::default(),
        );
        all.add(&actions, 3, 1.0);
        for wait in 0..200 {
            all.add(&[Action::Wait(wait)], 0, 0.25);
        }
        let stretches: Vec<_> = all.0.iter().map(|(one, _)| &one[..]).collect();
        assert_eq!(
            stretches[..3],
            [&actions[1..], &actions[1..2], &actions[3..]]
        );
        assert_eq!(stretches.len(), MOST_APPROACHES);
    }
}
