//! Joins the start of one case to the end of another.

use pixelfuzz_harness::case::Action;

use super::context::Context;

pub fn mutate(actions: &mut Vec<Action>, Context { other, rng, .. }: &mut Context) -> bool {
    if other.is_empty() {
        return false;
    }
    if rng.one_in(2) {
        actions.truncate(rng.below(actions.len()) + 1);
    }
    actions.extend_from_slice(&other[rng.below(other.len())..]);
    true
}
