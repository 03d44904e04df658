//! The parts of a test case that can be varied.

use std::ops::Range;

use pixelfuzz_harness::case::{Action, TestCase};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SymbolicInput {
    /// Each with the index of the action that types it. A file has no action.
    pub pieces: Vec<(Option<usize>, Vec<u8>)>,
}

/// Some bytes of a piece.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub piece: usize,
    pub range: Range<usize>,
}

impl SymbolicInput {
    pub fn of_file(bytes: Vec<u8>) -> Self {
        Self {
            pieces: vec![(None, bytes)],
        }
    }

    /// The texts that are typed from one action on.
    pub fn typed_in(actions: &[Action], first: usize) -> Self {
        let piece = |(index, action): (usize, &Action)| match action {
            Action::Type(text) => Some((Some(index), text.clone().into_bytes())),
            _ => None,
        };
        Self {
            pieces: actions
                .iter()
                .enumerate()
                .skip(first)
                .filter_map(piece)
                .collect(),
        }
    }

    pub fn is_typed(&self) -> bool {
        self.first_action().is_some()
    }

    pub fn first_action(&self) -> Option<usize> {
        self.pieces.first()?.0
    }

    /// The case that it was taken from, with it in place.
    pub fn put_into(&self, case: &TestCase) -> TestCase {
        let mut actions = case.actions.clone();
        for (action, bytes) in &self.pieces {
            match action {
                Some(index) => {
                    actions[*index] = Action::Type(String::from_utf8_lossy(bytes).into());
                }
                None => return TestCase::of_input(bytes.clone()),
            }
        }
        case.with_actions(actions)
    }

    pub fn bytes(&self, span: &Span) -> &[u8] {
        self.pieces[span.piece]
            .1
            .get(span.range.clone())
            .unwrap_or_default()
    }

    /// With other bytes for each span, which may reach past the end. Returns nothing if two overlap,
    /// or if the result cannot be typed.
    pub fn with(&self, mut changes: Vec<(Span, Vec<u8>)>) -> Option<Self> {
        changes.sort_by_key(|(span, _)| (span.piece, span.range.start));
        let overlaps = |pair: &[(Span, _)]| {
            pair[0].0.piece == pair[1].0.piece && pair[0].0.range.end > pair[1].0.range.start
        };
        if changes.windows(2).any(overlaps) {
            return None;
        }
        let mut result = self.clone();
        for (Span { piece, range }, new) in changes.into_iter().rev() {
            let bytes = &mut result.pieces[piece].1;
            bytes.splice(
                range.start.min(bytes.len())..range.end.min(bytes.len()),
                new,
            );
            if self.is_typed() {
                // That is where a C string ends.
                bytes.truncate(
                    bytes
                        .iter()
                        .position(|byte| *byte == 0)
                        .unwrap_or(bytes.len()),
                );
                str::from_utf8(bytes)
                    .ok()
                    .filter(|text| !text.is_empty() && !text.contains(char::is_control))?;
            }
        }
        Some(result)
    }

    /// Where some bytes are, in a piece that is there once so many actions have begun. A whole piece
    /// goes first, and then the last. A short part may be there by chance, unless it is an end.
    pub fn locate(&self, part: &[u8], actions: usize) -> Option<Span> {
        const SHORTEST_INNER_PART: usize = 3;
        let pieces = self.pieces.iter().enumerate().filter(|(_, (action, _))| {
            action.is_none_or(|index| index < actions) && !part.is_empty()
        });
        let found = pieces.filter_map(|(piece, (_, bytes))| {
            let is_telling = |start: usize| {
                part.len() >= SHORTEST_INNER_PART || start == 0 || start + part.len() == bytes.len()
            };
            let mut windows = bytes.windows(part.len()).enumerate();
            let (start, _) = windows
                .find(|(start, window)| window.eq_ignore_ascii_case(part) && is_telling(*start))?;
            Some((
                part.len() == bytes.len(),
                Span {
                    piece,
                    range: start..start + part.len(),
                },
            ))
        });
        found
            .max_by_key(|(is_whole, _)| *is_whole)
            .map(|(_, span)| span)
    }
}
