//! Exchanges two actions.

use pixelfuzz_harness::case::Action;

use crate::rng::Rng;

pub fn mutate(actions: &mut [Action], rng: &mut Rng) -> bool {
    let (one, other) = (rng.below(actions.len()), rng.below(actions.len()));
    let differ = actions.get(one) != actions.get(other);
    if differ {
        actions.swap(one, other);
    }
    differ
}
