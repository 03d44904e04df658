//! The checks of texts, as conditions in the IR.

use pixelfuzz_harness::{Check, Notation, Observation, Relation};
use pixelfuzz_models::ir::{Datum, Inputs, Operator, Term};

use super::symbolic_input::SymbolicInput;
use super::variable::{Kind, Variable, as_text};

/// The characters that have a meaning in a basic expression only after a backslash.
const ESCAPED_IN_BASIC: &str = "(){}|+?";

/// One of POSIX's expressions in the IR's syntax.
fn from_posix(source: &str, is_basic: bool) -> String {
    let (mut pattern, mut rest) = (String::new(), source.chars().peekable());
    while let Some(one) = rest.next() {
        match one {
            '\\' => match rest.next() {
                Some(next) if is_basic && ESCAPED_IN_BASIC.contains(next) => pattern.push(next),
                next => pattern.extend([one].into_iter().chain(next)),
            },
            '[' => {
                pattern.push(one);
                pattern.extend(rest.next_if_eq(&'^'));
                pattern.extend(rest.next_if_eq(&']').map(|_| r"\]"));
                // Within brackets a backslash is plain, and only a class such as `[:digit:]` nests.
                let mut depth = 1;
                while depth > 0
                    && let Some(inner) = rest.next()
                {
                    match inner {
                        '[' if rest.peek() == Some(&':') => depth += 1,
                        ']' => depth -= 1,
                        '\\' | '[' | '&' | '~' => pattern.push('\\'),
                        _ => {}
                    }
                    pattern.push(inner);
                }
            }
            _ if is_basic && ESCAPED_IN_BASIC.contains(one) => pattern.extend(['\\', one]),
            _ => pattern.push(one),
        }
    }
    pattern
}

fn condition(relation: Relation, ignores_case: bool, own: Term, other: &str) -> Option<Term> {
    let exact = || pixelfuzz_models::ir::escape(other);
    let (operator, mut text) = match (relation, ignores_case) {
        (Relation::Equal, false) => (Operator::Equal, other.into()),
        (Relation::Prefix, false) => (Operator::StartsWith, other.into()),
        (Relation::Suffix, false) => (Operator::EndsWith, other.into()),
        (Relation::Part, false) => (Operator::Contains, other.into()),
        (Relation::Equal, true) => (Operator::Matches, format!("^{}$", exact())),
        (Relation::Prefix, true) => (Operator::Matches, format!("^{}", exact())),
        (Relation::Suffix, true) => (Operator::Matches, format!("{}$", exact())),
        (Relation::Part, true) => (Operator::Matches, exact()),
        (Relation::Perl, _) => (Operator::Matches, other.into()),
        (Relation::Extended | Relation::Basic, _) => (
            Operator::Matches,
            from_posix(other, relation == Relation::Basic),
        ),
    };
    if ignores_case {
        text.insert_str(0, "(?i)");
    }
    Term::call(operator, vec![own, Term::literal(Datum::Text(text))])
}

pub fn holds(relation: Relation, ignores_case: bool, [one, other]: &[Vec<u8>; 2]) -> Option<bool> {
    let (own, other) = (
        Term::literal(Datum::Text(as_text(one, false))),
        as_text(other, false),
    );
    let truth = condition(relation, ignores_case, own, &other)?.evaluate(&Inputs::new())?;
    Some(truth == Datum::Bool(true))
}

/// A check of a text that comes from the material.
pub struct Traced {
    pub variable: Variable,
    pub condition: Term,
    /// What it is held against.
    pub other: Vec<u8>,
    /// A value for which the condition holds, and that keeps what it can of the old one.
    pub substitute: Option<Datum>,
}

pub fn trace(observation: &Observation, material: &SymbolicInput) -> Option<Traced> {
    let (relation, ignores_case, sides) = match &observation.check {
        Check::Texts {
            relation,
            ignores_case,
            sides,
        } => (*relation, *ignores_case, sides),
        Check::Reading { notation, text } => {
            return trace_reading(*notation, text, observation.actions, material);
        }
        _ => return None,
    };
    let may_swap = matches!(relation, Relation::Equal | Relation::Prefix);
    let ways = [(&sides[1], &sides[0]), (&sides[0], &sides[1])]
        .into_iter()
        .skip((!may_swap).into());
    let located = ways
        .filter_map(|(own, other)| Some((material.locate(own, observation.actions)?, own, other)));
    let (mut span, own, other) = located
        .max_by_key(|(_, own, _)| own.len())
        .filter(|(.., other)| !other.is_empty())?;
    let is_typed = material.is_typed();
    if relation == Relation::Prefix && is_typed {
        span.range.end = material.pieces[span.piece].1.len();
    }
    let (old, substitute) = (material.bytes(&span), |bytes: Vec<u8>| {
        Datum::Text(as_text(&bytes, is_typed))
    });
    let substitute = match relation {
        Relation::Equal => Some(other.clone()),
        // A file has its fields at fixed places, and a typed text needs a rest for the next check.
        Relation::Prefix if !is_typed => {
            Some([other, own.get(other.len()..).unwrap_or_default()].concat())
        }
        Relation::Prefix => Some([other, old].concat()),
        Relation::Suffix | Relation::Part => Some([old, other].concat()),
        _ => None,
    }
    .map(substitute);
    let variable = Variable::new(material, span, Kind::Text)?;
    Some(Traced {
        condition: condition(
            relation,
            ignores_case,
            variable.term(),
            &as_text(other, is_typed),
        )?,
        variable,
        other: other.clone(),
        substitute,
    })
}

/// A text that is read as a number is best one, and with decimals if those are read too. This is
/// the pattern for that, and a text that has it.
fn number(notation: Notation) -> (&'static str, &'static str) {
    match notation {
        Notation::Decimal => (r"^ *[-+]?[0-9]", "4721"),
        Notation::Hexadecimal => (r"^ *[-+]?[0-9a-fA-F]", "4721"),
        Notation::Real => (r"^ *[-+]?[0-9]*\.[0-9]", "47.213"),
    }
}

pub fn is_number(notation: Notation, text: &[u8]) -> Option<bool> {
    holds(
        Relation::Perl,
        false,
        &[text.into(), number(notation).0.into()],
    )
}

fn trace_reading(
    notation: Notation,
    text: &[u8],
    actions: usize,
    material: &SymbolicInput,
) -> Option<Traced> {
    let (pattern, number) = number(notation);
    let mut span = material.locate(text, actions)?;
    let word = text
        .trim_ascii_start()
        .iter()
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte));
    span.range.end = span.range.end - text.trim_ascii_start().len() + word.count();
    let variable = Variable::new(material, span, Kind::Text)?;
    Some(Traced {
        condition: condition(Relation::Perl, false, variable.term(), pattern)?,
        variable,
        other: Vec::new(),
        substitute: Some(Datum::Text(number.into())),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn posix_expressions_keep_their_meaning() {
        for (source, is_basic, expected) in [
            (r"^\(ab\)\{2\}+(", true, r"^(ab){2}\+\("),
            (
                r"(a|b)+\.[]\[:digit:][]",
                false,
                r"(a|b)+\.[\]\\[:digit:]\[]",
            ),
        ] {
            assert_eq!(super::from_posix(source, is_basic), expected);
        }
    }
}
