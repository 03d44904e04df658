//! Making the input of a violation smaller.
//!
//! Results often have line numbers in them, and a ground truth holds only for those numbers. So lines
//! are first emptied, and only removed at the end.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use clap::ValueEnum;
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Device, Result};
use pixelfuzz_models::reduce::TreeReduction;
use pixelfuzz_triage::minimize;
use serde::Serialize;

use super::experiment::Target;
use super::guesses;
use super::inputs::{Content, Files, Input, Size, lines_of};
use super::outline::Outline;
use super::pool::WorkerPool;
use super::search::ViolationSearch;
use super::trials::Trials;

/// How inputs are made smaller.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ReductionMethod {
    /// Whole files, and then nested blocks and lines; for a script, its actions
    TwoPhase,
    /// Only nested blocks and lines
    Hierarchical,
    /// Not at all
    None,
}

/// The size after a phase, and the trials and the time up to then.
#[derive(Clone, Serialize)]
pub struct Phase {
    #[serde(rename = "phase")]
    pub name: &'static str,
    pub size: Size,
    pub trials: usize,
    pub seconds: f32,
}

#[derive(Clone)]
pub struct Reduction {
    pub input: Input,
    /// The results that break the order on that input.
    pub only: [Vec<String>; 2],
    pub phases: Vec<Phase>,
    /// Whether there was time for all phases.
    pub is_finished: bool,
}

struct Reducer<'t, 'w, 'a> {
    trials: Trials<'t, 'w, 'a>,
    phases: Vec<Phase>,
    began: Instant,
}

impl Reducer<'_, '_, '_> {
    fn end_phase(&mut self, name: &'static str) {
        self.phases.push(Phase {
            name,
            size: self.trials.best.size(),
            trials: self.trials.count,
            seconds: self.began.elapsed().as_secs_f32(),
        });
    }

    fn files(&self) -> Files {
        match &self.trials.best.content {
            Content::Files(files) => files.clone(),
            Content::Script(_) => Vec::new(),
        }
    }

    /// One of the results that break the order, which says where to look first.
    fn hint(&self) -> &str {
        let mut results = self.trials.only.iter().flatten();
        results.next().map_or("", String::as_str)
    }

    fn remove_files(&mut self) -> Result<()> {
        let files = self.files();
        let guesses = guesses::of_files(&files, self.hint());
        let reduction = TreeReduction::new(&vec![0; files.len()], guesses);
        self.trials.reduce(reduction, |kept| {
            let marked = files.iter().zip(kept).filter(|(_, is_kept)| **is_kept);
            let rest: Files = marked.map(|(file, _)| file.clone()).collect();
            (!rest.is_empty()).then_some(Content::Files(rest))
        })
    }

    fn remove_blocks(&mut self) -> Result<()> {
        let files = self.files();
        let outline = Outline::of(&files);
        let guesses = guesses::of_pieces(&outline, self.hint());
        let reduction = TreeReduction::new(&outline.depths(), guesses);
        let content = |kept: &[bool]| Some(Content::Files(outline.with_only(kept)));
        self.trials.reduce(reduction, content)
    }

    fn reduce_files(&mut self, method: ReductionMethod) -> Result<()> {
        if method == ReductionMethod::TwoPhase {
            self.remove_files()?;
            self.end_phase("files");
        }
        let files = self.files().len();
        self.remove_blocks()?;
        // A file can go only after the line that imports it has.
        if method == ReductionMethod::TwoPhase && files > 1 {
            self.remove_files()?;
        }
        self.end_phase("blocks");
        self.trials.is_exact = false;
        let mut files = self.files();
        for (_, bytes) in &mut files {
            let filled = lines_of(bytes).filter(|line| !line.trim_ascii().is_empty());
            *bytes = filled.flatten().copied().collect();
        }
        self.trials.holds(Content::Files(files))?;
        self.end_phase("blank lines");
        Ok(())
    }

    fn reduce_script(&mut self, case: &TestCase) -> Result<()> {
        let experiment = self.trials.worker.experiment;
        let Target::Application(application) = &experiment.target else {
            return Ok(());
        };
        // The minimizer uses this device only to look up the names of the clicked widgets.
        let settings = experiment.settings_for(&self.trials.violation.configurations[0]);
        let mut device = application.open(&settings, case, &experiment.stop)?;
        let mut test = |_: &mut dyn Device, candidate: &TestCase| {
            self.trials.holds(Content::Script(candidate.clone()))
        };
        let (mut best, rejected) = (case.clone(), &mut HashSet::new());
        let goes_on = &mut |_: &TestCase, _| true;
        let result = minimize(&mut *device, &mut best, rejected, &mut test, goes_on);
        // The minimizer also tests scripts that it does not keep.
        self.trials.take_if_known(Content::Script(best));
        result?;
        self.end_phase("actions");
        Ok(())
    }

    fn run(mut self, method: ReductionMethod) -> Result<Reduction> {
        let reduced = match self.trials.best.content.clone() {
            Content::Files(_) => self.reduce_files(method),
            Content::Script(case) => self.reduce_script(&case),
        };
        let is_finished = reduced.is_ok();
        match reduced {
            Err(_) if self.trials.must_stop() => self.end_phase("unfinished"),
            other => other?,
        }
        Ok(Reduction {
            input: self.trials.best,
            only: self.trials.only,
            phases: self.phases,
            is_finished,
        })
    }
}

/// Reduces the input of each violation that is not flaky, within a total time. The first violation
/// of each order goes before the second of any. Workers that get no violation help the others.
pub fn reduce_all(
    search: &ViolationSearch,
    pool: &mut WorkerPool,
    method: ReductionMethod,
    time: Duration,
) -> Result<Reductions> {
    let (violations, deadline) = (&search.found.violations, Instant::now() + time);
    let mut counts = HashMap::new();
    let mut queue: Vec<_> = violations.iter().enumerate().collect();
    queue.retain(|(_, violation)| method != ReductionMethod::None && !violation.is_flaky);
    queue.sort_by_cached_key(|(_, violation)| {
        let kind = violation.kind(&search.experiment.space);
        let count = counts.entry(kind).or_insert(0);
        *count += 1;
        (*count, !violation.is_direct)
    });
    let title = "reducing violations";
    let done = pool.map_with_help(title, &queue, |worker, idle, (_, violation)| {
        let (input, began) = (&search.inputs[violation.input], Instant::now());
        let reducer = Reducer {
            trials: Trials::new(worker, idle, violation, input, deadline),
            phases: Vec::new(),
            began,
        };
        (began < deadline).then(|| reducer.run(method)).transpose()
    })?;
    let indices = queue.into_iter().map(|(index, _)| index);
    let reductions = done.into_iter().map(Option::flatten);
    Ok(indices.zip(reductions).collect())
}

/// What became of each violation that was to be reduced, by its index.
pub type Reductions = HashMap<usize, Option<Reduction>>;
