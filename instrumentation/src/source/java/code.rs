//! The instructions of a method, and where its blocks begin.

use std::collections::BTreeSet;
use std::ops::Range;

use super::class::{Class, Method, Reader};

const TABLE_SWITCH: u8 = 170;
const LOOKUP_SWITCH: u8 = 171;
const WIDE: u8 = 196;
const INCREMENT: u8 = 132;

/// The operands of an instruction that hold distances to others: where each is, and where it leads.
type Jumps = Vec<(Range<usize>, usize)>;

/// The length of the instruction at an offset, and its jumps.
fn decode(code: &[u8], offset: usize) -> Option<(usize, Jumps)> {
    let word = |at: usize| Reader(code.get(at..)?).i32();
    let jump = |at: usize, size: usize| {
        let short = || Some(Reader(code.get(at..)?).u16()?.cast_signed().into());
        let distance = if size == 2 { short()? } else { word(at)? };
        Some((
            at..at + size,
            offset.checked_add_signed(distance.try_into().ok()?)?,
        ))
    };
    let (length, targets) = match code[offset] {
        153..=168 | 198 | 199 => (3, vec![jump(offset + 1, 2)?]),
        200 | 201 => (5, vec![jump(offset + 1, 4)?]),
        switch @ (TABLE_SWITCH | LOOKUP_SWITCH) => {
            let default = (offset + 1).next_multiple_of(4);
            let (count, step) = match switch {
                TABLE_SWITCH => (
                    word(default + 8)?
                        .checked_sub(word(default + 4)?)?
                        .checked_add(1)?,
                    4,
                ),
                _ => (word(default + 4)?, 8),
            };
            let count = usize::try_from(count).ok()?;
            let places = (0..count)
                .map(|case| default + 12 + step * case)
                .chain([default]);
            let end = default + 16 - step + step * count;
            (
                end - offset,
                places.map(|at| jump(at, 4)).collect::<Option<_>>()?,
            )
        }
        opcode => (plain_length(opcode, code.get(offset + 1))?, Vec::new()),
    };
    Some((length, targets))
}

fn plain_length(opcode: u8, next: Option<&u8>) -> Option<usize> {
    Some(match opcode {
        16 | 18 | 21..=25 | 54..=58 | 169 | 188 => 2,
        17 | 19 | 20 | INCREMENT | 178..=184 | 187 | 189 | 192 | 193 => 3,
        WIDE if next == Some(&INCREMENT) => 6,
        WIDE | 197 => 4,
        185 | 186 => 5,
        0..=195 => 1,
        _ => return None,
    })
}

/// What a method's code consists of.
pub struct Code {
    /// The bytes and the jumps of each instruction.
    pub instructions: Vec<(Range<usize>, Jumps)>,
    /// The offset at which each block begins, and its line or 0. Each new line begins a block too, since
    /// any call may throw.
    pub blocks: Vec<(usize, u32)>,
}

impl Code {
    pub fn of(class: &Class, method: &Method) -> Option<Self> {
        let table = class.attribute(&method.attributes, "LineNumberTable");
        let mut lines = table
            .and_then(|mut body| body.table::<2>())
            .unwrap_or_default();
        lines.sort_unstable();
        let handlers = method.handlers.iter().map(|[_, _, handler, _]| *handler);
        let starts = lines
            .iter()
            .map(|[start, _]| *start)
            .chain(handlers)
            .chain([0]);
        let mut leaders: BTreeSet<_> = starts.map(usize::from).collect();
        let (mut instructions, mut offset) = (Vec::new(), 0);
        while offset < method.code.len() {
            let (length, jumps) = decode(method.code, offset)?;
            let next = offset + length;
            leaders.extend(jumps.iter().flat_map(|(_, target)| [*target, next]));
            instructions.push((offset..next, jumps));
            offset = next;
        }
        let line_at = |offset: usize| {
            let before =
                &lines[..lines.partition_point(|[start, _]| usize::from(*start) <= offset)];
            before.last().map_or(0, |[_, line]| u32::from(*line))
        };
        let starts = instructions.iter().map(|(bytes, _)| bytes.start);
        let blocks = starts.filter(|start| leaders.contains(start));
        let blocks = blocks.map(|start| (start, line_at(start))).collect();
        (offset == method.code.len()).then_some(Self {
            instructions,
            blocks,
        })
    }
}
