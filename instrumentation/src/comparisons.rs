//! Collects the strings that the application compares with the C library's functions, as words to type.

use std::path::PathBuf;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use fnv::FnvHashSet;
use pixelfuzz_protocol::TYPED_BYTES;
use serde::{Deserialize, Serialize};

use crate::Runtime;
use crate::process::{self, Pid};

/// A shorter text would be a prefix of too many of a toolkit's own strings.
const SHORTEST_TYPED: usize = 3;

/// Two texts that the application has found to differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comparison {
    /// Tells one place in the code from another.
    pub site: u32,
    /// Each is cut off after 64 bytes.
    pub operands: [String; 2],
}

impl Runtime {
    /// From now on, notes the comparisons that the code of these files makes in a process and its
    /// copies.
    pub fn note_comparisons(&self, process: Pid, files: &[PathBuf]) {
        let mut mappings = process::code(process);
        mappings.retain(|one| files.contains(&one.path));
        // Setting breakpoints splits a file's code into several mappings.
        let mut ranges = mappings
            .chunk_by(|one, next| one.range.end == next.range.start)
            .map(|run| [run[0].range.start, run[run.len() - 1].range.end]);
        for cells in &self.shared().own_code {
            for (cell, address) in cells.iter().zip(ranges.next().unwrap_or_default()) {
                cell.store(usize::try_from(address).unwrap_or(0), SeqCst);
            }
        }
    }

    /// Notes anyone's comparisons with this text too, until the next call. A plain word is left out,
    /// as it may well be the name of a signal or a property.
    pub fn set_typed(&self, text: &str) {
        let mut kept = text.bytes().take(TYPED_BYTES);
        let is_plain = kept.all(|byte| !byte.is_ascii_digit());
        let counts = text.len() >= SHORTEST_TYPED && !is_plain;
        let bytes = if counts { text.as_bytes() } else { &[] };
        self.shared().typed.set(bytes);
    }

    /// The comparisons that have failed since the last call, in order and without repeats.
    pub fn take_comparisons(&self) -> Vec<Comparison> {
        let shared = self.shared();
        let log: Vec<_> = shared.operands.bytes().collect();
        if !log.is_empty() {
            shared.operands.set(&[]);
            for count in &shared.noted {
                count.store(0, Relaxed);
            }
        }
        let parts: Vec<_> = log.split(|byte| *byte == 0).collect();
        let text = |bytes: &[u8]| {
            let text = str::from_utf8(bytes).ok()?;
            (!text.contains(char::is_control)).then(|| text.to_owned())
        };
        let comparison = |&[site, one, other]: &[&[u8]; 3]| {
            Some(Comparison {
                site: site.iter().fold(0, |sum, byte| sum << 8 | u32::from(*byte)),
                operands: [text(one)?, text(other)?],
            })
        };
        let mut seen = FnvHashSet::default();
        let entries = parts.as_chunks().0.iter();
        let distinct = entries.filter(|entry| seen.insert(*entry));
        distinct.filter_map(comparison).collect()
    }
}
