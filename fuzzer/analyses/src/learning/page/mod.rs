//! The HTML page for a model: a map of screenshots, a diagram, and each state's words and script.
//!
//! All content is in the markup, where maud escapes it. `viewer.js` only adds pan, zoom, search and
//! arrows, and the page's policy lets no other script run.

mod diagram;
mod windows;

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use pixelfuzz_console::count;
use pixelfuzz_harness::printable;
use pixelfuzz_models::mealy::Input;
use pixelfuzz_report::{lines, picture};
use sha2::{Digest, Sha256};

use self::diagram::{brief, diagram};
use self::windows::{SINK, Window, short};
use super::anomalies;
use super::model::Model;
use super::screenshots::Screenshot;
use super::verdict::Verdict;

const SCRIPT: &str = include_str!("viewer.js");

struct Page<'a> {
    model: &'a Model,
    /// These have an entry for each state.
    ways: BTreeMap<usize, Vec<Input>>,
    screenshots: Vec<Option<&'a Screenshot>>,
    marks: Vec<Vec<String>>,
}

/// For each state, its words that fail, and whether it is a dead end.
fn marks(model: &Model) -> Vec<Vec<String>> {
    let mut all = vec![Vec::new(); model.screens.len()];
    for end in anomalies::dead_ends(model) {
        all[end.state].push("dead end".into());
    }
    for (state, input, output, _) in model.labelled.machine.transitions() {
        if Verdict::of(output).is_failure() {
            all[state].push(printable(&format!(
                "{output}: {}",
                model.labelled.words[input]
            )));
        }
    }
    all
}

impl Page<'_> {
    fn name(&self, state: usize) -> &str {
        self.model.screens[state].as_deref().map_or(SINK, short)
    }

    fn word(&self, input: Input) -> String {
        brief(&self.model.labelled.words[input])
    }

    /// States of one screen differ in how they were reached, so that is the caption.
    fn card(&self, state: usize) -> Markup {
        let words = self.ways[&state]
            .iter()
            .map(|input| self.word(*input).replace('"', ""));
        let way = words.collect::<Vec<_>>().join(" › ");
        html! {
            a.card.marked[!self.marks[state].is_empty()] href={ "#s" (state) } title=(way) {
                @if let Some(screenshot) = self.screenshots[state] {
                    (picture(&screenshot.png, self.name(state)))
                } @else if self.model.screens[state].is_some() {
                    span.blank { "No screenshot" }
                } @else {
                    span.blank { "Nothing is found here" }
                }
                span.caption { b { "s" (state) } " " @if state == 0 { "The start" } (way) }
            }
        }
    }

    fn window(&self, window: &Window) -> Markup {
        html! {
            section.window {
                h2 { span { (window.name) } " " small { (count(window.states().count(), "state", "states")) } }
                @for screen in &window.members {
                    div.screen {
                        @if window.members.len() > 1 { h3 { (screen.name) } }
                        @for state in &screen.members { (self.card(*state)) }
                    }
                }
            }
        }
    }

    fn transitions(&self, state: usize) -> Markup {
        let mut rows = BTreeMap::<_, Vec<_>>::new();
        for (input, output, next) in self.model.working(state) {
            let row = (next == state, next, Verdict::of(output) as usize);
            rows.entry(row).or_default().push(self.word(input));
        }
        let tried = self.model.labelled.machine.leaving(state).count();
        let untried = self.model.labelled.words.len() - tried;
        html! {
            table.words {
                @for ((stays, next, verdict), words) in rows {
                    @let (verdict, ending, _) = Verdict::ALL[verdict];
                    tr {
                        td { @for word in words { code { (word) } " " } }
                        td {
                            @if stays { "stays" } @else {
                                a href={ "#s" (next) } { "s" (next) } " "
                                @if verdict == Verdict::Ok { (self.name(next)) } @else { (ending) }
                            }
                        }
                    }
                }
            }
            @if untried > 0 { p.note { (count(untried, "word has", "words have")) " not been tried here." } }
        }
    }

    fn state(&self, state: usize, way: &[Input]) -> Markup {
        let (model, target) = (self.model, printable(&self.model.metadata.target));
        let pace = model.unusual_pace().map(|pace| format!(" --pace {pace}"));
        html! {
            article id={ "s" (state) } {
                h2 { "s" (state) ": " (model.screens[state].as_deref().unwrap_or(SINK)) }
                @for mark in &self.marks[state] { p.mark { (mark) } }
                h3 { "The way here" }
                ol.way {
                    @for (input, (_, next)) in way.iter().zip(model.labelled.machine.run(way)) {
                        li { a href={ "#s" (next) } { (self.word(*input)) } }
                    }
                }
                (lines(&model.script(way)))
                p.note.replay { code { "pixelfuzz replay s" (state) ".pf" (pace.unwrap_or_default()) " -- " (target) } br; "Add any target flags that you gave to learn." }
                h3 { "Words that work here" }
                (self.transitions(state))
            }
        }
    }

    fn anomalies(&self) -> Markup {
        html! {
            @for (heading, anomalies) in anomalies::by_kind(self.model) {
                details.anomalies {
                    summary { (heading) }
                    @for anomaly in anomalies {
                        p { a href={ "#s" (anomaly.state) } { (printable(&anomaly.title)) } }
                        (lines(&self.model.script(&anomaly.sequence)))
                    }
                }
            }
        }
    }

    fn body(&self, draws_all: bool) -> Markup {
        let (model, windows) = (self.model, windows::group(self.model, &self.screenshots));
        html! {
            header {
                h1 { "A model of " code { (printable(&model.metadata.target)) } }
                p { (model.size()) ". " (model.testing_summary()) }
            }
            nav {
                button #show-map aria-pressed="true" { "Screenshots" }
                button #show-diagram aria-pressed="false" { "Diagram" }
                select #windows aria-label="Go to a window" { option value="" { "Go to a window" } }
                button #zoom-out aria-label="Zoom out" { "−" }
                button #zoom-in aria-label="Zoom in" { "+" }
                button #fit { "Show all" }
                input #search type="search" aria-label="Search" placeholder="Search for a state, window or widget";
            }
            main #stage tabindex="0" {
                div #map { @for window in &windows { (self.window(window)) } }
                (diagram(model, &self.marks, &windows, draws_all))
            }
            aside {
                div #results aria-live="polite" {}
                (self.anomalies())
                @for (state, way) in &self.ways { (self.state(*state, way)) }
                p.note { "A name in quotes is a click. Drag or use the arrow keys to move the map, and turn the wheel to zoom." }
            }
        }
    }
}

/// `screenshots` has an entry for each state.
pub fn page(model: &Model, screenshots: &[Option<Screenshot>], draws_all: bool) -> String {
    // A state without a screenshot borrows that of another state with the same screen.
    let screenshot = |state: usize| {
        let is_alike = |other: &usize| model.screens[*other] == model.screens[state];
        let mut all = std::iter::once(state).chain((0..screenshots.len()).filter(is_alike));
        all.find_map(|state| screenshots[state].as_ref())
    };
    let page = Page {
        model,
        ways: model.ways().into_iter().collect(),
        screenshots: (0..screenshots.len()).map(screenshot).collect(),
        marks: marks(model),
    };
    let digest = BASE64_STANDARD.encode(Sha256::digest(SCRIPT));
    let policy = format!(
        "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    );
    let whole = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                title { "pixelfuzz: " (printable(&model.metadata.target)) }
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                style { (PreEscaped(include_str!("viewer.css"))) }
            }
            body { (page.body(draws_all)) script { (PreEscaped(SCRIPT)) } }
        }
    };
    whole.into_string()
}

#[cfg(test)]
mod tests {
    use super::super::model_file;
    use super::*;

    #[test]
    fn each_state_is_shown_in_its_window_and_texts_stay_texts() {
        const MARKUP: &str = "</script><i>";
        let edge = |state| format!("s{state} -> s{} [label=\"{MARKUP} / ok\"]", state + 1);
        let edges: Vec<_> = (0..60).map(edge).collect();
        let dot = format!("digraph {{ __start -> s0 {} }}", edges.join(" "));
        let mut model = model_file::parse(&dot).unwrap();
        model.metadata.target = MARKUP.into();
        let titles = ["Page 1", "[Cut, Copy]", "*Page 22", MARKUP];
        model.screens = (0..60)
            .map(|state| Some(format!("{} #{state}", titles[state % 4])))
            .collect();
        model.screens.push(None);
        let screenshot = |state: usize| {
            let window = Some(titles[if state % 4 == 1 { 0 } else { state % 4 }].into());
            let png = Vec::new();
            (state < 60).then_some(Screenshot { png, window })
        };
        let page = page(&model, &(0..61).map(screenshot).collect::<Vec<_>>(), false);

        let counts = ["<img", "<article", "<section", "<rect", "</script>", "<i>"];
        assert_eq!(
            counts.map(|part| page.matches(part).count()),
            [60, 61, 3, 3, 1, 0]
        );
        assert!(page.contains("<span>Page 1</span> <small>45 states</small>"));
    }
}
