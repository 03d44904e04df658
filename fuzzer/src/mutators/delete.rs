//! Removes neighbouring actions, but never all.

use pixelfuzz_harness::case::Action;

use super::dice::Dice;

pub fn mutate(actions: &mut Vec<Action>, _: &[Action], dice: &mut Dice) -> bool {
    if actions.len() < 2 {
        return false;
    }
    actions.drain(dice.stretch(actions.len(), actions.len() / 2));
    true
}
