//! Proving that constraints cannot all hold.

use std::collections::HashMap;

use super::words;
use crate::ir::facts::Facts;
use crate::ir::{Datum, Node, Operator, Term};

/// Rewrites each test of a position that only asks whether a part is there, since automata can answer that.
pub fn normalized(constraints: &[Term]) -> Vec<Term> {
    let one = |term: &Term| normal(term).unwrap_or_else(|| term.clone());
    constraints.iter().map(one).collect()
}

fn normal(condition: &Term) -> Option<Term> {
    use Operator::{And, Contains, IndexOf, LastIndexOf, Matches, Not, Or, Search, StartsWith};
    let Node::Call(operator, parts) = condition.node() else {
        return None;
    };
    if matches!(operator, Not | And | Or) {
        return Term::call(*operator, normalized(parts));
    }
    let (side, position, bound) = match &parts[..] {
        [left, right] if right.datum().is_some() => (0, left, right.datum()?),
        [left, right] => (1, right, left.datum()?),
        _ => return None,
    };
    let Node::Call(search @ (IndexOf | LastIndexOf | Search), searched) = position.node() else {
        return None;
    };
    let holds_at = |position: i64| {
        let mut pair = [Datum::Int(position), bound.clone()];
        pair.rotate_left(side);
        operator.apply(&pair) == Some(Datum::Bool(true))
    };
    let is_near = bound.int().is_some_and(|bound| (-1..=0).contains(&bound));
    let (test, is_met_by_a_find) = match [-1, 0, 1].map(holds_at) {
        _ if !is_near => return None,
        [absent, first, later] if first == later && first != absent => {
            (if *search == Search { Matches } else { Contains }, first)
        }
        [absent, first, later] if absent == later && first != absent && *search == IndexOf => {
            (StartsWith, first)
        }
        _ => return None,
    };
    let test = Term::call(test, searched.clone())?;
    Some(if is_met_by_a_find {
        test
    } else {
        test.negated()
    })
}

/// Adds the conditions that must each hold for one to have a truth.
fn add_conjuncts<'a>(condition: &'a Term, truth: bool, all: &mut Vec<(&'a Term, bool)>) {
    match (condition.node(), truth) {
        (Node::Call(Operator::Not, parts), _) => add_conjuncts(&parts[0], !truth, all),
        (Node::Call(Operator::And, parts), true) | (Node::Call(Operator::Or, parts), false) => {
            for part in parts {
                add_conjuncts(part, truth, all);
            }
        }
        _ => all.push((condition, truth)),
    }
}

/// The value of a term, if it follows from those of some others.
fn value_given(term: &Term, known: &HashMap<&Term, &Datum>) -> Option<Datum> {
    let own = |part| value_given(part, known);
    let computed = match term.node() {
        Node::Literal(datum) => Some(datum.clone()),
        Node::Input(_) => None,
        Node::Call(operator, parts) => {
            let data: Option<Vec<_>> = parts.iter().map(own).collect();
            data.and_then(|data| operator.apply(&data))
        }
    };
    computed.or_else(|| known.get(term).copied().cloned())
}

/// What the constraints tell about their terms. Returns nothing if they cannot all hold.
pub fn facts(constraints: &[Term]) -> Option<Facts> {
    let (facts, mut conjuncts, mut known) = (Facts::of(constraints)?, Vec::new(), HashMap::new());
    for constraint in constraints {
        add_conjuncts(constraint, true, &mut conjuncts);
    }
    for (condition, truth) in &conjuncts {
        if let (Node::Call(Operator::Equal, parts), true)
        | (Node::Call(Operator::Unequal, parts), false) = (condition.node(), truth)
        {
            known.extend(parts[0].datum().map(|datum| (&parts[1], datum)));
            known.extend(parts[1].datum().map(|datum| (&parts[0], datum)));
        }
    }
    let fails = |(condition, truth): &(&Term, bool)| {
        value_given(condition, &known) == Some(Datum::Bool(!truth))
    };
    let holding = conjuncts.iter().filter(|one| one.1).map(|one| one.0);
    let is_refuted = conjuncts.iter().any(fails) || words::solve(holding).is_impossible;
    (!is_refuted).then_some(facts)
}
