//! Reads QML with tree-sitter. Each binding that the engine runs counts as a function.

use tree_sitter::{Node, Parser};

use super::javascript::FUNCTIONS;
use super::{SourceFile, SourceFunction};
use crate::strings::is_word;

const TRANSLATORS: [&str; 4] = ["qsTr", "qsTrId", "QT_TR_NOOP", "QT_TRID_NOOP"];

fn text<'a>(node: Node, code: &'a [u8]) -> &'a str {
    node.utf8_text(code).unwrap_or_default()
}

/// Whether the compiler stores the value of a binding, so that nothing runs for it.
fn is_constant(value: Node, code: &[u8]) -> bool {
    let field = |name| value.child_by_field_name(name);
    match value.kind() {
        "string"
        | "number"
        | "true"
        | "false"
        | "null"
        | "empty_statement"
        | "ui_object_definition"
        | "ui_object_array" => true,
        "expression_statement" => value
            .named_child(0)
            .is_some_and(|one| is_constant(one, code)),
        "unary_expression" => field("argument").is_some_and(|one| one.kind() == "number"),
        // A member of an enumeration, as in `Text.AlignLeft`.
        "member_expression" => text(value, code)
            .split('.')
            .all(|name| name.starts_with(char::is_uppercase)),
        "call_expression" => {
            let first = field("arguments").and_then(|all| all.named_child(0));
            field("function").is_some_and(|name| TRANSLATORS.contains(&text(name, code)))
                && first.is_some_and(|one| one.kind() == "string")
        }
        _ => false,
    }
}

/// The name of a binding or a property, if it has code.
fn binding_with_code<'a>(node: Node, code: &'a [u8]) -> Option<&'a str> {
    let name = text(node.child_by_field_name("name")?, code);
    let is_alias = node
        .child_by_field_name("type")
        .is_some_and(|one| text(one, code) == "alias");
    (name != "id" && !is_alias && !is_constant(node.child_by_field_name("value")?, code))
        .then_some(name)
}

pub fn parse(code: &[u8], file: &mut SourceFile) -> Option<()> {
    let mut parser = Parser::new();
    parser
        .set_language(&tree_sitter_qmljs::LANGUAGE.into())
        .ok()?;
    let tree = parser.parse(code, None)?;
    let (mut pending, mut cursor) = (vec![(tree.root_node(), None::<usize>)], tree.walk());
    let mut last_line = None;
    while let Some((node, mut function)) = pending.pop() {
        let (kind, offset) = (node.kind(), node.start_byte() as u64);
        let name = match kind {
            "ui_binding" | "ui_property" => binding_with_code(node, code),
            _ if function.is_none() && FUNCTIONS.contains(&kind) => node
                .child_by_field_name("name")
                .map(|name| text(name, code)),
            _ => None,
        };
        if let Some(name) = name {
            function = Some(file.functions.len());
            file.functions.push(SourceFunction {
                name: name.into(),
                offsets: offset..node.end_byte() as u64,
                ..SourceFunction::default()
            });
        }
        match (kind, function.map(|number| &mut file.functions[number])) {
            ("string_fragment", _) if is_word(text(node, code)) => {
                file.strings.insert(text(node, code).into());
            }
            ("identifier" | "property_identifier", Some(function)) => {
                function.mentions.insert(text(node, code).into());
            }
            ("empty_statement", _) | (_, None) => {}
            (_, Some(function)) => {
                let is_statement = kind.ends_with("_statement")
                    || matches!(kind, "lexical_declaration" | "variable_declaration");
                // The engine tells only the line, so one statement stands for all that begin on it.
                let line = Some(node.start_position().row);
                if is_statement && std::mem::replace(&mut last_line, line) != line {
                    function.statements.push(offset);
                }
            }
        }
        let first = pending.len();
        pending.extend(
            node.named_children(&mut cursor)
                .map(|child| (child, function)),
        );
        pending[first..].reverse();
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use crate::{Language, SourceFile};

    #[test]
    fn only_what_the_engine_runs_has_lines() {
        let source = "Item {\n id: root; x: -1; wrap: Text.Wrap; title: qsTr('Hi'); property alias a: b.c\n \
            width: parent.width\n function f(a) {\n  if (a === 'key') g()\n  let b\n }\n \
            delegate: Button { onClicked: {\n  f(1)\n } }\n}";
        let file = SourceFile::parse(source.as_bytes(), Language::Qml).unwrap();
        let place = |offset| {
            (
                &file.function_at(offset).unwrap().name[..],
                file.line_at(offset),
            )
        };
        assert_eq!(
            file.statements().map(place).collect::<Vec<_>>(),
            [("width", 3), ("f", 5), ("f", 6), ("onClicked", 9)]
        );
        assert!(file.strings.contains("key"));
    }
}
