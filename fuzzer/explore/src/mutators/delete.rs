//! Removes neighbouring actions, but never all.

use pixelfuzz_harness::case::Action;

use crate::rng::Rng;

pub fn mutate(actions: &mut Vec<Action>, rng: &mut Rng) -> bool {
    if actions.len() < 2 {
        return false;
    }
    actions.drain(rng.subrange(actions.len(), actions.len() / 2));
    true
}
