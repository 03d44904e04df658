//! Repeats a few actions, in place or at the end, because many bugs show only the second time.

use pixelfuzz_harness::case::Action;

use crate::rng::Rng;

pub fn mutate(actions: &mut Vec<Action>, rng: &mut Rng) -> bool {
    let subrange = rng.subrange(actions.len(), 4);
    let copies = rng.weighted(&[(1, 4), (2, 2), (6, 1)]);
    let place = if rng.one_in(2) {
        subrange.end
    } else {
        actions.len()
    };
    let again = vec![&actions[subrange.clone()]; copies].concat();
    actions.splice(place..place, again);
    !subrange.is_empty()
}
