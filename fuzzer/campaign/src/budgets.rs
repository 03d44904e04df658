//! How much of a worker's time the stages beside the search may take.
//!
//! A stage earns its budget from the runs of the search, and is charged after each of its own. Once it
//! is overdrawn it waits, even in the middle of a task, until the search has earned its allowance back.
//! So from the start it is never ahead of its share by more than a small reserve and one run.
//!
//! There are two budgets. The one in estimated costs is the tighter. The one in measured time steps in
//! if a stage is far slower than was estimated.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The stages that have a budget.
#[derive(Clone, Copy, Debug)]
pub enum Account {
    Solving,
    Trimming,
    Sync,
    RealInput,
    Hints,
    Stored,
    Laws,
    Properties,
}

const ACCOUNTS: usize = 8;

/// What a stage earns for each unit of the search's estimated cost.
const USUAL_RATE: f64 = 0.5;
/// Solving's rate is the least while the search keeps finding new code, which is then the better use
/// of the time. It grows to the most as the search spends this much without a find.
const SOLVING_RATES: [f64; 2] = [0.125, 1.0];
const LONG_WITHOUT_FIND: f64 = 1000.0;
/// Direct walks at first find new code every few actions, which no other stage can match. With measured
/// costs, each rate therefore shrinks, down to this part, as finds come closer than this.
const LEAST_PART: f64 = 0.12;
const SLOW_FINDS: f64 = 2000.0;
/// Finds count half after this much further cost.
const HALF_LIFE: f64 = 3000.0;
/// Real input finds the bugs of hovering, focus and drawing, and shows how far direct input is from it.
const REAL_INPUT_RATE: f64 = 0.15;
/// With this, the laws that need no set-up take less than 15% of a campaign.
const LAW_RATE: f64 = 0.17;
/// Stored entries reach code much sooner than a search could find it again.
const STORED_RATE: f64 = 3.0;
/// A stage's runs may be this much slower for their estimates than the search's, before measured time counts.
const TOLERANCE: f64 = 2.0;

/// Amounts are in milliseconds, estimated or measured.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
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

/// Which of the two budgets count.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Basis {
    Both,
    /// For a repeatable campaign. On a loaded machine, measured time would step in at random.
    Estimates,
    /// For inputs of bytes, whose runs have no estimate.
    Time,
    /// Measured time stands in for the estimates.
    Measured,
}

/// What some runs of the search have cost, in milliseconds, and found.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Earnings {
    pub cost: f64,
    pub reward: f64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Budgets {
    basis: Basis,
    /// What the laws earn from all other stages alike, if the user has given them a share.
    law_rate: Option<f64>,
    /// For each account.
    accounts: [[Budget; 2]; ACCOUNTS],
    earnings: [Earnings; ACCOUNTS],
    /// The search's estimated cost since it last found new code.
    since_find: f64,
    recent_cost: f64,
    /// How many entries with new code it has found for that cost.
    recent_finds: f64,
}

impl Budgets {
    pub fn new(basis: Basis) -> Self {
        Self {
            basis,
            law_rate: None,
            accounts: [[ESTIMATED, MEASURED]; ACCOUNTS],
            earnings: Default::default(),
            since_find: 0.0,
            recent_cost: 0.0,
            recent_finds: 0.0,
        }
    }

    /// Gives the laws a percentage, below 100, of all that is spent.
    pub fn set_law_share(&mut self, percent: u8) {
        let rate = f64::from(percent) / f64::from(100 - percent);
        self.law_rate = Some(rate);
        for budget in &mut self.accounts[Account::Laws as usize] {
            budget.reserve *= (rate / LAW_RATE).max(1.0);
        }
    }

    /// Whether a stage may have a run now.
    pub fn allows(&self, account: Account) -> bool {
        let budgets = &self.accounts[account as usize];
        budgets.iter().all(|budget| !budget.is_overdrawn)
    }

    /// Returns the estimate, the time, and that of the two by which stages compare their yields.
    fn amounts(&self, estimate: u32, time: Duration) -> (f64, f64, f64) {
        let (estimate, time) = (f64::from(estimate), time.as_secs_f64() * 1000.0);
        match self.basis {
            Basis::Both => (estimate, time, estimate),
            Basis::Estimates => (estimate, 0.0, estimate),
            Basis::Measured => (time, 0.0, time),
            Basis::Time => (0.0, time, time),
        }
    }

    /// Credits every stage for a run of the search.
    pub fn earn(&mut self, estimate: u32, time: Duration, reward: f64) {
        let (estimate, time, cost) = self.amounts(estimate, time);
        let [least, most] = SOLVING_RATES;
        let mut rates = [USUAL_RATE; ACCOUNTS];
        rates[Account::RealInput as usize] = REAL_INPUT_RATE;
        rates[Account::Solving as usize] =
            (most * self.since_find / LONG_WITHOUT_FIND).clamp(least, most);
        let decay = 0.5_f64.powf(cost / HALF_LIFE);
        self.recent_cost = self.recent_cost * decay + cost;
        self.recent_finds *= decay;
        if let Basis::Measured = self.basis {
            let part = (self.cost_per_find() / SLOW_FINDS).clamp(LEAST_PART, 1.0);
            rates = rates.map(|rate| rate * part);
        }
        rates[Account::Stored as usize] = STORED_RATE;
        rates[Account::Properties as usize] = USUAL_RATE;
        // They find other bugs than the search does, so they only give way to it in part.
        let usual = LAW_RATE * (rates[Account::Laws as usize] / USUAL_RATE).max(0.6);
        rates[Account::Laws as usize] = self.law_rate.unwrap_or(usual);
        let mut time_rates = rates.map(|rate| TOLERANCE * rate.max(USUAL_RATE));
        // Their share is a promise about time.
        time_rates[Account::Laws as usize] = self.law_rate.unwrap_or(LAW_RATE);
        for (index, [estimated, measured]) in self.accounts.iter_mut().enumerate() {
            estimated.earn(rates[index] * estimate);
            measured.earn(time_rates[index] * time);
        }
        for earnings in &mut self.earnings {
            earnings.cost += cost;
            earnings.reward += reward;
        }
        self.since_find += estimate;
    }

    /// Notes that the search has added so many entries with new code.
    pub fn record_finds(&mut self, count: u32) {
        self.recent_finds += f64::from(count);
        if count > 0 {
            self.since_find = 0.0;
        }
    }

    /// The search's recent cost for each entry with new code.
    fn cost_per_find(&self) -> f64 {
        self.recent_cost / self.recent_finds.max(f64::EPSILON)
    }

    /// Whether the search has found new code often of late.
    pub fn is_finding(&self) -> bool {
        self.cost_per_find() < SLOW_FINDS
    }

    /// What the search has done since this was last asked for the same account.
    pub fn take_earnings(&mut self, account: Account) -> Earnings {
        std::mem::take(&mut self.earnings[account as usize])
    }

    /// Charges a stage for a run. Returns its cost, in the unit of [`Earnings`].
    pub fn spend(&mut self, account: Account, estimate: u32, time: Duration) -> f64 {
        let (estimate, time, cost) = self.amounts(estimate, time);
        let [estimated, measured] = &mut self.accounts[account as usize];
        estimated.spend(estimate);
        measured.spend(time);
        if let Some(rate) = self.law_rate.filter(|_| !matches!(account, Account::Laws)) {
            let [estimated, measured] = &mut self.accounts[Account::Laws as usize];
            estimated.earn(rate * estimate);
            measured.earn(rate * time);
        }
        cost
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALL: [Account; 3] = [Account::Solving, Account::Trimming, Account::Sync];
    /// A run's estimate, and the milliseconds that it takes.
    type Run = (u32, u64);
    const SEARCH: Run = (100, 100);

    /// Who has each of 2,000 turns, if these stages always have work. Nothing stands for the search.
    fn turns(
        budgets: &mut Budgets,
        stages: &[Account],
        (estimate, time): Run,
        search_finds: bool,
    ) -> Vec<Option<usize>> {
        let turn = |_| {
            let next = stages.iter().position(|stage| budgets.allows(*stage));
            match next {
                Some(index) => {
                    _ = budgets.spend(stages[index], estimate, Duration::from_millis(time));
                }
                None => budgets.earn(SEARCH.0, Duration::from_millis(SEARCH.1), 0.0),
            }
            budgets.record_finds(search_finds.into());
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
                let turns = turns(&mut Budgets::new(Basis::Both), &ALL, run, search_finds);
                assert!(greatest_lead(&turns, run.1, times) <= 1000 + run.1);
            }
        }
    }

    #[test]
    fn solving_gets_a_ninth_while_the_search_finds_and_else_half() {
        for (search_finds, expected) in [(true, 2000 / 9), (false, 2000 / 2)] {
            let budgets = &mut Budgets::new(Basis::Both);
            let turns = turns(budgets, &[Account::Solving], SEARCH, search_finds);
            assert_eq!(turns[..2], [Some(0), None]);
            assert!(turns.iter().flatten().count().abs_diff(expected) < 10);
        }
    }

    #[test]
    fn the_laws_get_the_share_that_they_are_given_beside_any_other_stages() {
        for percent in [5, 70, 90] {
            let budgets = &mut Budgets::new(Basis::Both);
            budgets.set_law_share(percent);
            let turns = turns(budgets, &[Account::Laws, ALL[0], ALL[1]], SEARCH, false);
            let own = turns.iter().filter(|turn| **turn == Some(0)).count();
            assert!(own.abs_diff(20 * usize::from(percent)) < 20, "{own}");
        }
    }

    #[test]
    fn a_long_rest_earns_no_long_turn() {
        let mut budgets = Budgets::new(Basis::Both);
        turns(&mut budgets, &[], SEARCH, true);
        let turns = turns(&mut budgets, &ALL, (0, 300), true);
        assert!(greatest_lead(&turns, 300, 1) <= 2000 + 300);
    }

    #[test]
    fn measured_times_change_no_turn_near_the_estimates_or_in_a_repeatable_campaign() {
        let turns = |basis, time| turns(&mut Budgets::new(basis), &ALL[..2], (20, time), false);
        assert_eq!(turns(Basis::Both, 5), turns(Basis::Both, 39));
        assert_ne!(turns(Basis::Both, 5), turns(Basis::Both, 5000));
        assert_eq!(turns(Basis::Both, 5), turns(Basis::Estimates, 5000));
    }
}
