//! Regular expressions.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use regex_automata::nfa::thompson::{self, NFA, pikevm::PikeVM};
use regex_syntax::hir::Hir;

/// So many stay compiled, each of so many bytes at most.
const KEPT: usize = 256;
const LARGEST: usize = 1 << 20;

/// The last line of a regex crate's error, without the excerpt of the pattern above it.
pub fn cause_of(error: impl std::fmt::Display) -> String {
    let text = error.to_string();
    text.rsplit("error: ").next().unwrap_or_default().to_owned()
}

pub struct Pattern {
    pub tree: Hir,
    machine: PikeVM,
}

thread_local! {
    static COMPILED: RefCell<HashMap<String, Rc<Pattern>>> = RefCell::default();
}

impl Pattern {
    /// An error is a cause in one line.
    pub fn of(source: &str) -> Result<Rc<Self>, String> {
        COMPILED.with_borrow_mut(|all| {
            if !all.contains_key(source) {
                if all.len() == KEPT {
                    all.clear();
                }
                let compiled = Self::compile(source).map_err(cause_of)?;
                all.insert(source.into(), Rc::new(compiled));
            }
            Ok(all[source].clone())
        })
    }

    fn compile(source: &str) -> Result<Self, Box<dyn std::error::Error>> {
        let tree = regex_syntax::parse(source)?;
        let options = thompson::Config::new().nfa_size_limit(Some(LARGEST));
        let mut compiler = thompson::Compiler::new();
        let automaton = compiler.configure(options).build_from_hir(&tree)?;
        let machine = PikeVM::new_from_nfa(automaton)?;
        Ok(Self { tree, machine })
    }

    pub fn automaton(&self) -> &NFA {
        self.machine.get_nfa()
    }

    /// Whether it matches anywhere in a text.
    pub fn is_in(&self, text: &str) -> bool {
        self.machine
            .is_match(&mut self.machine.create_cache(), text)
    }
}
