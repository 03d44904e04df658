//! Performing words on the application, and bringing it back to its first screen between queries.

use pixelfuzz_explore::checkpoints::CheckpointPool;
use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::screen::{Kind, Screen};
use pixelfuzz_harness::{Device, Error, Outcome, Reset, Result, Run};
use pixelfuzz_models::mealy::{Answer, Input, ViewId};
use pixelfuzz_store::redactor::Redactor;
use pixelfuzz_triage::redacted_screenshot;

use super::resets::{ResetDepth, ResetPolicy};
use super::screens::{ENDED, ScreenTable};
use super::session::Session;
use super::verdict::Verdict;

/// What a word costs, in the units of [`CheckpointPool`].
const WORD_COST: u32 = 8;
/// Only a hard reset can reveal that the softer ones leave state behind, so one in this many is hard.
const HARD_EVERY: usize = 20;
const MOST_STEPS_BACK: usize = 8;

#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub struct QueryRunner {
    session: Session,
    table: ScreenTable,
    checkpoints: CheckpointPool,
    resets: ResetPolicy,
    resets_done: usize,
    hard_reset: Reset,
    /// Whether the device is set to [`Reset::Back`], and must be set to `hard_reset` again.
    is_in_back_mode: bool,
    has_activities: bool,
    has_toolkit: bool,
    /// The view with which the very first run began.
    first: ViewId,
    /// The words of the current query, and the screen after them.
    query: Vec<Input>,
    screen: Screen,
    /// Whether [`Self::walk_to`] has begun the current run.
    is_walking: bool,
    /// The queries after which the application crashed or hung only when the run was finished.
    pub late_failures: Vec<Vec<Input>>,
}

impl QueryRunner {
    pub fn new(
        device: Box<dyn Device>,
        hard_reset: Reset,
        table: ScreenTable,
        first: ViewId,
        resets: ResetPolicy,
        checkpoints: CheckpointPool,
    ) -> Self {
        Self {
            has_activities: device.description().capabilities.has_activities,
            has_toolkit: device.description().toolkit.is_some(),
            session: Session::new(device),
            table,
            checkpoints,
            resets,
            resets_done: 0,
            hard_reset,
            is_in_back_mode: false,
            first,
            query: Vec::new(),
            screen: Screen::default(),
            is_walking: false,
            late_failures: Vec::new(),
        }
    }

    pub fn table(&self) -> &ScreenTable {
        &self.table
    }

    pub fn resets_softly(&self) -> bool {
        self.resets.least() != ResetDepth::Hard
    }

    /// Abandons the run and the checkpoints, which an error may have spoiled.
    pub fn recover(&mut self) -> Result<()> {
        self.checkpoints.clear();
        self.session.device().map(drop)
    }

    /// Performs a sequence of words without the checkpoints, which may be of another kind of input.
    /// The present run goes on if it is on the way.
    pub fn walk_to(&mut self, sequence: &[Input]) -> Result<ViewId> {
        if !(self.session.is_running() && self.is_walking && sequence.starts_with(&self.query)) {
            self.start_along(&[])?;
            self.is_walking = true;
        }
        let done = std::mem::replace(&mut self.query, sequence.to_vec()).len();
        self.repeat(&sequence[done..])?;
        self.look()
    }

    /// The present screen, and a PNG file of it with secrets hidden.
    pub fn screenshot(&mut self, redactor: &Redactor) -> Result<(&Screen, Vec<u8>)> {
        let screen = &self.screen;
        let take = |run: &mut dyn Run| redacted_screenshot(run, screen, &[], redactor);
        Ok((screen, self.session.with_run(take)?))
    }

    /// Begins a query. Returns how many of its words a checkpoint has skipped, and the view there.
    pub fn reset(&mut self, sequence: &[Input]) -> Result<(usize, ViewId)> {
        if let Some(view) = self.reset_in_place()? {
            self.query.clear();
            return Ok((0, view));
        }
        Ok((self.start_along(sequence)?, self.look()?))
    }

    /// Returns to the first screen in the same process, if the policy allows that and it works.
    fn reset_in_place(&mut self) -> Result<Option<ViewId>> {
        let words = self.query.iter().map(|input| &self.table.words()[*input]);
        let depth = words
            .map(|word| self.resets.after(word))
            .fold(self.resets.least(), ResetDepth::max);
        self.resets_done += 1;
        if depth == ResetDepth::Hard
            || !self.session.is_running()
            || self.resets_done.is_multiple_of(HARD_EVERY)
        {
            return Ok(None);
        }
        if depth == ResetDepth::SemiSoft && self.has_activities {
            self.session.finish()?;
            self.session.device()?.set_reset(Reset::Back)?;
            self.is_in_back_mode = true;
            self.session.start(None)?;
            return self.look().map(Some);
        }
        for _ in 0..MOST_STEPS_BACK {
            let view = self.look()?;
            if self.table.name(view) == self.table.name(self.first) {
                return Ok(Some(view));
            }
            let action = match &self.screen.windows[..] {
                [top, _, ..] if depth == ResetDepth::SemiSoft && top.kind != Kind::Popup => {
                    Action::Close
                }
                _ => Action::Back,
            };
            if !self.session.with_run(|run| run.step(&action))?.goes_on {
                break;
            }
        }
        Ok(None)
    }

    fn look(&mut self) -> Result<ViewId> {
        self.screen = self.session.with_run(|run| run.screen())?;
        Ok(self.table.view_of(&self.screen))
    }

    /// Ends the run, and leaves the device ready for a hard reset.
    pub fn end_run(&mut self) -> Result<&mut dyn Device> {
        if self.session.is_running() && self.session.finish()?.outcome.is_crash_or_hang() {
            self.late_failures.push(self.query.clone());
        }
        let device = self.session.device()?;
        if std::mem::take(&mut self.is_in_back_mode) {
            device.set_reset(self.hard_reset)?;
        }
        Ok(device)
    }

    /// Starts a run as far along a sequence as the checkpoints allow. Returns how many words that
    /// skips.
    fn start_along(&mut self, sequence: &[Input]) -> Result<usize> {
        self.end_run()?;
        self.is_walking = false;
        let route = self
            .checkpoints
            .plan(sequence.iter().map(|input| (input, WORD_COST)));
        let (mut from, mut done) = (route.start, route.skipped);
        if let Some((length, place)) = route.stop {
            self.session.start(from)?;
            let taken = if self.repeat(&sequence[done..length])? {
                self.session.checkpoint()?
            } else {
                None
            };
            self.checkpoints.add(place, taken, self.session.device()?)?;
            if taken.is_some() {
                (from, done) = (taken, length);
            }
        }
        self.query = sequence[..done].to_vec();
        self.session.start(from).map(|()| done)
    }

    /// Performs words whose answers are known. Returns false if the application has ended.
    fn repeat(&mut self, sequence: &[Input]) -> Result<bool> {
        for input in sequence {
            self.screen = self.session.with_run(|run| run.screen())?;
            if self.perform(*input)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Starts a run and performs a whole sequence of words.
    pub fn go_to(&mut self, sequence: &[Input]) -> Result<ViewId> {
        let done = self.start_along(sequence)?;
        self.query = sequence.to_vec();
        self.repeat(&sequence[done..])?;
        self.look()
    }

    /// Performs one word. Returns nothing if the application has ended.
    fn perform(&mut self, input: Input) -> Result<Option<Verdict>> {
        let word = &self.table.words()[input..=input];
        if self.table.can_give(&self.screen, word) != [true] {
            return Ok(Some(Verdict::NotFound));
        }
        let mut verdict = Verdict::NotFound;
        for action in &word[0].actions {
            let step = self.session.with_run(|run| run.step(action))?;
            if !step.goes_on {
                return Ok(None);
            } else if step.was_performed {
                verdict = Verdict::Ok;
            }
        }
        Ok(Some(verdict))
    }

    /// Whether the screen may be that of a main loop which no longer answers.
    fn may_be_hung(&self) -> bool {
        self.screen.windows.first().is_none_or(|top| {
            self.has_toolkit && (top.widgets.is_empty() || self.screen.look.is_some())
        })
    }

    /// Adds a word to the current query, and returns the application's answer.
    pub fn give(&mut self, input: Input) -> Result<Answer> {
        if !self.session.is_running() {
            self.go_to(&self.query.clone())?;
        }
        self.query.push(input);
        let verdict = self.perform(input)?;
        self.screen = self.session.with_run(|run| run.screen())?;
        if verdict.is_none() || self.may_be_hung() {
            // An application may take a moment to quit after its last window.
            if self.screen.windows.is_empty() {
                self.session.with_run(|run| run.settle())?;
            }
            let result = self.session.finish()?;
            let ending = match result.outcome {
                Outcome::Ok if verdict.is_some() => None,
                Outcome::Exit(_) => Some(Verdict::Exit),
                outcome if outcome.is_crash() => Some(Verdict::Crash),
                outcome if outcome.is_hang() => Some(Verdict::Hang),
                _ => {
                    let cause = format!("a word cannot be given: {}", result.remarks.join("; "));
                    return Err(Error::new(cause)
                        .cure("Keep it out of the alphabet, for example with --avoid."));
                }
            };
            if let Some(ending) = ending {
                return Ok(ending.with_view(ENDED));
            }
        }
        let view = self.table.view_of(&self.screen);
        Ok(verdict.unwrap_or(Verdict::Ok).with_view(view))
    }
}
