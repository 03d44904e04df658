//! The words and outputs in the label of an edge, as the tools that learn Mealy machines write them.

use crate::dot::{self, Graph, ParseError, Statement};

/// The entities of XML, and those that stand for spacing.
const ENTITIES: [(&str, char); 8] = [
    ("amp", '&'),
    ("lt", '<'),
    ("gt", '>'),
    ("quot", '"'),
    ("apos", '\''),
    ("nbsp", ' '),
    ("ensp", ' '),
    ("emsp", ' '),
];

/// The texts of a table's row: for each cell, its lines. A label without a table is one cell.
type Row = Vec<Vec<String>>;

fn entity(name: &str) -> Option<char> {
    let Some(number) = name.strip_prefix('#') else {
        return Some(ENTITIES.iter().find(|known| known.0 == name)?.1);
    };
    let hexadecimal = number.strip_prefix(['x', 'X']);
    let code = hexadecimal.map_or(number.parse(), |digits| u32::from_str_radix(digits, 16));
    char::from_u32(code.ok()?)
}

/// Replaces the entities. One that is not known stays as it is written.
fn decode(text: &str) -> String {
    let mut parts = text.split('&');
    let mut decoded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let known = part.split_once(';');
        let known = known.and_then(|(name, rest)| Some((entity(name)?, rest)));
        let (first, rest) = known.unwrap_or(('&', part));
        decoded.push(first);
        decoded += rest;
    }
    decoded
}

/// Drops the tags that only set a style, and whatever is empty.
fn rows_of(html: &str) -> Vec<Row> {
    // Line ends in HTML are only white space, so these three are free to mark its structure.
    let (mut text, [row, cell, line]) = (String::new(), ['\n', '\r', '\t']);
    for (index, part) in html.replace([row, cell, line], " ").split('<').enumerate() {
        let tagged = part.split_once('>').filter(|_| index > 0);
        let (tag, rest) = tagged.unwrap_or(("", part));
        let name = tag.split([' ', '/']).next().unwrap_or_default();
        let mut marks = [("tr", row), ("td", cell), ("br", line)].into_iter();
        text.extend(marks.find_map(|(own, mark)| own.eq_ignore_ascii_case(name).then_some(mark)));
        text += rest;
    }
    let lines = |text: &str| {
        let lines = text.split(line).map(str::trim).map(String::from);
        let lines: Vec<_> = lines.filter(|one| !one.is_empty()).collect();
        (!lines.is_empty()).then_some(lines)
    };
    let rows = text.split(row).map(|one| one.split(cell).filter_map(lines));
    let rows = rows.map(Row::from_iter);
    rows.filter(|one| !one.is_empty()).collect()
}

/// Where a label in quotes is split, since both words and outputs may have slashes in them.
#[derive(Clone, Copy)]
pub enum Separator {
    /// At the last ` / `, in our own files, whose outputs have none.
    Last,
    /// At the first ` / ` outside quotes and brackets, in a file whose labels all have one.
    FirstSpaced,
    /// At the first `/` outside quotes and brackets.
    First,
}

impl Separator {
    pub fn of(graph: &Graph, edges: &[&Statement]) -> Self {
        let mut labels = edges.iter().filter_map(|edge| edge.get("label"));
        if graph.own.get("pixelfuzz").is_some() {
            Self::Last
        } else if labels.all(|label| label.contains(" / ")) {
            Self::FirstSpaced
        } else {
            Self::First
        }
    }

    fn split(self, text: &str) -> Option<(&str, &str)> {
        let first = |sign: &str| {
            let (mut is_quoted, mut open) = (false, 0);
            let (at, _) = text.char_indices().find(|(at, one)| {
                is_quoted ^= *one == '"';
                open += i64::from("([".contains(*one)) - i64::from(")]".contains(*one));
                !is_quoted && open == 0 && text[*at..].starts_with(sign)
            })?;
            Some((&text[..at], &text[at + sign.len()..]))
        };
        let found = match self {
            Self::Last => None,
            Self::FirstSpaced => first(" / "),
            Self::First => first("/").filter(|(_, output)| !output.starts_with('/')),
        };
        found.or(text.rsplit_once(" / ")).or(text.split_once('/'))
    }
}

/// Pairs of one word or several, and an output.
fn pairs_in(row: &Row) -> Option<Vec<(String, String)>> {
    let halves = |line: &String| {
        let (words, output) = Separator::FirstSpaced.split(line)?;
        Some((words.into(), output.into()))
    };
    let slash = row.iter().position(|cell| cell == &["/"]);
    let (words, output) = match (&row[..], slash) {
        (_, Some(slash)) => (row[..slash].concat(), row[slash + 1..].concat()),
        ([lines], _) if lines.iter().all(|line| line.contains('/')) && lines[0] != "/" => {
            return lines.iter().map(halves).collect();
        }
        ([lines], _) => match lines.iter().position(|line| line.starts_with('/')) {
            Some(slash) => {
                let output = lines[slash..].join(" ")[1..].into();
                (lines[..slash].into(), vec![output])
            }
            None if lines.len() > 1 => (lines[..1].into(), lines[1..].into()),
            None => return None,
        },
        ([words, output], _) => (words.clone(), output.clone()),
        _ => return None,
    };
    Some(vec![(words.join("|"), output.join(" "))])
}

fn in_html(html: &str) -> Option<Vec<[String; 2]>> {
    let mut rows = rows_of(html);
    // A table may have the word in one row and the output in the next.
    if let [words, output] = &rows[..]
        && pairs_in(words).is_none()
    {
        rows = vec![vec![words.concat(), output.concat()]];
    }
    let (mut all, plain) = (Vec::new(), |text: &str| decode(text).trim().to_owned());
    for row in &rows {
        for (words, output) in pairs_in(row)? {
            all.extend(words.split('|').map(|word| [word, &output].map(plain)));
        }
    }
    Some(all)
}

/// Each word of an edge, with its output.
pub fn transitions(edge: &Statement, separator: Separator) -> Result<Vec<[String; 2]>, ParseError> {
    let (all, forms) = if let Some(html) = edge.html("label") {
        (in_html(html), "<word / output> or <word<br/>output>")
    } else {
        let label = dot::unescape(edge.get("label").unwrap_or_default());
        let pair = separator
            .split(&label)
            .map(|(word, output)| [word.trim().into(), output.trim().into()]);
        (pair.map(|pair| vec![pair]), "\"word / output\"")
    };
    all.filter(|all| !all.is_empty() && all.iter().all(|[word, _]| !word.is_empty()))
        .ok_or_else(|| edge.error(format!("a transition needs a label of the form {forms}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(html: &str) -> Result<String, ParseError> {
        let graph = dot::read(&format!(
            "digraph {{ label=<x>\na:n -> b [label=<{html}>] }}"
        ))?;
        let pairs = transitions(&graph.edges[0], Separator::Last)?.into_iter();
        Ok(pairs
            .map(|pair| pair.join("→"))
            .collect::<Vec<_>>()
            .join(", "))
    }

    #[test]
    fn a_slash_may_be_in_a_word_or_in_an_output() {
        for (own, labels, word) in [
            ("", ["a / 1 / 2", "b / 1"], "a"),
            ("", ["a/1 / 2", "b/1"], "a"),
            ("", ["a/b / 1", "b / 1"], "a/b"),
            ("", ["push%//a[b / c] / 0-OK", "b/1"], "push%//a[b / c]"),
            ("pixelfuzz=1", ["a / b / ok", "b / ok"], "a / b"),
        ] {
            let edges = labels.map(|label| format!("s -> s [label=\"{label}\"]"));
            let graph = dot::read(&format!("digraph {{ {own} {} }}", edges.join(" "))).unwrap();
            let separator = Separator::of(&graph, &Vec::from_iter(&graph.edges));
            assert_eq!(transitions(&graph.edges[0], separator).unwrap()[0][0], word);
        }
    }

    #[test]
    fn labels_in_html_are_read() {
        for (html, expected) in [
            ("a / 1", "a→1"),
            ("<B>a</B>/<font color=\"red\">1 / 2</font>", "a/1→2"),
            ("a | b<br />1 / 2", "a→1 / 2, b→1 / 2"),
            ("a / 1<BR ALIGN=\"LEFT\"/>b/2<br/>", "a→1, b→2"),
            ("a<br/>b<br/>/ 1", "a→1, b→1"),
            (
                "a&lt;&#124;&#x2f;&amp;gt;&x;<br/>&quot;1",
                "a<|/&gt;&x;→\"1",
            ),
            (
                "<table>\n<tr><td>a/b</td><td>/</td><td>1</td></tr>\r\n\
                 <tr><td>c</td><td> / </td><td></td></tr></table>",
                "a/b→1, c→",
            ),
            (
                "<table><tr><td>a<br/>b</td><td>1</td></tr></table>",
                "a→1, b→1",
            ),
            (
                "<table><tr><td>a</td></tr><tr><td>1/2</td></tr></table>",
                "a→1/2",
            ),
        ] {
            assert_eq!(read(html).as_deref(), Ok(expected), "{html}");
        }
        for html in ["", "a", "/ 1", "<b></b>", "a ||<br/>1"] {
            assert_eq!(read(html).unwrap_err().line, 2, "{html}");
        }
    }
}
