//! Does something again, at once or at the end. Many bugs need a second time.

use pixelfuzz_harness::case::Action;

use crate::rng::Rng;

pub fn mutate(actions: &mut Vec<Action>, rng: &mut Rng) -> bool {
    let stretch = rng.stretch(actions.len(), 4);
    let copies = rng.weighted(&[(1, 4), (2, 2), (6, 1)]);
    let place = if rng.one_in(2) {
        stretch.end
    } else {
        actions.len()
    };
    let again: Vec<_> = actions[stretch.clone()]
        .iter()
        .cycle()
        .take(stretch.len() * copies)
        .cloned()
        .collect();
    actions.splice(place..place, again);
    !stretch.is_empty()
}
