//! The fuzzing loop: which case is run next.

use std::time::Duration;

use libafl::corpus::CorpusId;
use pixelfuzz_harness::case::{Action, Place, TestCase};
use pixelfuzz_harness::{Clock, Coverage, Device, Error, Outcome, Result, Settings};

use super::evaluation::Judged;
use super::executor::DeviceExecutor;
use super::gallery::Gallery;
use super::hints::{Hint, Hints};
use super::performance::{Performer, TimeLimit};
use super::queue::Queue;
use super::solving::Solver;
use super::trace::Trace;
use super::trim::Trimmer;
use super::{Input, Role};
use crate::keeper::{Filed, Origin};
use crate::mutators::{CaseMutator, Strategy, havoc};
use crate::shares::{Shares, Stage};
use crate::worker::Worker;
use crate::{Campaign, Seed};
use pixelfuzz_console as console;
use pixelfuzz_explore::checkpoints::Checkpoints;
use pixelfuzz_explore::heuristics::Heuristic;
use pixelfuzz_explore::words::Vocabulary;
use pixelfuzz_explore::{StateAbstraction, Walker};

/// The second starts from a checkpoint, if the first has shown the way there to be dear.
pub const MUTANTS_PER_PICK: usize = 2;
/// Up to this cost a hint repeats its whole run, in case an earlier field matters too.
const DEAREST_WHOLE_HINT: u32 = 100;

/// With documents: how many mutants keep the document of a pick, which makes a snapshot of it worth
/// its price, and how many change it. The two take about as long.
const MUTANTS_ON_ONE_DOCUMENT: usize = 16;
const DOCUMENTS_PER_PICK: usize = 6;

pub struct Search<'a, 'c> {
    pub campaign: &'c Campaign<'c>,
    pub worker: &'a mut Worker<'c>,
    pub executor: DeviceExecutor<'a>,
    pub queue: Queue<'c>,
    mutator: CaseMutator,
    pub trimmer: Trimmer,
    pub hints: Hints,
    pub solver: Solver,
    pub gallery: Gallery,
    pub shares: Shares,
    /// The new entries of this run.
    pub unshared: Vec<(TestCase, Filed)>,
    pub runs: u64,
    /// How many have been repeated with all frames.
    pub repaints: u64,
}

/// Returns when the campaign is over.
pub(crate) fn search(device: &mut dyn Device, worker: &mut Worker) -> Result<()> {
    let (campaign, seed) = (worker.campaign, worker.random_seed);
    let (description, plan) = (device.description(), campaign.plan);
    let heuristics = plan.heuristics;
    let vocabulary = Vocabulary::new(&plan.words, &description.strings, heuristics);
    let mut queue = Queue::new(description.map_size, campaign, seed)?;
    havoc::equip(&mut queue.state, plan, description);
    let mut walker = Walker::new(heuristics, vocabulary, seed.wrapping_add(1));
    (walker.is_on_phone, walker.action_set) = (
        description.capabilities.has_touch_screen,
        plan.action_set.clone(),
    );
    let performer = Performer {
        heuristics,
        atlas: StateAbstraction::default(),
        walker,
        checkpoints: Checkpoints::new(heuristics.has(Heuristic::Checkpoints)),
        limit: time_limit(&plan.settings),
        invariants: plan.invariants.clone(),
        current: campaign.folder.current(worker.number)?,
        first_screen_feature: description.map_size.try_into().map_err(Error::new)?,
    };
    let mut search = Search {
        campaign,
        worker,
        solver: Solver::new(campaign, device)?,
        executor: DeviceExecutor::new(device, performer, campaign),
        queue,
        mutator: CaseMutator::new(plan.strategy, heuristics, plan.action_set.clone(), !seed),
        trimmer: Trimmer::default(),
        hints: Hints::default(),
        gallery: Gallery::new(campaign.folder.path()),
        shares: Shares::new(),
        unshared: Vec::new(),
        runs: 0,
        repaints: 0,
    };
    search.run()?;
    search.finish_gallery()
}

fn time_limit(settings: &Settings) -> Option<TimeLimit> {
    let milliseconds = |span: Duration| u64::try_from(span.as_millis()).unwrap_or(u64::MAX);
    let real = |span| {
        if settings.clock == Clock::Real {
            milliseconds(span)
        } else {
            0
        }
    };
    Some(TimeLimit {
        milliseconds: milliseconds(settings.timeout?).saturating_sub(real(settings.settle)),
        pause: real(settings.pace),
    })
}

fn warn_of_lost_actions(seed: &Seed, trace: &Trace) {
    if let (Outcome::Untypable, Some(remark)) = (trace.report.outcome, trace.report.remarks.last())
    {
        return console::warning(format_args!("{} ends at {remark}", seed.name));
    }
    let is_named = |action: &&Action| matches!(action.place(), Some(Place::Widget(_)));
    let mut performed = trace
        .moments
        .iter()
        .map(|moment| &moment.action)
        .filter(is_named)
        .peekable();
    let mut named = seed.case.actions.iter().filter(is_named);
    if let Some(lost) = named
        .find(|action| performed.next_if_eq(action).is_none())
        .filter(|_| !trace.was_cut_short)
    {
        console::warning(format_args!(
            "{}: `{lost}` is left out, as that widget is not there or is to be avoided",
            seed.name
        ));
    }
}

impl Search<'_, '_> {
    fn run(&mut self) -> Result<()> {
        for seed in &self.campaign.plan.seeds {
            if !self.queue.is_empty() && self.campaign.is_over() {
                break;
            }
            let (input, origin) = (
                Input::new(seed.case.clone(), Role::Seed),
                &Origin::Seed(seed.name.clone()),
            );
            if let Some(Judged { trace, .. }) = self
                .evaluate(&input, origin)?
                .filter(|_| self.worker.is_lead())
            {
                warn_of_lost_actions(seed, &trace);
            }
            // However the empty case ends, the queue needs a first entry.
            if self.queue.is_empty() {
                self.judge(&input, Coverage::default(), None, origin)?;
                self.share()?;
            }
        }
        while !self.campaign.is_over() {
            self.take_turn()?;
        }
        Ok(())
    }

    /// Gives one turn to the first stage that has work and may do it, or else to the search.
    fn take_turn(&mut self) -> Result<()> {
        // These two have shares of their own.
        if self.attend_to_findings()? || self.attend_to_gallery()? {
            return Ok(());
        }
        self.shares.lap();
        let is_own = self.worker.has_backlog();
        if (is_own || self.shares.allows(Stage::Sync))
            && let Some((case, origin)) = self.worker.next_import()?
        {
            self.import(case, &origin)?;
            if !is_own {
                self.shares.spend(Stage::Sync, 0);
            }
            Ok(())
        } else if self.shares.allows(Stage::Trimming)
            && let Some(id) = self.trimmer.due()
        {
            self.trim(CorpusId(id))
        } else if let Some(hint) = self.hints.next() {
            self.follow(hint)
        } else if self.shares.allows(Stage::Solving)
            && let Some(task) = self.solver.next_task()
        {
            self.solve(task)
        } else {
            self.fuzz_one()
        }
    }

    /// Lets all else take turns until solving may have its next run. A task can take hundreds.
    pub fn wait_for_solving_turn(&mut self) -> Result<()> {
        self.shares.spend(Stage::Solving, 0);
        while !self.shares.allows(Stage::Solving) && !self.campaign.is_over() {
            self.take_turn()?;
        }
        self.shares.lap();
        Ok(())
    }

    fn attend_to_findings(&mut self) -> Result<bool> {
        let worked = self.worker.clerk.attend(self.executor.device);
        if self.worker.clerk.take_failure() {
            self.executor.performer.checkpoints.forget();
        }
        worked
    }

    fn import(&mut self, mut case: TestCase, origin: &Origin) -> Result<()> {
        case.actions
            .retain(|action| !matches!(action, Action::Expect(_)));
        case.raw
            .take_if(|_| self.campaign.plan.strategy != Strategy::Bytes);
        self.evaluate(&Input::new(case, Role::Import), origin)
            .map(drop)
    }

    fn mutant_of(&self, id: CorpusId, operation: &'static str) -> Origin {
        Origin::Mutant {
            parent: self.queue.file(id).id,
            operation,
        }
    }

    /// Picks a queue entry, and runs mutants of it.
    fn fuzz_one(&mut self) -> Result<()> {
        let memory = &self.executor.performer.walker.memory;
        let for_steps = self
            .mutator
            .wants_steps()
            .then(|| self.queue.pick_for_steps(memory))
            .flatten();
        let id = for_steps.map_or_else(|| self.queue.pick(memory), Ok)?;
        while self.trimmer.is_fresh(id.0)
            && self.shares.allows(Stage::Trimming)
            && !self.campaign.is_over()
        {
            self.trim(id)?;
        }
        let entry = self.queue.get(id)?;
        let changes_document = self.mutator.wants_another_document(&entry);
        let mutants = match entry.case.document {
            Some(_) if changes_document => DOCUMENTS_PER_PICK,
            Some(_) => MUTANTS_ON_ONE_DOCUMENT,
            None => MUTANTS_PER_PICK,
        };
        for _ in 0..mutants {
            if self.campaign.is_over() {
                break;
            }
            let vocabulary = &mut self.executor.performer.walker.vocabulary;
            let (input, operation) = match for_steps {
                _ if changes_document => self.mutator.change_document(&mut self.queue, &entry)?,
                Some(_) => self.mutator.step(&entry),
                None => self
                    .mutator
                    .mutate(&mut self.queue, id, &entry, vocabulary)?,
            };
            let origin = self.mutant_of(id, operation);
            if let Some(Judged { trace, worths }) = self.evaluate(&input, &origin)? {
                let (cost, finds) = (trace.cost(), worths.iter().sum());
                self.mutator.record(operation, cost, finds);
                self.queue.charge(id, cost, finds);
                self.trimmer.earn(cost);
                self.shares.earn(cost);
                if worths.iter().any(|worth| *worth >= 1.0) {
                    self.shares.note_find();
                }
                self.solver.agenda.earn(cost.into(), finds);
            }
        }
        Ok(())
    }

    /// Tries the next shorter case for an entry.
    fn trim(&mut self, id: CorpusId) -> Result<()> {
        let (origin, mut cost) = (self.mutant_of(id, "trim"), 0);
        if let Some(guess) = self.trimmer.guess(id.0, &self.queue.get(id)?)
            && let Some(Judged { trace, .. }) = self.evaluate(
                &Input {
                    role: Role::Guess,
                    ..guess
                },
                &origin,
            )?
        {
            cost = trace.cost();
            if let Some(shorter) = self.trimmer.judge(id.0, &trace) {
                self.queue.replace(id, &shorter)?;
            }
        }
        self.shares.spend(Stage::Trimming, cost);
        Ok(())
    }

    fn follow(&mut self, hint: Hint) -> Result<()> {
        let Hint { input, parent, .. } = &hint;
        let start = input
            .notes
            .iter()
            .rposition(|note| note.begins_move)
            .filter(|_| input.cost() > DEAREST_WHOLE_HINT);
        let input = Input {
            walk: self.mutator.walk_length(),
            ..start
                .and_then(|start| self.trimmer.shortcut(input, start))
                .unwrap_or_else(|| input.clone())
        };
        let origin = Origin::Mutant {
            parent: *parent,
            operation: "operand",
        };
        if let Some(Judged { trace, worths }) = self.evaluate(&input, &origin)? {
            let mut moments = trace.moments.iter().zip(worths);
            let is_hit = moments.any(|(moment, worth)| moment.cause.is_none() && worth >= 1.0);
            self.hints.record(hint, is_hit);
            self.trimmer.earn(trace.cost());
            self.shares.earn(trace.cost());
        }
        Ok(())
    }
}
