//! Machines whose inputs and outputs are texts, and their DOT.

use std::collections::HashMap;
use std::convert::Infallible;
use std::fmt::Write;

use super::machine::numbered;
use super::{Answer, Input, Machine, Oracle, ViewId, label};
use crate::dot::{self, Graph, ParseError};

/// Of states times words. A table of this size takes 130 MiB.
const LARGEST: usize = 4_000_000;

/// A machine as people read it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Labelled {
    /// One for each input.
    pub words: Vec<String>,
    /// No output that we learn has ` / ` in it.
    pub machine: Machine<String>,
}

fn number_of(names: &mut HashMap<String, usize>, name: &str) -> usize {
    let next = names.len();
    *names.entry(name.into()).or_insert(next)
}

impl Labelled {
    /// Takes the name of the start, and each transition as its state, word, output and next state.
    /// An error has the index of a transition, and the cause.
    pub fn of_transitions(
        start: &str,
        transitions: &[[String; 4]],
    ) -> Result<Self, (usize, String)> {
        let mut states = HashMap::from([(start.into(), 0)]);
        let (mut words, mut all) = (HashMap::new(), Self::default());
        let rows = &mut all.machine.rows;
        rows.push(Vec::new());
        for (index, [from, word, output, to]) in transitions.iter().enumerate() {
            let (state, next) = (number_of(&mut states, from), number_of(&mut states, to));
            let input = number_of(&mut words, word);
            if states.len() * words.len() > LARGEST {
                let cause = format!("its states times its words are more than {LARGEST}");
                return Err((index, cause));
            }
            if input == all.words.len() {
                all.words.push(word.clone());
            }
            rows.resize(states.len(), Vec::new());
            rows[state].resize(words.len(), None);
            let cell = (output.clone(), next);
            if *rows[state][input].get_or_insert_with(|| cell.clone()) != cell {
                let cause = format!("{from} already has another transition for `{word}`");
                return Err((index, cause));
            }
        }
        if rows[0].is_empty() && !transitions.is_empty() {
            return Err((0, format!("no transition leaves the start, {start}")));
        }
        Ok(all)
    }

    /// Reads edges such as `s0 -> s1 [label="word / output"]`, or with a label in HTML. The start is
    /// where `__start0` points.
    pub fn of_graph(graph: &Graph) -> Result<Self, ParseError> {
        let (start, edges) = graph.split_start(&["__start"], "__start0 -> s0;")?;
        let (mut transitions, mut sources) = (Vec::new(), Vec::new());
        let separator = label::Separator::of(graph, &edges);
        for edge in edges {
            for [word, output] in label::transitions(edge, separator)? {
                transitions.push([edge.from.clone(), word, output, edge.to.clone()]);
                sources.push(edge);
            }
        }
        Self::of_transitions(start, &transitions)
            .map_err(|(index, cause)| sources[index].error(cause))
    }

    /// With these attributes for the graph.
    pub fn to_dot(&self, attributes: &[(&str, String)]) -> String {
        let mut text = String::from("digraph g {\n");
        for (name, value) in attributes {
            let _ = writeln!(text, "{name}={};", dot::quote(value));
        }
        text += "__start0 [label=\"\" shape=\"none\"];\n";
        for state in 0..self.machine.rows.len() {
            let _ = writeln!(text, "s{state} [shape=\"circle\" label=\"s{state}\"];");
        }
        for (from, input, output, to) in self.machine.transitions() {
            let label = dot::quote(&format!("{} / {output}", self.words[input]));
            let _ = writeln!(text, "s{from} -> s{to} [label={label}];");
        }
        text + "__start0 -> s0;\n}\n"
    }

    /// The inputs that it has in common with another, each as it and as the other know it.
    pub fn shared_with(&self, other: &Self) -> Vec<[Input; 2]> {
        let others: HashMap<_, _> = other.words.iter().zip(0..).collect();
        let words = self.words.iter().enumerate();
        let shared = words.filter_map(|(own, word)| Some([own, *others.get(word)?]));
        shared.collect()
    }
}

/// A known machine as the system to learn. It shows nothing but its outputs.
pub struct Table {
    /// With numbers for its outputs.
    pub machine: Machine<Answer>,
    state: usize,
}

impl Table {
    /// A transition that is missing becomes a self-loop with an output of its own.
    pub fn new<O: Eq + std::hash::Hash>(machine: &Machine<O>) -> Self {
        let states = machine.rows.len();
        let inputs = machine.rows.iter().map(Vec::len).max().unwrap_or(0);
        let steps = (0..states * inputs).map(|cell| machine.step(cell / inputs, cell % inputs));
        let outputs = numbered(steps.map(|step| step.map(|(output, _)| output)));
        let cell = |state, input| {
            let next = machine.step(state, input).map_or(state, |(_, next)| next);
            let output = outputs[state * inputs + input];
            Some((Answer { output, view: 0 }, next))
        };
        let row = |state| (0..inputs).map(|input| cell(state, input)).collect();
        let rows = (0..states).map(row).collect();
        let machine = Machine { rows };
        Self { machine, state: 0 }
    }
}

impl Oracle for Table {
    type Error = Infallible;

    fn inputs(&self) -> usize {
        self.machine.rows[0].len()
    }

    fn reset(&mut self, way: &[Input]) -> Result<(usize, ViewId), Infallible> {
        self.state = self.machine.after(way);
        Ok((way.len(), 0))
    }

    fn step(&mut self, input: Input) -> Result<Answer, Infallible> {
        let answer;
        (answer, self.state) = self.machine.rows[self.state][input].unwrap_or_default();
        Ok(answer)
    }
}
