//! Running a test case so that a person can see its screens, live or afterwards.

use std::time::Duration;

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::screen::Screen;
use pixelfuzz_harness::x11::{Mirror, UserInput};
use pixelfuzz_harness::{Device, Error, Result, Run, RunResult, Screenshot};

const STEP_SHOWN: Duration = Duration::from_millis(500);
const END_SHOWN: Duration = Duration::from_secs(2);

/// The screen is black once an application has ended.
fn is_blank(screen: &Screenshot) -> bool {
    screen.pixels().all(|pixel| pixel == [0; 3])
}

/// The last screen of a run.
pub struct View {
    /// Its screenshot.
    pub pixels: Screenshot,
    /// Its windows and widgets.
    pub widgets: Screen,
}

impl View {
    fn of(run: &mut dyn Run) -> Result<Self> {
        Ok(Self {
            pixels: run.screenshot()?,
            widgets: run.screen()?,
        })
    }
}

/// Runs a test case and returns its last screen. If the application ends early, the screen comes
/// from a second run that stops just before.
pub fn run_with_last_view(device: &mut dyn Device, case: &TestCase) -> Result<(RunResult, View)> {
    let mut run = device.start_for(case)?;
    let mut survived = 0;
    for action in &case.actions {
        survived += usize::from(run.step(action)?.goes_on);
    }
    let goes_on = run.settle()?.goes_on;
    let mut view = View::of(&mut *run)?;
    let result = run.finish()?;
    if !goes_on || is_blank(&view.pixels) {
        let mut run = device.start_for(case)?;
        for action in &case.actions[..survived] {
            run.step(action)?;
        }
        view = View::of(&mut *run)?;
        run.finish()?;
    }
    Ok((result, view))
}

/// Shows each step in the mirror for a moment. Returns the last screen that had a window on it.
pub fn run_in_window(
    device: &mut dyn Device,
    case: &TestCase,
    mirror: &Mirror,
) -> Result<(RunResult, Screenshot)> {
    let show = |screen: &Screenshot, caption: &str, time| {
        mirror.show(screen, caption)?;
        if mirror.inputs()?.contains(&UserInput::Close) {
            return Err(Error::new(
                "the window was closed before the replay had ended",
            ));
        }
        std::thread::sleep(time);
        Ok(())
    };
    let mut run = device.start_for(case)?;
    let mut screen = run.screenshot()?;
    let newer = |old, new| if is_blank(&new) { old } else { new };
    show(&screen, "start", STEP_SHOWN)?;
    for action in &case.actions {
        let goes_on = run.step(action)?.goes_on;
        screen = newer(screen, run.screenshot()?);
        show(&screen, &action.to_string(), STEP_SHOWN)?;
        if !goes_on {
            break;
        }
    }
    run.settle()?;
    screen = newer(screen, run.screenshot()?);
    let result = run.finish()?;
    show(&screen, &result.outcome.to_string(), END_SHOWN)?;
    Ok((result, screen))
}
