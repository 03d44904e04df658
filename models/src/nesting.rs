//! How the lines of a source file nest, by their brackets and their indentation, in any language.
//!
//! The aim is that a file still parses when a piece is removed with all that belongs to it.

/// No line is indented as far as one more bracket counts.
const PER_BRACKET: usize = 1000;
/// The words that end the block which began at their indentation, or that the block cannot do without.
const ENDINGS: [&str; 6] = ["end", "fi", "done", "esac", "except", "finally"];
/// The words that begin an optional part of such a block.
const BRANCHES: [&str; 7] = [
    "else", "elif", "elsif", "elseif", "when", "rescue", "ensure",
];

/// A line, with those that make no sense without it, such as the one that closes its bracket.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    /// It belongs to the nearest earlier piece that is less deep.
    pub depth: usize,
    /// By their indices.
    pub lines: Vec<usize>,
}

/// How a family of languages writes comments, and texts of several lines.
struct Syntax {
    comment: &'static [u8],
    /// The beginning and the end of each kind.
    long_texts: &'static [(&'static str, &'static str)],
}

const SYNTAXES: [Syntax; 2] = [
    Syntax {
        comment: b"//",
        long_texts: &[("/*", "*/"), ("\"\"\"", "\"\"\""), ("`", "`")],
    },
    Syntax {
        comment: b"#",
        long_texts: &[("\"\"\"", "\"\"\""), ("'''", "'''")],
    },
];

/// The brackets and long texts of a file, as one syntax has them.
#[derive(Default)]
struct Spans {
    /// The first and the last line of each that has several, and whether it is a text.
    all: Vec<(usize, usize, bool)>,
    /// Comments count for the syntax, and whatever is never closed or opened counts against it.
    fit: isize,
}

/// What follows the first `end` that no backslash escapes.
fn after<'a>(mut rest: &'a [u8], end: &[u8]) -> Option<&'a [u8]> {
    while !rest.starts_with(end) {
        rest = rest.get(if rest.starts_with(b"\\") { 2 } else { 1 }..)?;
    }
    Some(&rest[end.len()..])
}

fn spans(lines: &[&[u8]], syntax: &Syntax) -> Spans {
    let (mut found, mut open) = (Spans::default(), Vec::<(u8, usize)>::new());
    let mut text = None::<(&str, usize)>;
    for (index, line) in lines.iter().enumerate() {
        let mut rest = line.trim_ascii();
        let comment = rest.strip_prefix(syntax.comment);
        found.fit += isize::from(comment.is_some_and(|comment| comment.starts_with(b" ")));
        while let [first, next @ ..] = rest {
            if let Some((end, start)) = text {
                let Some(later) = after(rest, end.as_bytes()) else {
                    break;
                };
                found.all.push((start, index, true));
                found.fit += 1;
                (text, rest) = (None, later);
                continue;
            }
            let mut kinds = syntax.long_texts.iter();
            if let Some((start, end)) = kinds.find(|kind| rest.starts_with(kind.0.as_bytes())) {
                (text, rest) = (Some((*end, index)), &rest[start.len()..]);
                continue;
            } else if rest.starts_with(syntax.comment) {
                break;
            }
            rest = next;
            match first {
                b'"' | b'\'' => rest = after(rest, &[*first]).unwrap_or(rest),
                b'{' => open.push((b'}', index)),
                b'(' => open.push((b')', index)),
                b'[' => open.push((b']', index)),
                b'}' | b')' | b']' => {
                    // A stray bracket, as in a regular expression, must not upset the others.
                    let mut nearest = open.iter().rev().take(3);
                    if let Some(strays) = nearest.position(|(closer, _)| closer == first) {
                        open.truncate(open.len() - strays);
                        let closed = open.pop().map(|(_, start)| (start, index, false));
                        found.all.extend(closed);
                        found.fit -= 10 * strays.cast_signed();
                    } else {
                        found.fit -= 10;
                    }
                }
                _ => {}
            }
        }
    }
    found.fit -= 10 * open.len().cast_signed() + 1000 * isize::from(text.is_some());
    found.all.retain(|(first, last, _)| first != last);
    found
}

fn first_word(text: &[u8]) -> &str {
    let is_letter = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
    str::from_utf8(&text[..text.iter().take_while(is_letter).count()]).unwrap_or_default()
}

/// What the spans say about one line.
#[derive(Clone, Default)]
struct Position {
    opened: usize,
    closed: usize,
    /// The first line of the outermost span that ends here.
    opener: Option<usize>,
    is_in_text: bool,
}

fn positions(lines: &[&[u8]]) -> Vec<Position> {
    let [one, other] = SYNTAXES.each_ref().map(|syntax| spans(lines, syntax));
    let mut all = vec![Position::default(); lines.len()];
    for (first, last, is_text) in if other.fit > one.fit { other } else { one }.all {
        all[first].opened += 1;
        all[last].closed += 1;
        all[last].opener = Some(first);
        let inner = all[first + 1..last].iter_mut().take_while(|_| is_text);
        inner.for_each(|position| position.is_in_text = true);
    }
    all
}

/// The piece that a line at some depth ends or continues, if that line has no bracket to tell.
fn block_of(all: &[Piece], lines: &[&[u8]], text: &[u8], depth: usize) -> Option<usize> {
    let word = first_word(text);
    let is_ending = ENDINGS.contains(&word) && !text.contains(&b'=');
    if text != b"{" && !text.starts_with(b"</") && !is_ending {
        return None;
    }
    let is_branch = |piece: &Piece| {
        text != b"{" && BRANCHES.contains(&first_word(lines[piece.lines[0]].trim_ascii()))
    };
    all.iter()
        .rposition(|piece| piece.depth < depth || (piece.depth == depth && !is_branch(piece)))
        .filter(|last| all[*last].depth == depth)
}

/// Each line that is not blank is in one piece.
pub fn pieces(lines: &[&[u8]]) -> Vec<Piece> {
    let (mut all, mut owners) = (Vec::<Piece>::new(), vec![0; lines.len()]);
    let (mut open, mut conditions, mut is_continued) = (0, Vec::new(), false);
    for (index, (line, position)) in lines.iter().zip(positions(lines)).enumerate() {
        let text = line.trim_ascii();
        let was_continued = std::mem::replace(&mut is_continued, text.ends_with(b"\\"));
        if text.is_empty() {
            continue;
        }
        let indentation = line.len() - line.trim_ascii_start().len();
        let mut depth = open * PER_BRACKET + indentation.min(PER_BRACKET - 2);
        let directive = text.strip_prefix(b"#").map(<[u8]>::trim_ascii_start);
        let directive = directive.filter(|_| !position.is_in_text).map(first_word);
        let owner = match (position.opener, directive) {
            (Some(opener), _) => Some(owners[opener]),
            _ if position.is_in_text => None,
            _ if was_continued => Some(owners[index - 1]),
            (_, Some("else" | "elif")) if !text.starts_with(b"# ") => conditions.last().copied(),
            (_, Some("endif")) => conditions.pop(),
            _ => block_of(&all, lines, text, depth),
        };
        // A directive stands in the first column, but the statements after it are not inside it.
        if let (Some(_), Some(last), 0) = (directive, all.last(), indentation)
            && last.depth / PER_BRACKET == open
            && open > 0
        {
            depth = last.depth;
        }
        owners[index] = owner.unwrap_or_else(|| {
            let lines = Vec::new();
            all.push(Piece { depth, lines });
            all.len() - 1
        });
        all[owners[index]].lines.push(index);
        if matches!(directive, Some("if" | "ifdef" | "ifndef")) {
            conditions.push(owners[index]);
        }
        open = open + position.opened - position.closed;
    }
    nest_decorators(&mut all, lines);
    all
}

/// Makes each decorator of one line belong to the definition below it.
fn nest_decorators(all: &mut [Piece], lines: &[&[u8]]) {
    for index in (1..all.len()).rev() {
        let (above, below) = (&all[index - 1], &all[index]);
        if above.depth == below.depth && lines[above.lines[0]].trim_ascii().starts_with(b"@") {
            let inner = all.get(index + 1).map_or(0, |next| next.depth);
            all[index - 1].depth = inner.max(all[index].depth + 1);
            all.swap(index - 1, index);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::reduce::subtree_ends;

    /// Each piece as its lines, followed by what belongs to it in brackets.
    fn outline(text: &str) -> String {
        let lines: Vec<_> = text.lines().map(str::as_bytes).collect();
        let pieces = super::pieces(&lines);
        let ends = subtree_ends(&pieces.iter().map(|one| one.depth).collect::<Vec<_>>());
        let describe = |(index, piece): (usize, &super::Piece)| {
            let lines: Vec<_> = piece.lines.iter().map(usize::to_string).collect();
            let opening = if ends[index] > index + 1 { "(" } else { "" };
            let closed = ends[..index].iter().filter(|end| **end == index + 1);
            lines.join("+") + opening + &")".repeat(closed.count())
        };
        let parts: Vec<_> = pieces.iter().enumerate().map(describe).collect();
        parts.join(" ").replace("( ", "(")
    }

    #[test]
    fn a_piece_owns_the_lines_that_close_it() {
        for (text, expected) in [
            (
                "f(a)\n{\n  if (b) { // {\n    c(\"}\");\n\n  } else {\n    it's\n  }\n}\ndef g():\n  h\n)",
                "0+1+8(2+5+7(3 6)) 9(10) 11",
            ),
            (
                "/* (\n * a\n */\n#ifdef A\n#define B \\\n  1\n#else\nf(a,\n  b,\n  c);\n#endif",
                "0+2(1) 3+6+10 4+5 7+9(8)",
            ),
            (
                "@a\n@b\ndef f():\n  '''(\nend\n  '''\n  x = (1 // 2)  # :)\n  try:\n    y\n  except E:\n    z\ng",
                "2(0 1 3+5(4) 6 7+9(8 10)) 11",
            ),
            ("if a; then\n  b\nelse\n  c\nfi\nd", "0+4(1) 2(3) 5"),
            ("f({\n  a: /[(]/,\n  b: `\n}`,\n})\ng", "0+4(1 2+3) 5"),
            ("<a>\n  <b/>\n</a>", "0+2(1)"),
        ] {
            assert_eq!(outline(text), expected, "{text}");
        }
    }

    #[test]
    fn each_filled_line_of_any_text_is_in_one_piece() {
        let parts: Vec<_> = "\n|\n|\n| |{|}|(|]|\"|'''|`|/*|*/|#if|#endif|\\|@|end|//|é"
            .split('|')
            .collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let text: String = (0..30)
                .map(|_| parts[random.usize(..parts.len())])
                .collect();
            let lines: Vec<_> = text.lines().map(str::as_bytes).collect();
            let pieces = super::pieces(&lines).into_iter();
            let mut owned: Vec<_> = pieces.flat_map(|piece| piece.lines).collect();
            owned.sort_unstable();
            let filled = (0..lines.len()).filter(|line| !lines[*line].trim_ascii().is_empty());
            assert_eq!(owned, filled.collect::<Vec<_>>(), "{text}");
        }
    }
}
