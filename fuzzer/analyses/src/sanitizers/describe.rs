//! Phrases that describe models, for the terminal and the page.

use pixelfuzz_console::count;
use pixelfuzz_harness::case::quote;
use pixelfuzz_models::symbolic::{Chars, Edge, Model, State, Term, Testing};

const LONGEST_GUARD: usize = 70;

/// Writes a set of characters as in `[a-z]`, shortened if it is long.
pub fn guard(chars: &Chars) -> String {
    let written = chars.to_string();
    if written.len() > LONGEST_GUARD {
        format!("{}…]", &written[..LONGEST_GUARD])
    } else {
        written
    }
}

/// Describes an alphabet, as in `the 95 characters [ -~]`.
pub fn alphabet(chars: &Chars) -> String {
    let characters = count(chars.len(), "character", "characters");
    format!("the {characters} {}", guard(chars))
}

/// Says what happens to a text, as in `becomes "a"`.
pub(super) fn outcome(output: Option<&str>, is_validator: bool) -> String {
    match output {
        None => "is rejected".into(),
        Some(_) if is_validator => "is accepted".into(),
        Some(output) => format!("becomes {}", quote(output)),
    }
}

/// What a transition writes.
pub(super) fn effect(edge: &Edge) -> String {
    let part = |terms: &[Term]| match terms {
        [Term::Copy] => "itself".into(),
        _ => quote(&terms.iter().map(|term| term.of(' ')).collect::<String>()),
    };
    let parts: Vec<_> = edge
        .terms
        .chunk_by(|one, other| *one != Term::Copy && *other != Term::Copy)
        .map(part)
        .collect();
    if parts.is_empty() {
        "nothing".into()
    } else {
        parts.join(" + ")
    }
}

/// What a state writes if the text ends in it, unless that is nothing.
pub(super) fn final_output(state: &State) -> Option<String> {
    let output = state.final_output.as_deref();
    output.filter(|text| !text.is_empty()).map(quote)
}

/// As in `a sanitizer with 1 state and 6 transitions`.
pub(super) fn size(model: &Model) -> String {
    let states = &model.transducer.states;
    let transitions: usize = states.iter().map(|state| state.edges.len()).sum();
    let kind = if model.is_validator {
        "validator"
    } else {
        "sanitizer"
    };
    let is_deterministic = model.is_validator || model.transducer.is_deterministic();
    let lookahead = if is_deterministic { "" } else { "lookahead, " };
    format!(
        "a {kind} with {lookahead}{} and {}",
        count(states.len(), "state", "states"),
        count(transitions, "transition", "transitions")
    )
}

/// Says how well a model was tested, in words that follow "The model".
pub(super) fn testing(model: &Model) -> String {
    let Some(Testing { tests, singles, .. }) = &model.testing else {
        return "has no record of any test against a subject".into();
    };
    let texts = count(tests, "random text", "random texts");
    let all = model.alphabet.len();
    match model.wrong_on() {
        Some(text) => format!("is known to be wrong on {}", quote(text)),
        None if *singles >= all => format!("was right on {texts} and on each single character"),
        None => format!("was right on {texts} and on {singles} of its {all} single characters"),
    }
}
