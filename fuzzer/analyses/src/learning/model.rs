//! A learned state machine, with words for its inputs and screens for its states.

use std::collections::HashMap;

use pixelfuzz_console::count;
use pixelfuzz_harness::case::SCRIPT_VERSION;
use pixelfuzz_harness::printable;
use pixelfuzz_launch::modes;
use pixelfuzz_models::mealy::{Hypothesis, Input, Labelled, Machine, Tree, ViewId};
use serde::{Deserialize, Serialize};

use super::screens::{Reach, ScreenTable};
use super::verdict::{Verdict, output_of};
use super::word::Word;

/// An output and the next state, if they are known.
type Transition = Option<(String, usize)>;

/// How a model was learned and tested.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Metadata {
    pub(super) target: String,
    /// Whether learning has ended before the tests did.
    pub partial: bool,
    /// How many queries learning has taken.
    pub queries: usize,
    pub(super) walks: usize,
    pub(super) extra_states: Option<usize>,
    pub(super) pace_ms: Option<u32>,
    pub(super) reach: Reach,
}

/// The state machine of an application.
#[derive(Clone, Debug)]
pub struct Model {
    pub(super) labelled: Labelled,
    /// The screen of each state except the sink. It is empty for a model that was read from a file.
    pub(super) screens: Vec<Option<String>>,
    /// The ways to those states whose shortest way is only presumed to lead there.
    pub(super) detours: HashMap<usize, Vec<Input>>,
    /// How it was learned.
    pub metadata: Metadata,
}

impl Model {
    pub(super) fn of_hypothesis(
        hypothesis: &Hypothesis,
        table: &ScreenTable,
        is_plain: bool,
    ) -> Self {
        let cell = |state: usize, input| {
            let view = hypothesis.views[state];
            let (answer, next) = match hypothesis.machine.step(state, input) {
                Some((answer, next)) => (*answer, next),
                None if table.takes(view, input) => return None,
                None => (Verdict::NotFound.with_view(view), state),
            };
            Some((output_of(answer, table, false), next))
        };
        let inputs = 0..table.words().len();
        let row = |state| inputs.clone().map(|input| cell(state, input)).collect();
        let rows = (0..hypothesis.views.len()).map(row).collect();
        let mut model = Self::minimized(table.labels(), rows, Metadata::default());
        if is_plain {
            model = model.plain();
        }
        for (state, sequence) in model.labelled.machine.words_from(0) {
            let screen = table.name(hypothesis.views[hypothesis.machine.after(&sequence)]);
            model.screens.push(screen.filter(|_| !model.is_sink(state)));
        }
        model
    }

    fn minimized(words: Vec<String>, rows: Vec<Vec<Transition>>, metadata: Metadata) -> Self {
        let machine = Machine { rows }.minimized();
        Self {
            labelled: Labelled { words, machine },
            screens: Vec::new(),
            detours: HashMap::new(),
            metadata,
        }
    }

    /// Has each state reached by a way that has really been taken. A partial model guesses where
    /// some transitions lead, so its own shortest way may end on another screen.
    pub(super) fn keep_to_observed_ways(
        &mut self,
        tree: &Tree,
        screen_of: impl Fn(ViewId) -> Option<String>,
    ) {
        let machine = &self.labelled.machine;
        let (mut states, mut observed) = (vec![Some(0)], HashMap::<_, Vec<_>>::new());
        for ((parent, input, answer), node) in tree.edges().zip(1..) {
            let next = states[parent].and_then(|state| Some(machine.step(state, input)?.1));
            states.push(next);
            if let Some(state) = next.filter(|next| self.screens[*next] == screen_of(answer.view)) {
                observed.entry(state).or_default().push(tree.word_to(node));
            }
        }
        for (state, way) in machine.words_from(0).into_iter().skip(1) {
            let ways = observed.remove(&state).filter(|ways| !ways.contains(&way));
            let shortest = ways.into_iter().flatten().min_by_key(Vec::len);
            self.detours.extend(shortest.map(|way| (state, way)));
        }
    }

    /// Each state, with the shortest sequence of words that is known to lead to it. The nearest
    /// comes first.
    pub(super) fn ways(&self) -> Vec<(usize, Vec<Input>)> {
        let known = |(state, way)| (state, self.detours.get(&state).cloned().unwrap_or(way));
        let presumed = self.labelled.machine.words_from(0);
        presumed.into_iter().map(known).collect()
    }

    /// The model as fsm-learner would have it: without screens, and with a sink after every output
    /// but `ok`.
    #[must_use]
    pub fn plain(&self) -> Self {
        let Labelled { words, machine } = &self.labelled;
        let sink = machine.rows.len();
        let cell = |cell: &Transition| {
            let (output, next) = cell.as_ref()?;
            let verdict = Verdict::of(output);
            let next = if verdict == Verdict::Ok { *next } else { sink };
            Some((verdict.plain().into(), next))
        };
        let row = |row: &Vec<_>| row.iter().map(cell).collect();
        let mut rows: Vec<Vec<_>> = machine.rows.iter().map(row).collect();
        let stay = Some((Verdict::NotFound.plain().to_owned(), sink));
        rows.push(vec![stay; words.len()]);
        Self::minimized(words.clone(), rows, self.metadata.clone())
    }

    /// Whether it has only fsm-learner's outputs.
    pub fn is_plain(&self) -> bool {
        let mut transitions = self.labelled.machine.transitions();
        transitions.all(|(_, _, output, _)| Verdict::of(output).plain() == output)
    }

    pub(super) fn is_sink(&self, state: usize) -> bool {
        let (_, own, plain) = Verdict::ALL[Verdict::NotFound as usize];
        let leaving = self.labelled.machine.leaving(state);
        leaving
            .filter(|(_, output, next)| *next == state && [own, plain].contains(&output.as_str()))
            .count()
            == self.labelled.words.len()
    }

    /// Whether two outputs are the same. Screens are compared by their digests, and not by their
    /// names.
    pub(super) fn agree(one: &str, other: &str) -> bool {
        let essence = |output| {
            Some((Verdict::of(output), str::rsplit_once(output, " #")?.1))
                .filter(|(_, digest)| digest.len() == 8)
        };
        one == other || essence(one).is_some_and(|own| Some(own) == essence(other))
    }

    /// The lines of a script for some words. A word from another tool is written as it is.
    pub(super) fn lines(&self, sequence: &[Input]) -> Vec<String> {
        let lines = |input: &Input| {
            let label = &self.labelled.words[*input];
            label.parse::<Word>().map_or_else(
                |_| vec![printable(label)],
                |word| word.actions.iter().map(ToString::to_string).collect(),
            )
        };
        sequence.iter().flat_map(lines).collect()
    }

    /// The pace that it was learned with, if a replay would otherwise take another.
    pub(super) fn unusual_pace(&self) -> Option<u32> {
        let pace = self.metadata.pace_ms;
        pace.filter(|pace| u128::from(*pace) != modes::PACE.as_millis())
    }

    /// The script for a sequence of words. It mentions an unusual `--pace`, which a replay needs too.
    pub fn script(&self, sequence: &[Input]) -> String {
        let mut lines = vec![format!("pixelfuzz {SCRIPT_VERSION}")];
        if let Some(pace) = self.unusual_pace() {
            lines.push(format!("# It was learned with --pace {pace}."));
        }
        lines.extend(self.lines(sequence));
        lines.join("\n") + "\n"
    }

    /// A sentence that says how well the model has been tested.
    pub fn testing_summary(&self) -> String {
        let (Labelled { words, machine }, walks) = (&self.labelled, self.metadata.walks);
        let passed = format!("has passed {}", count(walks, "random walk", "random walks"));
        let missing = machine.rows.len() * words.len() - machine.transitions().count();
        let testing = match self.metadata.extra_states {
            Some(0) => format!("{passed}, and the Wp-method for no further state"),
            Some(bound) => format!(
                "{passed}, and the Wp-method for up to {}",
                count(bound, "further state", "further states")
            ),
            None if walks > 0 => format!("{passed}, but no bound of the Wp-method"),
            None if missing == 0 => "has not been tested".into(),
            None => format!(
                "has not been tested, and lacks {}",
                count(missing, "transition", "transitions")
            ),
        };
        if self.metadata.partial {
            return format!("Partial: learning has stopped early. It {testing}.");
        }
        format!("It {testing}.")
    }

    /// Describes the size, as in `6 states and 11 words`.
    pub fn size(&self) -> String {
        let states = count(self.labelled.machine.rows.len(), "state", "states");
        let words = count(self.labelled.words.len(), "word", "words");
        format!("{states} and {words}")
    }

    /// The transitions from a state whose words are found there.
    pub(super) fn working(&self, state: usize) -> impl Iterator<Item = (Input, &String, usize)> {
        let leaving = self.labelled.machine.leaving(state);
        leaving.filter(|(_, output, _)| Verdict::of(output) != Verdict::NotFound)
    }

    /// Returns few sequences that together take every transition that works, and the number of those
    /// transitions.
    pub fn transition_cover(&self) -> (Vec<Vec<Input>>, usize) {
        let (machine, mut cover) = (&self.labelled.machine, Vec::new());
        for (state, prefix) in machine.words_from(0) {
            let working = self.working(state);
            cover.extend(working.map(|(input, ..)| [&prefix[..], &[input]].concat()));
        }
        let transitions = cover.len();
        cover.sort_by(|one, other| other.cmp(one));
        cover.dedup_by(|shorter, longer| longer.starts_with(shorter));
        cover.sort_by_key(Vec::len);
        (cover, transitions)
    }

    /// The shortest sequence of this model's words on which the other model gives another output.
    pub(super) fn difference(&self, other: &Self) -> Option<Difference> {
        let shared = self.labelled.shared_with(&other.labelled);
        let machines = [self, other].map(|model| &model.labelled.machine);
        let letters =
            machines[0].difference(machines[1], &shared, |one, other| Self::agree(one, other))?;
        let inputs = |side: usize| -> Vec<_> {
            letters.iter().map(|letter| shared[*letter][side]).collect()
        };
        let last_output = |side: usize| Some(machines[side].run(&inputs(side)).last()?.0.clone());
        Some(Difference {
            sequence: inputs(0),
            outputs: [0, 1].map(|side| last_output(side).unwrap_or_default()),
        })
    }
}

/// A sequence of words that tells two machines apart.
pub struct Difference {
    /// The words, as inputs of the first machine.
    pub sequence: Vec<Input>,
    /// What each machine gives for the last word.
    pub outputs: [String; 2],
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_way_that_was_only_presumed_is_not_given() {
        let row = |nexts: [usize; 2]| nexts.map(|next| Some((format!("ok: {next}"), next))).into();
        let rows = vec![row([1, 0]), row([2, 3]), row([2, 2]), row([2, 0])];
        let mut model = Model::minimized(vec!["a".into(), "b".into()], rows, Metadata::default());
        model.screens = (0..4).map(|state| Some(state.to_string())).collect();
        let mut tree = Tree::new(0);
        [(0, 1), (1, 3), (0, 2)]
            .into_iter()
            .fold(0, |node, (input, view)| {
                tree.add(node, input, Verdict::Ok.with_view(view))
            });
        assert_eq!(model.ways()[2], (2, vec![0, 0]));
        model.keep_to_observed_ways(&tree, |view| Some(view.to_string()));
        assert_eq!(model.ways()[2..], [(2, vec![0, 1, 0]), (3, vec![0, 1])]);
    }
}
