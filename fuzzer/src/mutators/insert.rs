//! Adds actions before the end: mostly those of another case, and else blind ones.

use pixelfuzz_harness::case::Action;

use super::fresh;
use crate::dice::Dice;

pub fn mutate(actions: &mut Vec<Action>, other: &[Action], dice: &mut Dice) -> bool {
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
        let borrowed = dice.any(other).filter(|_| !dice.one_in(4)).cloned();
        actions.insert(place, borrowed.unwrap_or_else(|| fresh::action(dice)));
    }
    true
}
