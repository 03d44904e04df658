//! Reads Python with tree-sitter, which takes every version's syntax and recovers from errors.

use tree_sitter::{Node, Parser};

use super::{SourceFile, SourceFunction};
use crate::strings::is_word;

/// What a node lies in.
#[derive(Clone, Copy)]
struct Scope {
    function: usize,
    /// The index of the prefix for names that are defined here.
    prefix: usize,
    /// Whether the node is a line of a block.
    is_statement: bool,
}

/// Whether the interpreter reports the first line of a node when it runs that.
fn has_code(node: Node, scope: Scope) -> bool {
    match node.kind() {
        "comment" | "line_continuation" | "global_statement" | "nonlocal_statement" => false,
        "elif_clause" | "except_clause" | "except_group_clause" => true,
        _ => scope.is_statement && !is_docstring(node),
    }
}

fn is_docstring(node: Node) -> bool {
    let only = node.named_child(0).filter(|_| node.child_count() == 1);
    node.kind() == "string"
        || (node.kind() == "expression_statement" && only.is_some_and(|one| one.kind() == "string"))
}

pub fn parse(bytes: &[u8], file: &mut SourceFile) -> Option<()> {
    let mut parser = Parser::new();
    parser
        .set_language(&tree_sitter_python::LANGUAGE.into())
        .ok()?;
    let tree = parser.parse(bytes, None)?;
    let text = |node: Node| node.utf8_text(bytes).unwrap_or_default().to_owned();
    file.functions.push(SourceFunction {
        name: "<module>".into(),
        offsets: 0..bytes.len() as u64,
        ..SourceFunction::default()
    });
    let top = Scope {
        function: 0,
        prefix: 0,
        is_statement: false,
    };
    // A generated file may be nested too deeply for recursion.
    let (mut pending, mut cursor) = (vec![(tree.root_node(), top)], tree.walk());
    let (mut prefixes, mut last_row) = (vec![String::new()], None);
    while let Some((node, mut scope)) = pending.pop() {
        let (kind, row) = (node.kind(), Some(node.start_position().row));
        if has_code(node, scope) && std::mem::replace(&mut last_row, row) != row {
            let statements = &mut file.functions[scope.function].statements;
            statements.push(node.start_byte() as u64);
        }
        match (kind, node.child_by_field_name("name")) {
            _ if scope.is_statement && is_docstring(node) => continue,
            ("function_definition" | "class_definition", Some(name)) => {
                let full_name = format!("{}{}", prefixes[scope.prefix], text(name));
                scope.prefix = prefixes.len();
                prefixes.push(format!("{full_name}."));
                if kind == "function_definition" {
                    scope.function = file.functions.len();
                    file.functions.push(SourceFunction {
                        name: full_name,
                        offsets: name.start_byte() as u64..node.end_byte() as u64,
                        ..SourceFunction::default()
                    });
                }
            }
            ("identifier", _) => _ = file.functions[scope.function].mentions.insert(text(node)),
            ("string_content", _) if node.child_count() == 0 => {
                file.strings
                    .extend(Some(text(node)).filter(|one| is_word(one)));
            }
            ("import_statement" | "import_from_statement", _) => {
                let is_plain = kind == "import_statement";
                let field = if is_plain { "name" } else { "module_name" };
                for name in node.children_by_field_name(field, &mut cursor).map(text) {
                    let first = name.split(['.', ' ']).next().filter(|one| !one.is_empty());
                    file.imports.extend(first.map(String::from));
                }
            }
            _ => {}
        }
        scope.is_statement = matches!(kind, "module" | "block");
        let first = pending.len();
        pending.extend(node.named_children(&mut cursor).map(|child| (child, scope)));
        pending[first..].reverse();
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::Language;

    const PROGRAM: &str = r#""""Help."""
import os.path, tkinter as tk
from . import near
class Pad:
    @staticmethod
    def save(name,
             mode):
        "Help."
        global last  # A comment.
        if name == "draft": return
        elif mode:
            write(name,
                  "utf-8")
        else:
            def again(): pass
"#;

    #[test]
    fn each_line_with_a_statement_belongs_to_its_innermost_function() {
        for text in [
            PROGRAM.into(),
            format!("\u{feff}{}", PROGRAM.replace('\n', "\r\n")),
        ] {
            let file = SourceFile::parse(text.as_bytes(), Language::Python).unwrap();
            let lines = |one: &SourceFunction| {
                let lines = one.statements.iter().map(|offset| file.line_at(*offset));
                (one.name.clone(), lines.collect::<Vec<_>>())
            };
            assert_eq!(
                file.functions.iter().map(lines).collect::<Vec<_>>(),
                [
                    ("<module>".into(), vec![2, 3, 4, 5]),
                    ("Pad.save".into(), vec![10, 11, 12, 15])
                ]
            );
            assert_eq!(Vec::from_iter(file.imports), ["os", "tkinter"]);
            assert_eq!(Vec::from_iter(file.strings), ["draft", "utf-8"]);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]
        #[test]
        fn a_damaged_file_has_each_line_once(cut in 0..PROGRAM.len(), junk: Vec<u8>) {
            let (start, end) = PROGRAM.as_bytes().split_at(cut);
            let file = SourceFile::parse(&[start, &junk, end].concat(), Language::Python).unwrap();
            let lines: std::collections::BTreeSet<_> = file.statements().map(|one| file.line_at(one)).collect();
            prop_assert_eq!(lines.len(), file.statements().count());
        }
    }
}
