//! The seeded random generator of the search, with the kinds of choices that it makes.

use std::ops::{Range, RangeInclusive};

/// The random generator of the search. Equal seeds give equal choices.
#[derive(Clone, Debug)]
pub struct Rng(fastrand::Rng);

impl Rng {
    /// Creates a generator from a seed.
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// Returns 64 random bits.
    pub fn bits(&mut self) -> u64 {
        self.0.u64(..)
    }

    /// Returns a number below `limit`, or 0 if `limit` is 0.
    pub fn below(&mut self, limit: usize) -> usize {
        self.0.usize(..limit.max(1))
    }

    /// Returns true once in `chances` calls, on average.
    pub fn one_in(&mut self, chances: usize) -> bool {
        self.below(chances) == 0
    }

    /// Returns true with a probability from 0 to 1.
    pub(crate) fn with_chance(&mut self, chance: f64) -> bool {
        self.0.f64() < chance
    }

    /// Returns a value of a range.
    pub fn within<T>(&mut self, range: RangeInclusive<T>) -> T
    where
        RangeInclusive<T>: ExactSizeIterator<Item = T>,
        T: Copy,
    {
        let (start, index) = (*range.start(), self.below(range.len()));
        range.into_iter().nth(index).unwrap_or(start)
    }

    /// Returns one of `choices`, which must not be empty.
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Returns one of `choices`, which must not be empty, in proportion to its weight.
    pub(crate) fn weighted<T: Copy>(&mut self, choices: &[(T, usize)]) -> T {
        let roll = self.below(choices.iter().map(|(_, weight)| weight).sum());
        let mut passed = 0;
        let index = choices.iter().position(|(_, weight)| {
            passed += weight;
            roll < passed
        });
        choices[index.unwrap_or(0)].0
    }

    /// Returns an index in proportion to its weight, or 0 if there are no weights.
    pub fn weighted_index(&mut self, weights: &[f64]) -> usize {
        let mut roll = self.0.f64() * weights.iter().sum::<f64>();
        let index = weights.iter().position(|weight| {
            roll -= weight;
            roll < 0.0
        });
        index.unwrap_or(0)
    }

    /// Returns one of `choices`, if there are any.
    pub fn any<'a, T>(&mut self, choices: &'a [T]) -> Option<&'a T> {
        choices.get(self.below(choices.len()))
    }

    /// Returns up to `longest` consecutive indices below `length`, and at least one if possible.
    pub(crate) fn subrange(&mut self, length: usize, longest: usize) -> Range<usize> {
        let start = self.below(length);
        start..length.min(start + 1 + self.below(longest))
    }
}
