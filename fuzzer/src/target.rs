//! Getting a target ready, and telling the user what was chosen for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pixelfuzz_harness::self_check::{SelfCheck, Verdict};
use pixelfuzz_harness::x11::X11Device;
use pixelfuzz_harness::{CoverageMode, Device, Error, Reset, Result, Settings};

use crate::console::{count, notice, warning};

pub fn open(settings: &Settings, stop: &Arc<AtomicBool>) -> Result<X11Device> {
    let device = X11Device::open(settings.clone(), stop.clone())?;
    let description = device.description();
    let (mode, note) = (description.coverage, &description.coverage_note);
    match (mode, settings.coverage) {
        (CoverageMode::None, None) => warning(format_args!(
            "coverage: none, so the search is blind ({note})"
        )),
        _ => notice(format_args!("coverage: {mode} ({note})")),
    }
    if description.clock != settings.clock {
        notice(format_args!(
            "clock: real, because {} cannot load the runtime",
            description.executable
        ));
    }
    Ok(device)
}

/// Uses a reset that the user has named, as it is.
pub fn force_reset(device: &mut dyn Device, reset: Reset) -> Result<()> {
    device.use_reset(reset).map_err(|error| Error {
        cause: format!(
            "--reset {reset} does not work for this target: {}",
            error.cause
        ),
        cure: Some("Use --reset auto, which takes the fastest reset that does.".into()),
        ..error
    })
}

/// Uses the fastest reset that passes the self-check, or else the one wished for, with a warning if
/// it fails.
pub fn checked_reset(
    device: &mut dyn Device,
    wish: Option<Reset>,
    stop: &AtomicBool,
) -> Result<Reset> {
    let mut candidates =
        wish.map_or_else(|| device.description().resets.clone(), |reset| vec![reset]);
    candidates.retain(|reset| *reset != Reset::Restart);
    if let Some(reset) = wish {
        force_reset(device, reset)?;
    }
    if !candidates.is_empty() {
        let mut check = SelfCheck::prepare(device)?;
        for reset in candidates {
            let Verdict { flaw, .. } = check.check(reset)?;
            let Some(flaw) = flaw else {
                let probes = match check.telling_probes() {
                    0 => "at rest; no probe changed the screen".to_owned(),
                    number => format!("on {}", count(number, "probe", "probes")),
                };
                notice(format_args!(
                    "reset: {reset} (same outcome, coverage and screen as a restart {probes})"
                ));
                return Ok(reset);
            };
            if stop.load(Ordering::Relaxed) {
                return Err(Error::new("interrupted"));
            }
            match wish {
                Some(_) => warning(format_args!(
                    "{reset} fails the self-check, so results may be wrong: {flaw}"
                )),
                None => notice(format_args!("{reset} fails the self-check: {flaw}")),
            }
        }
    }
    let reset = wish.unwrap_or(Reset::Restart);
    force_reset(device, reset)?;
    notice(format_args!(
        "reset: {reset} ({})",
        if wish.is_some() {
            "as asked"
        } else {
            "no faster one works"
        }
    ));
    Ok(reset)
}
