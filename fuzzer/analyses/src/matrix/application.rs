//! Running a script on a graphical application, whose results are its outcome and some widgets' texts.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use pixelfuzz_console::shell_words;
use pixelfuzz_explore::heuristics::Heuristics;
use pixelfuzz_harness::case::{Name, TestCase, quote};
use pixelfuzz_harness::screen::Screen;
use pixelfuzz_harness::{Device, Result, Settings};
use pixelfuzz_launch::target;
use pixelfuzz_store::manifest::{Manifest, ResetOptions};
use pixelfuzz_store::permissions::{Permissions, own_command};
use pixelfuzz_triage::replay::{Event, Finish, replay};

use super::cache::{Failure, Measurement};

const NOT_SHOWING: &str = "is not showing";

/// A graphical application as the target.
pub struct Application {
    pub(super) widgets: Vec<Name>,
    reset_options: ResetOptions,
    /// What the self-check chose for the first configuration. All others run the same way.
    pub(super) manifest: OnceLock<Manifest>,
}

impl Application {
    /// The texts of `widgets` at the end of each run are among its results.
    pub fn new(widgets: Vec<Name>, reset_options: ResetOptions) -> Self {
        Self {
            widgets,
            reset_options,
            manifest: OnceLock::new(),
        }
    }

    /// The widgets that the results report as missing, and never with a text.
    pub(super) fn never_shown(&self, results: &BTreeSet<String>) -> impl Iterator<Item = &Name> {
        self.widgets.iter().filter(|name| {
            let with_text = format!("{name} is \"");
            results.contains(&format!("{name} {NOT_SHOWING}"))
                && !results.iter().any(|result| result.starts_with(&with_text))
        })
    }

    pub(super) fn open(
        &self,
        settings: &Settings,
        case: &TestCase,
        stop: &Arc<AtomicBool>,
    ) -> Result<Box<dyn Device + Send>> {
        let document = case.document.as_ref();
        let Some(manifest) = self.manifest.get() else {
            let heuristics = &mut Heuristics::NONE.clone();
            let (device, manifest) =
                target::open_checked(settings, document, self.reset_options, heuristics, stop)?;
            let _ = self.manifest.set(manifest);
            return Ok(device);
        };
        let mut device = target::open_quietly(settings.clone(), document, stop)?;
        target::apply_reset_options(&mut *device, manifest.reset_options())
            .or_else(|_| target::apply_reset_options(&mut *device, ResetOptions::default()))?;
        Ok(device)
    }

    pub(super) fn run(&self, device: &mut dyn Device, case: &TestCase) -> Result<Measurement> {
        let mut screen = Screen::default();
        let result = replay(device, case, Finish::Settled, |run, event| {
            if let Event::End(_) = event {
                screen = run.screen()?;
            }
            Ok(())
        })?;
        if result.outcome.is_script_error() {
            let remark = result.remarks.last().map_or("", String::as_str);
            return Ok(Failure::new("misfit", remark, "").into());
        }
        let mut results = BTreeSet::from([format!("outcome: {}", result.outcome)]);
        for name in self.widgets.iter().filter(|_| !screen.windows.is_empty()) {
            results.insert(match screen.find(name) {
                Some(widget) => format!("{name} is {}", quote(widget.shown_text())),
                None => format!("{name} {NOT_SHOWING}"),
            });
        }
        let kind = match result.outcome {
            outcome if outcome.is_hang() => Some("timeout"),
            outcome => outcome.is_crash().then_some(Failure::CRASH),
        };
        Ok(Measurement {
            results: Some(results),
            failure: kind.map(|kind| Failure::new(kind, result.outcome, &result.output)),
            printed_other_text: false,
        })
    }

    /// A command that replays a saved script. The manifest beside the script supplies the other
    /// flags.
    pub(super) fn command_line(settings: &Settings, script: &Path) -> String {
        let target = super::space::with_variables(settings, settings.command.clone());
        let replay = own_command("replay --widgets", &Permissions::of(settings), script);
        format!("{replay} -- {}", shell_words(target))
    }
}
