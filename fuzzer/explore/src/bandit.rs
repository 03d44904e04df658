//! A multi-armed bandit, which prefers the options that have lately found most for their cost.

use crate::rng::Rng;

/// Each arm starts with this much reward at the average rate, so that one lucky find counts little.
const PRIOR_REWARD: f64 = 3.0;
/// The limits of a score. An arm that finds nothing on this screen may be what the next one needs.
const BOUNDS: (f64, f64) = (0.1, 4.0);
/// A reward counts half after this much further cost.
const HALF_LIFE: f64 = 60_000.0;
/// Costs are capped at this, because a hang is slow but is also a finding.
const MAX_COST: u32 = 1000;

/// An arm's mean cost is that of about its last hundred uses.
const USE_DECAY: f64 = 0.99;
const USUAL_COST: f64 = 3.0;
/// One slow use must not make an arm so rare that its mean never recovers.
const MAX_USUAL_COST: u32 = 100;

/// Sums of rewards and costs, in which older ones count less.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub reward: f64,
    pub cost: f64,
}

impl Tally {
    pub fn add(&mut self, cost: f64, reward: f64) {
        self.cost += cost;
        self.reward += reward;
    }

    pub fn decay(&mut self, factor: f64) {
        self.cost *= factor;
        self.reward *= factor;
    }
}

/// The recent rewards and costs of several arms, which are numbered from 0.
#[derive(Default)]
pub struct Rewards {
    arms: Vec<Tally>,
    total: Tally,
    adapts: bool,
}

impl Rewards {
    /// Unless `adapts` is set, nothing is recorded and every arm keeps the score 1.
    pub fn new(adapts: bool) -> Self {
        Self {
            adapts,
            ..Self::default()
        }
    }

    /// Returns an arm's reward per cost, relative to the average of all arms.
    pub fn score(&self, arm: usize) -> f64 {
        let own = self.arms.get(arm).copied().unwrap_or_default();
        let expected = own.cost * self.total.reward / self.total.cost.max(1.0);
        ((own.reward + PRIOR_REWARD) / (expected + PRIOR_REWARD)).clamp(BOUNDS.0, BOUNDS.1)
    }

    /// Records what one use of an arm has cost and found.
    pub fn record(&mut self, arm: usize, cost: u32, reward: f64) {
        if !self.adapts {
            return;
        }
        let cost = f64::from(cost.min(MAX_COST));
        if arm >= self.arms.len() {
            self.arms.resize(arm + 1, Tally::default());
        }
        let factor = 0.5_f64.powf(cost / HALF_LIFE);
        for tally in self.arms.iter_mut().chain([&mut self.total]) {
            tally.decay(factor);
        }
        self.arms[arm].add(cost, reward);
        self.total.add(cost, reward);
    }
}

/// Chooses among a fixed set of arms, each of which has a base share of the choices.
pub(crate) struct Bandit<T> {
    shares: Vec<(T, u8)>,
    rewards: Rewards,
    /// If the shares are of time and not of choices: for each arm, its cost and the number of its uses.
    uses: Option<Vec<(f64, f64)>>,
}

impl<T: Copy + PartialEq> Bandit<T> {
    /// There must be at least one arm.
    pub fn new(shares: impl IntoIterator<Item = (T, u8)>, adapts: bool) -> Self {
        Self {
            shares: shares.into_iter().collect(),
            rewards: Rewards::new(adapts),
            uses: None,
        }
    }

    /// Makes the shares be of time, if `is_on`. With direct input, one arm may cost a hundred times
    /// as much as another, and would otherwise leave it no time.
    pub fn sharing_time(mut self, is_on: bool) -> Self {
        self.uses = is_on.then(|| vec![(USUAL_COST, 1.0); self.shares.len()]);
        self
    }

    /// Chooses an arm. `fitness` scales each arm's chance for this one choice.
    pub fn choose(&self, rng: &mut Rng, fitness: impl Fn(T) -> f64) -> T {
        let mut weights = Vec::new();
        for (index, (arm, share)) in self.shares.iter().enumerate() {
            let (cost, count) = self.uses.as_ref().map_or((1.0, 1.0), |uses| uses[index]);
            let share = f64::from(*share) * count / cost;
            weights.push(share * self.rewards.score(index) * fitness(*arm));
        }
        self.shares[rng.weighted_index(&weights)].0
    }

    pub fn record(&mut self, arm: T, cost: u32, reward: f64) {
        self.record_part(arm, cost, reward, true);
    }

    /// Like [`Self::record`], for a use that is recorded in several parts.
    pub fn record_part(&mut self, arm: T, cost: u32, reward: f64, is_first: bool) {
        if let Some(index) = self.shares.iter().position(|(known, _)| *known == arm) {
            self.rewards.record(index, cost, reward);
            if let Some((all, count)) = self.uses.as_mut().map(|uses| &mut uses[index]) {
                if is_first {
                    (*all, *count) = (*all * USE_DECAY, *count * USE_DECAY + 1.0);
                }
                *all += f64::from(cost.min(MAX_USUAL_COST));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Counts `b` among 1000 choices, when both arms find as much but `b` costs ten times more.
    fn choices_of_b(adapts: bool) -> usize {
        let (mut bandit, mut rng) = (Bandit::new([('a', 1), ('b', 1)], adapts), Rng::new(1));
        for _ in 0..50 {
            bandit.record('a', 10, 1.0);
            bandit.record('b', 100, 1.0);
        }
        (0..1000)
            .filter(|_| bandit.choose(&mut rng, |_| 1.0) == 'b')
            .count()
    }

    #[test]
    fn shares_of_time_give_a_cheap_arm_more_turns() {
        let mut bandit = Bandit::new([('a', 1), ('b', 1)], false).sharing_time(true);
        for _ in 0..500 {
            bandit.record('a', 1, 0.0);
            bandit.record('b', 9, 0.0);
        }
        let mut rng = Rng::new(1);
        let of_b = (0..1000).filter(|_| bandit.choose(&mut rng, |_| 1.0) == 'b');
        assert!((70..130).contains(&of_b.count()));
    }

    #[test]
    fn an_expensive_arm_becomes_rare_but_stays() {
        assert!((50..200).contains(&choices_of_b(true)));
        assert!((450..550).contains(&choices_of_b(false)));
    }
}
