//! One run: deciding where each action goes, and performing it.

use std::time::Duration;

use xkeysym::key;

use super::execution::Execution;
use super::input::Input;
use super::quit_requests::QuitRequest;
use super::screen_reader::ScreenReader;
use super::watch::Watch;
use super::{driver, liveness, verdict};
use crate::case::{Action, Chord, Expectation, Modifier, Place};
use crate::display::{HEIGHT, WHOLE_SCREEN, WIDTH};
use crate::screen::{Pixel, Screen, Shortcut, Widget};
use crate::{
    Avoid, Checkpoint, Error, Focus, Frames, Mode, Outcome, Result, Run, RunResult, Screenshot,
    Step,
};

/// With merged frames, a long run still paints this often.
const ACTIONS_PER_FRAME: usize = 32;
/// GTK paints at most 60 times a second, so the last frame may have to wait this long.
const NEXT_FRAME: Duration = Duration::from_millis(34);

pub struct Session<'a> {
    execution: Execution<'a>,
    avoid: &'a Avoid,
    reader: ScreenReader,
    watch: Watch,
}

impl<'a> Session<'a> {
    pub fn new(execution: Execution<'a>, avoid: &'a Avoid) -> Self {
        Self {
            execution,
            avoid,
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

    /// Where on the screen an action starts and ends. Returns nothing if it is not to be performed.
    fn resolve(&mut self, action: &Action, is_in_burst: bool) -> Result<Option<[Pixel; 2]>> {
        if matches!(action, Action::Home | Action::Rotate(_)) {
            self.remark(action, "it is left out, as only a phone has that");
            return Ok(None);
        }
        let windows = self.execution.desktop().windows();
        let path = match (action, action.place()) {
            (Action::Drag(from, to, anchor), _) => {
                Some([from, to].map(|point| windows.locate(*point, *anchor)))
            }
            (_, Some(Place::Point(point, anchor))) => Some([windows.locate(*point, *anchor); 2]),
            (_, Some(Place::Widget(name))) => {
                let screen = self.reader.screen(&mut self.execution)?;
                let (spot, obstacle) = (screen.find(name).map(Widget::spot), screen.obstacle(name));
                if let Some(obstacle) = obstacle {
                    self.remark(action, &obstacle);
                }
                let Some(spot) = spot else {
                    let outcome = self.execution.outcome();
                    self.execution.end(outcome.unwrap_or(Outcome::NoWidget));
                    return Ok(None);
                };
                Some([spot; 2])
            }
            (_, None) => None,
        };
        if !self.avoid.is_empty() && (is_in_burst || self.is_to_be_avoided(action, path)?) {
            self.remark(action, "--avoid leaves it out");
            return Ok(None);
        }
        Ok(Some(path.unwrap_or_default()))
    }

    fn is_to_be_avoided(&mut self, action: &Action, path: Option<[Pixel; 2]>) -> Result<bool> {
        let (reader, execution) = (&mut self.reader, &mut self.execution);
        match (action, path) {
            (_, Some(path)) => {
                Ok(self
                    .avoid
                    .forbids_pointing(reader.screen(execution)?, action, path))
            }
            (Action::Key(_) | Action::Type(_) | Action::TypeSecret(_), _) => {
                let shortcuts = reader.shortcuts(execution)?;
                Ok(self
                    .avoid
                    .forbids_keys(reader.screen(execution)?, &shortcuts, action))
            }
            (Action::Erase, _) => {
                let select_all = Action::Key(Chord::of_character('a').toggled(Modifier::Ctrl));
                let delete = Action::Key(Chord::of_keysym(key::BackSpace));
                Ok(self.is_to_be_avoided(&select_all, None)?
                    || self.is_to_be_avoided(&delete, None)?)
            }
            _ => Ok(false),
        }
    }

    /// Ends the run unless an expectation holds. No time passes. Returns whether it was checked.
    fn check(&mut self, action: &Action, expectation: &Expectation) -> Result<bool> {
        let failure = self
            .reader
            .screen(&mut self.execution)?
            .failure_of(expectation);
        if self.execution.is_over() {
            return Ok(false);
        }
        self.execution.progress.actions += 1;
        self.execution.progress.checks += 1;
        if let Some((outcome, remark)) = failure {
            self.remark(action, &remark);
            self.execution.end(outcome);
        }
        Ok(true)
    }

    fn remark(&mut self, action: &Action, remark: &str) {
        if !self.execution.is_over() {
            let remarks = &mut self.execution.progress.remarks;
            remarks.push(format!("`{action}`: {remark}"));
        }
    }

    /// The request to quit that stands once an action has begun.
    fn quit_request(&mut self, action: &Action, paths: &[[Pixel; 2]]) -> Option<QuitRequest> {
        let execution = &mut self.execution;
        let spots: Vec<_> = paths.iter().map(|[_, end]| *end).collect();
        let has_toolkit = execution.context.instruments.toolkit().is_some();
        let nameless = (!has_toolkit).then(Screen::default);
        let screen = self.reader.cached(execution).or(nameless.as_ref());
        let (earlier, now) = (execution.progress.quit, execution.context.clock.now());
        let windows = execution.desktop().windows();
        QuitRequest::after(earlier, action, &spots, (windows, screen), now)
    }

    /// Has the application paint what it has put off. No time passes, so that timers fire just when
    /// they do with all frames. Returns whether it owed a frame.
    fn paint(&mut self) -> Result<bool> {
        if !self.execution.context.runtime().release_frames() {
            return Ok(false);
        }
        self.execution.attempt(|clock, desktop| {
            // Its main loop must turn once to notice.
            if let Some(window) = desktop.windows().active() {
                desktop.ping(window.id)?;
            }
            clock.await_idle(Some(desktop))
        })?;
        Ok(true)
    }

    fn perform_at(&mut self, action: &Action, paths: &[[Pixel; 2]]) -> Result<bool> {
        let quit = self.quit_request(action, paths);
        let progress = &self.execution.progress;
        let batches_events = progress.frames == Frames::Merged;
        // An application that is about to be closed or left alone has its last chance to paint.
        let is_last_chance = matches!(action, Action::Close | Action::Wait(_));
        if is_last_chance || progress.actions % ACTIONS_PER_FRAME == ACTIONS_PER_FRAME - 1 {
            self.paint()?;
        } else if batches_events {
            self.execution.context.runtime().hold_frames();
        }
        let execution = &mut self.execution;
        if let Some(text) = action.typed() {
            text.clone_into(&mut execution.progress.typed);
            execution.context.runtime().set_typed(text);
        }
        self.watch.before_action(execution, action.typed())?;
        let was_performed = !execution.is_over();
        if was_performed {
            execution.collect_failures();
            execution.progress.actions += 1;
            execution.progress.quit = quit;
        }
        // A crash handler may keep the application alive for further actions.
        if was_performed && execution.context.runtime().fault().is_none() {
            execution.progress.drop_repeated_messages();
            execution.context.clock.output().mark();
        }
        let pace = execution.context.settings.pace;
        execution.attempt(|clock, desktop| {
            Input {
                clock,
                desktop,
                batches_events,
            }
            .perform(action, paths, pace)
        })?;
        Ok(was_performed)
    }
}

impl Run for Session<'_> {
    fn opening(&mut self) -> Result<Step> {
        Ok(self.execution.report_step(false))
    }

    fn step(&mut self, action: &Action) -> Result<Step> {
        action.require_secrets()?;
        let was_performed = match action {
            Action::Expect(expectation) => self.check(action, expectation)?,
            Action::TryClick(name) => {
                let decided = self.reader.screen(&mut self.execution)?.click_or_back(name);
                return self.step(&decided);
            }
            _ => {
                let parts = action.parts();
                let paths = parts.iter().map(|part| self.resolve(part, parts.len() > 1));
                match paths.collect::<Result<Option<Vec<_>>>>()? {
                    Some(paths) => self.perform_at(action, &paths)?,
                    None => false,
                }
            }
        };
        Ok(self.execution.report_step(was_performed))
    }

    fn settle(&mut self) -> Result<Step> {
        if let Mode::Driver(program) = self.execution.context.settings.mode.clone() {
            driver::drive(&mut self.execution, &program)?;
        }
        let mut span = self.execution.context.settings.settle;
        if self.paint()? {
            span = span.max(NEXT_FRAME);
        }
        self.execution
            .attempt(|clock, desktop| clock.advance(span, Some(desktop)))?;
        Ok(self.execution.report_step(false))
    }

    fn screen(&mut self) -> Result<Screen> {
        self.reader.screen(&mut self.execution).cloned()
    }

    fn shortcuts(&mut self) -> Result<Vec<Shortcut>> {
        self.reader.shortcuts(&mut self.execution)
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
        self.paint()?;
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
