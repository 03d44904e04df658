//! Which queue entry the stages work on next.

mod rarity;

use std::cell::RefCell;
use std::rc::Rc;

use libafl::corpus::{Corpus, CorpusId};
use libafl::schedulers::minimizer::IsFavoredMetadata;
use libafl::schedulers::{
    HasQueueCycles, IndexesLenTimeMinimizerScheduler, QueueScheduler, Scheduler,
};
use libafl::state::HasCorpus;
use libafl::{Error, HasMetadata};

pub use rarity::{MUTANTS_PER_PICK, RarityScheduler};

use crate::explorer::Explorer;
use crate::input::Input;
use crate::observers::FeatureMap;
use crate::plan::Plan;
use crate::state::State;

pub enum CorpusScheduler {
    /// For actions.
    Rarity(Box<RarityScheduler>),
    /// For bytes. Like afl-fuzz, it favours the shortest and quickest entry for each edge.
    Favoured(IndexesLenTimeMinimizerScheduler<QueueScheduler, Input, FeatureMap>),
}

impl CorpusScheduler {
    pub fn new(plan: &Plan, map: &FeatureMap, explorer: Rc<RefCell<Explorer>>, seed: u64) -> Self {
        if plan.is_bytes() {
            let queue = QueueScheduler::new();
            return Self::Favoured(IndexesLenTimeMinimizerScheduler::new(map, queue));
        }
        let rarity = RarityScheduler::new(&plan.options, map, explorer, seed);
        Self::Rarity(Box::new(rarity))
    }

    pub fn rarity(&mut self) -> Option<&mut RarityScheduler> {
        match self {
            Self::Rarity(rarity) => Some(rarity),
            Self::Favoured(_) => None,
        }
    }

    /// How often it has been through the queue.
    pub fn cycles(&self) -> u64 {
        match self {
            Self::Rarity(rarity) => rarity.cycles(),
            Self::Favoured(favoured) => favoured.base().queue_cycles(),
        }
    }

    /// Whether an entry is picked more often than the average one.
    pub fn favours(&self, state: &State, id: CorpusId) -> bool {
        match self {
            Self::Rarity(rarity) => rarity.favours(id),
            Self::Favoured(_) => (state.corpus().get(id))
                .is_ok_and(|entry| entry.borrow().has_metadata::<IsFavoredMetadata>()),
        }
    }
}

impl Scheduler<Input, State> for CorpusScheduler {
    fn on_add(&mut self, state: &mut State, id: CorpusId) -> Result<(), Error> {
        match self {
            Self::Rarity(rarity) => rarity.add(&state.corpus().get(id)?.borrow()),
            Self::Favoured(favoured) => favoured.on_add(state, id),
        }
    }

    fn next(&mut self, state: &mut State) -> Result<CorpusId, Error> {
        let id = match self {
            Self::Rarity(rarity) => rarity.pick(),
            Self::Favoured(favoured) => favoured.next(state)?,
        };
        self.set_current_scheduled(state, Some(id)).map(|()| id)
    }

    fn set_current_scheduled(
        &mut self,
        state: &mut State,
        id: Option<CorpusId>,
    ) -> Result<(), Error> {
        *state.corpus_mut().current_mut() = id;
        Ok(())
    }
}
