//! Running the seeds, which fills the queue before the first round of the stages.

use libafl::corpus::Corpus;
use libafl::state::HasCorpus;
use pixelfuzz_console as console;
use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::{Coverage, Outcome};
use pixelfuzz_store::corpus::Origin;

use crate::error::Result;
use crate::evaluator::Evaluator;
use crate::input::Input;
use crate::plan::Seed;
use crate::trace::Trace;

pub fn run_seeds(evaluator: &mut Evaluator) -> Result<()> {
    let seeds = &evaluator.campaign.plan.seeds;
    let input = |seed: &Seed| {
        let mut input = Input::new(seed.case.clone(), Origin::Seed(seed.name.clone()));
        // What a user has written must do just what it does in `replay`.
        input.is_real |= !seed.name.starts_with("id:");
        input
    };
    for seed in seeds {
        if let Some(evaluation) = evaluator.evaluate(&input(seed))?
            && evaluator.executor.worker.is_main()
        {
            warn_of_lost_actions(seed, &evaluation.trace);
        }
        if evaluator.is_over() {
            break;
        }
    }
    // However the seeds end, the queue needs a first entry.
    if let (Some(seed), true) = (seeds.first(), evaluator.state.corpus().is_empty()) {
        evaluator.judge(&input(seed), Coverage::default(), None)?;
    }
    Ok(())
}

fn warn_of_lost_actions(seed: &Seed, trace: &Trace) {
    if let (Outcome::Untypable, Some(remark)) = (trace.result.outcome, trace.result.remarks.last())
    {
        return console::warning(format_args!("{} ends at {remark}", seed.name));
    }
    let is_named = |action: &&Action| !action.names().is_empty();
    let performed = trace.steps.iter().map(|step| &step.action);
    let mut performed = performed.filter(is_named).peekable();
    let mut named = seed.case.actions.iter().filter(is_named);
    let lost = named.find(|action| performed.next_if_eq(action).is_none());
    if let Some(lost) = lost.filter(|_| !trace.was_cut_short) {
        console::warning(format_args!(
            "{}: `{lost}` is left out, as that widget is not there or is to be avoided",
            seed.name
        ));
    }
}
