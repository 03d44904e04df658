//! The flag `-c`.

use std::path::Path;

use pixelfuzz_harness::{Description, Error, Mode, Result, is_cmplog_build};

use pixelfuzz_campaign::Plan;
use pixelfuzz_explore::heuristics::Heuristic;

const HOW_TO_BUILD: &str = "Build it with AFL_LLVM_CMPLOG=1 afl-clang-fast, \
    or leave -c out: comparisons are solved in any build.";

fn require_build(program: &Path) -> Result<()> {
    if !program.is_file() {
        return Err(
            Error::new(format!("-c {}: there is no such file", program.display()))
                .cure("Give the path of the program, or 0 if the target is that build."),
        );
    }
    if !is_cmplog_build(program) {
        return Err(Error::new(format!(
            "-c: {} is no CmpLog build for x86-64",
            program.display()
        ))
        .cure(HOW_TO_BUILD));
    }
    Ok(())
}

/// Does what can be done before the target has started.
pub fn apply(value: &Path, plan: &mut Plan) -> Result<()> {
    if value == "-" {
        plan.heuristics.remove(Heuristic::Solving);
        return Ok(());
    }
    if !plan.heuristics.has(Heuristic::Solving)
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

/// Does the rest.
pub fn check_target(value: Option<&Path>, description: &Description) -> Result<()> {
    match value {
        Some(value) if value == "0" => require_build(description.executable.as_ref()),
        _ => Ok(()),
    }
}
