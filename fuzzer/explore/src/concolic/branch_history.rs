//! Remembers which outcomes each comparison has had, and limits the tries to reach the others.

use std::collections::{BTreeMap, HashMap, HashSet};

use pixelfuzz_harness::{Check, Focus, Observation, Order, Site};
use pixelfuzz_store::digest;

use super::checks;

/// The limit for one site, which may compare a text with every entry of a table.
const TRIES_PER_SITE: u32 = 24;
/// A solution can fail by leaving its path too early, so a goal gets a try from a second path.
const TRIES_PER_GOAL: u32 = 2;

/// An outcome of a site. For an equality that holds, it includes the value that is matched.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Goal {
    site: Site,
    truth: bool,
    value: Option<u64>,
}

impl Goal {
    /// `other` is the operand that does not depend on the input.
    pub fn new(observation: &Observation, truth: bool, other: impl std::hash::Hash) -> Self {
        let is_equality = match observation.check {
            Check::Integers { order, .. } | Check::Reals { order, .. } => order == Order::Equal,
            _ => true,
        };
        let value = (truth && is_equality).then(|| digest(other));
        let site = observation.site;
        Self { site, truth, value }
    }
}

#[derive(Default)]
struct Entry {
    /// Whether the check has been false, and whether it has been true.
    outcomes: [bool; 2],
    depends_on_input: bool,
    tries: u32,
}

/// The outcomes and tries of all comparisons that the solver has seen.
#[derive(Default)]
pub struct BranchHistory {
    sites: BTreeMap<Site, Entry>,
    /// Sites and goals are counted separately for each context. For example, a goal that was
    /// reached while a second field was empty is worth reaching again with that field filled.
    pub context: usize,
    met: HashSet<(usize, Site)>,
    reached: HashSet<(usize, Goal)>,
    tries: HashMap<(usize, Goal), u32>,
}

impl BranchHistory {
    /// Returns the sites to watch. It omits those that have had both outcomes without depending on
    /// the input, which are mostly in busy loops.
    pub(super) fn focus(&self) -> Focus {
        let is_irrelevant = |entry: &Entry| entry.outcomes == [true; 2] && !entry.depends_on_input;
        let irrelevant = self.sites.iter().filter(|(_, entry)| is_irrelevant(entry));
        Focus::AllBut(irrelevant.map(|(site, _)| *site).collect())
    }

    /// Returns whether the run has a new site or outcome, or reaches a goal that was tried.
    pub(super) fn record_run(&mut self, run: &[Observation]) -> bool {
        let mut is_new = false;
        for observation in run {
            let entry = self.sites.entry(observation.site).or_default();
            is_new |= self.met.insert((self.context, observation.site));
            let Some(truth) = checks::holds(&observation.check) else {
                continue;
            };
            is_new |= !std::mem::replace(&mut entry.outcomes[usize::from(truth)], true);
            let goal = match (&observation.check, checks::sides(&observation.check)) {
                (_, Some([_, other])) => Goal::new(observation, truth, other),
                (Check::Texts { sides, .. }, _) => Goal::new(observation, truth, &sides[1]),
                _ => Goal::new(observation, truth, Vec::<u8>::new()),
            };
            let goal = (self.context, goal);
            is_new |= self.reached.insert(goal) && self.tries.contains_key(&goal);
        }
        is_new
    }

    /// Records that a site depends on the input.
    pub(super) fn mark_dependent(&mut self, site: Site) {
        self.sites.entry(site).or_default().depends_on_input = true;
    }

    /// Whether a goal has not been reached and has tries left.
    pub(super) fn is_open(&self, goal: Goal) -> bool {
        let key = (self.context, goal);
        let goal_tries = self.tries.get(&key).copied().unwrap_or(0);
        let site_tries = self.sites.get(&goal.site).map_or(0, |entry| entry.tries);
        !self.reached.contains(&key) && goal_tries < TRIES_PER_GOAL && site_tries < TRIES_PER_SITE
    }

    /// Returns whether a goal is open, and if so counts a try.
    pub(super) fn try_goal(&mut self, goal: Goal) -> bool {
        let is_open = self.is_open(goal);
        if is_open {
            *self.tries.entry((self.context, goal)).or_default() += 1;
            self.sites.entry(goal.site).or_default().tries += 1;
        }
        is_open
    }

    /// Resets the tries of a site, because a solution for it has found something.
    pub fn reward(&mut self, site: Site) {
        self.sites.entry(site).or_default().tries = 0;
    }

    /// Gives a goal no further try.
    pub(super) fn close(&mut self, goal: Goal) {
        self.tries.insert((self.context, goal), TRIES_PER_GOAL);
    }
}
