//! Does something again, at once or at the end. Many bugs need a second time.

use pixelfuzz_harness::case::Action;

use crate::dice::Dice;

pub fn mutate(actions: &mut Vec<Action>, dice: &mut Dice) -> bool {
    let stretch = dice.stretch(actions.len(), 4);
    let copies = dice.weighted(&[(1, 4), (2, 2), (6, 1)]);
    let place = if dice.one_in(2) {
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
