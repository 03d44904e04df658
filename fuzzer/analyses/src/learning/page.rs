//! The HTML page for a model: its graph, its anomalies, and each state with a screenshot.

use std::collections::BTreeMap;
use std::iter::once;

use maud::{Markup, html};
use pixelfuzz_harness::printable;
use pixelfuzz_report::drawing::{Drawing, Node};
use pixelfuzz_report::{frame, lines, picture};

use super::anomalies;
use super::model::Model;
use super::verdict::Verdict;

/// A screen's name without its digest.
fn short(screen: &str) -> &str {
    screen.rsplit_once(" #").map_or(screen, |(name, _)| name)
}

fn drawing(model: &Model, draws_all: bool) -> Drawing {
    let (machine, mut drawing) = (&model.labelled.machine, Drawing::default());
    let dead_ends = anomalies::dead_ends(model);
    for state in 0..machine.rows.len() {
        let screen = model.screens[state].as_deref().map_or("sink", short);
        let mut lines = vec![format!("s{state}  {screen}")];
        if dead_ends.iter().any(|end| end.state == state) {
            lines.push("dead end".into());
        }
        for (input, output, next) in machine.leaving(state) {
            let word = &model.labelled.words[input];
            if draws_all {
                let verdict = output.split(": ").next().unwrap_or(output);
                drawing.connect(state, next, format!("{word} / {verdict}"));
            } else if Verdict::of(output).is_failure() {
                lines.push(format!("{output}: {word}"));
            } else if next != state && model.screens[next].is_some() {
                let label = word.strip_prefix("click ").unwrap_or(word);
                drawing.connect(state, next, label.into());
            }
        }
        let is_shown = draws_all || model.screens[state].is_some();
        drawing.nodes.push(is_shown.then_some(Node {
            is_marked: lines.len() > 1,
            lines,
        }));
    }
    drawing
}

fn state(model: &Model, state: usize, sequence: &[usize], png: Option<&[u8]>) -> Markup {
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    for (input, output, next) in model.working(state) {
        rows.entry((next == state, next, output))
            .or_default()
            .push(printable(&model.labelled.words[input]));
    }
    let name = model.screens[state]
        .as_deref()
        .unwrap_or("The sink, in which nothing is found");
    html! {
        article id={ "s" (state) } {
            h3 { "s" (state) ": " (name) }
            div.state {
                @if let Some(png) = png { (picture(png, name)) }
                div {
                    table {
                        @for ((stays, next, output), words) in rows {
                            tr {
                                td { @for word in words { code { (word) } " " } }
                                td { @if stays { "stays" } @else { a href={ "#s" (next) } { "s" (next) } " " (short(output)) } }
                            }
                        }
                    }
                    details { summary { "The way here" } (lines(&model.script(sequence))) }
                }
            }
        }
    }
}

pub fn page(model: &Model, pictures: &[Option<Vec<u8>>], draws_all: bool) -> String {
    // A state without a screenshot borrows that of another state with the same screen.
    let png = |state: usize| {
        let is_alike = |other: &usize| model.screens[*other] == model.screens[state];
        let mut all = once(state).chain((0..pictures.len()).filter(is_alike));
        all.find_map(|state| pictures.get(state)?.as_deref())
    };
    frame(
        &model.metadata.target,
        &html! {
            h1 { "A model of " code { (model.metadata.target) } }
            p { (model.size()) ". " (model.testing_summary()) }
            (drawing(model, draws_all).figure())
            @if !draws_all { p.note { "A name in quotes is a click. Self-loops and the sink are left out, unless you add --draw-all." } }
            @for (heading, anomalies) in anomalies::by_kind(model) {
                h2 { (heading) }
                @for anomaly in anomalies {
                    details { summary { (printable(&anomaly.title)) } (lines(&model.script(&anomaly.sequence))) }
                }
            }
            h2 { "States" }
            p.note { "A word that is not listed is not found there" @if model.metadata.partial { ", or has not been tried" } "." }
            @for (number, sequence) in model.labelled.machine.words_from(0) { (state(model, number, &sequence, png(number))) }
        },
    )
}
