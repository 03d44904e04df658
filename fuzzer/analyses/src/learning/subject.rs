//! The application as the learner's oracle.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use pixelfuzz_harness::screen::Screen;
use pixelfuzz_harness::{Device, Error, Outcome, Reset, Result};
use pixelfuzz_models::mealy::{Answer, Input, Oracle, Progress, Sight};

use super::seat::Seat;
use super::survey::ENDED;
use super::{ResetOptions, Survey, Verdict};
use pixelfuzz_console::{ProgressBar, count};
use pixelfuzz_explore::checkpoints::CheckpointPool;

/// What a word costs, in the units of [`CheckpointPool`].
const WORD_COST: u32 = 8;

/// Why the learner is to stop.
pub enum Pause {
    /// The time is up, or the user has asked.
    Due,
    Failed(Error),
}

impl From<Error> for Pause {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub struct Subject {
    pub seat: Seat,
    pub survey: Survey,
    pub checkpoints: CheckpointPool,
    pub resets: ResetOptions,
    pub(super) resets_done: usize,
    pub(super) has_activities: bool,
    /// Whether the device must be told of its `hard` reset again.
    pub(super) is_in_back_mode: bool,
    hard: Reset,
    has_toolkit: bool,
    /// What the very first run began with.
    pub first: Sight,
    /// The words of this query, and what shows after them.
    pub(super) trail: Vec<Input>,
    pub(super) screen: Screen,
    /// Queries after which the application has failed only as it was ended.
    pub late_failures: Vec<Vec<Input>>,
    /// When learning ends, and when it next pauses to be saved.
    pub deadline: Instant,
    pub pause: Instant,
    stop: Arc<AtomicBool>,
    pub progress_bar: ProgressBar,
}

impl Subject {
    pub fn new(
        device: Box<dyn Device>,
        hard: Reset,
        survey: Survey,
        resets: ResetOptions,
        checkpoints: CheckpointPool,
        stop: &Arc<AtomicBool>,
    ) -> Self {
        Self {
            has_activities: device.description().capabilities.has_activities,
            has_toolkit: device.description().toolkit.is_some(),
            seat: Seat::new(device),
            survey,
            checkpoints,
            resets,
            resets_done: 0,
            is_in_back_mode: false,
            hard,
            first: ENDED,
            trail: Vec::new(),
            screen: Screen::default(),
            late_failures: Vec::new(),
            deadline: Instant::now(),
            pause: Instant::now(),
            stop: stop.clone(),
            progress_bar: ProgressBar::spinner("learning"),
        }
    }

    pub(super) fn look(&mut self) -> Result<Sight> {
        self.screen = self.seat.with(|run| run.screen())?;
        Ok(self.survey.sight_of(&self.screen))
    }

    /// Ends the run, and leaves the device ready for a hard reset.
    pub fn rest(&mut self) -> Result<&mut dyn Device> {
        if self.seat.is_running() && self.seat.finish()?.outcome.is_crash_or_hang() {
            self.late_failures.push(self.trail.clone());
        }
        let device = self.seat.device()?;
        if std::mem::take(&mut self.is_in_back_mode) {
            device.set_reset(self.hard)?;
        }
        Ok(device)
    }

    /// Starts a run as far along a way as the checkpoints allow. Returns how far that is.
    fn start_along(&mut self, way: &[Input]) -> Result<usize> {
        self.rest()?;
        let route = self
            .checkpoints
            .plan(way.iter().map(|input| (input, WORD_COST)));
        let (mut from, mut done) = (route.start, route.skipped);
        if let Some((length, place)) = route.stop {
            self.seat.start(from)?;
            let taken = if self.repeat(&way[done..length])? {
                self.seat.checkpoint()?
            } else {
                None
            };
            self.checkpoints.add(place, taken, self.seat.device()?)?;
            if taken.is_some() {
                (from, done) = (taken, length);
            }
        }
        self.trail = way[..done].to_vec();
        self.seat.start(from).map(|()| done)
    }

    /// Gives words whose answers do not matter. Tells whether the application goes on.
    fn repeat(&mut self, way: &[Input]) -> Result<bool> {
        for input in way {
            self.screen = self.seat.with(|run| run.screen())?;
            if self.perform(*input)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Starts a run, and takes it all the way.
    pub fn go_to(&mut self, way: &[Input]) -> Result<Sight> {
        let done = self.start_along(way)?;
        self.trail = way.to_vec();
        self.repeat(&way[done..])?;
        self.look()
    }

    /// Returns nothing if the application has ended.
    fn perform(&mut self, input: Input) -> Result<Option<Verdict>> {
        let word = &self.survey.words[input..=input];
        if self.survey.found(&self.screen, word) != [true] {
            return Ok(Some(Verdict::NotFound));
        }
        let mut verdict = Verdict::NotFound;
        for action in &word[0].actions {
            let step = self.seat.with(|run| run.step(action))?;
            if !step.goes_on {
                return Ok(None);
            } else if step.was_performed {
                verdict = Verdict::Ok;
            }
        }
        Ok(Some(verdict))
    }

    /// Whether the screen may be that of a main loop which no longer answers.
    fn is_mute(&self) -> bool {
        self.screen.windows.first().is_none_or(|top| {
            self.has_toolkit && (top.widgets.is_empty() || self.screen.look.is_some())
        })
    }

    pub fn give(&mut self, input: Input) -> Result<Answer> {
        if !self.seat.is_running() {
            self.go_to(&self.trail.clone())?;
        }
        self.trail.push(input);
        let verdict = self.perform(input)?;
        self.screen = self.seat.with(|run| run.screen())?;
        if verdict.is_none() || self.is_mute() {
            // An application may take a moment to quit after its last window.
            if self.screen.windows.is_empty() {
                self.seat.with(|run| run.settle())?;
            }
            let report = self.seat.finish()?;
            let ending = match report.outcome {
                Outcome::Ok if verdict.is_some() => None,
                Outcome::Exit(_) => Some(Verdict::Exit),
                outcome if outcome.is_crash() => Some(Verdict::Crash),
                outcome if outcome.is_hang() => Some(Verdict::Hang),
                _ => {
                    return Err(Error::new(format!(
                        "a word cannot be given: {}",
                        report.remarks.join("; ")
                    ))
                    .cure("Keep it out of the alphabet, as with --avoid."));
                }
            };
            if let Some(ending) = ending {
                return Ok(Answer {
                    output: ending as usize,
                    sight: ENDED,
                });
            }
        }
        Ok(Answer {
            output: verdict.unwrap_or(Verdict::Ok) as usize,
            sight: self.survey.sight_of(&self.screen),
        })
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// Tells whether the user has asked to stop, and lets the device work on until they ask again.
    pub fn take_stop(&self) -> bool {
        self.stop.swap(false, Ordering::Relaxed)
    }

    pub fn allow(&mut self, time: Duration) {
        self.deadline = Instant::now() + time;
        self.pause = self.deadline;
    }
}

impl Oracle for Subject {
    type Error = Pause;

    fn inputs(&self) -> usize {
        self.survey.words.len()
    }

    fn takes(&self, sight: Sight, input: Input) -> bool {
        self.survey.takes(sight, input)
    }

    fn proceed(&mut self, progress: &Progress) -> std::result::Result<(), Pause> {
        let stage = match (progress.walks, progress.extra_states) {
            (0, None) => "exploring".into(),
            (_, None) => "testing".into(),
            (_, Some(bound)) => format!(
                "testing for {}",
                count(bound + 1, "further state", "further states")
            ),
        };
        self.progress_bar.set_status(format_args!(
            "{}, {}, {}; {stage}, for at most {} s more",
            count(progress.states, "state", "states"),
            count(self.survey.words.len(), "word", "words"),
            count(progress.queries, "query", "queries"),
            self.deadline
                .saturating_duration_since(Instant::now())
                .as_secs()
        ));
        if self.is_stopped() || Instant::now() >= self.pause.min(self.deadline) {
            Err(Pause::Due)
        } else {
            Ok(())
        }
    }

    fn reset(&mut self, way: &[Input]) -> std::result::Result<(usize, Sight), Pause> {
        if let Some(sight) = self.reset_in_place()? {
            self.trail.clear();
            return Ok((0, sight));
        }
        Ok((self.start_along(way)?, self.look()?))
    }

    fn step(&mut self, input: Input) -> std::result::Result<Answer, Pause> {
        Ok(self.give(input)?)
    }
}
