//! The set-up script, whose actions are part of an application's start.

use super::context::{Context, Started};
use super::execution::Execution;
use super::progress::Progress;
use super::session::Session;
use super::start_errors::{StartError, StartResult};
use super::start_waiter::StartWaiter;
use crate::display::Desktop;
use crate::{Avoid, Coverage, Error, InputMode, Outcome, Run};

/// Performs the script. Also returns all that has run by its end.
pub fn run_setup(
    context: &mut Context,
    started: Started,
) -> StartResult<(Box<dyn Desktop>, Coverage)> {
    // In the first start, nobody has looked for the toolkit yet.
    if !context.instruments.is_attached() {
        context.instruments.find_toolkit(started.application);
    }
    // The user has asked for these very actions, so nothing is avoided.
    let (setup, avoid) = (context.settings.setup.clone(), Avoid::default());
    let execution = Execution::new(context, started, Progress::new(InputMode::PLAIN, None));
    let mut session = Session::new(execution, &avoid, StartWaiter::default());
    for (number, action) in (1..).zip(&setup) {
        session.step(action)?;
        let execution = session.execution();
        let Some(outcome) = execution.outcome() else {
            continue;
        };
        let remark = execution.progress.remarks.pop().unwrap_or_default();
        let (cause, cure) = match outcome {
            // A dialog that is a program of its own has done its part.
            Outcome::Exit(_)
                if number == setup.len() && !execution.context.target_processes().is_empty() =>
            {
                break;
            }
            Outcome::NoWidget => (
                remark,
                "To see the names, run the script's earlier actions with: pixelfuzz replay --widgets FILE -- TARGET",
            ),
            Outcome::Unmet | Outcome::Unassumed => (
                remark,
                "Correct that line or the actions before it. Try them with: pixelfuzz replay --widgets FILE -- TARGET",
            ),
            _ => (
                format!("`{action}`: the application ends in {outcome}"),
                "The script must leave the application running. Try it with: pixelfuzz replay FILE -- TARGET",
            ),
        };
        let cause = format!("the set-up script fails at its action {number}, {cause}");
        let output = execution.context.clock.output().peek();
        return Err(StartError {
            error: Error::new(cause).with_output(&output).cure(cure),
            ending: Some((execution.application(), outcome)),
        });
    }
    let (desktop, progress) = session.into_execution().detach();
    Ok((desktop, progress.coverage))
}
