//! Making the input of a violation smaller.
//!
//! Results often have line numbers in them, and a ground truth holds only for those. So lines are first
//! emptied, and only at the end removed.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use clap::ValueEnum;
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Device, Error, Result};
use pixelfuzz_models::{nesting, reduce};
use serde::Serialize;

use super::crew::Worker;
use super::inputs::{Content, Files, Size, lines_of};
use super::violation::Violation;
use super::{Crew, Input, Lab, Search, Subject};
use pixelfuzz_triage::Minimizer;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Method {
    /// Whole files, and then nested blocks and lines; for a script, its actions
    TwoPhase,
    /// Only nested blocks and lines
    Hierarchical,
    None,
}

/// What is left after a phase, and what it has taken so far.
#[derive(Clone, Serialize)]
pub struct Stage {
    pub phase: &'static str,
    pub size: Size,
    pub trials: usize,
    pub seconds: f32,
}

#[derive(Clone)]
pub struct Reduction {
    pub input: Input,
    /// The breaches on that.
    pub only: [Vec<String>; 2],
    pub stages: Vec<Stage>,
    /// Whether there was time for all phases.
    pub is_whole: bool,
}

struct Reducer<'a> {
    worker: &'a mut Worker,
    lab: &'a Lab,
    violation: &'a Violation,
    best: Reduction,
    /// Whether a result must stay to the letter.
    is_exact: bool,
    trials: usize,
    began: Instant,
    deadline: Instant,
}

/// A result without what a smaller input changes: its numbers, or a widget's text.
fn shape(result: &str, is_of_script: bool) -> String {
    match result.split_once(" is \"").filter(|_| is_of_script) {
        Some((widget, _)) => widget.into(),
        None => result.replace(|one: char| one.is_ascii_digit(), ""),
    }
}

/// A piece of a file, by that file's index.
type Piece = (usize, Vec<usize>);

fn with_only(files: &Files, kept: &[Piece]) -> Files {
    let mut stays: Vec<Vec<bool>> = files
        .iter()
        .map(|(_, bytes)| vec![false; lines_of(bytes).count()])
        .collect();
    for (file, line) in kept
        .iter()
        .flat_map(|(file, lines)| lines.iter().map(move |line| (*file, *line)))
    {
        stays[file][line] = true;
    }
    let emptied = |((path, bytes), stays): (&(std::path::PathBuf, Vec<u8>), Vec<bool>)| {
        let lines = lines_of(bytes).zip(&stays).take(
            stays
                .iter()
                .rposition(|stays| *stays)
                .map_or(0, |last| last + 1),
        );
        (
            path.clone(),
            lines
                .flat_map(|(line, stays)| if *stays { line } else { b"\n" })
                .copied()
                .collect(),
        )
    };
    files.iter().zip(stays).map(emptied).collect()
}

impl Reducer<'_> {
    /// Takes a candidate if the violation shows on it.
    fn holds(&mut self, content: Content) -> Result<bool> {
        if Instant::now() > self.deadline {
            return Err(Error::new("the time is up"));
        }
        self.trials += 1;
        self.take(content)
    }

    fn take(&mut self, content: Content) -> Result<bool> {
        let (is_of_script, mut input) = (
            matches!(content, Content::Script(_)),
            self.best.input.with(content),
        );
        if !self.is_exact {
            input.truth = None;
        }
        let mut only = self.violation.try_on(self.worker, self.lab, &input, 0)?;
        for (results, first) in only.iter_mut().zip(&self.violation.only) {
            results.retain(|result| {
                first.iter().any(|known| {
                    if self.is_exact {
                        known == result
                    } else {
                        shape(known, is_of_script) == shape(result, is_of_script)
                    }
                })
            });
        }
        let holds = only.iter().any(|results| !results.is_empty());
        if holds {
            (self.best.input, self.best.only) = (input, only);
        }
        Ok(holds)
    }

    fn log(&mut self, phase: &'static str) {
        self.best.stages.push(Stage {
            phase,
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

    /// Those of all files, each with its depth.
    fn pieces(files: &Files) -> Vec<(usize, Piece)> {
        let of_file = |(file, (_, bytes)): (usize, &(_, Vec<u8>))| {
            nesting::pieces(&lines_of(bytes).collect::<Vec<_>>())
                .into_iter()
                .map(move |piece| (piece.depth, (file, piece.lines)))
        };
        files.iter().enumerate().flat_map(of_file).collect()
    }

    fn reduce_files(&mut self, method: Method) -> Result<()> {
        if method == Method::TwoPhase {
            reduce::list(self.files(), |kept| {
                Ok::<_, Error>(!kept.is_empty() && self.holds(Content::Files(kept.into()))?)
            })?;
            self.log("files");
        }
        // A declaration can go only after its last use has.
        let mut size = None;
        while size.replace(self.best.input.size()) != size {
            let files = self.files();
            let mut holds = |kept: &[Piece]| self.holds(Content::Files(with_only(&files, kept)));
            let rest = reduce::outline(Self::pieces(&files), &mut holds)?;
            reduce::list(rest, &mut holds)?;
        }
        self.log("blocks");
        self.is_exact = false;
        let closed = |(path, bytes): (_, Vec<u8>)| {
            (
                path,
                lines_of(&bytes)
                    .filter(|line| !line.trim_ascii().is_empty())
                    .flatten()
                    .copied()
                    .collect(),
            )
        };
        self.holds(Content::Files(
            self.files().into_iter().map(closed).collect(),
        ))?;
        self.log("blank lines");
        Ok(())
    }

    fn reduce_script(&mut self, case: &TestCase) -> Result<()> {
        let Subject::Application(application) = &self.lab.subject else {
            return Ok(());
        };
        // This one is only looked at, to learn the names of what is clicked.
        let mut device = application.open(
            &self.lab.settings_for(&self.violation.configurations[0]),
            case,
            &self.lab.stop,
        )?;
        let (mut test, mut watcher) = (
            |_: &mut dyn Device, candidate: &TestCase| {
                self.holds(Content::Script(candidate.clone()))
            },
            |_: &TestCase, _| Ok(()),
        );
        let mut minimizer = Minimizer::new(&mut *device, &mut test, case, &mut watcher);
        let (result, best) = (minimizer.run(), minimizer.best);
        // The minimizer also tests scripts that it does not keep.
        self.take(Content::Script(best))?;
        result?;
        self.log("actions");
        Ok(())
    }

    fn run(mut self, method: Method) -> Result<Reduction> {
        let reduced = match self.best.input.content.clone() {
            Content::Files(_) => self.reduce_files(method),
            Content::Script(case) => self.reduce_script(&case),
        };
        match reduced {
            Ok(()) => self.best.is_whole = true,
            Err(_) if Instant::now() > self.deadline || self.lab.is_stopped() => {
                self.log("unfinished");
            }
            Err(error) => return Err(error),
        }
        Ok(self.best)
    }
}

/// Within a time for all. Each order's first violation goes before any order's second.
pub fn reduce_all(
    search: &mut Search,
    crew: &mut Crew,
    method: Method,
    time: Duration,
) -> Result<()> {
    let (lab, inputs, violations, deadline) = (
        search.lab,
        search.inputs,
        &search.violations,
        Instant::now() + time,
    );
    let mut counts = HashMap::new();
    let mut order: Vec<_> = (0..violations.len())
        .filter(|index| method != Method::None && !violations[*index].is_flaky)
        .collect();
    order.sort_by_cached_key(|index| {
        (
            *counts
                .entry(violations[*index].sort(&lab.space))
                .and_modify(|count| *count += 1)
                .or_insert(0),
            !violations[*index].is_direct,
        )
    });
    let reductions = crew.share(lab, "reducing violations", &order, |worker, index| {
        let (violation, began) = (&violations[*index], Instant::now());
        let best = Reduction {
            input: inputs[violation.input].clone(),
            only: violation.only.clone(),
            stages: Vec::new(),
            is_whole: false,
        };
        (began < deadline)
            .then(|| {
                Reducer {
                    worker,
                    lab,
                    violation,
                    is_exact: best.input.truth.is_some(),
                    best,
                    trials: 0,
                    began,
                    deadline,
                }
                .run(method)
            })
            .transpose()
    })?;
    for (index, reduction) in order.into_iter().zip(reductions) {
        search.violations[index].reduction = reduction.flatten();
    }
    Ok(())
}
