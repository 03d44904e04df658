//! The stage that sends this machine's findings to the others, and runs theirs.
//!
//! Only scripts travel. A machine triages those like any of its own runs, so each report covers all
//! machines, and has nothing in it that a peer has merely claimed.

use std::collections::HashSet;

use pixelfuzz_harness::case::Action;

use crate::error::Result;
use crate::evaluator::Evaluator;
use crate::input::Input;
use crate::sync::{SyncClient, SyncService};
use crate::time_limit::TimeLimit;
use crate::worker::Worker;

/// A finding mostly has a short script after this many seconds, which saves the others its minimising.
const PATIENCE: u64 = 30;

pub struct SharedFindingsStage {
    client: Option<SyncClient>,
    sent: HashSet<u64>,
}

impl SharedFindingsStage {
    pub fn new(worker: &Worker, service: Option<&SyncService>) -> Result<Self> {
        let is_needed = worker.is_main() && worker.campaign.plan.options.network.is_some();
        Ok(Self {
            client: service
                .filter(|_| is_needed)
                .map(SyncService::connect_for_findings)
                .transpose()?,
            sent: HashSet::new(),
        })
    }

    pub fn run(&mut self, evaluator: &mut Evaluator) -> Result<()> {
        let Some(client) = &mut self.client else {
            return Ok(());
        };
        let seconds = evaluator.campaign.stats().elapsed().as_secs();
        let due = if evaluator.is_over() {
            u64::MAX
        } else {
            seconds.saturating_sub(PATIENCE)
        };
        if let Some(triage) = evaluator.executor.worker.triage().triage() {
            for (_, case) in triage
                .shareable_scripts(due)
                .filter(|(key, _)| self.sent.insert(*key))
            {
                client.send(0, &case)?;
            }
        }
        while !evaluator.campaign.is_stopped()
            && let Some((mut case, origin)) = client.receive()?
        {
            case.actions
                .retain(|action| !matches!(action, Action::Expect(_)));
            // A confirmed script is for real input, and a pending one may show its bug only directly.
            for is_real in [true, false] {
                let input = Input {
                    is_real,
                    time_limit: TimeLimit::Full,
                    ..Input::new(case.clone(), origin.clone())
                };
                let evaluation = evaluator.evaluate(&input)?;
                if !evaluator.campaign.plan.is_direct
                    || evaluation.is_some_and(|one| one.trace.has_failed())
                {
                    break;
                }
            }
        }
        Ok(())
    }
}
