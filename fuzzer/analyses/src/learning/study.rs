//! Learning one application: getting it ready, and keeping to the time.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use pixelfuzz_harness::{Error, Reset, Result, Settings, retry_on_disconnect};
use pixelfuzz_models::mealy::{Answer, Effort, Halt, Hypothesis, Input, Learner, Tree};

use super::journal::Journal;
use super::resets::Depth;
use super::subject::{Pause, Subject};
use super::{Facts, Model, StudyOptions, Verdict, Word, output_of};
use pixelfuzz_console as console;
use pixelfuzz_explore::checkpoints::CheckpointPool;
use pixelfuzz_explore::heuristics::{Heuristic, Heuristics};
use pixelfuzz_launch::target;
use pixelfuzz_store::manifest::Manifest;
use pixelfuzz_store::manifest::ResetOptions;
use pixelfuzz_store::redactor::Redactor;
use pixelfuzz_triage as triage;

const SAVE_EVERY: Duration = Duration::from_secs(20);
const MOST_FAILURES: usize = 3;
const WALKS: usize = 30;
const TIME_FOR_PICTURES: Duration = Duration::from_secs(15);

pub struct Study {
    pub subject: Subject,
    pub learner: Learner,
    pub settings: Settings,
    pub record: Manifest,
    effort: Effort,
    pub budget: Duration,
    pub spent: Duration,
    pub is_complete: bool,
    pub was_interrupted: bool,
    /// Whether its answers contradict each other.
    pub has_disagreed: bool,
}

impl Study {
    /// Without words, it finds its own. What the flags leave open is as `usual`.
    pub fn open(
        options: &StudyOptions,
        words: Option<Vec<Word>>,
        usual: &Facts,
        journal: Option<(Journal, &Path)>,
        stop: &Arc<AtomicBool>,
    ) -> Result<Self> {
        let (mut settings, mut survey) = (options.settings(usual)?, options.survey(words, usual)?);
        target::install(&mut settings, 1)?;
        let (mut reset_options, mut resets) = (
            options.run.reset_options_over(ResetOptions::default()),
            options.resets.clone(),
        );
        if reset_options
            .reset
            .take_if(|reset| *reset == Reset::Back)
            .is_some()
        {
            resets.between.get_or_insert(Depth::SemiSoft);
        }
        let is_soft = resets.least() != Depth::Hard;
        let mut heuristics = Heuristics::all_but(if is_soft {
            &[Heuristic::Checkpoints]
        } else {
            &[]
        });
        let (mut device, record) =
            target::open_checked(&settings, None, reset_options, &mut heuristics, stop)?;
        let reset = record.reset;
        let tree = match journal {
            Some((journal, path)) => journal.restore(path, &record, &mut survey)?,
            None => Tree::new(
                survey.sight_of(&retry_on_disconnect(&mut *device, |device| {
                    let mut run = device.start()?;
                    let screen = run.screen()?;
                    run.finish().map(|_| screen)
                })?),
            ),
        };
        let mut subject = Subject::new(
            device,
            reset,
            survey,
            resets,
            CheckpointPool::new(heuristics.has(Heuristic::Checkpoints)),
            stop,
        );
        subject.first = tree.answer(0).sight;
        Ok(Self {
            subject,
            learner: Learner::new(tree),
            settings: record.own_settings(&settings),
            record,
            effort: Effort {
                walks: WALKS,
                extra_states: Some(options.extra_states.into()),
                seed: options.seed.unwrap_or(0),
            },
            budget: Duration::from_secs(options.seconds.unwrap_or(120).into()),
            spent: Duration::ZERO,
            is_complete: false,
            was_interrupted: false,
            has_disagreed: false,
        })
    }

    /// Learns until the model has passed its tests, the time is up or the user stops it. `save` is
    /// called now and then. `suspect` may name a word to try first on each hypothesis.
    pub fn run(
        &mut self,
        mut suspect: impl FnMut(&Hypothesis, &mut Subject) -> Option<Vec<Input>>,
        mut save: impl FnMut(Journal) -> Result<()>,
    ) -> Result<()> {
        let (began, mut failures, mut known) = (Instant::now(), 0, 0);
        self.subject.allow(self.budget);
        while !(self.is_complete || self.was_interrupted) && Instant::now() < self.subject.deadline
        {
            self.subject.pause = Instant::now() + SAVE_EVERY;
            let learned = self
                .learner
                .learn(&mut self.subject, self.effort, &mut suspect);
            self.was_interrupted = self.subject.take_stop();
            match learned {
                Ok(_) => self.is_complete = true,
                Err(Halt::Oracle(Pause::Due)) => {}
                Err(Halt::Disagreement(runs)) => {
                    self.has_disagreed = true;
                    return Err(self.explain(&runs));
                }
                Err(Halt::Oracle(Pause::Failed(error))) => {
                    self.subject.checkpoints.clear();
                    self.subject.seat.device()?;
                    let now = self.learner.tree().edges().count();
                    failures = if std::mem::replace(&mut known, now) == now {
                        failures + 1
                    } else {
                        1
                    };
                    if failures == MOST_FAILURES {
                        return save(self.journal(true)).and(Err(error));
                    }
                }
            }
            let is_over = self.is_complete || Instant::now() >= self.subject.deadline;
            save(self.journal(!is_over))?;
        }
        self.spent = began.elapsed();
        console::draw(&[]);
        Ok(())
    }

    fn journal(&self, was_interrupted: bool) -> Journal {
        Journal::new(
            &self.record,
            &self.subject.survey,
            self.learner.tree(),
            was_interrupted,
        )
    }

    /// Those of one more query, whatever the time.
    pub fn outputs(&mut self, word: &[Input], is_plain: bool) -> Result<Vec<String>> {
        self.subject.allow(self.budget);
        let mut answers = self
            .learner
            .ask(&mut self.subject, word)
            .map_err(|halt| match halt {
                Halt::Disagreement(runs) => self.explain(&runs),
                Halt::Oracle(Pause::Failed(error)) => error,
                Halt::Oracle(Pause::Due) => Error::new("interrupted"),
            })?;
        let sight = answers
            .last()
            .map_or(self.subject.first, |answer| answer.sight);
        answers.extend((answers.len() < word.len()).then_some(Answer {
            output: Verdict::NotFound as usize,
            sight,
        }));
        let outputs = answers
            .into_iter()
            .map(|answer| output_of(answer, &self.subject.survey));
        Ok(outputs
            .map(|output| {
                if is_plain {
                    Verdict::of(&output).plain().into()
                } else {
                    output
                }
            })
            .collect())
    }

    pub fn model(&mut self, is_plain: bool) -> Model {
        let (hypothesis, progress) = self.learner.best();
        let facts = Facts {
            target: console::shell_words(&self.settings.command),
            partial: !self.is_complete,
            queries: progress.queries,
            walks: progress.walks,
            extra_states: progress.extra_states,
            reach: self.subject.survey.reach,
            pace_ms: self.settings.pace.as_millis().try_into().ok(),
        };
        Model {
            facts,
            ..Model::of_hypothesis(&hypothesis, &self.subject.survey, is_plain)
        }
    }

    /// A PNG file for each state that there is time for. Each screen gets one before any gets a second.
    pub fn pictures(&mut self, model: &Model) -> Vec<Option<Vec<u8>>> {
        let (began, mut pictures) = (Instant::now(), vec![None; model.screens.len()]);
        let mut ways = model.labelled.machine.ways_from(0);
        ways.retain(|(state, _)| model.screens[*state].is_some());
        ways.sort_by_key(|(state, _)| model.screens[..*state].contains(&model.screens[*state]));
        let (subject, redactor) = (&mut self.subject, Redactor::of(&self.settings));
        for (state, way) in ways {
            if subject.is_stopped() || began.elapsed() > TIME_FOR_PICTURES {
                break;
            }
            subject.progress_bar.set_status("taking pictures");
            let taken = subject.go_to(&way).and_then(|_| {
                subject
                    .seat
                    .with(|run| triage::redacted_screenshot(run, &subject.screen, &[], &redactor))
            });
            pictures[state] = taken.inspect_err(|_| subject.checkpoints.clear()).ok();
        }
        pictures
    }
}
