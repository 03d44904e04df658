//! Joins the start of one case to the end of another.

use pixelfuzz_harness::case::Action;

use crate::dice::Dice;

pub fn mutate(actions: &mut Vec<Action>, other: &[Action], dice: &mut Dice) -> bool {
    if other.is_empty() {
        return false;
    }
    if dice.one_in(2) {
        actions.truncate(dice.below(actions.len()) + 1);
    }
    actions.extend_from_slice(&other[dice.below(other.len())..]);
    true
}
