//! A campaign from its beginning to its summary.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use pixelfuzz_console as console;
use pixelfuzz_explore::heuristics::Heuristic;
use pixelfuzz_harness::{
    Coverage, CoverageMode, Description, Device, Error, InputMode, Result, Settings, android,
};
use pixelfuzz_launch::diff::Diff;
use pixelfuzz_launch::target;
use pixelfuzz_store::coverage::SavedCoverage;
use pixelfuzz_store::finding::Finding;
use pixelfuzz_store::input_kind::InputKind;
use pixelfuzz_store::manifest::{Manifest, ResetOptions};
use pixelfuzz_store::source_tree::SourceTree;
use pixelfuzz_store::stored_corpus::StoredCorpus;
use pixelfuzz_store::{Folder, IfUsed};
use pixelfuzz_triage::BaseBuild;

use crate::campaign::Campaign;
use crate::change::Change;
use crate::code::Code;
use crate::plan::{Options, Plan, Strategy};
use crate::resume::Past;
use crate::stored::Stored;
use crate::{afl_files, cmplog, dry_run, invariants, monitor, pool, properties, seeds, status};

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
    /// The folder that `--corpus` names.
    pub corpus: Option<&'a Path>,
    /// The change to aim at.
    pub diff: Option<Diff>,
    /// How to run the build from before that change.
    pub base: Option<Settings>,
    /// The value of `-c`.
    pub cmplog: Option<&'a Path>,
    /// The reset and the frames that the user asks for.
    pub reset_options: ResetOptions,
}

/// Runs a campaign to its end and prints its summary. Returns all its findings.
pub fn run(
    settings: Settings,
    options: Options,
    startup: &Startup,
    stop: &Arc<AtomicBool>,
) -> Result<Vec<Finding>> {
    let mut plan = Plan {
        options,
        settings,
        seeds: Vec::new(),
        stored: Stored::default(),
        change: Arc::default(),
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
    let corpus = startup
        .corpus
        .map(|path| StoredCorpus::open(path, plan.input_kind()))
        .transpose()?;
    plan.stored.entries = corpus.as_ref().map_or(Ok(Vec::new()), StoredCorpus::load)?;
    past.store_queue(&folder, plan.input_kind(), &mut plan.stored);
    plan.seeds = seeds::collect(startup.seeds, &past.seeds, &mut plan)?;
    plan.earlier_failures.clone_from(&past.failures);

    android::prepare(&mut plan.settings, plan.options.workers)?;
    let mut device = dry_run::open(&mut plan, stop)?;
    let mut code = aim(&mut plan, startup, device.description())?;
    let base = startup
        .base
        .as_ref()
        .map(|settings| open_base(settings, &plan, stop))
        .transpose()?;
    let manifest = check_target(&mut *device, &mut plan, startup, stop)?;
    folder.begin(&manifest, plan.options.is_main)?;
    SavedCoverage::remove(&folder);
    afl_files::begin(&folder, &manifest, plan.options.random_seed)?;
    let campaign = Campaign::new(&plan, &folder, &manifest, device.description(), stop);
    past.restore(&mut campaign.stats());

    let mut coverage = None;
    let searched = monitor::during(&campaign, || {
        let mut redactor = None;
        let wanted = corpus.as_ref().map(|_| &mut redactor);
        let searched = pool::run(&campaign, device, past.findings, base, wanted);
        let saved = save_coverage(&campaign, &mut code, startup.diff.is_some()).and_then(
            |(saved, code)| {
                coverage = saved;
                let both = corpus.as_ref().zip(redactor);
                both.map_or(Ok(()), |(corpus, redactor)| {
                    let own = seeds::written_by_user(&campaign.plan.seeds);
                    (campaign.contributions()).save(corpus, &campaign.corpus, &own, code, &redactor)
                })
            },
        );
        searched.and(saved)
    });
    if let Some(failure) = folder.failure() {
        return Err(failure.clone());
    }
    let stats = campaign.stats().clone();
    console::result(status::summary(&campaign, &stats, coverage.as_ref()))?;
    // An interruption shows as a failure of the run that it cut short.
    if !campaign.is_stopped() {
        searched?;
        invariants::require_checked(&plan.options.invariants)?;
        properties::require_checked(&plan.options.properties)?;
    }
    Ok(stats.findings.to_vec())
}

/// Locates the change, if there is one, and orders the stored entries. Returns the code if it had to be read.
fn aim(plan: &mut Plan, startup: &Startup, description: &Description) -> Result<Option<Code>> {
    let mut code = None;
    if let Some(diff) = &startup.diff {
        let _progress = console::ProgressBar::spinner("looking up the changed lines");
        plan.change = Change::locate(diff, code.insert(Code::read(description)?))?.into();
    }
    plan.stored.order(&plan.change);
    Ok(code)
}

fn open_base(settings: &Settings, plan: &Plan, stop: &Arc<AtomicBool>) -> Result<BaseBuild> {
    let _progress = console::ProgressBar::spinner("starting the base build");
    let settings = Settings {
        withheld: plan.settings.withheld.clone(),
        ..settings.clone()
    };
    let opened = target::open_quietly(settings, plan.document.as_ref(), stop);
    opened.map(BaseBuild::new).map_err(|error| Error {
        cause: format!("--base: {}", error.cause),
        ..error
    })
}

/// Writes what has run of each file and function, if breakpoints tell that. Also returns the code.
fn save_coverage<'a>(
    campaign: &Campaign,
    code: &'a mut Option<Code>,
    has_diff: bool,
) -> Result<(Option<SavedCoverage>, &'a mut Code)> {
    let (plan, description) = (campaign.plan, &campaign.description);
    let read = code.take().map_or_else(|| Code::read(description), Ok)?;
    let (code, covered) = (code.insert(read), campaign.stats().covered.clone());
    if code.modules.is_empty() {
        return Ok((None, code));
    }
    let tree = SourceTree::new(plan.settings.directory.as_ref(), description);
    let changed = has_diff.then(|| plan.change.outcome(&covered));
    let coverage = SavedCoverage::new(code.coverage(&covered, &tree), changed);
    coverage
        .save(campaign.folder)
        .map(|()| (Some(coverage), code))
}

/// Checks that the target can be fuzzed, and chooses its reset. The plan is completed with what that shows.
fn check_target(
    device: &mut dyn Device,
    plan: &mut Plan,
    startup: &Startup,
    stop: &Arc<AtomicBool>,
) -> Result<Manifest> {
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
    Ok(manifest)
}
