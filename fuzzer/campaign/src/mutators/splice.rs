//! Joins the start of one case to the end of another.

use pixelfuzz_harness::case::Action;

use pixelfuzz_explore::rng::Rng;

pub fn mutate(actions: &mut Vec<Action>, other: &[Action], rng: &mut Rng) -> bool {
    if other.is_empty() {
        return false;
    }
    if rng.one_in(2) {
        actions.truncate(rng.below(actions.len()) + 1);
    }
    actions.extend_from_slice(&other[rng.below(other.len())..]);
    true
}
