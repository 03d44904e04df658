//! Texts that show how a subject treats a keyword: alone, damaged, repeated, and within another.

use super::Chars;

/// Of the places in one text at which another is put in.
const MOST_CUTS: usize = 32;
/// Of those that are put into a keyword, one at a time.
const MOST_CHARACTERS: usize = 256;
/// Up to this length, any two adjacent parts of a keyword are repeated, and beyond it only two that make up the whole.
const SHORT: usize = 10;
/// Random tests are as long, so a subject with a small buffer gets nothing worse.
const LONGEST_VARIANT: usize = 320;
/// How often a text is repeated or nested. A subject may make a fixed number of passes.
pub const DEPTHS: [usize; 6] = [2, 3, 4, 5, 8, 32];

/// Random texts would hardly ever be one of these, and many subjects are about them.
pub const COMMON_TEXTS: [&str; 22] = [
    "a  b",
    " a ",
    "<b>a</b>",
    "<script>a</script>",
    "<!--a-->",
    "&amp;",
    "&#60;",
    "%41",
    "a\r\nb",
    "\\\\'",
    "''",
    "../a",
    "a--b",
    "javascript:a",
    "ann@example.org",
    "http://example.org/a",
    "192.0.2.1",
    "2025-01-15",
    "12:30",
    "-1.5",
    "12345678901234567890",
    "Abcdefg1!",
];

/// The ways to cut a text in two.
pub fn cuts(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let places = text.char_indices().map(|(at, _)| at).take(MOST_CUTS);
    places.chain([text.len()]).map(|at| text.split_at(at))
}

/// A text in five parts, of which the second and the fourth can be repeated.
pub struct Nesting<'a>([&'a str; 5]);

/// The places at which a part of a text is followed by itself, as what comes before, the first of the two, and the rest.
fn doubled_parts(text: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    cuts(text).filter_map(|(before, tail)| {
        let is_doubled = |(part, rest): &(&str, &str)| !part.is_empty() && rest.starts_with(part);
        let (part, rest) = cuts(tail).find(is_doubled)?;
        (!before.ends_with(part)).then_some((before, part, rest))
    })
}

impl<'a> Nesting<'a> {
    /// Those of two parts that stand side by side.
    pub fn of_adjacent(word: &'a str) -> Vec<Self> {
        let (is_short, mut all) = (word.chars().count() <= SHORT, Vec::new());
        for (head, tail) in cuts(word) {
            for (before, opening) in cuts(head).filter(|(before, _)| is_short || before.is_empty())
            {
                for (closing, after) in cuts(tail).filter(|(_, after)| is_short || after.is_empty())
                {
                    if !opening.is_empty() && !closing.is_empty() {
                        all.push(Self([before, opening, "", closing, after]));
                    }
                }
            }
        }
        all
    }

    /// Those of two parts that are each repeated already.
    pub fn of_doubled(text: &'a str) -> Vec<Self> {
        let with_closings = |(before, opening, rest)| {
            doubled_parts(rest).map(move |(middle, closing, after)| {
                Self([before, opening, middle, closing, after])
            })
        };
        doubled_parts(text).flat_map(with_closings).collect()
    }

    pub fn text(&self, openings: usize, closings: usize) -> String {
        let [before, opening, middle, closing, after] = self.0;
        [
            before,
            &opening.repeat(openings),
            middle,
            &closing.repeat(closings),
            after,
        ]
        .concat()
    }
}

/// A keyword in other cases, repeated, nested in itself, and with one character more or less.
pub fn variants(word: &str, alphabet: &Chars) -> Vec<String> {
    let mut texts = vec![word.to_uppercase(), word.to_lowercase()];
    texts.extend(DEPTHS.map(|depth| word.repeat(depth)));
    for (head, tail) in cuts(word) {
        let (next, rest) = tail.split_at(tail.ceil_char_boundary(1));
        texts.push([head, rest].concat());
        texts.extend(DEPTHS.map(|depth| [head, &next.repeat(depth), rest].concat()));
        let characters = alphabet.iter().take(MOST_CHARACTERS);
        texts.extend(characters.map(|one| format!("{head}{one}{tail}")));
    }
    for nesting in Nesting::of_adjacent(word) {
        texts.extend(DEPTHS.map(|depth| nesting.text(depth, depth)));
    }
    texts.retain(|text| text.len() <= LONGEST_VARIANT && alphabet.covers(text));
    texts
}

/// One keyword before, after and within parts of another. It also takes the place of its own `output`,
/// as in `&amp;lt;`, which shows whether the subject reads what it has written.
pub fn combinations(outer: &str, inner: &str, output: &str) -> Vec<String> {
    let mut texts = Vec::new();
    for (head, tail) in cuts(outer) {
        texts.extend(
            [[head, inner, tail], [head, inner, ""], ["", inner, tail]].map(|parts| parts.concat()),
        );
        texts.extend(
            tail.strip_prefix(output)
                .map(|rest| [head, inner, rest].concat()),
        );
    }
    texts
}
