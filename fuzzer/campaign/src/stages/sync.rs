//! The stage that passes this worker's finds to others, and runs theirs.

use std::collections::{HashSet, VecDeque};
use std::time::Instant;

use pixelfuzz_console as console;
use pixelfuzz_harness::case::{Action, TestCase};
use pixelfuzz_store::corpus::{Origin, seed_in};

use crate::budgets::Account;
use crate::campaign::Campaign;
use crate::error::Result;
use crate::evaluator::Evaluator;
use crate::input::Input;
use crate::plan::Strategy;
use crate::sync::{Siblings, SyncClient, SyncService};
use crate::worker::Worker;

pub struct SyncStage {
    client: Option<SyncClient>,
    siblings: Option<Siblings>,
    /// The files that the queue had when this pipeline began, and that it has yet to run. The long
    /// queue of a resumed campaign is left to the stage for stored entries.
    backlog: VecDeque<(usize, String)>,
    /// The ids of those, and of all other files that it knows.
    known: HashSet<usize>,
    /// The imports that wait for their runs.
    waiting: Vec<Input>,
    cursor: usize,
}

impl SyncStage {
    pub fn new(worker: &Worker, service: Option<&SyncService>) -> Result<Self> {
        let campaign = worker.campaign;
        let files = campaign.corpus.entries().into_iter();
        let mut backlog: VecDeque<_> = files.filter(|(_, name)| seed_in(name).is_none()).collect();
        let known = backlog.iter().map(|(id, _)| *id).collect();
        backlog.retain(|(id, _)| !campaign.plan.stored.own_files.contains(id));
        let siblings = || Siblings::new(campaign.folder.path(), campaign.plan.input_kind());
        Ok(Self {
            client: service.map(SyncService::connect).transpose()?,
            siblings: worker.is_main().then(siblings),
            known,
            backlog,
            waiting: Vec::new(),
            cursor: 0,
        })
    }

    /// The backlog comes before any mutant. All other imports have a budget.
    pub fn run(&mut self, evaluator: &mut Evaluator) -> Result<()> {
        self.publish(evaluator)?;
        let mut is_backlog = !self.backlog.is_empty();
        while !evaluator.is_over() && (is_backlog || evaluator.budgets()?.allows(Account::Sync)) {
            let began = Instant::now();
            while self.waiting.len() < evaluator.executor.batch_size()
                && let Some((case, origin)) = self.receive(evaluator.campaign)?
            {
                self.waiting.push(import(case, origin, evaluator.campaign));
            }
            let size = self.waiting.len().min(evaluator.executor.batch_size());
            if size == 0 {
                break;
            }
            let (done, _) = evaluator.evaluate_batch(&self.waiting[..size])?;
            self.waiting.drain(..done);
            self.publish(evaluator)?;
            if is_backlog {
                evaluator.executor.triage_step()?;
                is_backlog = !self.backlog.is_empty() || !self.waiting.is_empty();
            } else {
                evaluator.spend(Account::Sync, 0, began)?;
            }
        }
        Ok(())
    }

    /// Sends the files that this worker has saved. The entries of one run of actions each begin with
    /// those before, so others need to run only the last.
    fn publish(&mut self, evaluator: &Evaluator) -> Result<()> {
        let Some(client) = &mut self.client else {
            return Ok(());
        };
        let (has_prefixes, mut saved) = (!evaluator.campaign.plan.is_bytes(), Vec::new());
        for id in evaluator.new_entries(&mut self.cursor) {
            let metadata = evaluator.metadata(id)?;
            self.known.insert(metadata.file.id);
            if metadata.file.name.is_some() {
                saved.pop_if(|(_, _, run)| *run == metadata.run && has_prefixes);
                saved.push((id, metadata.file.id, metadata.run));
            }
        }
        for (id, file, _) in saved {
            client.send(file, &evaluator.entry(id, "")?.case)?;
        }
        Ok(())
    }

    /// A case that someone else has found worth keeping, and that this pipeline has not run.
    fn receive(&mut self, campaign: &Campaign) -> Result<Option<(TestCase, Origin)>> {
        while let Some((id, name)) = self.backlog.pop_front() {
            match campaign.corpus.read_entry(&name) {
                Ok(case) => return Ok(Some((case, Origin::Saved(id)))),
                Err(error) => {
                    console::warning(format_args!("a queue entry is left out: {}", error.cause));
                }
            }
        }
        while let Some(client) = &mut self.client
            && let Some((case, origin)) = client.receive()?
        {
            if !matches!(origin, Origin::Saved(id) if !self.known.insert(id)) {
                return Ok(Some((case, origin)));
            }
        }
        Ok(self.siblings.as_mut().and_then(Siblings::next))
    }
}

pub fn import(mut case: TestCase, origin: Origin, campaign: &Campaign) -> Input {
    (case.actions).retain(|action| !matches!(action, Action::Expect(_)));
    (case.raw).take_if(|_| campaign.plan.options.strategy != Strategy::Bytes);
    Input::new(case, origin)
}
