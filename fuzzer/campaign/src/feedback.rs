//! Which inputs join the queue, and which show a bug.

use std::borrow::Cow;
use std::rc::Rc;

use libafl::corpus::{Corpus, Testcase};
use libafl::executors::ExitKind;
use libafl::feedbacks::{
    AflMapFeedback, CrashFeedback, EagerOrFeedback, FastAndFeedback, FastOrFeedback, Feedback,
    NotFeedback, StateInitializer, TimeoutFeedback,
};
use libafl::state::{HasCorpus, HasExecutions};
use libafl::{Error, HasMetadata};
use libafl_bolts::Named;
use pixelfuzz_harness::Outcome;

use crate::campaign::Campaign;
use crate::error::FuzzError;
use crate::input::Input;
use crate::observers::{FeatureMap, Map, Observers};
use crate::state::{EntryMetadata, State};
use crate::stats::Covered;
use crate::worker::Worker;

/// An input joins the queue if it has a new feature or is a seed. A crash or a hang never does,
/// since most of its mutants would end the same way.
pub type QueueFeedback<'a> = FastAndFeedback<
    NotFeedback<FastOrFeedback<CrashFeedback, TimeoutFeedback>>,
    EagerOrFeedback<AflMapFeedback<FeatureMap, Map>, EntryFeedback<'a>>,
>;

pub fn new<'a>(map: &FeatureMap, campaign: &'a Campaign<'a>) -> QueueFeedback<'a> {
    let failed = FastOrFeedback::new(CrashFeedback::new(), TimeoutFeedback::new());
    let is_new = EagerOrFeedback::new(AflMapFeedback::new(map), EntryFeedback(campaign));
    FastAndFeedback::new(NotFeedback::new(failed), is_new)
}

/// Keeps seeds even if they reach nothing new. For each new entry, it saves the file and adds the
/// [`EntryMetadata`].
pub struct EntryFeedback<'a>(&'a Campaign<'a>);

impl StateInitializer<State> for EntryFeedback<'_> {}

impl Named for EntryFeedback<'_> {
    fn name(&self) -> &Cow<'static, str> {
        &Cow::Borrowed("entry")
    }
}

impl<EM> Feedback<EM, Input, Observers, State> for EntryFeedback<'_> {
    fn is_interesting(
        &mut self,
        _: &mut State,
        _: &mut EM,
        input: &Input,
        _: &Observers,
        _: &ExitKind,
    ) -> Result<bool, Error> {
        Ok(input.origin.is_seed())
    }

    fn append_metadata(
        &mut self,
        state: &mut State,
        _: &mut EM,
        (_, (part, ())): &Observers,
        testcase: &mut Testcase<Input>,
    ) -> Result<(), Error> {
        let (campaign, input) = (self.0, testcase.load_input(state.corpus())?);
        let is_new_to_all = campaign.stats().covered.add(&part.features);
        let file = campaign.save_entry(&input.case, &input.origin, is_new_to_all);
        let file = file.map_err(FuzzError::from)?;
        campaign
            .contributions()
            .record(file.id, input, &part.features);
        let parent_depth = match state.corpus().current().filter(|_| !input.is_given()) {
            Some(id) => EntryMetadata::of(state, id)?.depth,
            None => 0,
        };
        let covered = state.metadata_mut::<Covered>()?;
        let has_new_code =
            covered.add(&part.features) || input.origin.is_seed() || covered.has_no_map();
        testcase.add_metadata(EntryMetadata {
            file,
            has_new_code,
            is_dead_end: part.end.is_some_and(|outcome| outcome != Outcome::Ok),
            depth: parent_depth + 1,
            run: *state.executions(),
        });
        if let Some(trace) = &part.trace {
            // The scheduler for bytes counts in whole milliseconds, and most runs take less than one.
            testcase.set_exec_time(trace.duration * 1000);
        }
        Ok(())
    }
}

/// Passes the bugs that a run shows to triage. The first run of each crash or hang is a solution.
pub struct BugObjective<'a>(pub Rc<Worker<'a>>);

impl StateInitializer<State> for BugObjective<'_> {}

impl Named for BugObjective<'_> {
    fn name(&self) -> &Cow<'static, str> {
        &Cow::Borrowed("bug")
    }
}

impl<EM> Feedback<EM, Input, Observers, State> for BugObjective<'_> {
    fn is_interesting(
        &mut self,
        _: &mut State,
        _: &mut EM,
        _: &Input,
        (_, (part, ())): &Observers,
        _: &ExitKind,
    ) -> Result<bool, Error> {
        let trace = part.trace.as_ref().filter(|_| part.end.is_some());
        let is_first = trace.map_or(Ok(false), |trace| self.0.triage().submit(trace));
        Ok(is_first.map_err(FuzzError::from)?)
    }
}
