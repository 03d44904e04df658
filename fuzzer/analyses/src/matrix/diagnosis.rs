//! Spotting a mistake in the command line after the first round, before more time is spent.

use pixelfuzz_console::warning;
use pixelfuzz_harness::Result;

use super::experiment::Target;
use super::first_runs::explain;
use super::search::{FailedRun, ViolationSearch};

/// Fails if no two runs could be compared, and warns of results that look wrongly extracted.
pub fn diagnose(search: &ViolationSearch) -> Result<()> {
    let (found, target) = (&search.found, &search.experiment.target);
    if found.comparisons == 0
        && !found.failures.iter().any(|one| one.failure.is_crash())
        && let Some(FailedRun { failure, input, .. }) = found.failures.first()
    {
        let cause = "no two runs can be compared";
        return Err(explain(cause, failure, &search.inputs[*input], target));
    }
    if found.has_only_crashed {
        return Ok(());
    }
    let truths = search.inputs.iter().flat_map(|input| &input.truth);
    let truths: Vec<_> = truths.flatten().collect();
    match found.sample.first() {
        None if found.printed_other_text => warning(
            "no run has a result, but the tool prints something: \
             see --results, --regex and --json-path",
        ),
        None => warning("no run has a result"),
        Some(_) if truths.is_empty() || truths.iter().any(|one| found.sample.contains(*one)) => {}
        Some(example) => warning(format_args!(
            "no result is in the truth, whose lines must be exactly like: {example}"
        )),
    }
    if let Target::Application(application) = target {
        for name in application.never_shown(&found.sample) {
            warning(format_args!(
                "{name} never shows; `pixelfuzz replay --widgets` lists the names"
            ));
        }
    }
    Ok(())
}
