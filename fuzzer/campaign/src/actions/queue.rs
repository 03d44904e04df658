//! The queue, as `LibAFL` keeps it.

use libafl::corpus::{Corpus, CorpusId, InMemoryCorpus};
use libafl::events::NopEventManager;
use libafl::executors::{Executor, ExitKind};
use libafl::feedbacks::{EagerOrFeedback, FastAndFeedback, MapNoveltiesMetadata, MaxMapFeedback};
use libafl::inputs::BytesInputConverter;
use libafl::observers::{CanTrack, ExplicitTracking, MapObserver, StdMapObserver};
use libafl::schedulers::Scheduler;
use libafl::state::{HasCorpus, HasExecutions, StdState};
use libafl::{
    ExecuteInputResult, ExecutionProcessor, HasMetadata, HasScheduler, NopInputFilter, StdFuzzer,
};
use libafl_bolts::rands::StdRand;
use libafl_bolts::tuples::{tuple_list, tuple_list_type};
use pixelfuzz_harness::{Coverage, Outcome, Result};

use super::executor::DeviceExecutor;
use super::feedback::{FitForQueue, IsSeed};
use super::scheduler::{GLANCE, Rarity};
use super::trace::Trace;
use super::{Input, Role};
use crate::keeper::{Filed, Origin};
use crate::progress::{Covered, Survey};
use crate::{Campaign, internal};
use pixelfuzz_explore::rng::Rng;
use pixelfuzz_explore::{Memory, StateAbstraction};

pub type State = StdState<InMemoryCorpus<Input>, Input, StdRand, InMemoryCorpus<Input>>;
/// Its entries are those of the coverage map, and then the features of screens. Counts are left
/// out: in a graphical program they tell little but how long a text or a list is.
type Map = StdMapObserver<'static, u8, false>;
type MapWithNovelties = ExplicitTracking<Map, false, true>;
pub type Observers = tuple_list_type!(MapWithNovelties);
type IsInteresting =
    FastAndFeedback<FitForQueue, EagerOrFeedback<MaxMapFeedback<MapWithNovelties, Map>, IsSeed>>;
/// It has no objective, since crashes are told apart by their stacks, in `bugs`.
type Fuzzer = StdFuzzer<Rarity, IsInteresting, BytesInputConverter, NopInputFilter, ()>;

/// Against new code. Many new screens are the toolkit's, and run none of the application's.
const WORTH_OF_A_SCREEN: f64 = 0.05;

/// A new entry.
pub struct Find {
    pub id: CorpusId,
    /// What it is kept for: new code if it has any, or else a new screen.
    pub features: Vec<usize>,
    pub worth: f64,
}

pub struct Queue<'a> {
    fuzzer: Fuzzer,
    pub state: State,
    observers: Observers,
    /// What is in the map.
    features: Coverage,
    /// The size of the coverage map.
    code_features: usize,
    /// What this worker's runs have reached of it.
    covered: Covered,
    campaign: &'a Campaign<'a>,
    /// That of each entry.
    files: Vec<Filed>,
}

impl<'a> Queue<'a> {
    pub(super) fn new(code_features: usize, campaign: &'a Campaign<'a>, seed: u64) -> Result<Self> {
        let plan = campaign.plan;
        let size = code_features + StateAbstraction::FEATURES;
        let map = StdMapObserver::owned("features", vec![0; size]).track_novelties();
        let mut feedback = FastAndFeedback::new(
            FitForQueue,
            EagerOrFeedback::new(MaxMapFeedback::new(&map), IsSeed),
        );

        let (random, entries, findings) = (
            StdRand::with_seed(seed),
            InMemoryCorpus::new(),
            InMemoryCorpus::new(),
        );
        let state = State::new(random, entries, findings, &mut feedback, &mut ());
        let scheduler = Rarity::new(size, plan.heuristics, seed.wrapping_add(2));
        Ok(Self {
            state: state.map_err(internal)?,
            fuzzer: StdFuzzer::new(scheduler, feedback, ()),
            observers: tuple_list!(map),
            features: Coverage::default(),
            code_features,
            covered: Covered::new(code_features, &plan.startup),
            campaign,
            files: Vec::new(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub(super) fn file(&self, id: CorpusId) -> &Filed {
        &self.files[id.0]
    }

    /// Notes what a run has reached, and tells whether that is new to this worker and to all.
    pub fn cover(&mut self, coverage: &Coverage) -> (bool, bool) {
        (
            self.covered.add(coverage),
            self.campaign.progress().covered.add(coverage),
        )
    }

    pub fn get(&self, id: CorpusId) -> Result<Input> {
        self.state
            .corpus()
            .cloned_input_for_id(id)
            .map_err(internal)
    }

    pub fn any(&self, rng: &mut Rng) -> Result<Input> {
        self.get(CorpusId(rng.below(self.files.len())))
    }

    /// Whether the application has ended after an entry.
    pub fn is_dead_end(&self, id: CorpusId) -> bool {
        self.fuzzer.scheduler().is_dead_end(id)
    }

    pub fn pick(&mut self, memory: &Memory) -> Result<CorpusId> {
        let scheduler = self.fuzzer.scheduler_mut();
        scheduler.weigh(memory);
        scheduler.next(&mut self.state).map_err(internal)
    }

    pub fn pick_for_steps(&mut self, memory: &Memory) -> Option<CorpusId> {
        let id = self.fuzzer.scheduler_mut().pick_for_steps(memory)?;
        *self.state.corpus_mut().current_mut() = Some(id);
        Some(id)
    }

    /// Notes what a mutant of an entry has cost and found.
    pub fn charge(&mut self, id: CorpusId, cost: u32, finds: f64) {
        self.fuzzer.scheduler_mut().charge(id, cost, finds);
    }

    /// Puts a shorter case in the place of an entry.
    pub fn replace(&mut self, id: CorpusId, entry: &Input) -> Result<()> {
        let testcase = self.state.corpus().get(id).map_err(internal)?;
        *testcase.borrow_mut().input_mut() = Some(entry.clone());
        self.fuzzer.scheduler_mut().update(id, entry);
        self.campaign.replace_entry(&self.files[id.0], &entry.case)
    }

    pub(super) fn execute(
        &mut self,
        executor: &mut DeviceExecutor,
        input: &Input,
    ) -> Result<Option<Trace>> {
        let ran = executor.run_target(
            &mut self.fuzzer,
            &mut self.state,
            &mut NopEventManager::new(),
            input,
        );
        ran.map_err(internal)?;
        std::mem::replace(&mut executor.trace, Ok(None))
    }

    /// Counts what a run has reached beyond its known start, which makes that less rare.
    pub fn count(&mut self, trace: &Trace) {
        let mut all = trace.settling.clone().unwrap_or_default();
        for moment in &trace.moments {
            all.add(&moment.features);
        }
        self.fuzzer.scheduler_mut().count(&all);
    }

    /// Judges a case by the features of its last part, and by its outcome if the run ended there.
    /// Saves it if it is an entry.
    pub(super) fn judge(
        &mut self,
        input: &Input,
        features: Coverage,
        outcome: Option<Outcome>,
        origin: &Origin,
    ) -> Result<Option<Find>> {
        let (map, ()) = &mut self.observers;
        for (coverage, value) in [(&self.features, 0), (&features, 1)] {
            for (index, _) in &coverage.0 {
                map.as_mut().set(*index as usize, value);
            }
        }
        self.features = features;
        let exit = match outcome {
            Some(outcome) if outcome.is_crash() => ExitKind::Crash,
            Some(outcome) if outcome.is_hang() => ExitKind::Timeout,
            _ => ExitKind::Ok,
        };
        let (state, manager) = (&mut self.state, &mut NopEventManager::new());
        let judged =
            self.fuzzer
                .evaluate_execution(state, manager, input, &self.observers, &exit, false);
        let is_dead_end = outcome.is_some_and(|outcome| outcome != Outcome::Ok);
        match judged.map_err(internal)? {
            (ExecuteInputResult::Corpus, Some(id)) => {
                self.keep(id, input, origin, is_dead_end).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn keep(
        &mut self,
        id: CorpusId,
        input: &Input,
        origin: &Origin,
        is_dead_end: bool,
    ) -> Result<Find> {
        let (has_new_code, is_new_to_all) = self.cover(&self.features.clone());
        self.files.push(
            self.campaign
                .keep_entry(&input.case, origin, is_new_to_all)?,
        );

        let testcase = self.state.corpus().get(id).map_err(internal)?.borrow();
        let mut features = testcase
            .metadata::<MapNoveltiesMetadata>()
            .map_err(internal)?
            .list
            .clone();
        let is_code = |feature: &usize| *feature < self.code_features;
        if features.iter().any(is_code) {
            features.retain(is_code);
        }
        let is_best_news = has_new_code || input.role == Role::Seed || self.code_features == 0;
        let worth = if is_best_news { 1.0 } else { WORTH_OF_A_SCREEN };

        self.fuzzer
            .scheduler_mut()
            .appraise(id, is_best_news, is_dead_end);
        Ok(Find {
            id,
            features,
            worth,
        })
    }

    pub(super) fn survey(&self, survey: &mut Survey) {
        if !self
            .state
            .executions()
            .is_multiple_of(self.files.len().div_ceil(GLANCE) as u64)
        {
            return;
        }
        self.fuzzer.scheduler().survey(survey);
        survey.current = self
            .state
            .corpus()
            .current()
            .map_or(0, |id| self.file(id).id);
    }
}
