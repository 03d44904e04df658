//! Writing a regular expression in the syntax of the constraint language.

use super::tree::{Node, Set};

/// Returns nothing if that syntax cannot say it.
pub fn pattern(tree: &Node, is_sticky: bool) -> Option<String> {
    let body = alternatives(tree)?;
    let whole = if is_sticky {
        format!("^(?:{body})")
    } else {
        body
    };
    pixelfuzz_models::ir::is_pattern(&whole).then_some(whole)
}

fn alternatives(tree: &Node) -> Option<String> {
    match tree {
        Node::Choice(all) => Some(all.iter().map(node).collect::<Option<Vec<_>>>()?.join("|")),
        _ => node(tree),
    }
}

fn character(code: u32) -> String {
    match char::from_u32(code) {
        Some(one @ ' '..='~') => regex_syntax::escape(&one.to_string()),
        _ => format!("\\x{{{code:x}}}"),
    }
}

fn set(set: &Set) -> String {
    // The texts of the constraint language have no halves of surrogate pairs.
    let whole = set
        .ranges
        .iter()
        .flat_map(|&(first, last)| [(first, last.min(0xd7ff)), (first.max(0xe000), last)]);
    let ranges: Vec<_> = whole.filter(|(first, last)| first <= last).collect();
    let spell = |&(first, last): &(u32, u32)| {
        if first == last {
            character(first)
        } else {
            format!("{}-{}", character(first), character(last))
        }
    };
    let listed: String = ranges.iter().map(spell).collect();
    let plain = match (&ranges[..], set.is_negated) {
        ([], true) => "(?s:.)".into(),
        ([], false) => "[a&&b]".into(),
        ([(first, last)], false) if first == last => listed,
        (_, true) => format!("[^{listed}]"),
        (_, false) => format!("[{listed}]"),
    };
    if set.ignores_case {
        format!("(?i:{plain})")
    } else {
        plain
    }
}

fn node(tree: &Node) -> Option<String> {
    Some(match tree {
        Node::Set(one) => set(one),
        Node::Sequence(all) => all.iter().map(node).collect::<Option<_>>()?,
        Node::Choice(_) => format!("(?:{})", alternatives(tree)?),
        Node::Group(_, body) => format!("({})", alternatives(body)?),
        Node::Repeat(repeat) => {
            let count = match (repeat.least, repeat.most) {
                (0, None) => "*".into(),
                (1, None) => "+".into(),
                (0, Some(1)) => "?".into(),
                (least, None) => format!("{{{least},}}"),
                (least, Some(most)) => format!("{{{least},{most}}}"),
            };
            format!(
                "{}{count}{}",
                node(&repeat.body)?,
                if repeat.is_greedy { "" } else { "?" }
            )
        }
        Node::Start(by_line) => if *by_line { "(?m:^)" } else { "^" }.into(),
        Node::End(by_line) => if *by_line { "(?m:$)" } else { "$" }.into(),
        Node::Boundary(is_wanted) => if *is_wanted { r"(?-u:\b)" } else { r"\B" }.into(),
        Node::Look { .. } | Node::Reference(_) | Node::NamedReference(_) => return None,
    })
}
