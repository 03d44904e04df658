//! JavaScript's regular expressions.
//!
//! oxc parses a pattern into a `tree`. A concrete text is searched by our own `matcher`, since a script's
//! pattern may backtrack without end and no crate with JavaScript's rules can be stopped. For a symbolic
//! text, `translate` writes the pattern in the syntax of the constraint language.

mod matcher;
mod translate;
mod tree;

use oxc_allocator::Allocator;
use oxc_regular_expression::{LiteralParser, Options};

pub use matcher::{Exhausted, Groups};
use tree::{Builder, Node};

/// The parser recurses for each of these brackets.
const MOST_BRACKETS: usize = 10_000;

pub struct Regex {
    pub source: String,
    pub flags: String,
    /// That of each group, from group 1.
    pub names: Vec<Option<String>>,
    /// In the constraint language, which has no lookaround and no back references.
    pub translation: Option<String>,
    tree: Node,
}

pub enum Refusal {
    Invalid(String),
    Unsupported(&'static str),
}

impl Regex {
    pub fn new(source: &str, flags: &str) -> Result<Self, Refusal> {
        if source.matches(['(', '[']).count() > MOST_BRACKETS {
            return Err(Refusal::Unsupported(
                "a regular expression with so many brackets",
            ));
        }
        let allocator = Allocator::default();
        let parsed =
            LiteralParser::new(&allocator, source, Some(flags), Options::default()).parse();
        let pattern = parsed.map_err(|error| Refusal::Invalid(error.message.to_string()))?;
        let mut builder = Builder {
            flags,
            names: Vec::new(),
        };
        let tree = builder
            .disjunction(&pattern.body)
            .map_err(Refusal::Unsupported)?;
        let mut sorted: Vec<_> = flags.chars().collect();
        sorted.sort_unstable();
        Ok(Self {
            source: source.into(),
            flags: sorted.into_iter().collect(),
            names: builder.names,
            translation: translate::pattern(&tree, flags.contains('y')),
            tree,
        })
    }

    pub fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    /// The first match from a position on. It gives up once the run has taken `most_steps`.
    pub fn find(
        &self,
        text: &[u16],
        start: usize,
        most_steps: u64,
    ) -> Result<Option<Groups>, Exhausted> {
        let last = if self.has('y') { start } else { text.len() };
        let mut matcher = matcher::Matcher {
            text,
            groups: vec![None; self.names.len() + 1],
            is_unicode: self.has('u') || self.has('v'),
            ignores_case: self.has('i'),
            names: &self.names,
            most_steps,
        };
        for position in start..=last.min(text.len()) {
            if matcher.is_match_at(&self.tree, position)? {
                return Ok(Some(matcher.groups));
            }
        }
        Ok(None)
    }
}
