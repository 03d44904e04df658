//! Reading the widgets and shortcuts of a running application.

use pixelfuzz_instrumentation::Answer;
use pixelfuzz_instrumentation::widgets::Question;

use super::execution::Execution;
use super::tiles::Tiles;
use super::widget_tree;
use crate::display::WHOLE_SCREEN;
use crate::limits::WIDGETS;
use crate::screen::{Screen, Shortcut};
use crate::{Outcome, Result};

/// Reads the screen at most once between two actions.
#[derive(Default)]
pub struct ScreenReader {
    /// The last screen, and the execution's epoch in which it holds.
    cache: Option<(u64, Screen)>,
}

impl ScreenReader {
    /// What shows, if that has been read since the application last ran.
    pub fn cached(&self, execution: &Execution) -> Option<&Screen> {
        let (epoch, screen) = self.cache.as_ref()?;
        (*epoch == execution.epoch()).then_some(screen)
    }

    pub fn screen(&mut self, execution: &mut Execution) -> Result<&Screen> {
        let screen = match self.cache.take() {
            Some((epoch, screen)) if epoch == execution.epoch() => screen,
            _ => read_screen(execution)?,
        };
        Ok(&self.cache.insert((execution.epoch(), screen)).1)
    }

    pub fn shortcuts(&mut self, execution: &mut Execution) -> Result<Vec<Shortcut>> {
        let cache = self
            .cache
            .take()
            .filter(|(epoch, _)| *epoch == execution.epoch());
        let answer = ask(execution, Question::Shortcuts)?;
        // The question does not change the screen.
        let cache = cache.filter(|_| !execution.is_over());
        self.cache = cache.map(|(_, screen)| (execution.epoch(), screen));
        Ok(widget_tree::shortcuts(&answer))
    }
}

fn read_screen(execution: &mut Execution) -> Result<Screen> {
    let answer = ask(execution, Question::Widgets)?;
    if execution.is_over() {
        return Ok(Screen::default());
    }
    let stack = widget_tree::stack(execution.desktop().windows(), &answer);
    let (mut screen, unread) = widget_tree::screen(&stack, &answer);
    let before = execution.progress.tiles.take();
    for (index, window) in unread {
        let widgets = &mut screen.windows[index].widgets;
        *widgets = execution.desktop().child_windows(window)?;
        if index == 0
            && let Some(area) = window.visible_area()
            && let Some(pixels) = execution.desktop().pixels(area)?
        {
            let now = Tiles::of_pixels(area, pixels.as_chunks().0);
            widgets.extend(before.iter().flat_map(|before| now.changes_since(before)));
            screen.look = Some(now.digest());
            execution.progress.tiles = Some(now);
        }
    }
    widget_tree::mark_blocked(&mut screen, &stack);
    screen.size = WHOLE_SCREEN;
    Ok(screen)
}

/// Has the runtime ask the toolkit. Returns the answer's records, or none.
fn ask(execution: &mut Execution, question: Question) -> Result<Vec<u8>> {
    if execution.context.instruments.toolkit().is_none() || execution.is_over() {
        return Ok(Vec::new());
    }
    let coverage = execution.context.instruments.coverage().take();
    execution.progress.unreported.add(&coverage);
    execution.collect_failures();
    execution
        .context
        .runtime()
        .ask(execution.application(), question);
    // A getter may log a critical message that no user would have caused.
    execution.context.clock.output().set_muted(true);
    let idle = execution.await_idle();
    execution.context.clock.output().set_muted(false);
    execution.context.runtime().forget_events();
    idle?;
    // A getter may be the application's own code, but no action has reached it.
    execution.context.instruments.coverage().take();
    let remark = match execution.context.runtime().answer() {
        Answer::Given(records) if widget_tree::is_within_limit(&records) => return Ok(records),
        Answer::NotHeard => return Ok(Vec::new()),
        Answer::Given(_) | Answer::TooLong => {
            format!("more than {WIDGETS} widgets are showing, or their texts are longer than 4 MiB")
        }
        // No user could have caused this, so it is no finding.
        Answer::Unfinished => {
            execution.context.runtime().clear_fault();
            "the application ended or hung while its widgets were read".into()
        }
    };
    execution.progress.remarks.push(remark);
    execution.end(Outcome::NoWidget);
    Ok(Vec::new())
}
