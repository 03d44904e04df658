//! From S-expressions to literals, names, types and canonical values.

use uuid::Uuid;

use super::bare_value::PRINTED_AS_TEXT;
use super::expression::{Content, Expression, SyntaxError};
use super::{Datum, Form, Inputs, Node, Operator, Term, Type, Value};

pub type Result<T> = std::result::Result<T, SyntaxError>;

/// Returns nothing for a name or a list.
pub fn datum(expression: &Expression) -> Result<Option<Datum>> {
    let word = match &expression.content {
        Content::Quoted(text) => return Ok(Some(Datum::Text(text.clone()))),
        Content::List(_) | Content::BareValue(..) => return Ok(None),
        Content::Word(word) => word.as_str(),
    };
    let digits = word.trim_start_matches(['+', '-', '.']);
    match Datum::parse(word) {
        None if digits.starts_with(|first: char| first.is_ascii_digit()) => {
            let cause = format!("`{word}` is not a number of 64 bits");
            Err(expression
                .place
                .error(cause, "Write it as 42, -7, 0xff or 1.5."))
        }
        None if word == "#void" => Ok(Some(Datum::Bool(false))),
        parsed => Ok(parsed),
    }
}

pub fn name(expression: &Expression) -> Result<String> {
    let is_name = |word: &&str| {
        word.starts_with(|first: char| first.is_alphabetic() || matches!(first, '_' | '$'))
            && !word.contains(|one: char| one == ':' || one.is_control())
    };
    let word = expression.word().filter(is_name);
    let name = word.filter(|_| datum(expression) == Ok(None));
    let cure = "Begin a name with a letter, and put no colon in it.";
    name.map(String::from)
        .ok_or_else(|| expression.place.error("expected a name", cure))
}

pub fn is_type(expression: &Expression) -> bool {
    expression.word().is_some_and(|word| word.starts_with("::"))
}

pub fn kind(expression: &Expression) -> Result<Option<Type>> {
    let word = expression.word().and_then(|word| word.strip_prefix("::"));
    let cure = "The types are ::int, ::float, ::bool, ::string and ::pure-symbolic.";
    match (
        Type::NAMES.iter().find(|(_, name)| Some(*name) == word),
        word,
    ) {
        (Some((kind, _)), _) => Ok(Some(*kind)),
        (_, Some(word)) if PRINTED_AS_TEXT.contains(&word) => Ok(Some(Type::Text)),
        (_, Some("pure-symbolic" | "void" | "VoidAST" | "NoneType" | "object")) => Ok(None),
        _ => Err(expression.place.error("unknown type", cure)),
    }
}

/// Splits off the type that a list may begin with.
pub fn typed(list: &[Expression]) -> Result<(Option<Type>, &[Expression])> {
    match list {
        [first, rest @ ..] if is_type(first) => Ok((kind(first)?, rest)),
        _ => Ok((None, list)),
    }
}

/// What stands between a key such as `trace:` and the next key.
pub fn field<'a>(list: &'a [Expression], key: &str) -> Option<&'a [Expression]> {
    let is_key = |one: &Expression| matches!(one.word(), Some("trace:" | "tag:" | "constraint:"));
    let start = list.iter().position(|one| one.word() == Some(key))? + 1;
    list[start..].split(is_key).next()
}

pub fn tag(expression: &Expression) -> Result<Uuid> {
    let parsed = expression.word().and_then(|word| word.parse().ok());
    parsed.ok_or_else(|| expression.place.error("expected a tag", "Give a UUID."))
}

pub fn trace(form: &Form) -> Option<Term> {
    match form {
        Form::Value(value) => Some(value.trace.clone()),
        Form::Variable(name, _) => Some(Term::input(name)),
        Form::Call(name, _, arguments) => Term::call(
            Operator::named(name)?,
            arguments.iter().map(trace).collect::<Option<_>>()?,
        ),
        _ => None,
    }
}

/// Checks that a value is what its type and its trace say. `own` is its literal, or `?`.
pub fn checked(own: &Expression, kind: Option<Type>, trace: Term, tag: Uuid) -> Result<Value> {
    let datum = datum(own)?;
    let fits = match (&datum, trace.node()) {
        (Some(datum), _) => {
            kind.is_none_or(|kind| kind == datum.kind())
                && trace.evaluate(&Inputs::new()).as_ref() == Some(datum)
        }
        (None, _) if own.word() != Some("?") => false,
        (None, Node::Call(operator, _)) => kind == Some(operator.gives()),
        (None, node) => matches!(node, Node::Input(_)),
    };
    if !fits {
        let cause = "this value does not fit its type or its trace";
        let cure = "Give what the trace comes to, or ? if that has a variable in it.";
        return Err(own.place.error(cause, cure));
    }
    let kind = datum.as_ref().map(Datum::kind).or(kind);
    Ok(Value {
        datum,
        kind,
        trace,
        tag,
    })
}
