//! A campaign from its beginning to its summary.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use pixelfuzz_console as console;
use pixelfuzz_explore::heuristics::Heuristic;
use pixelfuzz_harness::{Coverage, CoverageMode, Device, InputMode, Result, Settings, android};
use pixelfuzz_launch::target;
use pixelfuzz_store::finding::Finding;
use pixelfuzz_store::input_kind::InputKind;
use pixelfuzz_store::manifest::{Manifest, ResetOptions};
use pixelfuzz_store::{Folder, IfUsed};

use crate::campaign::Campaign;
use crate::plan::{Options, Plan, Strategy};
use crate::resume::Past;
use crate::{afl_files, cmplog, dry_run, invariants, monitor, pool, seeds, status};

/// The flags that matter only until the search begins.
pub struct Startup<'a> {
    /// The folder that `-o` names.
    pub output: &'a Path,
    /// The name of this campaign's own folder in there.
    pub name: &'a str,
    /// What to do if that folder holds a campaign already.
    pub if_used: IfUsed,
    /// The folder that `-i` names.
    pub seeds: Option<&'a Path>,
    /// The value of `-c`.
    pub cmplog: Option<&'a Path>,
    /// The reset and the frames that the user asks for.
    pub reset_options: ResetOptions,
}

/// Runs a campaign to its end and prints its summary. Returns whether it has a finding that is not known.
pub fn run(
    settings: Settings,
    options: Options,
    startup: &Startup,
    stop: &Arc<AtomicBool>,
) -> Result<bool> {
    let mut plan = Plan {
        options,
        settings,
        seeds: Vec::new(),
        earlier_failures: Vec::new(),
        document: None,
        startup: Coverage::default(),
        cmplog: None,
        is_direct: false,
    };
    if let Some(value) = startup.cmplog {
        cmplog::apply(value, &mut plan)?;
    }
    let mut folder = Folder::create(startup.output, startup.name, startup.if_used)?;
    let own_folder = std::path::absolute(folder.path())?;
    plan.settings.withheld.push(own_folder.into());
    let past = Past::read(&folder, plan.input_kind())?;
    plan.seeds = seeds::collect(startup.seeds, &past.seeds, &plan)?;
    plan.earlier_failures.clone_from(&past.failures);

    let (device, manifest) = open_target(&mut plan, startup, stop)?;
    folder.begin(&manifest, plan.options.is_main)?;
    afl_files::begin(&folder, &manifest, plan.options.random_seed)?;
    let campaign = Campaign::new(&plan, &folder, &manifest, device.description(), stop);
    past.restore(&mut campaign.stats());

    let searched = monitor::during(&campaign, || pool::run(&campaign, device, past.findings));
    if let Some(failure) = folder.failure() {
        return Err(failure.clone());
    }
    let stats = campaign.stats();
    console::result(status::summary(&campaign, &stats))?;
    // An interruption shows as a failure of the run that it cut short.
    if !campaign.is_stopped() {
        searched?;
        invariants::require_checked(&plan.options.invariants)?;
    }
    Ok(stats.findings.iter().any(Finding::fails))
}

/// Starts the target, checks that it can be fuzzed, and chooses its reset. The plan is completed
/// with what that shows.
fn open_target(
    plan: &mut Plan,
    startup: &Startup,
    stop: &Arc<AtomicBool>,
) -> Result<(Box<dyn Device>, Manifest)> {
    android::prepare(&mut plan.settings, plan.options.workers)?;
    let mut device = dry_run::open(plan, stop)?;
    cmplog::check_target(startup.cmplog, device.description())?;
    plan.startup = device.startup_coverage()?;
    let (reset, input) = match plan.input_kind() {
        InputKind::Input => target::use_fastest_reset(&mut *device, startup.reset_options)?,
        InputKind::DriverInput => target::apply_reset_options(&mut *device, startup.reset_options)?,
        InputKind::Actions | InputKind::WithDocument => {
            let mut options = startup.reset_options;
            // The other strategies are blind, so nothing of theirs could be done directly.
            if plan.options.strategy != Strategy::Actions {
                options = options.real_by_default();
            }
            let heuristics = &mut plan.options.heuristics;
            target::self_check(&mut *device, options, heuristics, stop)?
        }
    };
    if plan.is_bytes() {
        dry_run::run_first_seed(&mut *device, plan)?;
    } else if plan.options.strategy == Strategy::Actions
        && device.description().coverage == CoverageMode::None
        && !plan.options.heuristics.has(Heuristic::Screens)
    {
        console::warning("with neither coverage nor screens, nothing guides the search");
    }
    invariants::check_at_start(&mut *device, &plan.options.invariants)?;
    let manifest = Manifest::new(&plan.settings, device.description(), reset, input);
    plan.is_direct = input == InputMode::Direct;
    plan.settings = manifest.own_settings(&plan.settings);
    Ok((device, manifest))
}
