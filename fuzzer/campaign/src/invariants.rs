//! `expect` lines that must hold at the end of every run.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pixelfuzz_harness::case::{Action, Assertion, Condition, Name, Predicate, Subject, TestCase};
use pixelfuzz_harness::screen::Screen;
use pixelfuzz_harness::{Assertions, Device, Error, Reading, Result, Run};

use pixelfuzz_console as console;

/// An `expect` line. Its clones, one for each worker, know together whether it was ever checked.
#[derive(Clone)]
pub struct Invariant {
    condition: Condition,
    widget: Name,
    was_checked: Arc<AtomicBool>,
}

impl Invariant {
    /// Reads the file that `--invariants` names.
    pub fn load(path: &Path) -> Result<Vec<Self>> {
        let refuse = |cause: &str| {
            Error::new(format!("--invariants {}: {cause}", path.display()))
                .cure("Give a script with only lines such as: expect \"Status\" contains \"Ready\"")
        };
        if !path.is_file() {
            return Err(refuse("there is no such file"));
        }
        let case = TestCase::load(path)?;
        if case.raw.is_some() || case.actions.is_empty() {
            return Err(refuse("it is not a script with an `expect` line"));
        }
        let invariant = |action: Action| match &action {
            Action::Expect(line @ Assertion::Expect(condition)) => {
                match (&condition.subject, line.recalls()) {
                    (Subject::Widget(widget), None) => Ok(Self {
                        condition: condition.clone(),
                        widget: widget.clone(),
                        was_checked: Arc::default(),
                    }),
                    _ => Err(refuse(&format!(
                        "`{action}` needs more than a look at a widget, so give it to --properties"
                    ))),
                }
            }
            _ => Err(refuse(&format!(
                "`{action}` is no `expect` line; a script with actions is for --properties"
            ))),
        };
        case.actions.into_iter().map(invariant).collect()
    }

    fn line(&self) -> Assertion {
        Assertion::Expect(self.condition.clone())
    }

    /// Tells whether it holds, if its widget shows.
    fn check(&self, screen: &Screen) -> Option<bool> {
        let reading = Reading::on_screen(&self.condition.subject, screen);
        let holds = Assertions::default()
            .failure(&self.condition, &reading)
            .is_none();
        if self.condition.predicate == Predicate::Absent && !screen.windows.is_empty() {
            self.was_checked.store(true, Ordering::Relaxed);
            return Some(holds);
        }
        let (name, widget) = (&self.widget.text, screen.find(&self.widget)?);
        // A widget that is named after its text has another name as soon as that is wrong.
        let has_lasting_name = widget.shown_text() != name
            || widget.alias == *name
            || (!widget.text.is_empty() && widget.names.contains(name));
        if has_lasting_name || !holds {
            self.was_checked.store(true, Ordering::Relaxed);
        }
        Some(holds)
    }
}

/// One that is wrong from the start is a mistake in the file, and would make every run a finding.
pub fn check_at_start(device: &mut dyn Device, invariants: &[Invariant]) -> Result<()> {
    if invariants.is_empty() {
        return Ok(());
    }
    if device.description().toolkit.is_none() {
        return Err(Error::new(
            "--invariants cannot work, since the target's widgets have no texts that can be read",
        )
        .cure("Leave it out. docs/reference/widgets.md lists the toolkits that have names."));
    }
    let mut run = device.start()?;
    run.settle()?;
    let screen = run.screen()?;
    for name in invariants
        .iter()
        .filter(|one| one.condition.predicate != Predicate::Absent)
        .map(|one| &one.widget)
    {
        if screen.find(name).is_none() {
            console::warning(format_args!(
                "--invariants: {name} does not show at the start, and is checked only when it does"
            ));
        }
    }
    let broken = first_broken(&mut *run, invariants)?;
    let remark = run.finish()?.remarks.pop().filter(|_| broken.is_some());
    let cure = "Correct that line. To see the texts, run: pixelfuzz replay --widgets -- TARGET";
    remark.map_or(Ok(()), |remark| {
        Err(Error::new(format!("an invariant fails before any action: {remark}")).cure(cure))
    })
}

/// Ends a run with the first invariant whose widget shows a wrong text.
pub fn first_broken(run: &mut dyn Run, invariants: &[Invariant]) -> Result<Option<Assertion>> {
    if invariants.is_empty() {
        return Ok(None);
    }
    let screen = run.screen()?;
    // Each is checked even after one has failed, so that it counts as checked.
    let is_broken = |one: &&Invariant| one.check(&screen) == Some(false);
    let all: Vec<_> = invariants.iter().filter(is_broken).collect();
    let broken = all.first().map(|one| one.line());
    if let Some(broken) = &broken {
        run.step(&Action::Expect(broken.clone()))?;
    }
    Ok(broken)
}

/// A campaign must not pass on lines that could never have failed.
pub fn require_checked(invariants: &[Invariant]) -> Result<()> {
    let lines: Vec<_> = (invariants.iter())
        .filter(|one| !one.was_checked.load(Ordering::Relaxed))
        .map(|one| format!("`{}`", Action::Expect(one.line())))
        .collect();
    if lines.is_empty() {
        return Ok(());
    }
    Err(Error::new(format!(
        "--invariants: {} never checked: {}",
        console::count(lines.len(), "line was", "lines were"),
        lines.join(", ")
    ))
    .cure(
        "No run has ended with such a widget showing, or it is named only by the text that is to be checked.\n\
         Name it as its program does, or add a seed that leads to it. To see the names, run: pixelfuzz replay --widgets -- TARGET",
    ))
}
