//! Making the input of a violation smaller.
//!
//! Results often have line numbers in them, and a ground truth holds only for those numbers. So lines
//! are first emptied, and only removed at the end.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::{Duration, Instant};

use clap::ValueEnum;
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Device, Error, Result};
use pixelfuzz_models::{nesting, reduce};
use pixelfuzz_triage::minimize;
use serde::Serialize;

use super::experiment::Target;
use super::inputs::{Content, Files, Input, Size, lines_of};
use super::pool::{Worker, WorkerPool};
use super::search::ViolationSearch;
use super::violation::Violation;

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

struct Reducer<'a, 'b> {
    worker: &'a mut Worker<'b>,
    violation: &'a Violation,
    best: Reduction,
    /// Whether a result must stay exactly the same, as it must to match a ground truth.
    is_exact: bool,
    trials: usize,
    began: Instant,
    deadline: Instant,
}

/// A result without the parts that change with the input's size: its numbers, or a widget's text.
fn shape(result: &str, is_of_script: bool) -> String {
    match result.split_once(" is \"").filter(|_| is_of_script) {
        Some((widget, _)) => widget.into(),
        None => result.replace(|one: char| one.is_ascii_digit(), ""),
    }
}

/// The index of a file, and some of its lines.
type Piece = (usize, Vec<usize>);

/// Empties every line that is not in a kept piece, and cuts off the empty lines at the end.
fn with_only(files: &Files, kept: &[Piece]) -> Files {
    let mut kept_lines = vec![BTreeSet::new(); files.len()];
    for (file, lines) in kept {
        kept_lines[*file].extend(lines.iter().copied());
    }
    let mut emptied = Files::new();
    for ((path, bytes), kept) in files.iter().zip(kept_lines) {
        let length = kept.last().map_or(0, |last| last + 1);
        let lines = lines_of(bytes).take(length).enumerate();
        let lines =
            lines.flat_map(|(index, line)| if kept.contains(&index) { line } else { b"\n" });
        emptied.push((path.clone(), lines.copied().collect()));
    }
    emptied
}

impl Reducer<'_, '_> {
    /// Takes a candidate if the violation shows on it.
    fn holds(&mut self, content: Content) -> Result<bool> {
        if Instant::now() > self.deadline {
            return Err(Error::new("the time is up"));
        }
        self.trials += 1;
        self.take(content)
    }

    fn take(&mut self, content: Content) -> Result<bool> {
        let is_of_script = matches!(content, Content::Script(_));
        let mut input = self.best.input.with(content);
        if !self.is_exact {
            input.truth = None;
        }
        let mut only = self.violation.rerun(self.worker, &input, 0)?;
        let key = |result: &str| {
            if self.is_exact {
                result.to_owned()
            } else {
                shape(result, is_of_script)
            }
        };
        for (results, first) in only.iter_mut().zip(&self.violation.only) {
            let known: BTreeSet<_> = first.iter().map(|result| key(result)).collect();
            results.retain(|result| known.contains(&key(result)));
        }
        let holds = only.iter().any(|results| !results.is_empty());
        if holds {
            (self.best.input, self.best.only) = (input, only);
        }
        Ok(holds)
    }

    fn end_phase(&mut self, name: &'static str) {
        self.best.phases.push(Phase {
            name,
            size: self.best.input.size(),
            trials: self.trials,
            seconds: self.began.elapsed().as_secs_f32(),
        });
    }

    fn files(&self) -> Files {
        match &self.best.input.content {
            Content::Files(files) => files.clone(),
            Content::Script(_) => Vec::new(),
        }
    }

    /// The blocks and lines of all files, each with its depth of nesting.
    fn pieces(files: &Files) -> Vec<(usize, Piece)> {
        let of_file = |(file, (_, bytes)): (usize, &(_, Vec<u8>))| {
            nesting::pieces(&lines_of(bytes).collect::<Vec<_>>())
                .into_iter()
                .map(move |piece| (piece.depth, (file, piece.lines)))
        };
        files.iter().enumerate().flat_map(of_file).collect()
    }

    fn reduce_files(&mut self, method: ReductionMethod) -> Result<()> {
        if method == ReductionMethod::TwoPhase {
            reduce::list(self.files(), |kept| {
                Ok::<_, Error>(!kept.is_empty() && self.holds(Content::Files(kept.into()))?)
            })?;
            self.end_phase("files");
        }
        // A declaration can go only after its last use has.
        let mut size = None;
        while size.replace(self.best.input.size()) != size {
            let files = self.files();
            let mut holds = |kept: &[Piece]| self.holds(Content::Files(with_only(&files, kept)));
            let rest = reduce::outline(Self::pieces(&files), &mut holds)?;
            reduce::list(rest, &mut holds)?;
        }
        self.end_phase("blocks");
        self.is_exact = false;
        let mut files = self.files();
        for (_, bytes) in &mut files {
            let filled = lines_of(bytes).filter(|line| !line.trim_ascii().is_empty());
            *bytes = filled.flatten().copied().collect();
        }
        self.holds(Content::Files(files))?;
        self.end_phase("blank lines");
        Ok(())
    }

    fn reduce_script(&mut self, case: &TestCase) -> Result<()> {
        let experiment = self.worker.experiment;
        let Target::Application(application) = &experiment.target else {
            return Ok(());
        };
        // The minimizer uses this device only to look up the names of the clicked widgets.
        let settings = experiment.settings_for(&self.violation.configurations[0]);
        let mut device = application.open(&settings, case, &experiment.stop)?;
        let mut test = |_: &mut dyn Device, candidate: &TestCase| {
            self.holds(Content::Script(candidate.clone()))
        };
        let (mut best, rejected) = (case.clone(), &mut HashSet::new());
        let goes_on = &mut |_: &TestCase, _| true;
        let result = minimize(&mut *device, &mut best, rejected, &mut test, goes_on);
        // The minimizer also tests scripts that it does not keep.
        self.take(Content::Script(best))?;
        result?;
        self.end_phase("actions");
        Ok(())
    }

    fn run(mut self, method: ReductionMethod) -> Result<Reduction> {
        let reduced = match self.best.input.content.clone() {
            Content::Files(_) => self.reduce_files(method),
            Content::Script(case) => self.reduce_script(&case),
        };
        match reduced {
            Ok(()) => self.best.is_finished = true,
            Err(_) if Instant::now() > self.deadline || self.worker.experiment.is_stopped() => {
                self.end_phase("unfinished");
            }
            Err(error) => return Err(error),
        }
        Ok(self.best)
    }
}

/// Reduces the input of each violation that is not flaky, within a total time. The first violation
/// of each order goes before the second of any.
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
    let done = pool.map("reducing violations", &queue, |worker, (_, violation)| {
        let began = Instant::now();
        let best = Reduction {
            input: search.inputs[violation.input].clone(),
            only: violation.only.clone(),
            phases: Vec::new(),
            is_finished: false,
        };
        let reducer = Reducer {
            worker,
            violation,
            is_exact: best.input.truth.is_some(),
            best,
            trials: 0,
            began,
            deadline,
        };
        (began < deadline).then(|| reducer.run(method)).transpose()
    })?;
    let indices = queue.into_iter().map(|(index, _)| index);
    let reductions = done.into_iter().map(Option::flatten);
    Ok(indices.zip(reductions).collect())
}

/// What became of each violation that was to be reduced, by its index.
pub type Reductions = HashMap<usize, Option<Reduction>>;
