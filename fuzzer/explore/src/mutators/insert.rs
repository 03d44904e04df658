//! Inserts actions before the last one. Most come from another test case, and the rest are blind.

use pixelfuzz_harness::case::Action;

use super::context::Context;
use crate::random_action;

pub fn mutate(actions: &mut Vec<Action>, Context { other, rng, .. }: &mut Context) -> bool {
    if actions.is_empty() {
        return false;
    }
    let place = rng.below(actions.len());
    // A pause lets timers fire, and tells two clicks from a double click.
    if rng.one_in(8) {
        actions.insert(place, Action::Wait(rng.pick(&[500, 1500])));
        return true;
    }
    for _ in 0..rng.within(1..=3_u8) {
        let borrowed = rng.any(other).filter(|_| !rng.one_in(4)).cloned();
        let action = borrowed.unwrap_or_else(|| random_action::action(rng));
        actions.insert(place, action);
    }
    true
}
