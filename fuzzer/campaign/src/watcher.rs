//! The runs that a search has watched, on its own device or on that of a `CmpLog` build.

use pixelfuzz_harness::{CoverageMode, Device, Result, RunResult, Settings};

use super::Campaign;
use pixelfuzz_explore::concolic::Material;
use pixelfuzz_explore::heuristics::Heuristic;
use pixelfuzz_launch::target;
use pixelfuzz_store::manifest::ResetOptions;

/// Whether a search on this device has the stage.
pub fn solves(campaign: &Campaign, device: &dyn Device) -> bool {
    campaign.plan.heuristics.has(Heuristic::Solving)
        && (device.description().capabilities.can_watch || campaign.plan.cmplog.is_some())
}

/// The device for `-c`, if that is given.
pub fn open_cmplog(campaign: &Campaign) -> Result<Option<Box<dyn Device>>> {
    let plan = campaign.plan;
    let Some(program) = &plan.cmplog else {
        return Ok(None);
    };
    let mut settings = Settings {
        coverage: Some(CoverageMode::None),
        sysroot: None,
        ..plan.settings.clone()
    };
    settings.command[0] = program.into();
    let mut device = target::open_quietly(settings, plan.document.as_ref(), campaign.stop)?;
    if device.description().capabilities.has_screen {
        target::apply_reset_options(&mut *device, campaign.record.exact_reset_options())?;
    } else {
        target::use_fastest_reset(&mut *device, ResetOptions::default())?;
    }
    Ok(Some(device))
}

/// What the watched runs of one task have come to.
#[derive(Default)]
pub struct Tally {
    /// The first with which the target has crashed or hung. Only a run that is not watched can tell.
    pub suspect: Option<Material>,
    /// Set after a hang or a failure, of which more runs would only bring more.
    pub is_spoilt: bool,
}

impl Tally {
    pub fn note(&mut self, material: &Material, report: Option<&RunResult>, campaign: &Campaign) {
        self.is_spoilt |= report.is_none_or(|report| report.outcome.is_hang());
        if report.is_some_and(|report| report.outcome.is_crash_or_hang()) {
            self.suspect.get_or_insert_with(|| material.clone());
        }
        campaign.progress().solver_runs += u64::from(report.is_some());
    }
}
