//! The part of Graphviz's DOT that automata are written in.
//!
//! The crates for DOT are under the GPL or tell no lines, and an error in a label must name its line.

/// Why a file cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    /// Counted from 1.
    pub line: usize,
    /// What is wrong there.
    pub cause: String,
}

/// A node, an edge, or the graph's own attributes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Statement {
    /// Counted from 1.
    pub line: usize,
    /// The node, or where the edge starts.
    pub from: String,
    /// Where the edge ends.
    pub to: String,
    attributes: Vec<(String, Value)>,
}

/// The value of an attribute, without its delimiters.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Value {
    text: String,
    is_html: bool,
}

/// All that is in a file, without its subgraphs' borders.
#[derive(Debug, Default)]
#[expect(missing_docs)]
pub struct Graph {
    pub own: Statement,
    pub nodes: Vec<Statement>,
    pub edges: Vec<Statement>,
}

impl Graph {
    /// The start state and the transitions of an automaton. The start is where the one edge points whose
    /// source begins with one of `marks`. An error shows `example` as such an edge.
    pub(crate) fn split_start(
        &self,
        marks: &[&str],
        example: &str,
    ) -> Result<(&str, Vec<&Statement>), ParseError> {
        let is_start = |edge: &&Statement| marks.iter().any(|mark| edge.from.starts_with(mark));
        let (starts, edges): (Vec<_>, Vec<_>) = self.edges.iter().partition(is_start);
        let missing = format!("it has no start; add a line such as `{example}`");
        match starts[..] {
            [only] => Ok((&only.to, edges)),
            [] => Err(self.own.error(missing)),
            [_, second, ..] => Err(second.error("this is a second start")),
        }
    }
}

impl Statement {
    fn value(&self, name: &str) -> Option<&Value> {
        let last = self.attributes.iter().rfind(|(key, _)| key == name);
        last.map(|(_, value)| value)
    }

    /// An attribute as it is written between its quotes. One in HTML does not count.
    pub fn get(&self, name: &str) -> Option<&str> {
        let value = self.value(name).filter(|value| !value.is_html);
        value.map(|value| value.text.as_str())
    }

    /// An attribute as it is written between `<` and `>`, if it is in HTML.
    pub fn html(&self, name: &str) -> Option<&str> {
        let value = self.value(name).filter(|value| value.is_html);
        value.map(|value| value.text.as_str())
    }

    /// An error at its line.
    pub fn error(&self, cause: impl Into<String>) -> ParseError {
        let (line, cause) = (self.line, cause.into());
        ParseError { line, cause }
    }
}

/// A text as a quoted string.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// The text that [`quote`] has put between its quotes.
pub fn unescape(written: &str) -> String {
    let parts = written.split("\\\\");
    let parts: Vec<_> = parts.map(|part| part.replace("\\\"", "\"")).collect();
    parts.join("\\")
}

struct Reader<'a> {
    rest: &'a str,
    line: usize,
}

impl<'a> Reader<'a> {
    fn error(&self, expected: &str) -> ParseError {
        let found = match self.rest.split_whitespace().next() {
            Some(word) => format!("`{}`", &word[..word.floor_char_boundary(30)]),
            None => "the end of the file".into(),
        };
        ParseError {
            line: self.line,
            cause: format!("expected {expected}, but found {found}"),
        }
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        (self.rest, self.line) = (rest, self.line + taken.matches('\n').count());
        taken
    }

    fn skip_space(&mut self) {
        loop {
            self.advance(self.rest.len() - self.rest.trim_start().len());
            let comments = [("//", "\n"), ("#", "\n"), ("/*", "*/")];
            let rest = self.rest;
            let Some((_, end)) = comments.iter().find(|(start, _)| rest.starts_with(start)) else {
                return;
            };
            self.advance(rest.find(end).map_or(rest.len(), |at| at + end.len()));
        }
    }

    fn skip(&mut self, sign: &str) -> bool {
        self.skip_space();
        self.rest.starts_with(sign) && !self.advance(sign.len()).is_empty()
    }

    fn quoted(&mut self) -> Result<String, ParseError> {
        let mut is_escaped = false;
        let end = self.rest.find(|one| {
            let ends = one == '"' && !is_escaped;
            is_escaped = one == '\\' && !is_escaped;
            ends
        });
        let end = end.ok_or(ParseError {
            line: self.line,
            cause: "the text has no closing quote".into(),
        })?;
        Ok(self.advance(end + 1)[..end].replace("\\\n", ""))
    }

    fn name(&mut self, expected: &str) -> Result<String, ParseError> {
        if self.skip("\"") {
            let mut text = self.quoted()?;
            while self.skip("+") && self.skip("\"") {
                text += &self.quoted()?;
            }
            return Ok(text);
        }
        let sign = usize::from(self.rest.starts_with('-'));
        let rest = self.rest[sign..]
            .trim_start_matches(|one: char| one.is_alphanumeric() || "_.".contains(one));
        match self.rest.len() - rest.len() {
            length if length > sign => Ok(self.advance(length).into()),
            _ => Err(self.error(expected)),
        }
    }

    fn value(&mut self) -> Result<Value, ParseError> {
        let is_html = self.skip("<");
        if !is_html {
            return self.name("a value").map(|text| Value { text, is_html });
        }
        let mut depth = 1_usize;
        let end = self.rest.find(|one| {
            depth = depth + usize::from(one == '<') - usize::from(one == '>');
            depth == 0
        });
        let end = end.ok_or(ParseError {
            line: self.line,
            cause: "the HTML has no closing `>`; inside it, write `<` as `&lt;`".into(),
        })?;
        let text = self.advance(end + 1)[..end].into();
        Ok(Value { text, is_html })
    }

    /// The name of a node, without the port that may follow it.
    fn node(&mut self, expected: &str) -> Result<String, ParseError> {
        let name = self.name(expected)?;
        while self.skip(":") {
            self.name("a port after `:`")?;
        }
        Ok(name)
    }

    fn attributes(&mut self) -> Result<Vec<(String, Value)>, ParseError> {
        let mut all = Vec::new();
        while self.skip("[") {
            while !self.skip("]") {
                let key = self.name("an attribute or `]`")?.to_lowercase();
                let value = self.skip("=").then(|| self.value()).transpose()?;
                all.push((key, value.unwrap_or_default()));
                let _ = self.skip(",") || self.skip(";");
            }
        }
        Ok(all)
    }

    fn statement(&mut self, graph: &mut Graph) -> Result<(), ParseError> {
        let line = self.line;
        let mut names = vec![self.node("a state or `}`")?];
        if self.skip("=") {
            let value = self.value()?;
            graph.own.attributes.push((names.remove(0), value));
            return Ok(());
        }
        while self.skip("->") {
            names.push(self.node("a state after `->`")?);
        }
        let attributes = self.attributes()?;
        let statement = |from: &String, to: &str| Statement {
            line,
            from: from.clone(),
            to: to.into(),
            attributes: attributes.clone(),
        };
        let edges = names.windows(2).map(|pair| statement(&pair[0], &pair[1]));
        graph.edges.extend(edges);
        if let [only] = &names[..] {
            match &*only.to_lowercase() {
                "graph" => graph.own.attributes.extend(attributes),
                "subgraph" if !self.rest.starts_with('{') => drop(self.name("a name or `{`")?),
                "node" | "edge" | "subgraph" => {}
                _ => graph.nodes.push(statement(only, "")),
            }
        }
        Ok(())
    }
}

/// Reads a directed graph.
pub fn read(text: &str) -> Result<Graph, ParseError> {
    let mut reader = Reader {
        rest: text,
        line: 1,
    };
    let mut graph = Graph::default();
    reader.skip("strict");
    let keyword = reader.rest.trim_start().get(..7);
    if !keyword.is_some_and(|word| word.eq_ignore_ascii_case("digraph")) {
        return Err(reader.error("`digraph`"));
    }
    graph.own.line = reader.line;
    // A name that is not quoted may have anything in it.
    while !reader.skip("{") {
        match reader.rest.chars().next() {
            Some('"') => drop(reader.name("a name")?),
            Some(first) => drop(reader.advance(first.len_utf8())),
            None => return Err(reader.error("`{`")),
        }
    }
    let mut depth = 1_usize;
    while depth > 0 {
        if reader.skip("{") {
            depth += 1;
        } else if reader.skip("}") {
            depth -= 1;
        } else if !reader.skip(";") {
            reader.statement(&mut graph)?;
        }
    }
    reader.skip(";");
    if reader.rest.trim().is_empty() {
        Ok(graph)
    } else {
        Err(reader.error("nothing after the last `}`"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_habits_of_many_writers_are_read() {
        let text = "// a\nstrict Digraph \"{\" {\nrankdir=LR; node [shape=box]\nX [a]X->0 /* b\n*/ subgraph c { 0 -> \"1\" -> 2 [Label=\"a\\\n\" + \"b\" x=-1.5][y] }}";
        let graph = read(text).unwrap();
        let edges: Vec<_> = graph
            .edges
            .iter()
            .map(|edge| (edge.line, &*edge.from, &*edge.to, edge.get("label")))
            .collect();
        let expected = [
            (4, "X", "0", None),
            (5, "0", "1", Some("ab")),
            (5, "1", "2", Some("ab")),
        ];
        assert_eq!(edges, expected);
        assert_eq!(graph.own.get("rankdir"), Some("LR"));
        assert_eq!(graph.nodes.len(), 1);
    }

    #[test]
    fn an_error_has_its_line() {
        for (text, line, cause) in [
            ("", 1, "`digraph`"),
            ("digraph {\na ->\n}", 3, "after `->`"),
            ("digraph {\na [label=\"b]\n}", 2, "closing quote"),
            ("digraph {\na [label=<b<c>]\n}", 2, "closing `>`"),
            ("digraph {\na", 2, "end of the file"),
        ] {
            let error = read(text).unwrap_err();
            assert_eq!(error.line, line, "{error:?}");
            assert!(error.cause.contains(cause), "{error:?}");
        }
    }

    #[test]
    fn quoting_is_undone() {
        let text = r#"a\"b"\\n\"#;
        let graph = read(&format!("digraph {{ a [label={}] }}", quote(text))).unwrap();
        assert_eq!(unescape(graph.nodes[0].get("label").unwrap()), text);
    }
}
