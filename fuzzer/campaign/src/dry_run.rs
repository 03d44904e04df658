//! The first start of a target, and the mistakes that show in it before a campaign has begun.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pixelfuzz_harness::{Device, Error, Mode, Outcome, Result};

use crate::plan::Plan;
use pixelfuzz_console as console;
use pixelfuzz_launch::target;

/// If the target opens no window with this many documents, it is not their fault.
const MOST_DOCUMENTS: usize = 4;

/// What GTK, Qt, Xlib and Tk print when they have no display.
const WANTS_DISPLAY: [&str; 3] = ["open display", "connect to display", "no display name"];

/// Starts the target with the first seed's document that it opens, which becomes the plan's.
pub fn open(plan: &mut Plan, stop: &Arc<AtomicBool>) -> Result<Box<dyn Device + Send>> {
    let mut seeds: Vec<_> = plan.seeds.iter().collect();
    seeds.dedup_by_key(|seed| &seed.case.document);
    let opens_document = plan.settings.opens_document();
    seeds.truncate(if opens_document { MOST_DOCUMENTS } else { 1 });
    let mut seeds = seeds.into_iter().peekable();
    loop {
        let seed = seeds.next();
        plan.document = seed.and_then(|seed| seed.case.document.clone());
        let opened = target::open(&plan.settings, plan.document.as_ref(), stop);
        match (opened, seed) {
            (Err(error), Some(seed)) if seeds.peek().is_some() && !stop.load(Ordering::Relaxed) => {
                console::warning(format_args!("with {}: {}", seed.name, error.cause));
            }
            (result, _) => return result,
        }
    }
}

/// Fails if every run of bytes would be in vain.
pub fn run_first_seed(device: &mut dyn Device, plan: &Plan) -> Result<()> {
    let Some(seed) = plan.seeds.first() else {
        return Ok(());
    };
    let result = device.run(&seed.case)?;
    let output = result.output.to_lowercase();
    let error = match (&plan.settings.mode, result.remarks.first()) {
        (Mode::File, _) if WANTS_DISPLAY.iter().any(|words| output.contains(words)) => {
            Error::new("the target wants a display, and file mode has none").cure("Add -g before `--` to fuzz it through its GUI.")
        }
        (Mode::Driver(_), Some(remark)) if !result.outcome.is_crash_or_hang() => {
            Error::new(format!("with the seed {}, {remark}", seed.name)).cure("Correct the driver. It runs in the sandbox, on the target's display, without a network.")
        }
        (Mode::File, _) if result.outcome != Outcome::Exit(0) => {
            if let Some(cure) = pixelfuzz_harness::cure_for_hidden_file(&plan.settings, &result.output) {
                let cause = format!("with the seed {}, the target ends in {}", seed.name, result.outcome);
                console::warning_with_cure(&Error::new(cause).with_output(&result.output).cure(cure));
            }
            return Ok(());
        }
        _ => return Ok(()),
    };
    let error = error.with_output(&result.output);
    Err(match plan.settings.mode {
        Mode::Driver(_) => pixelfuzz_harness::explain_failed_start(&plan.settings, error),
        Mode::Gui | Mode::File => error,
    })
}
