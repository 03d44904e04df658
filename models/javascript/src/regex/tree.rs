//! The tree of a regular expression, with its flags worked in.

use std::ops::Range;

use oxc_regular_expression::ast::{self, CharacterClassEscapeKind as Escape, Term};
use regex_syntax::hir::{Class, HirKind};

const LAST: u32 = 0x10_ffff;
const DIGITS: &[(u32, u32)] = &[(0x30, 0x39)];
pub const WORD: &[(u32, u32)] = &[(0x30, 0x39), (0x41, 0x5a), (0x5f, 0x5f), (0x61, 0x7a)];
pub const LINE_BREAKS: &[(u32, u32)] = &[(0x0a, 0x0a), (0x0d, 0x0d), (0x2028, 0x2029)];
const SPACES: &[(u32, u32)] = &[
    (0x09, 0x0d),
    (0x20, 0x20),
    (0xa0, 0xa0),
    (0x1680, 0x1680),
    (0x2000, 0x200a),
    (0x2028, 0x2029),
    (0x202f, 0x202f),
    (0x205f, 0x205f),
    (0x3000, 0x3000),
    (0xfeff, 0xfeff),
];

/// From the first code of each to its last.
type Ranges = Vec<(u32, u32)>;

pub struct Set {
    pub ranges: Ranges,
    pub is_negated: bool,
    pub ignores_case: bool,
}

pub struct Repeat {
    pub body: Node,
    pub least: u64,
    pub most: Option<u64>,
    pub is_greedy: bool,
    /// The groups in its body, which each round clears.
    pub groups: Range<usize>,
}

pub enum Node {
    Set(Set),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Repeat(Box<Repeat>),
    Group(usize, Box<Node>),
    /// Each of these two says whether a line break counts too.
    Start(bool),
    End(bool),
    /// Whether there must be a word boundary, or must be none.
    Boundary(bool),
    Look {
        body: Box<Node>,
        is_behind: bool,
        is_wanted: bool,
    },
    Reference(usize),
    NamedReference(String),
}

/// An error names what is not supported.
type Result<T> = std::result::Result<T, &'static str>;

pub struct Builder<'a> {
    pub flags: &'a str,
    pub names: Vec<Option<String>>,
}

/// Takes ranges that are in order.
fn complement(ranges: &[(u32, u32)]) -> Ranges {
    let starts = [0]
        .into_iter()
        .chain(ranges.iter().map(|range| range.1 + 1));
    let ends = ranges.iter().map(|range| range.0).chain([LAST + 1]);
    starts
        .zip(ends)
        .filter(|(start, end)| start < end)
        .map(|(start, end)| (start, end - 1))
        .collect()
}

fn escape(kind: Escape) -> Ranges {
    match kind {
        Escape::D => DIGITS.into(),
        Escape::S => SPACES.into(),
        Escape::W => WORD.into(),
        Escape::NegativeD => complement(DIGITS),
        Escape::NegativeS => complement(SPACES),
        Escape::NegativeW => complement(WORD),
    }
}

fn property(escape: &ast::UnicodePropertyEscape) -> Result<Ranges> {
    match regex_syntax::parse(&escape.to_string())
        .as_ref()
        .map(regex_syntax::hir::Hir::kind)
    {
        Ok(HirKind::Class(Class::Unicode(class))) => Ok(class
            .iter()
            .map(|range| (range.start().into(), range.end().into()))
            .collect()),
        _ => Err("this Unicode property in a regular expression"),
    }
}

fn class(class: &ast::CharacterClass) -> Result<Ranges> {
    use ast::CharacterClassContents as Part;
    let mut ranges = Vec::new();
    for part in &class.body {
        match (part, class.kind) {
            (Part::Character(one), ast::CharacterClassContentsKind::Union) => {
                ranges.push((one.value, one.value));
            }
            (Part::CharacterClassRange(range), _) => {
                ranges.push((range.min.value, range.max.value));
            }
            (Part::CharacterClassEscape(one), ast::CharacterClassContentsKind::Union) => {
                ranges.extend(escape(one.kind));
            }
            (Part::UnicodePropertyEscape(one), ast::CharacterClassContentsKind::Union) => {
                ranges.extend(property(one)?);
            }
            _ => return Err("an operation on sets in a regular expression"),
        }
    }
    Ok(ranges)
}

impl Builder<'_> {
    pub fn disjunction(&mut self, all: &ast::Disjunction) -> Result<Node> {
        let sequence = |one: &ast::Alternative| {
            let terms: Result<_> = one.body.iter().map(|term| self.term(term)).collect();
            terms.map(Node::Sequence)
        };
        all.body
            .iter()
            .map(sequence)
            .collect::<Result<_>>()
            .map(Node::Choice)
    }

    fn set(&self, ranges: Ranges, is_negated: bool) -> Node {
        Node::Set(Set {
            ranges,
            is_negated,
            ignores_case: self.flags.contains('i'),
        })
    }

    fn term(&mut self, term: &Term) -> Result<Node> {
        use ast::BoundaryAssertionKind as Boundary;
        use ast::LookAroundAssertionKind as Look;
        Ok(match term {
            Term::Character(one) => self.set(vec![(one.value, one.value)], false),
            Term::Dot(_) if self.flags.contains('s') => self.set(vec![(0, LAST)], false),
            Term::Dot(_) => self.set(LINE_BREAKS.into(), true),
            Term::CharacterClassEscape(one) => self.set(escape(one.kind), false),
            Term::UnicodePropertyEscape(one) => self.set(property(one)?, false),
            Term::CharacterClass(one) => self.set(class(one)?, one.negative),
            Term::BoundaryAssertion(assertion) => match assertion.kind {
                Boundary::Start => Node::Start(self.flags.contains('m')),
                Boundary::End => Node::End(self.flags.contains('m')),
                kind => Node::Boundary(kind == Boundary::Boundary),
            },
            Term::LookAroundAssertion(look) => Node::Look {
                body: self.disjunction(&look.body)?.into(),
                is_behind: matches!(look.kind, Look::Lookbehind | Look::NegativeLookbehind),
                is_wanted: matches!(look.kind, Look::Lookahead | Look::Lookbehind),
            },
            Term::Quantifier(repeat) => {
                let (first, body) = (self.names.len() + 1, self.term(&repeat.body)?);
                let groups = first..self.names.len() + 1;
                Node::Repeat(
                    Repeat {
                        body,
                        least: repeat.min,
                        most: repeat.max,
                        is_greedy: repeat.greedy,
                        groups,
                    }
                    .into(),
                )
            }
            Term::CapturingGroup(group) => {
                self.names.push(group.name.map(|name| name.to_string()));
                Node::Group(self.names.len(), self.disjunction(&group.body)?.into())
            }
            Term::IgnoreGroup(group) if group.modifiers.is_some() => {
                return Err("a flag inside a regular expression");
            }
            Term::IgnoreGroup(group) => self.disjunction(&group.body)?,
            Term::IndexedReference(reference) => Node::Reference(reference.index as usize),
            Term::NamedReference(reference) => Node::NamedReference(reference.name.to_string()),
        })
    }
}
