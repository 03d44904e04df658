//! The one loop that replays a test case while its caller looks on. A caller that needs only the
//! result uses [`Device::run`].

use pixelfuzz_harness::case::{Action, TestCase};
use pixelfuzz_harness::{Device, Result, Run, RunResult};

/// The points of a replay at which the observer is called.
pub enum Event<'a> {
    /// The application is up, and no action has been performed.
    Start,
    /// This action comes next. An observer that performs a part of it leaves the rest in its place.
    Before(&'a mut Action),
    /// This action has been performed. The flag tells whether the application can take another.
    After(&'a Action, bool),
    /// The run is about to be judged. The flag tells whether the application is still up.
    End(bool),
}

/// What follows the last action.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Finish {
    /// Time passes in which timers may still fire, as in any ordinary run.
    Settled,
    /// Nothing does, so the observer sees what a further action would meet.
    AtOnce,
}

/// Performs the actions of a case until they or the application end.
pub fn replay(
    device: &mut dyn Device,
    case: &TestCase,
    finish: Finish,
    mut observe: impl FnMut(&mut dyn Run, Event) -> Result<()>,
) -> Result<RunResult> {
    let (mut run, mut goes_on) = (device.start_for(case)?, true);
    observe(&mut *run, Event::Start)?;
    for action in &case.actions {
        let mut rest = action.clone();
        observe(&mut *run, Event::Before(&mut rest))?;
        goes_on = run.step(&rest)?.goes_on;
        observe(&mut *run, Event::After(action, goes_on))?;
        if !goes_on {
            break;
        }
    }
    if finish == Finish::Settled {
        goes_on = run.settle()?.goes_on;
    }
    observe(&mut *run, Event::End(goes_on))?;
    run.finish()
}
