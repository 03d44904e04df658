//! The comparisons and sinks that a watch can observe, and what it reports about each.

use serde::{Deserialize, Serialize};

/// An instruction in the application's own code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Site {
    /// 0 for the executable, and then the libraries that are covered.
    pub file: u8,
    /// From that file's load address.
    pub offset: u32,
}

/// How two numbers are compared. A condition and its negation count as the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs)]
pub enum Order {
    Equal,
    Less,
    AtMost,
}

/// What a comparison of two texts tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Relation {
    /// That they are equal.
    Equal,
    /// That one begins with the other.
    Prefix,
    /// That the first ends with the second.
    Suffix,
    /// That the first has the second in it.
    Part,
    /// That the first matches a regular expression in Perl's syntax.
    Perl,
    /// The same in POSIX's extended syntax.
    Extended,
    /// The same in its basic one.
    Basic,
}

/// How a number is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs)]
pub enum Notation {
    Decimal,
    Hexadecimal,
    Real,
}

/// A comparison or a parse that the application has made, with its operands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs)]
pub enum Check {
    /// Only the low `bits` of each side can be set.
    Integers {
        order: Order,
        bits: u8,
        is_signed: bool,
        sides: [u64; 2],
    },
    Reals {
        order: Order,
        sides: [f64; 2],
    },
    /// Each side is cut off after 255 bytes.
    Texts {
        relation: Relation,
        ignores_case: bool,
        sides: [Vec<u8>; 2],
    },
    /// It has read a number from the start of this text.
    Reading {
        notation: Notation,
        text: Vec<u8>,
    },
}

/// One hit of a site.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct Observation {
    pub site: Site,
    /// How many actions had begun.
    pub actions: usize,
    pub check: Check,
}

/// Which sites are watched.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs)]
pub enum Focus {
    AllBut(Vec<Site>),
    Only(Vec<Site>),
}

/// An interpreter into which text can be injected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[expect(missing_docs)]
pub enum Sink {
    Shell,
    Sql,
    Markup,
    Format,
}

/// What the operands of a site mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// The flag says whether they are signed.
    Integers(Order, bool),
    /// Whether they have no bit in common.
    Bits,
    Reals(Order),
    /// The flag says whether case is ignored.
    Texts(Relation, bool),
    /// An integer is parsed from the first operand. The second is the radix.
    ParseInteger,
    Reading(Notation),
    /// The second operand is the format of `sscanf`.
    Scan,
    /// A hook of `CmpLog`, whose order is in the code before its call.
    Hook,
    Sink(Sink),
}
