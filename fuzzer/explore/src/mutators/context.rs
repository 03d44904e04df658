//! What a mutation may use besides the actions that it changes.

use pixelfuzz_harness::case::Action;

use crate::rng::Rng;
use crate::words::Vocabulary;

pub struct Context<'a> {
    /// The actions of another queue entry.
    pub other: &'a [Action],
    pub rng: &'a mut Rng,
    pub vocabulary: &'a mut Vocabulary,
}
