//! One run, as its caller sees it.

use std::time::Duration;

use super::execution::Execution;
use super::performer::Performer;
use super::screen_reader::ScreenReader;
use super::start_waiter::StartWaiter;
use super::watch::Watch;
use super::{cycles, direct, driver, files, flaws, frames, intents, liveness, readings, verdict};
use crate::case::{Action, Assertion, Name, Subject};
use crate::display::{HEIGHT, WHOLE_SCREEN, WIDTH};
use crate::screen::{Command, Screen, Shortcut};
use crate::{
    Avoid, Checkpoint, Error, Focus, InputMode, LeadUp, Mode, Outcome, Reading, Result, Run,
    RunResult, Screenshot, Step,
};

pub struct Session<'a> {
    execution: Execution<'a>,
    avoid: &'a Avoid,
    waiter: StartWaiter,
    reader: ScreenReader,
    watch: Watch,
}

impl<'a> Session<'a> {
    pub fn new(execution: Execution<'a>, avoid: &'a Avoid, waiter: StartWaiter) -> Self {
        Self {
            execution,
            avoid,
            waiter,
            reader: ScreenReader::default(),
            watch: Watch::Nothing,
        }
    }

    pub fn execution(&mut self) -> &mut Execution<'a> {
        &mut self.execution
    }

    pub fn into_execution(self) -> Execution<'a> {
        self.execution
    }

    fn performer<'p>(&'p mut self, action: &'p Action) -> Performer<'p, 'a> {
        Performer {
            execution: &mut self.execution,
            reader: &mut self.reader,
            watch: &mut self.watch,
            avoid: self.avoid,
            action,
            has_begun: false,
        }
    }

    /// Ends the run if an assertion fails. Returns whether it was checked.
    fn check(&mut self, action: &Action, assertion: &Assertion) -> Result<bool> {
        let failure = match (assertion, assertion.subject()) {
            _ if self.execution.is_over() => None,
            (_, Some(subject)) => {
                let reading = readings::read(&mut self.execution, &mut self.reader, subject)?;
                self.execution.progress.assertions.judge(assertion, reading)
            }
            (Assertion::No(law), _) => flaws::find(self, *law)?,
            _ => {
                self.execution.progress.output_at_check =
                    self.execution.context.clock.output().peek();
                None
            }
        };
        if self.execution.is_over() {
            return Ok(false);
        }
        self.execution.progress.actions += 1;
        self.execution.progress.checks += 1;
        if let Some((outcome, remark)) = failure {
            self.performer(action).remark(&remark);
            self.execution.end(outcome);
        }
        Ok(true)
    }

    /// Most applications save their settings only as they quit, so this one first gets the chance.
    fn restart(&mut self, action: &Action) -> Result<bool> {
        const WINDING_DOWN: Duration = Duration::from_secs(2);
        frames::paint(&mut self.execution)?;
        let was_performed = self
            .performer(action)
            .gesture(&Action::Close, WINDING_DOWN)?;
        if was_performed {
            self.execution.relaunch(self.waiter)?;
            self.performer(action).release_keys()?;
        }
        Ok(was_performed)
    }

    fn decide_and_deliver(&mut self, action: &Action) -> Result<bool> {
        let Action::TryClick(name) = action else {
            return self.deliver(action);
        };
        let screen = self.reader.screen_for(&mut self.execution, name)?;
        let decided = screen.click_or_back(name);
        self.deliver(&decided)
    }

    /// Returns whether anything of the action has reached the application.
    fn deliver(&mut self, action: &Action) -> Result<bool> {
        frames::before_action(&mut self.execution, action)?;
        let is_direct = self.execution.progress.input == InputMode::Direct;
        let pace = self.execution.context.settings.pace;
        if let (Action::Wait(milliseconds @ 1..), true) = (action, is_direct) {
            // Its frame has what the settling time would have painted in this place.
            let span = Duration::from_millis((*milliseconds).into());
            let was_performed = self.performer(action).gesture(&Action::Wait(0), pace)?;
            frames::pass_time_and_paint(&mut self.execution, span)?;
            self.performer(action).release_keys()?;
            return Ok(was_performed);
        }
        let mut performer = self.performer(action);
        let is_direct = is_direct && !performer.execution.progress.confirms_chooser;
        if !(is_direct && direct::perform(&mut performer)?) {
            let (lead_up, missing) = intents::lead_up(&mut performer)?;
            if let Some(last) = &lead_up.last {
                let changes = performer.execution.desktop().windows().changes;
                performer.gesture(last, pace)?;
                files::await_chooser(performer.execution, changes)?;
            } else if let Some(why) = missing.filter(|_| !performer.execution.is_over()) {
                performer.remark(&why);
                performer.execution.end(Outcome::NoWidget);
                // Having looked for a widget is not having worked it.
                performer.execution.progress.actions -= usize::from(performer.has_begun);
                return Ok(false);
            }
        }
        performer.release_keys()?;
        Ok(performer.has_begun)
    }
}

impl<'a> cycles::Driver<'a> for Session<'a> {
    fn parts(&mut self) -> (&mut Execution<'a>, &mut ScreenReader) {
        (&mut self.execution, &mut self.reader)
    }

    fn drive(&mut self, action: &Action) -> Result<()> {
        let actions = self.execution.progress.actions;
        self.decide_and_deliver(action)?;
        self.execution.progress.actions = actions;
        Ok(())
    }
}

impl Run for Session<'_> {
    fn opening(&mut self) -> Result<Step> {
        Ok(self.execution.report_step(false))
    }

    fn step(&mut self, action: &Action) -> Result<Step> {
        action.require_secrets()?;
        if !self.execution.is_over() {
            self.execution.progress.assertions.note(action);
        }
        let was_performed = match action {
            Action::Expect(assertion) => self.check(action, assertion)?,
            Action::Restart => self.restart(action)?,
            _ => self.decide_and_deliver(action)?,
        };
        self.execution.fetch_coverage()?;
        Ok(self.execution.report_step(was_performed))
    }

    fn step_within(&mut self, action: &Action, cutoff: Duration) -> Result<Step> {
        self.execution.cutoff = Some(cutoff);
        let step = self.step(action);
        self.execution.cutoff = None;
        step
    }

    fn settle(&mut self) -> Result<Step> {
        if let Mode::Driver(program) = self.execution.context.settings.mode.clone() {
            driver::drive(&mut self.execution, &program)?;
        }
        let span = self.execution.context.settings.settle;
        frames::pass_time_and_paint(&mut self.execution, span)?;
        self.execution.fetch_coverage()?;
        Ok(self.execution.report_step(false))
    }

    fn screen(&mut self) -> Result<Screen> {
        self.reader.screen(&mut self.execution).cloned()
    }

    fn screen_with_rows(&mut self) -> Result<Screen> {
        frames::lay_out(&mut self.execution)?;
        self.reader.screen_with_rows(&mut self.execution).cloned()
    }

    fn commands(&mut self) -> Result<Vec<Command>> {
        self.reader.commands(&mut self.execution)
    }

    fn choices(&mut self, list: &Name) -> Result<Vec<Command>> {
        self.reader.choices(&mut self.execution, list)
    }

    fn read(&mut self, subject: &Subject) -> Result<Reading> {
        readings::read(&mut self.execution, &mut self.reader, subject)
    }

    fn saved_files(&mut self) -> Result<Vec<String>> {
        Ok(files::saved_names(&self.execution.progress.saved_names))
    }

    fn lead_up(&mut self, action: &Action) -> Result<LeadUp> {
        action.require_secrets()?;
        let actions = self.execution.progress.actions;
        let (lead_up, _) = intents::lead_up(&mut self.performer(action))?;
        // The action counts when its last gesture is performed.
        self.execution.progress.actions = actions;
        Ok(lead_up)
    }

    fn shortcuts(&mut self) -> Result<Vec<Shortcut>> {
        ScreenReader::shortcuts(&mut self.execution)
    }

    fn watch(&mut self, focus: &Focus) -> Result<()> {
        self.watch.start_checks(&mut self.execution, focus)
    }

    fn checkpoint(self: Box<Self>) -> Result<Option<Checkpoint>> {
        match self.watch {
            Watch::Nothing => self.execution.checkpoint(),
            _ => self.execution.context.snapshots.end_run().map(|()| None),
        }
    }

    fn screenshot(&mut self) -> Result<Screenshot> {
        frames::paint(&mut self.execution)?;
        let desktop = self.execution.desktop();
        let bytes = desktop.pixels(WHOLE_SCREEN)?;
        Ok(Screenshot {
            width: WIDTH,
            height: HEIGHT,
            bytes: bytes.ok_or_else(|| Error::new("the display server gives no screenshot"))?,
            pointer: desktop.pointer(),
        })
    }

    /// This is the id inside the sandbox, which the device translates.
    fn process(&mut self) -> Result<i32> {
        Ok(self.execution.application())
    }

    fn finish(mut self: Box<Self>) -> Result<RunResult> {
        let (observations, arrivals) = self.watch.finish(&self.execution);
        liveness::check_main_loop(&mut self.execution)?;
        Ok(RunResult {
            observations,
            arrivals,
            ..verdict::conclude(self.execution)?
        })
    }
}
