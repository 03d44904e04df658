//! The fuzzing loop: `LibAFL`'s power schedule over a minimised queue.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::time::SystemTime;

use libafl::corpus::{Corpus, CorpusId, InMemoryCorpus, SchedulerTestcaseMetadata};
use libafl::events::NopEventManager;
use libafl::feedbacks::MaxMapFeedback;
use libafl::mutators::Mutator;
use libafl::schedulers::minimizer::IsFavoredMetadata;
use libafl::schedulers::powersched::SchedulerMetadata;
use libafl::schedulers::testcase_score::CorpusPowerTestcaseScore;
use libafl::schedulers::{Scheduler, TestcaseScore};
use libafl::state::{HasCorpus, StdState};
use libafl::{
    Evaluator, ExecuteInputResult, HasMetadata, HasScheduler, StdFuzzer, feedback_and_fast,
    feedback_or,
};
use libafl_bolts::Named;
use libafl_bolts::rands::StdRand;
use pixelfuzz_harness::{Device, Error, Result};

use super::executor::DeviceExecutor;
use super::feedback::{FitForQueue, IsSeed, NewFinding};
use super::folder::Folder;
use super::input::Role;
use super::keeper::{Keeper, Origin};
use super::progress::{self, Progress};
use super::scheduler::Minimised;
use super::{Input, Plan};
use crate::mutators::CaseMutator;

pub type State = StdState<InMemoryCorpus<Input>, Input, StdRand, InMemoryCorpus<Input>>;

/// AFL++ gives an average entry a score of 100 and runs hundreds of mutants of it. At ten runs a
/// second that would leave a minute for three entries, so a score of 100 buys four here.
const SCORE_PER_MUTANT: f64 = 25.0;
const MOST_MUTANTS: f64 = 16.0;

/// One queue entry in this many is run twice, to measure stability. Runs are repeatable enough for
/// `LibAFL`'s calibration, at four to eight runs for each, to be a waste.
const ENTRIES_PER_RERUN: usize = 16;

#[expect(clippy::needless_pass_by_value, reason = "it is passed to map_err")]
fn internal(error: libafl::Error) -> Error {
    Error::new(format!("LibAFL has failed: {error}"))
        .cure("This is a bug in pixelfuzz. What has been saved is intact.")
}

struct Search<'a, Z> {
    fuzzer: Z,
    state: State,
    executor: DeviceExecutor<'a>,
    keeper: Keeper<'a>,
}

/// Returns when the plan says so.
pub fn search(
    device: &mut dyn Device,
    folder: &Folder,
    progress: &Mutex<Progress>,
    plan: &Plan,
    stop: &AtomicBool,
) -> Result<()> {
    let executor = DeviceExecutor::new(device, plan.shortcuts, stop);
    let map = &executor.observers.0;
    let mut feedback =
        feedback_and_fast!(FitForQueue, feedback_or!(MaxMapFeedback::new(map), IsSeed));
    let mut objective = NewFinding::default();
    let (random, queue, findings) = (
        StdRand::with_seed(plan.random_seed),
        InMemoryCorpus::new(),
        InMemoryCorpus::new(),
    );
    let mut state =
        State::new(random, queue, findings, &mut feedback, &mut objective).map_err(internal)?;
    let fuzzer = StdFuzzer::new(Minimised::new(&mut state, map), feedback, objective);

    let mut search = Search {
        fuzzer,
        state,
        executor,
        keeper: Keeper { folder, progress },
    };
    let is_over = || plan.end(&progress::lock(progress), stop).is_some();
    for (index, seed) in plan.seeds.iter().enumerate() {
        if index > 0 && is_over() {
            break;
        }
        search.evaluate(
            &Input {
                case: seed.case.clone(),
                role: Role::Seed,
            },
            Origin::Seed(&seed.name),
        )?;
        if search.state.corpus().is_empty() {
            search.evaluate(
                &Input {
                    case: seed.case.clone(),
                    role: Role::Root,
                },
                Origin::Seed(&seed.name),
            )?;
        }
    }
    let mut mutator = CaseMutator::new(plan.strategy, !plan.random_seed);
    while !is_over() {
        search.fuzz_one(&mut mutator, is_over)?;
    }
    Ok(())
}

impl<'a, Z> Search<'a, Z>
where
    Z: Evaluator<DeviceExecutor<'a>, NopEventManager, Input, State> + HasScheduler<Input, State>,
{
    /// Picks a queue entry, and runs as many mutants of it as its score is worth.
    fn fuzz_one(&mut self, mutator: &mut CaseMutator, is_over: impl Fn() -> bool) -> Result<()> {
        let (id, parent, score) = self.pick().map_err(internal)?;
        let mut mutants = (score / SCORE_PER_MUTANT).clamp(1.0, MOST_MUTANTS);
        while mutants > 0.0 && !is_over() {
            let mut input = parent.clone();
            mutator
                .mutate(&mut self.state, &mut input)
                .map_err(internal)?;
            let kept = self.evaluate(
                &input,
                Origin::Mutant {
                    parent: id.0,
                    operation: mutator.name(),
                },
            )?;
            if kept.is_some_and(|id| id.0 % ENTRIES_PER_RERUN == 0) && !is_over() {
                self.run_again(&input)?;
            }
            mutants -= 1.0;
        }
        Ok(())
    }

    fn pick(&mut self) -> std::result::Result<(CorpusId, Input, f64), libafl::Error> {
        let id = self.fuzzer.scheduler_mut().next(&mut self.state)?;
        let input = self.state.corpus().cloned_input_for_id(id)?;
        let mut entry = self.state.corpus().get(id)?.borrow_mut();
        let score = CorpusPowerTestcaseScore::compute(&self.state, &mut entry)?;
        let times = entry.scheduled_count() + 1;
        entry.set_scheduled_count(times);
        drop(entry);
        self.survey_queue()?;
        Ok((id, input, score))
    }

    /// Runs an input, and saves it if it is kept. Returns its place in the queue if it went there.
    fn evaluate(&mut self, input: &Input, origin: Origin) -> Result<Option<CorpusId>> {
        self.keeper.folder.note_current(&input.case)?;
        let evaluated = self.fuzzer.evaluate_input(
            &mut self.state,
            &mut self.executor,
            &mut NopEventManager::new(),
            input,
        );
        self.executor.fatal.take().map_or(Ok(()), Err)?;
        let (verdict, id) = evaluated.map_err(internal)?;

        let report = self.executor.report();
        let has_new_coverage =
            report.is_some_and(|report| progress::lock(self.keeper.progress).count(report));
        let mut saved = input.clone();
        saved.keep_first(report.map_or(0, |report| report.actions));
        match (verdict, id, report) {
            (ExecuteInputResult::Solution, _, Some(report)) => {
                let report = report.clone();
                let confirmed = self.executor.confirms(&saved.case);
                // It is saved even if the campaign ends during the check.
                self.keeper
                    .keep_finding(&saved.case, origin, &report, confirmed == Ok(true))?;
                confirmed?;
            }
            (ExecuteInputResult::Corpus, Some(id), _) => {
                self.keeper
                    .keep_entry(&saved.case, origin, id.0, has_new_coverage)?;
                let covered = report.map_or(0, |report| report.coverage.0.len());
                self.weigh(id, covered + 1)
                    .and_then(|()| self.survey_queue())
                    .map_err(internal)?;
                return Ok(Some(id));
            }
            _ => {}
        }
        Ok(None)
    }

    fn run_again(&mut self, input: &Input) -> Result<()> {
        if let (Some(second), Some(first)) =
            (self.executor.run(&input.case)?, self.executor.report())
        {
            let mut progress = progress::lock(self.keeper.progress);
            progress.count(&second);
            progress.compare(&first.coverage, &second.coverage);
        }
        Ok(())
    }

    /// Gives the schedule what calibration would have told it about a new entry.
    fn weigh(&mut self, id: CorpusId, covered: usize) -> std::result::Result<(), libafl::Error> {
        let covered = u32::try_from(covered).unwrap_or(u32::MAX);
        let totals = self.state.metadata_mut::<SchedulerMetadata>()?;
        let cycles = totals.queue_cycles();
        totals.set_cycles(totals.cycles() + 1);
        totals.set_bitmap_entries(totals.bitmap_entries() + 1);
        totals.set_bitmap_size(totals.bitmap_size() + u64::from(covered));
        // The schedule divides by the logarithm, so it must not be that of 1.
        totals.set_bitmap_size_log(totals.bitmap_size_log() + (f64::from(covered) + 1.0).log2());

        let mut entry = self.state.corpus().get(id)?.borrow_mut();
        let cost = entry.exec_time().unwrap_or_default();
        let own = entry.metadata_mut::<SchedulerTestcaseMetadata>()?;
        own.set_bitmap_size(u64::from(covered) + 1);
        own.set_handicap(cycles);
        own.set_cycle_and_time((cost, 1));
        drop(entry);
        let totals = self.state.metadata_mut::<SchedulerMetadata>()?;
        totals.set_exec_time(totals.exec_time() + cost);
        Ok(())
    }

    fn survey_queue(&self) -> std::result::Result<(), libafl::Error> {
        let corpus = self.state.corpus();
        let queue = &mut progress::lock(self.keeper.progress).queue;
        queue.cycles = self.state.metadata::<SchedulerMetadata>()?.queue_cycles();
        queue.current = corpus.current().map_or(0, |id| id.0);
        if corpus.count() > queue.entries && corpus.current().is_some() {
            (queue.last_find, queue.cycles_at_last_find) = (Some(SystemTime::now()), queue.cycles);
        }
        (
            queue.entries,
            queue.favoured,
            queue.pending,
            queue.pending_favoured,
        ) = (corpus.count(), 0, 0, 0);
        for id in corpus.ids() {
            let entry = corpus.get(id)?.borrow();
            let (is_favoured, is_pending) = (
                entry.has_metadata::<IsFavoredMetadata>(),
                entry.scheduled_count() == 0,
            );
            queue.favoured += usize::from(is_favoured);
            queue.pending += usize::from(is_pending);
            queue.pending_favoured += usize::from(is_favoured && is_pending);
            queue.depth = queue
                .depth
                .max(entry.metadata::<SchedulerTestcaseMetadata>()?.depth());
        }
        Ok(())
    }
}
