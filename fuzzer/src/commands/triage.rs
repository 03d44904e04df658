//! `pixelfuzz triage`.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use clap::Args;
use pixelfuzz_harness::{Result, android};

use crate::Status;
use pixelfuzz_console as console;
use pixelfuzz_console::ProgressBar;
use pixelfuzz_launch::cases;
use pixelfuzz_launch::options::RunOptions;
use pixelfuzz_launch::target;
use pixelfuzz_report as report;
use pixelfuzz_report::Contents;
use pixelfuzz_store::Folder;
use pixelfuzz_store::manifest::Manifest;
use pixelfuzz_triage::findings;
use pixelfuzz_triage::findings::{Finding, FindingWriter, KnownList};
use pixelfuzz_triage::{Budget, Triage};

#[derive(Args)]
pub struct Arguments {
    /// A campaign's output folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    run: RunOptions,
}

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    let folder = Folder::open(&pixelfuzz_store::layout::require_campaign_in(
        &arguments.folder,
    )?)?;
    let Contents {
        record,
        findings,
        damage,
        ..
    } = Contents::read(folder.path());
    damage.iter().for_each(console::warning);
    let all = findings.into_iter().map(|one| one.finding);
    let pending: Vec<_> = all.filter(Finding::is_unfinished).collect();
    let record = record.or_else(|| pending.first().map(Finding::manifest));
    let done = match &record {
        Some(record) if !pending.is_empty() => arguments.finish(&folder, record, &pending, stop),
        _ => {
            console::notice("no finding is pending");
            Ok(())
        }
    };
    done.and(report::refresh(&folder))?;

    let all = Contents::read(folder.path()).findings;
    let all: Vec<_> = all.into_iter().map(|one| one.finding).collect();
    let lines = findings::summary(
        &all,
        folder.path(),
        &record.map(|one| one.permissions()).unwrap_or_default(),
    );
    console::result(lines.join("\n").trim_start()).map(|_| Status::Success)
}

impl Arguments {
    fn finish(
        &self,
        folder: &Folder,
        old: &Manifest,
        pending: &[Finding],
        stop: &Arc<AtomicBool>,
    ) -> Result<()> {
        let mut settings = self.run.apply_to(old.settings())?;
        android::prepare(&mut settings, 1)?;
        let cases = pending
            .iter()
            .map(|finding| finding.case(folder.path()))
            .collect::<Result<Vec<_>>>()?;
        let document = cases.first().and_then(|case| case.document.as_ref());
        let mut device = target::open(&settings, document, stop)?;
        cases::warn_of_changes(old, &settings, &*device);
        let (reset, frames) = target::apply_reset_options(
            &mut *device,
            self.run.reset_options_over(old.reset_options()),
        )?;
        let record = Manifest::new(&settings, device.description(), reset, frames);
        let (own, known) = (record.own_settings(&settings), KnownList::of(pending));
        let cabinet = FindingWriter::open(folder, &record, own, device.description(), &known)?;
        let open = |settings| target::open_quietly(settings, document, stop);
        let mut triage = Triage::new(&*device, cabinet, &open, stop);
        triage.shelf = pending.iter().cloned().zip(cases.clone()).collect();
        for (finding, case) in pending.iter().zip(&cases) {
            triage.recheck(&mut *device, finding, case)?;
        }
        let (budget, progress_bar) = (
            Budget {
                urgent: Duration::MAX,
                spare: Duration::MAX,
                is_last: false,
            },
            ProgressBar::spinner("finishing findings"),
        );
        loop {
            progress_bar.set_status(findings::overview(&triage.findings()));
            if !triage.work(&mut *device, budget)? {
                return Ok(());
            }
        }
    }
}
