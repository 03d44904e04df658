//! The flag `-c`, which names a build with AFL++'s `CmpLog` to watch comparisons in.

use std::path::Path;

use pixelfuzz_harness::{
    CoverageMode, Description, Device, Error, Mode, Result, Settings, is_cmplog_build,
};

use crate::campaign::Campaign;
use crate::plan::Plan;
use pixelfuzz_explore::heuristics::Heuristic;
use pixelfuzz_launch::target;
use pixelfuzz_store::manifest::ResetOptions;

const HOW_TO_BUILD: &str = "Build it with AFL_LLVM_CMPLOG=1 afl-clang-fast, \
    or leave -c out: comparisons are solved in any build.";

fn require_build(program: &Path) -> Result<()> {
    let name = program.display();
    if !program.is_file() {
        return Err(Error::new(format!("-c {name}: there is no such file"))
            .cure("Give the path of the program, or 0 if the target is that build."));
    }
    if !is_cmplog_build(program) {
        let cause = format!("-c: {name} is no CmpLog build for x86-64");
        return Err(Error::new(cause).cure(HOW_TO_BUILD));
    }
    Ok(())
}

/// Checks the flag's value, and puts it into the plan.
pub fn apply(value: &Path, plan: &mut Plan) -> Result<()> {
    if value == "-" {
        plan.options.heuristics.remove(Heuristic::Solving);
        return Ok(());
    }
    if !plan.options.heuristics.has(Heuristic::Solving)
        || matches!(plan.settings.mode, Mode::Driver(_))
        || !plan.settings.capabilities().can_watch
    {
        return Err(Error::new(
            "-c has no effect, since nothing is solved with \
             --without solving, --mutate, a driver or --android",
        )
        .cure("Leave it out."));
    }
    if value != "0" {
        require_build(value)?;
        plan.cmplog = Some(std::path::absolute(value)?);
    }
    Ok(())
}

/// With `-c 0`, checks that the target itself is such a build.
pub fn check_target(value: Option<&Path>, description: &Description) -> Result<()> {
    match value {
        Some(value) if value == "0" => require_build(description.executable.as_ref()),
        _ => Ok(()),
    }
}

/// Opens a device for that build, if there is one.
pub fn open(campaign: &Campaign) -> Result<Option<Box<dyn Device>>> {
    let Some(program) = &campaign.plan.cmplog else {
        return Ok(None);
    };
    let mut settings = Settings {
        coverage: Some(CoverageMode::None),
        sysroot: None,
        ..campaign.plan.settings.clone()
    };
    settings.command[0] = program.into();
    let mut device = campaign.open_device(settings)?;
    if device.description().capabilities.has_screen {
        target::apply_reset_options(&mut *device, campaign.manifest.exact_reset_options())?;
    } else {
        target::use_fastest_reset(&mut *device, ResetOptions::default())?;
    }
    Ok(Some(device))
}
