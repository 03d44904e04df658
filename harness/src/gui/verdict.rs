//! Deciding how a run has ended, from all that was seen of it.

use super::execution::Execution;
use super::files;
use super::progress::Progress;
use super::quit_requests::Asked;
use crate::{Mode, Outcome, Result, RunResult, Settings, Topic, display};

/// Judges a run, and ends its processes.
pub fn conclude(mut execution: Execution) -> Result<RunResult> {
    let output = execution.context.clock.output().peek();
    // The application may outlive its display server by a moment, which is no part of the run.
    execution.report_step(false);
    let (ending, application) = (execution.outcome(), execution.application());
    let ending = ending.unwrap_or(Outcome::Ok);
    let Execution {
        context,
        mut progress,
        ..
    } = execution;
    let last_output = context.clock.output().last_output();
    // Whatever a crash handler went on to do, be it an exit, a dialog or a wait, it was a crash.
    let fault = context.runtime().fault();
    // A helper's crash comes before what the application makes of it.
    let helper_crash = progress.helper_crash.take().filter(|_| fault.is_none());
    let signal = fault.or(helper_crash.as_ref().map(|(signal, _)| *signal));
    let crash = signal.map(Outcome::Crash);
    let server = display::server(&context.settings);
    let outcome = (server.protocol_error(crash.unwrap_or(ending), &output))
        .or(crash)
        .unwrap_or_else(|| judge_exit(&context.settings, &progress, ending, &last_output));
    let is_in_helper = helper_crash.is_some();
    let stack = match helper_crash {
        Some((_, stack)) => stack,
        None if outcome == Outcome::Unmet => progress.leak_stack.unwrap_or_default(),
        None => context.instruments.stack_of(outcome, application),
    };
    let saved = files::saved(&progress.saved_names);
    context.clock.output().take();
    context.snapshots.end_run()?;
    Ok(RunResult {
        may_have_quit: matches!(outcome, Outcome::ErrorExit(_))
            && progress
                .quit
                .is_some_and(|quit| quit.asked == Asked::Perhaps),
        stack,
        is_in_helper,
        actions: progress.actions,
        coverage: progress.coverage,
        remarks: progress.remarks,
        checks: progress.checks,
        check: progress.assertions.check,
        messages: progress.messages,
        output,
        last_output,
        saved,
        ..RunResult::of(outcome)
    })
}

/// Tells an exit over an error from a quit, or from the refusal of a document.
fn judge_exit(
    settings: &Settings,
    progress: &Progress,
    ending: Outcome,
    last_output: &str,
) -> Outcome {
    let outcome = settings.judge(ending);
    let Outcome::Exit(code @ 1..) = outcome else {
        return outcome;
    };
    let has_failed = (progress.messages.iter()).any(|one| {
        one.action == progress.actions
            && ![Topic::Critical, Topic::Qml, Topic::Page].contains(&one.topic)
    });
    // A program that quits does not complain, though its toolkit may.
    let is_silent = last_output.lines().all(|line| line.contains(" **: "));
    let is_excused = match (&settings.mode, progress.quit.map(|quit| quit.asked)) {
        _ if Outcome::is_status_of_quit(code) => true,
        (Mode::Driver(_), _) | (_, Some(Asked::Unknown)) => is_silent,
        _ if progress.actions == 0 => settings.opens_document(),
        (_, asked) => asked == Some(Asked::Yes),
    };
    if has_failed || !is_excused {
        Outcome::ErrorExit(code)
    } else {
        outcome
    }
}
