//! Reading the widgets, commands and shortcuts of a running application.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use pixelfuzz_instrumentation::Answer;
use pixelfuzz_instrumentation::widgets::Question;

use super::execution::Execution;
use super::frames;
use super::tiles::Tiles;
use super::widget_tree;
use crate::case::{Action, Name};
use crate::display::WHOLE_SCREEN;
use crate::inspectors::is_inspected;
use crate::limits::WIDGETS;
use crate::screen::{Command, Role, Screen, Shortcut, Widget};
use crate::{Outcome, Result};

/// Tk and Swing answer only in their own loops, and their programs often spend short waits in a handler.
/// After input, Chromium may put its answer off until the next frame. These pauses give them that time.
const PAUSES: usize = 6;
const PAUSE: Duration = Duration::from_millis(20);

/// Each takes some kilobytes.
const MOST_KNOWN_SCREENS: usize = 2000;

/// A screen, and the execution's epoch in which it holds.
type Cache = Option<(u64, Screen)>;

/// Reads the screen at most once between two actions.
#[derive(Default)]
pub struct ScreenReader {
    plain: Cache,
    with_rows: Cache,
}

impl ScreenReader {
    /// What shows, if that has been read since the application last ran.
    pub fn cached(&self, execution: &Execution) -> Option<&Screen> {
        let mut all = self.with_rows.iter().chain(&self.plain);
        all.find_map(|(epoch, screen)| (*epoch == execution.epoch()).then_some(screen))
    }

    pub fn screen(&mut self, execution: &mut Execution) -> Result<&Screen> {
        refresh(&mut self.plain, execution, Question::Widgets)
    }

    pub fn screen_with_rows(&mut self, execution: &mut Execution) -> Result<&Screen> {
        refresh(&mut self.with_rows, execution, Question::Rows)
    }

    /// The screen, with the rows of its lists if only those can have this name.
    pub fn screen_for(&mut self, execution: &mut Execution, name: &Name) -> Result<&Screen> {
        if self.screen(execution)?.find(name).is_some() {
            return self.screen(execution);
        }
        self.screen_with_rows(execution)
    }

    pub fn shortcuts(execution: &mut Execution) -> Result<Vec<Shortcut>> {
        let answer = ask(execution, Question::Shortcuts, &[])?;
        Ok(widget_tree::shortcuts(&answer))
    }

    pub fn commands(&mut self, execution: &mut Execution) -> Result<Vec<Command>> {
        let screen = self.screen(execution)?;
        let is_menu = |one: &Widget| one.role == Role::Menu && one.is_live();
        let menus = screen.named().filter(|(widget, _)| is_menu(widget));
        let root = |(menu, number): (&Widget, u16)| {
            let text = menu.name().into();
            (Name { text, number }, menu.handle)
        };
        entries(execution, menus.map(root))
    }

    pub fn choices(&mut self, execution: &mut Execution, list: &Name) -> Result<Vec<Command>> {
        let any_choice = Action::Choose(list.clone(), list.clone());
        let widget = self.screen(execution)?.subject(&any_choice);
        let widget = widget.filter(|widget| widget.role == Role::Combo);
        entries(
            execution,
            widget.map(|widget| (list.clone(), widget.handle)),
        )
    }
}

fn entries(
    execution: &mut Execution,
    roots: impl IntoIterator<Item = (Name, usize)>,
) -> Result<Vec<Command>> {
    let roots = roots.into_iter().filter(|(_, handle)| *handle != 0);
    let (names, handles): (Vec<_>, Vec<_>) = roots.unzip();
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let answer = match handles[..] {
        [only] if is_inspected(only) => inspect(execution, Question::Entries, &handles)?,
        _ => ask(execution, Question::Entries, &handles)?,
    };
    Ok(widget_tree::commands(names, &answer))
}

fn refresh<'a>(
    cache: &'a mut Cache,
    execution: &mut Execution,
    question: Question,
) -> Result<&'a Screen> {
    let screen = match cache.take() {
        Some((epoch, screen)) if epoch == execution.epoch() && !execution.is_over() => screen,
        _ => read_screen(execution, question)?,
    };
    Ok(&cache.insert((execution.epoch(), screen)).1)
}

fn read_screen(execution: &mut Execution, question: Question) -> Result<Screen> {
    // Without widgets there are only pixels to go by, and Qt Quick lays its items out for a frame.
    frames::send_callbacks(execution)?;
    let mut answer = ask(execution, question, &[])?;
    answer.extend(inspect_screen(execution, question)?);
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

/// The inspector's widgets. A slow one is asked only about pixels that it has not seen.
fn inspect_screen(execution: &mut Execution, question: Question) -> Result<Vec<u8>> {
    let inspector = execution.context.clock.inspector.as_ref();
    if execution.is_over() || !inspector.is_some_and(|one| one.is_slow()) {
        return inspect(execution, question, &[]);
    }
    let (desktop, mut hasher) = (execution.desktop(), DefaultHasher::new());
    for (window, _) in desktop.windows().stack() {
        let pixels = window
            .visible_area()
            .map(|area| desktop.pixels(area))
            .transpose()?;
        (window.id, window.area, pixels).hash(&mut hasher);
    }
    if let Some(answer) = execution.context.known_screens.get(&hasher.finish()) {
        return Ok(answer.clone());
    }
    let answer = inspect(execution, question, &[])?;
    let known = &mut execution.context.known_screens;
    if known.len() == MOST_KNOWN_SCREENS {
        known.clear();
    }
    known.extend((!answer.is_empty()).then(|| (hasher.finish(), answer.clone())));
    Ok(answer)
}

/// Asks the inspector, if there is one. Returns the answer's records, or none.
fn inspect(execution: &mut Execution, question: Question, handles: &[usize]) -> Result<Vec<u8>> {
    let is_over = execution.is_over();
    let Some(inspector) = execution
        .context
        .clock
        .inspector
        .as_mut()
        .filter(|_| !is_over)
    else {
        return Ok(Vec::new());
    };
    inspector.ask(question, handles);
    let coverage = execution.context.instruments.coverage().take();
    execution.progress.unreported.add(&coverage);
    execution.await_answer()?;
    for _ in 0..PAUSES {
        if (execution.context.clock.inspector.as_ref()).is_some_and(|one| one.is_answering()) {
            execution.attempt(|clock, desktop| clock.advance(PAUSE, Some(desktop)))?;
        }
    }
    execution.context.instruments.coverage().take();
    let windows = execution.desktop().windows().clone();
    let answer = execution
        .context
        .clock
        .inspector
        .as_mut()
        .map(|one| one.answer(&windows));
    Ok(answer
        .filter(|records| widget_tree::is_within_limit(records))
        .unwrap_or_default())
}

/// Has the runtime ask the toolkit. Returns the answer's records, or none.
fn ask(execution: &mut Execution, question: Question, handles: &[usize]) -> Result<Vec<u8>> {
    let may_be_late = execution
        .context
        .instruments
        .toolkit()
        .is_some_and(|one| !one.waits_in_poll());
    for _ in 0..if may_be_late { PAUSES } else { 0 } {
        if let Some(records) = ask_once(execution, question, handles)? {
            return Ok(records);
        }
        execution.attempt(|clock, desktop| clock.advance(PAUSE, Some(desktop)))?;
    }
    Ok(ask_once(execution, question, handles)?.unwrap_or_default())
}

/// Returns nothing if the main thread does not hear the question.
fn ask_once(
    execution: &mut Execution,
    question: Question,
    handles: &[usize],
) -> Result<Option<Vec<u8>>> {
    if execution.context.instruments.toolkit().is_none() || execution.is_over() {
        return Ok(Some(Vec::new()));
    }
    let coverage = execution.context.instruments.coverage().take();
    execution.progress.unreported.add(&coverage);
    execution.collect_failures();
    execution
        .context
        .runtime()
        .ask(execution.application(), question, handles);
    // A getter may log a critical message that no user would have caused.
    execution.context.clock.output().set_muted(true);
    let mut idle = execution.await_answer();
    // Java may stop the thread to collect garbage, and sleep until the others have stopped too.
    for _ in 0..PAUSES {
        if idle.is_ok() && execution.context.runtime().is_answering() {
            idle = execution.attempt(|clock, desktop| clock.advance(PAUSE, Some(desktop)));
        }
    }
    execution.context.clock.output().set_muted(false);
    execution.context.runtime().forget_events();
    idle?;
    // A getter may be the application's own code, but no action has reached it.
    execution.context.instruments.coverage().take();
    let remark = match execution.context.runtime().answer() {
        Answer::Given(records) if widget_tree::is_within_limit(&records) => {
            return Ok(Some(records));
        }
        Answer::NotHeard => return Ok(None),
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
    Ok(Some(Vec::new()))
}
