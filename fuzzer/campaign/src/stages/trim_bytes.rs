//! The stage that takes out of an input file the bytes that make no difference, so that mutations hit
//! the others. It also measures stability.

use std::rc::Rc;
use std::time::Instant;

use libafl::corpus::{Corpus, CorpusId};
use libafl::state::HasCorpus;
use libafl_bolts::HasLen;
use pixelfuzz_harness::Mode;

use crate::budgets::Account;
use crate::error::Result;
use crate::evaluator::Evaluator;
use crate::input::Input;
use crate::trace::Trace;

const MOST_RUNS: usize = 128;
/// Pieces begin at this part of the whole, as a divisor, and are halved down to this length.
const FIRST_PARTS: usize = 16;
const LEAST_PIECE: usize = 4;

#[derive(Default)]
pub struct TrimBytesStage {
    /// The entries that have been picked but not trimmed, the latest last.
    waiting: Vec<CorpusId>,
    job: Option<Job>,
}

/// The trimming of one entry.
struct Job {
    id: CorpusId,
    /// The run of the whole entry, which that of a shorter one must equal.
    whole: Rc<Trace>,
    shortest: Input,
    /// The length and the place of the next piece to leave out.
    piece: usize,
    start: usize,
    runs: usize,
}

impl TrimBytesStage {
    pub fn run(&mut self, evaluator: &mut Evaluator) -> Result<()> {
        let picked = evaluator.current_id()?;
        let testcase = evaluator.state.corpus().get(picked)?;
        let is_first_pick = testcase.borrow().scheduled_count() == 0;
        // A driver's runs are too slow to spend on this.
        if is_first_pick && evaluator.campaign.plan.settings.mode == Mode::File {
            self.waiting.push(picked);
        }
        while !evaluator.is_over() && evaluator.budgets()?.allows(Account::Trimming) {
            let began = Instant::now();
            self.job = if let Some(job) = self.job.take() {
                job.step(evaluator)?
            } else if let Some(id) = self.waiting.pop() {
                Job::begin(evaluator, id)?
            } else {
                break;
            };
            evaluator.spend(Account::Trimming, 0, began)?;
        }
        let unfinished = self.job.take_if(|_| evaluator.is_over());
        unfinished.map_or(Ok(()), |job| job.finish(evaluator))
    }
}

impl Job {
    /// An entry that does not run the same twice is left as it is.
    fn begin(evaluator: &mut Evaluator, id: CorpusId) -> Result<Option<Self>> {
        let entry = evaluator.entry(id, "trim")?;
        if evaluator.campaign.runs_left() < 2 {
            return Ok(None);
        }
        let (Some(whole), Some(again)) = (evaluator.execute(&entry)?, evaluator.execute(&entry)?)
        else {
            return Ok(None);
        };
        let (first, second) = (&whole.result.coverage, &again.result.coverage);
        evaluator.campaign.stats().compare(first, second);
        let piece = (entry.len().next_power_of_two() / FIRST_PARTS).max(LEAST_PIECE);
        // Without coverage, any input would seem to do the same.
        Ok((first == second && !first.0.is_empty()).then_some(Self {
            id,
            whole,
            shortest: entry,
            piece,
            // The first piece is mostly a header.
            start: piece,
            runs: 0,
        }))
    }

    /// Tries to leave out one piece. Returns the job unless it is finished.
    fn step(mut self, evaluator: &mut Evaluator) -> Result<Option<Self>> {
        let length = self.shortest.len();
        if self.start >= length {
            self.piece /= 2;
            self.start = self.piece;
        }
        if self.piece < LEAST_PIECE || self.start >= length || self.runs == MOST_RUNS {
            return self.finish(evaluator).map(|()| None);
        }
        self.runs += 1;
        let (mut shorter, whole) = (self.shortest.clone(), &self.whole.result);
        (shorter.bytes_mut()).drain(self.start..length.min(self.start + self.piece));
        if let Some(trace) = evaluator.execute(&shorter)? {
            if trace.result.outcome == whole.outcome && trace.result.coverage == whole.coverage {
                self.shortest = shorter;
                return Ok(Some(self));
            }
            evaluator.evaluate_trace(trace)?;
        }
        self.start += self.piece;
        Ok(Some(self))
    }

    fn finish(self, evaluator: &mut Evaluator) -> Result<()> {
        if self.shortest.len() < self.whole.start.len() {
            evaluator.replace_entry(self.id, self.shortest)?;
        }
        Ok(())
    }
}
