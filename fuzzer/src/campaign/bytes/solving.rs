//! The stage that solves the comparisons of queue entries, in file mode.

use std::time::Instant;

use pixelfuzz_harness::case::{Document, TestCase};
use pixelfuzz_harness::{Device, Focus, Observation, Result};

use super::Search;
use crate::campaign::Campaign;
use crate::campaign::keeper::Origin;
use crate::campaign::watcher::{self, Tally};
use crate::campaign::worker::Failures;
use crate::concolic::{self, Agenda, Ledger, Material, Rank, Subject, finish_watched};

/// Each run sends the whole input, and each operand is looked for in it.
const LARGEST_INPUT: usize = 64 << 10;

#[derive(Default)]
pub struct Solver {
    is_on: bool,
    /// Each input, with the id of the file that it comes from.
    pub agenda: Agenda<(Vec<u8>, usize)>,
    ledger: Ledger,
    cmplog: Option<Box<dyn Device>>,
}

impl Solver {
    pub fn new(campaign: &Campaign, device: &dyn Device) -> Result<Self> {
        if device.description().has_screen || !watcher::solves(campaign, device) {
            return Ok(Self::default());
        }
        Ok(Self {
            is_on: true,
            cmplog: watcher::open_cmplog(campaign)?,
            ..Self::default()
        })
    }

    /// Takes in a new entry.
    pub fn offer(&mut self, case: &TestCase, id: usize, has_new_edge: bool, origin: &Origin) {
        let rank = match origin {
            Origin::Mutant {
                operation: "solve", ..
            } => Rank::Solved,
            _ if has_new_edge => Rank::Found,
            _ => Rank::Rest,
        };
        if let Some(bytes) = self
            .is_on
            .then(|| case.to_bytes())
            .filter(|bytes| bytes.len() <= LARGEST_INPUT)
        {
            self.agenda.add(rank, (bytes, id));
        }
    }
}

struct Stand<'a> {
    campaign: &'a Campaign<'a>,
    device: &'a mut dyn Device,
    failures: &'a mut Failures,
    tally: Tally,
}

impl Subject for Stand<'_> {
    fn watch(&mut self, material: &Material, focus: &Focus) -> Result<Option<Vec<Observation>>> {
        if self.tally.is_spoilt || self.campaign.is_over() {
            return Ok(None);
        }
        let run = self
            .device
            .start_for(&material.put_into(&TestCase::default()));
        let report = self.failures.excuse(
            run.and_then(|run| finish_watched(run, &[], focus)),
            self.campaign,
        )?;
        self.campaign.progress().count_runs(1);
        self.tally.note(material, report.as_ref(), self.campaign);
        Ok(report.map(|report| report.observations))
    }
}

impl Search<'_, '_> {
    /// Runs an input as any other. Tells whether it has become an entry.
    fn try_solution(&mut self, bytes: &[u8], parent: usize) -> Result<bool> {
        let entries = self.stock.len();
        if !self.campaign.is_over() && bytes.len() <= self.campaign.plan.most_bytes {
            self.sift(
                &[Document::bare(bytes.into())],
                &[Origin::Mutant {
                    parent,
                    operation: "solve",
                }],
            )?;
            let progress = &mut *self.campaign.progress();
            progress.solver_runs += 1;
            progress.solver_finds += u64::from(self.stock.len() > entries);
        }
        Ok(self.stock.len() > entries)
    }

    pub(super) fn solve(&mut self, (bytes, parent): (Vec<u8>, usize)) -> Result<()> {
        let (began, entries, batch_size) = (Instant::now(), self.stock.len(), self.batch_size);
        let device: &mut dyn Device = match &mut self.solver.cmplog {
            Some(device) => &mut **device,
            None => self.device,
        };
        let mut stand = Stand {
            campaign: self.campaign,
            device,
            failures: &mut self.failures,
            tally: Tally::default(),
        };
        let solutions = concolic::expand(
            &mut stand,
            &Material::of_file(bytes),
            &mut self.solver.ledger,
        )?;
        if let Some(suspect) = stand.tally.suspect {
            self.try_solution(&suspect.pieces[0].1, parent)?;
        }
        for (site, mut solution) in solutions {
            let (_, bytes) = solution.pieces.remove(0);
            if self.try_solution(&bytes, parent)? {
                self.solver.ledger.reward(site);
            } else {
                self.solver.agenda.add(Rank::Rest, (bytes, parent));
            }
        }
        self.batch_size = batch_size;
        let (cost, finds) = self.account(began, entries);
        self.solver.agenda.spend(cost, finds);
        Ok(())
    }

    /// The milliseconds and the entries since a moment.
    pub(super) fn account(&self, began: Instant, entries: usize) -> (f64, f64) {
        let finds = u32::try_from(self.stock.len() - entries).unwrap_or(u32::MAX);
        (began.elapsed().as_secs_f64() * 1000.0, finds.into())
    }
}
