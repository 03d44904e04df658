//! Choosing few and cheap items that have all the features of many.

use std::collections::BTreeMap;

/// Returns the positions of items that have every feature between them, in order. None of them can
/// be left out. An earlier item is preferred to a later one, so pass the cheapest first.
pub fn choose<F: Ord>(items: &[Vec<F>]) -> Vec<usize> {
    let mut holders = BTreeMap::<&F, Vec<usize>>::new();
    for (position, features) in items.iter().enumerate() {
        for feature in features {
            holders.entry(feature).or_default().push(position);
        }
    }
    // A rare feature leaves little choice, and its holder brings common ones along.
    let mut by_rarity: Vec<_> = holders.values().collect();
    by_rarity.sort_by_key(|holders| holders.len());
    let mut is_chosen = vec![false; items.len()];
    for holders in by_rarity {
        if !holders.iter().any(|holder| is_chosen[*holder]) {
            is_chosen[holders[0]] = true;
        }
    }
    for (position, features) in items.iter().enumerate().rev() {
        if std::mem::take(&mut is_chosen[position]) {
            let is_held = |feature: &F| holders[feature].iter().any(|holder| is_chosen[*holder]);
            is_chosen[position] = !features.iter().all(is_held);
        }
    }
    (0..items.len()).filter(|one| is_chosen[*one]).collect()
}
