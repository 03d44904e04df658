//! The workers of a campaign: one thread for each, and a restart for one that fails.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::time::{Duration, Instant};

use pixelfuzz_console as console;
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Device, Error, Result};
use pixelfuzz_launch::target;
use pixelfuzz_store::digest;
use pixelfuzz_store::finding::Finding;
use pixelfuzz_store::redactor::Redactor;
use pixelfuzz_triage::{BaseBuild, Config, Triage};
use rustix::thread::{CpuSet, sched_setaffinity};

use crate::campaign::Campaign;
use crate::sync::SyncService;
use crate::triage_client::{SharedBugs, TriageClient};
use crate::worker::Worker;
use crate::{fuzzer, seeds};

/// A worker that fails this often in a row, each time within [`STABLE_AFTER`], ends the campaign.
const MOST_FAILURES: usize = 3;
const STABLE_AFTER: Duration = Duration::from_mins(1);

/// Returns when the search is over and its findings are finished. The calling thread becomes the
/// main worker, which also takes up the `old` findings of a resumed campaign. If `redactor` is given, it
/// is set to one that knows all secrets.
pub fn run(
    campaign: &Campaign,
    device: Box<dyn Device>,
    old: Vec<(Finding, TestCase)>,
    base: Option<BaseBuild>,
    redactor: Option<&mut Option<Redactor>>,
) -> Result<()> {
    let plan = campaign.plan;
    let (options, folder, kind) = (&plan.options, campaign.folder, plan.input_kind());
    let network = options.network.as_ref();
    let sync = (options.workers > 1 || network.is_some())
        .then(|| SyncService::start(folder.path(), kind, &campaign.corpus, network))
        .transpose()?;
    let sync = sync.as_ref();

    let config = Config {
        folder,
        manifest: campaign.manifest,
        settings: plan.settings.clone(),
        description: campaign.description.clone(),
        known: &options.known,
        open: &|settings| campaign.open_device(settings),
        render: pixelfuzz_report::instructions,
    };
    let seeds = seeds::written_by_user(&plan.seeds);
    let mut triage = Triage::new(config, seeds, old, campaign.stop)?;
    if let Some(base) = base {
        triage.compare_with(base);
    }
    let bugs = &SharedBugs::default();
    let worker = |index, triage| {
        let client = TriageClient::new(campaign, bugs, triage);
        Rc::new(Worker::new(campaign, index, client))
    };

    std::thread::scope(|scope| {
        let spawn = |index| scope.spawn(move || supervise(&worker(index, None), sync, &mut None));
        let secondaries: Vec<_> = (1..options.workers).map(spawn).collect();

        let (main, mut device) = (worker(0, Some(triage)), Some(device));
        let mut result = supervise(&main, sync, &mut device);
        for secondary in secondaries {
            result = result.and(secondary.join().unwrap_or_else(|_| Err(panicked())));
        }
        if let Some(sync) = sync.filter(|_| network.is_some()) {
            sync.flush();
        }
        let triage = &mut *main.triage();
        result = result.and(triage.read_inbox(device.as_mut().map(|device| &mut **device as _)));
        if let (Ok(()), Some(device)) = (&result, &mut device) {
            result = triage.finish(&mut **device);
        }
        if let (Some(redactor), Some(triage)) = (redactor, triage.triage()) {
            let like = TestCase {
                document: plan.document.clone(),
                ..TestCase::default()
            };
            *redactor = triage
                .full_redactor(device.as_mut().map(|device| &mut **device as _), &like)
                .ok();
        }
        result.and(triage.write_counts())
    })
}

fn panicked() -> Error {
    Error::new("a worker has met a bug in pixelfuzz")
        .cure("What has been saved is intact. To go on, give: -i -")
}

/// Searches until the campaign is over, with a new device and a new pipeline after each failure.
fn supervise(
    worker: &Rc<Worker>,
    sync: Option<&SyncService>,
    device: &mut Option<Box<dyn Device>>,
) -> Result<()> {
    let (campaign, mut failures, mut restarts) = (worker.campaign, 0, 0);
    loop {
        let began = Instant::now();
        let search = AssertUnwindSafe(|| search(worker, sync, device, restarts));
        let Err(error) = catch_unwind(search).unwrap_or_else(|_| Err(panicked())) else {
            return Ok(());
        };
        if began.elapsed() >= STABLE_AFTER {
            failures = 0;
        }
        failures += 1;
        if failures == MOST_FAILURES || campaign.is_over() {
            campaign.fail();
            return Err(error);
        }
        console::warning(format_args!(
            "worker {} has died and is started again: {}",
            worker.index + 1,
            error.cause
        ));
        campaign.stats().restarts += 1;
        (*device, restarts) = (None, restarts + 1);
    }
}

fn search(
    worker: &Rc<Worker>,
    sync: Option<&SyncService>,
    slot: &mut Option<Box<dyn Device>>,
    restarts: u64,
) -> Result<()> {
    let (campaign, options) = (worker.campaign, &worker.campaign.plan.options);
    let mut device = slot.take().map_or_else(|| open_device(worker), Ok)?;
    // A sandbox waits while its worker thinks, so the two can share a core and leave the others alone.
    if let Some(core) = device.description().core.filter(|_| options.workers > 1) {
        let mut only = CpuSet::new();
        only.set(core);
        let _ = sched_setaffinity(None, &only);
    }
    // No worker, restart or resumed campaign may repeat the choices of another.
    let earlier_runs = campaign.stats().earlier.runs;
    let seed = digest((options.random_seed, worker.index, restarts, earlier_runs));
    if restarts == 0 {
        worker.triage().resume(&mut *device)?;
    }
    Ok(fuzzer::fuzz(worker, device, sync, seed, slot)?)
}

fn open_device(worker: &Worker) -> Result<Box<dyn Device>> {
    let campaign = worker.campaign;
    let mut device = campaign.open_device(campaign.plan.settings.for_worker(worker.index))?;
    campaign.description.require_same(device.description())?;
    target::apply_reset_options(&mut *device, campaign.manifest.exact_reset_options())?;
    Ok(device)
}
