//! The search in which a test case is bytes: for file mode, or for a driver.
//!
//! This file is the loop. The `stock` is the queue with its mutators, `trim` shortens an entry, and
//! `solving` gets past its comparisons.

mod solving;
mod stock;
mod trim;

use std::time::{Duration, Instant};

use libafl::corpus::CorpusId;
use pixelfuzz_harness::case::{Document, TestCase};
use pixelfuzz_harness::{Coverage, Device, Mode, Result, RunResult};

use super::Campaign;
use super::keeper::Origin;
use super::shares::{Shares, Stage, milliseconds};
use super::worker::{Failures, Worker};
use pixelfuzz_store::folder::Current;
use solving::Solver;
use stock::Stock;

/// A pick gets the time of this many usual runs, so slow entries get fewer mutants.
const USUAL_MUTANTS: u32 = 512;
const LONGEST_PICK: Duration = Duration::from_millis(250);
/// These come first, and show how slow it is.
const FEWEST_MUTANTS: usize = 16;
/// So many inputs, or so many bytes, go to the device in one call.
const LARGEST_BATCH: usize = 256;
const MOST_BATCH_BYTES: usize = 1 << 20;
/// Without `-t`, a run is cut off after this many times the slowest seed's time, unless it has gone
/// anywhere new. afl-fuzz does the same.
const SLOWEST: u32 = 5;
const LEAST_QUICK: Duration = Duration::from_millis(20);

/// Counting a long queue's entries takes as long as a hundred quick runs.
const SURVEY_PAUSE: Duration = Duration::from_millis(500);

struct Search<'a, 'c> {
    campaign: &'c Campaign<'c>,
    worker: &'a mut Worker<'c>,
    device: &'a mut dyn Device,
    stock: Stock,
    solver: Solver,
    shares: Shares,
    /// The entries that have been picked but not trimmed, the latest last.
    untrimmed: Vec<CorpusId>,
    failures: Failures,
    /// For a driver. In file mode a run is over long before a file could be read.
    current: Option<Current>,
    quick: Duration,
    batch_size: usize,
    /// Near the median of what a run has taken in each pick.
    usual_run: Duration,
    survey_due: Instant,
}

/// Returns when the campaign is over.
pub fn search(device: &mut dyn Device, worker: &mut Worker) -> Result<()> {
    let campaign = worker.campaign;
    let has_driver = campaign.plan.settings.mode != Mode::File;
    let mut search = Search {
        campaign,
        stock: Stock::new(campaign.plan, device.description(), worker.random_seed)?,
        solver: Solver::new(campaign, device)?,
        shares: Shares::new(),
        untrimmed: Vec::new(),
        failures: Failures::default(),
        current: has_driver
            .then(|| campaign.folder.current(worker.number))
            .transpose()?,
        quick: campaign.plan.settings.timeout.unwrap_or(LEAST_QUICK),
        batch_size: 1,
        usual_run: Duration::ZERO,
        survey_due: Instant::now(),
        worker,
        device,
    };
    search.run_seeds()?;
    while !campaign.is_over() {
        search.take_turn()?;
    }
    Ok(())
}

impl Search<'_, '_> {
    /// Gives one turn to the first stage that has work and may do it, or else to the search.
    fn take_turn(&mut self) -> Result<()> {
        // Findings have a share of their own.
        if !self.worker.clerk.attend(self.device)? && !self.import()? {
            let may_solve = self.shares.allows(Stage::Solving);
            if let Some(task) = may_solve.then(|| self.solver.agenda.next()).flatten() {
                self.solve(task)?;
            } else {
                let id = self.pick()?;
                self.trim_picked()?;
                self.fuzz(id)?;
            }
        }
        self.survey();
        Ok(())
    }

    /// Charges a stage for what it has just done, and lets the search go on until the stage may have
    /// its next run. Returns the time that was charged.
    fn wait_for_turn(&mut self, stage: Stage) -> Result<Duration> {
        let spent = self.shares.spend(stage, 0);
        while !self.shares.allows(stage) && !self.campaign.is_over() {
            if !self.worker.clerk.attend(self.device)? {
                let id = self.pick()?;
                self.fuzz(id)?;
            }
            self.survey();
        }
        self.shares.lap();
        Ok(spent)
    }

    fn survey(&mut self) {
        if self.worker.is_lead() && (Instant::now() >= self.survey_due || self.campaign.is_over()) {
            self.stock.survey(&mut self.campaign.progress().queue);
            self.survey_due = Instant::now() + SURVEY_PAUSE;
        }
    }

    fn run_seeds(&mut self) -> Result<()> {
        let seeds = &self.campaign.plan.seeds;
        for seed in seeds {
            if !self.stock.is_empty() && self.campaign.is_over() {
                break;
            }
            let (began, origin) = (Instant::now(), Origin::Seed(seed.name.clone()));
            if let Some(report) = self.run(&seed.case)? {
                if !report.outcome.is_crash_or_hang() {
                    self.quick = self.quick.max(SLOWEST * began.elapsed());
                }
                self.judge(&seed.case, began.elapsed(), &report, &origin)?;
            }
        }
        // However the seeds end, the queue needs a first entry.
        match seeds.first() {
            Some(seed) if self.stock.is_empty() => self.keep(
                &seed.case,
                Duration::ZERO,
                &Coverage::default(),
                &Origin::Seed(seed.name.clone()),
            ),
            _ => Ok(()),
        }
    }

    /// Runs one case for all its coverage. Returns nothing if the device failed.
    fn run(&mut self, case: &TestCase) -> Result<Option<RunResult>> {
        self.current
            .iter_mut()
            .try_for_each(|current| current.begin(case))?;
        let report = self.failures.excuse(self.device.run(case), self.campaign)?;
        self.campaign.progress().count_runs(1);
        Ok(report.map(|report| RunResult {
            coverage: report.coverage.in_buckets(),
            ..report
        }))
    }

    /// How many inputs the next batch may have.
    fn room(&self) -> usize {
        let left = self
            .campaign
            .plan
            .limits
            .runs_left(&self.campaign.progress());
        self.batch_size
            .min(left.try_into().unwrap_or(usize::MAX))
            .max(1)
    }

    /// Runs the first few of some inputs and judges them. Returns how many are done with.
    fn run_batch(&mut self, inputs: &[Document], origins: &[Origin]) -> Result<usize> {
        let case = |index: usize| TestCase::of_input(inputs[index].bytes.clone());
        self.current
            .iter_mut()
            .try_for_each(|current| current.begin(&case(0)))?;
        let Some(sifted) = self
            .failures
            .excuse(self.device.run_batch(inputs, self.quick), self.campaign)?
        else {
            return Ok(inputs.len());
        };
        self.campaign.progress().count_runs(sifted.runs);
        self.batch_size = match sifted.runs {
            _ if self.current.is_some() => 1,
            runs if runs < inputs.len() => runs,
            runs => self.batch_size.max(2 * runs).min(LARGEST_BATCH),
        };
        for (index, time, report) in &sifted.notable {
            self.judge(&case(*index), *time, report, &origins[*index])?;
        }
        Ok(sifted.runs)
    }

    fn judge(
        &mut self,
        case: &TestCase,
        time: Duration,
        report: &RunResult,
        origin: &Origin,
    ) -> Result<()> {
        self.worker
            .clerk
            .note(report, case, origin, |_| case.clone())?;
        if !report.outcome.is_crash_or_hang() {
            self.keep(case, time, &report.coverage, origin)?;
        }
        self.campaign.progress().covered.add(&report.coverage);
        Ok(())
    }

    /// Makes a case an entry if it is a seed or does anything new.
    fn keep(
        &mut self,
        case: &TestCase,
        time: Duration,
        coverage: &Coverage,
        origin: &Origin,
    ) -> Result<()> {
        let is_seed = matches!(origin, Origin::Seed(_));
        if !self.stock.is_new(coverage)? && !is_seed {
            return Ok(());
        }
        let has_new_edge = self.campaign.progress().covered.add(coverage);
        let filed = self.campaign.keep_entry(case, origin, has_new_edge)?;
        self.worker.share(case, &filed)?;
        self.solver.offer(case, filed.id, has_new_edge, origin);
        self.stock.add(
            case.to_bytes(),
            time,
            filed,
            matches!(origin, Origin::Mutant { .. }),
        )
    }

    /// Runs what others have found, and tells whether there was any.
    fn import(&mut self) -> Result<bool> {
        let (mut inputs, mut origins) = (Vec::new(), Vec::new());
        let is_own = self.worker.has_backlog();
        self.shares.lap();
        while inputs.len() < self.room()
            && (is_own || self.shares.allows(Stage::Sync))
            && let Some((case, origin)) = self.worker.next_import()?
        {
            inputs.push(Document::bare(case.to_bytes()));
            origins.push(origin);
        }
        let mut done = 0;
        while done < inputs.len() && !self.campaign.is_over() {
            done += self.run_batch(&inputs[done..], &origins[done..])?;
            if !is_own {
                self.wait_for_turn(Stage::Sync)?;
            }
        }
        Ok(!inputs.is_empty())
    }

    fn pick(&mut self) -> Result<CorpusId> {
        let (id, is_first_pick) = self.stock.pick()?;
        self.untrimmed
            .extend((is_first_pick && self.current.is_none()).then_some(id));
        Ok(id)
    }

    /// Trims the latest entry that waits for it, which is mostly the one that is about to be mutated.
    fn trim_picked(&mut self) -> Result<()> {
        if let Some(id) = self
            .untrimmed
            .pop_if(|_| self.shares.allows(Stage::Trimming))
        {
            self.shares.lap();
            self.trim(id)?;
            self.shares.spend(Stage::Trimming, 0);
        }
        Ok(())
    }

    /// Runs mutants of an entry.
    fn fuzz(&mut self, id: CorpusId) -> Result<()> {
        self.shares.lap();
        let (began, time) = (
            Instant::now(),
            LONGEST_PICK.min(USUAL_MUTANTS * self.usual_run),
        );
        let entries = self.stock.len();
        let (mut done, mut wanted, mut run) = (0, FEWEST_MUTANTS, self.usual_run);
        while done < wanted && !self.campaign.is_over() {
            let (inputs, origins) = self.mutants(id, self.room().min(wanted - done))?;
            done += self.run_batch(&inputs, &origins)?;
            run = began.elapsed() / done.try_into().unwrap_or(u32::MAX);
            let fitting = time.as_nanos() / run.as_nanos().max(1);
            wanted = FEWEST_MUTANTS.max(fitting.try_into().unwrap_or(0));
            // A last batch of a few would cost more than it brings.
            wanted -= wanted % FEWEST_MUTANTS;
        }
        self.usual_run = match self.usual_run {
            Duration::ZERO => run,
            usual if run > usual => usual + usual / 16,
            usual => usual.saturating_sub(usual / 16),
        };
        let finds = u32::try_from(self.stock.len() - entries).unwrap_or(u32::MAX);
        self.solver
            .agenda
            .earn(milliseconds(self.shares.earn(0)), finds.into());
        Ok(())
    }

    fn mutants(&mut self, id: CorpusId, most: usize) -> Result<(Vec<Document>, Vec<Origin>)> {
        let (mut inputs, mut origins, mut bytes) = (Vec::new(), Vec::new(), 0);
        let parent = self.stock.file(id).id;
        while inputs.len() < most && bytes < MOST_BATCH_BYTES {
            let (mutant, operation) = self.stock.mutate(id)?;
            bytes += mutant.len();
            inputs.push(Document::bare(mutant));
            origins.push(Origin::Mutant { parent, operation });
        }
        Ok((inputs, origins))
    }
}
