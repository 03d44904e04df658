//! Translates string comparisons and the parsing of numbers into constraints.

use pixelfuzz_harness::{Check, Notation, Observation, Relation};
use pixelfuzz_models::ir::{Datum, Inputs, Operator, Term};

use super::symbolic_input::SymbolicInput;
use super::variable::{Kind, Variable, as_text};

/// The characters that have a meaning in a basic expression only after a backslash.
const ESCAPED_IN_BASIC: &str = "(){}|+?";

/// Translates a POSIX regular expression into the syntax of the constraint language.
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
        (Relation::Extended, _) => (Operator::Matches, from_posix(other, false)),
        (Relation::Basic, _) => (Operator::Matches, from_posix(other, true)),
    };
    if ignores_case {
        text.insert_str(0, "(?i)");
    }
    Term::call(operator, vec![own, Term::literal(Datum::Text(text))])
}

pub fn holds(relation: Relation, ignores_case: bool, [one, other]: &[Vec<u8>; 2]) -> Option<bool> {
    let own = Term::literal(Datum::Text(as_text(one, false)));
    let other = as_text(other, false);
    let truth = condition(relation, ignores_case, own, &other)?.evaluate(&Inputs::new())?;
    Some(truth == Datum::Bool(true))
}

/// A check of a text that comes from the input.
pub struct Traced {
    pub variable: Variable,
    pub condition: Term,
    /// The operand that the text is compared with.
    pub other: Vec<u8>,
    /// A value that satisfies the condition and keeps as much of the old value as possible.
    pub substitute: Option<Datum>,
}

pub fn trace(observation: &Observation, input: &SymbolicInput) -> Option<Traced> {
    let (relation, ignores_case, sides) = match &observation.check {
        Check::Texts {
            relation,
            ignores_case,
            sides,
        } => (*relation, *ignores_case, sides),
        Check::Reading { notation, text } => {
            return trace_reading(*notation, text, observation.actions, input);
        }
        _ => return None,
    };
    let may_swap = matches!(relation, Relation::Equal | Relation::Prefix);
    let orders = [(&sides[1], &sides[0]), (&sides[0], &sides[1])]
        .into_iter()
        .skip((!may_swap).into());
    let located = orders
        .filter_map(|(own, other)| Some((input.locate(own, observation.actions)?, own, other)));
    let (mut span, own, other) = located
        .max_by_key(|(_, own, _)| own.len())
        .filter(|(.., other)| !other.is_empty())?;
    let is_typed = input.is_typed();
    if relation == Relation::Prefix && is_typed {
        span.range.end = input.pieces[span.piece].1.len();
    }
    let old = input.bytes(&span);
    let substitute = match relation {
        Relation::Equal => Some(other.clone()),
        // A file must keep its offsets. In typed text, the old text stays for the next check.
        Relation::Prefix if !is_typed => {
            Some([other, own.get(other.len()..).unwrap_or_default()].concat())
        }
        Relation::Prefix => Some([other, old].concat()),
        Relation::Suffix | Relation::Part => Some([old, other].concat()),
        _ => None,
    }
    .map(|bytes| Datum::Text(as_text(&bytes, is_typed)));
    let variable = Variable::new(input, span, Kind::Text)?;
    let text = as_text(other, is_typed);
    Some(Traced {
        condition: condition(relation, ignores_case, variable.term(), &text)?,
        variable,
        other: other.clone(),
        substitute,
    })
}

/// Returns a pattern for numbers in a notation, and an example. A text that the target parses as a
/// number should be one, with decimals if the target reads those.
fn number(notation: Notation) -> (&'static str, &'static str) {
    match notation {
        Notation::Decimal => (r"^ *[-+]?[0-9]", "4721"),
        Notation::Hexadecimal => (r"^ *[-+]?[0-9a-fA-F]", "4721"),
        Notation::Real => (r"^ *[-+]?[0-9]*\.[0-9]", "47.213"),
    }
}

pub fn is_number(notation: Notation, text: &[u8]) -> Option<bool> {
    let (pattern, _) = number(notation);
    holds(Relation::Perl, false, &[text.into(), pattern.into()])
}

fn trace_reading(
    notation: Notation,
    text: &[u8],
    actions: usize,
    input: &SymbolicInput,
) -> Option<Traced> {
    let (pattern, number) = number(notation);
    let mut span = input.locate(text, actions)?;
    let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    let rest = text.trim_ascii_start().iter().skip_while(is_in_word);
    span.range.end -= rest.count();
    let variable = Variable::new(input, span, Kind::Text)?;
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
        let basic = super::from_posix(r"^\(ab\)\{2\}+(", true);
        assert_eq!(basic, r"^(ab){2}\+\(");
        let extended = super::from_posix(r"(a|b)+\.[]\[:digit:][]", false);
        assert_eq!(extended, r"(a|b)+\.[\]\\[:digit:]\[]");
    }
}
