//! `pixelfuzz triage`: finishes the findings that a campaign had no time for.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Args;
use pixelfuzz_console::{self as console, ProgressBar};
use pixelfuzz_harness::Result;
use pixelfuzz_launch::options::RunOptions;
use pixelfuzz_launch::{cases, target};
use pixelfuzz_report as report;
use pixelfuzz_store::Folder;
use pixelfuzz_store::contents::Contents;
use pixelfuzz_store::finding::Finding;
use pixelfuzz_store::known::KnownList;
use pixelfuzz_store::layout::require_campaign_in;
use pixelfuzz_store::manifest::{Manifest, ResetOptions};
use pixelfuzz_triage::{Budget, Config, Triage};

use crate::Status;

#[derive(Args)]
pub struct Arguments {
    /// A campaign's output folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    run: RunOptions,
}

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    let folder = Folder::open(&require_campaign_in(&arguments.folder)?)?;
    let contents = Contents::read(folder.path());
    contents.damage.iter().for_each(console::warning);
    let mut pending = contents.findings();
    pending.retain(Finding::is_unfinished);
    let manifest = contents
        .manifest
        .or_else(|| pending.first().map(Finding::manifest));
    let done = match &manifest {
        Some(manifest) if !pending.is_empty() => arguments.finish(&folder, manifest, pending, stop),
        _ => {
            console::notice("no finding is pending");
            Ok(())
        }
    };
    done.and(report::refresh(&folder))?;

    let findings = Contents::read(folder.path()).findings();
    let permissions = manifest.map(|one| one.permissions()).unwrap_or_default();
    let lines = report::summary(&findings, folder.path(), &permissions);
    console::result(lines.join("\n").trim_start()).map(|_| Status::Success)
}

impl Arguments {
    fn finish(
        &self,
        folder: &Folder,
        old: &Manifest,
        pending: Vec<Finding>,
        stop: &Arc<AtomicBool>,
    ) -> Result<()> {
        let mut settings = self.run.apply_to(old.settings())?;
        target::install(&mut settings, 1)?;
        let cases = pending.iter().map(|finding| finding.case(folder.path()));
        let cases = cases.collect::<Result<Vec<_>>>()?;
        let document = cases.first().and_then(|case| case.document.as_ref());
        let mut device = target::open(&settings, document, stop)?;
        cases::warn_of_changes(old, &settings, &*device);
        let reset_options = self.run.reset_options_over(ResetOptions {
            // Its findings may be some that only direct input shows.
            is_direct: old.exact_reset_options().is_direct,
            ..old.reset_options()
        });
        let (reset, input) = target::apply_reset_options(&mut *device, reset_options)?;
        let manifest = Manifest::new(&settings, device.description(), reset, input);
        let config = Config {
            folder,
            manifest: &manifest,
            settings: manifest.own_settings(&settings),
            description: device.description().clone(),
            known: &KnownList::of(&pending),
            open: &|settings| target::open_quietly(settings, document, stop),
            render: report::instructions,
        };
        let earlier = pending.into_iter().zip(cases.clone()).collect();
        let mut triage = Triage::new(config, Vec::new(), earlier, stop)?;
        let progress_bar = ProgressBar::spinner("finishing findings");
        triage.recheck(&mut *device)?;
        triage.run(&mut *device, |findings| {
            progress_bar.set_status(report::overview(&findings));
            Some(Budget::UNLIMITED)
        })
    }
}
