//! Running a test case so that a person can see its screens, live or afterwards.

use std::time::Duration;

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::mirror::{Mirror, UserInput};
use pixelfuzz_harness::screen::Screen;
use pixelfuzz_harness::{Device, Error, Result, RunResult, Screenshot};
use pixelfuzz_triage::replay::{Event, Finish, replay};

const STEP_SHOWN: Duration = Duration::from_millis(500);
const END_SHOWN: Duration = Duration::from_secs(2);

/// The screen is black once an application has ended.
fn is_blank(screen: &Screenshot) -> bool {
    screen.pixels().all(|pixel| pixel == [0; 3])
}

/// The last screen of a run, as pixels and as widgets.
type View = (Screenshot, Screen);

/// Runs a test case and returns its last screen. If the application ends early, the screen comes
/// from a second run that stops just before.
pub fn run_with_last_view(device: &mut dyn Device, case: &TestCase) -> Result<(RunResult, View)> {
    let (result, view, survived) = run_and_view(device, case, Finish::Settled)?;
    if survived.is_none() && !is_blank(&view.0) {
        return Ok((result, view));
    }
    let head = case.with_actions(case.actions[..survived.unwrap_or(case.actions.len())].into());
    Ok((result, run_and_view(device, &head, Finish::AtOnce)?.1))
}

/// If the application has ended, this also returns the number of actions that it survived.
fn run_and_view(
    device: &mut dyn Device,
    case: &TestCase,
    finish: Finish,
) -> Result<(RunResult, View, Option<usize>)> {
    let (mut survived, mut last) = (0, None);
    let result = replay(device, case, finish, |run, event| {
        match event {
            Event::After(_, goes_on) => survived += usize::from(goes_on),
            Event::End(goes_on) => {
                last = Some((run.screenshot()?, run.screen_with_rows()?, goes_on));
            }
            _ => {}
        }
        Ok(())
    })?;
    let (pixels, widgets, goes_on) = last.expect("every replay has an end");
    Ok((result, (pixels, widgets), (!goes_on).then_some(survived)))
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
    let mut last = None;
    let result = replay(device, case, Finish::Settled, |run, event| {
        let caption = match event {
            Event::Start => Some("start".into()),
            Event::Before(_) => return Ok(()),
            Event::After(action, _) => Some(action.to_string()),
            Event::End(_) => None,
        };
        let new = run.screenshot()?;
        let old = last.take().filter(|_| is_blank(&new));
        let screen = last.insert(old.unwrap_or(new));
        caption.map_or(Ok(()), |caption| show(screen, &caption, STEP_SHOWN))
    })?;
    let screen = last.ok_or_else(|| Error::new("the replay showed no screen"))?;
    show(&screen, &result.outcome.to_string(), END_SHOWN)?;
    Ok((result, screen))
}
