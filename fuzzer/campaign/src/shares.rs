//! How much of a worker's time the stages beside the search may take.
//!
//! A stage earns its budget from the runs of the search, and is charged after each of its own. Once it
//! is overdrawn it waits, even in the middle of a task, until the search has earned its allowance back.
//! So from the start it is never ahead of its share by more than a small reserve and one run.
//!
//! There are two budgets. The one in estimated costs is the tighter, so that two campaigns with one seed
//! take the same turns. The one in measured time steps in if a stage is far slower than was estimated,
//! and is the only one for runs that have no estimate.

use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug)]
pub enum Stage {
    /// With probing.
    Solving,
    Trimming,
    /// Running what other workers, instances and machines have found.
    Sync,
}

/// What a stage earns for each unit of the search's estimated cost.
const USUAL_RATE: f64 = 0.5;
/// Solving's rate is the least while the search keeps finding new code, which is then the better use
/// of the time. It grows to the most as the search spends this much without a find.
const SOLVING_RATES: [f64; 2] = [0.125, 1.0];
const LONG_WITHOUT_FIND: f64 = 1000.0;
/// A stage's runs may be this much slower for their estimates than the search's, before measured time counts.
const TOLERANCE: f64 = 2.0;

/// Amounts are in milliseconds, estimated or measured.
#[derive(Clone, Copy)]
struct Budget {
    /// What it must have to go on after a wait. Shorter turns would change documents and checkpoints
    /// too often.
    allowance: f64,
    /// The most that it can save up.
    reserve: f64,
    balance: f64,
    is_overdrawn: bool,
}

/// It starts empty, so the search has its first turn after one run of the stage.
const ESTIMATED: Budget = Budget {
    allowance: 100.0,
    reserve: 1000.0,
    balance: 0.0,
    is_overdrawn: false,
};
/// It starts with enough for the hiccups of a busy machine.
const MEASURED: Budget = Budget {
    allowance: 250.0,
    reserve: 2000.0,
    balance: 1000.0,
    is_overdrawn: false,
};

impl Budget {
    fn earn(&mut self, amount: f64) {
        self.balance = self.reserve.min(self.balance + amount);
        self.is_overdrawn &= self.balance < self.allowance;
    }

    fn spend(&mut self, amount: f64) {
        self.balance -= amount;
        self.is_overdrawn |= self.balance < 0.0;
    }
}

pub struct Shares {
    /// For each stage.
    budgets: [[Budget; 2]; 3],
    /// The search's estimated cost since it last found new code.
    since_find: f64,
    /// The time up to here has been accounted for.
    mark: Instant,
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

impl Shares {
    pub fn new() -> Self {
        Self {
            budgets: [[ESTIMATED, MEASURED]; 3],
            since_find: 0.0,
            mark: Instant::now(),
        }
    }

    /// Whether a stage may have a run now.
    pub fn allows(&self, stage: Stage) -> bool {
        self.budgets[stage as usize]
            .iter()
            .all(|budget| !budget.is_overdrawn)
    }

    /// Returns the time since the last call of this, `earn` or `spend`, and counts it for nobody.
    pub fn lap(&mut self) -> Duration {
        let began = std::mem::replace(&mut self.mark, Instant::now());
        self.mark - began
    }

    /// Counts that time and an estimated cost for the search.
    pub fn earn(&mut self, estimate: u32) -> Duration {
        let time = self.lap();
        self.credit(estimate, time);
        time
    }

    /// Notes that the search has found new code.
    pub fn note_find(&mut self) {
        self.since_find = 0.0;
    }

    /// Counts that time and an estimated cost for a stage.
    pub fn spend(&mut self, stage: Stage, estimate: u32) -> Duration {
        let time = self.lap();
        self.debit(stage, estimate, time);
        time
    }

    fn credit(&mut self, estimate: u32, time: Duration) {
        self.since_find += f64::from(estimate);
        let [least, most] = SOLVING_RATES;
        let mut rates = [USUAL_RATE; 3];
        rates[Stage::Solving as usize] =
            (most * self.since_find / LONG_WITHOUT_FIND).clamp(least, most);
        for ([estimated, measured], rate) in self.budgets.iter_mut().zip(rates) {
            estimated.earn(rate * f64::from(estimate));
            measured.earn(TOLERANCE * rate.max(USUAL_RATE) * milliseconds(time));
        }
    }

    fn debit(&mut self, stage: Stage, estimate: u32, time: Duration) {
        let [estimated, measured] = &mut self.budgets[stage as usize];
        estimated.spend(estimate.into());
        measured.spend(milliseconds(time));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALL: [Stage; 3] = [Stage::Solving, Stage::Trimming, Stage::Sync];
    /// A run's estimate, and the milliseconds that it takes.
    type Run = (u32, u64);
    const SEARCH: Run = (100, 100);

    /// Who has each of 2,000 turns, if these stages always have work. Nothing stands for the search.
    fn turns(
        shares: &mut Shares,
        stages: &[Stage],
        (estimate, time): Run,
        search_finds: bool,
    ) -> Vec<Option<usize>> {
        let turn = |_| {
            let next = stages.iter().position(|stage| shares.allows(*stage));
            match next {
                Some(index) => shares.debit(stages[index], estimate, Duration::from_millis(time)),
                None => shares.credit(SEARCH.0, Duration::from_millis(SEARCH.1)),
            }
            if search_finds {
                shares.note_find();
            }
            next
        };
        (0..2000).map(turn).collect()
    }

    /// The most milliseconds by which any stage has ever been ahead of so many times the search's.
    fn greatest_lead(turns: &[Option<usize>], time: u64, times: u64) -> u64 {
        let (mut search, mut stages, mut lead) = (0, [0_u64; 3], 0);
        for turn in turns {
            match *turn {
                Some(index) => {
                    stages[index] += time;
                    lead = lead.max(stages[index].saturating_sub(times * search));
                }
                None => search += SEARCH.1,
            }
        }
        assert!(stages.iter().all(|spent| *spent > 0));
        lead
    }

    #[test]
    fn no_stage_is_ever_far_ahead_however_slow_its_runs_are() {
        for (search_finds, times) in [(true, 1), (false, 2)] {
            for run in [(0, 20), (0, 5000), (20, 20), (20, 300), (20, 5000)] {
                let turns = turns(&mut Shares::new(), &ALL, run, search_finds);
                assert!(greatest_lead(&turns, run.1, times) <= 1000 + run.1);
            }
        }
    }

    #[test]
    fn solving_gets_a_ninth_while_the_search_finds_and_else_half() {
        for (search_finds, expected) in [(true, 2000 / 9), (false, 2000 / 2)] {
            let turns = turns(&mut Shares::new(), &[Stage::Solving], SEARCH, search_finds);
            assert_eq!(turns[..2], [Some(0), None]);
            assert!(turns.iter().flatten().count().abs_diff(expected) < 10);
        }
    }

    #[test]
    fn a_long_rest_earns_no_long_turn() {
        let mut shares = Shares::new();
        turns(&mut shares, &[], SEARCH, true);
        let turns = turns(&mut shares, &ALL, (0, 300), true);
        assert!(greatest_lead(&turns, 300, 1) <= 2000 + 300);
    }

    #[test]
    fn measured_times_change_no_turn_while_they_are_near_the_estimates() {
        let [quick, slow] =
            [5, 39].map(|time| turns(&mut Shares::new(), &ALL[..2], (20, time), false));
        assert_eq!(quick, slow);
    }
}
