//! AFL's havoc, for documents and for the bytes of raw test cases.

use libafl::inputs::BytesInput;
use libafl::mutators::{
    HavocScheduledMutator, Mutator, Tokens, havoc_mutations_no_crossover, tokens_mutations,
};
use libafl::state::HasMaxSize;
use libafl::{Error, HasMetadata};
use libafl_bolts::tuples::Merge;
use pixelfuzz_harness::Description;

use crate::Plan;
use crate::actions::State;
use pixelfuzz_explore::rng::Rng;

/// Only their hash matters, so more bytes bring nothing.
const MOST_RAW_BYTES: usize = 1024;
/// A run costs so much that a document should mostly stay one that opens: it gets 2 or 4 changes.
const DOCUMENT_STACKING: usize = 2;

/// Gives a state the longest size, and the tokens of the user and of the target.
pub fn equip(state: &mut (impl HasMetadata + HasMaxSize), plan: &Plan, description: &Description) {
    state.set_max_size(plan.most_bytes);
    let mut tokens = Tokens::new();
    tokens.add_tokens(plan.tokens.iter().chain(&description.tokens));
    state.add_metadata(tokens);
}

pub fn raw(state: &mut State, mut bytes: Vec<u8>) -> Result<Vec<u8>, Error> {
    // Havoc has nothing to work on in an empty file.
    bytes.resize(bytes.len().clamp(4, MOST_RAW_BYTES), 0);
    let mut input = BytesInput::new(bytes);
    HavocScheduledMutator::new(havoc_mutations_no_crossover()).mutate(state, &mut input)?;
    Ok(input.into_inner())
}

/// Returns the name of the mutation too. `other` is the document of another entry.
pub fn document(
    state: &mut State,
    bytes: &[u8],
    other: &[u8],
    rng: &mut Rng,
) -> Result<(Vec<u8>, &'static str), Error> {
    if other != bytes && !other.is_empty() && rng.one_in(4) {
        let cut = rng.below(bytes.len());
        let from = if cut < other.len() && rng.one_in(2) {
            cut
        } else {
            rng.below(other.len())
        };
        let mut spliced = [&bytes[..cut], &other[from..]].concat();
        spliced.truncate(state.max_size());
        return Ok((spliced, "document-splice"));
    }
    let mut input = BytesInput::new(if bytes.is_empty() {
        vec![0]
    } else {
        bytes.to_vec()
    });
    let mutations = havoc_mutations_no_crossover().merge(tokens_mutations());
    HavocScheduledMutator::with_max_stack_pow(mutations, DOCUMENT_STACKING)
        .mutate(state, &mut input)?;
    let mut bytes = input.into_inner();
    bytes.truncate(state.max_size());
    Ok((bytes, "document-havoc"))
}
