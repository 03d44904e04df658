//! Starting a target, choosing how it is reset between runs, and telling the user what was chosen.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pixelfuzz_console::{ProgressBar, notice, warning, warning_with_cure};
use pixelfuzz_explore::heuristics::{Heuristic, Heuristics};
use pixelfuzz_harness::android::{self, AndroidDevice};
use pixelfuzz_harness::case::{Action, Document};
use pixelfuzz_harness::self_check::SelfCheck;
use pixelfuzz_harness::{
    Clock, CommandSandbox, CoverageMode, Device, DisplayKind, Error, Frames, InputMode,
    LocalDevice, Mode, Reset, Result, Settings, sandbox_warning,
};
use pixelfuzz_store::manifest::{Manifest, ResetOptions};

/// Starts a target and prints what was chosen for it. A target that takes a document is first
/// started with this one.
pub fn open(
    settings: &Settings,
    document: Option<&Document>,
    stop: &Arc<AtomicBool>,
) -> Result<Box<dyn Device + Send>> {
    let device = open_and_warn(settings, document, stop)?;
    let description = device.description();
    let (mode, note) = (description.coverage, &description.coverage_note);
    let guide = match settings.mode {
        Mode::Gui => "only new screens guide",
        _ => "nothing guides",
    };
    if mode == CoverageMode::None && settings.coverage.is_none() {
        warning(format!("coverage: none, so {guide} the search ({note})"));
    } else {
        notice(format!("coverage: {mode} ({note})"));
    }
    if let Some(obstacle) = &description.widget_obstacle {
        warning(format!(
            "some of the target's widgets cannot be read: {obstacle}"
        ));
    }
    Ok(device)
}

/// Like [`open`], but says nothing about coverage.
fn open_and_warn(
    settings: &Settings,
    document: Option<&Document>,
    stop: &Arc<AtomicBool>,
) -> Result<Box<dyn Device + Send>> {
    let progress = ProgressBar::spinner("starting the target");
    let device = open_quietly(settings.clone(), document, stop)?;
    drop(progress);
    let description = device.description();
    if !settings.capabilities().is_local {
        warning(
            "Android has no sandbox: the application can use the device's network, accounts and files",
        );
    } else if let Some(weakness) = sandbox_warning(settings) {
        warning_with_cure(&weakness);
    }
    description
        .fallback
        .as_ref()
        .inspect(|why| warning_with_cure(why));
    if settings.display.is_none() && description.display == Some(DisplayKind::Wayland) {
        notice("display: wayland (the target opens no window on X11)");
    }
    if !description.services.is_empty() {
        let all: Vec<_> = description.services.iter().map(|one| one.words()).collect();
        notice(format_args!("provided: {}", all.join(", ")));
    }
    if description.clock != settings.clock {
        notice(format_args!(
            "clock: real, because {} cannot load the runtime",
            description.executable
        ));
    }
    let is_too_short = |limit| limit <= settings.settle;
    if description.clock == Clock::Real && settings.timeout.is_some_and(is_too_short) {
        let settle = settings.settle.as_millis();
        let cause = format!("on the real clock, settling for {settle} ms would outlast -t");
        return Err(Error::new(cause)
            .cure("Give -t time for --settle and for each action's --pace, or lower those."));
    }
    Ok(device)
}

/// Starts a target without coverage and runs the [`self_check`]. The manifest says what was chosen.
pub fn open_checked(
    settings: &Settings,
    document: Option<&Document>,
    reset_options: ResetOptions,
    heuristics: &mut Heuristics,
    stop: &Arc<AtomicBool>,
) -> Result<(Box<dyn Device + Send>, Manifest)> {
    let mut device = open_and_warn(settings, document, stop)?;
    let (reset, input) = self_check(&mut *device, reset_options, heuristics, stop)?;
    let manifest = Manifest::new(settings, device.description(), reset, input);
    Ok((device, manifest))
}

/// Chooses a device for each worker and installs the target there, if it runs on other devices.
pub fn install(settings: &mut Settings, workers: usize) -> Result<()> {
    let _progress = ProgressBar::spinner("preparing the device");
    android::prepare(settings, workers)
}

/// Opens a sandbox for a command that has no GUI, and warns if it is weaker than usual.
pub fn open_command_sandbox(settings: &Settings, stop: &Arc<AtomicBool>) -> Result<CommandSandbox> {
    let sandbox = CommandSandbox::open(settings, stop)?;
    sandbox_warning(settings).inspect(warning_with_cure);
    Ok(sandbox)
}

/// Starts a further copy of a target, and prints nothing.
pub fn open_quietly(
    settings: Settings,
    document: Option<&Document>,
    stop: &Arc<AtomicBool>,
) -> Result<Box<dyn Device + Send>> {
    settings
        .setup
        .iter()
        .try_for_each(Action::require_secrets)?;
    if settings.android.is_some() {
        return Ok(Box::new(AndroidDevice::open(settings, stop.clone())?));
    }
    let (document, stop) = (document.cloned().unwrap_or_default(), stop.clone());
    Ok(Box::new(LocalDevice::open(settings, document, stop)?))
}

/// Sets the reset and the input that were asked for, without a self-check. What was left open gets
/// the safe choice: a restart, real input, and every frame.
pub fn apply_reset_options(
    device: &mut dyn Device,
    reset_options: ResetOptions,
) -> Result<(Reset, InputMode)> {
    let capabilities = device.description().capabilities;
    let frames = reset_options.frames.filter(|_| capabilities.merges_frames);
    let input = match reset_options.is_direct {
        Some(true) if capabilities.takes_direct_input => InputMode::Direct,
        Some(true) => {
            return Err(Error::new(
                "--input direct works only for GTK, Qt, Tk, Swing and Chromium, on the virtual clock",
            )
            .cure("Use --input auto, which takes real input where it must."));
        }
        _ => InputMode::Real(frames.unwrap_or(Frames::All)),
    };
    device.set_input(input);
    let reset = reset_options.reset.unwrap_or(Reset::Restart);
    device.set_reset(reset).map_err(|error| Error {
        cause: format!(
            "--reset {reset} does not work for this target: {}",
            error.cause
        ),
        cure: Some("Use --reset auto, which takes the fastest reset that does.".into()),
        ..error
    })?;
    Ok((reset, input))
}

/// Takes the fastest reset without a self-check. This suits a target without a screen, whose fork
/// server starts before the target has any state.
pub fn use_fastest_reset(
    device: &mut dyn Device,
    mut reset_options: ResetOptions,
) -> Result<(Reset, InputMode)> {
    let fastest = device.description().resets.first().copied();
    reset_options.reset = reset_options.reset.or(fastest);
    apply_reset_options(device, reset_options)
}

/// Chooses a reset for this number of runs. The self-check runs only if a faster reset would repay
/// its cost.
pub fn choose_reset_for(
    runs: usize,
    device: &mut dyn Device,
    reset_options: ResetOptions,
    stop: &AtomicBool,
) -> Result<()> {
    choose_reset_with(
        &mut Heuristics::NONE.clone(),
        runs,
        device,
        reset_options,
        stop,
    )
}

/// Like [`choose_reset_for`]. Of the `heuristics`, only those are left that a self-check has allowed.
pub fn choose_reset_with(
    heuristics: &mut Heuristics,
    runs: usize,
    device: &mut dyn Device,
    mut reset_options: ResetOptions,
    stop: &AtomicBool,
) -> Result<()> {
    /// The self-check costs about this many restarts.
    const WORTH_A_SELF_CHECK: usize = 12;
    let mut wanted = std::mem::replace(heuristics, Heuristics::NONE);
    if !device.description().capabilities.has_screen {
        return use_fastest_reset(device, reset_options).map(drop);
    }
    // A campaign's snapshot may have checkpoints, but only a check can tell.
    let may_gain =
        reset_options.reset == Some(Reset::Snapshot) && wanted.has(Heuristic::Checkpoints);
    if (reset_options.reset.is_some() && !may_gain) || runs <= WORTH_A_SELF_CHECK {
        return apply_reset_options(device, reset_options).map(drop);
    }
    // The result must not depend on how many runs are asked for.
    reset_options.frames.get_or_insert(Frames::All);
    let reset_options = reset_options.real_by_default();
    self_check(device, reset_options, &mut wanted, stop).map(|_| *heuristics = wanted)
}

/// Takes the fastest reset and input that give the same results as a restart, and switches off the
/// heuristics that change results. An explicit `--reset` is taken even if it fails the check.
pub fn self_check(
    device: &mut dyn Device,
    reset_options: ResetOptions,
    heuristics: &mut Heuristics,
    stop: &AtomicBool,
) -> Result<(Reset, InputMode)> {
    let capabilities = device.description().capabilities;
    let must_check_widgets = heuristics.reads_screen() && capabilities.reads_widgets_in_process;
    let must_check_frames = reset_options.frames.is_none() && capabilities.merges_frames;
    let must_check_direct = reset_options.is_direct.is_none()
        && reset_options.frames != Some(Frames::All)
        && capabilities.takes_direct_input;
    let (mut resets, reason) = match reset_options.reset {
        Some(reset) => (vec![reset], "as asked"),
        None if capabilities.restart_keeps_data => (
            device.description().resets.clone(),
            "by force-stop, which keeps the application's data",
        ),
        None => (device.description().resets.clone(), "no faster one works"),
    };
    resets.retain(|reset| matches!(reset, Reset::Snapshot | Reset::Fork));
    // A reset that cannot work must fail before the slow check begins.
    apply_reset_options(device, reset_options)?;

    let (mut chosen, mut reason) = (reset_options, reason.to_owned());
    if must_check_frames || must_check_widgets || must_check_direct || !resets.is_empty() {
        let _progress = ProgressBar::spinner("running the self-check");
        let mut check = SelfCheck::prepare(device)?;
        for reset in resets {
            match check.check(reset)? {
                _ if stop.load(Ordering::Relaxed) => return Err(Error::new("interrupted")),
                Some(why) if reset_options.reset.is_some() => {
                    warning(format_args!(
                        "{reset} fails the self-check, so results may be wrong: {why}"
                    ));
                }
                Some(why) => {
                    notice(format_args!("{reset} fails the self-check: {why}"));
                }
                None => {
                    reason = match check.effective_probes() {
                        0 => "matched a fresh start, though no check changed the screen".to_owned(),
                        1 => "matched a fresh start in 1 check".to_owned(),
                        number => format!("matched a fresh start in {number} checks"),
                    };
                    chosen.reset = Some(reset);
                    break;
                }
            }
        }
        if chosen.reset == Some(Reset::Snapshot)
            && heuristics.has(Heuristic::Checkpoints)
            && let Some(why) = check.check_checkpoints()?
        {
            notice(format_args!("checkpoints fail the self-check: {why}"));
            heuristics.remove(Heuristic::Checkpoints);
        }
        if must_check_widgets && let Some(why) = check.check_widget_reading()? {
            warning(format_args!(
                "clicks are blind, since reading widgets fails the self-check: {why}"
            ));
            heuristics.remove(Heuristic::Widgets);
            heuristics.remove(Heuristic::Screens);
        } else if must_check_direct {
            match check.check_direct_input()? {
                Some(why) => notice(format_args!("direct input fails the self-check: {why}")),
                None => chosen.is_direct = Some(true),
            }
        }
        if must_check_frames && chosen.is_direct != Some(true) {
            match check.check_merged_frames()? {
                Some(why) => notice(format_args!("merged frames fail the self-check: {why}")),
                None => chosen.frames = Some(Frames::Merged),
            }
        }
    }
    let (reset, input) = apply_reset_options(device, chosen)?;
    if reset != Reset::Snapshot {
        heuristics.remove(Heuristic::Checkpoints);
    }
    notice(format_args!("reset: {reset} ({reason})"));
    if heuristics.has(Heuristic::Widgets) {
        let toolkit = device.description().toolkit.as_deref();
        notice(format_args!(
            "widgets: {}",
            toolkit.unwrap_or("windows and pixels (the target has no toolkit that can be read)")
        ));
    }
    match input {
        InputMode::Direct => {
            notice("input: direct (real input confirms each finding; --input real uses only that)");
        }
        InputMode::Real(Frames::Merged) => notice(
            "frames: merged (painting once per several actions; --frames all paints after each)",
        ),
        InputMode::Real(Frames::All) => {}
    }
    Ok((reset, input))
}
