//! Machines whose inputs and outputs are texts, and their DOT.

use std::collections::HashMap;
use std::convert::Infallible;
use std::fmt::Write;

use super::machine::numbered;
use super::{Answer, Input, Machine, Oracle, ViewId};
use crate::dot::{self, Graph, ParseError, Statement};

/// Of states times words. A table of this size takes 130 MiB.
const LARGEST: usize = 4_000_000;

/// A machine as people read it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Labelled {
    /// One for each input.
    pub words: Vec<String>,
    /// No output has ` / ` in it.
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
        let (mut states, mut words, mut all) = (
            HashMap::from([(start.into(), 0)]),
            HashMap::new(),
            Self::default(),
        );
        let rows = &mut all.machine.rows;
        rows.push(Vec::new());
        for (index, [from, word, output, to]) in transitions.iter().enumerate() {
            let (state, next, input) = (
                number_of(&mut states, from),
                number_of(&mut states, to),
                number_of(&mut words, word),
            );
            if states.len() * words.len() > LARGEST {
                return Err((
                    index,
                    format!("its states times its words are more than {LARGEST}"),
                ));
            }
            all.words
                .extend((input == all.words.len()).then(|| word.clone()));
            rows.resize(states.len(), Vec::new());
            rows[state].resize(words.len(), None);
            let cell = (output.clone(), next);
            if rows[state][input]
                .replace(cell.clone())
                .is_some_and(|old| old != cell)
            {
                return Err((
                    index,
                    format!("{from} already has another transition for `{word}`"),
                ));
            }
        }
        if rows[0].is_empty() && !transitions.is_empty() {
            return Err((0, format!("no transition leaves the start, {start}")));
        }
        Ok(all)
    }

    /// Reads edges such as `s0 -> s1 [label="word / output"]`. The start is where `__start0` points.
    pub fn of_graph(graph: &Graph) -> Result<Self, ParseError> {
        let (starts, edges): (Vec<_>, Vec<_>) = graph
            .edges
            .iter()
            .partition(|edge| edge.from.starts_with("__start"));
        let start = match starts[..] {
            [only] => &only.to,
            [] => {
                return Err(graph
                    .own
                    .error("it has no start; add a line such as `__start0 -> s0;`"));
            }
            [_, second, ..] => return Err(second.error("this is a second start")),
        };
        let transition = |edge: &&Statement| {
            let label = dot::unescape(edge.get("label").unwrap_or_default());
            let (word, output) = label
                .rsplit_once(" / ")
                .or_else(|| label.split_once('/'))
                .filter(|(word, _)| !word.trim().is_empty())
                .ok_or_else(|| {
                    edge.error("a transition needs a label of the form \"word / output\"")
                })?;
            Ok([&edge.from, word.trim(), output.trim(), &edge.to].map(String::from))
        };
        let transitions = edges
            .iter()
            .map(transition)
            .collect::<Result<Vec<_>, _>>()?;
        Self::of_transitions(start, &transitions)
            .map_err(|(index, cause)| edges[index].error(cause))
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
        words
            .filter_map(|(own, word)| Some([own, *others.get(word)?]))
            .collect()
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
        let (states, inputs) = (
            machine.rows.len(),
            machine.rows.iter().map(Vec::len).max().unwrap_or(0),
        );
        let cells = (0..states * inputs).map(|cell| {
            machine
                .step(cell / inputs, cell % inputs)
                .map(|(output, _)| output)
        });
        let outputs = numbered(cells);
        let cell = |state, input| {
            let next = machine.step(state, input).map_or(state, |(_, next)| next);
            Some((
                Answer {
                    output: outputs[state * inputs + input],
                    view: 0,
                },
                next,
            ))
        };
        let rows = (0..states).map(|state| (0..inputs).map(|input| cell(state, input)).collect());
        Self {
            machine: Machine {
                rows: rows.collect(),
            },
            state: 0,
        }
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
