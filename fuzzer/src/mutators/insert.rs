//! Adds actions before the end.

use pixelfuzz_harness::case::Action;

use super::dice::Dice;
use super::fresh;

pub fn mutate(actions: &mut Vec<Action>, _: &[Action], dice: &mut Dice) -> bool {
    if actions.is_empty() {
        return false;
    }
    let place = dice.below(actions.len());
    // A pause lets timers fire, and tells two clicks from a double click.
    if dice.one_in(8) {
        actions.insert(place, Action::Wait(dice.pick(&[500, 1500])));
        return true;
    }
    for _ in 0..dice.within(1..=3_u8) {
        actions.insert(place, fresh::action(dice));
    }
    true
}
