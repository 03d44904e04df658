//! Learning one application, from starting it to the finished model.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use pixelfuzz_console::{ProgressBar, shell_words};
use pixelfuzz_explore::checkpoints::CheckpointPool;
use pixelfuzz_explore::heuristics::{Heuristic, Heuristics};
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Error, Reset, Result, Settings, retry_on_disconnect};
use pixelfuzz_launch::target;
use pixelfuzz_models::mealy::{Effort, Halt, Hypothesis, Input, Learner, Tree};
use pixelfuzz_store::manifest::Manifest;

use super::disagreement;
use super::journal::Journal;
use super::model::{Metadata, Model};
use super::options::LearnOptions;
use super::oracle::{Pause, TimedOracle};
use super::resets::ResetDepth;
use super::runner::QueryRunner;
use super::screens::ScreenTable;
use super::verdict::{Verdict, output_of};
use super::word::Word;

const SAVE_EVERY: Duration = Duration::from_secs(20);
/// Learning gives up after this many errors in a row without a new answer.
const MOST_FAILURES: usize = 3;
const WALKS: usize = 30;
/// Once a difference from a reference model is known, a shorter one is sought for this long.
const TIME_AFTER_DIFFERENCE: Duration = Duration::from_secs(10);

/// Why learning has ended before its time was up.
#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Complete,
    Interrupted,
    Disagreement,
}

/// A running application, and what has been learned about it.
pub struct AppLearner {
    pub(super) runner: QueryRunner,
    algorithm: Learner,
    pub(super) settings: Settings,
    pub(super) manifest: Manifest,
    effort: Effort,
    time_limit: Duration,
    /// How long [`Self::run`] has taken.
    pub(super) spent: Duration,
    end: Option<End>,
    stop: Arc<AtomicBool>,
}

impl AppLearner {
    /// Starts the application. Without `words`, the alphabet grows with its screens. The pace and
    /// the reach that the flags leave open are taken from `defaults`.
    pub fn open(
        options: &LearnOptions,
        words: Option<Vec<Word>>,
        defaults: &Metadata,
        journal: Option<Journal>,
        stop: &Arc<AtomicBool>,
    ) -> Result<Self> {
        let mut settings = options.settings(defaults)?;
        let mut table = options.table(words, defaults)?;
        let (mut reset_options, mut resets) = (options.run.reset_options(), options.resets.clone());
        if reset_options.reset == Some(Reset::Back) {
            reset_options.reset = None;
            resets.between.get_or_insert(ResetDepth::SemiSoft);
        }
        let mut heuristics = Heuristics::all_but(&[]);
        if resets.least() != ResetDepth::Hard {
            heuristics.remove(Heuristic::Checkpoints);
        }
        target::install(&mut settings, 1)?;
        let (mut device, manifest) =
            target::open_checked(&settings, None, reset_options, &mut heuristics, stop)?;

        let tree = match journal {
            Some(journal) => journal.restore(&manifest, &mut table)?,
            None => Tree::new(table.view_of(&retry_on_disconnect(&mut *device, |device| {
                let mut run = device.start()?;
                let screen = run.screen()?;
                run.finish().map(|_| screen)
            })?)),
        };
        let first = tree.answer(0).view;
        let checkpoints = CheckpointPool::new(heuristics.has(Heuristic::Checkpoints));
        Ok(Self {
            runner: QueryRunner::new(device, manifest.reset, table, first, resets, checkpoints),
            algorithm: Learner::new(tree),
            settings: manifest.own_settings(&settings),
            manifest,
            effort: Effort {
                walks: WALKS,
                extra_states: Some(options.extra_states.into()),
                seed: options.seed.unwrap_or(0),
            },
            time_limit: Duration::from_secs(options.seconds.into()),
            spent: Duration::ZERO,
            end: None,
            stop: stop.clone(),
        })
    }

    /// Learns until the model has passed its tests, the time is up or the user stops it. `save` is
    /// called now and then. Any difference from a `reference` model is tested before anything else.
    pub fn run(
        &mut self,
        reference: Option<&Model>,
        save: impl Fn(Journal) -> Result<()>,
    ) -> Result<()> {
        let (began, progress_bar) = (Instant::now(), ProgressBar::spinner("learning"));
        let full_deadline = began + self.time_limit;
        let mut find_difference = |hypothesis: &Hypothesis, oracle: &mut TimedOracle| {
            let reference = reference?;
            let learned =
                Model::of_hypothesis(hypothesis, oracle.runner.table(), reference.is_plain());
            oracle.deadline = full_deadline;
            let difference = reference.difference(&learned)?;
            oracle.deadline = full_deadline.min(Instant::now() + TIME_AFTER_DIFFERENCE);
            Some(difference.sequence)
        };
        let (mut deadline, mut failures, mut answers_at_failure) = (full_deadline, 0, 0);
        while self.end.is_none() && Instant::now() < deadline {
            let mut oracle = TimedOracle {
                runner: &mut self.runner,
                deadline,
                save_at: Instant::now() + SAVE_EVERY,
                stop: &self.stop,
                progress_bar: &progress_bar,
            };
            let learned = self
                .algorithm
                .learn(&mut oracle, self.effort, &mut find_difference);
            deadline = oracle.deadline;
            // Clearing the flag lets the device take screenshots, until the user interrupts again.
            if self.stop.swap(false, Ordering::Relaxed) {
                self.end = Some(End::Interrupted);
            }
            match learned {
                Ok(_) => self.end = Some(End::Complete),
                Err(Halt::Oracle(Pause::Due)) => {}
                Err(Halt::Disagreement(runs)) => {
                    self.end = Some(End::Disagreement);
                    return Err(disagreement::explain(&runs, &self.runner, &self.settings));
                }
                Err(Halt::Oracle(Pause::Failed(error))) => {
                    self.runner.recover()?;
                    let answers = self.algorithm.tree().edges().count();
                    if answers != answers_at_failure {
                        (failures, answers_at_failure) = (0, answers);
                    }
                    failures += 1;
                    if failures == MOST_FAILURES {
                        return save(self.journal(true)).and(Err(error));
                    }
                }
            }
            let is_over = self.end == Some(End::Complete) || Instant::now() >= deadline;
            save(self.journal(!is_over))?;
        }
        self.spent = began.elapsed();
        Ok(())
    }

    fn journal(&self, was_interrupted: bool) -> Journal {
        let tree = self.algorithm.tree();
        Journal::new(&self.manifest, self.table(), tree, was_interrupted)
    }

    /// Whether the user has stopped [`Self::run`].
    pub fn was_interrupted(&self) -> bool {
        self.end == Some(End::Interrupted)
    }

    /// Whether [`Self::run`] has failed because the application's answers contradict each other.
    pub fn has_disagreed(&self) -> bool {
        self.end == Some(End::Disagreement)
    }

    /// The alphabet and the screens so far.
    pub fn table(&self) -> &ScreenTable {
        self.runner.table()
    }

    /// Makes one more query, even after the time limit, and returns its outputs.
    pub(super) fn outputs(&mut self, sequence: &[Input], is_plain: bool) -> Result<Vec<String>> {
        let deadline = Instant::now() + self.time_limit;
        let mut oracle = TimedOracle {
            runner: &mut self.runner,
            deadline,
            save_at: deadline,
            stop: &self.stop,
            progress_bar: &ProgressBar::spinner("confirming a difference"),
        };
        let asked = self.algorithm.ask(&mut oracle, sequence);
        let mut answers = asked.map_err(|halt| match halt {
            Halt::Disagreement(runs) => disagreement::explain(&runs, &self.runner, &self.settings),
            Halt::Oracle(Pause::Failed(error)) => error,
            Halt::Oracle(Pause::Due) => Error::new("interrupted"),
        })?;
        if answers.len() < sequence.len() {
            let first = self.algorithm.tree().answer(0);
            let last = answers.last().unwrap_or(&first);
            answers.push(Verdict::NotFound.with_view(last.view));
        }
        let output = |answer| output_of(answer, self.table(), is_plain);
        Ok(answers.into_iter().map(output).collect())
    }

    /// The best model so far, in fsm-learner's style if `is_plain`.
    pub fn model(&mut self, is_plain: bool) -> Model {
        let (hypothesis, progress) = self.algorithm.best();
        let metadata = Metadata {
            target: shell_words(&self.settings.command),
            partial: self.end != Some(End::Complete),
            queries: progress.queries,
            walks: progress.walks,
            extra_states: progress.extra_states,
            reach: self.table().reach,
            pace_ms: self.settings.pace.as_millis().try_into().ok(),
        };
        let mut model = Model {
            metadata,
            ..Model::of_hypothesis(&hypothesis, self.table(), is_plain)
        };
        if model.metadata.partial {
            model.keep_to_observed_ways(self.algorithm.tree(), |view| self.table().name(view));
        }
        model
    }

    /// The shortest query that crashes or hangs for each screen and last word, shortest first.
    pub(super) fn failing_cases(&self) -> Vec<TestCase> {
        let (tree, mut seen) = (self.algorithm.tree(), HashSet::new());
        let mut failing = Vec::new();
        for ((parent, _, answer), node) in tree.edges().zip(1..) {
            if Verdict::ALL[answer.output].0.is_failure() {
                failing.push((Some(tree.answer(parent).view), tree.word_to(node)));
            }
        }
        let late = self.runner.late_failures.iter();
        failing.extend(late.map(|sequence| (None, sequence.clone())));
        failing.sort_by_key(|(_, sequence)| sequence.len());
        failing.retain(|(view, sequence)| seen.insert((*view, sequence.last().copied())));
        let actions = |input: Input| self.table().words()[input].actions.clone();
        let case = |(_, sequence): (_, Vec<_>)| {
            TestCase::of_actions(sequence.into_iter().flat_map(actions).collect())
        };
        failing.into_iter().map(case).collect()
    }
}
