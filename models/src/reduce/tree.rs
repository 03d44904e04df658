//! Hierarchical delta debugging as a value that is told the outcome of each test.
//!
//! A caller can copy it, tell the copy an outcome that it only expects, and so test later candidates
//! early. The result does not depend on how many tests run at once.

use std::ops::Range;
use std::sync::Arc;

/// Halving up to so many siblings would take more tests than trying each.
const FEW: usize = 3;

/// For each item, the index after the last one that belongs to it. An item belongs to the nearest
/// earlier one that is less deep.
pub fn subtree_ends(depths: &[usize]) -> Vec<usize> {
    let (mut ends, mut open) = (vec![depths.len(); depths.len()], Vec::new());
    for (index, depth) in depths.iter().enumerate() {
        while let Some(closed) = open.pop_if(|last| depths[*last] >= *depth) {
            ends[closed] = index;
        }
        open.push(index);
    }
    ends
}

#[derive(Clone)]
enum Step {
    /// Keeps only the marked items.
    Guess(Arc<[bool]>),
    /// Removes some siblings, with all that belongs to them.
    Remove(Range<usize>),
    /// Removes an item, and keeps what belongs to it.
    Unwrap(usize),
}

/// The state of a reduction of nested items.
///
/// The first pass halves each list of siblings. It goes depth first and from the end, so that the
/// uses of a definition are gone before the definition is tried. Further passes try each item alone,
/// in alternating directions, until one pass removes nothing.
#[derive(Clone)]
pub struct TreeReduction {
    ends: Arc<[usize]>,
    kept: Vec<bool>,
    /// The next step comes last.
    steps: Vec<Step>,
    passes: usize,
    has_shrunk: bool,
}

impl TreeReduction {
    /// Starts with all items. Each guess marks items that may be enough, and the first guess that
    /// holds is taken.
    pub fn new(depths: &[usize], guesses: Vec<Vec<bool>>) -> Self {
        let guesses = guesses.into_iter().rev().map(|one| Step::Guess(one.into()));
        let mut reduction = Self {
            ends: subtree_ends(depths).into(),
            kept: vec![true; depths.len()],
            steps: vec![Step::Remove(0..depths.len())],
            passes: 0,
            has_shrunk: false,
        };
        reduction.steps.extend(guesses);
        reduction.skip_idle_steps();
        reduction
    }

    /// Whether each item is in the candidate to test next. There is none when the work is done.
    pub fn candidate(&self) -> Option<Vec<bool>> {
        let mut kept = self.kept.clone();
        match self.steps.last()? {
            Step::Guess(guess) => {
                let pairs = kept.iter_mut().zip(guess.iter());
                pairs.for_each(|(own, is_wanted)| *own &= is_wanted);
            }
            Step::Remove(range) => kept[range.clone()].fill(false),
            Step::Unwrap(item) => kept[*item] = false,
        }
        Some(kept)
    }

    /// Goes on to the next candidate, given whether the present one holds.
    pub fn advance(&mut self, holds: bool) {
        if let Some(candidate) = holds.then(|| self.candidate()).flatten() {
            (self.kept, self.has_shrunk) = (candidate, true);
            self.steps.pop();
            self.steps.retain(|step| !matches!(step, Step::Guess(_)));
        } else if let Some(Step::Remove(range)) = self.steps.pop() {
            match self.roots(range)[..] {
                [only] => {
                    let inner = Step::Remove(only + 1..self.ends[only]);
                    self.steps.extend([Step::Unwrap(only), inner]);
                }
                ref roots => self.split(roots),
            }
        }
        self.skip_idle_steps();
    }

    /// The outermost items that are left in a range.
    fn roots(&self, mut range: Range<usize>) -> Vec<usize> {
        let mut roots = Vec::new();
        while let Some(root) = range.find(|item| self.kept[*item]) {
            roots.push(root);
            range.start = self.ends[root];
        }
        roots
    }

    fn split(&mut self, roots: &[usize]) {
        let is_halved = self.passes == 0 && roots.len() > FEW;
        let parts = roots.chunks(if is_halved {
            roots.len().div_ceil(2)
        } else {
            1
        });
        let parts = parts.map(|part| Step::Remove(part[0]..self.ends[part[part.len() - 1]]));
        if self.passes.is_multiple_of(2) {
            self.steps.extend(parts);
        } else {
            self.steps.extend(parts.rev());
        }
    }

    /// Drops the steps that have nothing to do, and starts another pass where one is due.
    fn skip_idle_steps(&mut self) {
        loop {
            let has_any = |range: Range<usize>| self.kept[range].contains(&true);
            let is_idle = match self.steps.last() {
                Some(Step::Guess(_)) => self.candidate().as_ref() == Some(&self.kept),
                Some(Step::Remove(range)) => !has_any(range.clone()),
                None if std::mem::take(&mut self.has_shrunk) => {
                    self.passes += 1;
                    self.split(&self.roots(0..self.kept.len()));
                    continue;
                }
                Some(Step::Unwrap(_)) | None => false,
            };
            if !is_idle {
                return;
            }
            self.steps.pop();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The items that are left, and the number of different candidates.
    fn reduce(
        depths: &[usize],
        guesses: Vec<Vec<bool>>,
        holds: impl Fn(&[bool]) -> bool,
    ) -> (Vec<usize>, usize) {
        let mut reduction = TreeReduction::new(depths, guesses);
        let mut tested = std::collections::HashSet::new();
        while let Some(candidate) = reduction.candidate() {
            reduction.advance(holds(&candidate));
            tested.insert(candidate);
        }
        let left = (0..depths.len()).filter(|item| reduction.kept[*item]);
        (left.collect(), tested.len())
    }

    #[test]
    fn few_items_are_found_among_many_in_few_tests() {
        let depths: Vec<_> = (0..1000).map(|item| (item % 10).min(2)).collect();
        let needs_two = |kept: &[bool]| kept[123] && kept[877];
        let (left, tests) = reduce(&depths, Vec::new(), needs_two);
        assert!(left == [123, 877] && tests < 60, "{left:?} {tests}");

        let guess = |items: &[usize]| (0..1000).map(|item| items.contains(&item)).collect();
        let guesses = vec![guess(&[123]), guess(&[5, 123, 877]), guess(&[5, 6])];
        let (left, tests) = reduce(&depths, guesses, needs_two);
        assert!(left == [123, 877] && tests < 10, "{left:?} {tests}");
    }

    #[test]
    fn a_chain_of_uses_goes_in_either_direction() {
        let backward = |kept: &[bool]| kept[0] && kept.is_sorted_by(|one, other| one >= other);
        let forward = |kept: &[bool]| kept[99] && kept.is_sorted();
        assert_eq!(reduce(&[0; 100], Vec::new(), backward).0, [0]);
        let (left, tests) = reduce(&[0; 100], Vec::new(), forward);
        assert!(left == [99] && tests < 300, "{left:?} {tests}");
    }

    #[test]
    fn no_single_item_can_go_from_a_result() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let depths: Vec<_> = (0..random.usize(1..20))
                .map(|_| random.usize(..4))
                .collect();
            let mut any = || random.usize(..depths.len());
            let (needed, uses) = (any(), [(); 8].map(|()| (any(), any())));
            let holds = |kept: &[bool]| {
                kept[needed] && uses.iter().all(|(user, used)| !kept[*user] || kept[*used])
            };
            let (left, _) = reduce(&depths, Vec::new(), holds);
            let without = |gone| -> Vec<_> {
                let is_kept = |item| left.contains(&item) && Some(item) != gone;
                (0..depths.len()).map(is_kept).collect()
            };
            assert!(holds(&without(None)));
            assert!(left.iter().all(|item| !holds(&without(Some(*item)))));
        }
    }
}
