//! Running a script on a graphical application.

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use pixelfuzz_harness::case::{Name, TestCase, quote};
use pixelfuzz_harness::{Device, Result, Settings};

use super::cache::{Failure, Run};
use pixelfuzz_console::shell_words;
use pixelfuzz_explore::heuristics::Heuristics;
use pixelfuzz_launch::target;
use pixelfuzz_store::manifest::Manifest;
use pixelfuzz_store::manifest::ResetOptions;
use pixelfuzz_store::permissions::Permissions;
use pixelfuzz_store::permissions::own_command;

pub const NOT_SHOWING: &str = "is not showing";

pub struct Application {
    pub widgets: Vec<Name>,
    pub reset_options: ResetOptions,
    /// How the first configuration has come to run, after its self-check.
    pub record: OnceLock<Manifest>,
}

impl Application {
    pub fn open(
        &self,
        settings: &Settings,
        case: &TestCase,
        stop: &Arc<AtomicBool>,
    ) -> Result<Box<dyn Device + Send>> {
        let document = case.document.as_ref();
        let Some(record) = self.record.get() else {
            let heuristics = &mut Heuristics::NONE.clone();
            let (device, manifest) =
                target::open_checked(settings, document, self.reset_options, heuristics, stop)?;
            let _ = self.record.set(manifest);
            return Ok(device);
        };
        let mut device = target::open_quietly(settings.clone(), document, stop)?;
        target::apply_reset_options(&mut *device, record.reset_options())
            .or_else(|_| target::apply_reset_options(&mut *device, ResetOptions::default()))?;
        Ok(device)
    }

    pub fn run(&self, device: &mut dyn Device, case: &TestCase) -> Result<Run> {
        let mut run = device.start_for(case)?;
        for action in &case.actions {
            if !run.step(action)?.goes_on {
                break;
            }
        }
        run.settle()?;
        let (screen, report) = (run.screen()?, run.finish()?);
        if report.outcome.is_script_error() {
            return Ok(Failure::new(
                "misfit",
                report.remarks.last().map_or("", String::as_str),
                "",
            )
            .into());
        }
        let text = |name: &Name| {
            screen
                .find(name)
                .map_or(format!("{name} {NOT_SHOWING}"), |widget| {
                    format!("{name} is {}", quote(widget.shown_text()))
                })
        };
        let texts = self
            .widgets
            .iter()
            .filter(|_| !screen.windows.is_empty())
            .map(text);
        let kind = if report.outcome.is_hang() {
            "timeout"
        } else {
            Failure::CRASH
        };
        Ok(Run {
            results: Some(
                texts
                    .chain([format!("outcome: {}", report.outcome)])
                    .collect(),
            ),
            failure: report
                .outcome
                .is_crash_or_hang()
                .then(|| Failure::new(kind, report.outcome, &report.output)),
            has_said_more: false,
        })
    }

    /// The record beside the script brings the other flags.
    pub fn command_line(settings: &Settings, script: &Path) -> String {
        let target = super::crew::with_variables(settings, settings.command.clone());
        format!(
            "{} -- {}",
            own_command("replay --widgets", &Permissions::of(settings), script),
            shell_words(target)
        )
    }
}
