//! The diagram of a model: that of its states if they are few, and otherwise that of its windows.

use std::collections::BTreeMap;

use maud::{Markup, html};
use pixelfuzz_console::count;
use pixelfuzz_harness::printable;
use pixelfuzz_report::drawing::{Drawing, Node};

use super::super::model::Model;
use super::super::verdict::Verdict;
use super::windows::{Window, short};

/// The labels of a larger diagram cannot be read while all of it is in view.
const MOST_STATES: usize = 20;

/// A word as people say it: a click is only the name of its widget.
pub fn brief(word: &str) -> String {
    printable(word.strip_prefix("click ").unwrap_or(word))
}

/// The drawing, and the state that each of its boxes stands for.
fn of_states(model: &Model, marks: &[Vec<String>], draws_all: bool) -> (Drawing, Vec<usize>) {
    let (machine, mut drawing) = (&model.labelled.machine, Drawing::default());
    let is_shown = |state: &usize| draws_all || model.screens[*state].is_some();
    for (state, marks) in marks.iter().enumerate() {
        for (input, output, next) in machine.leaving(state) {
            let word = &model.labelled.words[input];
            if draws_all {
                let verdict = output.split(": ").next().unwrap_or(output);
                drawing.connect(state, next, printable(&format!("{word} / {verdict}")));
            } else if next != state && !Verdict::of(output).is_failure() {
                drawing.connect(state, next, brief(word));
            }
        }
        let screen = model.screens[state].as_deref().map_or("sink", short);
        drawing.nodes.push(is_shown(&state).then(|| Node {
            is_marked: !marks.is_empty(),
            lines: [&[format!("s{state}  {screen}")], &marks[..]].concat(),
        }));
    }
    (drawing, (0..marks.len()).filter(is_shown).collect())
}

fn of_windows(model: &Model, marks: &[Vec<String>], windows: &[Window]) -> (Drawing, Vec<usize>) {
    let (mut drawing, mut firsts, mut homes) = (Drawing::default(), Vec::new(), BTreeMap::new());
    for (index, window) in windows.iter().enumerate() {
        let states: Vec<_> = window.states().collect();
        homes.extend(states.iter().map(|state| (*state, index)));
        firsts.push(states[0]);
        drawing.nodes.push(Some(Node {
            is_marked: states.iter().any(|state| !marks[*state].is_empty()),
            lines: vec![window.name.clone(), count(states.len(), "state", "states")],
        }));
    }
    let mut arrows = BTreeMap::<_, Vec<_>>::new();
    for (state, from) in &homes {
        for (input, _, next) in model.working(*state) {
            let words = arrows.entry((*from, homes[&next])).or_default();
            words.extend((!words.contains(&input)).then_some(input));
        }
    }
    let label = |words: &[usize]| {
        let more = (words.len() > 1).then(|| format!(" or {} more", words.len() - 1));
        brief(&model.labelled.words[words[0]]) + &more.unwrap_or_default()
    };
    // Nearly every dialog has a way back, and an arrow for each would cross the others.
    for (&(from, to), words) in &arrows {
        let back = arrows.get(&(to, from));
        if from < to || back.is_none() {
            drawing.connect(from, to, label(words));
            back.inspect(|back| drawing.connect(from, to, format!("↑ {}", label(back))));
        }
    }
    (drawing, firsts)
}

/// `marks` has what is wrong with each state.
pub fn diagram(
    model: &Model,
    marks: &[Vec<String>],
    windows: &[Window],
    draws_all: bool,
) -> Markup {
    let (drawing, states) = if draws_all || marks.len() <= MOST_STATES {
        of_states(model, marks, draws_all)
    } else {
        of_windows(model, marks, windows)
    };
    let names: Vec<_> = states.iter().map(|state| format!("s{state}")).collect();
    html! { div #diagram data-states=(names.join(" ")) { (drawing.figure()) } }
}
