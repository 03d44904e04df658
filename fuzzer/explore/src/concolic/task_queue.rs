//! What is waiting to be solved, and how much of a campaign that may take.

use std::collections::VecDeque;

/// Of all that is spent.
const LEAST_SHARE: f64 = 0.03;
const MOST_SHARE: f64 = 0.5;
/// At first all else finds so much that the stage would wait for long, however much it could find.
/// This too is spent in turns with the search.
const HEAD_START: f64 = 1000.0;
/// Of each rank. The oldest give way.
const MOST_WAITING: usize = 1024;

/// By the coverage that a case has brought, best first.
#[derive(Clone, Copy)]
pub enum Priority {
    /// Solving has made it, and it has reached new code.
    Solved,
    /// The search has made it, and it has reached new code.
    Found,
    /// It may have passed a branch that shows in no coverage, as in a loop.
    Rest,
}

/// Finds for each unit of cost, in which the past fades.
struct Yield {
    cost: f64,
    finds: f64,
    /// The cost after which a find counts for a third.
    memory: f64,
}

impl Yield {
    fn new(memory: f64) -> Self {
        Self {
            cost: 0.0,
            finds: 0.0,
            memory,
        }
    }

    fn record(&mut self, cost: f64, finds: f64) {
        self.fade(cost);
        (self.cost, self.finds) = (self.cost + cost, self.finds + finds);
    }

    fn fade(&mut self, cost: f64) {
        let kept = (-cost / self.memory).exp();
        (self.cost, self.finds) = (self.cost * kept, self.finds * kept);
    }

    /// What has not been tried is taken to make a find in four seconds.
    fn rate(&self) -> f64 {
        (self.finds + 0.5) / (self.cost + 2000.0)
    }
}

/// Costs are in rough milliseconds.
pub struct TaskQueue<T> {
    waiting: [VecDeque<T>; 3],
    /// Solving finds things in bursts, so it is remembered for longer.
    own: Yield,
    others: Yield,
    credit: f64,
    turns: usize,
}

impl<T> Default for TaskQueue<T> {
    fn default() -> Self {
        Self {
            waiting: Default::default(),
            own: Yield::new(20_000.0),
            others: Yield::new(5000.0),
            credit: HEAD_START,
            turns: 0,
        }
    }
}

impl<T> TaskQueue<T> {
    pub fn add(&mut self, rank: Priority, task: T) {
        let waiting = &mut self.waiting[rank as usize];
        waiting.truncate(MOST_WAITING - 1);
        waiting.push_front(task);
    }

    fn share(&self) -> f64 {
        let odds = (self.own.rate() / self.others.rate()).powi(2);
        (odds / (1.0 + odds)).clamp(LEAST_SHARE, MOST_SHARE)
    }

    /// Notes what the rest of the search has spent and found.
    pub fn earn(&mut self, cost: f64, finds: f64) {
        self.others.record(cost, finds);
        // Finds come easily at first, so old ones of the stage are no match for new ones of the rest.
        self.own.fade(cost);
        let share = self.share();
        self.credit = (self.credit + cost * share / (1.0 - share)).min(self.others.memory);
    }

    /// Notes what a task has.
    pub fn spend(&mut self, cost: f64, finds: f64) {
        self.own.record(cost, finds);
        self.credit -= cost;
    }

    /// The newest of the best rank, if there is time for it. The last rank gets every third turn.
    pub fn next(&mut self) -> Option<T> {
        if self.credit <= 0.0 {
            return None;
        }
        self.turns += 1;
        let order = if self.turns.is_multiple_of(3) {
            [0, 2, 1]
        } else {
            [0, 1, 2]
        };
        order
            .into_iter()
            .find_map(|rank| self.waiting[rank].pop_front())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With so many finds in each second, for solving and for the rest.
    fn share(own: f64, others: f64) -> f64 {
        let (mut agenda, mut turns) = (TaskQueue::default(), 0.0);
        for _ in 0..10_000 {
            agenda.add(Priority::Found, ());
            match agenda.next() {
                Some(()) => {
                    agenda.spend(100.0, own / 10.0);
                    turns += 1.0;
                }
                None => agenda.earn(100.0, others / 10.0),
            }
        }
        turns / 10_000.0
    }

    #[test]
    fn the_share_follows_the_yield() {
        let shares = [share(0.0, 1.0), share(0.5, 1.0), share(2.0, 1.0)];
        assert!(
            shares[0] < 0.06 && (0.1..0.3).contains(&shares[1]) && shares[2] > 0.45,
            "{shares:?}"
        );
    }
}
