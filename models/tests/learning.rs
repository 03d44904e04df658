//! Learning random Mealy machines.

use pixelfuzz_models::dot;
use pixelfuzz_models::mealy::{
    Answer, Effort, Halt, Input, Labelled, Learner, Machine, Oracle, Progress, Table, Tree, ViewId,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const INPUTS: [[Input; 2]; 3] = [[0, 0], [1, 1], [2, 2]];
const THOROUGH: Effort = Effort {
    walks: 0,
    extra_states: Some(4),
    seed: 1,
};

fn machines(most_states: usize) -> impl Strategy<Value = Machine<usize>> {
    (1..=most_states).prop_flat_map(|states| {
        // Outputs that are mostly alike hide the states well.
        let cell = (0..5_usize, 0..states).prop_map(|(output, next)| Some((output / 4, next)));
        prop::collection::vec(prop::collection::vec(cell, 3), states)
            .prop_map(|rows| Machine { rows })
    })
}

/// It shows the parity of its state, and refuses the last input where that is odd. It can lie and tire.
struct Showing<'a> {
    machine: &'a Machine<usize>,
    state: usize,
    steps: usize,
    lies: fn(usize) -> bool,
    queries_left: usize,
}

fn showing(machine: &Machine<usize>) -> Showing<'_> {
    Showing {
        machine,
        state: 0,
        steps: 0,
        lies: |_| false,
        queries_left: usize::MAX,
    }
}

impl Oracle for Showing<'_> {
    type Error = ();

    fn inputs(&self) -> usize {
        if self.steps < 2 { 2 } else { 3 }
    }

    fn takes(&self, view: ViewId, input: Input) -> bool {
        view == 0 || input < 2
    }

    fn proceed(&mut self, _: &Progress) -> Result<(), ()> {
        self.queries_left = self.queries_left.checked_sub(1).ok_or(())?;
        Ok(())
    }

    fn reset(&mut self, _: &[Input]) -> Result<(usize, ViewId), ()> {
        self.state = 0;
        Ok((0, 0))
    }

    fn step(&mut self, input: Input) -> Result<Answer, ()> {
        let (output, next) = self.machine.step(self.state, input).unwrap();
        (self.state, self.steps) = (next, self.steps + 1);
        Ok(Answer {
            output: output + usize::from((self.lies)(self.steps)),
            view: next % 2,
        })
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_perfect_oracle_gives_the_minimal_machine(machine in machines(25)) {
        let mut table = Table::new(&machine);
        let learned = Learner::new(Tree::new(0)).learn(&mut table, Effort::default(), |one, table| one.machine.difference(&table.machine, &INPUTS, PartialEq::eq)).unwrap();
        prop_assert_eq!(learned.views.len(), machine.minimized().rows.len());
        prop_assert_eq!(learned.machine.minimized(), table.machine.minimized());
    }

    #[test]
    fn the_wp_method_finds_all_within_its_bound(machine in machines(5)) {
        let (mut table, mut learner) = (Table::new(&machine), Learner::new(Tree::new(0)));
        let learned = learner.learn(&mut table, THOROUGH, |_, _| None).unwrap();
        prop_assert_eq!(learned.machine.minimized(), table.machine.minimized());
        prop_assert_eq!(learner.progress().extra_states, Some(4));
    }

    #[test]
    fn views_growth_and_breaks_change_nothing(machine in machines(5), queries in 1..50_usize) {
        let (mut system, mut learner) = (showing(&machine), Learner::new(Tree::new(0)));
        let learned = loop {
            system.queries_left = queries;
            match learner.learn(&mut system, Effort { extra_states: Some(3), ..THOROUGH }, |_, _| None) {
                Ok(learned) => break learned,
                Err(halt) => prop_assert_eq!(halt, Halt::Oracle(())),
            }
            prop_assert!(!learner.best().0.views.is_empty());
        };
        prop_assert_eq!(learned.machine.difference(&machine, &INPUTS, |one, other| one.output == *other), None);
        for (state, view) in learned.views.iter().enumerate() {
            prop_assert_eq!(learned.machine.leaving(state).count(), 3 - view);
        }
    }

    #[test]
    fn no_shorter_word_tells_two_machines_apart(one in machines(4), other in machines(4)) {
        let words = (1..=7).flat_map(|length| (0..3_usize.pow(length)).map(move |digits| (0..length).map(|place| digits / 3_usize.pow(place) % 3).collect::<Vec<_>>()));
        let differs = |word: &Vec<Input>| one.run(word).zip(other.run(word)).any(|(one, other)| one.0 != other.0);
        let found = one.difference(&other, &INPUTS, PartialEq::eq);
        prop_assert!(found.iter().all(differs));
        prop_assert_eq!(found.map(|word| word.len()), words.into_iter().find(differs).map(|word| word.len()));
    }

    #[test]
    fn the_parser_reads_what_is_written_and_survives_the_rest(machine in machines(4), cut in 0..400_usize, junk in "[-\"\\\\>{}\\[\\]/*=é<:\n]{0,3}") {
        let rows = machine.rows.iter().map(|row| row.iter().map(|cell| cell.map(|(output, next)| (format!("a/{output}"), next))).collect());
        let labelled = Labelled { words: [r#"click "a / b""#, r"\", "é"].map(String::from).into(), machine: Machine { rows: rows.collect() } };
        let mut text = labelled.to_dot(&[]);
        let read = Labelled::of_graph(&dot::read(&text).unwrap()).unwrap();
        prop_assert_eq!((&read.words, read.machine.minimized()), (&labelled.words, labelled.machine.minimized()));
        text.insert_str(text.floor_char_boundary(cut), &junk);
        if let Err(mistake) = dot::read(&text).and_then(|graph| Labelled::of_graph(&graph)) {
            prop_assert!((1..=text.lines().count() + 1).contains(&mistake.line));
        }
    }
}

#[test]
fn one_contradiction_is_ignored_as_noise_but_no_more() {
    let rows = vec![vec![Some((0, 0)); 3]];
    let machine = Machine { rows };
    let learn = |lies| {
        let mut system = showing(&machine);
        system.lies = lies;
        Learner::new(Tree::new(0)).learn(&mut system, THOROUGH, |_, _| None)
    };
    // The fourth step is the first that repeats one.
    assert_eq!(learn(|step| step == 4).unwrap().views.len(), 1);
    let Err(Halt::Disagreement(runs)) = learn(|step| step >= 4) else {
        panic!()
    };
    assert_eq!(runs.word.len(), 1);
    assert_eq!(runs.last.map(|answer| answer.output), [0, 1]);
}
