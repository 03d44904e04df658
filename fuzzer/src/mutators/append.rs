//! Goes on from where a case ends.

use pixelfuzz_harness::case::Action;

use super::dice::Dice;
use super::fresh;

pub fn mutate(actions: &mut Vec<Action>, _: &[Action], dice: &mut Dice) -> bool {
    // Getting there costs the whole case, so it pays to try several things once there.
    for _ in 0..dice.within(1..=12_u8) {
        actions.push(fresh::action(dice));
    }
    true
}
