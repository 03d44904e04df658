//! The pipeline of one worker, and the loop that drives it in every mode.

use std::cell::RefCell;
use std::rc::Rc;

use libafl::events::NopEventManager;
use libafl::stages::StagesTuple;
use libafl::{Fuzzer as _, StdFuzzer};
use libafl_bolts::tuples::tuple_list;
use pixelfuzz_explore::rng::Rng;
use pixelfuzz_harness::Device;

use crate::error::Result;
use crate::evaluator::{Evaluator, Fuzzer};
use crate::executor::DeviceExecutor;
use crate::explorer::Explorer;
use crate::feedback::{self, BugObjective};
use crate::observers;
use crate::scheduler::CorpusScheduler;
use crate::stages::{
    CalibrationStage, CommandMapStage, HavocStage, HintStage, LawStage, MutationalStage,
    PropertyStage, RealInputStage, RepaintStage, ScreenshotStage, SharedFindingsStage, SolveStage,
    StatsStage, StoredStage, SuspectStage, SyncStage, TriageStage, TrimActionsStage,
    TrimBytesStage, run_seeds,
};
use crate::state::{self, State};
use crate::sync::SyncService;
use crate::worker::Worker;

/// Searches until the campaign is over. The device is then left in `slot`, for the last triage.
pub fn fuzz(
    worker: &Rc<Worker>,
    device: Box<dyn Device>,
    sync: Option<&SyncService>,
    seed: u64,
    slot: &mut Option<Box<dyn Device>>,
) -> Result<()> {
    let (plan, description) = (worker.campaign.plan, device.description());
    // Each part has a generator of its own, so that the choices of one do not shift those of another.
    let seeds = &mut Rng::new(seed);

    let explorer = Rc::new(RefCell::new(Explorer::new(plan, description, seeds)));
    let observers = observers::new(description.map_size);
    let mut feedback = feedback::new(&observers.0, worker.campaign);
    let mut objective = BugObjective(worker.clone());
    let mut state = state::new(worker.campaign, seeds.bits(), &mut feedback, &mut objective)?;
    let scheduler = CorpusScheduler::new(plan, &observers.0, explorer.clone(), seeds.bits());
    let mut fuzzer = StdFuzzer::new(scheduler, feedback, objective);
    let mut executor = DeviceExecutor::new(worker.clone(), device, observers, explorer)?;

    let evaluator = &mut Evaluator::new(&mut fuzzer, &mut executor, &mut state);
    let searched = SharedFindingsStage::new(worker, sync).and_then(|findings| {
        let (sync, stored) = (SyncStage::new(worker, sync)?, StoredStage::default());
        let (solve, counts) = (SolveStage::new(evaluator), StatsStage::default());
        if plan.is_bytes() {
            let (trim, havoc) = (TrimBytesStage::default(), HavocStage::new());
            let stages = tuple_list!(
                TriageStage,
                sync,
                solve,
                trim,
                havoc,
                stored,
                findings,
                counts
            );
            return fuzz_loop(evaluator, stages);
        }
        let stages = tuple_list!(
            TriageStage,
            ScreenshotStage::new(worker.campaign.folder),
            sync,
            HintStage,
            solve,
            TrimActionsStage::default(),
            MutationalStage::new(seeds.bits()),
            stored,
            CalibrationStage::default(),
            RepaintStage,
            RealInputStage::new(seeds.bits()),
            SuspectStage::default(),
            LawStage::new(evaluator, seeds.bits()),
            PropertyStage::new(seeds.bits()),
            findings,
            CommandMapStage::default(),
            counts,
        );
        fuzz_loop(evaluator, stages)
    });
    *slot = Some(executor.into_device());
    searched
}

/// Runs the seeds, and then lets `LibAFL` pick an entry and perform all stages, over and over.
fn fuzz_loop<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    mut stages: impl StagesTuple<DeviceExecutor<'a>, NopEventManager, State, Fuzzer<'a>>,
) -> Result<()> {
    run_seeds(evaluator)?;
    loop {
        // A last round after the end lets each stage finish what it has begun.
        let is_last = evaluator.is_over();
        let (executor, manager) = (&mut *evaluator.executor, &mut NopEventManager::new());
        (evaluator.fuzzer).fuzz_one(&mut stages, executor, evaluator.state, manager)?;
        if is_last {
            return Ok(());
        }
    }
}
