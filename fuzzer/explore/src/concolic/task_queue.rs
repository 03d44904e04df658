//! Queues the inputs that wait to be solved, and gives solving a share of the campaign's time that
//! follows how much it finds compared with the rest of the search.

use std::collections::VecDeque;

use crate::bandit::Tally;

/// The limits of solving's share of the total cost.
const MIN_SHARE: f64 = 0.03;
const MAX_SHARE: f64 = 0.5;
/// Without this, solving would wait long for its first turn, because the search finds much at
/// first.
const INITIAL_CREDIT: f64 = 1000.0;
/// The limit for each priority. The oldest tasks are dropped.
const MAX_WAITING: usize = 1024;
/// The cost after which a reward has decayed to 1/e. Solving finds things in bursts, so its rewards
/// decay more slowly.
const SOLVING_DECAY: f64 = 20_000.0;
const SEARCH_DECAY: f64 = 5000.0;
/// Limits how long solving can run without a break.
const MAX_CREDIT: f64 = 5000.0;

/// The priority of a task, highest first.
#[derive(Clone, Copy)]
pub enum Priority {
    /// The input is a solution that has reached new code.
    Solved,
    /// The input comes from the search and has reached new code.
    Found,
    /// The input has reached no new code, but may have got further, for example in a loop.
    Rest,
}

/// Returns the reward per cost. The prior is one find in four seconds.
fn rate(tally: Tally) -> f64 {
    (tally.reward + 0.5) / (tally.cost + 2000.0)
}

/// Hands out tasks while solving has credit, which it earns as the rest of the search runs.
pub struct TaskQueue<T> {
    waiting: [VecDeque<T>; 3],
    solving: Tally,
    search: Tally,
    credit: f64,
    turns: usize,
}

impl<T> Default for TaskQueue<T> {
    fn default() -> Self {
        Self {
            waiting: Default::default(),
            solving: Tally::default(),
            search: Tally::default(),
            credit: INITIAL_CREDIT,
            turns: 0,
        }
    }
}

impl<T> TaskQueue<T> {
    /// Queues a task, ahead of the others of its priority.
    pub fn add(&mut self, priority: Priority, task: T) {
        let waiting = &mut self.waiting[priority as usize];
        waiting.truncate(MAX_WAITING - 1);
        waiting.push_front(task);
    }

    fn share(&self) -> f64 {
        let ratio = (rate(self.solving) / rate(self.search)).powi(2);
        (ratio / (1.0 + ratio)).clamp(MIN_SHARE, MAX_SHARE)
    }

    /// Records what the rest of the search has cost and found.
    pub fn earn(&mut self, cost: f64, reward: f64) {
        self.search.decay((-cost / SEARCH_DECAY).exp());
        self.search.add(cost, reward);
        // Finds get rarer over time, so solving's old rewards must decay while it waits too.
        self.solving.decay((-cost / SOLVING_DECAY).exp());
        let share = self.share();
        self.credit = (self.credit + cost * share / (1.0 - share)).min(MAX_CREDIT);
    }

    /// Records what a task has cost and found.
    pub fn spend(&mut self, cost: f64, reward: f64) {
        self.solving.decay((-cost / SOLVING_DECAY).exp());
        self.solving.add(cost, reward);
        self.credit -= cost;
    }

    /// Takes the newest task of the highest priority, if there is credit. On every third turn, the
    /// lowest priority goes before the middle one.
    pub fn pop(&mut self) -> Option<T> {
        if self.credit <= 0.0 {
            return None;
        }
        self.turns += 1;
        let mut order = self.waiting.each_mut();
        if self.turns.is_multiple_of(3) {
            order.swap(1, 2);
        }
        order.into_iter().find_map(VecDeque::pop_front)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns solving's share, given the finds per second of solving and of the search.
    fn share(solving: f64, search: f64) -> f64 {
        let (mut queue, mut turns) = (TaskQueue::default(), 0.0);
        for _ in 0..10_000 {
            queue.add(Priority::Found, ());
            match queue.pop() {
                Some(()) => {
                    queue.spend(100.0, solving / 10.0);
                    turns += 1.0;
                }
                None => queue.earn(100.0, search / 10.0),
            }
        }
        turns / 10_000.0
    }

    #[test]
    fn the_share_follows_the_rewards() {
        assert!(share(0.0, 1.0) < 0.06);
        assert!((0.1..0.3).contains(&share(0.5, 1.0)));
        assert!(share(2.0, 1.0) > 0.45);
    }
}
