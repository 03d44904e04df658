//! A learned machine, with words and screens for its numbers.

use pixelfuzz_harness::case::SCRIPT_VERSION;
use pixelfuzz_harness::printable;
use pixelfuzz_models::mealy::{Answer, Hypothesis, Input, Labelled, Machine};
use serde::{Deserialize, Serialize};

use super::survey::Reach;
use super::{Survey, Word};
use pixelfuzz_console::count;
use pixelfuzz_launch::options::default_settings;

/// The first part of an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Ok,
    NotFound,
    Crash,
    Exit,
    Hang,
}

impl Verdict {
    /// Each with its word and with fsm-learner's. A journal has their numbers.
    pub const ALL: [(Self, &str, &str); 5] = [
        (Self::Ok, "ok", "0-OK"),
        (Self::NotFound, "not found", "1-NOTFOUND"),
        (Self::Crash, "crash", "2-ERROR"),
        (Self::Exit, "exit", "0-OK"),
        (Self::Hang, "hang", "2-ERROR"),
    ];

    /// That of an output of either kind. Another tool's output counts as `ok`.
    pub fn of(output: &str) -> Self {
        let word = output.split(": ").next().unwrap_or(output);
        let found = Self::ALL
            .into_iter()
            .find(|(_, own, plain)| word == *own || word == *plain);
        found.map_or(Self::Ok, |(verdict, ..)| verdict)
    }

    pub fn plain(self) -> &'static str {
        Self::ALL[self as usize].2
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Crash | Self::Hang)
    }
}

/// As in `ok: Preferences #3fa2c1d4`.
pub fn output_of(answer: Answer, survey: &Survey) -> String {
    let verdict = Verdict::ALL[answer.output].1;
    survey
        .name(answer.sight)
        .map_or(verdict.into(), |name| format!("{verdict}: {name}"))
}

/// How a model was come by.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    pub target: String,
    /// Whether learning has ended before the tests did.
    pub partial: bool,
    pub queries: usize,
    pub walks: usize,
    pub extra_states: Option<usize>,
    pub pace_ms: Option<u32>,
    pub reach: Reach,
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub labelled: Labelled,
    /// That of each state but the sink. One that is read from a file has none.
    pub screens: Vec<Option<String>>,
    pub facts: Facts,
}

impl Model {
    pub fn of_hypothesis(hypothesis: &Hypothesis, survey: &Survey, is_plain: bool) -> Self {
        let cell = |state: usize, input| {
            let sight = hypothesis.sights[state];
            let (answer, next) = match hypothesis.machine.step(state, input) {
                Some((answer, next)) => (*answer, next),
                None if survey.takes(sight, input) => return None,
                None => (
                    Answer {
                        output: Verdict::NotFound as usize,
                        sight,
                    },
                    state,
                ),
            };
            Some((output_of(answer, survey), next))
        };
        let rows = (0..hypothesis.sights.len()).map(|state| {
            (0..survey.words.len())
                .map(|input| cell(state, input))
                .collect()
        });
        let labelled = Labelled {
            words: survey.words.iter().map(|word| word.label.clone()).collect(),
            machine: Machine {
                rows: rows.collect(),
            }
            .minimized(),
        };
        let mut model = Self {
            labelled,
            ..Self::default()
        };
        if is_plain {
            model = model.plain();
        }
        let screen = |(state, way): (usize, Vec<Input>)| {
            survey
                .name(hypothesis.sights[hypothesis.machine.after(&way)])
                .filter(|_| !model.is_sink(state))
        };
        let screens = model
            .labelled
            .machine
            .ways_from(0)
            .into_iter()
            .map(screen)
            .collect();
        Self { screens, ..model }
    }

    /// As fsm-learner would have it: without screens, and with a sink after all that is not `ok`.
    pub fn plain(&self) -> Self {
        let Labelled { words, machine } = &self.labelled;
        let sink = machine.rows.len();
        let cell = |cell: &Option<(String, usize)>| {
            let (output, next) = cell.as_ref()?;
            let verdict = Verdict::of(output);
            Some((
                verdict.plain().into(),
                if verdict == Verdict::Ok { *next } else { sink },
            ))
        };
        let mut rows: Vec<Vec<_>> = machine
            .rows
            .iter()
            .map(|row| row.iter().map(cell).collect())
            .collect();
        rows.push(vec![
            Some((Verdict::NotFound.plain().to_owned(), sink));
            words.len()
        ]);
        Self {
            labelled: Labelled {
                words: words.clone(),
                machine: Machine { rows }.minimized(),
            },
            screens: Vec::new(),
            facts: self.facts.clone(),
        }
    }

    pub fn is_plain(&self) -> bool {
        self.labelled
            .machine
            .transitions()
            .all(|(_, _, output, _)| Verdict::of(output).plain() == output)
    }

    pub fn is_sink(&self, state: usize) -> bool {
        let (_, own, plain) = Verdict::ALL[Verdict::NotFound as usize];
        let leaving = self.labelled.machine.leaving(state);
        leaving
            .filter(|(_, output, next)| *next == state && [own, plain].contains(&output.as_str()))
            .count()
            == self.labelled.words.len()
    }

    /// Whether two outputs are the same. A screen's name is only for people.
    pub fn agree(one: &str, other: &str) -> bool {
        let essence = |output| {
            Some((Verdict::of(output), str::rsplit_once(output, " #")?.1))
                .filter(|(_, digest)| digest.len() == 8)
        };
        one == other || essence(one).is_some_and(|own| Some(own) == essence(other))
    }

    /// The lines of a script for some words. A word of another tool's stands as it is.
    pub fn lines(&self, way: &[Input]) -> Vec<String> {
        let lines = |input: &Input| {
            let label = &self.labelled.words[*input];
            label.parse::<Word>().map_or_else(
                |_| vec![printable(label)],
                |word| word.actions.iter().map(ToString::to_string).collect(),
            )
        };
        way.iter().flat_map(lines).collect()
    }

    /// The flag that a replay needs to be timed as the queries were.
    pub fn pace_flag(&self) -> Option<String> {
        let unusual = self
            .facts
            .pace_ms
            .filter(|pace| u128::from(*pace) != default_settings(&[]).pace.as_millis());
        unusual.map(|pace| format!("--pace {pace}"))
    }

    pub fn script(&self, way: &[Input]) -> String {
        let timing = self
            .pace_flag()
            .map(|flag| format!("# It was learned with {flag}."));
        let lines = [format!("pixelfuzz {SCRIPT_VERSION}")]
            .into_iter()
            .chain(timing)
            .chain(self.lines(way));
        lines.map(|line| line + "\n").collect()
    }

    /// A sentence on how far it can be trusted.
    pub fn assurance(&self) -> String {
        let Facts {
            partial,
            walks,
            extra_states,
            ..
        } = self.facts;
        let start = if partial {
            "Partial: learning has stopped early. "
        } else {
            ""
        };
        let walks = count(walks, "random walk", "random walks");
        match extra_states {
            Some(0) => {
                format!("{start}It has passed {walks}, and the Wp-method for no further state.")
            }
            Some(bound) => format!(
                "{start}It has passed {walks}, and the Wp-method for up to {}.",
                count(bound, "further state", "further states")
            ),
            None if self.facts.walks > 0 => {
                format!("{start}It has passed {walks}, but no bound of the Wp-method.")
            }
            None => match self.labelled.machine.rows.len() * self.labelled.words.len()
                - self.labelled.machine.transitions().count()
            {
                0 => format!("{start}It has not been tested."),
                missing => format!(
                    "{start}It has not been tested, and lacks {}.",
                    count(missing, "transition", "transitions")
                ),
            },
        }
    }
}
