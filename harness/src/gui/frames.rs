//! When an application may put off its layout and its painting, and when it has to catch up.

use std::time::Duration;

use pixelfuzz_instrumentation::Runtime;
use pixelfuzz_instrumentation::direct::frame::{LAYOUT, PAINT};

use super::execution::Execution;
use crate::case::Action;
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
    catch_up(execution, LAYOUT | PAINT)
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
