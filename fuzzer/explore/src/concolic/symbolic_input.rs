//! The bytes of a test case that the solver may change.

use std::ops::Range;

use pixelfuzz_harness::case::{Action, TestCase};

/// The texts that a test case types, or the contents of its file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SymbolicInput {
    /// Each text with the index of the action that types it. A file is one piece without an action.
    pub pieces: Vec<(Option<usize>, Vec<u8>)>,
}

/// A range of bytes in one piece of an input.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    /// The index of the piece.
    pub piece: usize,
    /// The offsets within the piece.
    pub range: Range<usize>,
}

impl Span {
    pub(super) fn new(piece: usize, range: Range<usize>) -> Self {
        Self { piece, range }
    }
}

impl SymbolicInput {
    /// Makes the whole contents of a file symbolic.
    pub fn of_file(bytes: Vec<u8>) -> Self {
        Self {
            pieces: vec![(None, bytes)],
        }
    }

    /// Makes the texts symbolic that are typed by the action at index `first` and by later ones.
    pub fn typed_in(actions: &[Action], first: usize) -> Self {
        let piece = |(index, action): (usize, &Action)| match action.typing() {
            Action::Type(text) => Some((Some(index), text.clone().into_bytes())),
            _ => None,
        };
        let later = actions.iter().enumerate().skip(first);
        let pieces = later.filter_map(piece).collect();
        Self { pieces }
    }

    /// Whether the input is typed text, and not a file.
    pub fn is_typed(&self) -> bool {
        self.first_action().is_some()
    }

    /// Returns the index of the action that types the first piece.
    pub fn first_action(&self) -> Option<usize> {
        self.pieces.first()?.0
    }

    /// Returns a copy of the original test case with this input's bytes in it.
    pub fn put_into(&self, case: &TestCase) -> TestCase {
        let mut actions = case.actions.clone();
        for (action, bytes) in &self.pieces {
            match action {
                Some(index) => {
                    *actions[*index].typing_mut() =
                        Action::Type(String::from_utf8_lossy(bytes).into());
                }
                None => return TestCase::of_input(bytes.clone()),
            }
        }
        case.with_actions(actions)
    }

    pub(super) fn bytes(&self, span: &Span) -> &[u8] {
        let (_, bytes) = &self.pieces[span.piece];
        bytes.get(span.range.clone()).unwrap_or_default()
    }

    /// Returns a copy with the bytes of each span replaced. A span may reach past the end. Returns
    /// `None` if two spans overlap, or if the result cannot be typed.
    pub(super) fn with(&self, mut changes: Vec<(Span, Vec<u8>)>) -> Option<Self> {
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
            let length = bytes.len();
            bytes.splice(range.start.min(length)..range.end.min(length), new);
            if self.is_typed() {
                // The target would see the text end at its first zero byte.
                let end = bytes.iter().position(|byte| *byte == 0);
                bytes.truncate(end.unwrap_or(bytes.len()));
                str::from_utf8(bytes)
                    .ok()
                    .filter(|text| !text.is_empty() && !text.contains(char::is_control))?;
            }
        }
        Some(result)
    }

    /// Finds `part` in the pieces that the first `actions` actions have typed. It prefers a piece
    /// that matches as a whole, and then the last piece. A short part counts only at either end of
    /// a piece, because it could be in the middle by chance.
    pub(super) fn locate(&self, part: &[u8], actions: usize) -> Option<Span> {
        const SHORTEST_INNER_PART: usize = 3;
        let pieces = self.pieces.iter().enumerate().filter(|(_, (action, _))| {
            action.is_none_or(|index| index < actions) && !part.is_empty()
        });
        let found = pieces.filter_map(|(piece, (_, bytes))| {
            let is_significant = |start: usize| {
                part.len() >= SHORTEST_INNER_PART || start == 0 || start + part.len() == bytes.len()
            };
            let mut windows = bytes.windows(part.len()).enumerate();
            let (start, _) = windows.find(|(start, window)| {
                window.eq_ignore_ascii_case(part) && is_significant(*start)
            })?;
            let span = Span::new(piece, start..start + part.len());
            Some((part.len() == bytes.len(), span))
        });
        found
            .max_by_key(|(is_whole, _)| *is_whole)
            .map(|(_, span)| span)
    }
}
