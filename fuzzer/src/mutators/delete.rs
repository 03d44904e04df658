//! Removes neighbouring actions, but never all.

use pixelfuzz_harness::case::Action;

use crate::dice::Dice;

pub fn mutate(actions: &mut Vec<Action>, dice: &mut Dice) -> bool {
    if actions.len() < 2 {
        return false;
    }
    actions.drain(dice.stretch(actions.len(), actions.len() / 2));
    true
}
