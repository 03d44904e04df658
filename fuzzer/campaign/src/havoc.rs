//! AFL's havoc and splice, for input files, documents and the bytes of raw test cases.

use libafl::inputs::BytesInput;
use libafl::mutators::{
    HavocScheduledMutator, MutationResult, Mutator, SpliceMutator, havoc_mutations,
    havoc_mutations_no_crossover, tokens_mutations,
};
use libafl::state::{HasMaxSize, HasRand};
use libafl_bolts::rands::Rand;
use libafl_bolts::tuples::Merge;
use pixelfuzz_harness::limits;

use crate::error::Result;
use crate::input::Input;
use crate::state::State;

/// An input file gets up to 2 to this power changes.
const FILE_STACKING: usize = 4;
/// A run with a document costs so much that the document should mostly still open.
const DOCUMENT_STACKING: usize = 2;
const SPLICE_CHANCE: f64 = 0.25;
/// Only the hash of a raw test case matters, so more bytes bring nothing.
const MOST_RAW_BYTES: usize = 1024;

/// Mutates the document of an input.
pub struct Havoc {
    mutator: Box<dyn Mutator<Input, State>>,
    is_for_files: bool,
}

impl Havoc {
    pub fn for_files() -> Self {
        let mutations = havoc_mutations().merge(tokens_mutations());
        Self {
            mutator: Box::new(HavocScheduledMutator::with_max_stack_pow(
                mutations,
                FILE_STACKING,
            )),
            is_for_files: true,
        }
    }

    pub fn for_documents() -> Self {
        let mutations = havoc_mutations_no_crossover().merge(tokens_mutations());
        Self {
            mutator: Box::new(HavocScheduledMutator::with_max_stack_pow(
                mutations,
                DOCUMENT_STACKING,
            )),
            is_for_files: false,
        }
    }

    /// Returns the name of the mutation.
    pub fn mutate(&mut self, state: &mut State, input: &mut Input) -> Result<&'static str> {
        // Havoc has nothing to work on in an empty file.
        if input.bytes_mut().is_empty() {
            input.bytes_mut().push(0);
        }
        let is_splice = state.rand_mut().coinflip(SPLICE_CHANCE)
            && SpliceMutator::new().mutate(state, input)? == MutationResult::Mutated;
        if self.is_for_files || !is_splice {
            self.mutator.mutate(state, input)?;
        }
        input.bytes_mut().truncate(state.max_size());
        Ok(match (self.is_for_files, is_splice) {
            (true, true) => "splice",
            (true, false) => "havoc",
            (false, true) => "document-splice",
            (false, false) => "document-havoc",
        })
    }
}

pub fn mutate_raw(state: &mut State, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
    bytes.resize(bytes.len().clamp(4, MOST_RAW_BYTES), 0);
    let mut input = BytesInput::new(bytes);
    HavocScheduledMutator::new(havoc_mutations_no_crossover()).mutate(state, &mut input)?;
    Ok(input.into_inner())
}

/// Mutates what an action brings along in a file or on the clipboard.
pub fn mutate_contents(state: &mut State, bytes: &mut Vec<u8>) -> Result<()> {
    let mut input = BytesInput::new(std::mem::take(bytes));
    let mutations = havoc_mutations_no_crossover();
    HavocScheduledMutator::with_max_stack_pow(mutations, DOCUMENT_STACKING)
        .mutate(state, &mut input)?;
    *bytes = input.into_inner();
    bytes.truncate(limits::CONTENTS);
    Ok(())
}
