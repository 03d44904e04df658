//! Telling from a few runs that a command does not work, before all the others are made.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use pixelfuzz_console::{count, warning};
use pixelfuzz_harness::{Error, Result, printable};
use pixelfuzz_store::lock;

use super::cache::{Failure, Measurement};
use super::experiment::{Experiment, Target};
use super::inputs::Input;
use super::pool::WorkerPool;
use super::space::Configuration;

/// A folder may well have some inputs that the tool rejects, so this many are tried.
const MOST_INPUTS: usize = 5;
const MOST_OTHER_LEVELS: usize = 2;
/// A run that times out is so slow that fewer must do.
const MOST_TIMEOUTS: usize = 3;
/// A level gets a warning when it has failed on this many inputs, and worked on none.
const FAILURES_OF_A_LEVEL: usize = 3;

type Run = (Configuration, usize);

/// The error for a command that fails on an input, with the likely cure.
pub fn explain(cause: &str, failure: &Failure, input: &Input, target: &Target) -> Error {
    let cure = match (&*failure.kind, target) {
        ("timeout", _) => "If it is only slow, raise -t.",
        ("exit", Target::Tool(_)) => {
            "Check the command, the `args` of its options, and that it can read these inputs. \
             If that status means success, name it with --ok-status."
        }
        ("unreadable", _) => "Check the command, and the flags that say where its results are.",
        _ => "Check the command, and that the scripts were made for it.",
    };
    let (name, message) = (input.name.display(), &failure.message);
    let error = Error::new(format!("{cause}; on {name}: {message}"));
    error.with_output(&failure.output).cure(cure)
}

/// Inputs of all sizes, and one with each of the most common extensions.
fn varied(inputs: &[Input]) -> Vec<usize> {
    let last = inputs.len() - 1;
    let extension = |index: usize| std::path::Path::new(&inputs[index].name).extension();
    let mut kinds = HashMap::<_, Vec<_>>::new();
    (0..=last).for_each(|index| kinds.entry(extension(index)).or_default().push(index));
    let mut kinds: Vec<_> = kinds.into_values().collect();
    kinds.sort_by_key(|kind| (std::cmp::Reverse(kind.len()), kind[0]));

    let mut chosen = Vec::new();
    let typical = kinds.iter().take(3).map(|kind| kind[kind.len() / 2]);
    let spread = [last, last / 4, last - last / 4, last / 2];
    for index in [0].into_iter().chain(typical).chain(spread) {
        if !chosen.contains(&index) && chosen.len() < MOST_INPUTS {
            chosen.push(index);
        }
    }
    chosen
}

/// The default configuration on varied inputs. The default itself may be at fault, so some other
/// levels follow, of which those of the larger options could still be compared with each other.
fn plan(experiment: &Experiment, inputs: &[Input]) -> Vec<Run> {
    let (default, settings) = (
        experiment.space.default_configuration(),
        &experiment.space.settings,
    );
    let chosen = varied(inputs);
    let mut runs: Vec<_> = chosen.iter().map(|one| (default.clone(), *one)).collect();
    let levels = settings.iter().map(|one| one.levels_around(&one.default));
    let mut options: Vec<_> = levels.enumerate().collect();
    options.sort_by_key(|(_, levels)| levels.len() < 3);
    let others = options.into_iter().filter_map(|(option, levels)| {
        let mut other = default.clone();
        other[option] = levels.into_iter().find(|level| *level != default[option])?;
        Some(other)
    });
    runs.extend(
        others
            .take(MOST_OTHER_LEVELS)
            .zip(chosen.into_iter().cycle()),
    );
    runs
}

/// Makes a few runs, until one has results. If none has, that is an error. But a crash is a finding,
/// so if there is one among them, they are returned instead.
pub fn check(experiment: &Experiment, inputs: &[Input], pool: &mut WorkerPool) -> Result<Vec<Run>> {
    let runs = plan(experiment, inputs);
    let cached = |(configuration, input): &Run| experiment.cached(configuration, &inputs[*input]);
    let defaults = (0..inputs.len()).map(|input| (runs[0].0.clone(), input));
    let all = defaults.chain(runs.iter().cloned());
    let earlier: Vec<_> = all.filter_map(|run| cached(&run)).collect();
    if earlier.iter().any(|run| run.results.is_some()) {
        return Ok(Vec::new());
    } else if !earlier.is_empty() {
        // The user may have cured the cause without changing the command, by installing something.
        experiment.cache.forget_failures();
    }

    let (has_worked, timeouts) = (AtomicBool::new(false), AtomicUsize::new(0));
    pool.map(
        "trying the command",
        &runs,
        |worker, (configuration, input)| {
            if !has_worked.load(Ordering::Relaxed)
                && timeouts.load(Ordering::Relaxed) < MOST_TIMEOUTS
            {
                let run = worker.run(configuration, &inputs[*input], 0)?;
                has_worked.fetch_or(run.results.is_some(), Ordering::Relaxed);
                let is_timeout = run.failure.iter().any(|one| one.kind == "timeout");
                timeouts.fetch_add(is_timeout.into(), Ordering::Relaxed);
            }
            Ok(())
        },
    )?;
    if has_worked.into_inner() || experiment.is_stopped() {
        return Ok(Vec::new());
    }
    let failure = |run: Run| Some((cached(&run)?.failure.clone()?, run));
    let (failures, runs): (Vec<_>, Vec<_>) = runs.into_iter().filter_map(failure).unzip();
    match failures.first() {
        Some(first) if !failures.iter().any(Failure::is_crash) => {
            let cause = format!(
                "the command fails on its first {}",
                count(runs.len(), "run", "runs")
            );
            Err(explain(
                &cause,
                first,
                &inputs[runs[0].1],
                &experiment.target,
            ))
        }
        _ => Ok(runs),
    }
}

/// Warns of a level that fails on its first inputs, while the other runs go on.
pub struct FailureWatch<'a> {
    experiment: &'a Experiment,
    inputs: &'a [Input],
    default: Configuration,
    /// How often each configuration has failed, or nothing once it has worked.
    failures: Mutex<HashMap<Configuration, Option<usize>>>,
}

impl<'a> FailureWatch<'a> {
    pub fn new(experiment: &'a Experiment, inputs: &'a [Input]) -> Self {
        Self {
            experiment,
            inputs,
            default: experiment.space.default_configuration(),
            failures: Mutex::default(),
        }
    }

    pub fn note(&self, configuration: &Configuration, input: usize, run: &Measurement) {
        let usual = self.experiment.cached(&self.default, &self.inputs[input]);
        if usual.is_some_and(|usual| usual.results.is_none()) {
            return;
        }
        let mut all = lock(&self.failures);
        let failures = all.entry(configuration.clone()).or_insert(Some(0));
        *failures = failures
            .filter(|_| run.results.is_none())
            .map(|sum| sum + 1);
        if let (Some(FAILURES_OF_A_LEVEL), Some(failure)) = (*failures, &run.failure) {
            let level = self.experiment.space.changes(configuration, None).join(" ");
            let cause = failure.last_line().unwrap_or(failure.message.clone());
            warning(printable(&format!(
                "{level} fails on its first inputs: {cause}"
            )));
        }
    }
}
