//! Choosing among ways to search, by what each has lately found for its cost.

use crate::rng::Rng;

/// Each way starts as if it had made this many finds at the common rate, so that luck counts little.
const ASSUMED_FINDS: f64 = 3.0;
/// No way is chosen less or more often than this, against its usual share. What finds nothing now
/// may be what the next screen needs.
const BOUNDS: (f64, f64) = (0.1, 4.0);
/// What was found this long ago, in milliseconds of cost, counts half.
const HALF_LIFE: f64 = 60_000.0;
/// A hang is a find of its own, and counts as no dearer than this.
const DEAREST: u32 = 1000;

#[derive(Clone, Copy, Default)]
struct Tally {
    finds: f64,
    cost: f64,
}

/// What each of several ways, which are numbered from 0, has found and cost.
pub struct Rewards {
    ways: Vec<Tally>,
    all: Tally,
    adapts: bool,
}

impl Rewards {
    /// Unless it `adapts`, every way keeps the merit 1.
    pub fn new(adapts: bool) -> Self {
        Self {
            ways: Vec::new(),
            all: Tally::default(),
            adapts,
        }
    }

    /// How a way's finds for its cost compare with those of all.
    pub fn score(&self, way: usize) -> f64 {
        let own = self.ways.get(way).copied().unwrap_or_default();
        let expected = own.cost * self.all.finds / self.all.cost.max(1.0);
        ((own.finds + ASSUMED_FINDS) / (expected + ASSUMED_FINDS)).clamp(BOUNDS.0, BOUNDS.1)
    }

    pub fn record(&mut self, way: usize, cost: u32, finds: f64) {
        if !self.adapts {
            return;
        }
        let cost = cost.min(DEAREST);
        self.ways
            .resize(self.ways.len().max(way + 1), Tally::default());
        let fading = 0.5_f64.powf(f64::from(cost) / HALF_LIFE);
        for tally in self.ways.iter_mut().chain([&mut self.all]) {
            tally.finds *= fading;
            tally.cost *= fading;
        }
        for tally in [&mut self.ways[way], &mut self.all] {
            tally.finds += finds;
            tally.cost += f64::from(cost);
        }
    }
}

/// A fixed choice of ways, each with its usual share.
pub struct Bandit<T> {
    shares: Vec<(T, u8)>,
    yields: Rewards,
}

impl<T: Copy + PartialEq> Bandit<T> {
    /// There must be at least one way.
    pub fn new(shares: impl IntoIterator<Item = (T, u8)>, adapts: bool) -> Self {
        Self {
            shares: shares.into_iter().collect(),
            yields: Rewards::new(adapts),
        }
    }

    /// `fitness` scales each way's chance for this one choice.
    pub fn choose(&self, rng: &mut Rng, fitness: impl Fn(T) -> f64) -> T {
        let ways = self.shares.iter().enumerate();
        let weights = ways.map(|(index, (way, share))| {
            f64::from(*share) * self.yields.score(index) * fitness(*way)
        });
        self.shares[rng.weighted_index(&weights.collect::<Vec<_>>())].0
    }

    pub fn record(&mut self, way: T, cost: u32, finds: f64) {
        if let Some(index) = self.shares.iter().position(|(known, _)| *known == way) {
            self.yields.record(index, cost, finds);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often `b` is among 1000 choices, when both find as much but `b` costs ten times more.
    fn choices_of_b(adapts: bool) -> usize {
        let (mut odds, mut rng) = (Bandit::new([('a', 1), ('b', 1)], adapts), Rng::new(1));
        for _ in 0..50 {
            odds.record('a', 10, 1.0);
            odds.record('b', 100, 1.0);
        }
        (0..1000)
            .filter(|_| odds.choose(&mut rng, |_| 1.0) == 'b')
            .count()
    }

    #[test]
    fn a_dear_way_becomes_rare_but_stays() {
        assert!((50..200).contains(&choices_of_b(true)));
        assert!((450..550).contains(&choices_of_b(false)));
    }
}
