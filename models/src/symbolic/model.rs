//! Models in the DOT of `SFTLearning`. What it has no words for is in attributes of the graph, which it skips.

use std::collections::HashMap;
use std::fmt::{self, Display};

use super::chars::{escape, unescape};
use super::{Automaton, Chars, Edge, State, Term, TooLarge, Transducer};
use crate::dot::{self, ParseError, Statement};

/// Version 2 has added overlapping guards and final outputs. A model without those is written as version 1.
const VERSION: usize = 2;
const SIGNS: &str = "\"\\";

/// How a learned model has fared against its subject.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Testing {
    /// The random texts that it was right on.
    pub tests: usize,
    /// The characters of its alphabet that were tried alone.
    pub singles: usize,
    /// A text that it is wrong on.
    pub wrong_on: Option<String>,
}

/// A validator or a sanitizer. It prints as DOT.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Model {
    /// A validator's copies what it accepts.
    pub transducer: Transducer,
    /// Whether it only accepts and rejects.
    pub is_validator: bool,
    /// The characters that it knows about.
    pub alphabet: Chars,
    /// A specification has none.
    pub testing: Option<Testing>,
}

fn text_of(written: &str) -> Result<String, String> {
    let mut units = Vec::new();
    for (code, _) in unescape(written)? {
        let one = char::from_u32(code).unwrap_or_default();
        match u16::try_from(code) {
            Ok(unit) => units.push(unit),
            Err(_) => units.extend_from_slice(one.encode_utf16(&mut [0; 2])),
        }
    }
    String::from_utf16(&units).map_err(|_| "half of a surrogate pair is no character".into())
}

/// One space stands between two terms, so a space where a term begins, and with none after it, is a constant.
fn terms_of(written: &str) -> Result<Vec<Term>, String> {
    let (written, mut terms) = (written.replace("x + 0", "x+0"), Vec::new());
    let mut parts = written.split(' ').peekable();
    while let Some(part) = parts.next() {
        let offset = part.strip_prefix("x+");
        match part {
            "" => terms.extend(parts.next_if_eq(&"").map(|_| Term::Constant(' '))),
            "x+0" => terms.push(Term::Copy),
            _ if offset.is_some_and(|offset| offset.parse::<i32>().is_ok()) => {
                let cause = format!("`{part}` cannot be used: of the offsets there is only x+0");
                return Err(cause);
            }
            _ => terms.extend(text_of(part)?.chars().map(Term::Constant)),
        }
    }
    Ok(terms)
}

fn write_text(out: &mut fmt::Formatter, name: &str, text: &str) -> fmt::Result {
    write!(out, "{name}=\"")?;
    text.chars().try_for_each(|one| escape(out, one, SIGNS))?;
    out.write_str("\"")
}

/// One without a slash has no terms.
fn label_of(edge: &Statement) -> Result<(Chars, Option<Vec<Term>>), String> {
    const FORM: &str =
        "a transition needs a label of the form \"[GUARD]/TERMS\", or \"[GUARD]\" in a validator";
    let label = edge.get("label").ok_or(FORM)?;
    let inner = label.trim_start().strip_prefix('[').ok_or(FORM)?;
    let ends_guard = |(at, _): &(usize, &str)| {
        let backslashes = at - inner[..*at].trim_end_matches('\\').len();
        let rest = inner[at + 1..].trim_start();
        backslashes.is_multiple_of(2) && (rest.is_empty() || rest.starts_with('/'))
    };
    let (end, _) = inner.match_indices(']').find(ends_guard).ok_or(FORM)?;
    let rest = inner[end + 1..].trim_start();
    let terms = rest.strip_prefix('/').map(terms_of);
    Ok((Chars::parse(&inner[..end])?, terms.transpose()?))
}

/// The states, and whether they are a validator's. `edges` are those without the start's own line.
fn states_of(
    graph: &dot::Graph,
    start: &str,
    edges: &[&Statement],
    may_overlap: bool,
) -> Result<(Vec<State>, bool), ParseError> {
    let mut numbers = HashMap::from([(start, 0)]);
    for name in edges.iter().flat_map(|edge| [&edge.from, &edge.to]) {
        let next = numbers.len();
        numbers.entry(name).or_insert(next);
    }
    if numbers.len() > TooLarge::STATES {
        let cause = format!("it has more than {} states", TooLarge::STATES);
        return Err(graph.own.error(cause));
    }
    let mut states = vec![(State::default(), Chars::default()); numbers.len()];
    for node in &graph.nodes {
        let Some(number) = numbers.get(&*node.from) else {
            continue;
        };
        let final_output = &mut states[*number].0.final_output;
        if node.get("peripheries") == Some("2") || node.get("shape") == Some("doublecircle") {
            final_output.get_or_insert_default();
        }
        if let Some(written) = node.get("final_output") {
            *final_output = Some(text_of(written).map_err(|cause| node.error(cause))?);
        }
    }
    let labels = edges
        .iter()
        .map(|edge| label_of(edge).map_err(|cause| edge.error(cause)));
    let labels = labels.collect::<Result<Vec<_>, _>>()?;
    // SFTLearning writes a deletion without its slash, so only a file with no slash at all is a validator.
    let writes_nothing = |state: &State| state.final_output.as_ref().is_none_or(String::is_empty);
    let is_validator = labels.iter().all(|(_, terms)| terms.is_none())
        && states.iter().all(|(state, _)| writes_nothing(state));
    for (edge, (guard, terms)) in edges.iter().zip(labels) {
        let (state, taken) = &mut states[numbers[&*edge.from]];
        let new = Edge {
            guard,
            terms: if is_validator {
                vec![Term::Copy]
            } else {
                terms.unwrap_or_default()
            },
            to: numbers[&*edge.to],
        };
        if may_overlap {
            state.edges.push(new);
            continue;
        }
        let clash = |old: &Edge| {
            let common = old.guard.and(&new.guard);
            let differs =
                |one| old.to != new.to || old.constants_for(one) != new.constants_for(one);
            common.iter().take(2).find(|one| differs(*one))
        };
        if !taken.and(&new.guard).is_empty()
            && let Some(one) = state.edges.iter().find_map(clash)
        {
            let (from, guard) = (&edge.from, Chars::of(one..=one));
            let cause = format!(
                "state {from} already has another transition for {guard}; if the model is meant to look ahead, add the line `pixelfuzz=2`"
            );
            return Err(edge.error(cause));
        }
        let guard = new.guard.without(taken);
        *taken = taken.or(&new.guard);
        state.edges.push(Edge { guard, ..new });
    }
    let states = states.into_iter().map(|(state, _)| state).collect();
    Ok((states, is_validator))
}

impl Model {
    /// The alphabet of one that declares none is that of its guards.
    pub fn parse(text: &str) -> Result<Self, ParseError> {
        let graph = dot::read(text)?;
        let own = &graph.own;
        let number = |name| own.get(name).and_then(|text| text.parse::<usize>().ok());
        let version = number("pixelfuzz").unwrap_or(1);
        if version > VERSION {
            return Err(own.error("a newer pixelfuzz wrote it"));
        }
        let (start, edges) = graph.split_start(&["XX", "__start"], "XX0 [color=white]XX0 -> 0")?;
        let (states, is_validator) = states_of(&graph, start, &edges, version > 1)?;
        // A learned model may accept nothing. In a specification, that is a mistake.
        let is_learned = own.get("tests").is_some() || number("pixelfuzz") == Some(1);
        if !is_learned && !states.iter().any(State::is_final) {
            return Err(own.error("no state is final; mark one as in `0[label=0,peripheries=2]`"));
        }
        let declared = own.get("alphabet");
        let all_edges = states.iter().flat_map(|state| &state.edges);
        let alphabet = match declared.and_then(|guard| guard.strip_prefix('[')?.strip_suffix(']')) {
            Some(guard) => Chars::parse(guard).map_err(|cause| own.error(cause))?,
            None => all_edges.flat_map(|edge| edge.guard.ranges()).collect(),
        };
        let wrong_on = own.get("wrong_on").map(text_of).transpose();
        let wrong_on = wrong_on.map_err(|cause| own.error(cause))?;
        let known = Automaton::over(&alphabet);
        let too_large = |TooLarge| own.error("it is too large");
        let transducer = (known.identity().then(&Transducer { states })).map_err(too_large)?;
        if !transducer.is_deterministic()
            && let Some(text) = transducer.ambiguity().map_err(too_large)?
        {
            let cause = format!("two of its paths give different outputs for {text:?}");
            return Err(own.error(cause));
        }
        Ok(Self {
            transducer,
            is_validator,
            alphabet,
            testing: (number("tests").is_some() || wrong_on.is_some()).then(|| Testing {
                tests: number("tests").unwrap_or(0),
                singles: number("singles").unwrap_or(0),
                wrong_on,
            }),
        })
    }
}

impl Display for Model {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let is_plain = self.transducer.is_deterministic() && !self.transducer.has_final_outputs();
        let version = if is_plain { 1 } else { VERSION };
        writeln!(out, "digraph model{{\n pixelfuzz={version};\n rankdir=LR;")?;
        writeln!(out, " alphabet=\"{}\";", self.alphabet)?;
        if let Some(Testing { tests, singles, .. }) = &self.testing {
            writeln!(out, " tests={tests};\n singles={singles};")?;
            if let Some(text) = self.wrong_on() {
                write_text(out, " wrong_on", text)?;
                out.write_str(";\n")?;
            }
        }
        let states = self.transducer.states.iter().enumerate();
        for (number, state) in states.clone() {
            let mark = if state.is_final() {
                ",peripheries=2"
            } else {
                ""
            };
            write!(out, "{number}[label={number}{mark}")?;
            if let Some(ending) = state.final_output.as_ref().filter(|text| !text.is_empty()) {
                write_text(out, ",final_output", ending)?;
            }
            out.write_str("]\n")?;
        }
        out.write_str("XX0 [color=white, label=\"\"]XX0 -> 0\n")?;
        for (from, Edge { guard, terms, to }) in
            states.flat_map(|(from, state)| state.edges.iter().map(move |edge| (from, edge)))
        {
            let slash = if self.is_validator { "" } else { "/" };
            write!(out, "{from} -> {to} [label=\"{guard}{slash}")?;
            for (index, term) in terms.iter().enumerate().filter(|_| !self.is_validator) {
                out.write_str(if index > 0 { " " } else { "" })?;
                match term {
                    Term::Copy => out.write_str("x+0")?,
                    Term::Constant(one) => escape(out, *one, SIGNS)?,
                }
            }
            out.write_str("\"]\n")?;
        }
        out.write_str("}\n")
    }
}
