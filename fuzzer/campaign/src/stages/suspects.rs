//! The stage that gives the runs which were cut off more time, to tell slow work from hangs.

use std::time::{Duration, Instant};

use pixelfuzz_harness::HANG_TIMEOUT;
use pixelfuzz_triage::SHORT_HANG_TIMEOUT;

use crate::cutoffs::Suspect;
use crate::error::Result;
use crate::evaluator::Evaluator;
use crate::time_limit::TimeLimit;

/// The parts of a campaign's time, as divisors, for new suspects and for those like earlier ones.
const SHARE: u32 = 8;
const SPARE_SHARE: u32 = 25;
/// New suspects get this long after the search, which leaves triage the rest of its minute.
const OVERTIME: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct SuspectStage {
    spent: Duration,
}

impl SuspectStage {
    pub fn run(&mut self, evaluator: &mut Evaluator) -> Result<()> {
        while let Some(Suspect { input, .. }) = self.next(evaluator)? {
            let began = Instant::now();
            evaluator.evaluate(&input)?;
            self.spent += began.elapsed();
        }
        Ok(())
    }

    fn next(&self, evaluator: &mut Evaluator) -> Result<Option<Suspect>> {
        let (campaign, is_over) = (evaluator.campaign, evaluator.is_over());
        let can_wait = campaign.plan.measures_costs() && evaluator.budgets()?.is_finding();
        let elapsed = campaign.stats().since_start();
        let has_overtime = !campaign.is_stopped() && campaign.stats().overtime() < OVERTIME;
        let fits = |limit: Duration, share| {
            self.spent + limit * campaign.plan.settings.slowdown() <= elapsed / share
        };
        let has_time = |suspect: &Suspect| match (suspect.is_new, suspect.input.time_limit) {
            (is_new, _) if is_over => is_new && has_overtime,
            (true, TimeLimit::Full) => !can_wait || fits(HANG_TIMEOUT, SHARE),
            (true, _) => !can_wait || fits(SHORT_HANG_TIMEOUT, SHARE),
            (false, _) => fits(SHORT_HANG_TIMEOUT, SPARE_SHARE),
        };
        Ok(evaluator.explorer().cutoffs.next_suspect(has_time))
    }
}
