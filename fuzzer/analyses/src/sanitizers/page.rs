//! The HTML page that shows the model of a sanitizer or a validator.

use maud::html;
use pixelfuzz_models::symbolic::{Chars, Edge, Model, State};
use pixelfuzz_report::drawing::{Drawing, Node};
use pixelfuzz_report::frame;

use super::describe;

/// With more states, the arrows that lead back from each part of a keyword would hide the keyword.
const MOST_STATES_IN_FULL: usize = 5;

fn short_guard(chars: &Chars) -> String {
    let mut guard = describe::guard(chars);
    if guard.len() > 24 {
        guard.replace_range(22.., "…]");
    }
    guard
}

/// The characters for which two states have the same transitions.
fn treated_alike(one: &State, other: &State) -> Chars {
    let mut alike = one.taken();
    for (own, rival) in [(one, other), (other, one)] {
        for edge in &own.edges {
            let is_same = |twin: &&Edge| twin.to == edge.to && twin.terms == edge.terms;
            let twins = rival.edges.iter().filter(is_same);
            let shared: Chars = twins.flat_map(|twin| twin.guard.ranges()).collect();
            alike = alike.without(&edge.guard.without(&shared));
        }
    }
    alike
}

fn drawing(model: &Model) -> Drawing {
    let mut drawing = Drawing::default();
    // Nearly every sanitizer accepts everywhere.
    let is_total = model.transducer.states.iter().all(State::is_final);
    let states = &model.transducer.states;
    let is_abridged = states.len() > MOST_STATES_IN_FULL && !model.transducer.is_deterministic();
    for (number, state) in states.iter().enumerate() {
        let mut as_at_start = Chars::default();
        if is_abridged && number > 0 {
            as_at_start = treated_alike(state, &states[0]);
        }
        let is_marked = state.is_final() && !is_total;
        let accepts = if is_marked { ", accepts" } else { "" };
        let mut lines = vec![format!("{number}{accepts}")];
        for edge in &state.edges {
            let guard = edge.guard.without(&as_at_start);
            if guard.is_empty() {
                continue;
            }
            let mut label = short_guard(&guard);
            if !model.is_validator {
                label = format!("{label} → {}", describe::effect(edge));
            }
            if edge.to == number {
                lines.push(label);
            } else {
                drawing.connect(number, edge.to, label);
            }
        }
        if !as_at_start.is_empty() {
            lines.push(format!("{} as in 0", short_guard(&as_at_start)));
        }
        lines.extend(describe::final_output(state).map(|text| format!("the end → {text}")));
        drawing.nodes.push(Some(Node { lines, is_marked }));
    }
    drawing
}

/// Renders the page for a model.
pub fn page(model: &Model, title: &str) -> String {
    frame(
        title,
        &html! {
            h1 { "A model of " code { (title) } }
            p { "It is " (describe::size(model)) ", over " (describe::alphabet(&model.alphabet)) ". It " (describe::testing(model)) "." }
            (drawing(model).figure())
            p.note {
                "It starts in state 0. Transitions that stay in a state are listed inside it. "
                @if model.transducer.is_deterministic() {
                    "A text is rejected if one of its characters has no transition."
                } @else {
                    "Where a character has several transitions, the model looks ahead: it takes the one from which the rest of the text leads to a state that accepts."
                }
            }
            table {
                tr { th { "In state" } th { "The character" } @if !model.is_validator { th { "Becomes" } } th { "Then state" } }
                @for (number, state) in model.transducer.states.iter().enumerate() {
                    @for edge in &state.edges {
                        tr { td { (number) } td { code { (edge.guard) } } @if !model.is_validator { td { (describe::effect(edge)) } } td { (edge.to) } }
                    }
                    @if let Some(text) = describe::final_output(state) {
                        tr { td { (number) } td { "The end of the text" } td { (text) } td {} }
                    }
                }
            }
        },
    )
}
