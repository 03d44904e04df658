//! Running an input, and having `LibAFL` judge its run.
//!
//! `LibAFL` judges one input for each run. A run of a graphical application is too slow for that, so
//! here each of its prefixes is judged as an input of its own, by what its last action did. One run
//! can thus add several entries to the queue, each ending right where it found something.

use std::cell::RefMut;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use libafl::corpus::{Corpus, CorpusId, HasCurrentCorpusId};
use libafl::events::NopEventManager;
use libafl::executors::{ExitKind, HasObservers};
use libafl::feedbacks::{MapFeedbackMetadata, MapNoveltiesMetadata};
use libafl::inputs::BytesInputConverter;
use libafl::state::HasCorpus;
use libafl::{
    ExecutesInput, ExecutionProcessor, HasMetadata, HasNamedMetadata, HasScheduler, NopInputFilter,
    StdFuzzer,
};
use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::{Coverage, Frames, InputMode, Outcome, Run, RunResult};

use crate::budgets::{Account, Budgets};
use crate::campaign::Campaign;
use crate::error::Result;
use crate::executor::{DeviceExecutor, exit_kind};
use crate::explorer::Explorer;
use crate::feedback::{BugObjective, QueueFeedback};
use crate::input::{ActionInfo, Input};
use crate::observers;
use crate::plan::Strategy;
use crate::scheduler::{CorpusScheduler, RarityScheduler};
use crate::state::{EntryMetadata, Repaints, State};
use crate::stats::Covered;
use crate::time_limit::TimeLimit;
use crate::trace::{self, Trace};

pub type Fuzzer<'a> = StdFuzzer<
    CorpusScheduler,
    QueueFeedback<'a>,
    BytesInputConverter,
    NopInputFilter,
    BugObjective<'a>,
>;

/// The reward for an entry with new code is at least 1. This is that for one with only a new screen, many of
/// which are the toolkit's and run none of the application's code.
const REWARD_FOR_A_SCREEN: f64 = 0.05;

/// A run that has been judged.
pub struct Evaluation {
    pub trace: Rc<Trace>,
    /// What it has added to the queue: one number for each of its steps, and one for its end.
    pub rewards: Vec<f64>,
}

impl Evaluation {
    pub fn reward(&self) -> f64 {
        self.rewards.iter().sum()
    }

    pub fn has_new_code(&self) -> bool {
        self.finds() > 0
    }

    /// How many entries with new code it has added.
    pub fn finds(&self) -> u32 {
        let finds = self.rewards.iter().map(|reward| u32::from(*reward >= 1.0));
        finds.sum()
    }
}

/// The parts of the pipeline that `LibAFL` lends to a stage.
pub struct Evaluator<'s, 'a> {
    pub fuzzer: &'s mut Fuzzer<'a>,
    pub executor: &'s mut DeviceExecutor<'a>,
    pub state: &'s mut State,
    pub campaign: &'a Campaign<'a>,
}

impl<'s, 'a> Evaluator<'s, 'a> {
    pub fn new(
        fuzzer: &'s mut Fuzzer<'a>,
        executor: &'s mut DeviceExecutor<'a>,
        state: &'s mut State,
    ) -> Self {
        Self {
            campaign: executor.worker.campaign,
            fuzzer,
            executor,
            state,
        }
    }

    /// Runs an input, and keeps what is new in its run. Returns nothing if the device failed.
    pub fn evaluate(&mut self, input: &Input) -> Result<Option<Evaluation>> {
        let trace = self.execute(input)?;
        trace.map(|trace| self.evaluate_trace(trace)).transpose()
    }

    /// Evaluates the first few of some inputs: as many as the device runs in one call, and at least
    /// one. Returns how many are done with, and those runs that may have done something new.
    pub fn evaluate_batch(&mut self, inputs: &[Input]) -> Result<(usize, Vec<Evaluation>)> {
        if !self.campaign.plan.is_bytes() {
            return Ok((1, self.evaluate(&inputs[0])?.into_iter().collect()));
        }
        let (done, traces) = self.executor.run_batch(self.state, inputs)?;
        let evaluate = |trace| self.evaluate_trace(Rc::new(trace));
        let evaluations: Result<_> = traces.into_iter().map(evaluate).collect();
        Ok((done, evaluations?))
    }

    /// Runs an input without judging it.
    pub fn execute(&mut self, input: &Input) -> Result<Option<Rc<Trace>>> {
        let manager = &mut NopEventManager::new();
        self.fuzzer
            .execute_input(self.state, self.executor, manager, input)?;
        Ok(self.last_trace())
    }

    pub fn last_trace(&self) -> Option<Rc<Trace>> {
        self.executor.observers().1.0.trace.clone()
    }

    pub fn evaluate_trace(&mut self, trace: Rc<Trace>) -> Result<Evaluation> {
        self.executor.observers_mut().1.0.trace = Some(trace.clone());
        let (plan, is_seed) = (self.campaign.plan, trace.start.origin.is_seed());
        let by_prefix = plan.options.strategy == Strategy::Actions && !plan.is_bytes() && !is_seed;
        let rewards = if by_prefix {
            self.judge_prefixes(&trace)?
        } else {
            let mut rewards = vec![0.0; trace.steps.len()];
            rewards.push(self.judge_whole(&trace)?);
            rewards
        };
        if trace.result.outcome != Outcome::CutOff {
            self.cover(&trace.result.coverage)?;
        }
        if !plan.is_bytes() {
            let (mut explorer, mut stats) = (self.explorer(), self.campaign.stats());
            stats.screens = stats.screens.max(explorer.abstraction.count());
            let changes = explorer.take_command_changes();
            if !changes.is_empty() {
                Arc::make_mut(&mut stats.commands).merge(changes);
            }
            drop(stats);
            explorer.learn(&trace, &rewards);
        }
        // Only a run that was let settle is a whole one of a graphical application.
        if trace.settling.is_some() {
            if let Some(rarity) = self.rarity() {
                rarity.count(&trace);
            }
            let is_of_interest = self.campaign.manifest.input_mode()
                == InputMode::Real(Frames::Merged)
                && (is_seed || rewards.iter().any(|reward| *reward > 0.0))
                && trace.result.outcome == Outcome::Ok
                && !trace.performed.case.actions.is_empty();
            (self.state.metadata_mut::<Repaints>()?).offer(&trace.performed, is_of_interest);
        }
        self.executor.read_triage_inbox()?;
        Ok(Evaluation { trace, rewards })
    }

    fn judge_prefixes(&mut self, trace: &Trace) -> Result<Vec<f64>> {
        let (mut prefix, mut rewards, mut last_reward) = (trace.start.clone(), Vec::new(), 0.0);
        let has_opened = !(trace.was_cut_short && trace.steps.is_empty());
        if let Some(opening) = trace.opening.clone().filter(|_| has_opened) {
            last_reward = self.judge(&prefix, opening, None)?;
        }
        // The step that ends the run is judged with the end, and none after a crash or a hang began.
        let first_failed = trace.fatal_step().filter(|_| trace.has_failed());
        let first_failed = first_failed.unwrap_or(usize::MAX);
        let judged = first_failed.min(trace.steps.len().saturating_sub(trace.was_cut_short.into()));
        for step in &trace.steps[..judged] {
            prefix.push(step.action.clone(), step.info);
            rewards.push(self.judge(&prefix, step.features.clone(), None)?);
        }
        rewards.resize(trace.steps.len(), 0.0);

        let (mut whole, outcome) = (trace.performed.clone(), trace.outcome());
        let mut features = trace.settling.clone().unwrap_or_default();
        if trace.was_cut_short {
            features.add(&trace.last_features());
        } else if outcome == Outcome::Ok {
            // What painting or a timer has found, a longer case reaches only after a pause.
            let info = ActionInfo {
                screen: whole.screen(),
                begins_move: whole.known.is_empty(),
                had_effect: true,
                may_be_secret: false,
                cost: trace::SETTLING_COST,
            };
            whole.push(self.campaign.plan.settling(), info);
        }
        rewards.push(last_reward + self.judge(&whole, features, Some(outcome))?);
        Ok(rewards)
    }

    /// Of the screens, only the last one counts. Those on the way are left for a case that ends on them.
    fn judge_whole(&mut self, trace: &Trace) -> Result<f64> {
        let (mut features, mut screens) = (trace.result.coverage.clone(), trace.last_features().0);
        screens.retain(|(index, _)| !self.explorer().is_code(*index as usize));
        features.0.extend(screens);
        self.judge(&trace.performed, features, Some(trace.outcome()))
    }

    /// Shows one part of a run to the objective and the feedback, with the outcome if the run ended
    /// there. Returns the reward, if the input has joined the queue.
    pub fn judge(
        &mut self,
        input: &Input,
        mut features: Coverage,
        end: Option<Outcome>,
    ) -> Result<f64> {
        let is_bytes = self.campaign.plan.is_bytes();
        if !is_bytes {
            // In a graphical program, counts tell little but how long a text or a list is.
            features.0.iter_mut().for_each(|(_, count)| *count = 1);
        }
        // `LibAFL` would read the whole map to find that out.
        let seen = (self.state).named_metadata::<MapFeedbackMetadata<u8>>(observers::MAP_NAME)?;
        let is_seen = |(index, _): &(u32, u8)| seen.history_map.get(*index as usize) == Some(&1);
        let is_midway = end.is_none() && !is_bytes && !input.origin.is_seed();
        if is_midway && features.0.iter().all(is_seen) {
            return Ok(0.0);
        }
        observers::show(&mut self.executor.observers_mut(), features, end);
        let (_, id) = self.fuzzer.evaluate_execution(
            self.state,
            &mut NopEventManager::new(),
            input,
            &*self.executor.observers(),
            &end.map_or(ExitKind::Ok, exit_kind),
            false,
        )?;
        Ok(match id {
            Some(_) if is_bytes => 1.0,
            Some(id) if self.metadata(id)?.has_new_code => {
                let count = u32::try_from(self.novelties(id)?.len()).unwrap_or(u32::MAX);
                1.0 + f64::from(count.max(1)).ln()
            }
            Some(_) => REWARD_FOR_A_SCREEN,
            None => 0.0,
        })
    }

    /// Counts code as reached, by this worker and by the campaign.
    pub fn cover(&mut self, coverage: &Coverage) -> Result<()> {
        self.state.metadata_mut::<Covered>()?.add(coverage);
        self.campaign.stats().covered.add(coverage);
        Ok(())
    }

    /// Passes the bugs of a run to triage, for an input that must not join the queue.
    pub fn report_bugs(&mut self, trace: &Trace) -> Result<()> {
        self.executor.worker.triage().submit(trace)?;
        Ok(self.executor.read_triage_inbox()?)
    }

    /// Goes on from the known actions of an input with `more`, which returns what it has performed. Passes
    /// the bugs on, but for a hang that has not had its time. Returns the result and the estimated cost.
    pub fn continue_from(
        &mut self,
        state: &Input,
        more: impl FnOnce(&mut dyn Run) -> pixelfuzz_harness::Result<Vec<Action>>,
    ) -> Result<Option<(RunResult, u32)>> {
        /// The screen and the menus are read after each action.
        const COST_PER_LINE: u32 = 12;
        let mut actions = state.case.actions[..state.known.len()].to_vec();
        let ran = self.executor.run_with(
            &Input {
                time_limit: state.time_limit,
                ..state.with_actions(actions.clone())
            },
            false,
            |mut run| {
                actions.extend(more(&mut *run)?);
                run.finish()
            },
        )?;
        let Some((result, cost)) = ran else {
            return Ok(None);
        };
        let added = u32::try_from(actions.len() - state.known.len()).unwrap_or(0);
        if !result.outcome.is_hang() || state.time_limit == TimeLimit::Full {
            self.report_bugs(&Trace::of_whole_run(
                &state.with_actions(actions),
                result.clone(),
                Duration::ZERO,
            ))?;
        }
        Ok(Some((result, cost + COST_PER_LINE * added)))
    }

    /// The same with the lines of a script.
    pub fn check(&mut self, state: &Input, lines: &[Action]) -> Result<Option<(RunResult, u32)>> {
        let state = Input {
            time_limit: TimeLimit::Full,
            ..state.clone()
        };
        self.continue_from(&state, |run| {
            for (index, line) in lines.iter().enumerate() {
                if !run.step(line)?.goes_on {
                    return Ok(lines[..=index].into());
                }
            }
            Ok(lines.into())
        })
    }

    pub fn is_over(&self) -> bool {
        self.campaign.is_over()
    }

    pub fn explorer(&self) -> RefMut<'_, Explorer> {
        self.executor.explorer.borrow_mut()
    }

    pub fn budgets(&mut self) -> Result<&mut Budgets> {
        Ok(self.state.metadata_mut()?)
    }

    /// Charges a stage for work that `began` then. Returns the cost, in the unit of its earnings.
    pub fn spend(&mut self, account: Account, estimate: u32, began: Instant) -> Result<f64> {
        Ok(self.budgets()?.spend(account, estimate, began.elapsed()))
    }

    /// The scheduler, if the inputs are actions.
    pub fn rarity(&mut self) -> Option<&mut RarityScheduler> {
        self.fuzzer.scheduler_mut().rarity()
    }

    /// The entry that the scheduler has picked for this round of the stages.
    pub fn current_id(&self) -> Result<CorpusId> {
        let id = self.state.current_corpus_id()?;
        Ok(id.ok_or_else(|| libafl::Error::illegal_state("no entry has been picked"))?)
    }

    /// The ids of the entries that have joined the queue since a stage last asked with this cursor.
    pub fn new_entries(&self, cursor: &mut usize) -> impl Iterator<Item = CorpusId> + use<> {
        let count = self.state.corpus().count();
        (std::mem::replace(cursor, count)..count).map(CorpusId)
    }

    /// A copy of an entry, as the input from which an operation derives others.
    pub fn entry(&self, id: CorpusId, operation: &'static str) -> Result<Input> {
        let input = self.state.corpus().cloned_input_for_id(id)?;
        Ok(input.derived_from(self.metadata(id)?.file.id, operation))
    }

    pub fn metadata(&self, id: CorpusId) -> Result<EntryMetadata> {
        EntryMetadata::of(self.state, id)
    }

    /// The features that an entry was the first to have.
    pub fn novelties(&self, id: CorpusId) -> Result<Vec<usize>> {
        let testcase = self.state.corpus().get(id)?.borrow();
        Ok(testcase.metadata::<MapNoveltiesMetadata>()?.list.clone())
    }

    /// Puts a shorter input in the place of an entry, and of its file.
    pub fn replace_entry(&mut self, id: CorpusId, input: Input) -> Result<()> {
        (self.campaign.corpus).replace_entry(&self.metadata(id)?.file, &input.case)?;
        if let Some(rarity) = self.rarity() {
            rarity.update(id, &input);
        }
        self.state.corpus().get(id)?.borrow_mut().set_input(input);
        Ok(())
    }
}
