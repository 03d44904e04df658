//! `LibAFL`'s state, and the metadata that we keep in it and in its queue entries.

use libafl::HasMetadata;
use libafl::corpus::{Corpus, CorpusId, InMemoryCorpus};
use libafl::feedbacks::StateInitializer;
use libafl::mutators::Tokens;
use libafl::state::{HasCorpus, HasMaxSize, StdState};
use libafl_bolts::impl_serdeany;
use libafl_bolts::rands::Rand;
use pixelfuzz_explore::rng::Rng;
use pixelfuzz_store::corpus::QueueFile;
use serde::{Deserialize, Serialize};

use crate::budgets::{Basis, Budgets};
use crate::campaign::Campaign;
use crate::error::Result;
use crate::input::Input;
use crate::stats::Covered;

pub type State = StdState<InMemoryCorpus<Input>, Input, SearchRand, InMemoryCorpus<Input>>;

/// Lets `LibAFL` draw from the same kind of generator as the rest of the search.
#[derive(Debug)]
pub struct SearchRand(Rng);

impl Rand for SearchRand {
    fn set_seed(&mut self, seed: u64) {
        self.0 = Rng::new(seed);
    }

    fn next(&mut self) -> u64 {
        self.0.bits()
    }
}

/// What is known about a queue entry.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EntryMetadata {
    pub file: QueueFile,
    /// Whether it has reached new code, and not just a new screen or count. Seeds count as having,
    /// and without coverage all entries do.
    pub has_new_code: bool,
    /// Whether the application has ended after it.
    pub is_dead_end: bool,
    /// How many generations it is from a seed.
    pub depth: u64,
    /// The number of the run that has found it.
    pub run: u64,
}

impl EntryMetadata {
    pub fn of(state: &State, id: CorpusId) -> Result<Self> {
        let testcase = state.corpus().get(id)?.borrow();
        Ok(testcase.metadata::<Self>()?.clone())
    }
}

/// The runs that wait to be repeated with all frames painted.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Repaints {
    pub waiting: Vec<Input>,
    /// How many runs have been offered, and how many of those taken.
    offered: u64,
    taken: u64,
}

impl Repaints {
    /// One run in this many may be repeated. The first few are repeated on credit.
    const RUNS_PER_REPAINT: u64 = 16;
    const FIRST: u64 = 8;

    /// Counts a run, and takes it if it is of interest and the share allows.
    pub fn offer(&mut self, input: &Input, is_of_interest: bool) {
        if is_of_interest && self.taken < Self::FIRST + self.offered / Self::RUNS_PER_REPAINT {
            self.waiting.push(input.clone());
            self.taken += 1;
        }
        self.offered += 1;
    }
}

impl_serdeany!(EntryMetadata);
impl_serdeany!(Repaints);
impl_serdeany!(Budgets);
impl_serdeany!(Covered);

pub fn new(
    campaign: &Campaign,
    seed: u64,
    feedback: &mut impl StateInitializer<State>,
    objective: &mut impl StateInitializer<State>,
) -> Result<State> {
    let (plan, description) = (campaign.plan, &campaign.description);
    let (queue, solutions) = (InMemoryCorpus::new(), InMemoryCorpus::new());
    let rand = SearchRand(Rng::new(seed));
    let mut state = State::new(rand, queue, solutions, feedback, objective)?;
    state.set_max_size(plan.options.most_bytes);
    let mut tokens = Tokens::new();
    tokens.add_tokens(plan.options.tokens.iter().chain(&description.tokens));
    state.add_metadata(tokens);
    // What this worker has reached, as opposed to the whole campaign.
    state.add_metadata(Covered::new(description.map_size, &plan.startup));
    let basis = match (plan.is_bytes(), plan.options.is_repeatable) {
        (true, _) => Basis::Time,
        (false, true) => Basis::Estimates,
        _ if plan.measures_costs() => Basis::Measured,
        (false, false) => Basis::Both,
    };
    let mut budgets = Budgets::new(basis);
    if let Some(percent) = plan.options.law_share {
        budgets.set_law_share(percent);
    }
    state.add_metadata(budgets);
    state.add_metadata(Repaints::default());
    Ok(state)
}
