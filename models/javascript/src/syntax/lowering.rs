//! The state of a lowering, and the small trees that it builds itself.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use oxc_span::Span;

use super::tree::{Block, Expression, Kind, Pattern, Site, Uses};
use crate::text::Text;

/// All that walks the tree recurses.
const DEEPEST: usize = 10_000;
const MOST_INTERNED: usize = 100_000;

thread_local! {
    static INTERNED: RefCell<HashMap<String, Text>> = RefCell::default();
}

/// Equal names that share their memory are quick to compare.
pub fn intern(name: &str) -> Text {
    INTERNED.with_borrow_mut(|all| {
        if let Some(known) = all.get(name) {
            return known.clone();
        }
        if all.len() == MOST_INTERNED {
            all.clear();
        }
        all.entry(name.into()).or_insert(name.into()).clone()
    })
}

/// Where a source comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    File,
    /// A string that the script has made into code, at this line.
    Generated(u32),
    Library,
}

/// What is collected for the function that is being lowered.
#[derive(Default)]
pub struct Context {
    pub variables: Vec<Text>,
    pub uses: Uses,
    pub is_function: bool,
    pub is_strict: bool,
}

pub struct Lowering {
    pub source: Rc<str>,
    origin: Origin,
    first_id: u32,
    line_starts: Vec<usize>,
    depth: usize,
    pub too_deep_at: Option<usize>,
    pub context: Context,
    /// The innermost block, which takes the declarations.
    pub block: Block,
    /// The labels of the statement that comes next.
    pub labels: Vec<Text>,
    pub is_in_static_member: bool,
    pub mentioned: HashSet<String>,
}

impl Lowering {
    pub fn new(source: &str, origin: Origin) -> Self {
        let mut hasher = fnv::FnvHasher::default();
        (source, origin).hash(&mut hasher);
        Self {
            source: source.into(),
            origin,
            first_id: u32::try_from(hasher.finish() >> 32).unwrap_or_default(),
            line_starts: source.match_indices('\n').map(|(at, _)| at + 1).collect(),
            depth: 0,
            too_deep_at: None,
            context: Context::default(),
            block: Block::default(),
            labels: Vec::new(),
            is_in_static_member: false,
            mentioned: HashSet::new(),
        }
    }

    pub fn site(&self, span: Span) -> Site {
        let line = match self.origin {
            Origin::File => {
                let above = self
                    .line_starts
                    .partition_point(|start| *start <= span.start as usize);
                u32::try_from(above + 1).unwrap_or(u32::MAX)
            }
            Origin::Generated(line) => line,
            Origin::Library => 0,
        };
        Site {
            line,
            id: self.first_id ^ span.start.wrapping_mul(0x9e37_79b1) ^ span.end,
        }
    }

    /// Goes one level down. Returns nothing if that is too deep.
    pub fn nested<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth == DEEPEST {
            self.too_deep_at.get_or_insert(span.start as usize);
            return None;
        }
        self.depth += 1;
        let lowered = lower(self);
        self.depth -= 1;
        Some(lowered)
    }

    pub fn at(&self, span: Span, kind: Kind) -> Expression {
        Expression {
            site: self.site(span),
            kind,
        }
    }

    /// Reads a variable.
    pub fn name(&mut self, span: Span, name: &str) -> Expression {
        self.context.uses.this |= matches!(name, "this" | "eval");
        self.context.uses.arguments |= matches!(name, "arguments" | "eval");
        if self.origin == Origin::File && !self.mentioned.contains(name) {
            self.mentioned.insert(name.into());
        }
        self.at(span, Kind::Name(intern(name)))
    }

    /// Sets a variable.
    pub fn binding(&self, span: Span, name: &str) -> Pattern {
        Pattern::Target(self.at(span, Kind::Name(intern(name))))
    }

    pub fn word(&self, span: Span, word: &str) -> Expression {
        self.at(span, Kind::Text(intern(word)))
    }

    pub fn property(&self, span: Span, object: Expression, name: &str) -> Expression {
        self.at(
            span,
            Kind::Member(object.into(), self.word(span, name).into()),
        )
    }

    /// Calls a function on `this`.
    pub fn call_on_this(
        &mut self,
        span: Span,
        function: Expression,
        mut arguments: Vec<Expression>,
    ) -> Expression {
        arguments.insert(0, self.name(span, "this"));
        self.at(
            span,
            Kind::Call(self.property(span, function, "call").into(), arguments),
        )
    }

    pub fn call_named(&mut self, span: Span, name: &str, argument: Expression) -> Expression {
        let callee = self.name(span, name);
        self.at(span, Kind::Call(callee.into(), vec![argument]))
    }
}
