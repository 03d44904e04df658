//! Delta debugging: making something smaller while it keeps a property.
//!
//! Each function takes something that has the property, and a test `holds` that tells whether a
//! candidate has it too. A candidate that holds is always taken, so a caller that stops the work
//! with an error has the best result in the last one that it accepted.
//!
//! Where a test is slow enough to be worth running in parallel, use [`TreeReduction`] instead.

mod tree;

use std::ops::Range;

pub use tree::{TreeReduction, subtree_ends};

/// Up to this length every pair and every stretch is tried, which takes 81 tests.
const SHORT: usize = 10;

/// Removes ever smaller stretches, until no single item can go. The last goes first, since later
/// items mostly depend on earlier ones.
pub fn list<T: Clone, E>(
    mut items: Vec<T>,
    mut holds: impl FnMut(&[T]) -> Result<bool, E>,
) -> Result<Vec<T>, E> {
    let mut size = items.len();
    while size > 0 {
        size = size.div_ceil(2);
        let (before, mut end) = (items.len(), items.len());
        while end > 0 {
            let start = end.saturating_sub(size);
            let candidate = [&items[..start], &items[end..]].concat();
            if holds(&candidate)? {
                items = candidate;
            }
            end = start;
        }
        if size == 1 && items.len() == before {
            break;
        }
        size = size.min(items.len());
    }
    Ok(items)
}

/// [`list`], and then for a short list also any two items and any stretch. That finds those that
/// undo each other, and so can only go together.
pub fn list_thoroughly<T: Clone, E>(
    mut items: Vec<T>,
    mut holds: impl FnMut(&[T]) -> Result<bool, E>,
) -> Result<Vec<T>, E> {
    'shorter: loop {
        items = list(items, &mut holds)?;
        let length = if items.len() <= SHORT { items.len() } else { 0 };
        for (first, last) in (0..length).flat_map(|last| (0..last).map(move |first| (first, last)))
        {
            let (before, between) = (&items[..first], &items[first + 1..last]);
            let kept = [&[][..], between];
            for kept in &kept[..=usize::from(!between.is_empty())] {
                let candidate = [before, kept, &items[last + 1..]].concat();
                if holds(&candidate)? {
                    items = candidate;
                    continue 'shorter;
                }
            }
        }
        return Ok(items);
    }
}

/// Hierarchical delta debugging. Each item has a depth, and belongs to the nearest earlier one that
/// is less deep. The outermost items are reduced first, each with all that belongs to it, and then
/// those of each deeper level.
pub fn outline<T: Clone, E>(
    mut items: Vec<(usize, T)>,
    mut holds: impl FnMut(&[T]) -> Result<bool, E>,
) -> Result<Vec<T>, E> {
    let bare = |items: Vec<(usize, T)>| items.into_iter().map(|(_, item)| item).collect::<Vec<_>>();
    let mut level = items.iter().map(|(depth, _)| *depth).min();
    while let Some(now) = level {
        let groups = groups_at(&items, now);
        let only = |kept: &[Range<usize>]| {
            let mut rest = items.clone();
            for group in groups.iter().rev().filter(|group| !kept.contains(group)) {
                rest.drain(group.clone());
            }
            rest
        };
        items = only(&list(groups.clone(), |kept| holds(&bare(only(kept))))?);
        let depths = items.iter().map(|(depth, _)| *depth);
        level = depths.filter(|depth| *depth > now).min();
    }
    Ok(bare(items))
}

fn groups_at<T>(items: &[(usize, T)], level: usize) -> Vec<Range<usize>> {
    let group = |start: usize| {
        let inner = items[start + 1..].iter();
        start..start + 1 + inner.take_while(|(depth, _)| *depth > level).count()
    };
    let starts = (0..items.len()).filter(|start| items[*start].0 == level);
    starts.map(group).collect()
}

/// The least number in `range` that holds, or else its end, which is taken to hold. It bisects, so
/// where larger numbers do not all hold, it may miss a lesser one.
pub fn number<E>(
    mut range: Range<usize>,
    mut holds: impl FnMut(usize) -> Result<bool, E>,
) -> Result<usize, E> {
    // Mostly the number does not matter at all.
    let mut candidate = range.start;
    while !range.is_empty() {
        if holds(candidate)? {
            range.end = candidate;
        } else {
            range.start = candidate + 1;
        }
        candidate = range.start.midpoint(range.end);
    }
    Ok(range.end)
}
