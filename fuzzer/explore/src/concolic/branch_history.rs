//! Which ways the branches of a target have gone, and how often each has been tried.

use std::collections::{BTreeMap, HashMap, HashSet};

use pixelfuzz_harness::{Check, Focus, Observation, Order, Site};

use super::checks;
use pixelfuzz_store::digest;

/// One site may hold a text against a table, or against each letter of a word. So many of those are tried.
const TRIES_PER_SITE: u32 = 24;
/// A try fails if it has left the path too early, which one from another path may not.
const TRIES_PER_GOAL: u32 = 2;

/// A way for a site to go. That of an equality includes what it is to be equal to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Goal {
    site: Site,
    truth: bool,
    other: u64,
}

impl Goal {
    /// `other` is the side that does not move.
    pub fn new(observation: &Observation, truth: bool, other: impl std::hash::Hash) -> Self {
        let is_equality = match observation.check {
            Check::Integers { order, .. } | Check::Reals { order, .. } => order == Order::Equal,
            _ => true,
        };
        Self {
            site: observation.site,
            truth,
            other: if truth && is_equality {
                digest(other)
            } else {
                0
            },
        }
    }
}

#[derive(Default)]
struct Entry {
    /// Whether it has been false, and true.
    ways: [bool; 2],
    has_moved: bool,
    tries: u32,
}

#[derive(Default)]
pub struct BranchHistory {
    sites: BTreeMap<Site, Entry>,
    /// Sites and goals count apart for each context. What was reached while a second field was empty
    /// is worth reaching again with that filled.
    pub context: usize,
    met: HashSet<(usize, Site)>,
    reached: HashSet<(usize, Goal)>,
    tries: HashMap<(usize, Goal), u32>,
}

impl BranchHistory {
    /// A site that goes both ways by itself tells nothing, and is mostly in a busy loop.
    pub fn focus(&self) -> Focus {
        let idle = self
            .sites
            .iter()
            .filter(|(_, entry)| entry.ways == [true; 2] && !entry.has_moved);
        Focus::AllBut(idle.map(|(site, _)| *site).collect())
    }

    /// Tells whether a run has met a new site, has gone a new way, or has reached a goal that was tried.
    pub fn note(&mut self, run: &[Observation]) -> bool {
        let mut is_new = false;
        for observation in run {
            let entry = self.sites.entry(observation.site).or_default();
            is_new |= self.met.insert((self.context, observation.site));
            let truth = checks::holds(&observation.check);
            if let Some(truth) = truth {
                is_new |= !std::mem::replace(&mut entry.ways[usize::from(truth)], true);
            }
            let goal = match (&observation.check, truth, checks::sides(&observation.check)) {
                (_, Some(truth), Some([_, other])) => Goal::new(observation, truth, other),
                (
                    Check::Texts {
                        sides: [_, other], ..
                    },
                    Some(truth),
                    _,
                ) => Goal::new(observation, truth, other),
                (Check::Reading { .. }, Some(truth), _) => {
                    Goal::new(observation, truth, Vec::<u8>::new())
                }
                _ => continue,
            };
            let goal = (self.context, goal);
            is_new |= self.reached.insert(goal) && self.tries.contains_key(&goal);
        }
        is_new
    }

    /// Notes that a site depends on the material.
    pub fn note_moving(&mut self, site: Site) {
        self.sites.entry(site).or_default().has_moved = true;
    }

    pub fn is_open(&self, goal: Goal) -> bool {
        !self.reached.contains(&(self.context, goal))
            && self
                .tries
                .get(&(self.context, goal))
                .is_none_or(|tries| *tries < TRIES_PER_GOAL)
            && self
                .sites
                .get(&goal.site)
                .is_none_or(|entry| entry.tries < TRIES_PER_SITE)
    }

    /// Counts a try, if the goal is open.
    pub fn admits(&mut self, goal: Goal) -> bool {
        let is_open = self.is_open(goal);
        if is_open {
            *self.tries.entry((self.context, goal)).or_default() += 1;
            self.sites.entry(goal.site).or_default().tries += 1;
        }
        is_open
    }

    /// Gives a site its tries back, as one of them has found something.
    pub fn reward(&mut self, site: Site) {
        self.sites.entry(site).or_default().tries = 0;
    }

    /// Gives a goal no further try.
    pub fn close(&mut self, goal: Goal) {
        self.tries.insert((self.context, goal), TRIES_PER_GOAL);
    }
}
