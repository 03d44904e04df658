//! The stage that solves the comparisons of queue entries.

use std::collections::HashMap;

use libafl::corpus::CorpusId;
use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::screen::Screen;
use pixelfuzz_harness::{Device, Result};

use super::Input;
use super::probing::Prober;
use super::search::Search;
use super::stand::Stand;
use crate::Campaign;
use crate::keeper::Origin;
use crate::shares::Stage;
use crate::watcher::{self, Tally};
use pixelfuzz_explore::checkpoints::Checkpoints;
use pixelfuzz_explore::concolic;
use pixelfuzz_explore::concolic::{Agenda, Ledger, Material, Rank};
use pixelfuzz_explore::heuristics::Heuristic;
use pixelfuzz_explore::{ScreenId, forms};

/// An entry's own texts are the last few among its last actions.
const MOST_TEXTS: usize = 3;
const LAST_ACTIONS: usize = 12;
/// Further ones are mostly the same form in another state.
const SCREENS_PER_FAMILY: usize = 4;

/// A case whose texts are to be solved for.
pub struct Problem {
    pub input: Input,
    pub material: Material,
    /// The id of the file that it comes from.
    pub parent: usize,
    /// The ledger's. It is 0 unless the case comes from a filled form.
    context: usize,
}

pub enum Task {
    Entry(CorpusId),
    Form(Problem),
    Child(Problem),
}

pub struct Solver {
    is_on: bool,
    pub agenda: Agenda<Task>,
    ledger: Ledger,
    pub prober: Prober,
    pub cmplog: Option<(Box<dyn Device>, Checkpoints)>,
    /// The screens whose fields have been looked for, each with its family.
    looked_at: HashMap<Option<ScreenId>, Option<usize>>,
    /// Whether a task is under way. Other stages have turns within it.
    is_busy: bool,
    /// What that has cost and found.
    cost: u32,
    pub finds: f64,
}

impl Solver {
    pub fn new(campaign: &Campaign, device: &dyn Device) -> Result<Self> {
        let checkpoints = || Checkpoints::new(campaign.plan.heuristics.has(Heuristic::Checkpoints));
        Ok(Self {
            is_on: watcher::solves(campaign, device),
            agenda: Agenda::default(),
            ledger: Ledger::default(),
            prober: Prober::default(),
            cmplog: watcher::open_cmplog(campaign)?.map(|device| (device, checkpoints())),
            looked_at: HashMap::new(),
            is_busy: false,
            cost: 0,
            finds: 0.0,
        })
    }

    pub fn next_task(&mut self) -> Option<Task> {
        if self.is_busy {
            return None;
        }
        let task = self.agenda.next()?;
        self.is_busy = true;
        Some(task)
    }

    /// Takes in a new entry.
    pub fn offer(&mut self, id: CorpusId, worth: f64) {
        if self.is_on {
            self.agenda.add(
                if worth < 1.0 { Rank::Rest } else { Rank::Found },
                Task::Entry(id),
            );
        }
    }
}

fn own_texts(actions: &[Action]) -> Material {
    let mut material = Material::typed_in(actions, actions.len().saturating_sub(LAST_ACTIONS));
    material
        .pieces
        .drain(..material.pieces.len().saturating_sub(MOST_TEXTS));
    material
}

impl<'a, 'c> Search<'a, 'c> {
    /// For runs that differ from one action on.
    pub fn stand(&mut self, input: &Input, first: usize, is_for_checks: bool) -> Stand<'_, 'a, 'c> {
        let mut input = input.clone();
        input.notes.truncate(first);
        Stand {
            search: self,
            is_for_checks,
            input,
            cost: 0,
            tally: Tally::default(),
        }
    }

    /// Counts the cost of a run of this stage.
    pub fn charge_solving(&mut self, cost: u32) {
        self.solver.cost += cost;
        self.shares.spend(Stage::Solving, cost);
    }

    pub fn solve(&mut self, task: Task) -> Result<()> {
        match task {
            Task::Entry(id) => {
                let (input, parent) = (self.queue.get(id)?, self.queue.file(id).id);
                let own = Problem {
                    material: own_texts(&input.case.actions),
                    input,
                    parent,
                    context: 0,
                };
                self.expand(&own)?;
                self.probe(&own, false)?;
                self.find_forms(own)?;
            }
            Task::Form(form) => {
                self.try_solution(&form.input, form.parent)?;
                self.expand(&form)?;
                self.probe(&form, true)?;
            }
            Task::Child(child) => self.expand(&child)?,
        }
        let (cost, finds) = (
            std::mem::take(&mut self.solver.cost),
            std::mem::take(&mut self.solver.finds),
        );
        self.solver.agenda.spend(cost.into(), finds);
        self.solver.is_busy = false;
        self.shares.spend(Stage::Solving, 0);
        Ok(())
    }

    /// Adds the ways to send off the screen that an entry ends on, if that is a new one.
    /// Where no field is known, the entry's own texts make way for the fillings.
    fn find_forms(&mut self, entry: Problem) -> Result<()> {
        let Problem {
            input,
            mut material,
            parent,
            ..
        } = entry;
        let screen = input.screen();
        let family = screen.map(|id| self.executor.performer.atlas.family_of(id));
        let has_widgets = self.campaign.plan.heuristics.has(Heuristic::Widgets)
            && self.executor.device.description().toolkit.is_some();
        let looked_at = &mut self.solver.looked_at;
        let is_crowded =
            looked_at.values().filter(|other| **other == family).count() == SCREENS_PER_FAMILY;
        if !(has_widgets || material.is_typed())
            || is_crowded
            || looked_at.insert(screen, family).is_some()
        {
            return Ok(());
        }
        let mut forms = Vec::new();
        if has_widgets {
            let way = screen
                .and_then(|id| self.trimmer.way_to(id))
                .unwrap_or(&input)
                .clone();
            let (mut stand, mut seen) =
                (self.stand(&way, way.notes.len(), false), Screen::default());
            stand.run(|mut run| {
                seen = run.screen()?;
                run.finish()
            })?;
            for actions in forms::submissions(&seen) {
                let form = way.with_actions([&way.case.actions[..], &actions].concat());
                forms.push((
                    Material::typed_in(&form.case.actions, way.case.actions.len()),
                    form,
                ));
            }
        } else {
            for ((_, text), filling) in material.pieces.iter_mut().zip(forms::FILLINGS) {
                *text = filling.into();
            }
            let form = input.with_actions(material.put_into(&input.case).actions);
            forms.push((material, form));
        }
        let context = self.solver.looked_at.len();
        for (material, input) in forms {
            self.solver.agenda.add(
                Rank::Found,
                Task::Form(Problem {
                    input,
                    material,
                    parent,
                    context,
                }),
            );
        }
        Ok(())
    }

    /// Runs a case as any other. Tells whether it has reached new code.
    fn try_solution(&mut self, input: &Input, parent: usize) -> Result<bool> {
        self.wait_for_solving_turn()?;
        if self.campaign.is_over() {
            return Ok(false);
        }
        let Some(judged) = self.evaluate(
            input,
            &Origin::Mutant {
                parent,
                operation: "solve",
            },
        )?
        else {
            return Ok(false);
        };
        let has_found = judged.worths.iter().any(|worth| *worth >= 1.0);
        self.charge_solving(judged.trace.cost());
        self.solver.finds += judged.worths.iter().sum::<f64>();
        let progress = &mut *self.campaign.progress();
        progress.solver_runs += 1;
        progress.solver_finds +=
            u64::from(has_found || judged.trace.report.outcome.is_crash_or_hang());
        Ok(has_found)
    }

    fn expand(&mut self, problem: &Problem) -> Result<()> {
        let &Problem {
            ref input,
            ref material,
            parent,
            context,
        } = problem;
        let Some(first) = material.first_action() else {
            return Ok(());
        };
        let mut ledger = std::mem::take(&mut self.solver.ledger);
        ledger.context = context;
        let mut stand = self.stand(input, first, true);
        let solutions = concolic::expand(&mut stand, material, &mut ledger);
        let tally = stand.tally;
        self.solver.ledger = ledger;

        let with = |material: &Material| input.with_actions(material.put_into(&input.case).actions);
        if let Some(suspect) = tally.suspect {
            self.try_solution(&with(&suspect), parent)?;
        }
        for (site, solution) in solutions? {
            let child = with(&solution);
            let has_found = self.try_solution(&child, parent)?;
            if has_found {
                self.solver.ledger.reward(site);
            }
            self.solver.agenda.add(
                if has_found { Rank::Solved } else { Rank::Rest },
                Task::Child(Problem {
                    input: child,
                    material: solution,
                    parent,
                    context,
                }),
            );
        }
        Ok(())
    }
}
