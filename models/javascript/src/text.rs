//! JavaScript's strings, which are sequences of UTF-16 code units.

use std::cell::{Cell, OnceCell};
use std::fmt::{self, Display};
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::rc::Rc;

use crate::meter;

/// In code units.
pub const LONGEST: usize = 1 << 26;
/// Up to this length, copying is cheaper than a node of a rope.
const SHORT: usize = 32;
const NODE_BYTES: usize = size_of::<Node>() + 32;

struct Node {
    length: usize,
    units: OnceCell<Box<[u16]>>,
    /// Until the units are needed. Scripts build long strings one character at a time.
    halves: Cell<Option<(Text, Text)>>,
    hash: Cell<u32>,
}

#[derive(Clone)]
pub struct Text(Rc<Node>);

impl Drop for Node {
    fn drop(&mut self) {
        meter::free(NODE_BYTES + self.units.get().map_or(0, |units| 2 * units.len()));
        // A rope may be millions of nodes deep.
        let mut pending = Vec::from_iter(self.halves.take());
        while let Some((left, right)) = pending.pop() {
            let owned = [left, right]
                .into_iter()
                .filter_map(|half| Rc::into_inner(half.0));
            pending.extend(owned.filter_map(|node| node.halves.take()));
        }
    }
}

impl Text {
    fn new(length: usize, units: OnceCell<Box<[u16]>>, halves: Option<(Self, Self)>) -> Self {
        meter::allocate(NODE_BYTES);
        Self(Rc::new(Node {
            length,
            units,
            halves: Cell::new(halves),
            hash: Cell::new(0),
        }))
    }

    pub fn len(&self) -> usize {
        self.0.length
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns nothing if the result would be too long.
    pub fn concat(&self, other: &Self) -> Option<Self> {
        Some(match self.len() + other.len() {
            _ if other.is_empty() => self.clone(),
            _ if self.is_empty() => other.clone(),
            ..=SHORT => [&self[..], &other[..]].concat().into(),
            length @ ..=LONGEST => {
                Self::new(length, OnceCell::new(), Some((self.clone(), other.clone())))
            }
            _ => return None,
        })
    }

    /// Compares it with a word of ASCII.
    pub fn is(&self, word: &str) -> bool {
        self.len() == word.len() && self.iter().copied().eq(word.bytes().map(u16::from))
    }

    /// Whether it has a part at a position.
    pub fn has_at(&self, part: &[u16], position: usize) -> bool {
        let rest = self.get(position..).filter(|rest| rest.len() >= part.len());
        rest.is_some_and(|rest| rest.starts_with(part))
    }

    /// As source code. Half of a surrogate pair can only be in a literal, where its escape means the same.
    pub fn to_source(&self) -> String {
        let mut source = String::new();
        for one in char::decode_utf16(self.iter().copied()) {
            match one {
                Ok(one) => source.push(one),
                Err(half) => source.extend([format!("\\u{:04x}", half.unpaired_surrogate())]),
            }
        }
        source
    }

    fn flatten(&self) -> Box<[u16]> {
        let (mut units, mut pending) = (Vec::with_capacity(self.len()), vec![self.clone()]);
        while let Some(text) = pending.pop() {
            match text.0.halves.take() {
                Some(halves) => {
                    meter::work(1);
                    pending.extend([halves.1.clone(), halves.0.clone()]);
                    text.0.halves.set(Some(halves));
                }
                None => units.extend_from_slice(&text),
            }
        }
        self.0.halves.take();
        counted(units)
    }
}

fn counted(units: Vec<u16>) -> Box<[u16]> {
    meter::allocate(2 * units.len());
    meter::scan(units.len());
    units.into()
}

impl Deref for Text {
    type Target = [u16];

    fn deref(&self) -> &[u16] {
        self.0.units.get_or_init(|| self.flatten())
    }
}

impl From<Vec<u16>> for Text {
    fn from(units: Vec<u16>) -> Self {
        Self::new(units.len(), counted(units).into(), None)
    }
}

impl From<&[u16]> for Text {
    fn from(units: &[u16]) -> Self {
        units.to_vec().into()
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        meter::work(text.len() / 4);
        text.encode_utf16().collect::<Vec<_>>().into()
    }
}

impl Display for Text {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        meter::work(self.len() / 4);
        out.write_str(&String::from_utf16_lossy(self))
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
            || (self.len() == other.len() && {
                meter::scan(self.len());
                self[..] == other[..]
            })
    }
}

impl Eq for Text {}

impl Hash for Text {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        if self.0.hash.get() == 0 {
            let mix = |hash: u32, unit: &u16| (hash ^ u32::from(*unit)).wrapping_mul(0x0100_0193);
            self.0
                .hash
                .set(self.iter().fold(0x811c_9dc5, mix) | 1 << 31);
        }
        hasher.write_u32(self.0.hash.get());
    }
}

/// Whether JavaScript counts a code unit as white space or as a line break.
pub fn is_space(unit: u16) -> bool {
    char::from_u32(unit.into())
        .is_some_and(|one| (one.is_whitespace() && one != '\u{85}') || one == '\u{feff}')
}
