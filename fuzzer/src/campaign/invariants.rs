//! `expect` lines that must hold at the end of every run.

use std::path::Path;

use pixelfuzz_harness::case::{Action, Expectation, TestCase};
use pixelfuzz_harness::{Device, Error, Result, Run};

use crate::console;

pub fn load(path: &Path) -> Result<Vec<Expectation>> {
    let refuse = |cause: &str| {
        Error::new(format!("--invariants {}: {cause}", path.display()))
            .cure("Give a script with only lines such as: expect \"Status\" contains \"Ready\"")
    };
    if !path.is_file() {
        return Err(refuse("there is no such file"));
    }
    let case = TestCase::load(path)?;
    if case.raw.is_some() || case.actions.is_empty() {
        return Err(refuse("it is no script with an `expect` line"));
    }
    let invariant = |action| match action {
        Action::Expect(expectation) => Ok(expectation),
        other => Err(refuse(&format!("`{other}` is no `expect` line"))),
    };
    case.actions.into_iter().map(invariant).collect()
}

/// One that is wrong from the start is a mistake in the file, and would make every run a finding.
pub fn check_at_start(device: &mut dyn Device, invariants: &[Expectation]) -> Result<()> {
    if invariants.is_empty() {
        return Ok(());
    }
    if device.description().toolkit.is_none() {
        return Err(Error::new(
            "--invariants cannot work, since the target's widgets have no texts that can be read",
        )
        .cure("Leave it out. It needs GTK or Qt widgets."));
    }
    let mut run = device.start()?;
    run.settle()?;
    let screen = run.screen()?;
    for invariant in invariants
        .iter()
        .filter(|one| screen.find(&one.widget).is_none())
    {
        console::warning(format_args!(
            "--invariants: {} does not show at the start, and is checked only when it does",
            invariant.widget
        ));
    }
    let broken = first_broken(&mut *run, invariants)?;
    let remark = run.finish()?.remarks.pop().filter(|_| broken.is_some());
    remark.map_or(Ok(()), |remark| {
        Err(
            Error::new(format!("an invariant fails before any action: {remark}")).cure(
                "Correct that line. To see the texts, run: pixelfuzz replay --widgets -- TARGET",
            ),
        )
    })
}

/// Ends a run with the first invariant whose widget shows a wrong text.
pub fn first_broken(run: &mut dyn Run, invariants: &[Expectation]) -> Result<Option<Expectation>> {
    if invariants.is_empty() {
        return Ok(None);
    }
    let screen = run.screen()?;
    let is_broken = |one: &&Expectation| {
        screen
            .find(&one.widget)
            .is_some_and(|widget| !one.holds_for(widget.shown_text()))
    };
    let broken = invariants.iter().find(is_broken).cloned();
    if let Some(broken) = &broken {
        run.step(&Action::Expect(broken.clone()))?;
    }
    Ok(broken)
}
