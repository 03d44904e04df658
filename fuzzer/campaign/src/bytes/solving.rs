//! The stage that solves the comparisons of queue entries, in file mode.

use std::time::Duration;

use pixelfuzz_harness::case::{Document, TestCase};
use pixelfuzz_harness::{Device, Focus, Observation, Result};

use super::Search;
use crate::Campaign;
use crate::keeper::Origin;
use crate::shares::{Stage, milliseconds};
use crate::watcher::{self, Tally};
use pixelfuzz_explore::concolic;
use pixelfuzz_explore::concolic::{Agenda, Ledger, Material, Rank, Subject, finish_watched};

/// Each run sends the whole input, and each operand is looked for in it.
const LARGEST_INPUT: usize = 64 << 10;

#[derive(Default)]
pub struct Solver {
    is_on: bool,
    /// Each input, with the id of the file that it comes from.
    pub agenda: Agenda<(Vec<u8>, usize)>,
    ledger: Ledger,
    cmplog: Option<Box<dyn Device>>,
    /// What the present task has taken and found.
    time: Duration,
    finds: u32,
}

impl Solver {
    pub fn new(campaign: &Campaign, device: &dyn Device) -> Result<Self> {
        if device.description().capabilities.has_screen || !watcher::solves(campaign, device) {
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

struct Stand<'s, 'a, 'c> {
    search: &'s mut Search<'a, 'c>,
    tally: Tally,
}

impl Subject for Stand<'_, '_, '_> {
    fn watch(&mut self, material: &Material, focus: &Focus) -> Result<Option<Vec<Observation>>> {
        let search = &mut *self.search;
        if self.tally.is_spoilt || !search.wait_for_solving_turn()? {
            return Ok(None);
        }
        let device: &mut dyn Device = match &mut search.solver.cmplog {
            Some(device) => &mut **device,
            None => search.device,
        };
        let run = device.start_for(&material.put_into(&TestCase::default()));
        let report = search.failures.excuse(
            run.and_then(|run| finish_watched(run, &[], focus)),
            search.campaign,
        )?;
        search.campaign.progress().count_runs(1);
        self.tally.note(material, report.as_ref(), search.campaign);
        Ok(report.map(|report| report.observations))
    }
}

impl Search<'_, '_> {
    /// Tells whether the campaign still goes on.
    fn wait_for_solving_turn(&mut self) -> Result<bool> {
        let spent = self.wait_for_turn(Stage::Solving)?;
        self.solver.time += spent;
        Ok(!self.campaign.is_over())
    }

    /// Runs an input as any other. Tells whether it has become an entry.
    fn try_solution(&mut self, bytes: &[u8], parent: usize) -> Result<bool> {
        if bytes.len() > self.campaign.plan.most_bytes || !self.wait_for_solving_turn()? {
            return Ok(false);
        }
        let (entries, batch_size) = (self.stock.len(), self.batch_size);
        self.run_batch(
            &[Document::bare(bytes.into())],
            &[Origin::Mutant {
                parent,
                operation: "solve",
            }],
        )?;
        self.batch_size = batch_size;
        let (has_found, progress) = (self.stock.len() > entries, &mut *self.campaign.progress());
        self.solver.finds += u32::from(has_found);
        progress.solver_runs += 1;
        progress.solver_finds += u64::from(has_found);
        Ok(has_found)
    }

    pub(super) fn solve(&mut self, (bytes, parent): (Vec<u8>, usize)) -> Result<()> {
        self.shares.lap();
        let mut ledger = std::mem::take(&mut self.solver.ledger);
        let mut stand = Stand {
            search: self,
            tally: Tally::default(),
        };
        let solutions = concolic::expand(&mut stand, &Material::of_file(bytes), &mut ledger)?;
        let suspect = stand.tally.suspect;
        self.solver.ledger = ledger;
        if let Some(suspect) = suspect {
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
        let time = std::mem::take(&mut self.solver.time) + self.shares.spend(Stage::Solving, 0);
        let finds = std::mem::take(&mut self.solver.finds);
        self.solver.agenda.spend(milliseconds(time), finds.into());
        Ok(())
    }
}
