//! The nested pieces of an input's files, and the files that some of those pieces make.

use pixelfuzz_models::nesting;
use pixelfuzz_models::reduce::subtree_ends;

use super::inputs::{Files, lines_of};

/// A line, or the lines that open and close a block.
pub struct Piece {
    pub file: usize,
    pub lines: Vec<usize>,
    pub depth: usize,
    /// The index after the last piece that belongs to it.
    pub end: usize,
    pub parent: Option<usize>,
}

pub struct Outline<'a> {
    pub files: &'a Files,
    /// The lines of each file.
    lines: Vec<Vec<&'a [u8]>>,
    pub pieces: Vec<Piece>,
}

fn indentation(line: &[u8]) -> usize {
    line.iter().take_while(|byte| b" \t".contains(byte)).count()
}

impl<'a> Outline<'a> {
    pub fn of(files: &'a Files) -> Self {
        let lines = files.iter().map(|(_, bytes)| lines_of(bytes).collect());
        let (lines, mut pieces): (Vec<Vec<_>>, _) = (lines.collect(), Vec::<Piece>::new());
        for (file, lines) in lines.iter().enumerate() {
            let (own, first) = (nesting::pieces(lines), pieces.len());
            let ends = subtree_ends(&own.iter().map(|piece| piece.depth).collect::<Vec<_>>());
            let mut open = Vec::<usize>::new();
            for (piece, end) in own.into_iter().zip(ends) {
                open.retain(|outer| pieces[*outer].end > pieces.len());
                pieces.push(Piece {
                    file,
                    lines: piece.lines,
                    depth: open.len(),
                    end: first + end,
                    parent: open.last().copied(),
                });
                open.push(pieces.len() - 1);
            }
        }
        Self {
            files,
            lines,
            pieces,
        }
    }

    pub fn depths(&self) -> Vec<usize> {
        self.pieces.iter().map(|piece| piece.depth).collect()
    }

    /// A piece's own lines.
    pub fn text(&self, piece: usize) -> impl Iterator<Item = &'a [u8]> {
        let Piece { file, lines, .. } = &self.pieces[piece];
        lines.iter().map(|line| self.lines[*file][*line])
    }

    /// Empties the lines of each piece that is not kept, and cuts off the empty lines at the end.
    /// What was inside such a piece moves out to its indentation, which Python requires.
    pub fn with_only(&self, kept: &[bool]) -> Files {
        let mut lines = vec![Vec::<&[u8]>::new(); self.files.len()];
        let mut shifts = Vec::<usize>::with_capacity(kept.len());
        let start = |piece: usize| self.text(piece).next().map_or(0, indentation);
        for (index, piece) in self.pieces.iter().enumerate() {
            shifts.push(piece.parent.map_or(0, |parent| {
                let step = start(index).saturating_sub(start(parent));
                shifts[parent] + if kept[parent] { 0 } else { step }
            }));
            let own = &mut lines[piece.file];
            for (number, line) in piece.lines.iter().zip(self.text(index)) {
                if kept[index] {
                    own.resize(own.len().max(number + 1), b"\n");
                    own[*number] = &line[shifts[index].min(indentation(line))..];
                }
            }
        }
        let files = self.files.iter().zip(lines);
        files
            .map(|((path, _), lines)| (path.clone(), lines.concat()))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_keep_their_numbers_and_leave_a_removed_block() {
        let text = "def f():\n  if a:\n    for b in c:\n      d\n  e\n";
        let files = vec![("a".into(), text.into()), ("b".into(), " x".into())];
        let rest = Outline::of(&files).with_only(&[true, false, true, true, false, true]);
        assert_eq!(rest[0].1, b"def f():\n\n  for b in c:\n    d\n");
        assert_eq!(rest[1].1, b" x");
    }
}
