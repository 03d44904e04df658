//! The stage that solves the comparisons of queue entries, and probes their texts for injections.
//!
//! Each entry becomes a [`Task`], which is worked off as [`Job`]s. A job takes at most one run, so the
//! stage can stop after any of them when its budget is spent.

mod forms;
mod probes;
mod problem;
mod watch;

use std::collections::VecDeque;
use std::time::Instant;

use libafl::corpus::CorpusId;
use libafl_bolts::HasLen;
use pixelfuzz_explore::concolic::{BranchHistory, Priority, TaskQueue};
use pixelfuzz_explore::heuristics::Heuristic;

use crate::budgets::Account;
use crate::error::Result;
use crate::evaluator::{Evaluation, Evaluator};
use forms::FormFinder;
use probes::{Probe, Prober};
use problem::Problem;
use watch::{Attempt, Watch};

/// Each watched run sends the whole input file, and each operand is looked for in it.
const LARGEST_FILE: usize = 64 << 10;

enum Task {
    Entry(CorpusId),
    /// A form that has been filled in.
    Form(Problem),
    /// A solution, whose later branches can be solved in turn.
    Child(Problem),
}

enum Job {
    Solve(Problem),
    Watch(Box<Watch>),
    Try(Attempt),
    Probe(Probe),
    FinishProbing,
    FindForms(Problem),
}

#[derive(Default)]
pub struct SolveStage {
    is_on: bool,
    tasks: TaskQueue<Task>,
    /// What is left of the present task.
    jobs: VecDeque<Job>,
    history: BranchHistory,
    prober: Prober,
    forms: FormFinder,
    cursor: usize,
}

impl SolveStage {
    pub fn new(evaluator: &Evaluator) -> Self {
        let plan = evaluator.campaign.plan;
        let capabilities = evaluator.executor.description().capabilities;
        let has_driver = plan.is_bytes() && capabilities.has_screen;
        Self {
            is_on: plan.options.heuristics.has(Heuristic::Solving)
                && (capabilities.can_watch || plan.cmplog.is_some())
                && !has_driver,
            ..Self::default()
        }
    }

    pub fn run(&mut self, evaluator: &mut Evaluator) -> Result<()> {
        let earnings = evaluator.budgets()?.take_earnings(Account::Solving);
        self.tasks.earn(earnings.cost, earnings.reward);
        while self.is_on && !evaluator.is_over() && evaluator.budgets()?.allows(Account::Solving) {
            for id in evaluator.new_entries(&mut self.cursor) {
                let priority = if evaluator.metadata(id)?.has_new_code {
                    Priority::Found
                } else {
                    Priority::Rest
                };
                self.tasks.add(priority, Task::Entry(id));
            }
            if let Some(job) = self.jobs.pop_front() {
                let began = Instant::now();
                let (estimate, reward) = self.perform(evaluator, job)?;
                let cost = evaluator.spend(Account::Solving, estimate, began)?;
                self.tasks.spend(cost, reward);
            } else if let Some(task) = self.tasks.pop() {
                self.jobs = jobs_for(evaluator, task)?.into();
            } else {
                break;
            }
        }
        Ok(())
    }

    fn do_next(&mut self, jobs: impl DoubleEndedIterator<Item = Job>) {
        jobs.rev().for_each(|job| self.jobs.push_front(job));
    }

    /// Returns the job's estimated cost and its reward.
    fn perform(&mut self, evaluator: &mut Evaluator, job: Job) -> Result<(u32, f64)> {
        let mut cost = 0;
        match job {
            Job::Solve(problem) if problem.symbols.pieces.is_empty() => {}
            Job::Solve(problem) => {
                let watch = Watch::start(problem, std::mem::take(&mut self.history))?;
                self.jobs.push_front(Job::Watch(Box::new(watch)));
            }
            Job::Watch(watch) if watch.is_done() => {
                let attempts;
                (self.history, attempts) = watch.finish()?;
                self.do_next(attempts.into_iter().map(Job::Try));
            }
            Job::Watch(mut watch) => {
                cost = watch.step(evaluator)?;
                self.jobs.push_front(Job::Watch(watch));
            }
            Job::Try(attempt) => return self.attempt(evaluator, attempt),
            Job::Probe(probe) => {
                let next;
                (next, cost) = self.prober.send(evaluator, &probe)?;
                self.do_next(next.into_iter().map(Job::Probe));
            }
            Job::FinishProbing => return Ok((0, self.prober.finish())),
            Job::FindForms(entry) => {
                let forms;
                (forms, cost) = self.forms.find(evaluator, &entry)?;
                for form in forms {
                    self.tasks.add(Priority::Found, Task::Form(form));
                }
            }
        }
        Ok((cost, 0.0))
    }

    /// Runs an input like any other. A solution becomes a task of its own.
    fn attempt(
        &mut self,
        evaluator: &mut Evaluator,
        (problem, site): Attempt,
    ) -> Result<(u32, f64)> {
        let plan = evaluator.campaign.plan;
        if plan.is_bytes() && problem.input.len() > plan.options.most_bytes {
            return Ok((0, 0.0));
        }
        let (_, mut evaluations) =
            evaluator.evaluate_batch(std::slice::from_ref(&problem.input))?;
        let evaluation = evaluations.pop();
        let has_found = evaluation.as_ref().is_some_and(Evaluation::has_new_code);
        let has_failed = (evaluation.iter()).any(|one| one.trace.result.outcome.is_crash_or_hang());
        let stats = &mut *evaluator.campaign.stats();
        stats.solver_runs += 1;
        stats.solver_finds += u64::from(has_found || (has_failed && !plan.is_bytes()));
        match site {
            Some(site) if has_found => {
                self.history.reward(site);
                self.tasks.add(Priority::Solved, Task::Child(problem));
            }
            Some(_) => self.tasks.add(Priority::Rest, Task::Child(problem)),
            None => {}
        }
        Ok(evaluation.map_or((0, 0.0), |one| (one.trace.cost(), one.reward())))
    }
}

fn jobs_for(evaluator: &Evaluator, task: Task) -> Result<Vec<Job>> {
    let probing = |problem, one_by_one| {
        let probes = Probe::first(problem, one_by_one).into_iter();
        probes.map(Job::Probe).chain([Job::FinishProbing])
    };
    let (mut jobs, is_bytes) = (Vec::new(), evaluator.campaign.plan.is_bytes());
    match task {
        Task::Entry(id) => {
            let entry = Problem::of_entry(evaluator.entry(id, "solve")?, is_bytes);
            if !is_bytes {
                jobs.push(Job::Solve(entry.clone()));
                jobs.extend(probing(&entry, false));
                jobs.push(Job::FindForms(entry));
            } else if entry.input.len() <= LARGEST_FILE {
                jobs.push(Job::Solve(entry));
            }
        }
        Task::Form(form) => {
            jobs.extend([Job::Try((form.clone(), None)), Job::Solve(form.clone())]);
            jobs.extend(probing(&form, true));
        }
        Task::Child(child) => jobs.push(Job::Solve(child)),
    }
    Ok(jobs)
}
