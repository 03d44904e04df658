//! The fuzzing loop: which case is run next.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use libafl::corpus::CorpusId;
use pixelfuzz_harness::case::{Action, Place};
use pixelfuzz_harness::{Clock, Coverage, Device, Error, Result, Settings};

use super::checkpoints::Checkpoints;
use super::evaluation::Judged;
use super::executor::DeviceExecutor;
use super::gallery::Gallery;
use super::hints::{Hint, Hints};
use super::keeper::{Keeper, Origin};
use super::performance::{Performer, TimeLimit};
use super::progress::{self, Progress};
use super::queue::Queue;
use super::trace::Trace;
use super::trim::Trimmer;
use super::{Input, Plan, Role, Seed};
use crate::console;
use crate::explore::{Atlas, Walker};
use crate::mutators::CaseMutator;
use crate::triage::Triage;
use crate::words::Vocabulary;

/// The second starts from a checkpoint, if the first has shown the way there to be dear.
pub const MUTANTS_PER_PICK: usize = 2;
/// Up to this cost a hint repeats its whole run, in case an earlier field matters too.
const DEAREST_WHOLE_HINT: u32 = 100;

pub struct Search<'a> {
    pub plan: &'a Plan,
    pub progress: &'a Mutex<Progress>,
    pub stop: &'a AtomicBool,
    pub executor: DeviceExecutor<'a>,
    pub queue: Queue<'a>,
    mutator: CaseMutator,
    pub trimmer: Trimmer,
    pub hints: Hints,
    pub triage: Triage<'a>,
    pub gallery: Gallery,
}

/// Returns when the plan says so, and its findings are finished.
pub fn search<'a>(
    device: &'a mut dyn Device,
    triage: Triage<'a>,
    progress: &'a Mutex<Progress>,
    plan: &'a Plan,
    stop: &'a AtomicBool,
) -> Result<()> {
    let folder = triage.cabinet.folder;
    let (description, heuristics) = (device.description(), plan.heuristics);
    let vocabulary = Vocabulary::new(&plan.words, &description.strings, heuristics);
    let queue = Queue::new(description.map_size, plan, Keeper { folder, progress })?;
    let performer = Performer {
        heuristics,
        atlas: Atlas::default(),
        walker: Walker::new(heuristics, vocabulary, plan.random_seed.wrapping_add(1)),
        checkpoints: Checkpoints::default(),
        limit: time_limit(&plan.settings),
        invariants: plan.invariants.clone(),
        current: folder.current()?,
        first_screen_feature: description.map_size.try_into().map_err(Error::new)?,
    };
    let mut search = Search {
        plan,
        progress,
        stop,
        executor: DeviceExecutor::new(device, performer, stop),
        queue,
        mutator: CaseMutator::new(plan.strategy, heuristics, !plan.random_seed),
        trimmer: Trimmer::default(),
        hints: Hints::default(),
        triage,
        gallery: Gallery::default(),
    };
    let searched = search.run();
    let elapsed = progress::lock(progress).elapsed();
    progress::lock(progress).ended = Some(elapsed);
    let finished = searched.and_then(|()| search.finish());
    finished.and(search.file_counts())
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

impl Search<'_> {
    fn run(&mut self) -> Result<()> {
        for (index, seed) in self.plan.seeds.iter().enumerate() {
            if index > 0 && self.is_over() {
                break;
            }
            let (input, origin) = (
                Input::new(seed.case.clone(), Role::Seed),
                Origin::Seed(&seed.name),
            );
            if let Some(Judged { trace, .. }) = self.evaluate(&input, origin)? {
                warn_of_lost_actions(seed, &trace);
            }
            // However the empty case ends, the queue needs a first entry.
            if self.queue.is_empty() {
                self.judge(&input, Coverage::default(), None, origin)?;
            }
        }
        while !self.is_over() {
            if self.attend_to_findings()? || self.attend_to_gallery()? {
                continue;
            }
            if let Some(id) = self.trimmer.due() {
                self.trim(CorpusId(id))?;
            } else if let Some(hint) = self.hints.next() {
                self.follow(hint)?;
            } else {
                self.fuzz_one()?;
            }
        }
        Ok(())
    }

    pub fn is_over(&self) -> bool {
        self.plan
            .end(&progress::lock(self.progress), self.stop)
            .is_some()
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
        while self.trimmer.is_fresh(id.0) && !self.is_over() {
            self.trim(id)?;
        }
        let entry = self.queue.get(id)?;
        for _ in 0..MUTANTS_PER_PICK {
            if self.is_over() {
                break;
            }
            let vocabulary = &mut self.executor.performer.walker.vocabulary;
            let (input, operation) = match for_steps {
                Some(_) => self.mutator.step(&entry),
                None => self
                    .mutator
                    .mutate(&mut self.queue, id, &entry, vocabulary)?,
            };
            let origin = Origin::Mutant {
                parent: id.0,
                operation,
            };
            if let Some(Judged { trace, worths }) = self.evaluate(&input, origin)? {
                let (cost, finds) = (trace.cost(), worths.iter().sum());
                self.mutator.record(operation, cost, finds);
                self.queue.charge(id, cost, finds);
                self.trimmer.earn(cost);
            }
        }
        Ok(())
    }

    /// Tries the next shorter case for an entry.
    fn trim(&mut self, id: CorpusId) -> Result<()> {
        let origin = Origin::Mutant {
            parent: id.0,
            operation: "trim",
        };
        if let Some(guess) = self.trimmer.guess(id.0, &self.queue.get(id)?)
            && let Some(Judged { trace, .. }) = self.evaluate(
                &Input {
                    role: Role::Guess,
                    ..guess
                },
                origin,
            )?
            && let Some(shorter) = self.trimmer.judge(id.0, &trace)
        {
            self.queue.replace(id, &shorter)?;
        }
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
        if let Some(Judged { trace, worths }) = self.evaluate(&input, origin)? {
            let mut moments = trace.moments.iter().zip(worths);
            let is_hit = moments.any(|(moment, worth)| moment.cause.is_none() && worth >= 1.0);
            self.hints.record(hint, is_hit);
            self.trimmer.earn(trace.cost());
        }
        Ok(())
    }
}
