//! Exchanges two actions.

use pixelfuzz_harness::case::Action;

use crate::dice::Dice;

pub fn mutate(actions: &mut [Action], dice: &mut Dice) -> bool {
    let (one, other) = (dice.below(actions.len()), dice.below(actions.len()));
    let differ = actions.get(one) != actions.get(other);
    if differ {
        actions.swap(one, other);
    }
    differ
}
