//! Which queue entry is mutated next: `LibAFL`'s power queue, minimised as in AFL.

use std::collections::{BTreeMap, HashSet};

use libafl::corpus::{Corpus, CorpusId};
use libafl::feedbacks::MapIndexesMetadata;
use libafl::observers::{HitcountsMapObserver, StdMapObserver};
use libafl::schedulers::minimizer::{IsFavoredMetadata, TopRatedsMetadata};
use libafl::schedulers::powersched::PowerSchedule;
use libafl::schedulers::{IndexesLenTimeMinimizerScheduler, PowerQueueScheduler, Scheduler};
use libafl::state::{HasCorpus, HasRand};
use libafl::{Error, HasMetadata};
use libafl_bolts::rands::Rand;
use libafl_bolts::tuples::MatchName;

use super::executor::CoverageObserver;
use super::{Input, State};

/// AFL's chance of passing over an entry that is not among the most promising.
const SKIP_CHANCE: f64 = 0.95;

/// `LibAFL`'s weighted scheduler follows the order of a hash table, which no random seed repeats.
type Queue =
    PowerQueueScheduler<CoverageObserver, HitcountsMapObserver<StdMapObserver<'static, u8, false>>>;

/// `LibAFL`'s minimiser finds the cheapest entry for each part of the map. It would then choose the
/// favoured ones among them in such an order too, so that step is ours.
pub struct Minimised {
    minimiser: IndexesLenTimeMinimizerScheduler<Queue, Input, CoverageObserver>,
    has_grown: bool,
}

impl Minimised {
    pub fn new(state: &mut State, map: &CoverageObserver) -> Self {
        let queue = Queue::new(state, map, PowerSchedule::fast());
        Self {
            minimiser: IndexesLenTimeMinimizerScheduler::new(map, queue),
            has_grown: false,
        }
    }
}

/// Favours few entries that together cover all that the queue does.
fn choose_favoured(state: &State) -> Result<(), Error> {
    for id in state.corpus().ids() {
        let _ = state
            .corpus()
            .get(id)?
            .borrow_mut()
            .remove_metadata::<IsFavoredMetadata>();
    }
    let cheapest: BTreeMap<_, _> = state.metadata::<TopRatedsMetadata>()?.map.iter().collect();
    let mut covered = HashSet::new();
    for (index, id) in cheapest {
        if !covered.contains(index) {
            let mut entry = state.corpus().get(*id)?.borrow_mut();
            covered.extend(entry.metadata::<MapIndexesMetadata>()?.list.iter().copied());
            entry.add_metadata(IsFavoredMetadata {});
        }
    }
    Ok(())
}

impl Scheduler<Input, State> for Minimised {
    fn on_add(&mut self, state: &mut State, id: CorpusId) -> Result<(), Error> {
        self.has_grown = true;
        self.minimiser.on_add(state, id)
    }

    fn on_evaluation<OT: MatchName>(
        &mut self,
        state: &mut State,
        input: &Input,
        observers: &OT,
    ) -> Result<(), Error> {
        self.minimiser.on_evaluation(state, input, observers)
    }

    fn next(&mut self, state: &mut State) -> Result<CorpusId, Error> {
        if std::mem::take(&mut self.has_grown) {
            choose_favoured(state)?;
        }
        // Favoured entries that have never been mutated go first, and then all favoured ones.
        let promise = |state: &State, id| {
            let entry = state.corpus().get(id)?.borrow();
            let is_favoured = entry.has_metadata::<IsFavoredMetadata>();
            Ok::<_, Error>((is_favoured, is_favoured && entry.scheduled_count() == 0))
        };
        let mut best = (false, false);
        for id in state.corpus().ids() {
            best = best.max(promise(state, id)?);
        }
        loop {
            let id = Scheduler::<Input, _>::next(self.minimiser.base_mut(), state)?;
            if promise(state, id)? == best || !state.rand_mut().coinflip(SKIP_CHANCE) {
                return Ok(id);
            }
        }
    }

    fn set_current_scheduled(
        &mut self,
        state: &mut State,
        id: Option<CorpusId>,
    ) -> Result<(), Error> {
        self.minimiser.set_current_scheduled(state, id)
    }
}
