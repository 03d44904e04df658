//! How the lines of a source file nest, by their brackets and their indentation, in any language.

/// No line is indented as far as one more bracket counts.
const PER_BRACKET: usize = 1000;

/// A line, with those that make no sense without it: a bracket below it, and the one that closes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    /// It belongs to the nearest earlier piece that is less deep.
    pub depth: usize,
    /// By their indices.
    pub lines: Vec<usize>,
}

/// For each bracket outside quotes and `//` comments, whether it opens.
fn brackets(line: &[u8]) -> Vec<bool> {
    let (mut rest, mut all) = (line, Vec::new());
    while let [first, after @ ..] = rest {
        rest = after;
        match first {
            b'/' if rest.starts_with(b"/") => break,
            b'{' | b'(' | b'[' => all.push(true),
            b'}' | b')' | b']' => all.push(false),
            b'"' | b'\'' => {
                let mut is_escaped = false;
                let end = rest.iter().position(|byte| {
                    let ends = byte == first && !is_escaped;
                    is_escaped = *byte == b'\\' && !is_escaped;
                    ends
                });
                rest = &rest[end.map_or(0, |end| end + 1)..];
            }
            _ => {}
        }
    }
    all
}

/// Each line that is not blank is in one piece.
pub fn pieces(lines: &[&[u8]]) -> Vec<Piece> {
    let (mut all, mut open) = (Vec::<Piece>::new(), Vec::<usize>::new());
    let numbered = lines.iter().enumerate();
    for (index, line) in numbered.filter(|(_, line)| !line.trim_ascii().is_empty()) {
        let (text, brackets) = (line.trim_ascii(), brackets(line));
        let depth = open.len() * PER_BRACKET
            + (line.len() - line.trim_ascii_start().len()).min(PER_BRACKET - 1);
        let owner = match text[0] {
            b'}' | b')' | b']' => open.last().copied(),
            b'{' if text.len() == 1 => all
                .iter()
                .rposition(|piece| piece.depth <= depth)
                .filter(|last| all[*last].depth == depth),
            _ => None,
        };
        let owner = owner.unwrap_or_else(|| {
            let lines = Vec::new();
            all.push(Piece { depth, lines });
            all.len() - 1
        });
        all[owner].lines.push(index);
        for opens in brackets {
            if opens {
                open.push(owner);
            } else {
                open.pop();
            }
        }
    }
    all
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_block_owns_its_brackets() {
        let text = "f(a)\n{\n  if (b) { // {\n    c(\"}\");\n\n  } else {\n    it's\n  }\n}\ndef g():\n  h\n)";
        let lines: Vec<_> = text.lines().map(str::as_bytes).collect();
        let pieces = super::pieces(&lines).into_iter();
        let (depths, owned): (Vec<_>, Vec<_>) = pieces.map(|one| (one.depth, one.lines)).unzip();
        assert_eq!(depths, [0, 1002, 2004, 2004, 0, 2, 0]);
        let expected = [&[0, 1, 8][..], &[2, 5, 7], &[3], &[6], &[9], &[10], &[11]];
        assert_eq!(owned, expected);
    }
}
