//! Regular expressions.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use regex_automata::nfa::thompson::{self, NFA, pikevm::PikeVM};
use regex_automata::util::captures::Captures;
use regex_syntax::hir::{Class, Hir, HirKind};

/// So many stay compiled, each of so many bytes at most.
const KEPT: usize = 256;
const LARGEST: usize = 1 << 20;

/// The last line of a regex crate's error, without the excerpt of the pattern above it.
pub fn cause_of(error: impl std::fmt::Display) -> String {
    let text = error.to_string();
    text.rsplit("error: ").next().unwrap_or_default().to_owned()
}

/// Whether the operators that take a regular expression accept this one.
pub fn is_pattern(source: &str) -> bool {
    Pattern::of(source).is_ok()
}

/// A short text that a pattern is likely to match. It ignores assertions such as `^`.
fn example(tree: &Hir) -> String {
    let plain = || ('a'..='z').chain('1'..='9').chain(' '..='~');
    match tree.kind() {
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into(),
        HirKind::Class(Class::Unicode(class)) => {
            let has = |one: &char| {
                class
                    .iter()
                    .any(|range| (range.start()..=range.end()).contains(one))
            };
            let first = class
                .ranges()
                .first()
                .map(regex_syntax::hir::ClassUnicodeRange::start);
            plain().find(has).or(first).into_iter().collect()
        }
        HirKind::Repetition(repeated) => example(&repeated.sub).repeat(repeated.min as usize),
        HirKind::Alternation(choices) => choices.first().map(example).unwrap_or_default(),
        other => other.subs().iter().map(example).collect(),
    }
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

    pub fn example(&self) -> String {
        example(&self.tree)
    }

    /// Its first few matches in a text, with their groups.
    pub fn matches(&self, text: &str, most: usize) -> Vec<Captures> {
        let cache = &mut self.machine.create_cache();
        self.machine.captures_iter(cache, text).take(most).collect()
    }

    /// The bytes that a group of its first match covers. Group 0 is the whole match.
    pub fn group(&self, text: &str, group: i64) -> Option<std::ops::Range<usize>> {
        let found = self.matches(text, 1).pop()?;
        Some(found.get_group(group.try_into().ok()?)?.range())
    }

    /// Whether it matches anywhere in a text.
    pub fn is_in(&self, text: &str) -> bool {
        self.machine
            .is_match(&mut self.machine.create_cache(), text)
    }
}
