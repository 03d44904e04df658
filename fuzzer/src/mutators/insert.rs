//! Adds actions before the end.

use pixelfuzz_harness::case::Action;

use super::dice::Dice;
use super::fresh;

pub fn mutate(actions: &mut Vec<Action>, _: &[Action], dice: &mut Dice) -> bool {
    if actions.is_empty() {
        return false;
    }
    let place = dice.below(actions.len());
    for _ in 0..dice.within(1..=3_u8) {
        actions.insert(place, fresh::action(dice));
    }
    true
}
