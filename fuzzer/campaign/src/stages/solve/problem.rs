//! An input whose texts or bytes are to be solved for.

use libafl::inputs::HasMutatorBytes;
use pixelfuzz_explore::concolic::SymbolicInput;

use crate::input::Input;

/// An entry's own texts are the last few among its last actions.
const MOST_TEXTS: usize = 3;
const LAST_ACTIONS: usize = 12;

#[derive(Clone)]
pub struct Problem {
    pub input: Input,
    /// The parts of it that may change.
    pub symbols: SymbolicInput,
    /// The same branch is solved anew in each context. It is 0 unless the input fills in a form.
    pub context: usize,
}

impl Problem {
    /// The problem of a queue entry: all its bytes, or the texts that it types last.
    pub fn of_entry(input: Input, is_bytes: bool) -> Self {
        let actions = &input.case.actions;
        let mut symbols = if is_bytes {
            SymbolicInput::of_file(input.mutator_bytes().to_vec())
        } else {
            SymbolicInput::typed_in(actions, actions.len().saturating_sub(LAST_ACTIONS))
        };
        (symbols.pieces).drain(..symbols.pieces.len().saturating_sub(MOST_TEXTS));
        Self {
            input,
            symbols,
            context: 0,
        }
    }

    /// The same problem, with other values for its parts.
    pub fn with(&self, symbols: SymbolicInput) -> Self {
        Self {
            input: self.input.with_case(symbols.put_into(&self.input.case)),
            symbols,
            context: self.context,
        }
    }

    /// The index of the first action that may change.
    pub fn first_action(&self) -> usize {
        self.symbols.first_action().unwrap_or(0)
    }
}
