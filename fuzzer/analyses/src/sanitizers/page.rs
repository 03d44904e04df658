//! The HTML page that shows the model of a sanitizer or a validator.

use maud::html;
use pixelfuzz_models::symbolic::{Model, State};
use pixelfuzz_report::drawing::{Drawing, Node};
use pixelfuzz_report::frame;

use super::describe;

fn drawing(model: &Model) -> Drawing {
    let mut drawing = Drawing::default();
    // Nearly every sanitizer accepts everywhere.
    let is_total = model.transducer.states.iter().all(State::is_final);
    for (number, state) in model.transducer.states.iter().enumerate() {
        let is_marked = state.is_final() && !is_total;
        let accepts = if is_marked { ", accepts" } else { "" };
        let mut lines = vec![format!("{number}{accepts}")];
        for edge in &state.edges {
            let mut label = describe::guard(&edge.guard);
            if label.len() > 24 {
                label.replace_range(22.., "…]");
            }
            if !model.is_validator {
                label = format!("{label} → {}", describe::effect(edge));
            }
            if edge.to == number {
                lines.push(label);
            } else {
                drawing.connect(number, edge.to, label);
            }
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
