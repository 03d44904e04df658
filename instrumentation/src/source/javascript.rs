//! Reads JavaScript with tree-sitter, from a file of its own or from the `script` elements of a page.

use std::collections::BTreeSet;
use std::ops::Range;

use tree_sitter::{Node, Parser};

use super::{Language, SourceFile, SourceFunction};
use crate::strings::is_word;

/// A text that V8 compiles as a whole. V8 counts its positions in UTF-16, from the start of that text.
#[derive(Debug, Default)]
pub struct Script {
    /// The position of each block, ascending, and its offset in the file.
    pub blocks: Vec<(u64, u64)>,
    /// Where the script and each of its functions end, which tells it from the others of its page.
    pub ends: BTreeSet<u64>,
}

pub const FUNCTIONS: [&str; 6] = [
    "arrow_function",
    "function_declaration",
    "function_expression",
    "generator_function",
    "generator_function_declaration",
    "method_definition",
];

/// The contents of a page's elements that hold code.
fn scripts_in(page: &[u8]) -> Vec<Range<usize>> {
    let lower = page.to_ascii_lowercase();
    let find = |text: &[u8], from: usize| Some(from + memchr::memmem::find(&lower[from..], text)?);
    let (mut all, mut done) = (Vec::new(), 0);
    while let Some(tag) = find(b"<script", done)
        && let Some(start) = find(b">", tag)
        && let Some(end) = find(b"</script", start)
    {
        let has = |word: &str| memchr::memmem::find(&lower[tag..start], word.as_bytes()).is_some();
        all.extend((!has("type=") || has("javascript") || has("module")).then_some(start + 1..end));
        done = end;
    }
    all
}

/// Whether V8 can tell if a node has run: a statement, or a branch within one.
fn is_block(node: Node, parent: Node) -> bool {
    let is_field = |name| parent.child_by_field_name(name) == Some(node);
    match (node.kind(), parent.kind()) {
        ("statement_block" | "empty_statement" | "import_statement" | "export_statement", _) => {
            false
        }
        (kind, _) if kind.ends_with("function_declaration") => false,
        (_, "arrow_function") => is_field("body"),
        (_, "ternary_expression") => is_field("consequence") || is_field("alternative"),
        (_, "binary_expression") => {
            let operator = parent.child_by_field_name("operator");
            is_field("right")
                && operator.is_some_and(|one| matches!(one.kind(), "&&" | "||" | "??"))
        }
        (kind, _) => kind.ends_with("_statement") || kind.ends_with("_declaration"),
    }
}

/// A function without a name goes by what it is assigned to.
fn name_of<'a>(function: Node<'a>, parent: Node<'a>) -> Option<Node<'a>> {
    let of_parent = ["name", "key", "property", "left"]
        .into_iter()
        .find_map(|field| parent.child_by_field_name(field));
    function
        .child_by_field_name("name")
        .or(of_parent.filter(|name| *name != function))
}

pub fn parse(bytes: &[u8], file: &mut SourceFile) -> Option<()> {
    let mut parser = Parser::new();
    parser
        .set_language(&tree_sitter_javascript::LANGUAGE.into())
        .ok()?;
    file.functions.push(SourceFunction {
        name: "<script>".into(),
        offsets: 0..bytes.len() as u64,
        ..SourceFunction::default()
    });
    let is_page = file.language == Language::Html;
    let whole =
        bytes.len() - bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).len()..bytes.len();
    for range in if is_page {
        scripts_in(bytes)
    } else {
        vec![whole]
    } {
        let (start, code) = (range.start as u64, &bytes[range]);
        let tree = parser.parse(code, None)?;
        let (blocks, ends) = read_tree(tree.root_node(), code, start, file);
        let mut position = positions(code, is_page);
        let blocks = blocks
            .into_iter()
            .map(|offset| (position(offset), start + offset as u64))
            .collect();
        let ends = ends.into_iter().map(positions(code, is_page)).collect();
        file.scripts.push(Script { blocks, ends });
    }
    Some(())
}

/// Turns ascending offsets into V8's positions. A page loses the carriage return of each line's end.
fn positions(code: &[u8], is_page: bool) -> impl FnMut(usize) -> u64 {
    let (mut done, mut position) = (0, 0);
    move |offset| {
        let part = String::from_utf8_lossy(&code[std::mem::replace(&mut done, offset)..offset]);
        let dropped = if is_page {
            part.matches("\r\n").count()
        } else {
            0
        };
        position += (part.encode_utf16().count() - dropped) as u64;
        position
    }
}

/// Adds the functions and strings of some code, which is at `start` in its file. Returns the offsets in the
/// code of its blocks and of its ends.
fn read_tree(
    root: Node,
    code: &[u8],
    start: u64,
    file: &mut SourceFile,
) -> (BTreeSet<usize>, BTreeSet<usize>) {
    let text = |node: Node| node.utf8_text(code).unwrap_or_default().to_owned();
    let (mut blocks, mut ends) = (BTreeSet::new(), BTreeSet::from([code.len()]));
    // A bundle may be nested too deeply for recursion.
    let (mut pending, mut cursor) = (vec![(root, root, 0)], root.walk());
    while let Some((node, parent, mut function)) = pending.pop() {
        let offset = start + node.start_byte() as u64;
        if is_block(node, parent) && blocks.insert(node.start_byte()) {
            file.functions[function].statements.push(offset);
        }
        match node.kind() {
            kind if FUNCTIONS.contains(&kind) => {
                function = file.functions.len();
                ends.insert(node.end_byte());
                file.functions.push(SourceFunction {
                    name: name_of(node, parent).map_or("<anonymous>".into(), text),
                    // The statement that it is part of may begin where it does.
                    offsets: offset + 1..start + node.end_byte() as u64,
                    ..SourceFunction::default()
                });
            }
            "identifier" | "property_identifier" => {
                _ = file.functions[function].mentions.insert(text(node));
            }
            "string_fragment" => file
                .strings
                .extend(Some(text(node)).filter(|one| is_word(one))),
            _ => {}
        }
        let first = pending.len();
        pending.extend(
            node.named_children(&mut cursor)
                .map(|child| (child, node, function)),
        );
        pending[first..].reverse();
    }
    (blocks, ends)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_blocks_of_a_page_have_the_positions_that_v8_gives_them() {
        let page = "<p>é</p><SCRIPT type=application/json>{}</SCRIPT>\r\n<script>\r\nlet a = '😀';\r\n\
            const f = (b) => b ? 'yes' : g();</script>";
        let file = SourceFile::parse(page.as_bytes(), Language::Html).unwrap();
        let [script] = &file.scripts[..] else {
            panic!("{file:#?}")
        };
        let compiled: Vec<_> = "\nlet a = '😀';\nconst f = (b) => b ? 'yes' : g();"
            .encode_utf16()
            .collect();
        let word = |(position, _): &(u64, u64)| {
            String::from_utf16_lossy(&compiled[usize::try_from(*position).unwrap()..][..3])
        };
        assert_eq!(
            script.blocks.iter().map(word).collect::<Vec<_>>(),
            ["let", "con", "b ?", "'ye", "g()"]
        );
        assert_eq!(script.ends.last(), Some(&(compiled.len() as u64)));
        let last = script.blocks[4].1;
        assert_eq!(
            (
                &file.function_at(last).unwrap().name[..],
                file.line_at(last)
            ),
            ("f", 4)
        );
        assert!(file.strings.contains("yes"));
    }
}
