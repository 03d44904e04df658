//! Runs whose screen someone wants to see.

use std::time::Duration;

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::screen::Screen;
use pixelfuzz_harness::x11::{Mirror, UserInput};
use pixelfuzz_harness::{Device, Error, Result, Run, RunResult, Screenshot};

const STEP_SHOWN: Duration = Duration::from_millis(500);
const END_SHOWN: Duration = Duration::from_secs(2);

/// An application that ends takes its windows along.
fn is_blank(screen: &Screenshot) -> bool {
    screen.pixels().all(|pixel| pixel == [0; 3])
}

/// What a run showed last.
pub struct View {
    pub pixels: Screenshot,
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

/// Runs the actions just as they run unseen. If the run ends early, the view is that of a second
/// run, which stops just before.
pub fn with_last_view(device: &mut dyn Device, case: &TestCase) -> Result<(RunResult, View)> {
    let mut run = device.start_for(case)?;
    let mut survived = 0;
    for action in &case.actions {
        survived += usize::from(run.step(action)?.goes_on);
    }
    let goes_on = run.settle()?.goes_on;
    let mut view = View::of(&mut *run)?;
    let report = run.finish()?;
    if !goes_on || is_blank(&view.pixels) {
        let mut run = device.start_for(case)?;
        for action in &case.actions[..survived] {
            run.step(action)?;
        }
        view = View::of(&mut *run)?;
        run.finish()?;
    }
    Ok((report, view))
}

/// Shows each step for a moment, and returns the last screen that had a window on it.
pub fn watched(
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
    let report = run.finish()?;
    show(&screen, &report.outcome.to_string(), END_SHOWN)?;
    Ok((report, screen))
}
