//! When an application may put off its layout and its painting, and when it has to catch up.

use std::time::Duration;

use pixelfuzz_instrumentation::Runtime;
use pixelfuzz_instrumentation::direct::frame::{LAYOUT, PAINT};
use pixelfuzz_instrumentation::widgets::Toolkit;

use super::execution::Execution;
use crate::case::Action;
use crate::screen::Pixel;
use crate::{InputMode, Result};

/// A long run still paints this often.
const ACTIONS_PER_FRAME: usize = 32;
/// GTK paints at most 60 times a second, so the last frame may have to wait this long.
const NEXT_FRAME: Duration = Duration::from_millis(34);

/// Holds the painting of the next action back, unless a frame is due.
pub fn before_action(execution: &mut Execution, action: &Action) -> Result<()> {
    let is_direct = execution.progress.input == InputMode::Direct;
    let needs_frame = match action {
        // An application that is about to be closed or left alone has its last chance to paint.
        Action::Close | Action::Wait(_) => !is_direct,
        // No user gets through a menu between two frames, so a command may rely on one having passed.
        Action::Menu(_) => is_direct,
        _ => false,
    };
    if needs_frame || execution.progress.actions % ACTIONS_PER_FRAME == ACTIONS_PER_FRAME - 1 {
        paint(execution)?;
        if !is_direct {
            return Ok(());
        }
    }
    if execution.progress.input != InputMode::PLAIN {
        execution.context.runtime().hold(PAINT);
        // GTK would stop its layout too, and the runtime holds its painting back anyway.
        let is_gtk = (execution.context.instruments.toolkit()).is_some_and(Toolkit::is_gtk);
        hold_callbacks(execution, !is_gtk)?;
    }
    Ok(())
}

/// Has a compositor keep its frame callbacks back, or send them. Returns whether it was keeping them.
fn hold_callbacks(execution: &mut Execution, holds: bool) -> Result<bool> {
    let compositor = execution.desktop().compositor();
    Ok(compositor.map_or(Ok(false), |one| one.hold_frames(holds))?)
}

/// A compositor learns of a window's new size only with its picture, and sends the pointer by that.
pub fn prepare_for_pointer(execution: &mut Execution, spots: &[Pixel]) -> Result<()> {
    let desktop = execution.desktop();
    let top = desktop.windows().stack().next();
    let is_outside = |spot: &Pixel| top.is_some_and(|(window, _)| !window.area.contains(*spot));
    if desktop.compositor().is_some() && spots.iter().any(is_outside) {
        paint(execution)?;
    }
    Ok(())
}

/// Direct input needs no widget to be in its place.
pub fn hold_layout(execution: &Execution) {
    execution.context.runtime().hold(LAYOUT);
}

/// Has the application put its widgets in their places, as the pointer needs them.
pub fn lay_out(execution: &mut Execution) -> Result<bool> {
    catch_up(execution, LAYOUT)
}

/// Has the application paint what it has put off.
pub fn paint(execution: &mut Execution) -> Result<bool> {
    Ok(send_callbacks(execution)? | catch_up(execution, LAYOUT | PAINT)?)
}

/// Has a compositor let its clients paint. Returns whether it was holding them back.
pub fn send_callbacks(execution: &mut Execution) -> Result<bool> {
    let were_held = hold_callbacks(execution, false)?;
    if were_held {
        execution.await_idle()?;
    }
    Ok(were_held)
}

/// Lets the time after the last action pass. With direct input, only its end is painted.
pub fn pass_time_and_paint(execution: &mut Execution, mut span: Duration) -> Result<()> {
    if execution.progress.input == InputMode::Direct {
        execution.context.runtime().hold(LAYOUT | PAINT);
        let held = std::mem::take(&mut span);
        execution.attempt(|clock, desktop| clock.advance(held, Some(desktop)))?;
    }
    if paint(execution)? {
        span = span.max(NEXT_FRAME);
    }
    execution.attempt(|clock, desktop| clock.advance(span, Some(desktop)))
}

/// Returns whether any of this work was owed. No time passes, so that timers fire just when they do
/// with all frames.
fn catch_up(execution: &mut Execution, work: u8) -> Result<bool> {
    let is_owed = execution.context.runtime().release(work) && !execution.is_over();
    if is_owed {
        Runtime::wake_main_loop(execution.application());
        execution.await_idle()?;
    }
    Ok(is_owed)
}
