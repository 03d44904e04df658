//! What is worth pointing out in a model.

use std::collections::HashSet;

use pixelfuzz_harness::printable;
use pixelfuzz_models::mealy::Input;

use super::{Model, Verdict};
use pixelfuzz_console::count;

/// The rest of each kind is left to the files.
const MOST_PRINTED: usize = 5;

pub struct Remark {
    pub state: usize,
    pub title: String,
    /// The shortest that shows it.
    pub way: Vec<Input>,
}

impl Model {
    /// Transitions that crash or hang.
    pub fn crashes(&self) -> Vec<Remark> {
        let (machine, mut all) = (&self.labelled.machine, Vec::new());
        for (state, way) in machine.ways_from(0) {
            for (input, output, _) in machine
                .leaving(state)
                .filter(|(_, output, _)| Verdict::of(output).is_failure())
            {
                all.push(Remark {
                    state,
                    title: format!("{} / {output}, in s{state}", self.labelled.words[input]),
                    way: [&way[..], &[input]].concat(),
                });
            }
        }
        all
    }

    /// The nearest state of each screen from which no words lead to another. The first screen is none.
    pub fn dead_ends(&self) -> Vec<Remark> {
        let (machine, mut named) = (&self.labelled.machine, HashSet::new());
        let is_stuck = |state: usize| {
            machine.ways_from(state).iter().all(|(other, _)| {
                let is_explored = machine.leaving(*other).count() == self.labelled.words.len();
                is_explored
                    && (self.screens[*other].is_none()
                        || self.screens[*other] == self.screens[state])
            })
        };
        let remark = |(state, way): (usize, _)| {
            let screen = self.screens[state]
                .as_ref()
                .filter(|_| self.screens[state] != self.screens[0] && is_stuck(state))?;
            named.insert(screen).then(|| Remark {
                state,
                title: format!("s{state}, {screen}"),
                way,
            })
        };
        machine
            .ways_from(0)
            .into_iter()
            .filter_map(remark)
            .collect()
    }

    /// Words that are `not found` in every state.
    pub fn idle_words(&self) -> Vec<Remark> {
        let machine = &self.labelled.machine;
        let never_works = |input: &Input| {
            (0..machine.rows.len()).all(|state| {
                machine
                    .step(state, *input)
                    .is_some_and(|(output, _)| Verdict::of(output) == Verdict::NotFound)
            })
        };
        let inputs = (0..self.labelled.words.len()).filter(never_works);
        inputs
            .map(|input| Remark {
                state: 0,
                title: self.labelled.words[input].clone(),
                way: vec![input],
            })
            .collect()
    }

    /// Each kind that there is, with its heading.
    pub fn remarks(&self) -> Vec<(String, Vec<Remark>)> {
        let kinds = [
            (
                self.crashes(),
                "transition crashes or hangs",
                "transitions crash or hang",
            ),
            (
                self.dead_ends(),
                "dead end, from which no word leads to another screen",
                "dead ends, from which no word leads to another screen",
            ),
            (self.idle_words(), "word never works", "words never work"),
        ];
        kinds
            .into_iter()
            .filter(|(all, ..)| !all.is_empty())
            .map(|(all, one, many)| (count(all.len(), one, many), all))
            .collect()
    }

    /// As in `6 states and 11 words`.
    pub fn size(&self) -> String {
        format!(
            "{} and {}",
            count(self.labelled.machine.rows.len(), "state", "states"),
            count(self.labelled.words.len(), "word", "words")
        )
    }

    pub fn summary(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (heading, remarks) in self.remarks() {
            lines.push(format!("\n{heading}:"));
            for remark in remarks.iter().take(MOST_PRINTED) {
                lines.push(format!("  {}", printable(&remark.title)));
                let script = self.lines(&remark.way);
                if script != [remark.title.as_str()] {
                    lines.extend(script.iter().map(|line| format!("    {line}")));
                }
            }
            lines.extend((remarks.len() > MOST_PRINTED).then(|| "  The page has the rest.".into()));
        }
        lines
    }
}
