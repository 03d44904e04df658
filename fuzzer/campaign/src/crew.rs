//! Starting the workers, each in a thread, and starting one again that has died.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Description, Device, Error, Result};
use rustix::thread::{CpuSet, sched_setaffinity};

use super::clerk::Clerk;
use super::exchange::Exchange;
use super::worker::Worker;
use super::{Campaign, actions, bytes, seeds};
use pixelfuzz_console as console;
use pixelfuzz_launch::target;
use pixelfuzz_triage::Triage;
use pixelfuzz_triage::findings::{Finding, FindingWriter};

/// A worker that dies this often, each time before it has settled in, ends the campaign.
const MOST_DEATHS: usize = 3;
const SETTLED_IN: Duration = Duration::from_mins(1);

/// Returns when the search is over and its findings are finished. This thread is the lead: the
/// worker that also sees to findings, the `old` ones included.
pub fn work(
    campaign: &Campaign,
    device: Box<dyn Device>,
    old: Vec<(Finding, TestCase)>,
) -> Result<()> {
    let (plan, description) = (campaign.plan, &device.description().clone());
    let exchange = Exchange::open(campaign)?;
    let exchange = exchange.as_ref();
    let (folder, settings) = (campaign.folder, plan.settings.clone());
    let cabinet = FindingWriter::open(folder, campaign.record, settings, description, &plan.known)?;
    let open = |settings| -> Result<Box<dyn Device + Send>> {
        target::open_quietly(settings, plan.document.as_ref(), campaign.stop)
    };
    let mut triage = Triage::new(&*device, cabinet, &open, campaign.stop);
    triage.shelf = old;
    triage.unsearched = Some(seeds::written_by_user(&plan.seeds));
    let fail = |_: &Error| {
        campaign.has_failed.store(true, Ordering::Relaxed);
        campaign.is_over();
    };

    std::thread::scope(|scope| {
        let (outbox, inbox) = mpsc::channel();
        let hands: Vec<_> = (1..plan.workers)
            .map(|number| {
                let outbox = outbox.clone();
                scope.spawn(move || {
                    let clerk = Clerk::of_hand(campaign, description, outbox);
                    let worker = Worker::new(campaign, number, clerk, exchange);
                    worker
                        .and_then(|mut worker| live(&mut worker, &mut None, description))
                        .inspect_err(fail)
                })
            })
            .collect();

        let clerk = Clerk::of_lead(campaign, triage, outbox, inbox);
        let mut lead = Worker::new(campaign, 0, clerk, exchange).inspect_err(fail)?;
        let mut device = Some(device);
        let mut result = live(&mut lead, &mut device, description).inspect_err(fail);
        for hand in hands {
            result = result.and(hand.join().unwrap_or_else(|_| Err(panicked())));
        }
        result = result.and(
            lead.clerk
                .read_inbox(device.as_mut().map(|device| &mut **device as _)),
        );
        if let (Ok(()), Some(device)) = (&result, &mut device) {
            result = lead.clerk.finish(&mut **device);
        }
        result.and(lead.clerk.file_counts())
    })
}

fn panicked() -> Error {
    Error::new("a worker has met a bug in pixelfuzz")
        .cure("What has been saved is intact. To go on, give: -i -")
}

/// Searches until the campaign is over, with a new device and a new search after each death.
fn live(
    worker: &mut Worker,
    device: &mut Option<Box<dyn Device>>,
    like: &Description,
) -> Result<()> {
    let (campaign, mut deaths) = (worker.campaign, 0);
    loop {
        let began = Instant::now();
        let error = match catch_unwind(AssertUnwindSafe(|| search(worker, device, like))) {
            Ok(Ok(())) => return Ok(()),
            Ok(Err(error)) => error,
            Err(_) => panicked(),
        };
        deaths = if began.elapsed() < SETTLED_IN {
            deaths + 1
        } else {
            1
        };
        if deaths == MOST_DEATHS || campaign.is_over() {
            return Err(error);
        }
        console::warning(format_args!(
            "worker {} has died and is started again: {}",
            worker.number + 1,
            error.cause
        ));
        campaign.progress().restarts += 1;
        *device = None;
    }
}

fn search(
    worker: &mut Worker,
    device: &mut Option<Box<dyn Device>>,
    like: &Description,
) -> Result<()> {
    let campaign = worker.campaign;
    let device = match device {
        Some(device) => device,
        None => device.insert(open_another(campaign, worker.number, like)?),
    };
    // Its sandbox waits while it thinks, so the two can share a core and leave the others alone.
    if let Some(core) = device
        .description()
        .core
        .filter(|_| campaign.plan.workers > 1)
    {
        let mut only = CpuSet::new();
        only.set(core);
        let _ = sched_setaffinity(None, &only);
    }
    worker.begin();
    worker.clerk.take_up(&mut **device)?;
    if campaign.plan.input_kind().is_bytes() {
        bytes::search(&mut **device, worker)
    } else {
        actions::search(&mut **device, worker)
    }
}

fn open_another(campaign: &Campaign, worker: usize, like: &Description) -> Result<Box<dyn Device>> {
    let plan = campaign.plan;
    let mut device = target::open_quietly(
        plan.settings.for_worker(worker),
        plan.document.as_ref(),
        campaign.stop,
    )?;
    like.require_same(device.description())?;
    target::apply_reset_options(&mut *device, campaign.record.exact_reset_options())?;
    Ok(device)
}
