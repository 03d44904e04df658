//! AFL's havoc on the bytes of a raw test case.

use libafl::inputs::BytesInput;
use libafl::mutators::{HavocScheduledMutator, Mutator, havoc_mutations_no_crossover};

use crate::campaign::State;

/// Only their hash matters, so more bytes bring nothing.
const MOST_BYTES: usize = 1024;

pub fn havoc(state: &mut State, mut bytes: Vec<u8>) -> Result<Vec<u8>, libafl::Error> {
    // Havoc has nothing to work on in an empty file.
    bytes.resize(bytes.len().clamp(4, MOST_BYTES), 0);
    let mut input = BytesInput::new(bytes);
    HavocScheduledMutator::new(havoc_mutations_no_crossover()).mutate(state, &mut input)?;
    Ok(input.into_inner())
}
