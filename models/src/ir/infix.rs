//! The traces that akvo prints, which are infix.

use super::expression::{Content, Expression};
use super::{Datum, Operator, Term};

/// The term for a trace such as `(TAG) + (9 tag: TAG)`. `input` names the input that has a tag.
pub fn trace(words: &[Expression], input: &impl Fn(&str) -> String) -> Option<Term> {
    let operand = |one: &Expression| match &one.content {
        Content::List(inner) => trace(inner, input),
        _ => None,
    };
    if let [left, operator, right] = words
        && matches!(left.content, Content::List(_))
    {
        let operator = Operator::named(operator.word()?)?;
        return Term::call(operator, vec![operand(left)?, operand(right)?]);
    }
    let words: Vec<_> = words.iter().map(Expression::word).collect::<Option<_>>()?;
    Some(match words[..] {
        ["None", "tag:", tag] => Term::input(&input(tag)),
        [tag] if uuid::Uuid::try_parse(tag).is_ok() => Term::input(&input(tag)),
        [ref literal @ .., "tag:", _] | ref literal => {
            let text = literal.join(" ");
            Term::literal(Datum::parse(&text).unwrap_or(Datum::Text(text)))
        }
    })
}
