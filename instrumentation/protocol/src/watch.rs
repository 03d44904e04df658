//! The layout of a watch, a shared segment with instructions to stop at and a log of what they work on.

use core::sync::atomic::{AtomicBool, AtomicU8};

use crate::Text;

/// The word that every injection probe contains.
pub const PROBE_MARK: &str = "pixelfuzzprobe";

/// A number that is worked out as an address is: from two registers and a constant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Word {
    /// The constant.
    pub displacement: i32,
    /// 1 plus a general register's index in the signal context, [`Self::VECTOR`] plus the number of
    /// a vector register, or 0 for none.
    pub base: u8,
    /// Another register, which is multiplied by `scale`.
    pub index: u8,
    /// See `index`.
    pub scale: u8,
    /// By how many bits the sum is shifted to the right, as for `ah`.
    pub shift: u8,
    /// How many bytes count.
    pub width: u8,
    /// 1 if the sum is the address of the value, and 0 if it is the value.
    pub is_loaded: u8,
}

impl Word {
    /// The first vector register.
    pub const VECTOR: u8 = 32;
}

/// What an [`Operand`] is. No target is trusted to leave an `enum` valid.
pub mod shape {
    /// The value itself. The log has eight bytes of it.
    pub const NUMBER: u8 = 0;
    /// The value points to bytes, which end with a zero or at the length.
    pub const STRING: u8 = 1;
    /// They end only at the length.
    pub const BYTES: u8 = 2;
    /// As [`STRING`], in UTF-16. The log has `?` for all but ASCII.
    pub const WIDE: u8 = 3;
    /// The value points to the data of a `QString` of Qt 5.
    pub const QT_5: u8 = 4;
    /// It points to a `regex_t`. The log has a byte of flags, and then the pattern.
    pub const REGEX: u8 = 5;
}

/// Something that an instruction or a function works on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Operand {
    /// One of [`shape`].
    pub shape: u8,
    /// The number, or the address of the text.
    pub value: Word,
    /// The greatest length of a text.
    pub length: Word,
}

/// An instruction to stop at.
#[repr(C)]
pub struct Trap {
    /// Its address in the process.
    pub address: usize,
    /// What is logged.
    pub operands: [Operand; 2],
    /// The byte that the breakpoint replaces.
    pub original: u8,
    /// How often it has been reached since it was armed.
    pub hits: AtomicU8,
}

/// The start of the segment. The traps follow it, by ascending address.
#[repr(C)]
pub struct WatchHeader {
    /// How many traps there are.
    pub traps: usize,
    /// The start and end of the ranges of code that contain them. The rest are empty.
    pub ranges: [[usize; 2]; 32],
    /// The address of a `CmpLog` build's pointer to its map, without which it calls no hook, or 0.
    pub cmplog_pointer: usize,
    /// After so many hits a trap is taken away. With 0 it stays, and logs only what has [`PROBE_MARK`].
    pub most_hits: u8,
    /// Whether any trap has been taken away.
    pub is_spent: AtomicBool,
    /// For each hit: four bytes with the trap's index, and for each operand two with its length, and then it.
    pub log: Text<{ 4 << 20 }>,
}
