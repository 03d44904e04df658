//! Learning one application: getting it ready, keeping to the time, and saying what went wrong.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use clap::{Args, value_parser};
use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::{
    Avoid, Clock, CoverageMode, Error, Reset, Result, Settings, android, persist,
};
use pixelfuzz_models::mealy::{
    Answer, Disagreement, Effort, Halt, Hypothesis, Input, Learner, Oracle, Tree,
};

use super::alphabet::Filters;
use super::journal::Journal;
use super::model::{Facts, output_of};
use super::resets::Depth;
use super::subject::{Pause, Subject};
use super::survey::Reach;
use super::{Model, ResetOptions, Survey, Verdict, Word};
use crate::checkpoints::Checkpoints;
use crate::heuristics::{Heuristic, Heuristics};
use crate::options::{RunOptions, default_settings};
use crate::record::Record;
use crate::target::{self, Wishes};
use crate::{console, triage};

/// On the virtual clock. By then, what a word has set off is over, and the next click makes no double click.
const PACE: Duration = Duration::from_secs(1);
const SAVE_EVERY: Duration = Duration::from_secs(20);
const MOST_FAILURES: usize = 3;
const WALKS: usize = 30;
const TIME_FOR_PICTURES: Duration = Duration::from_secs(15);

#[derive(Args)]
pub struct StudyOptions {
    /// Stop after this long, with the best model so far [default: 120]
    #[arg(short = 'V', value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    pub seconds: Option<u32>,
    /// Test the model against all machines with up to this many more states
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u8).range(..=20))]
    extra_states: u8,
    /// The seed of the random walks
    #[arg(short = 's', value_name = "SEED")]
    pub seed: Option<u64>,
    /// Which widgets words can work [default: top]
    #[arg(long, value_name = "WHICH")]
    reach: Option<Reach>,
    /// The application and its arguments
    #[arg(last = true, value_name = "TARGET")]
    pub target: Vec<OsString>,
    /// A habit of campaigns, which changes nothing
    #[arg(short = 'g', hide = true)]
    gui: bool,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    resets: ResetOptions,
    #[command(flatten)]
    run: RunOptions,
}

impl StudyOptions {
    pub fn survey(&self, words: Option<Vec<Word>>, usual: &Facts) -> Result<Survey> {
        let avoid = Avoid::new(&self.run.apply_to(default_settings(&self.target))?.avoid)?;
        Ok(Survey::new(
            words,
            &self.filters,
            avoid,
            self.reach.unwrap_or(usual.reach),
        ))
    }

    fn settings(&self, usual: &Facts) -> Result<Settings> {
        if self.target.is_empty() {
            return Err(Error::new("no target was given").cure("Name the application at the end, as in: pixelfuzz learn -o model.dot -- mate-calculator"));
        }
        let base = Settings {
            coverage: Some(CoverageMode::None),
            ..default_settings(&self.target)
        };
        let settings = self.run.apply_to(base.clone())?;
        if settings.names_file() {
            return Err(Error::new("@@ stands for no file here")
                .cure("Give the name of a document in its place."));
        }
        let is_real = settings.clock == Clock::Real || settings.android.is_some();
        let pace = usual
            .pace_ms
            .map(|pace| Duration::from_millis(pace.min(Action::LONGEST_WAIT).into()));
        self.run.apply_to(Settings {
            pace: pace.unwrap_or(if is_real { base.pace } else { PACE }),
            ..base
        })
    }
}

pub struct Study {
    pub subject: Subject,
    pub learner: Learner,
    pub settings: Settings,
    pub record: Record,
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
        android::prepare(&mut settings, 1)?;
        let mut device = target::open_uncovered(&settings, None, stop)?;
        let (mut wishes, mut resets) = (
            options.run.wishes_over(Wishes::default()),
            options.resets.clone(),
        );
        if wishes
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
        let (reset, frames) = target::check(&mut *device, wishes, &mut heuristics, stop)?;
        let record = Record::new(&settings, device.description(), reset, frames);

        let tree = match journal {
            Some((journal, path)) => journal.restore(path, &record, &mut survey)?,
            None => Tree::new(survey.sight_of(&persist(&mut *device, |device| {
                let mut run = device.start()?;
                let screen = run.screen()?;
                run.finish().map(|_| screen)
            })?)),
        };
        let mut subject = Subject::new(
            device,
            reset,
            survey,
            resets,
            Checkpoints::new(heuristics.has(Heuristic::Checkpoints)),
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
                    self.subject.checkpoints.forget();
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

    fn explain(&self, runs: &Disagreement) -> Error {
        let survey = &self.subject.survey;
        let mut outputs = runs.last.map(|answer| {
            if runs.word.is_empty() {
                survey.name(answer.sight).unwrap_or_default()
            } else {
                output_of(answer, survey)
            }
        });
        let differs = |input: &Input| {
            survey.takes(runs.last[0].sight, *input) != survey.takes(runs.last[1].sight, *input)
        };
        if let Some(input) = (0..self.subject.inputs())
            .find(differs)
            .filter(|_| outputs[0] == outputs[1])
        {
            for (output, answer) in outputs.iter_mut().zip(runs.last) {
                let with = if survey.takes(answer.sight, input) {
                    "with"
                } else {
                    "without"
                };
                *output = format!("{output}, {with} {}", survey.words[input].label);
            }
        }
        let mut lines = Vec::new();
        for (title, last) in ["An earlier run:", "A later run:"].into_iter().zip(outputs) {
            lines.push(title.to_owned());
            let outputs = runs
                .common
                .iter()
                .map(|answer| output_of(*answer, survey))
                .chain([last]);
            let words = runs
                .word
                .iter()
                .map(|input| &*survey.words[*input].label)
                .chain(["at its start"]);
            lines.extend(
                words
                    .zip(outputs)
                    .map(|(word, output)| format!("  {word} / {output}")),
            );
        }
        lines.push(if self.subject.resets.least() != Depth::Hard {
            "A soft or semi-soft reset may leave something behind. Give --between hard, or name the words that need it with --hard-after."
        } else if self.settings.android.is_some() {
            "A force-stop keeps the application's data, which --reset clear deletes. If the screen was still changing, raise --pace."
        } else {
            "If that word goes by chance, leave it out with --avoid. If the screen was still changing, raise --pace."
        }.into());
        let cause = if runs.word.is_empty() {
            "the reset does not bring the first screen back"
        } else {
            "the application answers the same words in two ways, also when they are repeated"
        };
        Error::new(format!("no model can be right: {cause}")).cure(lines.join("\n"))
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
        let subject = &mut self.subject;
        for (state, way) in ways {
            if subject.is_stopped() || began.elapsed() > TIME_FOR_PICTURES {
                break;
            }
            subject.meter.show("taking pictures");
            let taken = subject.go_to(&way).and_then(|_| {
                subject
                    .seat
                    .with(|run| triage::picture(run, &subject.screen, &[]))
            });
            pictures[state] = taken.inspect_err(|_| subject.checkpoints.forget()).ok();
        }
        pictures
    }
}
