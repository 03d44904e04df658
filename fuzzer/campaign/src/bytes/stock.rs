//! A queue of bytes, with `LibAFL`'s feedback, scheduler and mutators.

use std::time::Duration;

use libafl::HasMetadata;
use libafl::corpus::{Corpus, CorpusId, InMemoryCorpus, Testcase};
use libafl::events::NopEventManager;
use libafl::executors::ExitKind;
use libafl::feedbacks::{AflMapFeedback, Feedback};
use libafl::inputs::BytesInput;
use libafl::mutators::{
    HavocScheduledMutator, MutationResult, Mutator, SpliceMutator, havoc_mutations,
    tokens_mutations,
};
use libafl::observers::{CanTrack, ExplicitTracking, MapObserver, StdMapObserver};
use libafl::schedulers::minimizer::IsFavoredMetadata;
use libafl::schedulers::{IndexesLenTimeMinimizerScheduler, QueueScheduler, Scheduler};
use libafl::state::{HasCorpus, HasMaxSize, StdState};
use libafl_bolts::rands::StdRand;
use libafl_bolts::tuples::{Merge, tuple_list, tuple_list_type};
use pixelfuzz_harness::{Coverage, Description, Result};

use crate::keeper::Filed;
use crate::mutators::havoc;
use crate::progress::Survey;
use crate::{Plan, internal};
use pixelfuzz_explore::rng::Rng;

type State = StdState<InMemoryCorpus<BytesInput>, BytesInput, StdRand, InMemoryCorpus<BytesInput>>;
type Map = StdMapObserver<'static, u8, false>;
type MapWithIndices = ExplicitTracking<Map, true, false>;

/// A mutant has up to 2 to this power changes.
const STACKING: usize = 4;
/// One in so many starts as a splice of two entries.
const SPLICES: usize = 4;

struct Entry {
    filed: Filed,
    depth: u64,
    was_picked: bool,
}

pub struct Stock {
    state: State,
    observers: tuple_list_type!(MapWithIndices),
    /// What is in the map.
    shown: Coverage,
    feedback: AflMapFeedback<MapWithIndices, Map>,
    /// It favours the shortest and quickest entry for each edge.
    scheduler: IndexesLenTimeMinimizerScheduler<QueueScheduler, BytesInput, MapWithIndices>,
    havoc: Box<dyn Mutator<BytesInput, State>>,
    rng: Rng,
    /// By their ids.
    entries: Vec<Entry>,
    cycles: u64,
}

impl Stock {
    pub fn new(plan: &Plan, description: &Description, seed: u64) -> Result<Self> {
        let map =
            StdMapObserver::owned("edges", vec![0; description.map_size.max(1)]).track_indices();
        let mut feedback = AflMapFeedback::new(&map);
        let state = State::new(
            StdRand::with_seed(seed),
            InMemoryCorpus::new(),
            InMemoryCorpus::new(),
            &mut feedback,
            &mut (),
        );
        let mut state = state.map_err(internal)?;
        havoc::equip(&mut state, plan, description);
        Ok(Self {
            state,
            scheduler: IndexesLenTimeMinimizerScheduler::new(&map, QueueScheduler::new()),
            observers: tuple_list!(map),
            shown: Coverage::default(),
            feedback,
            havoc: Box::new(HavocScheduledMutator::with_max_stack_pow(
                havoc_mutations().merge(tokens_mutations()),
                STACKING,
            )),
            rng: Rng::new(!seed),
            entries: Vec::new(),
            cycles: 0,
        })
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn file(&self, id: CorpusId) -> &Filed {
        &self.entries[id.0].filed
    }

    pub fn bytes(&self, id: CorpusId) -> Result<Vec<u8>> {
        self.state
            .corpus()
            .cloned_input_for_id(id)
            .map(BytesInput::into_inner)
            .map_err(internal)
    }

    /// Whether a run has reached an edge, or a bucket of its count, that no entry has.
    pub fn is_new(&mut self, coverage: &Coverage) -> Result<bool> {
        let map = self.observers.0.as_mut();
        let old = std::mem::replace(&mut self.shown, coverage.clone())
            .0
            .into_iter();
        for (index, bucket) in old
            .map(|(index, _)| (index, 0))
            .chain(coverage.0.iter().copied())
        {
            map.set(index as usize, bucket);
        }
        let (manager, input) = (&mut NopEventManager::new(), &BytesInput::new(Vec::new()));
        self.feedback
            .is_interesting(
                &mut self.state,
                manager,
                input,
                &self.observers,
                &ExitKind::Ok,
            )
            .map_err(internal)
    }

    /// Adds the input of the run that was last asked about.
    pub fn add(
        &mut self,
        bytes: Vec<u8>,
        time: Duration,
        filed: Filed,
        is_mutant: bool,
    ) -> Result<()> {
        let mut testcase = Testcase::new(BytesInput::new(bytes));
        // The scheduler counts in whole milliseconds, and most runs take less than one.
        testcase.set_exec_time(time * 1000);
        self.feedback
            .append_metadata(
                &mut self.state,
                &mut NopEventManager::new(),
                &self.observers,
                &mut testcase,
            )
            .map_err(internal)?;
        let id = self.state.corpus_mut().add(testcase).map_err(internal)?;
        let parent = self.state.corpus().current().filter(|_| is_mutant);
        let depth = parent.map_or(0, |parent| self.entries[parent.0].depth) + 1;
        self.entries.push(Entry {
            filed,
            depth,
            was_picked: false,
        });
        self.scheduler.on_add(&mut self.state, id).map_err(internal)
    }

    pub fn replace(&mut self, id: CorpusId, bytes: Vec<u8>) -> Result<()> {
        let testcase = self.state.corpus().get(id).map_err(internal)?;
        *testcase.borrow_mut().input_mut() = Some(BytesInput::new(bytes));
        Ok(())
    }

    /// Returns the next entry, and whether this is its first turn.
    pub fn pick(&mut self) -> Result<(CorpusId, bool)> {
        let last = *self.state.corpus().current();
        let id = self.scheduler.next(&mut self.state).map_err(internal)?;
        self.cycles += u64::from(last.is_some_and(|last| id <= last));
        Ok((
            id,
            !std::mem::replace(&mut self.entries[id.0].was_picked, true),
        ))
    }

    /// Returns a mutant of the entry that was picked, and the name of its mutation.
    pub fn mutate(&mut self, id: CorpusId) -> Result<(Vec<u8>, &'static str)> {
        let mut bytes = self.bytes(id)?;
        // Havoc has nothing to work on in an empty file.
        bytes.resize(bytes.len().max(1), 0);
        let (mut input, state) = (BytesInput::new(bytes), &mut self.state);
        let is_splice = self.rng.one_in(SPLICES)
            && SpliceMutator::new()
                .mutate(state, &mut input)
                .map_err(internal)?
                == MutationResult::Mutated;
        self.havoc.mutate(state, &mut input).map_err(internal)?;
        let mut bytes = input.into_inner();
        bytes.truncate(state.max_size());
        Ok((bytes, if is_splice { "splice" } else { "havoc" }))
    }

    fn is_favoured(&self, id: usize) -> bool {
        self.state
            .corpus()
            .get(CorpusId(id))
            .is_ok_and(|testcase| testcase.borrow().has_metadata::<IsFavoredMetadata>())
    }

    pub fn survey(&self, survey: &mut Survey) {
        let current = self
            .state
            .corpus()
            .current()
            .map_or(0, |id| self.file(id).id);
        *survey = Survey {
            current,
            cycles: self.cycles,
            ..Survey::default()
        };
        for (id, entry) in self.entries.iter().enumerate() {
            let is_favoured = self.is_favoured(id);
            survey.favoured += usize::from(is_favoured);
            survey.pending += usize::from(!entry.was_picked);
            survey.pending_favoured += usize::from(is_favoured && !entry.was_picked);
            survey.depth = survey.depth.max(entry.depth);
        }
    }
}
