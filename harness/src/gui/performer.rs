//! Performing one action, as any number of gestures and direct operations.

use std::time::Duration;

use pixelfuzz_instrumentation::direct::Verb;

use super::execution::Execution;
use super::frames;
use super::input::{Done, Input, erasing_keys};
use super::quit_requests::QuitRequest;
use super::screen_reader::ScreenReader;
use super::watch::Watch;
use crate::case::{Action, Place};
use crate::inspectors::is_inspected;
use crate::screen::{Pixel, Screen, Widget};
use crate::{Avoid, InputMode, Result};

pub struct Performer<'p, 'a> {
    pub execution: &'p mut Execution<'a>,
    pub reader: &'p mut ScreenReader,
    pub watch: &'p mut Watch,
    pub avoid: &'p Avoid,
    pub action: &'p Action,
    /// Whether anything of the action has reached the application.
    pub has_begun: bool,
}

impl Performer<'_, '_> {
    pub fn screen(&mut self) -> Result<&Screen> {
        self.reader.screen(self.execution)
    }

    pub fn screen_with_rows(&mut self) -> Result<&Screen> {
        self.reader.screen_with_rows(self.execution)
    }

    /// Notes why the action does not do what it says.
    pub fn remark(&mut self, remark: &str) {
        if !self.execution.is_over() {
            let remarks = &mut self.execution.progress.remarks;
            remarks.push(format!("`{}`: {remark}", self.action.brief()));
            remarks.dedup();
        }
    }

    /// Performs an action that needs no other gesture first, and then lets `pause` pass. Returns
    /// false if it is left out.
    pub fn gesture(&mut self, gesture: &Action, pause: Duration) -> Result<bool> {
        frames::lay_out(self.execution)?;
        let (parts, mut paths) = (gesture.parts(), Vec::new());
        for part in parts {
            let path = self.path_of(part)?;
            if !self.avoid.is_empty() && (parts.len() > 1 || self.is_to_be_avoided(part, path)?) {
                self.remark("--avoid leaves it out");
                return Ok(false);
            }
            frames::prepare_for_pointer(self.execution, path.as_ref().map_or(&[], |ends| ends))?;
            paths.push(path.unwrap_or_default());
        }
        if self.execution.is_over() {
            return Ok(false);
        }
        let ends: Vec<_> = paths.iter().map(|[_, end]| *end).collect();
        self.begin(gesture, &ends)?;
        let progress = &mut self.execution.progress;
        for part in parts {
            match part {
                Action::Press(_) => progress.is_button_held = true,
                Action::Release(_) => progress.is_button_held = false,
                Action::Hold(keys) => progress.held_keys.extend(keys),
                _ => {}
            }
        }
        self.send(|input| input.perform(gesture, &paths, pause))?;
        Ok(true)
    }

    /// Lets go of the keys that were held for this action.
    pub fn release_keys(&mut self) -> Result<()> {
        if self.execution.progress.held_keys.is_empty() || matches!(self.action, Action::Hold(_)) {
            return Ok(());
        }
        let keys = std::mem::take(&mut self.execution.progress.held_keys);
        self.send(|input| input.set_held(&keys, false))
    }

    fn send(&mut self, events: impl FnOnce(&mut Input) -> Done) -> Result<()> {
        let mode = self.execution.progress.input;
        self.execution.attempt(|clock, desktop| {
            events(&mut Input {
                clock,
                desktop,
                batches_events: mode != InputMode::PLAIN,
                awaits_presses: mode == InputMode::Direct,
            })
        })
    }

    /// Has the runtime do what a gesture at `spot` would, and then lets `pause` pass. Returns false
    /// if the runtime declines.
    pub fn operate(
        &mut self,
        (verb, object, argument): (Verb, usize, &[u8]),
        spot: Pixel,
        pause: Duration,
    ) -> Result<bool> {
        self.begin(self.action, &[spot])?;
        frames::hold_layout(self.execution);
        let runtime = self.execution.context.instruments.runtime().clone();
        let (application, mut is_done) = (self.execution.application(), true);
        self.execution.attempt(|clock, desktop| {
            match clock.inspector.as_mut().filter(|_| is_inspected(object)) {
                Some(inspector) => inspector.operate(verb, object, argument),
                None => runtime.operate(application, verb, object, argument),
            }
            let idle = clock.await_idle(Some(desktop));
            is_done = runtime.has_operated()
                || (clock.inspector.as_mut()).is_some_and(|one| one.has_operated());
            idle?;
            clock.advance(if is_done { pause } else { Duration::ZERO }, Some(desktop))
        })?;
        runtime.end_operation();
        Ok(is_done || self.execution.is_over())
    }

    /// Where on the screen a gesture starts and ends, if it uses the pointer.
    fn path_of(&mut self, gesture: &Action) -> Result<Option<[Pixel; 2]>> {
        let windows = self.execution.desktop().windows();
        Ok(match (gesture, gesture.place()) {
            (Action::Drag(from, to, anchor), _) => {
                Some([from, to].map(|point| windows.locate(*point, *anchor)))
            }
            (_, Some(Place::Point(point, anchor))) => Some([windows.locate(*point, *anchor); 2]),
            (_, Some(Place::Widget(name))) => {
                let screen = self.reader.screen_for(self.execution, name)?;
                screen.find(name).map(Widget::spot).map(|spot| [spot; 2])
            }
            (_, None) => None,
        })
    }

    pub fn is_to_be_avoided(&mut self, gesture: &Action, path: Option<[Pixel; 2]>) -> Result<bool> {
        let avoid = self.avoid;
        match (gesture, path) {
            _ if avoid.is_empty() => Ok(false),
            (_, Some(path)) => Ok(avoid.forbids_pointing(self.screen_with_rows()?, gesture, path)),
            (Action::Key(_) | Action::Type(_) | Action::TypeSecret(_), _) => {
                let shortcuts = ScreenReader::shortcuts(self.execution)?;
                Ok(avoid.forbids_keys(self.screen()?, &shortcuts, gesture))
            }
            (Action::Erase, _) => {
                let [select_all, delete] = erasing_keys().map(Action::Key);
                Ok(self.is_to_be_avoided(&select_all, None)?
                    || self.is_to_be_avoided(&delete, None)?)
            }
            _ => Ok(false),
        }
    }

    /// Comes before each input. The first time, it counts the action.
    fn begin(&mut self, input: &Action, spots: &[Pixel]) -> Result<()> {
        let execution = &mut *self.execution;
        let has_toolkit = execution.context.reads_widgets();
        let nameless = (!has_toolkit).then(Screen::default);
        let screen = self.reader.cached(execution).or(nameless.as_ref());
        let (earlier, now) = (execution.progress.quit, execution.context.clock.now());
        let windows = execution.desktop().windows();
        execution.progress.quit = QuitRequest::after(earlier, input, spots, (windows, screen), now);
        if std::mem::replace(&mut self.has_begun, true) {
            return Ok(());
        }
        if let Some(text) = self.action.typed() {
            text.clone_into(&mut execution.progress.typed);
            execution.context.runtime().set_typed(text);
        }
        self.watch.before_action(execution, self.action.typed())?;
        self.has_begun = !execution.is_over();
        if self.has_begun {
            execution.collect_failures();
            execution.progress.actions += 1;
        }
        // A crash handler may keep the application alive for further actions.
        if self.has_begun && execution.context.runtime().fault().is_none() {
            execution.progress.drop_repeated_messages();
            execution.context.clock.output().mark();
        }
        Ok(())
    }
}
